"""The records that the slot kernels work on. `Mac` owns them.

A served vehicle is a UE. It holds one row of the per-UE arrays, its `ue_index`, for its visit.
Where there is uplink traffic, that has the row `ue_index + most_ues`, which follows the same beams.
"""

from typing import NamedTuple

import numpy as np

USES = PILOT, FEEDBACK, OTHER, DATA, IDLE = range(5)  # of airtime
USE_NAMES = "pilot", "feedback", "other", "data", "idle"
DOWNLINK, UPLINK = range(2)
DIRECTION_NAMES = "down", "up"
# What a UE is waiting for, which names the cause of its outage.
CONNECTED, IN_ACCESS, IN_HANDOVER, IN_RECOVERY = range(4)
FREE, AWAITING_ACK, DUE = range(3)  # the states of a HARQ process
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
    most_ues=int,
    directions=int,  # 2 if there is uplink traffic
    bandwidth_hz=float,
    outage_snr=float,  # a link below this SINR is in outage
    olla_up_db=float,  # these three as in McsTable
    olla_down_db=float,
    olla_most_db=float,
    slot_weight=float,  # of one whole slot in a UE's average rate
    best_beam=bool,  # a bound: every UE is given its best pair for free
    exact_rate=bool,  # the rate follows the true SINR, so no block is lost
    interference=bool,
    # The uplink's power control.
    uplink_gain=float,  # its SNR at the most power over the downlink's
    backoff=float,  # the share of that power that data may have
    target_snr=float,
    compensation=float,
    # NR's data channel. All this is zero for other rates.
    is_coded=bool,
    error_key=int,  # of the draws of block errors
    receiver_loss=float,  # these three as ratios
    estimation_noise=float,
    evm_power=float,
    least_symbols=int,  # that carry any data
    most_transmissions=int,
    most_combining=float,  # what all of those gain at the lowest MCS, as a ratio
    ack_ns=int,  # N1
    grant_ns=int,  # N2
    scheduling_ns=int,
    decode_ns=int,
    request_periods=int,  # TDD periods between scheduling request occasions
    configured_period_ns=int,  # 0 for no configured grants
    configured_symbols=int,
    # NR's control plane. All this is zero for other ones.
    control_fails=bool,  # grants and acknowledgements fail by their SINR
    grant_threshold=float,  # the SINRs at which 10% of them do
    ack_threshold=float,
)

