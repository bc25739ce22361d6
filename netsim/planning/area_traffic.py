"""All the traffic of a service area, for judging a plan and for fitting one."""

from dataclasses import replace

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.scenario.editing import changed
from netsim.scenario.model import extent_of
from netsim.scenario.schema import Scenario
from netsim.study.training import training_trace
from netsim.world.mobility.recorded import Recorded

STRETCH_S, GENERATED_STRETCHES = 60, 12
_TRAINING_S = 1800


def lasting(scenario: Scenario, duration_s: float, stretches: int) -> Scenario:
    """The scenario with so many replications, each as near to `duration_s` as its traffic lasts."""
    spans = {"duration_s": duration_s, "warmup_s": 0, "replications": stretches, "sweep": {}}
    wanted = changed(scenario, spans)
    circles_m = np.array([scenario.service_area.region(scenario.mobility).circle_m])
    held_ns = wanted.mobility.held_ns(replace(extent_of(wanted), sites_m=circles_m))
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
    if training.mobility.repeats(scenario.mobility, extent_of(scenario)):
        raise InputError(
            "a plan must not be fitted to the trace that it is judged on; name another under "
            "`training: {trace: FILE}`"
        )
    if isinstance(training.mobility, Recorded):
        count = 1 + len(training.mobility.more_files)
        return lasting(training, _TRAINING_S / count, count)
    return lasting(training, STRETCH_S, GENERATED_STRETCHES)
