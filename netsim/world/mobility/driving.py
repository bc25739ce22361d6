"""One vehicle's way through a junction: Newell's following, with bounded acceleration."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from netsim.world.mobility.roads import LEAST_GAP_M, TICK_S

_REACTION_TICKS = 4
_ACCELERATION_MPS2, _LONG_ACCELERATION_MPS2, _BRAKING_MPS2 = 2.0, 1.2, 2.5
_LONG_M = 7.0


class Driver(NamedTuple):
    """A vehicle and its path. Distances count from the path's start."""

    length_m: float
    wanted_mps: float
    turn_mps: float  # the most within the junction
    line_m: float  # the stop line
    exit_m: float  # the junction's far side

    @property
    def end_m(self) -> float:
        return self.exit_m + self.line_m


class Drive(NamedTuple):
    """Where its front bumper is at each tick."""

    driver: Driver
    first_tick: int
    front_m: np.ndarray

    def passes(self, along_m: float) -> int:
        """The first tick at which the front is beyond a place."""
        return self.first_tick + int(self.front_m.searchsorted(along_m, "right"))

    def room_m(self, tick: int) -> float:
        """How far the front of a follower may have come."""
        if (at := tick - _REACTION_TICKS - self.first_tick) >= len(self.front_m):
            return math.inf
        return self.front_m.item(max(at, 0)) - self.driver.length_m - LEAST_GAP_M


def drive(
    driver: Driver, arrival_tick: int, green_tick: int, ahead: Drive | None, merged: Drive | None
) -> Drive:
    """A trip behind `ahead` up to the junction, and behind `merged` from there on."""
    first_tick = arrival_tick
    if ahead:  # where the queue reaches the start of the arm, it waits outside
        room_tick = ahead.passes(ahead.driver.length_m + LEAST_GAP_M) + _REACTION_TICKS
        first_tick = max(first_tick, room_tick)

    def limits_m(tick: int) -> tuple[float, float, float]:
        """How far the signal and each of the two leaders allow."""
        ahead_m = merged_m = math.inf
        if ahead and (room_m := ahead.room_m(tick)) < ahead.driver.exit_m:
            ahead_m = room_m
        if merged:
            merged_m = merged.room_m(tick) - merged.driver.exit_m + driver.exit_m
        signal_m = driver.line_m if tick < green_tick else math.inf
        return signal_m, ahead_m, max(merged_m, driver.line_m)

    is_long = driver.length_m > _LONG_M
    gain_mps = TICK_S * (_LONG_ACCELERATION_MPS2 if is_long else _ACCELERATION_MPS2)
    front_m, speed_mps, before_m = 0.0, driver.wanted_mps, limits_m(first_tick)
    fronts_m, end_m = [front_m], driver.end_m + driver.length_m
    for tick in count(first_tick + 1):
        now_m, speed_mps = limits_m(tick), min(speed_mps + gain_mps, driver.wanted_mps)
        for was_m, most_m in zip(before_m, now_m, strict=True):
            if most_m < math.inf:  # slow enough to match the limit's own speed on reaching it
                safe_mps = _slowing_mps((most_m - was_m) / TICK_S, was_m - front_m)
                speed_mps = min(speed_mps, safe_mps, (most_m - front_m) / TICK_S)
        if front_m < driver.exit_m:
            speed_mps = min(speed_mps, _slowing_mps(driver.turn_mps, driver.line_m - front_m))
        front_m, before_m = min(front_m + speed_mps * TICK_S, *now_m), now_m
        fronts_m.append(front_m)
        if front_m > end_m:
            break
    return Drive(driver, first_tick, np.array(fronts_m))


def _slowing_mps(final_mps: float, gap_m: float) -> float:
    """The speed from which braking reaches `final_mps` within a gap."""
    tick_mps = _BRAKING_MPS2 * TICK_S / 2  # as speeds change only from tick to tick
    return math.sqrt((final_mps + tick_mps) ** 2 + 2 * _BRAKING_MPS2 * max(gap_m, 0)) - tick_mps
