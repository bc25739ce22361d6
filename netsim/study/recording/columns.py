"""A finished network's records as plain columns and rows, so that workers need no pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netsim.base.units import NS_PER_MS, NS_PER_S, to_db
from netsim.network.mac.state import DOWNLINK, UPLINK
from netsim.network.network import Network
from netsim.network.recorder import TIME_SERIES_ROW
from netsim.network.simulation import Simulation
from netsim.scenario.metric import ratio
from netsim.scenario.ranking import LOSSES, UPLINK_PREFIX
from netsim.study.recording.metrics import (
    UPLINK_RATIOS,
    OracleBits,
    latency_bins_ms,
    link_ratios,
    policy_ratios,
    visits_of,
)
from netsim.world.tracks import Tracks

Columns = dict[str, np.ndarray]
# By name, what `pandas.DataFrame` takes: Columns, or a list of rows.
PlainTables = dict[str, Any]


def plain_tables(
    simulation: Simulation, network: Network, oracle: OracleBits | None
) -> PlainTables:
    """A network's tables. Those with nothing in them are left out."""
    recorder, tracks = network.recorder, simulation.setup.world.tracks
    tables: PlainTables = {"runs": [], "weights": []}
    for index, label in enumerate(network.labels):
        ratios = policy_ratios(simulation, network, index, oracle).items()
        tables["runs"].append({"policy": label, **{k: float(r.value) for k, r in ratios}})
        tables["weights"].append({"policy": label, **{k: float(r.denominator) for k, r in ratios}})
    numbered = {}
    for prefix, counts in zip(("", UPLINK_PREFIX), network.mac.state.latencies, strict=False):
        if counts.any():
            numbered[f"{prefix}latencies"] = _latencies(counts)
    if recorder.visits:
        each = [_vehicles(network, tracks, index) for index in range(len(network.labels))]
        numbered["vehicles"] = _end_to_end(each)
    if any(map(len, recorder.time_series)):
        numbered["timeseries"] = _timeseries(network, tracks)
    if recorder.events:
        numbered["events"] = _transposed(sorted(recorder.events, key=lambda one: one.start_ns))
    if recorder.decisions:
        numbered["decisions"] = _decisions(network)
    labels: np.ndarray = np.array(network.labels, object)
    names: np.ndarray = np.array([*tracks.names, ""], object)  # -1 stands for a whole RSU
    tables |= {name: _named(columns, labels, names) for name, columns in numbered.items()}
    if recorder.records:
        tables["records"] = [_named(dict(row), labels, names) for row in recorder.records]
    return tables


def joined(networks: Sequence[PlainTables]) -> PlainTables:
    """The tables of several networks, end to end."""
    names = dict.fromkeys(name for tables in networks for name in tables)
    return {name: _end_to_end([one[name] for one in networks if name in one]) for name in names}


def _end_to_end(parts: list[Any]) -> Any:
    if isinstance(parts[0], list):
        return [row for part in parts for row in part]
    filled = [part for part in parts if len(next(iter(part.values())))]
    return {name: np.concatenate([part[name] for part in filled]) for name in filled[0]}


def _transposed(rows: Sequence[Any]) -> Columns:
    """Named tuples as columns."""
    return {
        name: np.array(values, object if isinstance(values[0], str) else None)
        for name, values in zip(rows[0]._fields, zip(*rows, strict=True), strict=True)
    }


def _named(columns: dict[str, Any], labels: np.ndarray, names: np.ndarray) -> dict[str, Any]:
    """Columns, or one row, with policies and vehicles by name instead of number."""
    if "vehicle" in columns:
        columns["vehicle"] = names[columns["vehicle"]]
    return {"policy": labels[columns.pop("policy_index")], **columns}


