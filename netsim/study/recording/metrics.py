"""From a finished network's counts to the metrics of each policy and each vehicle."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from netsim.base.units import NS_PER_MS, NS_PER_S
from netsim.network.deployment import Deployment
from netsim.network.mac.state import (
    DATA,
    DOWNLINK,
    LATENCY_BINS_PER_OCTAVE,
    LINK_COUNTERS,
    PILOT,
    UPLINK,
    USE_NAMES,
)
from netsim.network.network import Network
from netsim.network.recorder import FinishedVisit
from netsim.network.setup import ORACLE
from netsim.network.simulation import Simulation
from netsim.scenario.metric import Ratio, ratio
from netsim.scenario.ranking import DOWNLINK_METRICS, LOSSES, UPLINK_PREFIX

TRACE_COLUMNS = "trace_file", "trace_start_s"  # of `runs`: the recorded traffic that one replayed
LATENCY_PERCENTILES = 50, 95, 99
# Of the `link_ratios`, those that differ by direction.
UPLINK_RATIOS = (
    "throughput_mbps", "outage_pct", "block_error_pct", "transmissions_per_block",
    "residual_error_pct", "first_data_ms",
)  # fmt: skip
_OUTAGE_CAUSES = {  # and their counters
    "blockage": "blockage", "interference": "interfered", "access": "access",
    "handover": "handover", "recovery": "recovery",
}  # fmt: skip
_REFERENCE_SWEEPS_PER_S = 5  # as `exhaustive` makes by default


def link_ratios(counts: Any, slot_ns: int) -> dict[str, Ratio]:
    """The metrics of one visit, or of the sum of many, from their LINK_COUNTERS."""
    slot_s = slot_ns / NS_PER_S
    served_s = counts["slots"] * slot_s

    def time_pct(slots: Any) -> Ratio:
        return Ratio(100 * (slots * slot_s), served_s)

    named = {cause: counts[f"{counter}_slots"] for cause, counter in _OUTAGE_CAUSES.items()}
    return {
        "throughput_mbps": Ratio(counts["bits"] / 1e6, served_s),
        "outage_pct": time_pct(counts["outage_slots"]),
        "alignment_pct": time_pct(counts["aligned_slots"]),
        "stability_pct": Ratio(100 * counts["stability"], counts["intervals"]),
        "throughput_ratio_pct": Ratio(100 * counts["capacity"], counts["best_capacity"]),
        "beam_switches_per_s": Ratio(counts["switches"], served_s),
        "rsrp_gap_db": Ratio(counts["gap_db"] * slot_s, served_s),
        "block_error_pct": Ratio(100 * counts["block_errors"], counts["blocks"]),
        "transmissions_per_block": Ratio(
            counts["blocks"] + counts["retransmissions"], counts["blocks"]
        ),
        "residual_error_pct": Ratio(100 * counts["lost_blocks"], counts["blocks"]),
        "first_data_ms": Ratio(counts["first_data_ns"] / NS_PER_MS, counts["first_data"]),
        "outage_misalignment_pct": time_pct(counts["outage_slots"] - sum(named.values())),
        **{f"outage_{cause}_pct": time_pct(slots) for cause, slots in named.items()},
        **{name: Ratio(counts[name.replace("mbps", "bits")] / 1e6, served_s) for name in LOSSES},
    }


OracleBits = dict[int, Counter[int]]  # by direction and vehicle


def visits_of(
    network: Network, policy_index: int, direction: int = DOWNLINK
) -> tuple[list[FinishedVisit], np.ndarray]:
    """A policy's finished visits in order of vehicle, and their LINK_COUNTERS."""
    own = [visit for visit in network.recorder.visits if visit.policy_index == policy_index]
    own.sort(key=lambda visit: (visit.vehicle, visit.start_ns))
    return own, np.array(
        [v.uplink_counters if direction else v.counters for v in own], LINK_COUNTERS
    )


def throughput_mbps(network: Network) -> float:
    """That of all a network's vehicles, both ways; NaN if it served none."""
    visits = network.recorder.visits
    bits, slots = (sum(int(one.counters[name]) for one in visits) for name in ("bits", "slots"))
    bits += sum(
        int(one.uplink_counters["bits"]) for one in visits if one.uplink_counters is not None
    )
    return bits / (slots * network.mac.slot_ns) * 1e3 if slots else np.nan


def oracle_bits_of(simulation: Simulation) -> OracleBits | None:
    """What a finished simulation's oracle delivered, if it has one."""
    oracle = next((one for one in simulation.networks if one.labels == [ORACLE]), None)
    if oracle is None:
        return None
    found: OracleBits = defaultdict(Counter)
    for direction in oracle.mac.directions:
        visits, counters = visits_of(oracle, 0, direction)
        for visit, bits in zip(visits, counters["bits"].tolist(), strict=True):
            found[direction][visit.vehicle] += bits
    return found


