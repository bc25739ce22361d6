"""From a finished network's counts to the metrics of each policy and each vehicle."""

from typing import Any

import numpy as np

from netsim.base.units import NS_PER_MS
from netsim.network.network import Agent
from netsim.network.state import DATA, LATENCY_BINS_PER_OCTAVE, TALLY, USE_NAMES


def ratio(top: Any, bottom: Any) -> Any:
    """A quotient that is NaN where there is nothing to divide by."""
    return np.divide(
        top, bottom, out=np.full(np.shape(top), np.nan), where=np.asarray(bottom) != 0
    )[()]


def link_metrics(tally: Any, slot_ns: int) -> dict[str, Any]:
    """The metrics that hold for one visit or for the sum of many; `tally` maps TALLY's fields."""
    served_us, slots = tally["slots"] * slot_ns / 1e3, tally["slots"]
    return {
        "throughput_mbps": ratio(tally["bits"], served_us),
        "outage_pct": 100 * ratio(tally["outage_slots"], slots),
        "alignment_pct": 100 * ratio(tally["aligned_slots"], slots),
        "stability_pct": 100 * ratio(tally["stability"], tally["intervals"]),
        "throughput_ratio_pct": 100 * ratio(tally["capacity"], tally["best_capacity"]),
        "beam_switches_per_s": ratio(tally["switches"], served_us / 1e6),
        "rsrp_gap_db": ratio(tally["gap_db"], slots),
        "block_error_pct": 100 * ratio(tally["lost_slots"], tally["data_slots"]),
        "outage_blockage_pct": 100 * ratio(tally["blockage_slots"], slots),
        "outage_misalignment_pct": 100
        * ratio(tally["outage_slots"] - tally["blockage_slots"], slots),
        "loss_beam_mbps": ratio(tally["best_beam_bits"] - tally["exact_rate_bits"], served_us),
        "loss_rate_mbps": ratio(tally["exact_rate_bits"] - tally["bits"], served_us),
        "served_s": served_us / 1e6,
    }


def visits_of(agent: Agent) -> tuple[list[Any], np.ndarray]:
    """A policy's finished visits in order of vehicle, and their TALLY records."""
    journal = agent.network.journal
    own = [n for n, stay in enumerate(journal.stays) if stay.owner == agent.owner]
    own.sort(key=lambda n: (journal.stays[n].vehicle, journal.stays[n].start_ns))
    return [journal.stays[n] for n in own], np.array([journal.tallies[n] for n in own], TALLY)


def policy_metrics(agent: Agent) -> dict[str, float]:
    """One policy's row of one replication."""
    network = agent.network
    stays, tallies = visits_of(agent)
    total = {name: tallies[name].sum() for name in TALLY.names or ()}
    overall, each = link_metrics(total, network.slot_ns), link_metrics(tallies, network.slot_ns)
    served_s, rates_mbps, weights = overall["served_s"], each["throughput_mbps"], tallies["slots"]
    spent_ns = network.books.spent_ns
    shares_pct = 100 * ratio(spent_ns[agent.owner], spent_ns.sum())
    predictions, first_right, any_right = network.journal.predictions[agent.owner]
    pairs = len(network.deployment.codebook.pairs())
    row = {
        "throughput_mbps": overall["throughput_mbps"],
        "throughput_p5_mbps": (
            np.quantile(rates_mbps, 0.05, weights=weights, method="inverted_cdf")
            if stays
            else np.nan
        ),
        "overhead_pct": shares_pct[:DATA].sum(),
        **{f"overhead_{use}_pct": shares_pct[n] for n, use in enumerate(USE_NAMES[:DATA])},
        "data_airtime_pct": shares_pct[DATA],
        **overall,
        "stability_pct": ratio(weights @ np.nan_to_num(each["stability_pct"]), weights.sum()),
        "fairness": ratio((weights @ rates_mbps) ** 2, weights.sum() * (weights @ rates_mbps**2)),
        "sweeps_per_s": ratio(agent.sweeps, served_s),
        "sweep_pilots_per_s": ratio(agent.sweep_pilots, served_s),
        "pilot_reduction_pct": 100 * (1 - ratio(agent.measured_pilots, agent.decisions * pairs)),
        "sweep_wait_ms": ratio(agent.sweep_wait_ns / NS_PER_MS, agent.sweeps),
        "beam_failures_per_s": ratio(total["failures"], served_s),
        "blockage_recovery_ms": ratio(
            total["blockage_outage_slots"] * network.slot_ns / NS_PER_MS, total["blockages"]
        ),
        "handovers": sum(stay.handovers for stay in stays),
        "ping_pongs": sum(stay.ping_pongs for stay in stays),
        "top1_pct": 100 * ratio(first_right, predictions),
        "topk_pct": 100 * ratio(any_right, predictions),
        "vehicles": len({stay.vehicle for stay in stays}),
    }
    if not network.books.rules[0]["full_buffer"]:
        row |= _packet_metrics(total, network.books.latencies[agent.owner], served_s)
    return {name: float(value) for name, value in row.items()}


def _packet_metrics(
    total: dict[str, Any], latencies: np.ndarray, served_s: float
) -> dict[str, Any]:
    delivered, late = total["delivered_packets"], total["late_packets"]
    bins = np.cumsum(latencies).searchsorted(np.array([0.5, 0.95, 0.99]) * delivered)
    centres_ms = 2 ** ((bins + 0.5) / LATENCY_BINS_PER_OCTAVE) / 1e3 * (1 if delivered else np.nan)
    return {
        "offered_mbps": ratio(total["offered_bits"] / 1e6, served_s),
        "latency_mean_ms": ratio(total["latency_ns"] / NS_PER_MS, delivered),
        **{f"latency_p{p}_ms": ms for p, ms in zip((50, 95, 99), centres_ms, strict=True)},
        "deadline_miss_pct": 100 * ratio(late, delivered + late),
    }
