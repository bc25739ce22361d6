"""How big one replication is, so that one that would take all memory or days is refused."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.network.mac.traffic import Packets
from netsim.network.simulation import block_steps_of
from netsim.radio.channels.ray_traced import RayTraced
from netsim.scenario.model import ScenarioModel
from netsim.world.buildings.base import buildings_within
from netsim.world.sites import SURROUNDINGS_M, World


class Workload(NamedTuple):
    """Counts at evenly spread instants. A link is a served vehicle in an RSU's reach."""

    links: float  # the means
    in_reach: float  # served vehicles that have a link
    most_links: int  # at any one instant
    most_in_reach: int
    most_near: int  # vehicles around any one RSU
    most_present: int  # vehicles anywhere


def load_of(world: World, duration_s: float, instants: int = 50) -> Workload:
    """The load of a world over a run."""
    sites = np.array([(site.x_m, site.y_m, site.reach_m) for site in world.sites])
    # Neighbours in x, so that each group looks only at the vehicles of its own strip.
    groups = np.array_split(sites[sites[:, 0].argsort()], 1 + len(sites) // 20)
    counts = np.zeros((instants, 4), int)
    for row, count in enumerate(counts):
        now_ns = round((row + 0.5) / instants * duration_s * NS_PER_S)
        vehicles = world.tracks.during(now_ns, now_ns)
        poses = world.tracks.poses(vehicles, np.array([now_ns]))[:, 0]
        links = np.zeros(len(vehicles), int)
        for group in groups:
            x_m, y_m, reaches_m = group.T[:, :, None]
            radii_m = reaches_m + SURROUNDINGS_M
            strip = (poses["x_m"] >= np.min(x_m - radii_m)) & (
                poses["x_m"] <= np.max(x_m + radii_m)
            )
            gaps_m2 = (poses["x_m"][strip] - x_m) ** 2 + (poses["y_m"][strip] - y_m) ** 2
            links[strip] += (gaps_m2 <= reaches_m**2).sum(axis=0)
            count[2] = max(count[2], (gaps_m2 <= radii_m**2).sum(axis=1).max())
        links *= world.served[vehicles]
        count[[0, 1, 3]] = links.sum(), np.count_nonzero(links), len(vehicles)
    return Workload(*counts[:, :2].mean(axis=0).tolist(), *counts.max(axis=0).tolist())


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
    vehicle_ms = load.in_reach * duration_ms
    steps = link_ms / channel.step_ms
    pairs = len(codebook.rsu.beams()) * len(codebook.vehicle.beams())
    held_steps = min(block_steps_of(world, channel), duration_ms / channel.step_ms)
    slots = duration_ms * 1000 / scenario.protocol.slot_us * (len(world.sites) + load.links)
    sample_ms, cqi_ms = scenario.output.sample_ms or np.inf, scenario.cqi.period_ms or np.inf
    shorter, smaller = "shorten duration_s and raise replications", "use smaller antennas"

    yield load.most_present, 20_000, "vehicles at once", "shorten the road or thin its traffic"
    yield load.most_links, 20_000, "links at once", "lower reach_m, or serve fewer vehicles"
    yield load.most_in_reach * labels, 100_000, "vehicles × policies at once", "run fewer policies"
    held = held_steps * max(load.most_links, load.most_present / 20)
    yield held, 400_000, "channel updates in memory", "lower channel.search_ms"
    yield max(len(codebook.rsu), len(codebook.vehicle)), 4096, "beams at one end", smaller
    yield pairs, 1 << 17, "beam pairs", smaller
    yield vehicle_ms / sample_ms * labels, 3e6, "rows of time series", "raise output.sample_ms"
    yield steps, 1e8, "channel updates", f"raise channel.step_ms, or {shorter}"
    yield steps * pairs, 2e11, "channel updates × beam pairs", f"{smaller}, or {shorter}"
    yield slots * labels, 1e11, "slots × links × policies", f"raise protocol.slot_us, or {shorter}"
    yield vehicle_ms / cqi_ms * labels, 5e8, "CQI reports", f"raise cqi.period_ms, or {shorter}"
    frames = len(world.sites) * sum(duration_ms / s.period_ms for s in scenario.sensors.values())
    yield frames, 1e8, "readings of sensors", f"raise their period_ms, or {shorter}"
    if flows := [flow for flow in scenario.flows if isinstance(flow, Packets)]:
        per_ms = sum(len(flow.arrivals(0, 0, NS_PER_S // 10)[0]) for flow in flows) / 100
        queued, larger = sum(flow.queue_packets for flow in flows), "use larger packets"
        held_ms = min(max(held_steps * channel.step_ms, 1000), duration_ms)  # drawn by the second
        held = per_ms * held_ms + queued * labels
        yield held * load.most_in_reach, 3e7, "packets in memory", f"{larger}, or a shorter queue"
        yield per_ms * vehicle_ms * labels, 5e10, "packets × policies", f"{larger}, or {shorter}"
    if isinstance(channel, RayTraced):
        nearby = (buildings_within(world.buildings, *site.circle_m) for site in world.sites)
        corners = max(sum(len(ring) for b in near for ring in b.rings_m) for near in nearby)
        cheaper = "lower reach_m, or use the statistical channel"
        yield load.most_near, 500, "vehicles around one ray-traced RSU", cheaper
        yield corners, 10_000, "building corners around one ray-traced RSU", cheaper
        traced = steps * (4 * load.most_near + corners)
        yield traced, 2e10, "channel updates × corners to trace", f"{cheaper}, or {shorter}"
