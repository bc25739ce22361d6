"""What all recorded traffic shares: its frame, and the stretch that each run replays."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import InputFile, Setting
from netsim.base.units import NEVER_NS, NS_PER_S
from netsim.io.streams import version
from netsim.world.mobility import collector, kept, trace_notices, trips
from netsim.world.mobility.base import Excerpt, Extent, Mobility
from netsim.world.mobility.findings import Finding
from netsim.world.mobility.fixes import MAX_TIME_S, FixBatch
from netsim.world.mobility.overlap import overlap
from netsim.world.mobility.presence import Presences
from netsim.world.mobility.recording import Reading, Recording, read_recordings
from netsim.world.mobility.vehicle_types import are_vehicles
from netsim.world.mobility.wrong_kind import refuse_if_foreign
from netsim.world.projection import Projection
from netsim.world.tracks import Track, Tracks, time_present_ns

TRIP_MARK = "#"  # a vehicle's later trips are called id#2, id#3 and so on
_Circles = tuple[tuple[float, ...], ...]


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

    advice: ClassVar[Mapping[str, str]] = {}  # how to change what a notice says, by its topic
    format: ClassVar[str] = ""  # the built-in kind that reads such files

    @abstractmethod
    def batches(self) -> Iterator[FixBatch]:
        """The file's rows. Persons among them are left out afterwards."""

    @property
    @abstractmethod
    def recorded_point(self) -> trips.Reference:
        """The point of a vehicle that the file gives."""

    @property
    def road_rad(self) -> float:
        """The heading of a vehicle when nothing in the file shows one."""
        return 0.0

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

    def _request(self, extent: Extent) -> tuple["Recorded", object, _Circles, int]:
        wanted_ns = min((extent.episodes or NEVER_NS) * extent.duration_ns, NEVER_NS // 2)
        return self, self.versions(), tuple(map(tuple, extent.sites_m.tolist())), wanted_ns

    def _read(self, extent: Extent) -> Recording:
        """As much of the file as `extent.episodes` need, or else as memory allows."""
        if found := kept.recording(request := self._request(extent)):
            return found
        _first_batch(self, self.versions())
        requests = [request]
        if extent.area_m:
            wide = self._request(replace(extent, sites_m=np.array([extent.area_m()], float)))
            requests += [wide] * (wide != request and not kept.recording(wide))
        span = self.start_s, request[3], round(self.max_gap_s * NS_PER_S)
        form = self.in_time_order, self.recorded_point, self.road_rad
        readings = [Reading(self.file, np.array(one[2]), *span, *form) for one in requests]
        recordings = read_recordings(lambda: map(self.placed, self.batches()), readings)
        for one, recording in zip(requests, recordings, strict=True):
            kept.keep(one, recording)
        return recordings[0]

    def replay_notices(self, extent: Extent) -> list[str]:
        """What was assumed of the vehicles that all of an extent's episodes replay."""
        each = (source.findings(own) for source, own in self._own_extents(extent))
        return trace_notices.sentences([one for found in each for one in found], self.advice)

    def findings(self, extent: Extent) -> list[Finding]:
        """What was assumed in reading `file`."""
        known = kept.findings(self._request(extent))
        return self._read(extent).findings if known is None else known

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
        judged = []
        for evaluated, own in other._own_extents(extent):
            used = evaluated._read(own)
            span_ns = (own.episodes or 1) * own.duration_ns
            seen = Tracks.of(_stretch(used.tracks, used.start_ns, span_ns))
            judged.append((seen, span_ns, used.start_ns))
        for source in self._each_file():  # outermost, so that each is read once
            whole = source._read(replace(extent, episodes=None, area_m=None))
            held_ns = whole.end_ns - whole.start_ns
            training = Tracks.of(_stretch(whole.tracks, whole.start_ns, held_ns))
            for seen, span_ns, start_ns in judged:
                if overlap(seen, span_ns, training, start_ns - whole.start_ns):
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

    def tracks_within(self, seed: int, extent: Extent, circle_m: tuple[float, ...]) -> Tracks:
        excerpt = self.excerpt(replace(extent, area_m=lambda: circle_m))
        wide = replace(extent, sites_m=np.array([circle_m], float), area_m=None)
        if self.excerpt(wide) == excerpt:
            return self.tracks(seed, wide)
        # So many vehicles filled the memory before this stretch; read it alone.
        alone = self._each_file()[excerpt.file].model_copy(update={"start_s": excerpt.start_s})
        return alone.tracks(seed, replace(wide, episode=0, episodes=1))

    def held_ns(self, extent: Extent) -> int:
        recordings = [
            (source._read(own), own.episodes or 1) for source, own in self._own_extents(extent)
        ]
        return min((one.end_ns - one.start_ns) // episodes for one, episodes in recordings)

    def _zero_ns(self, extent: Extent) -> int:
        """When an episode's stretch starts. Past the file's end, they start over."""
        recording = self._read(extent)
        held_ns = recording.end_ns - recording.start_ns
        if held_ns < extent.duration_ns and recording.overflowed:
            raise InputError(
                f"{self.file} has over {collector.MAX_FIXES:,} samples near the RSUs within the "
                f"run, or in the `area`; shorten duration_s to {held_ns / NS_PER_S:g}, or record "
                "less often"
            )
        if held_ns < extent.duration_ns:
            raise InputError(
                f"{self.file} ends at {recording.end_ns / NS_PER_S:.12g} s on its clock, "
                f"{held_ns / NS_PER_S:g} s after the start of a run that lasts "
                f"{extent.duration_ns / NS_PER_S:g} s; shorten duration_s, or change start_s"
            )
        stretch = extent.episode % (held_ns // extent.duration_ns)
        return recording.start_ns + stretch * extent.duration_ns


@lru_cache(maxsize=16)
def _first_batch(source: Recorded, versions: object) -> FixBatch:
    try:
        for batch in source.batches():
            if (vehicles := are_vehicles(batch.kinds)).any():
                return batch.take(vehicles)
        raise InputError(f"{source.file} holds no vehicle")
    except InputError as error:
        refuse_if_foreign(source.file, source.format, bool(getattr(source, "preset", "")), error)
        raise


@lru_cache(maxsize=256)
def _seems_lonlat(source: Recorded, versions: object) -> bool:
    return source.seems_lonlat()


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
