"""A UE's packet queue, inside the slot kernel. Offered = delivered + dropped + queued."""

import math
from typing import Any

import numpy as np

from netsim.base.jit import inlined
from netsim.base.units import NEVER_NS
from netsim.network.mac.state import LATENCY_BINS, LATENCY_BINS_PER_OCTAVE, MacState


@inlined
def _pop(ue: Any, queue: np.ndarray) -> int:
    """Remove the first packet; returns its bits that have not been counted yet."""
    bits, ue.unfinished_bits = queue[ue.head].bits + ue.unfinished_bits, 0
    ue.queued_bits -= queue[ue.head].bits
    ue.head_bit += queue[ue.head].bits
    ue.sent_bit = max(ue.sent_bit, ue.head_bit)
    ue.head = ue.head + 1 if ue.head + 1 < len(queue) else 0
    ue.packets -= 1
    return bits


@inlined
def admit(mac: MacState, ue_index: int, arrivals: np.ndarray, before_ns: int) -> bool:
    """Queue the packets that arrived before `before_ns`. True if any found it full."""
    ue, counters, queue = mac.ues[ue_index], mac.counters[ue_index], mac.queues[ue_index]
    dropped_before = counters.dropped_packets
    while ue.next_arrival < ue.end_arrival and arrivals[ue.next_arrival].time_ns < before_ns:
        packet = arrivals[ue.next_arrival]
        ue.next_arrival += 1
        counters.offered_bits += packet.bits
        if ue.packets == len(queue):
            counters.dropped_bits += packet.bits
            counters.dropped_packets += 1
        else:
            queue[(ue.head + ue.packets) % len(queue)] = packet
            ue.packets += 1
            ue.queued_bits += packet.bits
    return counters.dropped_packets > dropped_before


@inlined
def expire(mac: MacState, ue_index: int, end_ns: int) -> bool:
    """Drop the packets that are of no use at `end_ns`. True if any are."""
    ue, counters, queue = mac.ues[ue_index], mac.counters[ue_index], mac.queues[ue_index]
    dropped_before = counters.dropped_packets
    while ue.packets and queue[ue.head].due_ns < end_ns:
        counters.dropped_bits += _pop(ue, queue)
        counters.dropped_packets += 1
    return counters.dropped_packets > dropped_before


@inlined
def serve(mac: MacState, ue_index: int, bits: int, end_ns: int) -> bool:
    """Deliver the queue's next `bits` at `end_ns`. True if that is too late for some packet."""
    ue, counters, queue = mac.ues[ue_index], mac.counters[ue_index], mac.queues[ue_index]
    dropped_before = counters.dropped_packets
    while ue.packets and bits >= queue[ue.head].bits:
        bits -= queue[ue.head].bits
        if queue[ue.head].due_ns < end_ns:
            counters.dropped_bits += _pop(ue, queue)
            counters.dropped_packets += 1
            continue
        latency_ns = end_ns - queue[ue.head].time_ns
        counters.delivered_packets += 1
        counters.latency_ns += latency_ns
        octaves = max(math.log2(latency_ns / 1000), 0.0)
        latency_bin = min(int(octaves * LATENCY_BINS_PER_OCTAVE), LATENCY_BINS - 1)
        mac.latencies[int(ue.is_uplink), ue.policy_index, latency_bin] += 1
        counters.bits += _pop(ue, queue)
    if ue.packets:
        queue[ue.head].bits -= bits
        ue.queued_bits -= bits
        ue.head_bit += bits
        if queue[ue.head].due_ns == NEVER_NS:
            counters.bits += bits
        else:  # the packet may yet be dropped, and then none of it was of use
            ue.unfinished_bits += bits
    return counters.dropped_packets > dropped_before
