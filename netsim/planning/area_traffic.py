"""All the traffic of a service area, for judging a plan and for fitting one."""

from dataclasses import replace

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.scenario.editing import changed
from netsim.scenario.model import extent_of
from netsim.scenario.schema import Scenario
from netsim.study.training import training_trace


def lasting(scenario: Scenario, duration_s: float, stretches: int) -> Scenario:
    """The scenario with so many replications, each as near to `duration_s` as its traffic lasts."""
    spans = {"duration_s": duration_s, "warmup_s": 0, "replications": stretches, "sweep": {}}
    wanted = changed(scenario, spans)
    circles_m = np.array([scenario.service_area.region(scenario.mobility).circle_m])
    held_ns = wanted.mobility.held_ns(replace(extent_of(wanted), sites_m=circles_m))
    if held_ns < scenario.protocol.slot_ns:
        raise InputError("the trace holds no traffic in the area after its start")
    return changed(wanted, {"duration_s": min(duration_s, held_ns / NS_PER_S)})


def for_training(scenario: Scenario, duration_s: float) -> Scenario:
    """The scenario with traffic that no replication sees: `training.trace`, or other seeds.

    Raises InputError if there is none.
    """
    overrides = scenario.training.overrides
    own = {key: value for key, value in overrides.items() if key.split(".")[0] == "mobility"}
    training = changed(scenario, {**training_trace(scenario), **own})
    if training.mobility.repeats(scenario.mobility, extent_of(scenario)):
        raise InputError(
            "a plan must not be fitted to the trace that it is judged on; name another under "
            "`training: {trace: FILE}`"
        )
    return lasting(training, duration_s, 1)
