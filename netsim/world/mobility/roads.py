"""Generated traffic on a straight road along x, centred on the origin."""

import math
from collections.abc import Iterable, Iterator
from itertools import count, product
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from netsim.base.errors import InputError
from netsim.base.seeds import stream
from netsim.base.settings import Setting
from netsim.base.units import KMH_PER_MPS, NS_PER_S
from netsim.world.mobility.base import BODIES, Extent, Mobility, VehicleKind
from netsim.world.road_map import RoadMap, RoadSegment
from netsim.world.tracks import Track, Tracks, make_samples

TICK_NS = NS_PER_S // 4
TICK_S = TICK_NS / NS_PER_S
REACTION_TICKS = 2
LEAST_GAP_M = 2.0
MAX_TRIPS = 200_000
MAX_SAMPLES = 20_000_000


def _has_vehicles(mix: dict[VehicleKind, float]) -> dict[VehicleKind, float]:
    if not sum(mix.values()):
        raise ValueError("at least one share must be above 0")
    return mix


Mix = Annotated[dict[VehicleKind, Annotated[float, Field(ge=0)]], AfterValidator(_has_vehicles)]


def check_size(trips: float, samples_each: int) -> None:
    """Raises InputError if this much traffic would take minutes, or all memory, to make."""
    if trips > MAX_TRIPS or trips * samples_each > MAX_SAMPLES:
        raise InputError(
            f"mobility: about {trips:,.0f} trips of {samples_each:,} samples each; the limits are "
            f"{MAX_TRIPS:,} trips and {MAX_SAMPLES:,} samples. Shorten duration_s or the road"
        )


class Road(Mobility):
    """A straight road with traffic on the right: lanes at y < 0 run towards +x."""

    length_m: float = Setting(260, "Length of the road.", ge=20, le=100_000)
    lanes_per_direction: int = Setting(1, "Lanes each way.", ge=1, le=8)
    two_way: bool = Setting(True, "If false, only the lanes towards +x exist.")
    lane_width_m: float = Setting(3.5, "Width of a lane.", ge=2.6, le=10)
    median_m: float = Setting(0, "Strip between the two directions.", ge=0, le=100)
    speed_kmh: float = Setting(50, "Mean wanted speed.", ge=1, le=500)

    def lanes(self) -> list[tuple[float, int]]:
        """(y, direction along x) of each lane, in rising y."""
        offsets_m = [
            self.median_m / 2 + (lane + 0.5) * self.lane_width_m
            for lane in range(self.lanes_per_direction)
        ]
        forward = [(-offset_m, 1) for offset_m in reversed(offsets_m)]
        return forward + [(offset_m, -1) for offset_m in offsets_m if self.two_way]

    def road_box_m(self) -> tuple[float, float, float, float]:
        lanes, half_m = self.lanes(), self.lane_width_m / 2
        return -self.length_m / 2, lanes[0][0] - half_m, self.length_m / 2, lanes[-1][0] + half_m

    def road_map(self) -> RoadMap:
        """One segment for each direction, so that a median is no road."""
        roads, ends_m = [], np.array([-self.length_m, self.length_m]) / 2
        for direction, name in (1, "eastbound"), (-1, "westbound"):
            if lanes_m := [y_m for y_m, own in self.lanes() if own == direction]:
                centre_m = np.column_stack([direction * ends_m, np.full(2, np.mean(lanes_m))])
                width_m = len(lanes_m) * self.lane_width_m
                roads.append(RoadSegment(name, "", centre_m, width_m, len(lanes_m)))
        return RoadMap(roads, [])

    def lane_samples(
        self, lane: int, times_ns: np.ndarray, travelled_m: np.ndarray, speeds_mps: np.ndarray
    ) -> np.ndarray:
        """Samples of a vehicle whose centre is `travelled_m` from the start of its lane."""
        y_m, direction = self.lanes()[lane]
        x_m = direction * (travelled_m - self.length_m / 2)
        return make_samples(times_ns, x_m, y_m, 0.0 if direction > 0 else math.pi, speeds_mps)

    def whole_lanes(self, kinds: Iterable[tuple[int, str]], extent: Extent) -> Tracks:
        """For each (lane, kind), a trip down the whole lane within the run."""
        times_ns, ends_m = np.array([0, extent.duration_ns]), np.array([0, self.length_m])
        return Tracks.of(
            Track(kind, kind, BODIES[kind], self.lane_samples(lane, times_ns, ends_m, np.zeros(2)))
            for lane, kind in kinds
        )


