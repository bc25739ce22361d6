"""One replication: a timeline run, and its journals as tables."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netsim.base.csv_out import arrow_table
from netsim.base.errors import InputError
from netsim.base.units import NEVER_NS, NS_PER_MS, NS_PER_S, to_db
from netsim.learning.model_file import TrainedModel, read_model
from netsim.network.journal import Decision, Event
from netsim.network.network import Agent, Network
from netsim.network.protocol import ms_to_ns
from netsim.network.setup import ORACLE, Recording
from netsim.network.timeline import Timeline
from netsim.scenario.editing import validated
from netsim.scenario.metric import Metric
from netsim.scenario.schema import Output
from netsim.scenario.stage import Stage, run_seed
from netsim.study.metrics import link_metrics, policy_metrics, visits_of
from netsim.study.optimal import solve_optima
from netsim.study.replay import ReplayRecorder
from netsim.study.tasks import Tick, follow

Tables = dict[str, pd.DataFrame]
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
    return _joined([_tables(network) for network in timeline.networks])


def simulate(
    trees: list[dict[str, Any]], seed: int, replication: int, episode: int, replay: bool, tick: Tick
) -> list[dict[str, pa.Table]]:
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
    recorder = ReplayRecorder(timeline) if replay else None
    timeline.run()

    each = [_tables(network) for network in timeline.networks]
    results = [_joined(each)] if len(trees) == 1 else []
    if not results:
        by_key, bounds = dict(zip(entrants, each, strict=False)), each[len(entrants) :]
        results = [_joined([*map(by_key.__getitem__, lineup), *bounds]) for lineup in lineups]
    for tables in results:
        tables["runs"] = _completed(tables, first.metrics)
    if recorder:
        results[0] |= recorder.tables()
    return [{name: arrow_table(frame) for name, frame in tables.items()} for tables in results]


def _tables(network: Network) -> dict[str, list[pd.DataFrame]]:
    journal, agents = network.journal, network.agents
    return {
        "runs": [pd.DataFrame([{"policy": a.label, **policy_metrics(a)} for a in agents])],
        "vehicles": [_vehicles(agent) for agent in agents],
        "timeseries": [_timeseries(network)] if len(journal.samples) > 1 else [],
        "events": [_events(network)] if journal.events else [],
        "decisions": [_decisions(network)] if journal.decisions else [],
        "records": [_named(network, pd.DataFrame(journal.records))] if journal.records else [],
    }


def _joined(networks: list[dict[str, list[pd.DataFrame]]]) -> Tables:
    tables = {}
    for name in networks[0]:
        if frames := [frame for network in networks for frame in network[name] if len(frame)]:
            tables[name] = pd.concat(frames, ignore_index=True)
    return tables


def _completed(tables: Tables, metrics: list[Metric]) -> pd.DataFrame:
    """`runs` with the columns that need more than one policy's counts."""
    runs = tables["runs"]
    if len(best_mbps := runs["throughput_mbps"][runs["policy"] == ORACLE]):
        explained_mbps = runs["throughput_mbps"] + runs["loss_beam_mbps"] + runs["loss_rate_mbps"]
        at = list(runs).index("loss_beam_mbps")
        runs.insert(at, "loss_overhead_mbps", best_mbps.iloc[0] - explained_mbps)
    for metric in metrics:
        rows = []
        for label in runs["policy"]:
            own = {name: table[table["policy"] == label] for name, table in tables.items()}
            own = {name: table for name, table in own.items() if len(table)}
            found = metric.compute(own) if "vehicles" in own else {}
            if not isinstance(found, Mapping) or not all(
                isinstance(name, str) and isinstance(value, Real) for name, value in found.items()
            ):
                raise InputError(f"metric '{metric.kind}' must return numbers by column name")
            rows.append(dict(found))
        added = pd.DataFrame(rows, dtype=float)
        if taken := {*runs, "replication", "replications", "seed", "rank"} & set(added):
            raise InputError(f"metric '{metric.kind}': there is already a column '{min(taken)}'")
        runs = runs.join(added)
    return runs


def _named(network: Network, frame: pd.DataFrame) -> pd.DataFrame:
    """With policies and vehicles by name instead of number."""
    labels = np.array([agent.label for agent in network.agents], object)
    frame.insert(0, "policy", labels[frame.pop("owner")])
    frame["vehicle"] = np.array([*network.world.tracks.names, ""], object)[frame["vehicle"]]
    return frame


def _vehicles(agent: Agent) -> pd.DataFrame:
    stays, tallies = visits_of(agent)
    tracks = agent.network.world.tracks
    columns: dict[str, Any] = {
        "policy": agent.label,
        "vehicle": [tracks.names[stay.vehicle] for stay in stays],
        "kind": [tracks.kinds[stay.vehicle] for stay in stays],
        "start_s": [stay.start_ns / NS_PER_S for stay in stays],
        **link_metrics(tallies, agent.network.slot_ns),
        "handovers": [stay.handovers for stay in stays],
        "delivered_bits": tallies["bits"],
    }
    if not agent.network.books.rules[0]["full_buffer"]:
        columns |= {name: tallies[name] for name in ("offered_bits", "dropped_bits")}
        columns["queued_bits"] = [stay.queued_bits for stay in stays]
    return pd.DataFrame(columns)


def _timeseries(network: Network) -> pd.DataFrame:
    rows = np.concatenate(network.journal.samples)
    poses = network.world.tracks.poses_at(rows["vehicle"], rows["time_ns"])
    codebook = network.deployment.codebook
    columns = {
        "owner": rows["owner"],
        "time_s": rows["time_ns"] / NS_PER_S,
        "vehicle": rows["vehicle"],
        "rsu": rows["rsu"],
        "x_m": poses["x_m"],
        "y_m": poses["y_m"],
        "served_s": rows["slots"] * network.slot_ns / NS_PER_S,
        "throughput_mbps": rows["bits"] / (rows["slots"] * network.slot_ns / 1e3),
        "outage_pct": 100 * rows["outage_slots"] / rows["slots"],
        "snr_db": np.where(rows["rsu_beam"] < 0, np.nan, to_db(rows["snr"])),
        "best_snr_db": to_db(rows["best_snr"]),
        "blocked": rows["blocked"],
        "rsu_beam": np.where(rows["rsu_beam"] < len(codebook.rsu), rows["rsu_beam"], -1),
        "vehicle_beam": np.where(
            rows["vehicle_beam"] < len(codebook.vehicle), rows["vehicle_beam"], -1
        ),
        "beam_azimuth_deg": np.degrees(rows["rsu_azimuth_rad"]),
        "beam_half_width_deg": np.degrees(rows["rsu_half_width_rad"]),
    }
    return _named(network, pd.DataFrame(columns))


def _events(network: Network) -> pd.DataFrame:
    frame = pd.DataFrame(network.journal.events, columns=list(Event._fields))
    return _named(network, frame.sort_values("start_ns", kind="stable"))


def _decisions(network: Network) -> pd.DataFrame:
    frame = pd.DataFrame(network.journal.decisions, columns=list(Decision._fields))
    frame.insert(1, "time_s", frame.pop("time_ns") / NS_PER_S)
    for name in ("snr", "best_snr"):
        frame[f"{name}_db"] = to_db(frame.pop(name))
    for name in ("report", "position"):
        frame[f"{name}_age_ms"] = (frame["time_s"] - frame.pop(f"{name}_s")) * NS_PER_S / NS_PER_MS
    return _named(network, frame)
