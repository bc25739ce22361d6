"""Airtime: each instant is exactly one of pilot, feedback, other control, data or idle."""

from typing import Any

import numpy as np

from netsim.base.jit import fixed_kernel, inlined

DOWNLINK, UPLINK, EITHER = range(3)


@fixed_kernel
def book(
    rules: np.ndarray,
    ledgers: np.ndarray,
    bookings: np.ndarray,
    ledger: int,
    use: int,
    owner: int,
    length_ns: int,
    earliest_ns: int,
    direction: int,
) -> tuple[int, int]:
    """Take the first `length_ns` of free airtime in one direction, in pieces if need be.

    Returns its start and end, or (-1, -1) if `bookings` may be too short.
    """
    rule, record, taken = rules[0], ledgers[ledger], bookings[ledger]
    opens_ns = rule.uplink_ns if direction == UPLINK else 0
    closes_ns = rule.downlink_ns if direction == DOWNLINK else rule.period_ns
    if 2 * record.bookings + length_ns // (closes_ns - opens_ns) + 3 > len(taken):
        return -1, -1
    start_ns, now_ns, left_ns, at = earliest_ns, earliest_ns, length_ns, 0
    while left_ns:
        frame_ns = now_ns - now_ns % rule.period_ns
        if now_ns >= frame_ns + closes_ns:
            frame_ns += rule.period_ns
        now_ns = max(now_ns, frame_ns + opens_ns)
        while at < record.bookings and taken[at].end_ns <= now_ns:
            at += 1
        end_ns = min(now_ns + left_ns, frame_ns + closes_ns)
        if at < record.bookings:
            if taken[at].start_ns <= now_ns:
                now_ns = taken[at].end_ns
                continue
            end_ns = min(end_ns, taken[at].start_ns)
        for later in range(record.bookings, at, -1):
            taken[later] = taken[later - 1]
        record.bookings += 1
        taken[at].start_ns, taken[at].end_ns, taken[at].use, taken[at].owner = (
            now_ns,
            end_ns,
            use,
            owner,
        )
        if left_ns == length_ns:
            start_ns = now_ns
        left_ns -= end_ns - now_ns
        now_ns = end_ns
    return start_ns, now_ns


@inlined
def spend_slot(
    record: Any, taken: np.ndarray, spent_ns: np.ndarray, start_ns: int, closes_ns: int, end_ns: int
) -> tuple[int, int]:
    """Charge a slot's control time, and leave in `record.data_ns` what is free before `closes_ns`.

    Returns the first free instant and the control time.
    """
    free_ns, control_ns, done = start_ns, 0, 0
    record.data_ns = record.downlink_ns = closes_ns - start_ns
    for at in range(record.bookings):
        booking = taken[at]
        if booking.start_ns >= end_ns:
            break
        from_ns, to_ns = max(booking.start_ns, start_ns), min(booking.end_ns, end_ns)
        spent_ns[booking.owner, booking.use] += to_ns - from_ns
        control_ns += to_ns - from_ns
        record.data_ns -= max(min(to_ns, closes_ns) - from_ns, 0)
        if from_ns == free_ns:
            free_ns = to_ns
        done += booking.end_ns <= end_ns
    if done:
        record.bookings -= done
        for at in range(record.bookings):
            taken[at] = taken[at + done]
    return free_ns, control_ns
