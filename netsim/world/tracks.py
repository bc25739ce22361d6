"""Vehicles and where they are at any time."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netsim.base.jit import kernel

MAX_COORDINATE_M = 1e8

# The centre of the footprint; heading anticlockwise from +x, unwrapped along a track.
SAMPLE = np.dtype(
    [("time_ns", "i8"), ("x_m", "f8"), ("y_m", "f8"), ("heading_rad", "f8"), ("speed_mps", "f8")]
)
POSE = np.dtype([*SAMPLE.descr[1:], ("present", "?")], align=True)


class Body(NamedTuple):
    """The box of a vehicle."""

    length_m: float
    width_m: float
    height_m: float


class Track(NamedTuple):
    """One unbroken trip. The vehicle exists from its first sample until just before its last."""

    name: str  # as the result tables show it
    kind: str  # what `served.kinds` matches
    body: Body
    samples: np.ndarray  # SAMPLE, in time order


def make_samples(*columns: np.ndarray | float) -> np.ndarray:
    """A SAMPLE array from its columns, in order; the first sets the length."""
    samples = np.empty(np.size(columns[0]), SAMPLE)
    for name, column in zip(SAMPLE.names or (), columns, strict=True):
        samples[name] = column
    return samples


def time_present_ns(
    kinds: Iterable[str],
    first_ns: np.ndarray,
    last_ns: np.ndarray,
    wanted: Collection[str] | None,
    start_ns: int,
    end_ns: int,
) -> int:
    """The sum of the trips of the `wanted` kinds, as far as they lie in a span."""
    counts = np.array([wanted is None or kind in wanted for kind in kinds], bool)
    return int((last_ns.clip(start_ns, end_ns) - first_ns.clip(start_ns, end_ns))[counts].sum())


@dataclass(frozen=True)
class Tracks:
    """All trips, numbered in order of appearance."""

    names: list[str]  # [vehicle]
    kinds: list[str]  # [vehicle]
    bodies_m: np.ndarray  # [vehicle, (length, width, height)]
    starts: np.ndarray  # a vehicle's samples are samples[starts[v] : starts[v + 1]]
    samples: np.ndarray  # SAMPLE, of one vehicle after another
    first_ns: np.ndarray  # [vehicle]: when it appears
    last_ns: np.ndarray  # [vehicle]: when it is gone

    @classmethod
    def of(cls, tracks: Iterable[Track]) -> "Tracks":
        """Pack the trips that have two samples or more."""
        kept = [track for track in tracks if len(track.samples) > 1]
        kept.sort(key=lambda track: (track.samples["time_ns"][0], track.name))
        starts = np.cumsum([0, *(len(track.samples) for track in kept)])
        samples = np.concatenate([np.empty(0, SAMPLE), *(track.samples for track in kept)])
        return cls(
            [track.name for track in kept],
            [track.kind for track in kept],
            np.array([track.body for track in kept], float).reshape(-1, 3),
            starts,
            samples,
            samples["time_ns"][starts[:-1]],
            samples["time_ns"][starts[1:] - 1],
        )

    def __len__(self) -> int:
        return len(self.names)

    def during(self, start_ns: int, end_ns: int) -> np.ndarray:
        """The vehicles that exist at some time from `start_ns` to `end_ns` inclusive."""
        return np.flatnonzero((self.first_ns <= end_ns) & (self.last_ns > start_ns))

    def vehicle_ns(self, kinds: Collection[str] | None, start_ns: int, end_ns: int) -> int:
        """The time that all vehicles of some kinds, or of any, spend on the road in a span."""
        return time_present_ns(self.kinds, self.first_ns, self.last_ns, kinds, start_ns, end_ns)

    def poses(self, vehicles: np.ndarray, times_ns: np.ndarray) -> np.ndarray:
        """POSE[vehicle, time] at rising times. An absent vehicle is held at its track's end."""
        return self._poses(vehicles, np.asarray(times_ns, np.int64)[None])

    def poses_at(self, vehicles: np.ndarray, times_ns: np.ndarray) -> np.ndarray:
        """The POSE of each vehicle at its own time."""
        return self._poses(vehicles, np.asarray(times_ns, np.int64)[:, None])[:, 0]

    def _poses(self, vehicles: np.ndarray, times_ns: np.ndarray) -> np.ndarray:
        poses = np.empty((len(vehicles), times_ns.shape[1]), POSE)
        vehicles, times_ns = np.array(vehicles, np.int64), np.array(times_ns, order="C")
        _interpolate(self.starts, self.samples, vehicles, times_ns, poses)
        return poses


@kernel
def _interpolate(
    starts: np.ndarray,
    samples: np.ndarray,
    vehicles: np.ndarray,
    times_ns: np.ndarray,
    poses: np.ndarray,
) -> None:
    for row in range(len(vehicles)):
        at, last = starts[vehicles[row]], starts[vehicles[row] + 1] - 1
        for column in range(times_ns.shape[1]):
            now_ns = times_ns[min(row, len(times_ns) - 1), column]
            leap = 1
            while at + 1 < last and samples[at + 1].time_ns <= now_ns:
                fits = at + leap < last and samples[at + leap].time_ns <= now_ns
                at, leap = (at + leap, 2 * leap) if fits else (at, 1)
            a, b, pose = samples[at], samples[at + 1], poses[row, column]
            share = min(max((now_ns - a.time_ns) / (b.time_ns - a.time_ns), 0.0), 1.0)
            pose.x_m = a.x_m + share * (b.x_m - a.x_m)
            pose.y_m = a.y_m + share * (b.y_m - a.y_m)
            pose.heading_rad = a.heading_rad + share * (b.heading_rad - a.heading_rad)
            pose.speed_mps = a.speed_mps + share * (b.speed_mps - a.speed_mps)
            pose.present = a.time_ns <= now_ns < b.time_ns
