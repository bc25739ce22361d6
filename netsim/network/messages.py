"""What policies are told."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from netsim.base.arrays import frozen
from netsim.radio.antennas.codebook import Pair
from netsim.world.mounting import antenna_place_m

Pairs = np.ndarray | Sequence[Any]
ReportForm = int | Literal["all", "complex"]


@dataclass(slots=True)
class Report:
    """A vehicle's answer to a sweep: noisy, quantised, and late by the time it is read."""

    swept: Pairs  # as they were asked for
    indices: np.ndarray  # into `swept`: the K strongest, best first, or all of them in order
    snr_db: np.ndarray  # one for each of `indices`
    best: Pair
    best_snr_db: float
    measured_s: float  # when the pilots began
    fields: np.ndarray | None  # complex gain over the noise amplitude, if "complex" was asked
    interference_db: float = 0.0  # the SNR less the SINR of the link's recent data

    @property
    def pairs(self) -> list[Pair]:
        """The pair of each of `snr_db`."""
        return [pair_at(self.swept, index) for index in self.indices]


@dataclass(slots=True)
class Measurement:
    """Pilots as the vehicle itself has them: noisy, but neither quantised nor late."""

    swept: Pairs
    snr_db: np.ndarray  # one for each of `swept`
    measured_s: float


def pair_at(pairs: Pairs, index: int) -> Pair:
    pair = pairs[index]
    return Pair(*(pair.tolist() if isinstance(pair, np.ndarray) else pair))


# As a vehicle reports itself: the centre of its footprint, and its antenna's height and offset.
POSITION = np.dtype(
    [
        ("vehicle", "i8"),
        *((name, "f8") for name in ("x_m", "y_m", "heading_rad", "speed_mps")),
        *((name, "f8") for name in ("length_m", "width_m", "height_m", "antenna_m")),
        *((name, "f8") for name in ("antenna_ahead_m", "antenna_left_m")),
    ]
)

_KEPT_S = 1.0  # how long a vehicle that is not heard is extrapolated


def reported_antenna_m(reports: Any) -> tuple[Any, Any]:
    """(x, y) of the antenna of one POSITION, or of each."""
    names = "x_m", "y_m", "heading_rad", "antenna_ahead_m", "antenna_left_m"
    return antenna_place_m(*(reports[name] for name in names))


@dataclass(frozen=True)
class Positions:
    """The latest position reports that an RSU has heard, by rising vehicle number."""

    reports: np.ndarray  # POSITION
    time_s: float  # the instant that they describe
    # Of each vehicle whose report is extrapolated from an earlier round: when that was taken.
    stale_s: Mapping[int, float] = field(default_factory=dict)

    def at(self, time_s: float) -> "Positions":
        """Extrapolated along each reported heading and speed."""
        reports = self.reports.copy()
        ahead_m = reports["speed_mps"] * (time_s - self.time_s)
        reports["x_m"] += ahead_m * np.cos(reports["heading_rad"])
        reports["y_m"] += ahead_m * np.sin(reports["heading_rad"])
        return replace(self, reports=reports, time_s=time_s)

    def senders(self) -> list[int]:
        """The numbers of the vehicles that have reported."""
        return self.reports["vehicle"].tolist()

    def without(self, missed: Collection[int], before: "Positions") -> "Positions":
        """For each `missed` vehicle, its report from `before` moved on, or none if that is old."""
        senders = self.senders()
        rows = [row for row, vehicle in enumerate(senders) if vehicle in missed]
        if not rows:
            return self
        reports, kept, stale_s = self.reports.copy(), np.ones(len(senders), bool), {}
        for row in rows:
            vehicle = senders[row]
            old, taken_s = before.row_of(vehicle), before.stale_s.get(vehicle, before.time_s)
            if old is None or self.time_s - taken_s > _KEPT_S + 1e-9:
                kept[row] = False
            else:
                reports[row], stale_s[vehicle] = before.report_at(old, self.time_s), taken_s
        return Positions(frozen(reports[kept]), self.time_s, stale_s)

    def report_at(self, row: int, time_s: float) -> np.void:
        """One of `reports`, extrapolated."""
        report = self.reports[row : row + 1].copy()[0]
        ahead_m = report["speed_mps"] * (time_s - self.time_s)
        report["x_m"] += ahead_m * math.cos(report["heading_rad"])
        report["y_m"] += ahead_m * math.sin(report["heading_rad"])
        return report

    def row_of(self, vehicle: int) -> int | None:
        """Where a vehicle stands in `reports`; None if it has sent nothing."""
        vehicles = self.reports["vehicle"]
        row = int(vehicles.searchsorted(vehicle))
        return row if row < len(vehicles) and vehicles[row] == vehicle else None
