"""One replication: a simulation built and run."""

import time
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from netsim.base.errors import InputError
from netsim.base.units import NEVER_NS
from netsim.learning.model_file import TrainedModel, read_model
from netsim.network.clock import Process
from netsim.network.handles.policy import LabelledPolicy
from netsim.network.protocol import ms_to_ns
from netsim.network.recorder import Recording
from netsim.network.setup import ORACLE, Bound, Setup
from netsim.network.simulation import Simulation
from netsim.radio.block import ChannelBlock
from netsim.radio.exchange import Exchange
from netsim.scenario.editing import validated
from netsim.scenario.metric import Metric, Ratio
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.scenario.ranking import SERVICE
from netsim.scenario.schema import Scenario
from netsim.study.executors.tasks import Tick, task_cores
from netsim.study.optimal import solve_optima
from netsim.study.recording.columns import PlainTables, joined, plain_tables
from netsim.study.recording.metrics import TRACE_COLUMNS, OracleBits, oracle_bits_of
from netsim.study.recording.service import service_ratios
from netsim.study.reuse.digests import digest
from netsim.study.reuse.trials import Shelf, is_built_in, shelf_of, size_of
from netsim.world.tracks import Tracks

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[str, "pd.DataFrame"]
TELL_EVERY_S, _LOOK_STEPS = 2.0, 4
_RESERVED_COLUMNS = {
    "replication", "replications", "empty_replications", "seed", "rank", "rare_events", "batch",
    "batches", *TRACE_COLUMNS,
}  # fmt: skip


class Run(NamedTuple):
    """One replication of one sweep point, both numbered from 0."""

    point: int
    replication: int


def _assemble(
    scenario: Scenario,
    setup: Setup,
    policies: list[LabelledPolicy],
    bounds: Sequence[Bound],
    blocks: Sequence[ChannelBlock] = (),
) -> Simulation:
    output = scenario.output
    sample_ns = None if output.sample_ms is None else ms_to_ns(output.sample_ms)
    recording = Recording(sample_ns, NEVER_NS if output.trace else 0, output.decisions)
    solve_optima(setup, policies)
    return Simulation(setup, policies, bounds, recording, blocks)


def build_simulation(
    built: ScenarioModel, replication: int, models: Mapping[str, TrainedModel | None]
) -> Simulation:
    """The simulation of one replication, not yet run."""
    scenario = built.scenario
    arrays = {label: model.arrays for label, model in models.items() if model}
    setup = built.setup(run_seed(scenario, replication), replication=replication)
    policies = [built.labelled_policy(label, arrays.get(label)) for label in scenario.policies]
    return _assemble(scenario, setup, policies, scenario.bounds)


def run_with_progress(simulation: Simulation, tick: Tick) -> None:
    """Run a simulation, and tell `tick` the share of it that is done."""
    clock, setup, told_s = simulation.clock, simulation.setup, time.monotonic()

    def tell(*_: object) -> None:
        nonlocal told_s
        tick(clock.now_ns / setup.duration_ns)
        told_s = time.monotonic()

    def within_blocks() -> Process:  # one of a city's takes many seconds
        while True:
            yield clock.at(clock.now_ns + _LOOK_STEPS * setup.channel.step_ns)
            if time.monotonic() - told_s > TELL_EVERY_S:
                tell()

    simulation.on_block.append(tell)
    clock.process(within_blocks())
    simulation.run(task_cores())


def policy_keys(tree: dict[str, Any]) -> list[str]:
    """A key for each policy of a scenario, equal where label and settings are equal."""
    return list(map(repr, tree["policies"].items()))


def _tables_by_network(simulation: Simulation, oracle: OracleBits | None) -> list[PlainTables]:
    return [plain_tables(simulation, network, oracle) for network in simulation.networks]


def tables_of(simulation: Simulation) -> Tables:
    """The tables of a finished simulation. Those with nothing in them are left out."""
    return _frames(joined(_tables_by_network(simulation, oracle_bits_of(simulation))))