UE_STATE = record(
    vehicle=int,  # its number in the world's tracks
    policy_index=int,
    rsu=int,  # the serving one
    waiting_for=int,  # CONNECTED, or the procedure that it is in
    is_uplink=bool,
    full_buffer=bool,
    link_index=int,  # in the channel block, of its link to that RSU
    first_link=int,  # and the range of its links to all RSUs
    end_link=int,
    # The latest orders, which apply from the first slot whose data starts at or after `pending_ns`.
    pending_ns=int,
    pending_rsu_beam=int,
    pending_vehicle_beam=int,
    pending_cqi_db=float,
    level_db=float,  # the last L1 report, on the sweeps' scale; under NR the CQI is coarser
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
    uplink_gain=float,  # MAC_CONFIG's, for the power of its own RSU
    capacity=float,  # log2(1 + snr)
    best_capacity=float,
    gap_db=float,  # from `snr` to `best_snr`
    power_share=float,  # uplink: of the most power
    interference=float,  # over the noise, averaged over its data slots
    last_interference=float,  # in the latest of them
    # The scheduler's memory.
    last_turn_ns=int,
    turn_ns=int,  # the data time that it has had of its next turn
    average_bps=float,
    priority=float,  # in the running slot
    # The packet queue, a ring.
    next_arrival=int,  # the range of this block's packets that have yet to arrive
    end_arrival=int,
    head=int,
    packets=int,
    queued_bits=int,
    unfinished_bits=int,  # sent of the first packet, and not yet counted as it may be dropped
    # Places in the stream of all bits ever queued.
    head_bit=int,  # all before it are delivered or dropped
    sent_bit=int,  # all before it have been put in a block
    known_bit=int,  # uplink: the RSU knows of all before it
    # HARQ, and the uplink's grants.
    busy=int,  # processes that are not FREE
    due=int,  # and those that are DUE
    feedback_ns=int,  # when the next acknowledgement can be acted on
    first_report=int,  # the ring of buffer reports on their way
    reports=int,
    configured_ns=int,  # its next configured grant
    # For the metrics.
    arrived_ns=int,  # -1 once it has had data, or if it was there from the start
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
    access_slots=int,  # in outage, though not on the best pair, while in each procedure
    handover_slots=int,
    recovery_slots=int,
    aligned_slots=int,
    backlog_slots=int,  # with packets queued
    blocks=int,  # first transmissions
    block_errors=int,  # of those
    retransmissions=int,
    lost_blocks=int,  # that the last transmission did not save
    first_data=int,  # 1 if it arrived during the run and has had data
    first_data_ns=int,  # from its arrival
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
    paced_ns=int,  # what a booking that ran out of rows has had of the slot that it stopped in
    first_member=int,  # the range of its UEs in `members`
    end_member=int,
    is_open=bool,
)
BOOKING = record(
    start_ns=int,
    end_ns=int,
    use=int,
    policy_index=int,
    sender=int,  # for interference: the RSU's beam, or on the uplink the UE; -1 disturbs nobody
    is_uplink=bool,
)
# One direction's part of a ledger's latest slot that had any.
WINDOW = record(
    length_ns=int,
    data_ns=int,  # what control leaves free
    control_ns=int,  # the part that disturbs other cells
    control_sender=int,  # as in BOOKING
    grants=int,
    has_dropped=bool,  # a packet, since the last slot
)
GRANT = record(
    row=int,  # the UE's, in this direction
    process=int,  # the HARQ process to repeat, or -1 for a new block
    symbols=int,
    free_symbols=int,  # that it could have had
    is_configured=bool,  # so it needs no DCI
    data_ns=int,
    end_ns=int,
)
HARQ_PROCESS = record(
    state=int,
    start_bit=int,  # the bits of the stream that it has to deliver
    end_bit=int,
    block_end_bit=int,  # where its present block ends, which after a failure may be sooner
    mcs=int,
    symbols=int,
    transmissions=int,
    energy=float,  # the receiver's soft buffer: the sum of the SINRs so far
    energy_squared=float,  # and of their squares
    feedback_ns=int,
    measured_db=float,  # uplink: the SINR on its DMRS
    is_decoded=bool,
    is_answered=bool,  # the sender heard an ACK or a NACK
)
BUFFER_REPORT = record(grant_ns=int, known_bit=int)  # from when a grant can follow, and up to where
PACKET = record(time_ns=int, bits=int, due_ns=int)


class MacState(NamedTuple):
    """One copy of the airtime, and the UEs that share it."""

    configs: np.ndarray  # MAC_CONFIG[1]
    schemes: np.ndarray  # SCHEME[MCS]
    blocks: np.ndarray  # TRANSPORT_BLOCK[MCS, symbols]
    cqi_levels_db: np.ndarray  # the least SINR of each of NR's CQIs
    ues: np.ndarray  # UE_STATE[UE]
    counters: np.ndarray  # LINK_COUNTERS[UE]
    members: np.ndarray  # the UEs present, sorted by ledger
    ledgers: np.ndarray  # LEDGER[RSU, or UE]
    neighbours: np.ndarray  # [RSU, n]: the others whose UEs it may hear, in order, and then -1
    bookings: np.ndarray  # BOOKING[ledger, n], in time order; none overlap
    windows: np.ndarray  # WINDOW[ledger, direction]
    grants: np.ndarray  # GRANT[ledger, direction, n]
    processes: np.ndarray  # HARQ_PROCESS[UE, n]
    buffer_reports: np.ndarray  # BUFFER_REPORT[UE, n]
    spent_ns: np.ndarray  # [policy, use]; idle time stands under policy 0
    queues: np.ndarray  # PACKET[UE, n]
    latencies: np.ndarray  # [direction, policy, bin]: delivered packets
