"""Telling a vehicle which pair its data will come on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import simpy

from netsim.base.units import NEVER_NS, NS_PER_MS
from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.control.channel import ControlChannel
from netsim.network.deployment import Deployment
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import DOWNLINK, NO_BEAM, UPLINK
from netsim.network.protocol import ms_to_ns
from netsim.radio.antennas.codebook import Beam, Pair

_ACTIVATION_BITS = 64
_AFTER_SSB_NS = 2 * NS_PER_MS  # TS 38.133 §8.10.3
# In place of the time from which a beam is active, while its activation is under way.
_REPORTED, _UNREPORTED = NEVER_NS, NEVER_NS + 1


@dataclass(slots=True)
class _Order:
    number: int  # a link's orders count up, and a later one is never undone by an earlier
    pair: Pair  # held so that off-grid beams stay alive
    beams: tuple[int, int]
    snr_db: float | None


class BeamOrders:
    """Outside NR, every change of pair is one message, and takes `switch_delay_ms`."""

    def __init__(
        self, clock: Clock, mac: Mac, control: ControlChannel, deployment: Deployment
    ) -> None:
        self._clock, self._mac, self._control, self._deployment = clock, mac, control, deployment
        ends = deployment.codebook.rsu, deployment.codebook.vehicle
        self._length_ns = control.airtime_ns(sum((len(end) - 1).bit_length() for end in ends))
        self._delay_ns = ms_to_ns(deployment.protocol.switch_delay_ms)
        self._most_active = deployment.protocol.active_beams

    def order(
        self, connection: Connection, pair: Pair, beams: tuple[int, int], snr_db: float | None
    ) -> None:
        """Switch to a pair, whose numbers are `beams`, and to the rate of any `snr_db`."""
        connection.begin_alignment()
        connection.is_aligning = False
        if beams == connection.beams:
            connection.pair = connection.pair or pair
            if snr_db is not None and connection.order_in_force == connection.orders_given:
                self._set_pair(connection, beams, snr_db)
            return
        if connection.pair is not None:
            self._mac.count_switch(connection.ue_index)
        connection.pair, connection.beams = pair, beams
        connection.orders_given += 1
        self._switch(connection, _Order(connection.orders_given, pair, beams, snr_db))

    def reset(self, connection: Connection, beams: tuple[int, int], snr_db: float) -> None:
        """Put in force a pair that random access has found, in place of any that is ordered."""
        connection.pair, connection.beams = connection.pair and Pair(*beams), beams
        connection.orders_given += 1
        self._apply(connection, _Order(connection.orders_given, Pair(*beams), beams, snr_db))

    def activate(
        self, connection: Connection, beams: Iterable[int | Beam], are_reported: bool = False
    ) -> None:
        """Make some vehicle beams quick to switch to. Outside NR, all are."""

    def _switch(self, connection: Connection, order: _Order) -> None:
        if self._length_ns or self._delay_ns or self._control.plane != "ideal":
            self._send(connection, order, self._length_ns, self._delay_ns)
        else:
            self._apply(connection, order)

    def _send(self, connection: Connection, order: _Order, length_ns: int, delay_ns: int) -> None:
        def arrive(arrival: simpy.Event) -> None:
            if arrival.value and connection.is_open and order.number > connection.order_in_force:
                self._arrive(connection, order)

        self._control.send(
            connection, DOWNLINK, length_ns, delay_ns=delay_ns, value=True,
            is_wanted=lambda: order.number == connection.orders_given,
        ).callbacks.append(arrive)  # fmt: skip

    def _arrive(self, connection: Connection, order: _Order) -> None:
        self._apply(connection, order)

    def _apply(self, connection: Connection, order: _Order) -> None:
        connection.order_in_force = order.number
        connection.recent_pairs.append(order.pair)
        self._set_pair(connection, order.beams, order.snr_db)

    def _set_pair(
        self, connection: Connection, beams: tuple[int, int], snr_db: float | None
    ) -> None:
        sinr_db = math.nan
        if snr_db is not None:
            sinr_db = float(snr_db) - connection.interference_db
            connection.cqi_ns = self._clock.now_ns
        self._mac.order_pair(connection.ue_index, beams, sinr_db)


class NrBeamOrders(BeamOrders):
    """The vehicle's beam is the reference (the TCI state). The RSU changes its own unannounced."""

    def reset(self, connection: Connection, beams: tuple[int, int], snr_db: float) -> None:
        super().reset(connection, beams, snr_db)
        self._note_active(connection, beams[1], self._clock.now_ns)

    def activate(
        self, connection: Connection, beams: Iterable[int | Beam], are_reported: bool = False
    ) -> None:
        fresh = []
        for beam in beams:
            if beam not in connection.active_beams:
                fresh.append(beam)
            self._note_active(connection, beam, _REPORTED if are_reported else _UNREPORTED)
        if not fresh:
            return

        def arrive(arrival: simpy.Event) -> None:
            for beam in fresh if arrival.value else ():
                if beam in connection.active_beams:
                    self._note_active(connection, beam, self._clock.now_ns)

        self._control.send(
            connection, DOWNLINK, self._control.airtime_ns(_ACTIVATION_BITS),
            delay_ns=self._mac_ce_ns(are_reported), value=True,
        ).callbacks.append(arrive)  # fmt: skip

    def _note_active(self, connection: Connection, beam: int | Beam, from_ns: int) -> None:
        """The beam that was named longest ago makes room."""
        active = connection.active_beams
        active[beam] = min(active.pop(beam, from_ns), from_ns)
        if len(active) > self._most_active:
            del active[next(iter(active))]

    def _mac_ce_ns(self, is_reported: bool) -> int:
        """On a beam that it has not just reported, the vehicle must first hear an SSB."""
        delay_ns = self._control.delay_ns + ms_to_ns(self._deployment.protocol.activation_ms)
        if is_reported:
            return delay_ns
        period_ns = ms_to_ns(self._deployment.cell.ssb_period_ms)
        return delay_ns + -(self._clock.now_ns + delay_ns) % period_ns + _AFTER_SSB_NS

    def _switch(self, connection: Connection, order: _Order) -> None:
        active_ns = connection.active_beams.get(order.pair.vehicle, _UNREPORTED)
        if order.beams[1] == connection.orders["pending_vehicle_beam"]:
            self._apply(connection, order)
        elif active_ns <= self._clock.now_ns:
            self._send(connection, order, self._length_ns, self._delay_ns)
        else:
            delay_ns = self._mac_ce_ns(active_ns == _REPORTED)
            self._send(connection, order, self._control.airtime_ns(_ACTIVATION_BITS), delay_ns)

    def _arrive(self, connection: Connection, order: _Order) -> None:
        self._note_active(connection, order.pair.vehicle, self._clock.now_ns)
        old_beam = int(connection.orders["pending_rsu_beam"])
        if old_beam == NO_BEAM or self._control.is_heard(connection.ue_index, UPLINK):
            self._apply(connection, order)
            return
        # The vehicle has switched, but the RSU missed its acknowledgement and stays as it was.
        connection.recent_pairs.append(Pair(connection.recent_pairs[-1].rsu, order.pair.vehicle))
        self._set_pair(connection, (old_beam, order.beams[1]), None)
        if order.number == connection.orders_given:
            self._control.repeat(connection, 0, lambda: self._send_again(connection, order))

    def _send_again(self, connection: Connection, order: _Order) -> None:
        if connection.is_open and order.number == connection.orders_given:
            self._send(connection, order, self._length_ns, self._delay_ns)
