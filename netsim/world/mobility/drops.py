"""Independent snapshots of a street, one after another, in place of moving traffic."""

import math
from typing import Literal

import numpy as np
from pydantic import model_validator

from netsim.base.errors import InputError
from netsim.base.seeds import stream
from netsim.base.settings import Setting, refuse
from netsim.base.units import NS_PER_MS
from netsim.world.mobility.base import BODIES, Extent
from netsim.world.mobility.roads import LEAST_GAP_M, Mix, Road
from netsim.world.tracks import Tracks, make_samples

RECEIVER = "receiver"
MOST_VEHICLES = 2_000_000


def held_tracks(
    turns: np.ndarray, hold_ns: int, poses: np.ndarray, bodies_m: np.ndarray, kinds: list[str]
) -> Tracks:
    """Vehicles that each stand at `poses[n] = (x, y, heading)` for one of the rising `turns`."""
    times_ns = (turns[:, None] + np.arange(2)) * hold_ns
    samples = make_samples(times_ns.ravel(), *poses.repeat(2, axis=0).T, 0.0)
    names = [f"{kind}_{number}" for number, kind in enumerate(kinds)]
    starts = 2 * np.arange(len(turns) + 1)
    return Tracks(names, kinds, bodies_m, starts, samples, *times_ns.T.copy())


class Drops(Road):
    """Vehicles dropped at random and held still. One car of each drop is of kind `receiver`."""

    hold_ms: float = Setting(
        100, "How long a drop stands; give the channel step and position period the same.", ge=1
    )
    mean_gap_m: float = Setting(12, "Mean gap between bumpers.", ge=LEAST_GAP_M, le=1e5)
    mix: Mix = Setting({"car": 60, "truck": 40}, "Relative shares of car, van, truck and bus.")
    receiver_lane: int | Literal["any"] = Setting(
        "any", "Lanes count from 0 in rising y; `any` draws one for each drop."
    )
    receiver_within_m: float = Setting(30, "The receiver's x lies this near to 0.", ge=0)

    @model_validator(mode="after")
    def _fits(self) -> "Drops":
        if self.receiver_lane not in ("any", *range(len(self.lanes()))):
            refuse("receiver_lane", f"the lanes are 0 to {len(self.lanes()) - 1}")
        if self.receiver_within_m > self.length_m / 2:
            refuse("receiver_within_m", "must be at most half of length_m")
        return self

    def tracks(self, seed: int, extent: Extent) -> Tracks:
        hold_ns, lanes = round(self.hold_ms * NS_PER_MS), np.array(self.lanes())
        drops = -(-extent.duration_ns // hold_ns)
        kinds = [*sorted(self.mix), RECEIVER]
        bodies_m = np.array([BODIES.get(kind, BODIES["car"]) for kind in kinds])
        shares = np.array([self.mix[kind] for kind in sorted(self.mix)]) / sum(self.mix.values())
        spacing_m = self.mean_gap_m + shares @ bodies_m[:-1, 0]
        if drops * len(lanes) * (1 + self.length_m / spacing_m) > MOST_VEHICLES:
            raise InputError(
                f"mobility: {drops} drops hold over {MOST_VEHICLES:,} vehicles; "
                "shorten duration_s and raise replications"
            )
        # Each lane is filled outwards both ways from one place: the receiver's in its own lane,
        # and elsewhere one so far off the road that the queue has forgotten where it began.
        run_in_m = 10 * spacing_m
        expected = (self.length_m + run_in_m) / spacing_m
        shape = drops, len(lanes), 2, math.ceil(expected + 6 * math.sqrt(expected))
        rng = {name: stream(seed, "drops", name) for name in ("lane", "start", "kind", "gap")}
        own_lane = rng["lane"].integers(len(lanes), size=drops)
        if self.receiver_lane != "any":
            own_lane[:] = self.receiver_lane
        is_own = own_lane[:, None] == np.arange(len(lanes))
        draws = rng["start"].uniform(-1, 1, is_own.shape)
        off_road_m = -self.length_m / 2 - run_in_m * (0.75 + draws / 4)
        start_m = np.where(is_own, draws * self.receiver_within_m, off_road_m)
        kind = rng["kind"].choice(len(shares), shape, p=shares)
        lengths_m = bodies_m[kind, 0]
        gaps_m = LEAST_GAP_M + rng["gap"].exponential(self.mean_gap_m - LEAST_GAP_M, shape)
        away_m = np.cumsum(gaps_m + lengths_m, axis=-1) + (bodies_m[-1, 0] - lengths_m) / 2
        away_m = (away_m * np.array([[1], [-1]])).reshape(*is_own.shape, -1)
        x_m = start_m[..., None] + np.insert(away_m, 0, 0, axis=-1)
        kind = np.insert(kind.reshape(away_m.shape), 0, len(shares), axis=-1)
        kept = np.abs(x_m) <= self.length_m / 2
        drop, lane, _ = np.nonzero(kept)
        poses = np.column_stack([x_m[kept], lanes[lane, 0], np.where(lanes[lane, 1] > 0, 0, np.pi)])
        return held_tracks(
            drop, hold_ns, poses, bodies_m[kind[kept]], [kinds[k] for k in kind[kept]]
        )
