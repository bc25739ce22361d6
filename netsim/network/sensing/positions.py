"""Position reports from connected vehicles: periodic, late and slightly wrong."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from netsim.base.draws import fill_uniform, normal
from netsim.base.jit import kernel
from netsim.base.seeds import derive
from netsim.base.settings import Setting
from netsim.base.units import NS_PER_S
from netsim.network.messages import POSITION, Positions
from netsim.network.protocol import ms_to_ns
from netsim.network.sensing.base import POSITIONS, ReportedSensor
from netsim.world.sites import World


class Positioning(ReportedSensor):
    """What vehicles say about where they are."""

    kind: str = Setting(POSITIONS, "Only this one.")
    error_m: float = Setting(1, "Root mean square of the error on each axis.", ge=0, le=1000)
    # DeepSense 6G's scenarios 1, 2, 6 and 7 have 47, 65, 79 and 85%.
    offset_pct: float = Setting(
        -70, "The fixed part of that along the heading; negative is behind.", ge=-100, le=100
    )
    heading_error_deg: float = Setting(1, "Standard deviation of the heading.", ge=0, le=180)
    correlation_s: float = Setting(10, "Gauss–Markov time constant of both errors.", ge=0)
    connected_pct: float = Setting(100, "The share of vehicles that report.", ge=0, le=100)
    silent_kinds: list[str] = Setting([], "Vehicle kinds of which none reports.")

    def open(self, world: World, seed: int) -> Callable[[int, int], Positions]:
        take_round = lru_cache(maxsize=1)(Receivers(world, self, seed).round)

        def read(time_ns: int, rsu: int) -> Positions:
            reports = heard_within(take_round(time_ns), *world.sites[rsu].circle_m)
            return Positions(reports, time_ns / NS_PER_S)

        return read


class Receivers:
    """The satellite receivers of one world's vehicles. Their errors change once a period."""

    def __init__(self, world: World, settings: Positioning, seed: int) -> None:
        self._world, self._settings, self._key = world, settings, derive(seed, "position error")
        self._period_ns = ms_to_ns(settings.period_ms)
        self._kept = math.exp(-settings.period_ms / 1000 / max(settings.correlation_s, 1e-12))
        self._connected = np.empty(len(world.tracks))
        fill_uniform(derive(seed, "connected"), self._connected)
        self._connected[[kind in settings.silent_kinds for kind in world.tracks.kinds]] = np.inf
        self._errors = np.zeros((len(world.tracks), 3))
        self._rounds = np.full(len(world.tracks), -1)

    def round(self, time_ns: int) -> np.ndarray:
        """The POSITION reports that connected vehicles make at `time_ns`."""
        vehicles = self._world.tracks.during(time_ns, time_ns)
        return self._fixes(
            vehicles[self._connected[vehicles] < self._settings.connected_pct / 100], time_ns
        )

    def fix(self, vehicle: int, time_ns: int) -> np.void:
        """One vehicle's POSITION, connected or not."""
        return self._fixes(np.array([vehicle]), time_ns)[0]

    def _fixes(self, vehicles: np.ndarray, time_ns: int) -> np.ndarray:
        tracks, settings = self._world.tracks, self._settings
        poses = tracks.poses(vehicles, np.array([time_ns]))[:, 0]
        firsts = np.maximum(tracks.first_ns[vehicles], 0) // self._period_ns
        _drift(
            self._key,
            self._kept,
            vehicles,
            firsts,
            time_ns // self._period_ns,
            self._rounds,
            self._errors,
        )
        errors = self._errors[vehicles]
        reports = np.empty(len(vehicles), POSITION)
        reports["vehicle"], reports["speed_mps"] = vehicles, poses["speed_mps"]
        # The offset takes the place of part of the drift along the heading, so the rms stays.
        share, forward = settings.offset_pct / 100, np.exp(1j * poses["heading_rad"])
        drift = errors[:, 0] + 1j * errors[:, 1]
        drift += forward * (share + (math.sqrt(1 - share**2) - 1) * (drift / forward).real)
        reports["x_m"] = poses["x_m"] + settings.error_m * drift.real
        reports["y_m"] = poses["y_m"] + settings.error_m * drift.imag
        heading_error_rad = math.radians(settings.heading_error_deg) * errors[:, 2]
        reports["heading_rad"] = poses["heading_rad"] + heading_error_rad
        reports["length_m"], reports["width_m"], reports["height_m"] = tracks.bodies_m[vehicles].T
        reports["antenna_m"] = self._world.antenna_heights_m[vehicles]
        reports["antenna_ahead_m"], reports["antenna_left_m"] = self._world.offsets_m(vehicles)
        return reports


@kernel
def _drift(
    key: int,
    kept: float,
    vehicles: np.ndarray,
    firsts: np.ndarray,
    until: int,
    rounds: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Bring unit Gauss–Markov `errors` from `rounds` to `until`, whatever the order of calls."""
    for row in range(len(vehicles)):
        vehicle, first = vehicles[row], min(firsts[row], until)
        for number in range(
            rounds[vehicle] + 1 if first <= rounds[vehicle] <= until else first, until + 1
        ):
            old = kept if number > first else 0.0
            for axis in range(3):
                fresh = math.sqrt(1 - old**2) * normal(key, vehicle, number, axis)
                errors[vehicle, axis] = old * errors[vehicle, axis] + fresh
        rounds[vehicle] = until


def heard_within(reports: np.ndarray, x_m: float, y_m: float, radius_m: float) -> np.ndarray:
    """A read-only copy of the reports that place themselves within a circle."""
    near = reports[np.hypot(reports["x_m"] - x_m, reports["y_m"] - y_m) <= radius_m]
    near.flags.writeable = False
    return near
