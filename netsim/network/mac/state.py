"""The records that Python and the slot kernel share.

A served vehicle holds a *seat*, a row of the per-link arrays, for as long as its visit lasts.
"""

from typing import NamedTuple

import numpy as np

USES = PILOT, FEEDBACK, OTHER, DATA, IDLE = range(5)
USE_NAMES = "pilot", "feedback", "other", "data", "idle"
NO_BEAM = -1
LATENCY_BINS, LATENCY_BINS_PER_OCTAVE = 1024, 32  # from 1 µs up


def _record(**fields: str) -> np.dtype:
    """A record type from space-separated field names by NumPy type code."""
    columns = [(name, code) for code, names in fields.items() for name in names.split()]
    return np.dtype(columns, align=True)


RULES = _record(
    i8="slot_ns slots_per_step first_step period_ns downlink_ns uplink_ns scheduler deadline_ns",
    f8="bandwidth_hz outage_snr margin_up_db margin_down_db margin_most_db forgetting",
    b1="free_beam exact_rate interference full_buffer",
)

# The `next_` fields hold the latest orders. They take effect in the first slot whose data starts
# at or after `next_ns`, and are then `given_`. A `step` of -1 has the link looked at afresh.
LINK = _record(
    i8="vehicle owner rsu line first_line end_line "
    "next_ns next_rsu_beam next_vehicle_beam beam_version "
    "given_rsu_beam given_vehicle_beam rsu_beam vehicle_beam "
    "step rung last_turn_ns turn_ns low_reports interval_slots interval_stable_ns "
    "next_arrival end_arrival head packets queued_bits unfinished_bits",
    f8="next_cqi_db cqi_db margin_db snr best_snr capacity best_capacity gap_db "
    "interference last_interference average_bps planned_bps",
    b1="in_outage aligned stable blocked has_worked failed_blocked",
)

# Sums over a visit. The `loss_` fields are the bits that its airtime could have carried but for
# each cause, and the `harmful_` ones their values when its ledger last dropped a packet.
TALLY = _record(
    i8="slots outage_slots blockage_slots interfered_slots aligned_slots bits "
    "loss_overhead_bits loss_beam_bits loss_rate_bits backlog_slots capacity_bits "
    "harmful_overhead_bits harmful_beam_bits harmful_rate_bits "
    "data_ns data_slots lost_slots switches intervals failures blockages blockage_outage_slots "
    "offered_bits carried_bits dropped_bits offered_packets delivered_packets late_packets "
    "latency_ns",
    f8="capacity best_capacity gap_db stability",
)

LEDGER = _record(
    i8="bookings first_member end_member downlink_ns data_ns chosen", b1="open has_dropped"
)
BOOKING = _record(i8="start_ns end_ns", i4="use owner")
PACKET = _record(i8="time_ns bits")


class Books(NamedTuple):
    """One copy of the airtime, and the links that share it."""

    rules: np.ndarray  # RULES[1]
    rungs: np.ndarray  # [rung, (least SINR in dB, bit/s, least SINR)]
    links: np.ndarray  # LINK[seat]
    tallies: np.ndarray  # TALLY[seat]
    members: np.ndarray  # the seats in use, by ledger
    ledgers: np.ndarray  # LEDGER[RSU, or seat]
    bookings: np.ndarray  # BOOKING[ledger, n], in time order; none overlap
    spent_ns: np.ndarray  # [owner, use]; idle time stands under owner 0
    queues: np.ndarray  # PACKET[seat, n], a ring
    latencies: np.ndarray  # [owner, bin]
