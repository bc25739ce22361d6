"""The data slots of all RSUs of one network, settled in bulk.

The outcome does not depend on how a stretch of slots is cut into calls.
"""

import math
from typing import Any

import numpy as np

from netsim.base.jit import fixed_kernel, helper, inlined, kernel
from netsim.base.units import NEVER_NS
from netsim.network.mac.airtime import spend_slot
from netsim.network.mac.queues import admit, expire, serve
from netsim.network.mac.schedulers import call_priority
from netsim.network.mac.state import DATA, IDLE, NO_BEAM, Books
from netsim.radio.power import PathArrays, lobe_error_rad, pair_snr, strongest_path

SAME_SNR = 1 - 1e-4  # float32 sums of one pair can differ by rounding
_STABLE_SHARE = 0.1  # an array's beam holds while it is within 10 dB of the best pair
_GAP_FLOOR = 0.01  # SNRs count as −20 dB at least in the gap to the best pair
_INTERFERENCE_WEIGHT = 1 / 16


@inlined
def _rung(rungs: np.ndarray, column: int, level: float) -> int:
    """The highest rung at or below `level`, or -1."""
    low, high = 0, len(rungs)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rungs[middle, column] <= level else (low, middle)
    return low - 1


@inlined
def _exact_bps(rule: Any, rungs: np.ndarray, sinr: float) -> float:
    if len(rungs) == 0:
        return rule.bandwidth_hz * math.log2(1 + sinr)
    rung = _rung(rungs, 2, sinr)
    return rungs[rung, 1] if rung >= 0 else 0.0


@inlined
def _adapt(rule: Any, rungs: np.ndarray, link: Any) -> None:
    """Choose the rate that the link's next slot is sent at."""
    if rule.exact_rate:
        link.planned_bps = _exact_bps(rule, rungs, link.snr / (1 + link.interference))
    else:
        link.rung = max(_rung(rungs, 0, link.cqi_db - link.margin_db), 0)
        link.planned_bps = rungs[link.rung, 1]


@inlined
def _obey(link: Any) -> None:
    """Put the waiting order in force."""
    link.next_ns, link.cqi_db = NEVER_NS, link.next_cqi_db
    beams = link.next_rsu_beam, link.next_vehicle_beam
    if beams != (link.given_rsu_beam, link.given_vehicle_beam):
        link.given_rsu_beam, link.given_vehicle_beam = beams
        link.step = -1


@inlined
def make_way(link: Any, now_ns: int, settled_ns: int) -> None:
    """Call before writing a new order, so that one due in the running slot is not postponed."""
    if link.next_ns <= settled_ns:
        _obey(link)
        link.step = -1
    link.next_ns = now_ns


@helper
def _look(rule: Any, arrays: PathArrays, span: Any, link: Any, tally: Any) -> None:
    """Find the link's true state after a change of channel or beam."""
    beams = link.given_rsu_beam, link.given_vehicle_beam
    if rule.free_beam and link.next_rsu_beam != NO_BEAM:
        beams = np.int64(span.best_rsu_beam), np.int64(span.best_vehicle_beam)
    if rule.free_beam and link.rsu_beam != NO_BEAM:
        tally.switches += beams[0] != link.rsu_beam or beams[1] != link.vehicle_beam
    link.rsu_beam, link.vehicle_beam = beams
    link.snr, link.stable = 0.0, False
    if link.rsu_beam != NO_BEAM and span.count:
        link.snr = span.best_snr if rule.free_beam else pair_snr(arrays, span, beams[0], beams[1])
        beam = arrays.beams[2 * link.rsu_beam]
        if beam.columns:
            link.stable = link.snr >= max(_STABLE_SHARE * span.best_snr, rule.outage_snr)
        else:
            link.stable = (
                lobe_error_rad(arrays, beam, strongest_path(arrays, span)) <= beam.half_width_rad
            )
    link.best_snr, link.blocked = span.best_snr, span.sight != 0
    link.capacity, link.best_capacity = math.log2(1 + link.snr), math.log2(1 + link.best_snr)
    link.gap_db = 10 * math.log10(max(link.best_snr, _GAP_FLOOR) / max(link.snr, _GAP_FLOOR))
    link.aligned = link.snr > 0 and link.snr >= SAME_SNR * span.narrow_snr
    was_out, link.in_outage = link.in_outage, link.snr < rule.outage_snr
    if link.in_outage and not was_out and link.has_worked:
        link.failed_blocked = link.blocked
        tally.failures += 1
        tally.blockages += link.blocked
    if not link.in_outage:
        link.has_worked, link.failed_blocked = True, False


