"""What all recorded traffic shares: its frame, and cutting it to the time and area of a run."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import InputFile, Setting
from netsim.base.units import NEVER_NS, NS_PER_S
from netsim.io.streams import version
from netsim.world.mobility import trips
from netsim.world.mobility.base import Excerpt, Extent, Mobility
from netsim.world.mobility.overlap import overlap
from netsim.world.mobility.presence import PresenceLog, Presences
from netsim.world.mobility.vehicle_types import NOT_VEHICLES
from netsim.world.projection import Projection
from netsim.world.tracks import MAX_COORDINATE_M, Track, Tracks, time_present_ns

MAX_FIXES = 2_000_000  # kept in memory: those near the RSUs, within the run
MAX_TIME_S = 4e9
TRIP_MARK = "#"  # a vehicle's later trips are called id#2, id#3 and so on


class FixBatch(NamedTuple):
    """Consecutive rows of a recording. Heading and speed are NaN where it has none."""

    names: np.ndarray  # the vehicle's id
    time_s: np.ndarray  # on the file's clock
    x: np.ndarray  # metres, or degrees
    y: np.ndarray
    heading_rad: np.ndarray  # anticlockwise from +x
    speed_mps: np.ndarray
    kinds: np.ndarray  # what `served.kinds` matches
    bodies_m: np.ndarray  # [row, (length, width, height)]


class _Recording(NamedTuple):
    tracks: list[Track]  # those near the RSUs, on the file's clock
    start_ns: int  # of the first stretch
    end_ns: int  # of what was read and kept
    overflowed: bool  # whether MAX_FIXES ended it early
    everyone: Presences  # near an RSU or not


@dataclass(frozen=True)
class _NearbyTracks(Tracks):
    """The trips near the RSUs. Those elsewhere in the recording still count as vehicle time."""

    everyone: Presences
    zero_ns: int  # the run's start on the recording's clock

    def vehicle_ns(self, kinds: Collection[str] | None, start_ns: int, end_ns: int) -> int:
        span_ns = self.zero_ns + start_ns, self.zero_ns + end_ns
        return time_present_ns(*self.everyone, kinds, *span_ns)


class Recorded(Mobility):
    """Traffic from a file. Each replication takes the next stretch of it, whatever the seed."""

    file: InputFile = Setting(..., "The recording.")
    more_files: list[InputFile] = Setting(
        [], "Further recordings of the same roads. Replications take the files in turn."
    )
    start_s: float | None = Setting(
        None,
        "The time on its clock at which the run starts; null for its first vehicle's.",
        ge=-MAX_TIME_S,
        le=MAX_TIME_S,
    )
    max_gap_s: float = Setting(5, "A vehicle unseen for longer starts a new trip.", gt=0, le=600)
    coordinates: Literal["metres", "lonlat"] | None = Setting(
        None, "What x and y are; null tells from the numbers."
    )
    crs: str | None = Setting(
        None, "The projection of the scenario's metres, as in EPSG:32632. For `lonlat`, UTM."
    )

    @abstractmethod
    def batches(self) -> Iterator[FixBatch]:
        """The file's rows. Persons among them are left out afterwards."""

    @property
    @abstractmethod
    def reference_offset(self) -> float:
        """How far ahead of a vehicle's centre its recorded point lies, in its own lengths."""

    @property
    def in_time_order(self) -> bool:
        """Whether the format runs forward in time, so that reading can stop at the run's end."""
        return False

    def versions(self) -> tuple[object, ...]:
        """Changes when any file that is read does."""
        return version(self.file)

    def placed(self, batch: FixBatch) -> FixBatch:
        """A batch in the scenario's metres."""
        if not self.is_lonlat or (projection := self.projection()) is None:
            return batch
        try:
            x_m, y_m = projection.metres(batch.x, batch.y)
        except InputError as error:
            raise InputError(f"{self.file}: {error}") from None
        return batch._replace(x=x_m, y=y_m)

    @property
    def first_batch(self) -> FixBatch:
        """The first batch, as the file has it."""
        return _first_batch(self, self.versions())

    @property
    def is_lonlat(self) -> bool:
        if self.coordinates:
            return self.coordinates == "lonlat"
        return _seems_lonlat(self, self.versions())

    def seems_lonlat(self) -> bool:
        """On the globe, all within a degree, and finer than the millimetre if they were metres."""
        points = np.column_stack([self.first_batch.x, self.first_batch.y])
        on_globe = (np.abs(points) <= [180, 90]).all() and 0 < np.ptp(points, axis=0).max() < 1
        return bool(on_globe and np.abs(points - points.round(3)).max() > 1e-7)

    def projection(self) -> Projection | None:
        if self.crs:
            return Projection(self.crs)
        if not self.is_lonlat:
            return None
        return Projection.utm(self.first_batch.x[0], self.first_batch.y[0])

    def whereabouts(self) -> str:
        """Where and when the file opens, for a message that says that nothing was found."""
        batch = self.placed(self.first_batch)
        spans = [f"{values.min():.10g} to {values.max():.10g}" for values in batch[1:4]]
        return (
            f"{self.file} opens with x from {spans[1]} m and y from {spans[2]} m, at {spans[0]} s; "
            f"a trip needs samples at most max_gap_s, {self.max_gap_s:g} s, apart"
        )

    def _each_file(self) -> list["Recorded"]:
        """One source for each file, all in the first one's frame."""
        if not self.more_files:
            return [self]
        frame = {"crs": getattr(self.projection(), "crs", None), "more_files": list[Path]()}
        return [self.model_copy(update=frame | {"file": f}) for f in (self.file, *self.more_files)]

    def _read(self, extent: Extent) -> _Recording:
        """As much of the file as `extent.episodes` need, or else as memory allows."""
        wanted_ns = min((extent.episodes or NEVER_NS) * extent.duration_ns, NEVER_NS // 2)
        circles_m = tuple(map(tuple, extent.sites_m.tolist()))
        return _recording(self, self.versions(), circles_m, wanted_ns)

    def _own_extents(self, extent: Extent) -> list[tuple["Recorded", Extent]]:
        """Each file, with its share of the episodes."""
        files = self._each_file()
        episodes = extent.episodes and -(-extent.episodes // len(files))
        own = replace(extent, episode=extent.episode // len(files), episodes=episodes)
        return [(source, own) for source in files[: extent.episodes]]

    def repeats(self, other: Mobility, extent: Extent) -> bool:
        """True if they share vehicles' motion, whatever their names, clocks, order and formats."""
        if not isinstance(other, Recorded):
            return False
        for evaluated, own in other._own_extents(extent):
            used = evaluated._read(own)
            span_ns = (own.episodes or 1) * own.duration_ns
            seen = Tracks.of(_stretch(used.tracks, used.start_ns, span_ns))
            for source in self._each_file():
                whole = source._read(replace(extent, episodes=None))
                training = _stretch(whole.tracks, whole.start_ns, whole.end_ns - whole.start_ns)
                if overlap(seen, span_ns, Tracks.of(training), used.start_ns - whole.start_ns):
                    return True
        return False

    def possible_tracks(self, extent: Extent) -> Iterator[Tracks]:
        episodes = [replace(extent, episode=number) for number in range(extent.episodes or 1)]
        episodes.sort(key=lambda own: own.episode % (1 + len(self.more_files)))  # file by file
        distinct = {}
        openings: dict[bytes, Path] = {}
        for own in episodes:
            distinct[self.excerpt(own)] = own
            if self.more_files and own.episode <= len(self.more_files):
                file = (self.file, *self.more_files)[own.episode]
                opening = np.sort(self.tracks(0, own).samples["x_m"].round()).tobytes()
                if opening and opening in openings:
                    raise InputError(f"{file} holds the same traffic as {openings[opening]}")
                openings[opening] = file
        return (self.tracks(0, own) for own in distinct.values())

    def excerpt(self, extent: Extent) -> Excerpt:
        file = extent.episode % (1 + len(self.more_files))
        source, own = self._own_extents(extent)[file]
        return Excerpt(file, source._zero_ns(own) / NS_PER_S)

    def tracks(self, seed: int, extent: Extent) -> Tracks:
        source, own = self._own_extents(extent)[extent.episode % (1 + len(self.more_files))]
        recording, zero_ns = source._read(own), source._zero_ns(own)
        # Cut to the area anew, so that a stretch is the same however much of the file was read.
        stretch = _stretch(recording.tracks, zero_ns, extent.duration_ns)
        nearby = Tracks.of(trips.near(track, extent.sites_m) for track in stretch)
        return _NearbyTracks(**vars(nearby), everyone=recording.everyone, zero_ns=zero_ns)

    def _zero_ns(self, extent: Extent) -> int:
        """When an episode's stretch starts. Past the file's end, they start over."""
        recording = self._read(extent)
        held_ns = recording.end_ns - recording.start_ns
        if held_ns < extent.duration_ns and recording.overflowed:
            raise InputError(
                f"{self.file} has over {MAX_FIXES:,} samples near the RSUs within the run; "
                f"shorten duration_s to {held_ns / NS_PER_S:g}, or record less often"
            )
        if held_ns < extent.duration_ns:
            raise InputError(
                f"{self.file} ends at {recording.end_ns / NS_PER_S:.12g} s on its clock, "
                f"{held_ns / NS_PER_S:g} s after the start of a run that lasts "
                f"{extent.duration_ns / NS_PER_S:g} s; shorten duration_s, or change start_s"
            )
        stretch = extent.episode % (held_ns // extent.duration_ns)
        return recording.start_ns + stretch * extent.duration_ns


@lru_cache(maxsize=4)
def _first_batch(source: Recorded, versions: object) -> FixBatch:
    for batch in _vehicles(source):
        return batch
    raise InputError(f"{source.file} holds no vehicle")


@lru_cache(maxsize=4)
def _seems_lonlat(source: Recorded, versions: object) -> bool:
    return source.seems_lonlat()


def _vehicles(source: Recorded) -> Iterator[FixBatch]:
    for batch in source.batches():
        wanted = np.logical_and.reduce([batch.kinds != kind for kind in NOT_VEHICLES])
        if wanted.any():
            yield batch if wanted.all() else FixBatch(*(values[wanted] for values in batch))


def _stretch(tracks: list[Track], zero_ns: int, duration_ns: int) -> Iterator[Track]:
    seen: Counter[str] = Counter()
    for track in tracks:
        times_ns = track.samples["time_ns"]
        if times_ns[-1] > zero_ns and times_ns[0] <= zero_ns + duration_ns:
            first, last = np.searchsorted(times_ns, [zero_ns, zero_ns + duration_ns], "right")
            samples = track.samples[max(first - 1, 0) : last + 1].copy()
            samples["time_ns"] -= zero_ns
            seen[track.name] += 1
            number = f"{TRIP_MARK}{seen[track.name]}" if seen[track.name] > 1 else ""
            yield track._replace(name=track.name + number, samples=samples)


class _FixCollector:
    """Keeps the fixes of a stream of batches that a run can need."""

    def __init__(self, source: Recorded, circles_m: np.ndarray, wanted_ns: int) -> None:
        self.source, self.circles_m, self.wanted_ns = source, circles_m, wanted_ns
        self.gap_ns = round(source.max_gap_s * NS_PER_S)
        self.start_ns = NEVER_NS if source.start_s is None else int(_to_ns(source.start_s))
        self.last_ns, self.limit_ns, self.step_ns = -NEVER_NS, NEVER_NS, self.gap_ns
        self.ordered = source.in_time_order
        self.parts: list[np.ndarray] = [np.empty(0, trips.FIX)]
        self.names: dict[str, int] = {}
        self.kinds: dict[str, int] = {}
        self.presence = PresenceLog(self.gap_ns)
        self._count = 0

    @property
    def until_ns(self) -> int:
        return min(self.start_ns + self.wanted_ns, self.limit_ns) + self.gap_ns

    def add(self, batch: FixBatch) -> None:
        for values, most in ((batch.time_s, MAX_TIME_S), ((batch.x, batch.y), MAX_COORDINATE_M)):
            if (largest := np.abs(values).max()) > most:
                raise InputError(f"{self.source.file}: {largest:g} is absurd; are the units right?")
        times_ns = _to_ns(batch.time_s)
        self.ordered &= bool((np.diff(times_ns, prepend=self.last_ns) >= 0).all())
        self.last_ns = max(self.last_ns, int(times_ns.max()))
        if self.source.start_s is None:
            self.start_ns = min(self.start_ns, int(times_ns.min()))
        keep = (times_ns >= self.start_ns - self.gap_ns) & (times_ns <= self.until_ns)
        if not keep.any():
            return
        vehicles = np.fromiter(map(hash, batch.names), np.int64, len(times_ns))
        self.presence.add(vehicles[keep], batch.kinds[keep], times_ns[keep])
        # Fixes outside the circles are needed too, for the legs that cross their edges.
        margin_m = trips.FASTEST_MPS * (self._longest_step_ns(vehicles, times_ns) / NS_PER_S + 0.5)
        keep &= trips.within(batch.x, batch.y, self.circles_m, margin_m)
        fixes = np.empty(keep.sum(), trips.FIX)
        columns = times_ns, batch.x, batch.y, batch.heading_rad, batch.speed_mps, batch.bodies_m
        for field, column in zip(trips.FIX.names or (), columns, strict=False):
            fixes[field] = column[keep]
        fixes["vehicle"] = [self.names.setdefault(n, len(self.names)) for n in batch.names[keep]]
        fixes["kind"] = [self.kinds.setdefault(k, len(self.kinds)) for k in batch.kinds[keep]]
        self.parts.append(fixes)
        self._count += len(fixes)
        if self._count > MAX_FIXES:
            self._drop_the_latest()

    def _longest_step_ns(self, vehicles: np.ndarray, times_ns: np.ndarray) -> int:
        order = np.lexsort((times_ns, vehicles))
        steps_ns = np.diff(times_ns[order])[np.diff(vehicles[order]) == 0]
        steps_ns = steps_ns[(steps_ns > 0) & (steps_ns <= self.gap_ns)]
        if not len(steps_ns):
            return self.gap_ns
        self.step_ns = min(self.step_ns, int(np.median(steps_ns)))
        return int(steps_ns.max())

    def _drop_the_latest(self) -> None:
        times_ns = np.concatenate([part["time_ns"] for part in self.parts])
        cut_ns = int(np.partition(times_ns, MAX_FIXES * 9 // 10)[MAX_FIXES * 9 // 10])
        self.limit_ns = cut_ns - 1 - self.gap_ns
        for number, part in enumerate(self.parts):
            self.parts[number] = part[part["time_ns"] < cut_ns]
        self._count = sum(map(len, self.parts))

    def drained(self) -> np.ndarray:
        """All kept fixes. Parts are freed as they are copied, to halve the peak of memory."""
        fixes = np.empty(self._count, trips.FIX)
        while self.parts:
            part = self.parts.pop()
            fixes[self._count - len(part) : self._count] = part
            self._count -= len(part)
        return fixes


def _to_ns(time_s: np.ndarray | float) -> np.ndarray:
    """To the microsecond, which is all that a float holds of a calendar time."""
    return np.round(np.multiply(time_s, 1e6)).astype(np.int64) * 1000


@lru_cache(maxsize=3)  # the evaluated trace, and the training trace's first stretch and whole
def _recording(
    source: Recorded, versions: object, circles: tuple[tuple[float, ...], ...], wanted_ns: int
) -> _Recording:
    _first_batch(source, versions)
    collector = _FixCollector(source, np.array(circles), wanted_ns)
    for batch in _vehicles(source):
        collector.add(source.placed(batch))
        if collector.ordered and collector.last_ns > collector.until_ns:
            break
    # The last sample stands for a whole step, as each one before it does.
    end_ns = collector.last_ns + (collector.step_ns if collector.step_ns < collector.gap_ns else 0)
    names, kinds, tracks = list(collector.names), list(collector.kinds), []
    try:
        for trip in trips.unbroken(collector.drained(), names, collector.gap_ns):
            name, kind = names[trip[0]["vehicle"]], kinds[trip[0]["kind"]]
            track = trips.track_of(trip, name, kind, source.reference_offset)
            if trip[-1]["time_ns"] == collector.last_ns < end_ns:
                track = trips.coasted(track, end_ns)
            if len((track := trips.near(track, collector.circles_m)).samples):
                tracks.append(track)
    except InputError as error:
        raise InputError(f"{source.file}: {error}") from None
    everyone, limit_ns = collector.presence.presences(), collector.limit_ns
    everyone.last_ns[everyone.last_ns == collector.last_ns] = end_ns
    overflowed = limit_ns < end_ns
    return _Recording(tracks, collector.start_ns, min(end_ns, limit_ns), overflowed, everyone)
