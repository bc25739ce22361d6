"""The data slots of all RSUs of one network, played one by one in a compiled loop.

The outcome does not depend on how a stretch of slots is cut into calls.
"""

from typing import Any

import numpy as np

from netsim.base.jit import fixed_kernel, helper, inlined
from netsim.network.mac.airtime import direction_ns, spend_slot
from netsim.network.mac.counters import (
    bits_in,
    count_grant,
    count_overhead,
    count_slot,
    count_unused_slot,
    forget_harmless_losses,
    judge_pair,
)
from netsim.network.mac.grants import grant_slot, priority
from netsim.network.mac.harq import deliver_in_order, send_block, take_feedback
from netsim.network.mac.interference import at_rsu, at_vehicle
from netsim.network.mac.link_adaptation import exact_bps, select_mcs, update_olla
from netsim.network.mac.orders import apply_pending
from netsim.network.mac.queues import admit, expire, serve
from netsim.network.mac.state import DATA, DOWNLINK, IDLE, NO_BEAM, UPLINK, MacState
from netsim.network.mac.uplink import follow_downlink, update_requests
from netsim.radio.phy.block_errors import is_block_error
from netsim.radio.power import PathArrays, pair_snr

_INTERFERENCE_WEIGHT = 1 / 16
_ROUNDING_NS = 100  # symbols are not whole nanoseconds


@fixed_kernel
def advance_slots(
    mac: MacState,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    down_arrivals: np.ndarray,
    up_arrivals: np.ndarray,
    first_slot: int,
    end_slot: int,
) -> None:
    """Play the slots from `first_slot` until before `end_slot`, all within one channel block."""
    config = mac.configs[0]
    for slot in range(first_slot, end_slot):
        step, start_ns = slot // config.slots_per_step, slot * config.slot_ns
        now = channels[:, step - config.first_step]
        # Every RSU chooses before any sends, since each one's beam disturbs the others.
        for index in range(len(mac.ledgers)):
            if mac.ledgers[index].is_open:
                _update_ues(mac, arrays, now, index, step, spend_slot(mac, index, start_ns))
                for direction in range(config.directions):
                    _schedule(mac, index, direction, start_ns)
        for direction in range(config.directions):
            has_time = direction_ns(config, direction, start_ns) > 0
            arrivals = up_arrivals if direction == UPLINK else down_arrivals
            prepared_ns = start_ns + config.slot_ns - config.scheduling_ns
            for index in range(len(mac.ledgers)):
                ledger, window = mac.ledgers[index], mac.windows[index, direction]
                for number in range(window.grants if has_time and ledger.is_open else 0):
                    _send(mac, arrays, now, rsus, mac.grants[index, direction, number], window)
                for member in range(ledger.first_member, ledger.end_member if len(arrivals) else 0):
                    row = mac.members[member] + direction * config.most_ues
                    window.has_dropped |= admit(mac, row, arrivals, prepared_ns)


@inlined
def _update_ues(
    mac: MacState, arrays: PathArrays, channels: np.ndarray, index: int, step: int, data_ns: int
) -> None:
    """Put in force the orders that came by `data_ns`, and find the SNRs that have changed."""
    config, ledger = mac.configs[0], mac.ledgers[index]
    for member in range(ledger.first_member, ledger.end_member):
        ue_index = mac.members[member]
        ue = mac.ues[ue_index]
        if ue.pending_ns > data_ns and ue.step == step:
            continue
        if ue.pending_ns <= data_ns:
            apply_pending(config, ue)
        if ue.step != step:
            ue.step = step
            _update_channel(config, arrays, channels[ue.link_index], ue, mac.counters[ue_index])
        select_mcs(config, mac.schemes, ue)
        if config.directions > 1:
            follow_downlink(config, ue, mac.ues[ue_index + config.most_ues])
            select_mcs(config, mac.schemes, mac.ues[ue_index + config.most_ues])


@helper
def _update_channel(config: Any, arrays: PathArrays, channel: Any, ue: Any, counters: Any) -> None:
    """Find a UE's true SNR after a change of channel or pair."""
    if config.best_beam and ue.pending_rsu_beam != NO_BEAM:
        best = np.int64(channel.best_rsu_beam), np.int64(channel.best_vehicle_beam)
        counters.switches += ue.rsu_beam != NO_BEAM and best != (ue.rsu_beam, ue.vehicle_beam)
        ue.rsu_beam, ue.vehicle_beam = best
    if ue.rsu_beam == NO_BEAM or not channel.count:
        ue.snr = 0.0
    elif config.best_beam:
        ue.snr = channel.best_snr
    else:
        ue.snr = pair_snr(arrays, channel, ue.rsu_beam, ue.vehicle_beam)
    ue.uplink_gain = config.uplink_gain / channel.rsu_power
    judge_pair(config, arrays, channel, ue, counters)