def policy_ratios(
    simulation: Simulation, network: Network, policy_index: int, oracle: OracleBits | None
) -> dict[str, Ratio]:
    """One policy's metrics in one replication, each with the weight that it is pooled by."""
    mac, policy = network.mac, network.recorder.policies[policy_index]
    (visits, counters), slot_s = visits_of(network, policy_index), mac.slot_ns / NS_PER_S
    total = {name: counters[name].sum() for name in LINK_COUNTERS.names or ()}
    overall, each = link_ratios(total, mac.slot_ns), link_ratios(counters, mac.slot_ns)
    served_s, visits_s = total["slots"] * slot_s, counters["slots"] * slot_s
    rates_mbps, stabilities_pct = each["throughput_mbps"].value, each["stability_pct"].value
    spent_s = mac.state.spent_ns[policy_index] / NS_PER_S
    airtime_s = mac.state.spent_ns.sum() / NS_PER_S
    all_served_s = sum(visit.counters["slots"] for visit in network.recorder.visits) * slot_s
    # A link lasts whole channel steps, so can outlast its vehicle by a little.
    vehicle_s = max(simulation.setup.vehicle_ns / NS_PER_S, all_served_s)
    row = {
        "throughput_mbps": overall["throughput_mbps"],
        "throughput_p5_mbps": Ratio.of(quantile(rates_mbps, visits_s, 0.05), served_s),
        "overhead_pct": Ratio(100 * spent_s[:DATA].sum(), airtime_s),
        **{
            f"overhead_{use}_pct": Ratio(100 * spent_s[number], airtime_s)
            for number, use in enumerate(USE_NAMES[:DATA])
        },
        "data_airtime_pct": Ratio(100 * spent_s[DATA], airtime_s),
        **overall,
        "stability_pct": Ratio(visits_s @ np.nan_to_num(stabilities_pct), served_s),
        "fairness": Ratio.of(
            ratio((visits_s @ rates_mbps) ** 2, served_s * (visits_s @ rates_mbps**2)), served_s
        ),
        "sweeps_per_s": Ratio(policy.sweeps, served_s),
        "sweep_pilots_per_s": Ratio(policy.sweep_pilots, served_s),
        "pilot_reduction_pct": _pilot_reduction_pct(network.deployment, spent_s[PILOT], served_s),
        "sweep_wait_ms": Ratio(policy.sweep_wait_ns / NS_PER_MS, policy.sweeps),
        "beam_failures_per_s": Ratio(total["failures"], served_s),
        "blockage_recovery_ms": Ratio(
            total["blockage_outage_slots"] * slot_s * 1000, total["blockages"]
        ),
        "handovers": Ratio(sum(visit.handovers for visit in visits), 1),
        "ping_pongs": Ratio(sum(visit.ping_pongs for visit in visits), 1),
        "handover_failures": Ratio(policy.handover_failures, 1),
        "link_failures": Ratio(policy.link_failures, 1),
        "recoveries_per_s": Ratio(policy.recoveries, served_s),
        "recovery_ms": Ratio(policy.recovery_ns / NS_PER_MS, policy.recoveries),
        "control_loss_pct": Ratio(100 * policy.lost_messages, policy.messages),
        "top1_pct": Ratio(100 * policy.top1_hits, policy.predictions),
        "topk_pct": Ratio(100 * policy.topk_hits, policy.predictions),
        **_warning_ratios(simulation, network, policy_index),
        "vehicles": Ratio(len({visit.vehicle for visit in visits}), 1),
        "served_s": Ratio(served_s, 1),
        "served_pct": Ratio(100 * all_served_s, vehicle_s),
    }
    lost_mbit = np.array([overall[name].numerator for name in LOSSES])
    if oracle is not None:
        oracle_mbit, own_mbit = _oracle_bits(oracle, visits, DOWNLINK) / 1e6, total["bits"] / 1e6
        lost_mbit = split_gap(oracle_mbit - own_mbit, lost_mbit, mac.full_buffers[DOWNLINK])
        share = Ratio(100 * own_mbit, oracle_mbit)
        row = {"throughput_mbps": row["throughput_mbps"], "of_oracle_pct": share, **row}
    elif not mac.full_buffers[DOWNLINK]:
        lost_mbit *= np.nan  # lost capacity is lost throughput only if there was data to fill it
    row |= {name: Ratio(mbit, served_s) for name, mbit in zip(LOSSES, lost_mbit, strict=True)}
    if not mac.full_buffers[DOWNLINK]:
        row |= _packet_ratios(total, mac.state.latencies[DOWNLINK, policy_index], served_s)
    if all(flow.direction == "up" for flow in simulation.setup.flows):
        row |= {name: Ratio(0, 0) for name in DOWNLINK_METRICS if name in row}
    if UPLINK in mac.directions:
        uplink = _uplink_ratios(network, policy_index, oracle)
        row |= {UPLINK_PREFIX + name: found for name, found in uplink.items()}
    return row


