"""A finished network's journal as plain columns and rows, so that workers need no pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netsim.base.units import NS_PER_MS, NS_PER_S, to_db
from netsim.network.network import Agent, Network
from netsim.scenario.metric import ratio
from netsim.study.recording.metrics import (
    LOSSES,
    latency_bins_ms,
    link_ratios,
    policy_ratios,
    visits_of,
)

Columns = dict[str, np.ndarray]
# By name, what `pandas.DataFrame` takes: Columns, or a list of rows.
PlainTables = dict[str, Any]


def plain_tables(network: Network, oracle: Agent | None = None) -> PlainTables:
    """A network's tables. Those with nothing in them are left out."""
    recorder, agents = network.recorder, network.agents
    tables: PlainTables = {"runs": [], "weights": []}
    for agent in agents:
        ratios = policy_ratios(agent, oracle).items()
        tables["runs"].append({"policy": agent.label, **{k: float(r.value) for k, r in ratios}})
        weights = {name: float(found.denominator) for name, found in ratios}
        tables["weights"].append({"policy": agent.label, **weights})
    if network.books.latencies.any():
        tables["latencies"] = _latencies(network)
    if recorder.stays:
        tables["vehicles"] = _end_to_end([_vehicles(agent) for agent in agents])
    if any(map(len, recorder.samples)):
        tables["timeseries"] = _timeseries(network)
    if recorder.events:
        events = sorted(recorder.events, key=lambda event: event.start_ns)
        tables["events"] = _named(network, _transposed(events))
    if recorder.decisions:
        tables["decisions"] = _decisions(network)
    if recorder.records:
        tables["records"] = [_record(network, **row) for row in recorder.records]
    return tables


def joined(networks: Sequence[PlainTables]) -> PlainTables:
    """The tables of several networks, end to end."""
    names = dict.fromkeys(name for tables in networks for name in tables)
    return {name: _end_to_end([one[name] for one in networks if name in one]) for name in names}


def _end_to_end(parts: list[Any]) -> Any:
    if isinstance(parts[0], list):
        return [row for part in parts for row in part]
    filled = [part for part in parts if len(part["policy"])]
    return {name: np.concatenate([part[name] for part in filled]) for name in filled[0]}


def _transposed(rows: Sequence[Any]) -> Columns:
    """Named tuples as columns."""
    return {
        name: np.array(values, object if isinstance(values[0], str) else None)
        for name, values in zip(rows[0]._fields, zip(*rows, strict=True), strict=True)
    }


def _named(network: Network, columns: Columns) -> Columns:
    """With policies and vehicles by name instead of number."""
    labels = np.array([agent.label for agent in network.agents], object)[columns.pop("owner")]
    vehicles = np.array([*network.world.tracks.names, ""], object)[columns["vehicle"]]
    return {"policy": labels, **columns, "vehicle": vehicles}


def _record(network: Network, /, owner: int, **row: Any) -> dict[str, Any]:
    vehicle = network.world.tracks.names[row["vehicle"]]
    return {"policy": network.agents[owner].label, **row, "vehicle": vehicle}


def _vehicles(agent: Agent) -> Columns:
    stays, tallies = visits_of(agent)
    tracks = agent.network.world.tracks
    columns = {
        "policy": np.full(len(stays), agent.label, object),
        "vehicle": np.array([tracks.names[stay.vehicle] for stay in stays], object),
        "kind": np.array([tracks.kinds[stay.vehicle] for stay in stays], object),
        "start_s": np.array([stay.start_ns / NS_PER_S for stay in stays]),
        **{name: r.value for name, r in link_ratios(tallies, agent.network.slot_ns).items()},
        "served_s": tallies["slots"] * agent.network.slot_ns / NS_PER_S,
        "handovers": np.array([stay.handovers for stay in stays]),
        "delivered_bits": tallies["bits"],
    }
    if not agent.network.books.rules[0]["full_buffer"]:
        columns |= {name: tallies[name] for name in ("offered_bits", "dropped_bits")}
        columns["queued_bits"] = np.array([stay.queued_bits for stay in stays])
        columns |= dict.fromkeys(LOSSES, np.full(len(stays), np.nan))  # known for whole runs only
    return columns


def _latencies(network: Network) -> Columns:
    owners, bins = np.nonzero(network.books.latencies)
    return {
        "policy": np.array([agent.label for agent in network.agents], object)[owners],
        "latency_ms": latency_bins_ms(bins),
        "packets": network.books.latencies[owners, bins],
    }


def _timeseries(network: Network) -> Columns:
    rows = np.concatenate(network.recorder.samples)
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
    if not network.books.rules[0]["full_buffer"]:
        slot_us = network.slot_ns / 1e3
        columns["dropped_mbps"] = rows["dropped_bits"] / (rows["slots"] * slot_us)
        columns["backlog_pct"] = 100 * rows["backlog_slots"] / rows["slots"]
        columns["backlog_rate_mbps"] = ratio(rows["capacity_bits"], rows["backlog_slots"] * slot_us)
    return _named(network, columns)


def _decisions(network: Network) -> Columns:
    columns = _transposed(network.recorder.decisions)
    columns = {"time_s": columns.pop("time_ns") / NS_PER_S, **columns}
    for name in ("snr", "best_snr"):
        columns[f"{name}_db"] = to_db(columns.pop(name))
    for name in ("report", "position"):
        age_s = columns["time_s"] - columns.pop(f"{name}_s")
        columns[f"{name}_age_ms"] = age_s * NS_PER_S / NS_PER_MS
    return _named(network, columns)
