"""All the traffic of a service area, for judging a plan and for fitting one."""

from netsim.base.errors import InputError
from netsim.scenario.editing import changed
from netsim.scenario.model import ScenarioModel, extent_of, run_seed, training_seed
from netsim.scenario.schema import Scenario
from netsim.study.training import training_trace
from netsim.world.tracks import Tracks


def judging_tracks(scenario: Scenario, replication: int = 0) -> Tracks:
    """The vehicles of one replication that are in or near the area, wherever the RSUs stand."""
    seed = run_seed(scenario, replication)
    return ScenarioModel(scenario).area_tracks(seed, replication=replication)


def training_tracks(scenario: Scenario, duration_s: float, episode: int = 0) -> Tracks:
    """The like, of traffic that no replication sees: `training.trace`, or other seeds.

    Raises InputError if there is none, or the trace is shorter than `duration_s`.
    """
    overrides = scenario.training.overrides
    own = {key: value for key, value in overrides.items() if key.split(".")[0] == "mobility"}
    span = {"duration_s": duration_s, "warmup_s": 0, "replications": episode + 1}
    training = changed(scenario, {**training_trace(scenario), **own, **span})
    if training.mobility.repeats(scenario.mobility, extent_of(scenario)):
        raise InputError(
            "a plan must not be fitted to the trace that it is judged on; name another under "
            "`training: {trace: FILE}`"
        )
    seed = training_seed(scenario, episode)
    return ScenarioModel(training).area_tracks(seed, replication=episode)
