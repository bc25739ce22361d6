"""Airtime: each instant is exactly one of pilot, feedback, other control, data or idle."""

import numpy as np

from netsim.base.jit import fixed_kernel, inlined
from netsim.network.mac.state import IDLE, MacState

DOWNLINK, UPLINK, EITHER = range(3)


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
) -> tuple[int, int]:
    """Take the first `length_ns` of a ledger's free airtime in one direction, in pieces if need be.

    Returns its start and end, or (-1, -1) if `bookings` may be too short.
    """
    config, ledger, taken = configs[0], ledgers[index], bookings[index]
    opens_ns = config.uplink_start_ns if direction == UPLINK else 0
    closes_ns = config.downlink_end_ns if direction == DOWNLINK else config.tdd_period_ns
    if 2 * ledger.bookings + length_ns // (closes_ns - opens_ns) + 3 > len(taken):
        return -1, -1
    start_ns, now_ns, left_ns, at = earliest_ns, earliest_ns, length_ns, 0
    while left_ns:
        period_ns = now_ns - now_ns % config.tdd_period_ns
        if now_ns >= period_ns + closes_ns:
            period_ns += config.tdd_period_ns
        now_ns = max(now_ns, period_ns + opens_ns)
        while at < ledger.bookings and taken[at].end_ns <= now_ns:
            at += 1
        end_ns = min(now_ns + left_ns, period_ns + closes_ns)
        if at < ledger.bookings:
            if taken[at].start_ns <= now_ns:
                now_ns = taken[at].end_ns
                continue
            end_ns = min(end_ns, taken[at].start_ns)
        for later in range(ledger.bookings, at, -1):
            taken[later] = taken[later - 1]
        ledger.bookings += 1
        taken[at].start_ns, taken[at].end_ns = now_ns, end_ns
        taken[at].use, taken[at].policy_index = use, policy_index
        if left_ns == length_ns:
            start_ns = now_ns
        left_ns -= end_ns - now_ns
        now_ns = end_ns
    return start_ns, now_ns


@inlined
def spend_slot(mac: MacState, index: int, start_ns: int) -> int:
    """Charge a slot's control time, and note what it leaves for data; returns when that starts."""
    config, ledger, taken = mac.configs[0], mac.ledgers[index], mac.bookings[index]
    until_uplink_ns = max(config.downlink_end_ns - start_ns % config.tdd_period_ns, 0)
    ledger.data_ns = ledger.downlink_ns = min(until_uplink_ns, config.slot_ns)
    closes_ns, end_ns = start_ns + ledger.downlink_ns, start_ns + config.slot_ns
    free_ns, idle_ns, done = start_ns, config.slot_ns, 0
    for at in range(ledger.bookings):
        booking = taken[at]
        if booking.start_ns >= end_ns:
            break
        from_ns, to_ns = max(booking.start_ns, start_ns), min(booking.end_ns, end_ns)
        mac.spent_ns[booking.policy_index, booking.use] += to_ns - from_ns
        idle_ns -= to_ns - from_ns
        ledger.data_ns -= max(min(to_ns, closes_ns) - from_ns, 0)
        if from_ns == free_ns:
            free_ns = to_ns
        done += booking.end_ns <= end_ns
    mac.spent_ns[0, IDLE] += idle_ns  # until data takes it
    if done:
        ledger.bookings -= done
        for at in range(ledger.bookings):
            taken[at] = taken[at + done]
    return free_ns