class Street(Road):
    """City traffic that enters, follows the vehicle ahead (Newell's model) and leaves."""

    speed_spread_pct: float = Setting(10, "Wanted speeds lie this far either side.", ge=0, le=45)
    speed_swing_pct: float = Setting(10, "Each driver's speed swings by this much.", ge=0, le=90)
    swing_period_s: float = Setting(20, "Mean period of that swing.", ge=2, le=3600)
    mean_gap_m: float = Setting(20, "Mean gap between bumpers on entry.", ge=LEAST_GAP_M, le=1e5)
    mix: Mix = Setting(
        {"car": 70, "truck": 20, "bus": 10}, "Relative shares of car, van, truck and bus."
    )

    def tracks(self, seed: int, extent: Extent) -> Tracks:
        last_tick = extent.duration_ns // TICK_NS + 2
        lanes = range(len(self.lanes()))
        return Tracks.of(track for lane in lanes for track in self._flow(seed, lane, last_tick))

    def possible_tracks(self, extent: Extent) -> Iterator[Tracks]:
        kinds = [kind for kind, share in self.mix.items() if share]
        yield self.whole_lanes(product(range(len(self.lanes())), kinds), extent)

    def _flow(self, seed: int, lane: int, last_tick: int) -> Iterator[Track]:
        rng = stream(seed, "traffic", lane)
        kinds = sorted(self.mix)
        shares = np.array([self.mix[kind] for kind in kinds]) / sum(self.mix.values())
        mean_mps = self.speed_kmh / KMH_PER_MPS
        slowest_mps = mean_mps * (1 - self.speed_spread_pct / 100)
        slowest_mps *= 1 - self.speed_swing_pct / 100
        ticks = math.ceil((self.length_m + 50) / slowest_mps / TICK_S) + 2 * REACTION_TICKS
        per_tick = mean_mps * TICK_S / (self.mean_gap_m + BODIES["car"].length_m)
        check_size(len(self.lanes()) * (1 + (ticks + last_tick) * per_tick), ticks)
        entry_s = -(ticks + rng.uniform(0, 40)) * TICK_S  # early enough to fill the road by 0
        leader_tick, leader_rear_m = 0, np.empty(0)
        for number in count():
            kind = kinds[rng.choice(len(kinds), p=shares)]
            body = BODIES[kind]
            gap_m = LEAST_GAP_M + rng.exponential(self.mean_gap_m - LEAST_GAP_M)
            entry_s += (gap_m + body.length_m) / mean_mps
            tick = math.floor(entry_s / TICK_S)
            if tick > last_tick:
                return
            # The rear bumper passes 0 at entry, unless the leader is in the way.
            rear_m = self._free_run_m(rng, ticks) - mean_mps * (entry_s - tick * TICK_S)
            ahead_m = leader_rear_m[max(tick - REACTION_TICKS - leader_tick, 0) :][:ticks]
            held_m = np.zeros(ticks)
            held_m[: len(ahead_m)] = ahead_m - LEAST_GAP_M - body.length_m - rear_m[: len(ahead_m)]
            rear_m += np.minimum.accumulate(np.minimum(held_m, 0))
            leader_tick, leader_rear_m = tick, rear_m
            entry_s = (tick + float(np.interp(0, rear_m, np.arange(ticks)))) * TICK_S
            centre_m, when = rear_m + body.length_m / 2, tick + np.arange(ticks)
            shown = (centre_m >= 0) & (centre_m <= self.length_m) & (when >= 0)
            shown &= when <= last_tick
            speeds_mps = np.gradient(rear_m, TICK_S)[shown]
            samples = self.lane_samples(lane, when[shown] * TICK_NS, centre_m[shown], speeds_mps)
            yield Track(f"{kind}_{lane}_{number}", kind, body, samples)

    def _free_run_m(self, rng: np.random.Generator, ticks: int) -> np.ndarray:
        """The distance that one driver would cover by each tick on an empty road."""
        wanted_mps = self.speed_kmh / KMH_PER_MPS
        wanted_mps *= 1 + rng.uniform(-1, 1) * self.speed_spread_pct / 100
        cycles = np.arange(ticks) * TICK_S / (self.swing_period_s * rng.uniform(0.5, 1.5))
        swing = self.speed_swing_pct / 100 * np.sin(2 * np.pi * (cycles + rng.random()))
        steps_m = wanted_mps * (1 + swing) * TICK_S
        return np.cumsum(steps_m) - steps_m[0]


class Highway(Street):
    """The same traffic with a motorway's defaults."""

    length_m: float = Setting(600, "Length of the road.", ge=20, le=100_000)
    lanes_per_direction: int = Setting(3, "Lanes each way.", ge=1, le=8)
    lane_width_m: float = Setting(4, "Width of a lane.", ge=2.6, le=10)
    median_m: float = Setting(2, "Strip between the two directions.", ge=0, le=100)
    speed_kmh: float = Setting(110, "Mean wanted speed.", ge=1, le=500)
    mean_gap_m: float = Setting(70, "Mean gap between bumpers on entry.", ge=LEAST_GAP_M, le=1e5)
