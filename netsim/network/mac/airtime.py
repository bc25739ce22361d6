"""Airtime: each instant is exactly one of pilot, feedback, other control, data or idle."""

from typing import Any

import numpy as np

from netsim.base.jit import fixed_kernel, inlined
from netsim.network.mac.state import DOWNLINK, IDLE, UPLINK, MacState
from netsim.radio.phy.nr import SYMBOLS_PER_SLOT

EITHER = 2  # a direction for a booking that ignores the TDD pattern


@inlined
def next_in(config: Any, direction: int, time_ns: int) -> int:
    """The first instant from `time_ns` on that the TDD pattern gives to a direction."""
    period_ns = time_ns - time_ns % config.tdd_period_ns
    if direction == UPLINK:
        return max(time_ns, period_ns + config.uplink_start_ns)
    is_past = direction == DOWNLINK and time_ns >= period_ns + config.downlink_end_ns
    return period_ns + config.tdd_period_ns if is_past else time_ns


@inlined
def symbols_in(config: Any, length_ns: int) -> int:
    """The whole symbols in a time. Bookings are rounded up to nanoseconds, hence the slack."""
    return (length_ns + 100) * SYMBOLS_PER_SLOT // config.slot_ns


@fixed_kernel
def book(
    configs: np.ndarray,
    ledgers: np.ndarray,
    bookings: np.ndarray,
    index: int,
    use: int,
    policy_index: int,
    length_ns: int,
    earliest_ns: int,
    direction: int,
    sender: int,
    each_slot_ns: int,
) -> tuple[int, int, int]:
    """Take the first `length_ns` of a ledger's free airtime in one direction, in pieces if need be.

    It takes at most `each_slot_ns` of any slot, unless that is 0. Returns its start, its end, and
    the length that is left because `bookings` is full; the next call must go on with that.
    """
    config, ledger, taken = configs[0], ledgers[index], bookings[index]
    closes_ns = config.downlink_end_ns if direction == DOWNLINK else config.tdd_period_ns
    start_ns, now_ns, left_ns, at = earliest_ns, earliest_ns, length_ns, 0
    slot, room_ns = (earliest_ns - 1) // config.slot_ns, each_slot_ns - ledger.paced_ns
    while left_ns and ledger.bookings < len(taken):
        now_ns = next_in(config, direction, now_ns)
        while at < ledger.bookings and taken[at].end_ns <= now_ns:
            at += 1
        end_ns = min(now_ns + left_ns, now_ns - now_ns % config.tdd_period_ns + closes_ns)
        if at < ledger.bookings:
            if taken[at].start_ns <= now_ns:
                now_ns = taken[at].end_ns
                continue
            end_ns = min(end_ns, taken[at].start_ns)
        if each_slot_ns:
            if slot != now_ns // config.slot_ns:
                slot, room_ns = now_ns // config.slot_ns, each_slot_ns
            if not room_ns:
                now_ns = (slot + 1) * config.slot_ns
                continue
            end_ns = min(end_ns, now_ns + room_ns, (slot + 1) * config.slot_ns)
            room_ns -= end_ns - now_ns
        for later in range(ledger.bookings, at, -1):
            taken[later] = taken[later - 1]
        ledger.bookings += 1
        taken[at].start_ns, taken[at].end_ns = now_ns, end_ns
        taken[at].use, taken[at].policy_index = use, policy_index
        taken[at].sender, taken[at].is_uplink = sender, direction == UPLINK
        if left_ns == length_ns:
            start_ns = now_ns
        left_ns -= end_ns - now_ns
        now_ns = end_ns
    ledger.paced_ns = each_slot_ns - room_ns if left_ns else 0
    return start_ns, now_ns, left_ns


@inlined
def direction_ns(config: Any, direction: int, start_ns: int) -> int:
    """How much of the slot that begins at `start_ns` belongs to a direction."""
    into_ns = start_ns % config.tdd_period_ns
    if direction == DOWNLINK:
        return min(max(config.downlink_end_ns - into_ns, 0), config.slot_ns)
    return min(max(into_ns + config.slot_ns - config.uplink_start_ns, 0), config.slot_ns)


@inlined
def _take(window: Any, booking: Any, length_ns: int, is_uplink: bool) -> None:
    if length_ns > 0:
        window.data_ns -= length_ns
        # Without TDD a report takes downlink time, but its sender is no beam.
        if booking.sender >= 0 and booking.is_uplink == is_uplink:
            window.control_ns, window.control_sender = window.control_ns + length_ns, booking.sender


@inlined
def spend_slot(mac: MacState, index: int, start_ns: int) -> int:
    """Charge a slot's control time, and note what it leaves for data; returns when that starts."""
    config, ledger, taken = mac.configs[0], mac.ledgers[index], mac.bookings[index]
    down_ns, end_ns = direction_ns(config, DOWNLINK, start_ns), start_ns + config.slot_ns
    up_ns = direction_ns(config, UPLINK, start_ns) if config.directions > 1 else 0
    down, up = mac.windows[index, DOWNLINK], mac.windows[index, UPLINK]
    if down_ns:
        down.length_ns, down.data_ns, down.control_ns, down.grants = down_ns, down_ns, 0, 0
    if up_ns:
        up.length_ns, up.data_ns, up.control_ns, up.grants = up_ns, up_ns, 0, 0
    free_ns, idle_ns, done = start_ns, config.slot_ns, 0
    for at in range(ledger.bookings):
        booking = taken[at]
        if booking.start_ns >= end_ns:
            break
        from_ns, to_ns = max(booking.start_ns, start_ns), min(booking.end_ns, end_ns)
        mac.spent_ns[booking.policy_index, booking.use] += to_ns - from_ns
        idle_ns -= to_ns - from_ns
        _take(down, booking, min(to_ns, start_ns + down_ns) - from_ns, False)
        _take(up, booking, to_ns - max(from_ns, end_ns - up_ns), True)
        if from_ns == free_ns:
            free_ns = to_ns
        done += booking.end_ns <= end_ns
    mac.spent_ns[0, IDLE] += idle_ns  # until data takes it
    if done:
        ledger.bookings -= done
        for at in range(ledger.bookings):
            taken[at] = taken[at + done]
    return free_ns
