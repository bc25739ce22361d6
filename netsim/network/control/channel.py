"""The control channel: a link's reports, orders and messages take airtime here, and may be lost."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy

from netsim.base.seeds import derive
from netsim.base.units import from_db
from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.control.losses import LOSS_CONFIG, is_message_lost
from netsim.network.deployment import ControlPlane, Deployment
from netsim.network.ledger import Ledger
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import FEEDBACK, NO_BEAM, OTHER, UPLINK
from netsim.network.protocol import ms_to_ns, whole_symbols_ns
from netsim.network.recorder import Recorder
from netsim.radio.phy.nr import SYMBOL_NS
from netsim.radio.phy.nr_control import message_threshold
from netsim.radio.phy.wigig import CONTROL_SNR_DB, quasi_omni
from netsim.radio.power import NO_FIELDS, sweep_snrs

_USES = OTHER, FEEDBACK  # by direction
_FREE_MBPS = 10  # control that takes no airtime is as robust as at this rate
_MOST_DOUBLINGS = 5  # of the wait before a repeat


@dataclass(slots=True)
class _Message:
    connection: Connection
    direction: int
    length_ns: int
    delay_ns: int
    ledger: Ledger | None
    arrival: simpy.Event
    value: Any
    is_wanted: Callable[[], bool] | None
    attempt: int = 0


class ControlChannel:
    """A message goes on its link's pair. Its fate is decided on the air, and it is repeated."""

    def __init__(
        self,
        clock: Clock,
        mac: Mac,
        recorder: Recorder,
        deployment: Deployment,
        plane: ControlPlane,
        seed: int,
    ) -> None:
        protocol, codebook = deployment.protocol, deployment.codebook
        self._clock, self._mac, self._recorder, self._protocol = clock, mac, recorder, protocol
        self.plane, self._fades = plane, plane != "ideal"
        self.delay_ns = ms_to_ns(protocol.report_delay_ms)  # from a message's end to its use
        self._retry_ns, self._loss = ms_to_ns(protocol.retry_ms), protocol.report_loss_pct / 100
        self.thresholds = [0.0, 0.0]  # by direction: the SINR at which 10% are lost
        if plane == "nr" and deployment.coding:
            bits = (protocol.control_mbps or _FREE_MBPS) * SYMBOL_NS / 1000
            blocks = deployment.coding.resource_blocks
            self.thresholds = [message_threshold(bits, blocks, up) for up in (False, True)]
        if plane == "wigig":
            self.thresholds = [from_db(CONTROL_SNR_DB)] * 2
            self._gains = 1.0, deployment.uplink_gain  # by direction
            self._omnis = quasi_omni(codebook.vehicle)
            numbers = [codebook.vehicle.number(beam) for beam in self._omnis]
            self._fallback = codebook.cross(codebook.rsu.beams(), numbers)
        self._key = derive(seed, "loss")
        self._airtimes_ns: dict[int, int] = {}  # by bits
        self.losses = np.array([(self._key, self._loss, self.thresholds[UPLINK])], LOSS_CONFIG)

    def airtime_ns(self, bits: int) -> int:
        """The airtime of a message with `bits` of content."""
        if bits not in self._airtimes_ns:
            self._airtimes_ns[bits] = self.rounded_ns(self._protocol.message_ns(bits))
        return self._airtimes_ns[bits]

    def rounded_ns(self, length_ns: int) -> int:
        """Under NR, messages take whole symbols."""
        return whole_symbols_ns(length_ns) if self.plane == "nr" else length_ns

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
        is_wanted: Callable[[], bool] | None = None,
    ) -> simpy.Event:
        """Send a message, by default now. The event `arrival`, or a new one, gives `value`.

        It gives None if the message is lost, and its link ends or it is no longer wanted.
        """
        clock, arrival = self._clock, arrival or simpy.Event(self._clock)
        from_ns = clock.now_ns if from_ns is None else from_ns
        delay_ns = self.delay_ns if delay_ns is None else delay_ns
        if self._fades or (direction == UPLINK and self._loss):
            parts = connection, direction, length_ns, delay_ns, ledger, arrival, value, is_wanted
            self._put_on_air(_Message(*parts), from_ns)
            return arrival
        self._recorder.policies[connection.policy_index].messages += 1
        _, sent_ns = connection.book(_USES[direction], length_ns, from_ns, direction, ledger)
        return clock.fire(arrival, sent_ns + delay_ns, value)

    def send_periodic(
        self, ledger: Ledger, use: int, policy_index: int, length_ns: int, from_ns: int
    ) -> int:
        """Book many vehicles' periodic reports at once; returns when they end. None is repeated."""
        return ledger.book(use, policy_index, length_ns, from_ns, UPLINK)[1]

    def is_heard(
        self,
        ue_index: int,
        direction: int,
        attempt: int = 0,
        beams: tuple[int, int] = (NO_BEAM, NO_BEAM),
        threshold: float | None = None,
    ) -> bool:
        """Decide and count the fate of a message that is on the air now.

        Only random access names its `beams`. It is no report, so only its SINR can lose it.
        """
        threshold, sinr = threshold or self.thresholds[direction], 0.0
        if self.plane == "wigig":
            sinr = self.wigig_sinr(ue_index, direction)
        elif self._fades:
            sinr = self._mac.control_sinr(ue_index, direction, beams)
        (vehicle, policy_index), loss = self._mac.owners[ue_index], 0.0
        if direction == UPLINK and beams[0] == NO_BEAM:
            loss = self._loss
        now_ns, draw = self._clock.now_ns, attempt if direction == UPLINK else -2 - attempt
        was_lost = is_message_lost(self._key, loss, sinr, float(threshold), vehicle, now_ns, draw)
        counters = self._recorder.policies[policy_index]
        counters.messages += 1
        counters.lost_messages += was_lost
        return not was_lost

    def repeat(self, connection: Connection, attempt: int, action: Callable[[], None]) -> None:
        """Call `action` once, after a wait that doubles, or when the link recovers or ends."""
        doublings = min(max(attempt - 1, 0), _MOST_DOUBLINGS)
        wait_ns = max(self._retry_ns, self._mac.slot_ns) << doublings

        def once() -> None:
            if action in connection.repeats:
                connection.repeats.remove(action)
                action()

        connection.repeats.append(action)
        self._clock.call_at(self._clock.now_ns + wait_ns * connection.is_open, once)

    def _put_on_air(self, message: _Message, from_ns: int) -> None:
        way = message.direction
        _, end_ns = message.connection.book(
            _USES[way], message.length_ns, from_ns, way, message.ledger
        )
        self._clock.call_at(end_ns, self._decide, message, end_ns)

    def _decide(self, message: _Message, now_ns: int) -> None:
        """A message has just ended on the air: deliver it, or have it repeated."""
        connection = message.connection
        if not connection.is_open:
            self._clock.fire(message.arrival, now_ns)
        elif self.is_heard(connection.ue_index, message.direction, message.attempt):
            self._clock.fire(message.arrival, now_ns + message.delay_ns, message.value)
        elif self._fades:
            self.repeat(connection, message.attempt, lambda: self._send_again(message, 0))
        else:
            self._send_again(message, self._retry_ns)

    def _send_again(self, message: _Message, after_ns: int) -> None:
        message.attempt += 1
        if message.connection.is_open and (message.is_wanted is None or message.is_wanted()):
            self._put_on_air(message, self._clock.now_ns + after_ns)
        else:
            self._clock.fire(message.arrival, self._clock.now_ns)

    def wigig_sinr(self, ue_index: int, direction: int) -> float:
        """802.11ad's control goes on the pair, or else from a sector to a quasi-omni receiver."""
        mac, snrs = self._mac, np.zeros(len(self._fallback))
        if (sinr := mac.control_sinr(ue_index, direction)) < 4 * self.thresholds[direction]:
            channel = mac.channel(ue_index)
            sweep_snrs(mac.block.arrays, channel, self._fallback, snrs, NO_FIELDS)
            if direction == UPLINK:
                snrs /= channel["rsu_power"]
        return max(sinr, float(snrs.max()) * self._gains[direction])