@inlined
def _schedule(mac: MacState, index: int, direction: int, start_ns: int) -> None:
    """Bring one direction's queues and HARQ up to date, and grant its data time."""
    config, ledger, window = mac.configs[0], mac.ledgers[index], mac.windows[index, direction]
    length_ns, end_ns = direction_ns(config, direction, start_ns), start_ns + config.slot_ns
    open_ns = start_ns if direction == DOWNLINK else end_ns - length_ns
    data_ns, backlogged, has_queues = window.data_ns if length_ns else 0, 0, False
    kept = 1 - config.slot_weight * data_ns / config.slot_ns
    soonest_ns = start_ns + config.decode_ns if config.is_coded else end_ns  # for a delivery
    for member in range(ledger.first_member, ledger.end_member):
        row = mac.members[member] + direction * config.most_ues
        ue = mac.ues[row]
        if not ue.full_buffer:
            has_queues = True
            if expire(mac, row, soonest_ns):
                window.has_dropped = True
                if config.is_coded:  # later packets may have waited only for those
                    deliver_in_order(mac, row, soonest_ns)
            if config.is_coded and ue.is_uplink and length_ns:
                update_requests(mac, row, open_ns, end_ns)
        count_slot(config, ue, mac.counters[row], data_ns)
        backlogged += ue.full_buffer or ue.packets > 0
        if data_ns:
            if ue.feedback_ns <= open_ns + _ROUNDING_NS:
                take_feedback(mac, row, open_ns + _ROUNDING_NS)
            ue.priority = priority(mac, row, start_ns)
            ue.average_bps *= kept
    if direction == DOWNLINK:
        if has_queues:
            forget_harmless_losses(mac, ledger, window, backlogged)
        if backlogged and data_ns < length_ns:
            count_overhead(mac, ledger, window, backlogged)
    if data_ns:
        grant_slot(mac, index, direction, start_ns, open_ns + length_ns)
        if config.is_coded and backlogged and direction == DOWNLINK and not window.grants:
            count_unused_slot(mac, ledger, data_ns // backlogged)


@inlined
def _send(
    mac: MacState,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    grant: Any,
    window: Any,
) -> None:
    """Use a grant, at the SINR that the other cells leave."""
    config, ue, interference = mac.configs[0], mac.ues[grant.row], 0.0
    if config.interference and ue.is_uplink:
        interference = at_rsu(mac, arrays, channels, rsus, ue.rsu, ue.rsu_beam)
    elif config.interference:
        interference = at_vehicle(mac, arrays, channels, rsus, ue, ue.vehicle_beam)
    ue.interference += _INTERFERENCE_WEIGHT * (interference - ue.interference)
    ue.last_interference, sinr = interference, ue.snr / (1 + interference)
    if config.is_coded:
        bits = send_block(mac, grant, window, sinr)
    else:
        bits = _send_plain(mac, grant, sinr)
    count_grant(mac, grant, bits)
    mac.spent_ns[ue.policy_index, DATA] += grant.data_ns
    mac.spent_ns[0, IDLE] -= grant.data_ns


@inlined
def _send_plain(mac: MacState, grant: Any, sinr: float) -> int:
    """Without NR's HARQ: the outcome is known at once, and lost bits stay queued."""
    config, ue, counters = mac.configs[0], mac.ues[grant.row], mac.counters[grant.row]
    if config.exact_rate:
        bits = bits_in(exact_bps(config, mac.schemes, sinr), grant.data_ns)
    else:
        is_error = is_block_error(mac.schemes[ue.mcs], sinr)
        bits = 0 if is_error else bits_in(ue.planned_bps, grant.data_ns)
        counters.block_errors += is_error
        update_olla(config, ue, is_error)
        select_mcs(config, mac.schemes, ue)
    counters.blocks += 1
    if ue.full_buffer:
        counters.bits += bits
    else:
        serve(mac, grant.row, bits, grant.end_ns)
        ue.sent_bit = ue.head_bit
    return bits