def _warning_ratios(
    simulation: Simulation, network: Network, policy_index: int
) -> dict[str, Ratio]:
    """A run with no warning foresees 0%: left empty, its blockages would drop out of the pool."""
    stays = (stay for stay in network.recorder.stays if stay.policy_index == policy_index)
    score = simulation.blockages.score(stays, simulation.setup.warmup_ns)
    warnings = score.foreseen + score.false_warnings
    return {
        "blockages": Ratio(score.blockages, 1),
        "blockages_foreseen_pct": Ratio(100 * score.foreseen, score.blockages),
        "false_warnings_pct": Ratio(100 * score.false_warnings, warnings),
        "warning_time_ms": Ratio(score.lead_ns / NS_PER_MS, score.foreseen),
        "time_warned_pct": Ratio(100 * score.warned_ns / NS_PER_S, score.clear_ns / NS_PER_S),
    }


def _uplink_ratios(
    network: Network, policy_index: int, oracle: OracleBits | None
) -> dict[str, Ratio]:
    mac, (visits, counters) = network.mac, visits_of(network, policy_index, UPLINK)
    total = {name: counters[name].sum() for name in LINK_COUNTERS.names or ()}
    overall, each = link_ratios(total, mac.slot_ns), link_ratios(counters, mac.slot_ns)
    row = {name: overall[name] for name in UPLINK_RATIOS}
    rates = each["throughput_mbps"]
    served_s = row["throughput_mbps"].denominator
    row["throughput_p5_mbps"] = Ratio.of(quantile(rates.value, rates.denominator, 0.05), served_s)
    if oracle is not None:
        row["of_oracle_pct"] = Ratio(
            100 * total["bits"] / 1e6, _oracle_bits(oracle, visits, UPLINK) / 1e6
        )
    if not mac.full_buffers[UPLINK]:
        row |= _packet_ratios(total, mac.state.latencies[UPLINK, policy_index], served_s)
    return row


def policy_metrics(simulation: Simulation, network: Network, index: int = 0) -> dict[str, float]:
    """One policy's metrics in one replication."""
    ratios = policy_ratios(simulation, network, index, oracle_bits_of(simulation))
    return {name: float(found.value) for name, found in ratios.items()}


def quantile(values: np.ndarray, weights: np.ndarray, share: Any) -> Any:
    """The least value that has `share` of the weight at or below it."""
    if not weights.sum():
        return np.nan
    return np.quantile(values, share, weights=weights, method="inverted_cdf")


def split_gap(gap_mbit: float, lost_mbit: np.ndarray, is_full_buffer: bool) -> np.ndarray:
    """Divide the gap to the oracle among the causes, given the capacity that each one cost.

    With a full buffer, lost capacity is lost throughput, but for side effects on scheduling and
    interference. With packets only some of it is, and a cause can neither gain what another lost
    nor lose what another gained.
    """
    sizes_mbit = np.abs(lost_mbit)
    if is_full_buffer:
        return lost_mbit + (gap_mbit - lost_mbit.sum()) * _shares(sizes_mbit)
    of_same_sign = sizes_mbit * (lost_mbit * gap_mbit > 0)
    return gap_mbit * _shares(of_same_sign if of_same_sign.any() else sizes_mbit)


def _shares(sizes: np.ndarray) -> np.ndarray:
    return sizes / sizes.sum() if sizes.any() else np.full(len(sizes), 1 / len(sizes))


def _oracle_bits(oracle: OracleBits, visits: list[FinishedVisit], direction: int) -> int:
    """What the oracle delivered to the same vehicles; in shared mode those are only some."""
    return sum(oracle[direction][vehicle] for vehicle in {visit.vehicle for visit in visits})


def _pilot_reduction_pct(deployment: Deployment, pilots_s: float, served_s: float) -> Ratio:
    cqis_per_s = 1000 / (deployment.cqi.period_ms or np.inf)
    pilots_per_s = _REFERENCE_SWEEPS_PER_S * len(deployment.codebook.pairs()) + cqis_per_s
    reference_s = pilots_per_s * served_s * deployment.protocol.pilot_ns / NS_PER_S
    return Ratio(100 * (reference_s - pilots_s), reference_s)


def latency_bins_ms(bins: np.ndarray) -> np.ndarray:
    """The latency at the middle of each bin."""
    return 2 ** ((bins + 0.5) / LATENCY_BINS_PER_OCTAVE) / 1e3


def _packet_ratios(total: dict[str, Any], counts: np.ndarray, served_s: float) -> dict[str, Ratio]:
    delivered, late = total["delivered_packets"], total["dropped_packets"]
    latencies_ms = latency_bins_ms(np.arange(len(counts)))
    return {
        "offered_mbps": Ratio((total["offered_bits"] - total["carried_bits"]) / 1e6, served_s),
        "latency_mean_ms": Ratio(total["latency_ns"] / NS_PER_MS, delivered),
        **{
            f"latency_p{p}_ms": Ratio.of(quantile(latencies_ms, counts, p / 100), delivered)
            for p in LATENCY_PERCENTILES
        },
        "deadline_miss_pct": Ratio(100 * late, delivered + late),
    }