@inlined
def _count_slot(rule: Any, link: Any, tally: Any, data_ns: int) -> None:
    tally.slots += 1
    tally.aligned_slots += link.aligned
    tally.capacity += link.capacity
    tally.best_capacity += link.best_capacity
    tally.gap_db += link.gap_db
    if link.in_outage:
        tally.outage_slots += 1
        tally.blockage_slots += link.best_snr < rule.outage_snr
        tally.blockage_outage_slots += link.failed_blocked
    elif link.snr < rule.outage_snr * (1 + link.last_interference):
        tally.outage_slots += 1
        tally.interfered_slots += 1
    tally.backlog_slots += link.packets > 0
    link.interval_slots += 1
    link.interval_stable_ns += data_ns * link.stable


@inlined
def _interference(
    books: Books, arrays: PathArrays, spans: np.ndarray, rsus: np.ndarray, link: Any, step: int
) -> float:
    """The power of the other RSUs' data beams through the link's own, over the noise."""
    power = 0.0
    for line in range(link.first_line, link.end_line):
        other = books.ledgers[rsus[line]]
        if line != link.line and other.chosen >= 0 and spans[line, step].count:
            snr = pair_snr(
                arrays, spans[line, step], books.links[other.chosen].rsu_beam, link.vehicle_beam
            )
            power += snr * other.data_ns / other.downlink_ns
    return power


@inlined
def _bits(rate_bps: float, data_ns: float) -> int:
    return int(rate_bps * data_ns * 1e-9 + 0.5)


@inlined
def _send(books: Books, seat: int, data_ns: int, interference: float, end_ns: int) -> None:
    rule, rungs, link, tally = books.rules[0], books.rungs, books.links[seat], books.tallies[seat]
    sinr = link.snr / (1 + interference)
    bits = exact_bits = _bits(_exact_bps(rule, rungs, sinr), data_ns)
    best_bits = _bits(_exact_bps(rule, rungs, link.best_snr / (1 + interference)), data_ns)
    link.interference += _INTERFERENCE_WEIGHT * (interference - link.interference)
    link.last_interference = interference
    if not rule.exact_rate:
        lost = sinr < rungs[link.rung, 2]
        bits = 0 if lost else _bits(link.planned_bps, data_ns)
        tally.lost_slots += lost
        # At the lowest rate a loss teaches nothing, and would slow the link long after an outage.
        change_db = rule.margin_up_db * (link.rung > 0) if lost else -rule.margin_down_db
        link.margin_db = min(max(link.margin_db + change_db, 0.0), rule.margin_most_db)
        _adapt(rule, rungs, link)
    tally.loss_beam_bits += best_bits - exact_bits
    tally.loss_rate_bits += exact_bits - bits
    tally.capacity_bits += bits
    tally.data_slots += 1
    tally.data_ns += data_ns
    books.spent_ns[link.owner, DATA] += data_ns
    books.spent_ns[0, IDLE] -= data_ns
    if rule.full_buffer:
        tally.bits += bits
    else:
        serve(rule, link, tally, books.queues[seat], books.latencies[link.owner], bits, end_ns)


@inlined
def _best_bps(books: Books, link: Any) -> float:
    return _exact_bps(books.rules[0], books.rungs, link.best_snr / (1 + link.interference))


@inlined
def _count_overhead(books: Books, record: Any, backlogged: int) -> None:
    """What the slot's control time would have carried, shared among the links with data."""
    share_ns = (record.downlink_ns - record.data_ns) / backlogged
    for seat in books.members[record.first_member : record.end_member]:
        link = books.links[seat]
        if books.rules[0].full_buffer or link.packets:
            books.tallies[seat].loss_overhead_bits += _bits(_best_bps(books, link), share_ns)


@inlined
def _pardon_losses(books: Books, record: Any, backlogged: int) -> None:
    """Lost capacity did no harm if all queues empty again before any packet is dropped."""
    for seat in books.members[record.first_member : record.end_member]:
        tally = books.tallies[seat]
        if record.has_dropped:
            tally.harmful_overhead_bits = tally.loss_overhead_bits
            tally.harmful_beam_bits = tally.loss_beam_bits
            tally.harmful_rate_bits = tally.loss_rate_bits
        elif not backlogged:
            tally.loss_overhead_bits = tally.harmful_overhead_bits
            tally.loss_beam_bits = tally.harmful_beam_bits
            tally.loss_rate_bits = tally.harmful_rate_bits
    record.has_dropped = False


@inlined
def _priority(books: Books, seat: int, now_ns: int) -> float:
    rule, link = books.rules[0], books.links[seat]
    queued_bits, oldest_s = math.inf, 0.0
    if not rule.full_buffer:
        if link.packets == 0:
            return -math.inf
        queued_bits = float(link.queued_bits)
        oldest_s = (now_ns - books.queues[seat, link.head].time_ns) * 1e-9
    waited_s = (now_ns - link.last_turn_ns) * 1e-9
    inputs = waited_s, max(link.planned_bps, 1.0), link.average_bps, queued_bits, oldest_s
    return call_priority(rule.scheduler, inputs)


