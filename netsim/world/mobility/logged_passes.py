"""The passes of a beam log as traffic."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, cycle
from pathlib import Path
from typing import Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.files import file_digest
from netsim.base.phrases import counted
from netsim.base.seeds import stream
from netsim.base.settings import InputFile, Setting
from netsim.base.units import NS_PER_S
from netsim.io.streams import version
from netsim.world.beam_log import BeamLog, read_beam_log
from netsim.world.mobility.base import BODIES, Excerpt, Extent, Mobility
from netsim.world.tracks import Track, Tracks, make_samples

MOST_SAMPLES = 20_000_000
_MOST_CHANCE_MATCHES = 0.05  # the share of rows that two separate logs may have in common
_COURSE_S = 0.5  # heading and speed are read over this long, as single fixes jitter


@dataclass(frozen=True)
class LoggedTracks(Tracks):
    """Tracks that know which row of a log each of their samples is."""

    rows: np.ndarray  # [sample]: its row of the log
    levels_db: np.ndarray  # [row, beam]
    floors_db: np.ndarray | None  # [beam]: the receiver's noise, if the log shows any


@lru_cache(maxsize=2)
def _read(file: Path, digest: str) -> tuple[BeamLog, object]:
    log = read_beam_log(file)
    return log, _sample_versions(log)


def _sample_versions(log: BeamLog) -> object:
    return [version(file) if file.is_file() else None for file in log.sample_files]


def logged(file: Path) -> BeamLog:
    """A log, read once however many parts of a scenario name it."""
    log, versions = _read(file, digest := file_digest(file))
    if versions != _sample_versions(log):
        _read.cache_clear()
    return _read(file, digest)[0]


def samples_digest(mobility: Mobility) -> str:
    """A hash of what an index's sample files hold, which no setting names; else empty."""
    if not isinstance(mobility, LoggedPasses) or not (log := logged(mobility.file)).sample_files:
        return ""
    return hashlib.sha256(log.positions_m.tobytes() + log.levels_db.tobytes()).hexdigest()


class LoggedPasses(Mobility):
    """Cars that drive a beam log's passes in random order, over and over."""

    file: InputFile = Setting(..., "The beam log.")
    passes: Literal["held_out", "training", "all"] = Setting(
        "held_out", "Every `hold_every`-th pass, the others, or all of them."
    )
    hold_every: int = Setting(3, "One pass in this many is held out of training.", ge=2)
    sample_ms: float = Setting(100, "Between rows, if the log has no time_s.", ge=0.001, le=1e6)
    at_once: int = Setting(1, "Passes played at the same time.", ge=1, le=1000)

    def _chosen(self, total: int) -> set[int]:
        held_out = set(range(0, total, self.hold_every))
        every = set(range(total))
        return {"held_out": held_out, "training": every - held_out, "all": every}[self.passes]

    def notices(self, circles_m: np.ndarray) -> list[str]:
        log = logged(self.file)
        skipped = (
            f"netsim leaves out {counted(log.skipped, 'row')} of {self.file.name} "
            "with no position or no power."
        )
        return [*log.notices, *[skipped] * bool(log.skipped)]

    def excerpt(self, extent: Extent) -> Excerpt:
        return Excerpt(0, 0.0)  # every run draws on the same passes

    def _played_rows(self) -> set[bytes]:
        log = logged(self.file)
        played = np.isin(log.passes, list(self._chosen(int(log.passes.max()) + 1)))
        # As differences, to a tenth of a dB: a copy may have other units or fewer digits.
        levels_db = log.levels_db[played] - log.levels_db[played].max(axis=1, keepdims=True)
        return {row.tobytes() for row in np.round(10 * levels_db.clip(-300)).astype(np.int16)}

    def repeats(self, other: Mobility, extent: Extent) -> bool:
        if not isinstance(other, LoggedPasses):
            return False
        if file_digest(self.file) == file_digest(other.file):
            total = int(logged(self.file).passes.max()) + 1
            return bool(self._chosen(total) & other._chosen(total))
        evaluated = other._played_rows()
        return len(evaluated & self._played_rows()) > _MOST_CHANCE_MATCHES * len(evaluated)

    def trips(self, log: BeamLog) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """The rows and samples of each pass that is played. Raises InputError if none can be."""
        if log.rsus.any():
            raise InputError(f"{self.file} holds several RSUs; only a log of one can be replayed")
        order = np.argsort(log.passes, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(log.passes[order])) + 1)
        chosen = [n for n in sorted(self._chosen(len(groups))) if len(groups[n]) > 1]
        if not chosen:
            which = "" if self.passes == "all" else f"{self.passes} "
            raise InputError(f"{self.file}: no {which}pass has two rows or more")
        return {number: self._trip(log, groups[number]) for number in chosen}

    def tracks(self, seed: int, extent: Extent) -> LoggedTracks:
        log = logged(self.file)
        trips = self.trips(log)
        rng, numbers, tracks, rows, size = stream(seed, "passes"), count(), [], {}, 0
        for _ in range(self.at_once):
            start_ns = 0
            for number in cycle(rng.permutation(list(trips)).tolist()):
                if start_ns >= extent.duration_ns:
                    break
                name = f"pass_{number}_{next(numbers)}"
                rows[name], samples = trips[number][0], trips[number][1].copy()
                samples["time_ns"] += start_ns
                tracks.append(Track(name, "car", BODIES["car"], samples))
                start_ns, size = samples["time_ns"][-1], size + len(samples)
                if size > MOST_SAMPLES:
                    raise InputError(f"mobility: this would replay over {MOST_SAMPLES:,} rows")
        packed = Tracks.of(tracks)
        played = np.concatenate([rows[name] for name in packed.names])
        return LoggedTracks(
            **vars(packed), rows=played, levels_db=log.levels_db, floors_db=log.floors_db
        )

    def _trip(self, log: BeamLog, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One pass's rows in time order, and its samples from time 0."""
        times_s = np.arange(len(rows)) * self.sample_ms / 1000
        if log.times_s is not None:
            rows = rows[np.argsort(log.times_s[rows], kind="stable")]
            times_s = log.times_s[rows] - log.times_s[rows[0]]
            if np.diff(times_s).min() < 1e-6 or times_s[-1] > 1e6:
                raise InputError(
                    f"{self.file}: the pass from time_s {log.times_s[rows[0]]:.15g} repeats a time "
                    "or lasts for days; give each trip its own `pass`, and times in seconds"
                )
        points_m = log.positions_m[rows] @ [1, 1j]
        # Looking back only, so that no report gives away where the car goes next.
        later = np.maximum(np.arange(len(rows)), 1)
        earlier = np.minimum(times_s.searchsorted(times_s[later] - _COURSE_S), later - 1)
        velocities = (points_m[later] - points_m[earlier]) / (times_s[later] - times_s[earlier])
        course = np.unwrap(np.angle(velocities)), np.abs(velocities)
        return rows, make_samples(np.round(times_s * NS_PER_S), *log.positions_m[rows].T, *course)
