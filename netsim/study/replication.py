"""One replication: a timeline built and run."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netsim.base.errors import InputError
from netsim.base.units import NEVER_NS
from netsim.learning.model_file import TrainedModel, read_model
from netsim.network.protocol import ms_to_ns
from netsim.network.setup import ORACLE, Recording
from netsim.network.timeline import Timeline
from netsim.scenario.editing import validated
from netsim.scenario.metric import Metric
from netsim.scenario.schema import Output
from netsim.scenario.stage import Stage, run_seed
from netsim.study.columns import PlainTables, joined, plain_tables
from netsim.study.optimal import solve_optima
from netsim.study.tasks import Tick, follow

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[str, "pd.DataFrame"]
Models = Mapping[str, TrainedModel | None]


def _recording(output: Output) -> Recording:
    return Recording(
        None if output.sample_ms is None else ms_to_ns(output.sample_ms),
        NEVER_NS if output.trace else 0,
        output.decisions,
    )


def build_timeline(stage: Stage, replication: int, models: Models) -> Timeline:
    """The timeline of one replication, not yet run."""
    scenario = stage.scenario
    arrays = {label: model.arrays for label, model in models.items() if model}
    setup = stage.setup(run_seed(scenario, replication), replication=replication)
    entrants = [stage.entrant(label, arrays.get(label)) for label in scenario.policies]
    solve_optima(setup, entrants)
    return Timeline(setup, entrants, scenario.bounds, _recording(scenario.output))


def tables_of(timeline: Timeline) -> Tables:
    """The tables of a finished timeline. Those with nothing in them are left out."""
    return _frames(joined([plain_tables(network) for network in timeline.networks]))


def simulate(
    trees: list[dict[str, Any]], seed: int, replication: int, episode: int, replay: bool, tick: Tick
) -> list[PlainTables]:
    """One replication of scenarios that differ only in their policies: the tables of each.

    They share one timeline, and so the channel, the bounds and any policy that they have in common.
    """
    scenarios = [validated(tree, Path()) for tree in trees]
    first, stage = scenarios[0], Stage(scenarios[0])
    lineups = [list(map(repr, tree["policies"].items())) for tree in trees]
    entrants = {}
    for lineup, scenario in zip(lineups, scenarios, strict=True):
        for key, (label, entry) in zip(lineup, scenario.policies.items(), strict=True):
            if key not in entrants:
                arrays = read_model(entry.model).arrays if entry.model else None
                entrants[key] = stage.enter(label, entry.make(), arrays)
    setup = stage.setup(seed, replication=replication, episode=episode)
    solve_optima(setup, list(entrants.values()))
    timeline = Timeline(setup, list(entrants.values()), first.bounds, _recording(first.output))
    follow(timeline, tick)
    if replay:
        from netsim.study.replay import ReplayRecorder

        recorder = ReplayRecorder(timeline)
    timeline.run()

    each = [plain_tables(network) for network in timeline.networks]
    if len(trees) == 1:
        results = [joined(each)]
    else:
        by_key, bounds = dict(zip(entrants, each, strict=False)), each[len(entrants) :]
        results = [joined([*(by_key[key] for key in lineup), *bounds]) for lineup in lineups]
    for tables in results:
        _complete(tables, first.metrics)
    return [results[0] | recorder.tables()] if replay else results


def _complete(tables: PlainTables, metrics: list[Metric]) -> None:
    """Give `runs` the columns that need more than one network's counts."""
    rows = tables["runs"] = [dict(row) for row in tables["runs"]]
    if oracle := next((row for row in rows if row["policy"] == ORACLE), None):
        for row in rows:
            explained_mbps = row["throughput_mbps"] + row["loss_beam_mbps"] + row["loss_rate_mbps"]
            row["loss_overhead_mbps"] = oracle["throughput_mbps"] - explained_mbps
    frames = _frames(tables) if metrics else {}
    for row in rows:
        own = {name: frame[frame["policy"] == row["policy"]] for name, frame in frames.items()}
        own = {name: frame for name, frame in own.items() if len(frame)}
        for metric in metrics if "vehicles" in own else ():
            found = metric.compute(own)
            if not isinstance(found, Mapping) or not all(
                isinstance(name, str) and isinstance(value, Real) for name, value in found.items()
            ):
                raise InputError(f"metric '{metric.kind}' must return numbers by column name")
            if taken := {*row, "replication", "replications", "seed", "rank"} & set(found):
                raise InputError(
                    f"metric '{metric.kind}': there is already a column '{min(taken)}'"
                )
            row |= {name: float(value) for name, value in found.items()}


def _frames(tables: PlainTables) -> Tables:
    import pandas as pd

    return {name: pd.DataFrame(table) for name, table in tables.items()}
