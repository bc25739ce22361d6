"""`netsim place`: the RSUs that serve most of an area, fitted on its training traffic."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import shapely

from netsim.base.errors import InputError
from netsim.base.phrases import counted
from netsim.base.progress import Progress
from netsim.planning.area_traffic import for_training
from netsim.planning.first_sites import footprints
from netsim.planning.fitting import Fitter
from netsim.planning.jobs import Traffic, model_of
from netsim.planning.maps import site_table
from netsim.planning.poles import Pole, kerb_poles, read_poles
from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import Scenario
from netsim.study.executors.tasks import Executor
from netsim.world.sites import Site


class Wish(NamedTuple):
    """What is asked of a plan."""

    rsus: int | None
    target_pct: float | None
    poles: Path | None
    heights_m: Sequence[float]
    instants: int


class Placement(NamedTuple):
    sites: list[Site]  # in the order to build them in
    table: pd.DataFrame  # a row for each
    growth: pd.DataFrame  # the estimate by number of RSUs, and a third beyond the plan's
    notices: list[str]


def find_sites(scenario: Scenario, wish: Wish, executor: Executor, progress: Progress) -> Placement:
    """Raises InputError if there is nowhere to put an RSU, or the target cannot be reached."""
    if not any(flow.direction == "down" for flow in scenario.flows):
        raise InputError("traffic: the service is a downlink rate, and no flow goes down")
    traffic = Traffic.of(for_training(scenario))
    poles, notices = _poles(model_of(*traffic[:2]), scenario, wish)
    if wish.rsus and wish.rsus > len(poles):
        raise InputError(f"{wish.rsus} RSUs cannot stand on {counted(len(poles), 'pole')}")
    fitter = Fitter(
        traffic,
        scenario.training.seed,
        poles,
        scenario.rsus[0],
        sorted(wish.heights_m),
        executor,
        progress,
    )
    chooser, chosen = fitter.fit(wish.rsus, wish.target_pct, wish.instants)
    if len(chosen) < (wish.rsus or 0):
        notices.append(f"The plan has {counted(len(chosen), 'RSU')}, as no more would add service.")
    longer = chooser.grown(chosen, len(chosen) + len(chosen) // 3 + 1)
    growth = pd.DataFrame({"rsus": range(len(longer) + 1)})
    growth["estimate_pct"] = [chooser.service_pct(longer[:count]) for count in growth["rsus"]]
    growth["in_plan"] = growth["rsus"] <= len(chosen)
    sites = [chooser.sites[option] for option in chosen]
    table = site_table(sites, scenario.mobility.projection())
    table["mean_vehicles"] = chooser.cells(chosen).loads[:-1].mean(axis=1).round(1)
    table["adds_pct"] = growth["estimate_pct"].diff()[1 : 1 + len(sites)].round(2).to_numpy()
    if any(names := [poles[chooser.poles[option]].name for option in chosen]):
        table.insert(1, "pole", names)
    return Placement(sites, table, growth.round(2), notices)


def _poles(built: ScenarioModel, scenario: Scenario, wish: Wish) -> tuple[list[Pole], list[str]]:
    buildings, whole = built.deployment.buildings, scenario.mobility.road_map()
    if wish.poles is None:
        if built.region.road_map is None or whole is None:
            raise InputError(
                "this traffic has no map of roads, so there are no kerbs to put RSUs on; give a "
                "SUMO trace its `mobility.net`, or name a file of poles with --poles"
            )
        if not (poles := kerb_poles(built.region.road_map, whole, buildings)):
            raise InputError("buildings leave no room for a pole on any kerb; try --poles")
        return poles, []
    poles = read_poles(wish.poles, scenario.mobility.projection())
    heights_m = [pole.height_m or height_m for pole in poles for height_m in wish.heights_m]
    walls = footprints(buildings, min(heights_m), max(heights_m))
    indoors = set(
        walls.query(shapely.points([pole[:2] for pole in poles]), "intersects")[0].tolist()
    )
    if len(indoors) == len(poles):
        raise InputError(f"{wish.poles}: every pole stands inside a building")
    notices = [f"{counted(len(indoors), 'pole')} inside buildings cannot be used."] * bool(indoors)
    return [pole for number, pole in enumerate(poles) if number not in indoors], notices
