"""Counting for the metrics. It sees the true channel, and changes nothing that a link does."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import fixed_kernel, inlined
from netsim.network.mac.link_adaptation import exact_bps, exact_mcs
from netsim.network.mac.state import IN_ACCESS, IN_HANDOVER, IN_RECOVERY, NO_BEAM, MacState
from netsim.radio.power import PathArrays, lobe_error_rad, strongest_path

SAME_SNR = 1 - 1e-4  # float32 sums of one pair can differ by rounding
_STABLE_SHARE = 0.1  # an array's beam holds while it is within 10 dB of the best pair
_GAP_FLOOR = 0.01  # SNRs count as −20 dB at least in the gap to the best pair


@inlined
def bits_in(rate_bps: float, data_ns: float) -> int:
    return int(rate_bps * data_ns * 1e-9 + 0.5)


@inlined
def judge_pair(config: Any, arrays: PathArrays, channel: Any, ue: Any, counters: Any) -> None:
    """Note how good a UE's pair is, after its SNR has changed."""
    ue.stable = False
    if ue.rsu_beam != NO_BEAM and channel.count:
        beam = arrays.beams[2 * ue.rsu_beam]
        if beam.columns:
            ue.stable = ue.snr >= max(_STABLE_SHARE * channel.best_snr, config.outage_snr)
        else:
            error_rad = lobe_error_rad(arrays, beam, strongest_path(arrays, channel))
            ue.stable = error_rad <= beam.half_width_rad
    ue.best_snr, ue.blocked = channel.best_snr, channel.sight != 0
    ue.capacity, ue.best_capacity = math.log2(1 + ue.snr), math.log2(1 + ue.best_snr)
    ue.gap_db = 10 * math.log10(max(ue.best_snr, _GAP_FLOOR) / max(ue.snr, _GAP_FLOOR))
    ue.aligned = ue.snr > 0 and ue.snr >= SAME_SNR * channel.narrow_snr
    was_in_outage, ue.in_outage = ue.in_outage, ue.snr < config.outage_snr
    if ue.in_outage and not was_in_outage and ue.has_worked:
        ue.failed_blocked = ue.blocked
        counters.failures += 1
        counters.blockages += ue.blocked
    if not ue.in_outage:
        ue.has_worked, ue.failed_blocked = True, False


@inlined
def count_slot(config: Any, ue: Any, counters: Any, data_ns: int) -> None:
    """Count a slot for a UE, whether or not it is scheduled."""
    counters.slots += 1
    counters.aligned_slots += ue.aligned
    counters.backlog_slots += ue.packets > 0
    counters.capacity += ue.capacity
    counters.best_capacity += ue.best_capacity
    counters.gap_db += ue.gap_db
    if ue.in_outage:
        counters.outage_slots += 1
        is_blocked = ue.best_snr < config.outage_snr
        counters.blockage_slots += is_blocked
        if ue.waiting_for and not is_blocked:
            counters.access_slots += ue.waiting_for == IN_ACCESS
            counters.handover_slots += ue.waiting_for == IN_HANDOVER
            counters.recovery_slots += ue.waiting_for == IN_RECOVERY
        counters.blockage_outage_slots += ue.failed_blocked
    elif ue.snr < config.outage_snr * (1 + ue.last_interference):
        counters.outage_slots += 1
        counters.interfered_slots += 1
    ue.interval_slots += 1
    ue.interval_stable_ns += data_ns * ue.stable


@inlined
def _exact_bits(mac: MacState, snr: float, interference: float, data_ns: float) -> int:
    return bits_in(exact_bps(mac.configs[0], mac.schemes, snr / (1 + interference)), data_ns)


@inlined
def _grant_bits(mac: MacState, snr: float, interference: float, grant: Any) -> int:
    if not mac.configs[0].is_coded:
        return _exact_bits(mac, snr, interference, grant.data_ns)
    mcs = exact_mcs(mac.schemes, snr / (1 + interference))
    return mac.blocks[mcs, grant.symbols].bits if mcs >= 0 else 0


@inlined
def count_grant(mac: MacState, grant: Any, bits: int) -> None:
    """Count a grant that got `bits` through, and what a better pair or rate would have added."""
    ue, counters = mac.ues[grant.row], mac.counters[grant.row]
    exact_bits = _grant_bits(mac, ue.snr, ue.last_interference, grant)
    counters.loss_beam_bits += (
        _grant_bits(mac, ue.best_snr, ue.last_interference, grant) - exact_bits
    )
    counters.loss_rate_bits += exact_bits - bits
    counters.data_ns += grant.data_ns
    if bits and grant.symbols < grant.free_symbols:
        bits = max(bits, mac.blocks[ue.mcs, grant.free_symbols].bits)
    counters.capacity_bits += bits
    if bits and ue.arrived_ns >= 0:
        counters.first_data, counters.first_data_ns = 1, grant.end_ns - ue.arrived_ns
        ue.arrived_ns = -1


@inlined
def count_missed_turn(mac: MacState, ue_index: int, data_ns: int) -> None:
    """Count a slot that went to a UE with no beam."""
    ue = mac.ues[ue_index]
    mac.counters[ue_index].loss_beam_bits += _exact_bits(mac, ue.best_snr, ue.interference, data_ns)


@inlined
def count_unused_slot(mac: MacState, ledger: Any, share_ns: int) -> None:
    """Count a slot that stayed empty for the UEs that had data and no beam."""
    for ue_index in mac.members[ledger.first_member : ledger.end_member]:
        ue = mac.ues[ue_index]
        if ue.rsu_beam == NO_BEAM and (ue.full_buffer or ue.packets):
            count_missed_turn(mac, ue_index, share_ns)


@inlined
def count_overhead(mac: MacState, ledger: Any, window: Any, backlogged: int) -> None:
    """Count what the slot's control time would have carried, shared among the UEs with data."""
    share_ns = (window.length_ns - window.data_ns) / backlogged
    for ue_index in mac.members[ledger.first_member : ledger.end_member]:
        ue = mac.ues[ue_index]
        if ue.full_buffer or ue.packets:
            lost_bits = _exact_bits(mac, ue.best_snr, ue.interference, share_ns)
            mac.counters[ue_index].loss_overhead_bits += lost_bits


@inlined
def forget_harmless_losses(mac: MacState, ledger: Any, window: Any, backlogged: int) -> None:
    """Lost capacity did no harm if all queues empty again before any packet is dropped."""
    for ue_index in mac.members[ledger.first_member : ledger.end_member]:
        counters = mac.counters[ue_index]
        if window.has_dropped:
            counters.harmful_overhead_bits = counters.loss_overhead_bits
            counters.harmful_beam_bits = counters.loss_beam_bits
            counters.harmful_rate_bits = counters.loss_rate_bits
        elif not backlogged:
            counters.loss_overhead_bits = counters.harmful_overhead_bits
            counters.loss_beam_bits = counters.harmful_beam_bits
            counters.loss_rate_bits = counters.harmful_rate_bits
    window.has_dropped = False


@fixed_kernel
def close_interval(ues: np.ndarray, counters: np.ndarray, ue_index: int, slot_ns: int) -> None:
    """End a UE's alignment interval, and count its share of stable data time."""
    ue = ues[ue_index]
    if ue.interval_slots:
        counters[ue_index].intervals += 1
        counters[ue_index].stability += ue.interval_stable_ns / (ue.interval_slots * slot_ns)
    ue.interval_slots = ue.interval_stable_ns = 0