def _vehicles(network: Network, tracks: Tracks, policy_index: int) -> Columns:
    visits, counters = visits_of(network, policy_index)
    columns = {
        "policy_index": np.full(len(visits), policy_index),
        "vehicle": np.array([visit.vehicle for visit in visits]),
        "kind": np.array([tracks.kinds[visit.vehicle] for visit in visits], object),
        "start_s": np.array([visit.start_ns / NS_PER_S for visit in visits]),
        **{name: r.value for name, r in link_ratios(counters, network.mac.slot_ns).items()},
        "served_s": counters["slots"] * network.mac.slot_ns / NS_PER_S,
        "handovers": np.array([visit.handovers for visit in visits]),
        "delivered_bits": counters["bits"],
    }
    if not network.mac.full_buffers[DOWNLINK]:
        columns |= {name: counters[name] for name in ("offered_bits", "dropped_bits")}
        columns["queued_bits"] = np.array([visit.queued_bits for visit in visits])
        columns |= dict.fromkeys(LOSSES, np.full(len(visits), np.nan))  # known for whole runs only
    if UPLINK in network.mac.directions:
        _, counters = visits_of(network, policy_index, UPLINK)
        ratios = link_ratios(counters, network.mac.slot_ns)
        uplink = {name: ratios[name].value for name in UPLINK_RATIOS}
        uplink["delivered_bits"] = counters["bits"]
        if not network.mac.full_buffers[UPLINK]:
            uplink |= {name: counters[name] for name in ("offered_bits", "dropped_bits")}
            uplink["queued_bits"] = np.array([visit.uplink_queued_bits for visit in visits])
            finished = counters["delivered_packets"] + counters["dropped_packets"]
            uplink["deadline_miss_pct"] = ratio(100 * counters["dropped_packets"], finished)
        columns |= {UPLINK_PREFIX + name: values for name, values in uplink.items()}
    return columns


def _latencies(counts: np.ndarray) -> Columns:
    policies, bins = np.nonzero(counts)
    latencies_ms = latency_bins_ms(bins)
    return {"policy_index": policies, "latency_ms": latencies_ms, "packets": counts[policies, bins]}


def _timeseries(network: Network, tracks: Tracks) -> Columns:
    rows = np.concatenate(network.recorder.time_series, dtype=TIME_SERIES_ROW)
    poses = tracks.poses_at(rows["vehicle"], rows["time_ns"])
    codebook = network.deployment.codebook
    columns = {
        "policy_index": rows["policy_index"],
        "time_s": rows["time_ns"] / NS_PER_S,
        "vehicle": rows["vehicle"],
        "rsu": rows["rsu"],
        "x_m": poses["x_m"],
        "y_m": poses["y_m"],
        "served_s": rows["slots"] * network.mac.slot_ns / NS_PER_S,
        "throughput_mbps": rows["bits"] / (rows["slots"] * network.mac.slot_ns / 1e3),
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
    if not network.mac.full_buffers[DOWNLINK]:
        slot_us = network.mac.slot_ns / 1e3
        columns["dropped_mbps"] = rows["dropped_bits"] / (rows["slots"] * slot_us)
        columns["backlog_pct"] = 100 * rows["backlog_slots"] / rows["slots"]
        columns["backlog_rate_mbps"] = ratio(rows["capacity_bits"], rows["backlog_slots"] * slot_us)
    if UPLINK in network.mac.directions:
        columns["uplink_throughput_mbps"] = rows["uplink_bits"] / 1e6 / columns["served_s"]
    return columns


def _decisions(network: Network) -> Columns:
    columns = _transposed(network.recorder.decisions)
    columns = {"time_s": columns.pop("time_ns") / NS_PER_S, **columns}
    for name in ("snr", "best_snr"):
        columns[f"{name}_db"] = to_db(columns.pop(name))
    for name in ("report", "position"):
        age_s = columns["time_s"] - columns.pop(f"{name}_s")
        columns[f"{name}_age_ms"] = age_s * NS_PER_S / NS_PER_MS
    return columns