@inlined
def _schedule(
    books: Books, arrays: PathArrays, spans: np.ndarray, ledger: int, step: int, start_ns: int
) -> None:
    """Charge one ledger's slot, count it for each of its links, and choose who sends."""
    rule, record = books.rules[0], books.ledgers[ledger]
    end_ns = start_ns + rule.slot_ns
    closes_ns = start_ns + min(max(rule.downlink_ns - start_ns % rule.period_ns, 0), rule.slot_ns)
    free_ns, control_ns = spend_slot(
        record, books.bookings[ledger], books.spent_ns, start_ns, closes_ns, end_ns
    )
    books.spent_ns[0, IDLE] += rule.slot_ns - control_ns
    highest, backlogged = -math.inf, 0
    # Slots differ in length, so a turn and the average rate go by airtime and not by slots.
    forgetting = rule.forgetting * record.data_ns / rule.slot_ns
    for member in range(record.first_member, record.end_member):
        seat = books.members[member]
        link, tally = books.links[seat], books.tallies[seat]
        if link.next_ns <= free_ns:
            _obey(link)
            _adapt(rule, books.rungs, link)
        if link.step != rule.first_step + step:
            link.step = rule.first_step + step
            _look(rule, arrays, spans[link.line, step], link, tally)
            _adapt(rule, books.rungs, link)
        if not rule.full_buffer:
            late = tally.late_packets
            expire(link, tally, books.queues[seat], end_ns - rule.deadline_ns)
            record.has_dropped |= tally.late_packets > late
        _count_slot(rule, link, tally, record.data_ns)
        backlogged += rule.full_buffer or link.packets > 0
        if record.data_ns:
            priority = _priority(books, seat, start_ns)
            link.average_bps *= 1 - forgetting
            if priority > highest:
                record.chosen, highest = seat, priority
    if not rule.full_buffer:
        _pardon_losses(books, record, backlogged)
    if backlogged and record.data_ns < record.downlink_ns:
        _count_overhead(books, record, backlogged)
    if record.chosen >= 0:
        link = books.links[record.chosen]
        link.turn_ns += record.data_ns
        if link.turn_ns >= rule.slot_ns:
            link.last_turn_ns, link.turn_ns = start_ns, link.turn_ns - rule.slot_ns
        link.average_bps += forgetting * max(link.planned_bps, 1.0)
        if link.rsu_beam == NO_BEAM:
            missed_bits = _bits(_best_bps(books, link), record.data_ns)
            books.tallies[record.chosen].loss_beam_bits += missed_bits
            record.chosen = -1


@fixed_kernel
def settle(
    books: Books,
    arrays: PathArrays,
    spans: np.ndarray,
    rsus: np.ndarray,
    arrivals: np.ndarray,
    first_slot: int,
    end_slot: int,
) -> None:
    """Play the slots from `first_slot` until before `end_slot`, all within one block."""
    rule = books.rules[0]
    for slot in range(first_slot, end_slot):
        step, start_ns = slot // rule.slots_per_step - rule.first_step, slot * rule.slot_ns
        for ledger in range(len(books.ledgers)):
            books.ledgers[ledger].chosen = -1
            if books.ledgers[ledger].open:
                _schedule(books, arrays, spans, ledger, step, start_ns)
        for record in books.ledgers:
            if record.chosen >= 0:
                interference = 0.0
                if rule.interference:
                    interference = _interference(
                        books, arrays, spans, rsus, books.links[record.chosen], step
                    )
                _send(books, record.chosen, record.data_ns, interference, start_ns + rule.slot_ns)
            if not rule.full_buffer:
                for seat in books.members[record.first_member : record.end_member]:
                    link, tally = books.links[seat], books.tallies[seat]
                    late = tally.late_packets
                    admit(link, tally, books.queues[seat], arrivals, start_ns + rule.slot_ns)
                    record.has_dropped |= tally.late_packets > late


@kernel
def close_interval(rules: np.ndarray, links: np.ndarray, tallies: np.ndarray, seat: int) -> None:
    """End a link's alignment interval, and add its share of stable data time to the tally."""
    link = links[seat]
    if link.interval_slots:
        tallies[seat].intervals += 1
        tallies[seat].stability += link.interval_stable_ns / (
            link.interval_slots * rules[0].slot_ns
        )
    link.interval_slots = link.interval_stable_ns = 0


@kernel
def order(
    links: np.ndarray,
    seat: int,
    rsu_beam: int,
    vehicle_beam: int,
    sinr_db: float,
    now_ns: int,
    settled_ns: int,
) -> None:
    """Give a link a pair and, unless it is NaN, the level for its rate. Settle up to now first."""
    link = links[seat]
    make_way(link, now_ns, settled_ns)
    if link.next_rsu_beam != rsu_beam or link.next_vehicle_beam != vehicle_beam:
        link.next_rsu_beam, link.next_vehicle_beam = rsu_beam, vehicle_beam
        link.beam_version += 1
        link.low_reports = 0
    if not math.isnan(sinr_db):
        link.next_cqi_db = sinr_db
