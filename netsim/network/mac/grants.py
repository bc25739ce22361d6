"""Dividing one direction of a slot among the UEs: whole, or under NR by symbols."""

import math
from typing import Any

from netsim.base.jit import call_address, inlined
from netsim.network.mac.airtime import symbols_in
from netsim.network.mac.counters import count_missed_turn
from netsim.network.mac.harq import oldest_due
from netsim.network.mac.state import NO_BEAM, MacState
from netsim.radio.phy.nr import SYMBOLS_PER_SLOT

_ENDLESS_BITS = 1 << 60
_CONFIGURED_PRIORITY = 1e200  # above any scheduler's


@inlined
def _new_bits(config: Any, ue: Any) -> int:
    """The bits in no block yet, as far as the RSU knows."""
    if ue.full_buffer:
        return _ENDLESS_BITS
    is_reported = config.is_coded and ue.is_uplink
    return (ue.known_bit if is_reported else ue.head_bit + ue.queued_bits) - ue.sent_bit


@inlined
def _is_configured(config: Any, ue: Any, now_ns: int) -> bool:
    return ue.is_uplink and config.configured_period_ns > 0 and ue.configured_ns <= now_ns


@inlined
def priority(mac: MacState, row: int, now_ns: int) -> float:
    """What the scheduler makes of a UE; minus infinity if it has nothing that can be sent."""
    config, ue = mac.configs[0], mac.ues[row]
    if config.is_coded:
        is_hopeless = config.exact_rate and ue.snr * config.most_combining < config.outage_snr
        if ue.rsu_beam == NO_BEAM or is_hopeless:
            return -math.inf
        has_process = ue.busy < mac.processes.shape[1]
        if has_process and _is_configured(config, ue, now_ns):
            return _CONFIGURED_PRIORITY * (1 + now_ns - ue.configured_ns)  # the most overdue first
        if not ue.due and (not has_process or _new_bits(config, ue) <= 0):
            return -math.inf
    elif not ue.full_buffer and not ue.packets:
        return -math.inf
    queued_bits, oldest_s = math.inf if ue.full_buffer else float(ue.queued_bits), 0.0
    if config.is_coded and ue.is_uplink and not ue.full_buffer:
        queued_bits = float(max(ue.known_bit - ue.head_bit, 0))
    if ue.packets:
        oldest_s = (now_ns - mac.queues[row, ue.head].time_ns) * 1e-9
    waited_s = (now_ns - ue.last_turn_ns) * 1e-9
    inputs = waited_s, max(ue.planned_bps, 1.0), ue.average_bps, queued_bits, oldest_s
    return call_address(config.scheduler, inputs)


@inlined
def _symbols_wanted(mac: MacState, grant: Any, now_ns: int) -> int:
    """A repeat takes as many as its first transmission, and a new block the fewest that hold it."""
    config, ue = mac.configs[0], mac.ues[grant.row]
    bits, symbols = _new_bits(config, ue), config.least_symbols
    if _is_configured(config, ue, now_ns):
        period_ns = config.configured_period_ns
        ue.configured_ns += ((now_ns - ue.configured_ns) // period_ns + 1) * period_ns
        symbols = config.configured_symbols
    if grant.process >= 0:
        process = mac.processes[grant.row, grant.process]
        if process.transmissions:
            return process.symbols
        bits = process.end_bit - process.start_bit
    if bits > mac.blocks[ue.mcs, grant.free_symbols].bits:
        return grant.free_symbols
    while mac.blocks[ue.mcs, symbols].bits < bits:
        symbols += 1
    return symbols


@inlined
def grant_slot(mac: MacState, index: int, direction: int, start_ns: int, close_ns: int) -> None:
    """Hand out a window's data time by the UEs' `priority`. It ends at `close_ns`."""
    config, ledger, window = mac.configs[0], mac.ledgers[index], mac.windows[index, direction]
    left_ns = window.data_ns
    while left_ns and symbols_in(config, left_ns) >= config.least_symbols:
        row, highest = -1, -math.inf
        for member in mac.members[ledger.first_member : ledger.end_member]:
            if mac.ues[member + direction * config.most_ues].priority > highest:
                row = member + direction * config.most_ues
                highest = mac.ues[row].priority
        if row < 0:
            return
        ue, grant = mac.ues[row], mac.grants[index, direction, window.grants]
        grant.row, grant.data_ns, ue.priority = row, left_ns, -math.inf
        if config.is_coded:
            grant.process, grant.free_symbols = oldest_due(mac, row), symbols_in(config, left_ns)
            grant.is_configured = grant.process < 0 and _is_configured(config, ue, start_ns)
            grant.symbols = min(_symbols_wanted(mac, grant, start_ns), grant.free_symbols)
            grant.is_configured &= grant.symbols <= config.configured_symbols
            if grant.symbols < grant.free_symbols:
                grant.data_ns = grant.symbols * config.slot_ns // SYMBOLS_PER_SLOT
        left_ns -= grant.data_ns
        grant.end_ns = close_ns - left_ns if config.is_coded else start_ns + config.slot_ns
        # Slots differ in length, so a turn and the average rate go by airtime and not by slots.
        ue.turn_ns += grant.data_ns
        if ue.turn_ns >= config.slot_ns:
            ue.last_turn_ns, ue.turn_ns = start_ns, ue.turn_ns - config.slot_ns
        weight = config.slot_weight * grant.data_ns / config.slot_ns
        ue.average_bps += weight * max(ue.planned_bps, 1.0)
        if ue.rsu_beam == NO_BEAM:
            count_missed_turn(mac, row, grant.data_ns)
        elif ue.full_buffer or ue.due or ue.sent_bit < ue.head_bit + ue.queued_bits:
            window.grants += 1  # else it is a configured grant that stays empty
