"""The data slots of all RSUs of one network, played one by one in a compiled loop.

The outcome does not depend on how a stretch of slots is cut into calls.
"""

import math
from typing import Any

import numpy as np

from netsim.base.jit import call_address, fixed_kernel, helper, inlined
from netsim.network.mac.airtime import spend_slot
from netsim.network.mac.counters import (
    bits_in,
    count_block,
    count_missed_turn,
    count_overhead,
    count_slot,
    forget_harmless_losses,
    judge_pair,
)
from netsim.network.mac.link_adaptation import exact_bps, select_mcs, update_olla
from netsim.network.mac.orders import apply_pending
from netsim.network.mac.queues import admit, expire, serve
from netsim.network.mac.state import DATA, IDLE, NO_BEAM, MacState
from netsim.radio.phy.block_errors import is_block_error
from netsim.radio.power import PathArrays, pair_snr

_INTERFERENCE_WEIGHT = 1 / 16


@fixed_kernel
def advance_slots(
    mac: MacState,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    arrivals: np.ndarray,
    first_slot: int,
    end_slot: int,
) -> None:
    """Play the slots from `first_slot` until before `end_slot`, all within one channel block."""
    config = mac.configs[0]
    for slot in range(first_slot, end_slot):
        step, start_ns = slot // config.slots_per_step - config.first_step, slot * config.slot_ns
        # Every RSU chooses before any sends, since each one's beam disturbs the others.
        for index in range(len(mac.ledgers)):
            mac.ledgers[index].scheduled = -1
            if mac.ledgers[index].is_open:
                _schedule(mac, arrays, channels, index, step, start_ns)
        end_ns = start_ns + config.slot_ns
        for ledger in mac.ledgers:
            if ledger.scheduled >= 0:
                ue, interference = mac.ues[ledger.scheduled], 0.0
                if config.interference:
                    interference = _interference(mac, arrays, channels, rsus, ue, step)
                _send_block(mac, ledger.scheduled, ledger.data_ns, interference, end_ns)
            if not config.full_buffer:
                for ue_index in mac.members[ledger.first_member : ledger.end_member]:
                    ledger.has_dropped |= admit(mac, ue_index, arrivals, end_ns)


@inlined
def _schedule(
    mac: MacState, arrays: PathArrays, channels: np.ndarray, index: int, step: int, start_ns: int
) -> None:
    """Charge one ledger's slot, bring its UEs up to date, and choose which is sent data."""
    config, ledger = mac.configs[0], mac.ledgers[index]
    free_ns = spend_slot(mac, index, start_ns)
    highest, backlogged = -math.inf, 0
    # Slots differ in length, so a turn and the average rate go by airtime and not by slots.
    weight = config.slot_weight * ledger.data_ns / config.slot_ns
    for member in range(ledger.first_member, ledger.end_member):
        ue_index = mac.members[member]
        ue, counters = mac.ues[ue_index], mac.counters[ue_index]
        if ue.pending_ns <= free_ns:
            apply_pending(config, ue)
            select_mcs(config, mac.schemes, ue)
        if ue.step != config.first_step + step:
            ue.step = config.first_step + step
            _update_channel(config, arrays, channels[ue.link_index, step], ue, counters)
            select_mcs(config, mac.schemes, ue)
        if not config.full_buffer:
            ledger.has_dropped |= expire(mac, ue_index, start_ns + config.slot_ns)
        count_slot(config, ue, counters, ledger.data_ns)
        backlogged += config.full_buffer or ue.packets > 0
        if ledger.data_ns:
            priority = _priority(mac, ue_index, start_ns)
            ue.average_bps *= 1 - weight
            if priority > highest:
                ledger.scheduled, highest = ue_index, priority
    if not config.full_buffer:
        forget_harmless_losses(mac, ledger, backlogged)
    if backlogged and ledger.data_ns < ledger.downlink_ns:
        count_overhead(mac, ledger, backlogged)
    if ledger.scheduled >= 0:
        ue = mac.ues[ledger.scheduled]
        ue.turn_ns += ledger.data_ns
        if ue.turn_ns >= config.slot_ns:
            ue.last_turn_ns, ue.turn_ns = start_ns, ue.turn_ns - config.slot_ns
        ue.average_bps += weight * max(ue.planned_bps, 1.0)
        if ue.rsu_beam == NO_BEAM:
            count_missed_turn(mac, ledger.scheduled, ledger.data_ns)
            ledger.scheduled = -1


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
    judge_pair(config, arrays, channel, ue, counters)


@inlined
def _priority(mac: MacState, ue_index: int, now_ns: int) -> float:
    """What the scheduler makes of a UE; minus infinity if it has nothing to be sent."""
    config, ue = mac.configs[0], mac.ues[ue_index]
    queued_bits, oldest_s = math.inf, 0.0
    if not config.full_buffer:
        if ue.packets == 0:
            return -math.inf
        queued_bits = float(ue.queued_bits)
        oldest_s = (now_ns - mac.queues[ue_index, ue.head].time_ns) * 1e-9
    waited_s = (now_ns - ue.last_turn_ns) * 1e-9
    inputs = waited_s, max(ue.planned_bps, 1.0), ue.average_bps, queued_bits, oldest_s
    return call_address(config.scheduler, inputs)


@inlined
def _interference(
    mac: MacState, arrays: PathArrays, channels: np.ndarray, rsus: np.ndarray, ue: Any, step: int
) -> float:
    """The power of the other RSUs' data beams through the UE's own beam, over the noise."""
    power = 0.0
    for link_index in range(ue.first_link, ue.end_link):
        other, channel = mac.ledgers[rsus[link_index]], channels[link_index, step]
        if link_index != ue.link_index and other.scheduled >= 0 and channel.count:
            snr = pair_snr(arrays, channel, mac.ues[other.scheduled].rsu_beam, ue.vehicle_beam)
            power += snr * other.data_ns / other.downlink_ns
    return power


@inlined
def _send_block(
    mac: MacState, ue_index: int, data_ns: int, interference: float, end_ns: int
) -> None:
    """Send one slot's data to a UE at its MCS, and let the outer loop learn from the outcome."""
    config, ue = mac.configs[0], mac.ues[ue_index]
    sinr, is_error = ue.snr / (1 + interference), False
    ue.interference += _INTERFERENCE_WEIGHT * (interference - ue.interference)
    ue.last_interference = interference
    if config.exact_rate:
        bits = bits_in(exact_bps(config, mac.schemes, sinr), data_ns)
    else:
        is_error = is_block_error(mac.schemes[ue.mcs], sinr)
        bits = 0 if is_error else bits_in(ue.planned_bps, data_ns)
        update_olla(config, ue, is_error)
        select_mcs(config, mac.schemes, ue)
    count_block(mac, ue_index, bits, is_error, data_ns)
    mac.spent_ns[ue.policy_index, DATA] += data_ns
    mac.spent_ns[0, IDLE] -= data_ns
    if config.full_buffer:
        mac.counters[ue_index].bits += bits
    else:
        serve(mac, ue_index, bits, end_ns)
