"""All the traffic of a service area, for judging a plan and for fitting one."""

from dataclasses import replace

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.scenario.editing import changed
from netsim.scenario.model import ScenarioModel, extent_of
from netsim.scenario.schema import Scenario
from netsim.study.training import training_trace
from netsim.world.mobility.base import Extent
from netsim.world.mobility.recorded import Recorded
from netsim.world.sites import SURROUNDINGS_M
from netsim.world.tracks import Tracks

STRETCH_S, GENERATED_STRETCHES = 60, 12
_TRAINING_S = 1800


def _widened(scenario: Scenario, area_m: tuple[float, ...] | None = None) -> Extent:
    """The scenario's extent, over all that loads or blocks an RSU within reach of the area."""
    x_m, y_m, radius_m = area_m or scenario.service_area.region(scenario.mobility).circle_m
    radius_m += 2 * max(site.reach_m for site in scenario.rsus) + SURROUNDINGS_M
    return replace(extent_of(scenario), sites_m=np.array([[x_m, y_m, radius_m]]), area_m=None)


def surveyed_tracks(built: ScenarioModel, seed: int, replication: int) -> Tracks:
    """One replication's traffic in and around the area, wherever the scenario's RSUs stand."""
    wide = _widened(built.scenario, built.region.circle_m)
    return built.scenario.mobility.tracks(seed, replace(wide, episode=replication))


def lasting(scenario: Scenario, duration_s: float, stretches: int) -> Scenario:
    """The scenario with so many replications, each as near to `duration_s` as its traffic lasts."""
    spans = {"duration_s": duration_s, "warmup_s": 0, "replications": stretches, "sweep": {}}
    wanted = changed(scenario, spans)
    held_ns = wanted.mobility.held_ns(_widened(wanted))
    if held_ns < scenario.protocol.slot_ns:
        raise InputError("the trace holds no traffic in the area after its start")
    return changed(wanted, {"duration_s": min(duration_s, held_ns / NS_PER_S)})


def for_training(scenario: Scenario) -> Scenario:
    """The scenario with traffic that no replication sees. Its replications are the stretches.

    That is `training.placement_traces`, `training.trace`, or other seeds. Raises InputError if
    there is none.
    """
    overrides, files = scenario.training.overrides, [*map(str, scenario.training.placement_traces)]
    own = {key: value for key, value in overrides.items() if key.split(".")[0] == "mobility"}
    own |= {"mobility.file": files[0], "mobility.more_files": files[1:]} if files else {}
    training = changed(scenario, {**training_trace(scenario), **own})
    if training.mobility.repeats(scenario.mobility, _widened(scenario)):
        raise InputError(
            "a plan must not be fitted to the trace that it is judged on; name another under "
            "`training: {trace: FILE}`"
        )
    if isinstance(training.mobility, Recorded):
        count = 1 + len(training.mobility.more_files)
        return lasting(training, _TRAINING_S / count, count)
    return lasting(training, STRETCH_S, GENERATED_STRETCHES)