def simulate(
    trees: list[dict[str, Any]],
    seed: int,
    replication: int,
    episode: int,
    replay: bool,
    series: str,
    part: Mapping[str, Any],
    tick: Tick,
) -> list[PlainTables]:
    """One replication of scenarios that differ only in their policies: the tables of each.

    They share one simulation: the channel, the bounds and any policy that they have in common.
    So do the trials of a `series`, if it is not empty. A `part` of one scenario, for
    `splitting.rejoined`, has the `labels` to simulate, and may have the settings of an `exchange`.
    """
    scenarios = [validated(tree, Path()) for tree in trees]
    first, shelf, run = scenarios[0], shelf_of(series), (seed, replication, episode)
    labels = part.get("labels")
    built = shelf.made("model", lambda: ScenarioModel(first))
    entries = {
        key: item
        for tree, scenario in zip(trees, scenarios, strict=True)
        for key, item in zip(policy_keys(tree), scenario.policies.items(), strict=True)
        if labels is None or item[0] in labels
    }
    own_bounds = [bound for bound in first.bounds if labels is None or bound in labels]
    places = {bound: (run, bound) for bound in map(str, first.bounds)}  # on the shelf
    for key, (_, entry) in entries.items() if series else ():
        if is_built_in(entry.dump("python")):
            places[key] = run, digest(key, entry.dump("python"))
    by_key = {key: shelf.items[place] for key, place in places.items() if place in shelf.items}
    policies = {}
    for key, (label, entry) in entries.items():
        if key not in by_key:
            arrays = read_model(entry.model).arrays if entry.model else None
            policies[key] = built.prepare_policy(label, entry.make(), arrays)
    # Every part needs the oracle, as each policy's share of it is found vehicle by vehicle.
    bounds = [b for b in first.bounds if b not in by_key and b in (*own_bounds, ORACLE)]
    if policies or bounds:
        setup = shelf.made(
            (run, "setup"),
            lambda: built.setup(seed, replication=replication, episode=episode),
            lambda made: size_of(vars(made.world.tracks)),
        )
        blocks = shelf.items.get((run, "blocks"), ())
        simulation = _assemble(first, setup, list(policies.values()), bounds, blocks)
        if "exchange" in part and simulation.lookahead:
            simulation.lookahead.exchange = Exchange(*part["exchange"])
        if replay:
            from netsim.study.recording.replay import ReplayRecorder

            recorder = ReplayRecorder(simulation, {*bounds} - {*own_bounds})
        _run_keeping_blocks(simulation, tick, shelf, (run, "blocks"))
        oracle = shelf.made((run, "oracle's bits"), lambda: oracle_bits_of(simulation))
        each = _tables_by_network(simulation, oracle)
        # In `shared` mode, all policies are in the first network.
        teams = list(policies)[: len(each) - len(bounds)]
        by_key |= zip([*teams, *bounds], each, strict=True)
    for key in by_key.keys() & places:
        shelf.put(places[key], by_key[key], size_of(by_key[key]))
    results = [
        joined([by_key[key] for key in (*policy_keys(tree), *own_bounds) if key in by_key])
        for tree in trees
    ]
    excerpt = first.mobility.excerpt(built.extent(episode, replication))
    trace = dict(zip(TRACE_COLUMNS, excerpt, strict=True)) if excerpt else {}
    area_tracks = built.area_tracks(seed, episode, replication) if first.judges_service else None
    for tables in results:
        for name in "runs", "weights":  # copies, as sweep points share the rows of a common policy
            tables[name] = [dict(row) for row in tables[name]]
        if area_tracks is not None:
            _add_service(tables, built, area_tracks)
        _add_metrics(tables, first.metrics)
        tables["runs"] = [row | trace for row in tables["runs"]]
    if replay:
        return [results[0] | (recorder.tables() if labels is None else {"replay": recorder.part()})]
    return results


def _add_service(tables: PlainTables, built: ScenarioModel, tracks: Tracks) -> None:
    samples, labels = _frames(tables).get("timeseries"), [row["policy"] for row in tables["runs"]]
    ratios = service_ratios(built, tracks, samples, labels)
    for row, weights, found in zip(tables["runs"], tables["weights"], ratios, strict=True):
        row[SERVICE], weights[SERVICE] = float(found.value), float(found.denominator)


def _run_keeping_blocks(simulation: Simulation, tick: Tick, shelf: Shelf, place: Any) -> None:
    """Run a simulation, and put its channel on the shelf if all of that fits."""
    blocks: list[ChannelBlock] = []
    size = 0

    def keep(block: ChannelBlock) -> None:
        nonlocal size
        size += size_of(vars(block))
        blocks.append(block)
        if size > shelf.free_bytes:
            blocks.clear()

    if shelf.series and place not in shelf.items:
        simulation.on_block.append(keep)
    run_with_progress(simulation, tick)
    if blocks and not blocks[0].first_step:
        shelf.put(place, blocks, size)


def _add_metrics(tables: PlainTables, metrics: list[Metric]) -> None:
    """Give `runs` and `weights` the columns of the scenario's own metrics."""
    frames = _frames(tables) if metrics else {}
    for row, weights in zip(tables["runs"], tables["weights"], strict=True):
        own = {name: frame[frame["policy"] == row["policy"]] for name, frame in frames.items()}
        own = {name: frame for name, frame in own.items() if len(frame)}
        for metric in metrics if "vehicles" in own else ():
            for name, found in _computed(metric, own).items():
                if name in row or name in _RESERVED_COLUMNS:
                    raise InputError(f"metric '{metric.kind}': there is already a column '{name}'")
                row[name], weights[name] = float(found.value), float(found.denominator)


def _computed(metric: Metric, tables: Tables) -> dict[str, Ratio]:
    found = metric.compute(tables)
    if isinstance(found, Mapping) and all(isinstance(name, str) for name in found):
        ratios = {k: v if isinstance(v, Ratio) else Ratio(v, 1) for k, v in found.items()}
        if all(isinstance(part, Real) for parts in ratios.values() for part in parts):
            return ratios
    raise InputError(f"metric '{metric.kind}' must return numbers or Ratios by column name")


def _frames(tables: PlainTables) -> Tables:
    import pandas as pd

    return {name: pd.DataFrame(table) for name, table in tables.items()}
