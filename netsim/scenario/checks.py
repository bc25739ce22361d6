"""What can only be checked once the world is built, but before anything runs."""

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.base.units import NS_PER_S
from netsim.network.sensing.positions import Positioning
from netsim.scenario.model import ScenarioModel, extent_of, run_seed
from netsim.scenario.schema import Scenario
from netsim.scenario.workload import check_load
from netsim.world.buildings.base import Building, buildings_within
from netsim.world.buildings.mapped import Mapped
from netsim.world.mobility.base import BODIES
from netsim.world.mobility.recorded import Recorded
from netsim.world.mobility.vehicle_types import CLASSES
from netsim.world.sites import Site, World
from netsim.world.tracks import Tracks

_FAR_MAP_M = 2000
_SEE = "`netsim check --plot` draws it"


def first_world(built: ScenarioModel) -> World:
    """The world of the first replication."""
    return built.world(run_seed(built.scenario, 0))


def check_world(built: ScenarioModel) -> World:
    """The first replication's world. Raises InputError if it cannot give a meaningful result."""
    scenario, world = built.scenario, first_world(built)
    check_load(built, world)
    check_outdoors(world.buildings, world.sites)
    _check_traffic(scenario)
    if scenario.judges_service:
        _check_area(built)
    for number in range(len(world.sites)):
        scenario.channel.open(world, number, scenario.radio.carrier_hz, 0)
    check_frames(built, [(site.x_m, site.y_m) for site in world.sites])
    return world


def check_outdoors(buildings: list[Building], sites: list[Site]) -> None:
    for number, site in enumerate(sites):
        around = buildings_within(buildings, site.x_m, site.y_m, 0)
        if any(_encloses(building, site) for building in around):
            raise InputError(f"rsus.{number}: {_place(site)} is inside a building; {_SEE}")


def _place(site: Site) -> str:
    return f"({site.x_m:.10g}, {site.y_m:.10g})"


def _check_traffic(scenario: Scenario) -> None:
    """Every RSU must be able to serve somebody. A replication may well happen to be empty."""
    mobility, wanted, extent = scenario.mobility, scenario.served.kinds, extent_of(scenario)
    usual_kinds = set(BODIES) | {known.kind for known in CLASSES.values()}
    reaches_m = np.array([site.reach_m for site in scenario.rsus])
    named = dict.fromkeys(wanted or (), "served.kinds")  # each kind, and the key that names it
    named |= dict.fromkeys(scenario.served.mountings, "served.mountings")
    for name, sensor in scenario.all_sensors.items():
        key = f"{'sensors.' * (name in scenario.sensors)}{name}.silent_kinds"
        named |= dict.fromkeys(sensor.silent_kinds if isinstance(sensor, Positioning) else (), key)
    kinds, nearest_m = set[str](), np.full(len(reaches_m), np.inf)
    for tracks in mobility.possible_tracks(extent):
        kinds |= set(tracks.kinds)
        served = np.array([wanted is None or kind in wanted for kind in tracks.kinds], bool)
        for rsu in np.flatnonzero(nearest_m > reaches_m):
            found_m = _nearest_m(tracks, served, scenario.rsus[rsu], extent.duration_ns)
            nearest_m[rsu] = min(nearest_m[rsu], found_m)
        if (nearest_m <= reaches_m).all() and named.keys() <= kinds | usual_kinds:
            return
    if not kinds:
        hint = f". {mobility.whereabouts()}" if isinstance(mobility, Recorded) else ""
        raise InputError(f"mobility: no vehicle comes near an RSU within duration_s{hint}")
    for kind in wanted or []:
        if kind not in kinds | usual_kinds or kinds.isdisjoint(wanted or []):
            raise InputError(f"served.kinds: no vehicle is a '{kind}'. {suggest(kind, kinds)}")
    for kind in sorted(named.keys() - kinds - usual_kinds):
        raise InputError(f"{named[kind]}: no vehicle is a '{kind}'. {suggest(kind, kinds)}")
    rsu = np.argmax(nearest_m > reaches_m)
    nearest = f"the nearest passes at {nearest_m[rsu]:.0f} m; " * bool(np.isfinite(nearest_m[rsu]))
    raise InputError(
        f"rsus.{rsu}: no served vehicle comes within reach_m, {reaches_m[rsu]:g} m, "
        f"of {_place(scenario.rsus[rsu])}; {nearest}{_SEE}"
    )


def _check_area(built: ScenarioModel) -> None:
    """Without a map of roads, only the traffic shows whether a polygon is in the right place."""
    scenario, region = built.scenario, built.region
    if region.road_map is not None or region.shape is None:
        return
    span_ns = 0, scenario.whole_slots_ns(scenario.duration_s)
    for number in range(scenario.replications):
        tracks = built.area_tracks(run_seed(scenario, number), replication=number)
        if len(region.vehicle_windows(tracks, scenario.served.kinds, span_ns, NS_PER_S).vehicle):
            return
    raise InputError("area: no served vehicle enters the polygon; is it in the traffic's frame?")


def check_frames(built: ScenarioModel, places_m: list[tuple[float, float]]) -> None:
    """A map in other coordinates than the traffic's would silently be open ground."""
    source, buildings = built.scenario.buildings, built.deployment.buildings
    if not isinstance(source, Mapped) or not buildings:
        return
    if not any(buildings_within(buildings, *place_m, _FAR_MAP_M) for place_m in places_m):
        x_m, y_m = buildings[0].rings_m[0][0]
        raise InputError(
            f"buildings: none in {source.file} is within {_FAR_MAP_M} m of an RSU, and the first "
            f"stands at ({x_m:.10g}, {y_m:.10g}); are the map and the traffic in one frame?"
        )


def _encloses(building: Building, site: Site) -> bool:
    outline_m, point_m = building.rings_m[0], site.position_m[:2]
    is_level = building.min_height_m <= site.height_m < building.height_m
    if not is_level or (outline_m.min(axis=0) > point_m).any():
        return False
    turns = 0
    for ring_m in building.rings_m:
        corners = (ring_m - point_m) @ [1, 1j]
        turns += round(np.angle(np.roll(corners, -1) * corners.conj()).sum() / (2 * np.pi))
    return turns % 2 == 1


def _nearest_m(tracks: Tracks, served: np.ndarray, site: Site, duration_ns: int) -> float:
    """How near a served vehicle's path comes within the run."""
    times_ns = tracks.samples["time_ns"]
    points = tracks.samples["x_m"] - site.x_m + 1j * (tracks.samples["y_m"] - site.y_m)
    legs = np.repeat(served, np.diff(tracks.starts))
    legs[tracks.starts[1:] - 1] = False
    at = np.flatnonzero(legs & (times_ns < duration_ns))
    runs, spans_ns = points[at + 1] - points[at], times_ns[at + 1] - times_ns[at]
    shares = -(points[at] * runs.conj()).real / np.maximum(np.abs(runs) ** 2, 1e-12)
    earliest, latest = np.clip((np.array([[0], [duration_ns]]) - times_ns[at]) / spans_ns, 0, 1)
    return float(np.abs(points[at] + np.clip(shares, earliest, latest) * runs).min(initial=np.inf))
