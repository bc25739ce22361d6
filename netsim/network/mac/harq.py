"""HARQ: NR's transport blocks are sent, combined, acknowledged and repeated.

A block that all its transmissions fail to deliver is sent anew at the current MCS, as RLC's
acknowledged mode would. One whose acknowledgement is never heard is repeated without end, and so
holds its process. Packets are delivered in order.
"""

import math
from typing import Any

from netsim.base.draws import happens
from netsim.base.jit import helper, inlined
from netsim.base.units import NEVER_NS
from netsim.network.mac.airtime import next_in
from netsim.network.mac.link_adaptation import exact_mcs, select_mcs, update_olla
from netsim.network.mac.queues import serve
from netsim.network.mac.state import AWAITING_ACK, DUE, FREE, UPLINK, MacState
from netsim.network.mac.uplink import granted_ns, is_heard, report_buffer
from netsim.radio.phy.block_errors import block_error_rate, control_error_rate, with_evm
from netsim.radio.phy.nr import SYMBOL_NS

_GRANT_DRAW, _BLOCK_DRAW, _ACK_DRAW = range(3)


@inlined
def oldest_due(mac: MacState, row: int) -> int:
    """The process with the earliest bits among those that wait to be sent again, or -1."""
    found = -1
    if mac.ues[row].due:
        for index, process in enumerate(mac.processes[row]):
            if process.state == DUE and (
                found < 0 or process.start_bit < mac.processes[row, found].start_bit
            ):
                found = index
    return found


@helper
def take_feedback(mac: MacState, row: int, now_ns: int) -> None:
    """Act on the acknowledgements that have come in time for a block that starts at `now_ns`."""
    config, ue = mac.configs[0], mac.ues[row]
    ue.feedback_ns = NEVER_NS
    for process in mac.processes[row]:
        if process.state != AWAITING_ACK:
            continue
        if process.feedback_ns > now_ns:
            ue.feedback_ns = min(ue.feedback_ns, process.feedback_ns)
            continue
        # Silence says nothing of the MCS.
        if process.transmissions == 1 and process.is_answered and not config.exact_rate:
            update_olla(config, ue, not process.is_decoded)
            if ue.is_uplink:
                ue.cqi_db = process.measured_db
        if process.is_decoded and process.is_answered:
            process.start_bit, process.transmissions = process.block_end_bit, 0
        elif not process.is_decoded and process.transmissions >= config.most_transmissions:
            mac.counters[row].lost_blocks += 1
            process.transmissions = 0
        if ue.full_buffer:
            is_done = process.transmissions == 0
        elif process.transmissions:
            is_done = process.end_bit <= ue.head_bit and not process.is_decoded  # it has expired
        else:
            is_done = process.end_bit <= max(process.start_bit, ue.head_bit)
        process.is_decoded &= process.transmissions > 0
        process.state = FREE if is_done else DUE
        ue.busy -= is_done
        ue.due += not is_done
    select_mcs(config, mac.schemes, ue)


@inlined
def _load(mac: MacState, grant: Any, mcs: int) -> Any:
    """The process of a grant. A new block is filled from the queue, or from one that failed."""
    ue, index = mac.ues[grant.row], grant.process
    if index >= 0:
        ue.due -= 1
    else:
        index = 0
        while mac.processes[grant.row, index].state != FREE:
            index += 1
        ue.busy += 1
    process = mac.processes[grant.row, index]
    if process.state == FREE or not process.transmissions:
        bits = mac.blocks[mcs, grant.symbols].bits
        if process.state == FREE:
            unsent_bits = bits if ue.full_buffer else ue.head_bit + ue.queued_bits - ue.sent_bit
            process.start_bit = ue.sent_bit
            process.end_bit = ue.sent_bit = ue.sent_bit + min(bits, unsent_bits)
        process.start_bit = min(max(process.start_bit, ue.head_bit), process.end_bit)
        process.block_end_bit = min(process.start_bit + bits, process.end_bit)
        process.mcs, process.symbols, process.transmissions = mcs, grant.symbols, 0
        process.energy, process.energy_squared, process.is_decoded = 0.0, 0.0, False
    process.state = AWAITING_ACK
    process.transmissions += 1
    return process


@inlined
def deliver_in_order(mac: MacState, row: int, at_ns: int) -> bool:
    """Pass on all bits before the first that is still missing. True if a packet came too late."""
    ue = mac.ues[row]
    until_bit = ue.sent_bit
    for process in mac.processes[row]:
        missing_bit = process.block_end_bit if process.is_decoded else process.start_bit
        if process.state != FREE and max(missing_bit, ue.head_bit) < process.end_bit:
            until_bit = min(until_bit, missing_bit)
    return until_bit > ue.head_bit and serve(mac, row, until_bit - ue.head_bit, at_ns)


@inlined
def send_block(mac: MacState, grant: Any, window: Any, sinr: float) -> int:
    """Send a transport block on a grant; returns its size if this transmission delivered it."""
    config, ue, counters = mac.configs[0], mac.ues[grant.row], mac.counters[grant.row]
    down = mac.ues[grant.row % config.most_ues]
    # A sender that knows the SINR loses no block. Below the lowest MCS it too relies on repeats.
    sure_mcs = exact_mcs(mac.schemes, sinr) if config.exact_rate else -1
    process = _load(mac, grant, max(sure_mcs, 0) if config.exact_rate else ue.mcs)
    block, was_decoded = mac.blocks[process.mcs, process.symbols], process.is_decoded
    process.is_answered = True
    if config.control_fails and not grant.is_configured:
        chance = control_error_rate(down.snr / (1 + down.last_interference), config.grant_threshold)
        process.is_answered = not happens(
            chance, config.error_key, ue.vehicle, grant.end_ns, _GRANT_DRAW
        )
    if process.mcs <= sure_mcs:
        process.is_decoded |= process.is_answered
    elif process.is_answered and not was_decoded:
        # A repeat in a shorter slot brings less.
        energy = with_evm(config, sinr) * mac.blocks[process.mcs, grant.symbols].bits / block.bits
        process.energy += energy
        process.energy_squared += energy * energy
        chance = block_error_rate(config, block, process.energy, process.energy_squared)
        process.is_decoded = not happens(
            chance, config.error_key, ue.vehicle, grant.end_ns, _BLOCK_DRAW
        )

    if ue.is_uplink:
        process.feedback_ns = granted_ns(config, grant.end_ns)
        process.measured_db = 10 * math.log10(max(ue.snr, 1e-20) / (1 + ue.interference))
        if process.is_decoded and not ue.full_buffer:
            report_buffer(mac, grant.row, ue.head_bit + ue.queued_bits, grant.end_ns)
    else:
        heard_ns = next_in(config, UPLINK, grant.end_ns + config.ack_ns) + SYMBOL_NS
        process.feedback_ns = heard_ns + config.scheduling_ns
        rise = mac.ues[grant.row + config.most_ues].interference if config.directions > 1 else 0.0
        process.is_answered &= is_heard(config, ue, rise, grant.end_ns, _ACK_DRAW)
    ue.feedback_ns = min(ue.feedback_ns, process.feedback_ns)

    is_first = process.transmissions == 1
    counters.blocks += is_first
    counters.block_errors += is_first and not process.is_decoded
    counters.retransmissions += not is_first
    if was_decoded or not process.is_decoded:
        return 0
    if ue.full_buffer:
        counters.bits += block.bits
    else:
        window.has_dropped |= deliver_in_order(mac, grant.row, grant.end_ns + config.decode_ns)
    return block.bits
