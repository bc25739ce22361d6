"""The control channel. Every report, order and message goes through it, and is lost here or not."""

from itertools import count
from typing import Any

import simpy

from netsim.base.draws import uniform
from netsim.base.seeds import derive
from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.ledger import Ledger
from netsim.network.mac.airtime import DOWNLINK, UPLINK
from netsim.network.mac.state import FEEDBACK, OTHER
from netsim.network.protocol import Protocol, ms_to_ns


class ControlChannel:
    """A message takes airtime by its size. One on the uplink may be lost, and is sent again."""

    def __init__(self, clock: Clock, protocol: Protocol, seed: int) -> None:
        self._clock, self.airtime_ns = clock, protocol.message_ns
        self.delay_ns = ms_to_ns(protocol.report_delay_ms)  # from a message's end to its use
        self.loss, self.loss_key = protocol.report_loss_pct / 100, derive(seed, "loss")
        self._retry_ns = ms_to_ns(protocol.retry_ms)

    def send(
        self,
        connection: Connection,
        direction: int,
        length_ns: int,
        *,
        from_ns: int | None = None,
        delay_ns: int | None = None,
        arrival: simpy.Event | None = None,
        value: Any = None,
        ledger: Ledger | None = None,
    ) -> simpy.Event:
        """Send a message, by default now. The event `arrival`, or a new one, gives `value`."""
        from_ns = self._clock.now_ns if from_ns is None else from_ns
        sent_ns = self.transmit(connection, direction, length_ns, from_ns, ledger)
        arrival_ns = sent_ns + (self.delay_ns if delay_ns is None else delay_ns)
        return self._clock.fire(arrival or simpy.Event(self._clock), arrival_ns, value)

    def transmit(
        self,
        connection: Connection,
        direction: int,
        length_ns: int,
        from_ns: int,
        ledger: Ledger | None = None,
    ) -> int:
        """Book a message until it gets through; returns when it ends."""
        if direction == DOWNLINK:
            return connection.book(OTHER, length_ns, from_ns, DOWNLINK)[1]
        for attempt in count():
            _, sent_ns = connection.book(FEEDBACK, length_ns, from_ns, UPLINK, ledger)
            if uniform(self.loss_key, connection.vehicle, sent_ns, attempt) >= self.loss:
                break
            from_ns = sent_ns + self._retry_ns
        return sent_ns

    def send_periodic(
        self, ledger: Ledger, use: int, policy_index: int, length_ns: int, from_ns: int
    ) -> int:
        """Send many vehicles' periodic reports at once; returns when they end. None is repeated."""
        return ledger.book(use, policy_index, length_ns, from_ns, UPLINK)[1]
