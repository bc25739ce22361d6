"""The control channel. Every report, order and message goes through it, and is lost here or not."""

from typing import Any

import simpy

from netsim.base.draws import uniform
from netsim.base.jit import kernel
from netsim.base.seeds import derive
from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.ledger import Ledger
from netsim.network.mac.airtime import DOWNLINK, UPLINK
from netsim.network.mac.state import FEEDBACK, OTHER
from netsim.network.protocol import Protocol, ms_to_ns

_USES = {DOWNLINK: OTHER, UPLINK: FEEDBACK}
PERIODIC = -1  # stands for the attempt of a report that is never repeated


@kernel
def is_lost(key: int, loss: float, vehicle: int, time_ns: int, attempt: int) -> bool:
    """Whether a message on the uplink is lost."""
    return uniform(key, vehicle, time_ns, attempt) < loss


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
        """Send a message, by default now. The event `arrival`, or a new one, gives `value`.

        It gives None if the link ends before a lost message can be repeated.
        """
        clock, arrival = self._clock, arrival or simpy.Event(self._clock)
        from_ns = clock.now_ns if from_ns is None else from_ns
        delay_ns = self.delay_ns if delay_ns is None else delay_ns
        _, sent_ns = connection.book(_USES[direction], length_ns, from_ns, direction, ledger)
        if direction == DOWNLINK or not self.loss:
            return clock.fire(arrival, sent_ns + delay_ns, value)
        self._put_on_air((connection, ledger, length_ns, delay_ns, arrival, value, 0), sent_ns)
        return arrival

    def _put_on_air(self, message: tuple[Any, ...], sent_ns: int) -> None:
        self._clock.fire(simpy.Event(self._clock), sent_ns, message).callbacks.append(self._decide)

    def _decide(self, end: simpy.Event) -> None:
        """A message has just ended on the air: deliver it, or book its repeat."""
        message: Any = end.value
        connection, ledger, length_ns, delay_ns, arrival, value, attempt = message
        now_ns = self._clock.now_ns
        if not is_lost(self.loss_key, self.loss, connection.vehicle, now_ns, attempt):
            self._clock.fire(arrival, now_ns + delay_ns, value)
        elif connection.is_open:
            span_ns = connection.book(FEEDBACK, length_ns, now_ns + self._retry_ns, UPLINK, ledger)
            self._put_on_air((*message[:-1], attempt + 1), span_ns[1])
        else:
            self._clock.fire(arrival, now_ns)

    def send_periodic(
        self, ledger: Ledger, use: int, policy_index: int, length_ns: int, from_ns: int
    ) -> int:
        """Send many vehicles' periodic reports at once; returns when they end. None is repeated."""
        return ledger.book(use, policy_index, length_ns, from_ns, UPLINK)[1]
