"""A link's packet queue, inside the slot kernel. Offered = delivered + dropped + queued."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import inlined
from netsim.base.units import NEVER_NS
from netsim.network.mac.state import LATENCY_BINS, LATENCY_BINS_PER_OCTAVE


@inlined
def _pop(link: Any, queue: np.ndarray) -> None:
    link.queued_bits -= queue[link.head].bits
    link.head = link.head + 1 if link.head + 1 < len(queue) else 0
    link.packets -= 1


@inlined
def admit(link: Any, tally: Any, queue: np.ndarray, arrivals: np.ndarray, before_ns: int) -> None:
    """Queue the packets that arrived before `before_ns`, dropping those that find it full."""
    while link.next_arrival < link.end_arrival and arrivals[link.next_arrival].time_ns < before_ns:
        packet = arrivals[link.next_arrival]
        link.next_arrival += 1
        tally.offered_bits += packet.bits
        tally.offered_packets += 1
        if link.packets == len(queue):
            tally.dropped_bits += packet.bits
            tally.late_packets += 1
        else:
            queue[(link.head + link.packets) % len(queue)] = packet
            link.packets += 1
            link.queued_bits += packet.bits


@inlined
def expire(link: Any, tally: Any, queue: np.ndarray, before_ns: int) -> None:
    """Drop the packets that arrived before `before_ns`, with any part already sent."""
    while link.packets and queue[link.head].time_ns < before_ns:
        tally.dropped_bits += queue[link.head].bits + link.unfinished_bits
        tally.late_packets += 1
        link.unfinished_bits = 0
        _pop(link, queue)


@inlined
def serve(
    rule: Any,
    link: Any,
    tally: Any,
    queue: np.ndarray,
    latencies: np.ndarray,
    bits: int,
    end_ns: int,
) -> None:
    """Send up to `bits` from the queue. A packet is delivered at the end of its last slot."""
    while link.packets and bits >= queue[link.head].bits:
        bits -= queue[link.head].bits
        tally.bits += queue[link.head].bits + link.unfinished_bits
        link.unfinished_bits = 0
        latency_ns = end_ns - queue[link.head].time_ns
        tally.delivered_packets += 1
        tally.latency_ns += latency_ns
        octaves = max(math.log2(latency_ns / 1000), 0.0)
        latencies[min(int(octaves * LATENCY_BINS_PER_OCTAVE), LATENCY_BINS - 1)] += 1
        _pop(link, queue)
    if link.packets:
        queue[link.head].bits -= bits
        link.queued_bits -= bits
        if rule.deadline_ns == NEVER_NS:
            tally.bits += bits
        else:  # the packet may yet be dropped, and then none of it was of use
            link.unfinished_bits += bits
