"""Position reports from connected vehicles: periodic, late and slightly wrong."""

import math
from collections.abc import Callable

import numpy as np
import simpy

from netsim.base.draws import fill_uniform, normal
from netsim.base.jit import kernel
from netsim.base.seeds import derive
from netsim.base.settings import Setting, Settings
from netsim.base.units import NS_PER_S
from netsim.network.clock import POSITIONS, Clock, Process
from netsim.network.messages import POSITION, Positions
from netsim.network.protocol import ms_to_ns
from netsim.world.sites import World


class Positioning(Settings):
    """What vehicles say about where they are."""

    period_ms: float = Setting(100, "Between reports.", ge=1, le=1e6)
    delay_ms: float = Setting(20, "From a fix to its use at the RSU.", ge=0, le=1e5)
    error_m: float = Setting(1, "Standard deviation of the error on each axis.", ge=0, le=1000)
    heading_error_deg: float = Setting(1, "Standard deviation of the heading.", ge=0, le=180)
    correlation_s: float = Setting(10, "Gauss–Markov time constant of both errors.", ge=0)
    connected_pct: float = Setting(100, "The share of vehicles that report.", ge=0, le=100)
    bits: int = Setting(
        128, "Charged per report to policies that use them; 0 for free.", ge=0, le=10**6
    )


class Reporter:
    """Where one world's vehicles believe they are. Errors change once a period."""

    def __init__(self, world: World, settings: Positioning, seed: int) -> None:
        self._world, self._settings, self._key = world, settings, derive(seed, "position error")
        self._period_ns = ms_to_ns(settings.period_ms)
        self._kept = math.exp(-settings.period_ms / 1000 / max(settings.correlation_s, 1e-12))
        self._connected = np.empty(len(world.tracks))
        fill_uniform(derive(seed, "connected"), self._connected)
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
        reports["x_m"] = poses["x_m"] + settings.error_m * errors[:, 0]
        reports["y_m"] = poses["y_m"] + settings.error_m * errors[:, 1]
        heading_error_rad = math.radians(settings.heading_error_deg) * errors[:, 2]
        reports["heading_rad"] = poses["heading_rad"] + heading_error_rad
        reports["length_m"], reports["width_m"], reports["height_m"] = tracks.bodies_m[vehicles].T
        reports["antenna_m"] = self._world.antenna_heights_m[vehicles]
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


class PositionFeed:
    """The process that brings the same reports to every policy that asks for them."""

    def __init__(self, clock: Clock, world: World, settings: Positioning, seed: int) -> None:
        self.payers: list[Callable[[], None]] = []
        self._clock, self._sites, self._settings = clock, world.sites, settings
        self._reporter = Reporter(world, settings, seed)
        self._latest = Positions(np.empty(0, POSITION), 0.0)
        self._heard: dict[int, Positions] = {}
        self._waiting: list[simpy.Event] = []
        clock.process(self._report())

    def heard_by(self, rsu: int) -> Positions:
        if rsu not in self._heard:
            near = heard_within(self._latest.reports, *self._sites[rsu].circle_m)
            self._heard[rsu] = Positions(near, self._latest.time_s)
        return self._heard[rsu]

    def next_round(self) -> simpy.Event:
        self._waiting.append(simpy.Event(self._clock))
        return self._waiting[-1]

    def _report(self) -> Process:
        period_ns, delay_ns = ms_to_ns(self._settings.period_ms), ms_to_ns(self._settings.delay_ms)
        fix_ns = 0
        while True:
            yield self._clock.at(fix_ns + delay_ns, POSITIONS)
            self._latest, self._heard = (
                Positions(self._reporter.round(fix_ns), fix_ns / NS_PER_S),
                {},
            )
            for pay in self.payers:
                pay()
            for event in self._waiting:
                event.succeed()
            self._waiting.clear()
            fix_ns += period_ns
