"""What can only be checked once the world is built, but before anything runs."""

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.base.units import NS_PER_S
from netsim.scenario.stage import Stage, run_seed
from netsim.world.buildings import Building
from netsim.world.sites import Site, World


def check_world(stage: Stage) -> World:
    """The first replication's world. Raises InputError if it cannot give a meaningful result."""
    scenario = stage.scenario
    world = stage.world(run_seed(scenario, 0))
    if not world.served.any():
        kinds = sorted(set(world.tracks.kinds))
        if not kinds:
            raise InputError("mobility: no vehicle comes near an RSU within duration_s")
        hint = suggest(scenario.served.kinds and scenario.served.kinds[0], kinds)
        raise InputError(f"served.kinds: no vehicle is of these kinds. {hint}")
    for number, site in enumerate(world.sites):
        if any(_encloses(building, site) for building in world.buildings):
            raise InputError(f"rsus.{number}: ({site.x_m:g}, {site.y_m:g}) is inside a building")
        nearest_m = _nearest_m(world, site, round(scenario.duration_s * NS_PER_S))
        if nearest_m > site.reach_m:
            raise InputError(
                f"rsus.{number}: no served vehicle comes within its reach_m of {site.reach_m:g}; "
                f"the nearest passes at {nearest_m:.0f} m"
            )
        scenario.channel.open(world, number, scenario.radio.carrier_hz, 0)
    return world


def _encloses(building: Building, site: Site) -> bool:
    outline_m, point_m = building.rings_m[0], site.position_m[:2]
    if site.height_m >= building.height_m or (outline_m.min(axis=0) > point_m).any():
        return False
    turns = 0
    for ring_m in building.rings_m:
        corners = (ring_m - point_m) @ [1, 1j]
        turns += round(np.angle(np.roll(corners, -1) * corners.conj()).sum() / (2 * np.pi))
    return turns % 2 == 1


def _nearest_m(world: World, site: Site, duration_ns: int) -> float:
    """How near a served vehicle's path comes within the run."""
    tracks = world.tracks
    times_ns = tracks.samples["time_ns"]
    points = tracks.samples["x_m"] - site.x_m + 1j * (tracks.samples["y_m"] - site.y_m)
    legs = np.repeat(world.served, np.diff(tracks.starts))
    legs[tracks.starts[1:] - 1] = False
    at = np.flatnonzero(legs & (times_ns < duration_ns))
    runs, spans_ns = points[at + 1] - points[at], times_ns[at + 1] - times_ns[at]
    shares = -(points[at] * runs.conj()).real / np.maximum(np.abs(runs) ** 2, 1e-12)
    earliest, latest = np.clip((np.array([[0], [duration_ns]]) - times_ns[at]) / spans_ns, 0, 1)
    return float(np.abs(points[at] + np.clip(shares, earliest, latest) * runs).min(initial=np.inf))
