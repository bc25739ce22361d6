"""How big one replication is, so that one that would take all memory or days is refused."""

from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.radio.ray_traced import RayTraced, buildings_within
from netsim.scenario.stage import Stage
from netsim.world.sites import SURROUNDINGS_M, World

_INSTANTS = 50


class Load(NamedTuple):
    """Counts at evenly spread instants. A link is a served vehicle in an RSU's reach."""

    links: float  # the mean
    most_links: int
    most_near: int  # vehicles around any one RSU
    most_present: int  # vehicles anywhere


def load_of(world: World, duration_s: float) -> Load:
    """The load of a world over a run."""
    centres = np.array([site.x_m + 1j * site.y_m for site in world.sites])
    reaches_m = np.array([site.reach_m for site in world.sites])
    counts = np.zeros((_INSTANTS, 3), int)
    for row, count in enumerate(counts):
        now_ns = round((row + 0.5) / _INSTANTS * duration_s * NS_PER_S)
        vehicles = world.tracks.during(now_ns, now_ns)
        poses = world.tracks.poses(vehicles, np.array([now_ns]))[:, 0]
        points, served = poses["x_m"] + 1j * poses["y_m"], world.served[vehicles]
        count[2] = len(vehicles)
        for group in np.array_split(np.arange(len(centres)), 1 + len(centres) // 20):
            beyond_m = np.abs(points - centres[group, None]) - reaches_m[group, None]
            count[0] += np.count_nonzero((beyond_m <= 0) & served)
            count[1] = max(count[1], (beyond_m <= SURROUNDINGS_M).sum(axis=1).max())
    return Load(float(counts[:, 0].mean()), *counts.max(axis=0).tolist())


def check_load(stage: Stage, world: World) -> None:
    """Raises InputError, naming what to lower, if a replication is past a limit."""
    scenario, channel = stage.scenario, stage.scenario.channel
    load, duration_s = load_of(world, scenario.duration_s), scenario.duration_s
    link_ms, labels = load.links * duration_s * 1000, len(scenario.labels)
    steps, pairs = link_ms / channel.step_ms, len(stage.deployment.codebook.rsu.beams())
    pairs *= len(stage.deployment.codebook.vehicle.beams())
    slots = duration_s * 1e6 / scenario.protocol.slot_us * (len(world.sites) + load.links)
    sample_ms, cqi_ms = scenario.output.sample_ms or np.inf, scenario.cqi.period_ms or np.inf
    shorter = "shorten duration_s and raise replications"
    limits = [
        (load.most_present, 20_000, "vehicles at once", "shorten the road or thin its traffic"),
        (load.most_links, 1000, "links at once", "lower reach_m, or serve fewer vehicles"),
        (load.most_links * labels, 20_000, "links × policies at once", "run fewer policies"),
        (pairs, 1 << 17, "beam pairs", "use smaller antennas"),
        (steps, 1e8, "channel updates", f"raise channel.step_ms, or {shorter}"),
        (
            steps * pairs,
            2e11,
            "channel updates × beam pairs",
            f"use smaller antennas, or {shorter}",
        ),
        (slots * labels, 1e11, "slots × links × policies", f"raise protocol.slot_us, or {shorter}"),
        (link_ms / cqi_ms * labels, 5e8, "CQI reports", f"raise cqi.period_ms, or {shorter}"),
        (link_ms / sample_ms * labels, 3e6, "rows of time series", "raise output.sample_ms"),
    ]
    if isinstance(channel, RayTraced):
        corners = max(
            sum(
                len(r)
                for near in buildings_within(world.buildings, *s.circle_m)
                for r in near.rings_m
            )
            for s in world.sites
        )
        statistical = "lower reach_m, or use the statistical channel"
        limits += [
            (load.most_near, 1000, "vehicles around one ray-traced RSU", statistical),
            (corners, 20_000, "building corners around one ray-traced RSU", statistical),
        ]
    for count, most, what, advice in limits:
        if count > most:
            raise InputError(
                f"one replication has {count:,.0f} {what}, and the limit is {most:,.0f}; {advice}"
            )
