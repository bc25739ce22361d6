"""The records that the slot kernels work on. `Mac` owns them.

A served vehicle is a UE. It holds one row of the per-UE arrays, its `ue_index`, for its visit.
"""

from typing import NamedTuple

import numpy as np

USES = PILOT, FEEDBACK, OTHER, DATA, IDLE = range(5)  # of airtime
USE_NAMES = "pilot", "feedback", "other", "data", "idle"
NO_BEAM = -1
LATENCY_BINS, LATENCY_BINS_PER_OCTAVE = 1024, 32  # from 1 µs up


def record(**fields: type) -> np.dtype:
    """A record type whose fields are `int`, `float` or `bool`."""
    return np.dtype(list(fields.items()), align=True)


MAC_CONFIG = record(
    slot_ns=int,
    slots_per_step=int,  # of the channel
    first_step=int,  # of the current channel block
    tdd_period_ns=int,
    downlink_end_ns=int,  # within a TDD period
    uplink_start_ns=int,
    scheduler=int,  # the address of its compiled `priority`
    deadline_ns=int,  # of a packet
    bandwidth_hz=float,
    outage_snr=float,  # a link below this SINR is in outage
    olla_up_db=float,  # these three as in McsTable
    olla_down_db=float,
    olla_most_db=float,
    slot_weight=float,  # of one whole slot in a UE's average rate
    best_beam=bool,  # a bound: every UE is given its best pair for free
    exact_rate=bool,  # the rate follows the true SINR, so no block is lost
    interference=bool,
    full_buffer=bool,
)

UE_STATE = record(
    vehicle=int,  # its number in the world's tracks
    policy_index=int,
    rsu=int,  # the serving one
    link_index=int,  # in the channel block, of its link to that RSU
    first_link=int,  # and the range of its links to all RSUs
    end_link=int,
    # The latest orders, which apply from the first slot whose data starts at or after `pending_ns`.
    pending_ns=int,
    pending_rsu_beam=int,
    pending_vehicle_beam=int,
    pending_cqi_db=float,
    beam_version=int,  # counts changes of pair, so that a CQI of an old one is ignored
    low_reports=int,  # CQIs in a row below the lowest rate
    # The pair and the link adaptation in force.
    rsu_beam=int,
    vehicle_beam=int,
    cqi_db=float,
    olla_offset_db=float,
    mcs=int,
    planned_bps=float,  # the rate of its next slot
    # The true channel, which is found again for each step and each change of pair.
    step=int,  # for which it was found; -1 if it is out of date
    snr=float,
    best_snr=float,
    capacity=float,  # log2(1 + snr)
    best_capacity=float,
    gap_db=float,  # from `snr` to `best_snr`
    interference=float,  # over the noise, averaged over its data slots
    last_interference=float,  # in the latest of them
    # The scheduler's memory.
    last_turn_ns=int,
    turn_ns=int,  # the data time that it has had of its next turn
    average_bps=float,
    # The packet queue, a ring.
    next_arrival=int,  # the range of this block's packets that have yet to arrive
    end_arrival=int,
    head=int,
    packets=int,
    queued_bits=int,
    unfinished_bits=int,  # sent of the first packet, and not yet counted as it may be dropped
    # For the metrics.
    interval_slots=int,  # of the running alignment interval
    interval_stable_ns=int,  # its data time on a stable beam
    in_outage=bool,  # by its SNR alone
    aligned=bool,  # its pair is as good as the best narrow one
    stable=bool,  # its beam still holds
    blocked=bool,  # the direct line is cut
    has_worked=bool,  # it has been out of outage at this RSU
    failed_blocked=bool,  # the present outage began with the direct line cut
)

# Sums over one visit, since the warm-up.
LINK_COUNTERS = record(
    slots=int,
    outage_slots=int,
    blockage_slots=int,  # in outage on the best pair too
    interfered_slots=int,  # in outage only by interference
    aligned_slots=int,
    backlog_slots=int,  # with packets queued
    data_slots=int,  # in which it was sent a block
    block_errors=int,
    data_ns=int,
    bits=int,  # delivered
    capacity_bits=int,  # that its good blocks could have held
    loss_overhead_bits=int,  # that its airtime could have carried but for each cause
    loss_beam_bits=int,
    loss_rate_bits=int,
    harmful_overhead_bits=int,  # those three when its RSU last dropped a packet
    harmful_beam_bits=int,
    harmful_rate_bits=int,
    switches=int,  # changes of pair
    failures=int,  # entries into outage
    blockages=int,  # those with the direct line cut
    blockage_outage_slots=int,  # the length of those outages
    intervals=int,  # finished alignment intervals
    stability=float,  # the sum of their shares of stable data time
    capacity=float,  # sums over slots of the fields of UE_STATE
    best_capacity=float,
    gap_db=float,
    offered_bits=int,
    carried_bits=int,  # the part that the warm-up left queued
    dropped_bits=int,
    delivered_packets=int,
    dropped_packets=int,
    latency_ns=int,  # summed over delivered packets
)

# The airtime of an RSU, or of one UE under `airtime: per_link`.
LEDGER = record(
    bookings=int,  # how many are not yet over
    first_member=int,  # the range of its UEs in `members`
    end_member=int,
    downlink_ns=int,  # of the running slot
    data_ns=int,  # the part of that which control leaves free
    scheduled=int,  # the UE that is sent data in it, or -1
    is_open=bool,
    has_dropped=bool,  # a packet, since the last slot
)
BOOKING = record(start_ns=int, end_ns=int, use=int, policy_index=int)
PACKET = record(time_ns=int, bits=int)


class MacState(NamedTuple):
    """One copy of the airtime, and the UEs that share it."""

    configs: np.ndarray  # MAC_CONFIG[1]
    schemes: np.ndarray  # SCHEME[MCS]
    ues: np.ndarray  # UE_STATE[UE]
    counters: np.ndarray  # LINK_COUNTERS[UE]
    members: np.ndarray  # the UEs present, sorted by ledger
    ledgers: np.ndarray  # LEDGER[RSU, or UE]
    bookings: np.ndarray  # BOOKING[ledger, n], in time order; none overlap
    spent_ns: np.ndarray  # [policy, use]; idle time stands under policy 0
    queues: np.ndarray  # PACKET[UE, n]
    latencies: np.ndarray  # [policy, bin]: delivered packets
