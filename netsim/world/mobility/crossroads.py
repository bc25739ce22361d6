"""Generated traffic at a signalised crossroads, centred on the origin."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle, product
from typing import NamedTuple

import numpy as np

from netsim.base.seeds import stream
from netsim.base.settings import Setting
from netsim.base.units import KMH_PER_MPS
from netsim.world.mobility.base import BODIES, Extent, Mobility
from netsim.world.mobility.driving import Drive, Driver, drive
from netsim.world.mobility.roads import TICK_NS, TICK_S, Mix, check_size
from netsim.world.road_map import Junction, RoadMap, RoadSegment
from netsim.world.tracks import Track, Tracks, make_samples

ARMS = "west", "south", "east", "north"  # each a quarter turn anticlockwise from the last
LEFT, STRAIGHT, RIGHT = 1, 0, -1
_KERB_RADIUS_M = 8.0
_SIDEWAYS_MPS2 = 2.5  # sets the speed in a turn
_CLEARING_MPS = 8.0
_AXLES = 0.35  # lengths either side of the centre; both follow the lane
_SPEED_SPREAD = 0.1
_WARM_CYCLES = 2


class _Arrival(NamedTuple):
    name: str
    kind: str
    turn: int
    tick: int
    wanted_mps: float


@dataclass
class _Approach:
    """A lane towards the junction. Lane 0, beside the middle of the road, turns left."""

    arm: int
    lane: int
    arrivals: Iterator[_Arrival]
    waiting: _Arrival
    leader: Drive | None = None


class Crossroads(Mobility):
    """Two roads that cross at signals, with queues and protected turns. Traffic keeps right."""

    arm_m: float = Setting(150, "Length of each arm, from the centre.", ge=60, le=2000)
    lanes_per_direction: int = Setting(2, "The innermost is for turning left.", ge=2, le=4)
    lane_width_m: float = Setting(3.5, "Width of a lane; a turning bus needs 3.5.", ge=3.5, le=5)
    speed_kmh: float = Setting(50, "Mean wanted speed; drivers differ by 10%.", ge=20, le=100)
    flow_per_h: float = Setting(400, "Vehicles that arrive on each arm.", ge=1, le=10_000)
    left_pct: float = Setting(20, "Those that turn left.", ge=0, le=50)
    right_pct: float = Setting(20, "Those that turn right.", ge=0, le=50)
    green_s: float = Setting(25, "Each road's green for going on or right.", ge=10, le=120)
    left_green_s: float = Setting(10, "Each road's green for turning left.", ge=10, le=120)
    mix: Mix = Setting(
        {"car": 78, "van": 10, "truck": 7, "bus": 5}, "Relative shares of car, van, truck and bus."
    )

    @property
    def half_width_m(self) -> float:
        """From the middle of a road to its kerb."""
        return self.lanes_per_direction * self.lane_width_m

    @property
    def stop_line_m(self) -> float:
        """From the centre."""
        return self.half_width_m + _KERB_RADIUS_M

    def road_map(self) -> RoadMap:
        line = np.array([-self.arm_m, -self.stop_line_m])
        size = 2 * self.half_width_m, 2 * self.lanes_per_direction
        roads = [
            RoadSegment(arm, ("east-west", "north-south")[n % 2], _xy(line * 1j**n), *size)
            for n, arm in enumerate(ARMS)
        ]
        kerb = _KERB_RADIUS_M * np.exp(1j * np.linspace(np.pi / 2, 0, 7))
        kerb -= self.stop_line_m * (1 + 1j)
        outline_m = _xy(np.concatenate([kerb * 1j**n for n in range(4)]))
        return RoadMap(roads, [Junction("centre", 0, 0, outline_m, ARMS, 4)])

    def possible_tracks(self, extent: Extent) -> Iterator[Tracks]:
        ends_ns, kinds = np.array([0, extent.duration_ns]), [k for k in self.mix if self.mix[k]]
        tracks = []
        for arm, kind in product(range(4), kinds):
            y_m = self.lane_width_m / 2 - self.half_width_m
            ends_m = _xy((np.array([-self.arm_m, self.arm_m]) + 1j * y_m) * 1j**arm)
            samples = make_samples(ends_ns, *ends_m.T, arm * np.pi / 2, 0)
            tracks.append(Track(kind, kind, BODIES[kind], samples))
        yield Tracks.of(tracks)

    def tracks(self, seed: int, extent: Extent) -> Tracks:
        """Each green in turn lets through those who can reach the line and clear in time."""
        last_tick = extent.duration_ns // TICK_NS + 2
        mean_mps = self.speed_kmh / KMH_PER_MPS
        greens = [round(time_s / TICK_S) for time_s in (self.green_s, self.left_green_s)]
        clearing_s = (2 * self.stop_line_m + BODIES["car"].length_m) / min(mean_mps, _CLEARING_MPS)
        clearing = math.ceil(clearing_s / TICK_S)
        period, crossing = 2 * sum(greens) + 4 * clearing, int(2 * self.arm_m / mean_mps / TICK_S)
        start = -(_WARM_CYCLES + 2 * crossing // period) * period
        start -= int(stream(seed, "signals").integers(period))
        hours = (last_tick - start) * TICK_S / 3600
        check_size(4 * self.flow_per_h * hours, crossing + period // 2)
        approaches = []
        for arm, lane in product(range(4), range(self.lanes_per_direction)):
            arrivals = self._arrivals(seed, arm, lane, start)
            if first := next(arrivals, None):
                approaches.append(_Approach(arm, lane, arrivals, first))
        exits: dict[tuple[int, int], Drive] = {}
        tracks: list[Track] = []
        for road, is_left in cycle(product((0, 1), (False, True))):
            if start > last_tick:
                break
            end = start + greens[is_left]
            for own in approaches:
                if own.arm % 2 == road and (own.lane == 0) == is_left:
                    tracks += self._released(own, exits, start, end, end + clearing, last_tick)
            start = end + clearing
        for own in approaches:  # the rest wait at red until the run is over
            tracks += self._released(own, {}, start, math.inf, math.inf, last_tick)
        return Tracks.of(tracks)

    def _arrivals(self, seed: int, arm: int, lane: int, tick: float) -> Iterator[_Arrival]:
        """Poisson arrivals. Those that go straight on share all lanes but the innermost."""
        straight_pct = (100 - self.left_pct - self.right_pct) / (self.lanes_per_direction - 1)
        right_pct = self.right_pct * (lane == self.lanes_per_direction - 1)
        lane_pct = straight_pct + right_pct if lane else self.left_pct
        rng, kinds = stream(seed, "traffic", 4 * lane + arm), sorted(self.mix)
        shares = np.array([self.mix[kind] for kind in kinds]) / sum(self.mix.values())
        for number in count() if lane_pct > 1e-9 else ():
            tick += rng.exponential(3600 / TICK_S / (self.flow_per_h * lane_pct / 100))
            kind = kinds[rng.choice(len(kinds), p=shares)]
            turn = (RIGHT if rng.random() * lane_pct < right_pct else STRAIGHT) if lane else LEFT
            wanted_mps = self.speed_kmh / KMH_PER_MPS * (1 + _SPEED_SPREAD * rng.uniform(-1, 1))
            yield _Arrival(f"{kind}_{ARMS[arm]}_{lane}_{number}", kind, turn, int(tick), wanted_mps)

    def _released(
        self,
        own: _Approach,
        exits: dict[tuple[int, int], Drive],
        green_tick: int,
        red_tick: float,
        next_green_tick: float,
        last_tick: int,
    ) -> Iterator[Track]:
        """The trips of one lane in one green. `exits` has the last to enter each lane out."""
        while (arrival := own.waiting).tick <= min(red_tick, last_tick):
            radius_m, body = self._radius_m(own.lane, arrival.turn), BODIES[arrival.kind]
            line_m = self.arm_m - self.stop_line_m
            exit_m = line_m + (radius_m * np.pi / 2 if arrival.turn else 2 * self.stop_line_m)
            turn_mps = math.sqrt(_SIDEWAYS_MPS2 * radius_m) if arrival.turn else math.inf
            driver = Driver(body.length_m, arrival.wanted_mps, turn_mps, line_m, exit_m)
            out = (own.arm + arrival.turn) % 4, own.lane
            trip = drive(driver, arrival.tick, green_tick, own.leader, exits.get(out))
            if trip.first_tick > last_tick:
                return
            is_late = trip.passes(exit_m + body.length_m) > next_green_tick
            if is_late or trip.passes(line_m) > red_tick:
                return
            own.leader = exits[out] = trip
            own.waiting = next(own.arrivals)
            samples = self._samples(own, arrival.turn, trip, last_tick)
            yield Track(arrival.name, arrival.kind, body, samples)

    def _radius_m(self, lane: int, turn: int) -> float:
        return self.stop_line_m + turn * (lane + 0.5) * self.lane_width_m

    def _points(self, lane: int, turn: int, along_m: np.ndarray) -> np.ndarray:
        """Places on a lane from the west, as x + jy."""
        line = complex(-self.stop_line_m, -(lane + 0.5) * self.lane_width_m)
        past_m, radius_m = along_m - (self.arm_m - self.stop_line_m), self._radius_m(lane, turn)
        if turn == STRAIGHT:
            return line + past_m
        arc_m = past_m.clip(0, radius_m * np.pi / 2)
        facing = np.exp(1j * turn * arc_m / radius_m)
        return line + 1j * turn * radius_m * (1 - facing) + (past_m - arc_m) * facing

    def _samples(self, own: _Approach, turn: int, trip: Drive, last_tick: int) -> np.ndarray:
        length_m, ticks = trip.driver.length_m, trip.first_tick + np.arange(len(trip.front_m))
        centre_m = trip.front_m - length_m / 2
        shown = (centre_m >= 0) & (centre_m <= trip.driver.end_m)
        shown &= (ticks >= 0) & (ticks <= last_tick)
        rear, front = (
            self._points(own.lane, turn, centre_m[shown] + side * _AXLES * length_m)
            for side in (-1, 1)
        )
        headings_rad = np.angle(front - rear) + own.arm * np.pi / 2
        speeds_mps = np.gradient(centre_m, TICK_S)[shown]
        places_m = _xy((front + rear) / 2 * 1j**own.arm)
        return make_samples(ticks[shown] * TICK_NS, *places_m.T, headings_rad, speeds_mps)


def _xy(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])
