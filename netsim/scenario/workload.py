"""How big one replication is, so that one that would take all memory or days is refused."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.network.mac.traffic import Packets
from netsim.radio.channels.ray_traced import RayTraced, buildings_within
from netsim.scenario.model import ScenarioModel
from netsim.world.sites import SURROUNDINGS_M, World

_INSTANTS = 50


class Workload(NamedTuple):
    """Counts at evenly spread instants. A link is a served vehicle in an RSU's reach."""

    links: float  # the mean
    most_links: int  # at any one instant
    most_near: int  # vehicles around any one RSU
    most_present: int  # vehicles anywhere


def load_of(world: World, duration_s: float) -> Workload:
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
    return Workload(float(counts[:, 0].mean()), *counts.max(axis=0).tolist())


def check_load(built: ScenarioModel, world: World) -> None:
    """Raises InputError, naming what to lower, if a replication is past a limit."""
    for count, most, what, advice in _sizes(built, world):
        if count > most:
            raise InputError(
                f"one replication has {count:,.0f} {what}, and the limit is {most:,.0f}; {advice}"
            )


def _sizes(built: ScenarioModel, world: World) -> Iterator[tuple[float, float, str, str]]:
    """Each (size, its limit, what it counts, how to lower it): first memory, and then time."""
    scenario, channel, codebook = built.scenario, built.scenario.channel, built.deployment.codebook
    load, duration_ms = load_of(world, scenario.duration_s), scenario.duration_s * 1000
    link_ms, labels = load.links * duration_ms, len(scenario.labels)
    steps = link_ms / channel.step_ms
    pairs = len(codebook.rsu.beams()) * len(codebook.vehicle.beams())
    held_steps = min(channel.block_steps, duration_ms / channel.step_ms)
    slots = duration_ms * 1000 / scenario.protocol.slot_us * (len(world.sites) + load.links)
    sample_ms, cqi_ms = scenario.output.sample_ms or np.inf, scenario.cqi.period_ms or np.inf
    shorter, smaller = "shorten duration_s and raise replications", "use smaller antennas"

    yield load.most_present, 20_000, "vehicles at once", "shorten the road or thin its traffic"
    yield load.most_links, 1000, "links at once", "lower reach_m, or serve fewer vehicles"
    yield load.most_links * labels, 20_000, "links × policies at once", "run fewer policies"
    held = held_steps * max(load.most_links, load.most_present / 20)
    yield held, 400_000, "channel updates in memory", "lower channel.search_ms"
    yield max(len(codebook.rsu), len(codebook.vehicle)), 4096, "beams at one end", smaller
    yield pairs, 1 << 17, "beam pairs", smaller
    yield link_ms / sample_ms * labels, 3e6, "rows of time series", "raise output.sample_ms"
    yield steps, 1e8, "channel updates", f"raise channel.step_ms, or {shorter}"
    yield steps * pairs, 2e11, "channel updates × beam pairs", f"{smaller}, or {shorter}"
    yield slots * labels, 1e11, "slots × links × policies", f"raise protocol.slot_us, or {shorter}"
    yield link_ms / cqi_ms * labels, 5e8, "CQI reports", f"raise cqi.period_ms, or {shorter}"
    frames = len(world.sites) * sum(duration_ms / s.period_ms for s in scenario.sensors.values())
    yield frames, 1e8, "readings of sensors", f"raise their period_ms, or {shorter}"
    if flows := [flow for flow in scenario.flows if isinstance(flow, Packets)]:
        per_ms = sum(len(flow.arrivals(0, 0, NS_PER_S // 10)[0]) for flow in flows) / 100
        queued, larger = sum(flow.queue_packets for flow in flows), "use larger packets"
        held = per_ms * held_steps * channel.step_ms + queued * labels
        yield held * load.most_links, 3e7, "packets in memory", f"{larger}, or a shorter queue"
        yield per_ms * link_ms * labels, 5e10, "packets × policies", f"{larger}, or {shorter}"
    if isinstance(channel, RayTraced):
        nearby = (buildings_within(world.buildings, *site.circle_m) for site in world.sites)
        corners = max(sum(len(ring) for b in near for ring in b.rings_m) for near in nearby)
        cheaper = "lower reach_m, or use the statistical channel"
        yield load.most_near, 500, "vehicles around one ray-traced RSU", cheaper
        yield corners, 10_000, "building corners around one ray-traced RSU", cheaper
        traced = steps * (4 * load.most_near + corners)
        yield traced, 2e10, "channel updates × corners to trace", f"{cheaper}, or {shorter}"
