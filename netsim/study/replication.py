"""One replication: a timeline run, and its journals as tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from netsim.base.units import NEVER_NS, NS_PER_MS, NS_PER_S, to_db
from netsim.learning.model_file import TrainedModel
from netsim.network.journal import Decision, Event
from netsim.network.network import Agent, Network
from netsim.network.protocol import ms_to_ns
from netsim.network.setup import Recording
from netsim.network.timeline import Timeline
from netsim.scenario.stage import Stage, run_seed
from netsim.study.metrics import link_metrics, policy_metrics, visits_of

Tables = dict[str, pd.DataFrame]
Models = Mapping[str, TrainedModel | None]


def build_timeline(stage: Stage, replication: int, models: Models) -> Timeline:
    """The timeline of one replication, not yet run."""
    scenario, output = stage.scenario, stage.scenario.output
    arrays = {label: model.arrays for label, model in models.items() if model}
    recording = Recording(
        None if output.sample_ms is None else ms_to_ns(output.sample_ms),
        NEVER_NS if output.trace else 0,
        output.decisions,
    )
    return Timeline(
        stage.setup(run_seed(scenario, replication), replication=replication),
        [stage.entrant(label, arrays.get(label)) for label in scenario.policies],
        scenario.bounds,
        recording,
    )


def tables_of(timeline: Timeline) -> Tables:
    """The tables of a finished timeline. Those with nothing in them are left out."""
    runs = [{"policy": agent.label, **policy_metrics(agent)} for agent in timeline.agents]
    parts = {
        "vehicles": [_vehicles(agent) for agent in timeline.agents],
        "timeseries": [_timeseries(network) for network in timeline.networks],
        "events": [_events(network) for network in timeline.networks if network.journal.events],
        "decisions": [
            _decisions(network) for network in timeline.networks if network.journal.decisions
        ],
        "records": [
            _named(n, pd.DataFrame(n.journal.records))
            for n in timeline.networks
            if n.journal.records
        ],
    }
    tables = {"runs": pd.DataFrame(runs)}
    for name, frames in parts.items():
        if filled := [frame for frame in frames if len(frame)]:
            tables[name] = pd.concat(filled, ignore_index=True)
    return tables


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
