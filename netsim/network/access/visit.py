"""A served vehicle's stay within reach of the RSUs, in one network."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
import simpy

from netsim.base.units import NS_PER_S, to_db
from netsim.network.access.ssb import SsbReceivers
from netsim.network.clock import Process
from netsim.network.connection import Connection
from netsim.network.mac.state import CONNECTED, DOWNLINK, IN_HANDOVER, UPLINK
from netsim.network.network import Network
from netsim.network.protocol import ms_to_ns
from netsim.network.recorder import PolicyCounters
from netsim.world.sites import World

_HANDOVER_ORDER_BITS, _CELL_SWITCH_BITS = 256, 48  # by RRC, and by MAC-CE
_PING_PONG_NS = NS_PER_S


class AssociationRule(Protocol):
    """What a visit asks of an `Association`."""

    interruption_ms: float

    def choose(self, visit: "Visit") -> int: ...

    def run(self, visit: "Visit") -> Process: ...


class Visit:
    """It has one connection at a time, and none during a handover. Its queue follows it."""

    def __init__(
        self,
        network: Network,
        world: World,
        association: AssociationRule,
        ssbs: SsbReceivers | None,
        ue_index: int,
        in_reach: list[int],
        on_connect: Callable[["Visit", Connection], None],
    ) -> None:
        """The UE has been admitted to the network's MAC."""
        self.network, self.ue_index, self.in_reach = network, ue_index, in_reach
        self.vehicle = int(network.mac.orders[ue_index]["vehicle"])
        self.name, self.rsu = world.tracks.names[self.vehicle], -1
        self.connection: Connection | None = None
        self._world, self._association, self._on_connect = world, association, on_connect
        self._ssbs, self._previous_rsu, self._left_ns = ssbs, -1, 0
        self.is_handing_over = False  # an order to do so has been asked for, and has not arrived
        self._attachments = 0  # counts them, so that one that is overtaken opens no link
        self.restart_counts()
        self._attach(association.choose(self))
        self._arrive()
        self._associating = association.run(self)
        network.clock.process(self._associating)

    def restart_counts(self) -> None:
        """Count from now, as at the end of a warm-up."""
        self._start_ns, self._handovers, self._ping_pongs = self.network.clock.now_ns, 0, 0

    def distance_m(self, rsu: int) -> float:
        """The true distance over the ground to an RSU."""
        now_ns, site = self.network.clock.now_ns, self._world.sites[rsu]
        pose = self._world.tracks.poses(np.array([self.vehicle]), np.array([now_ns]))[0, 0]
        return math.hypot(pose["x_m"] - site.x_m, pose["y_m"] - site.y_m)

    def best_snr_db(self, rsu: int) -> float:
        """The true SNR of the best pair to an RSU. Declare `needs = {"best_pairs"}`."""
        return float(to_db(self.network.mac.channel(self.ue_index, rsu)["best_snr"]))

    def heard_snr_db(self, rsu: int) -> float:
        """A cell's level as a vehicle can measure it, before any error; -200 if it has not yet.

        Under NR that is its best SSB when last heard. Elsewhere it is `best_snr_db`.
        """
        if self._ssbs is None or self.network.deployment.control != "nr":
            return self.best_snr_db(rsu)
        return 10 * math.log10(max(self._ssbs.cell_snr(self.ue_index, rsu), 1e-20))

    def next_ssbs(self) -> simpy.Event:
        """The end of the next burst, with the latest SNRs `[receive beam, SSB]` of its cell."""
        ssbs, rsu, heard = self._ssbs, self.rsu, self.network.clock.event()
        assert ssbs is not None

        def hear(_: simpy.Event) -> None:
            heard.succeed(to_db(ssbs.snrs(self.ue_index, rsu)))

        ssbs.next_burst().callbacks.append(hear)
        return heard

    def wait(self, *, ms: float) -> simpy.Event:
        """An event `ms` from now, for an association's process."""
        return self.network.clock.at(self.network.clock.now_ns + ms_to_ns(ms))

    def order_handover(
        self, rsu: int, report_bits: int | None = None, *, is_prepared: bool = False
    ) -> simpy.Event:
        """Send the order, after a measurement report if there is one; the event is its arrival.

        The vehicle then moves, unless its link has ended or the RSU has gone out of reach. Under
        NR the target must be prepared first. If it `is_prepared`, a MAC-CE orders the switch.
        """
        network, connection = self.network, self.connection
        assert connection is not None
        clock, control, deployment = network.clock, network.control, network.deployment
        arrival, is_nr, self.is_handing_over = clock.event(), deployment.control == "nr", True
        preparation_ns = ms_to_ns(deployment.cell.preparation_ms) * (is_nr and not is_prepared)
        delay_ns = control.delay_ns + ms_to_ns(deployment.protocol.activation_ms) * (
            is_nr and is_prepared
        )

        def order() -> None:
            bits = _CELL_SWITCH_BITS if is_prepared else _HANDOVER_ORDER_BITS
            length_ns = control.airtime_ns(bits) * connection.is_open
            control.send(connection, DOWNLINK, length_ns, delay_ns=delay_ns, arrival=arrival)

        def prepare(_: object = None) -> None:
            clock.call_at(clock.now_ns + preparation_ns * connection.is_open, order)

        def move(_: simpy.Event) -> None:
            if connection.is_open:
                self.is_handing_over = False
                if rsu in self.in_reach:
                    self.hand_over(rsu)

        arrival.callbacks.append(move)
        if report_bits is None:
            prepare()
        else:
            control.send(connection, UPLINK, control.airtime_ns(report_bits)).callbacks.append(
                prepare
            )
        return arrival

    def hand_over(self, rsu: int) -> None:
        """Move to another RSU in reach. A new link starts there after the interruption."""
        if rsu not in self.in_reach:
            raise ValueError(f"RSU {rsu} does not reach vehicle '{self.name}'")
        if rsu == self.rsu:
            return
        now_ns = self.network.clock.now_ns
        self._handovers += 1
        self._ping_pongs += rsu == self._previous_rsu and now_ns - self._left_ns < _PING_PONG_NS
        self._previous_rsu, self._left_ns = self.rsu, now_ns
        self._move(rsu)
        self._resume(ms_to_ns(self._association.interruption_ms))

    def set_in_reach(self, rsus: list[int]) -> None:
        """Take note of which RSUs, one or more, now reach the vehicle."""
        self.in_reach = rsus
        if self.rsu not in rsus:
            self.hand_over(self._association.choose(self))

    def leave(self) -> None:
        """End the visit and hand its figures to the recorder."""
        self._detach()
        self._associating.close()
        counts = self._start_ns, self._handovers, self._ping_pongs
        self.network.recorder.departure(self.ue_index, *counts)
        self.network.mac.release(self.ue_index)

    def _counters(self) -> PolicyCounters:
        _, policy_index = self.network.mac.owners[self.ue_index]
        return self.network.recorder.policies[policy_index]

    def _attach(self, rsu: int) -> None:
        self.rsu = rsu
        self.network.mac.attach(self.ue_index, rsu)
        self.network.recorder.join(self.ue_index)

    def _move(self, rsu: int) -> None:
        self._detach()
        self._attach(rsu)

    def _arrive(self) -> None:
        """Open the visit's first link."""
        self._connect()

    def _resume(self, after_ns: int) -> None:
        """Open a link at the target of a handover, after its interruption."""
        clock, attachment = self.network.clock, self._attachments
        if not after_ns:
            self._connect()
            return
        self.network.mac.set_waiting(self.ue_index, IN_HANDOVER)
        clock.call_at(clock.now_ns + after_ns, self._connect_if_still, attachment)

    def _connect_if_still(self, attachment: int) -> None:
        if attachment == self._attachments:
            self._connect()

    def _connect(self, found: tuple[tuple[int, int], float] | None = None) -> None:
        self.network.mac.set_waiting(self.ue_index, CONNECTED)
        self.connection = self.network.connect(self.ue_index, self.rsu, found)
        self._on_connect(self, self.connection)

    def _detach(self) -> None:
        self.network.recorder.leave(self.ue_index)
        if self.connection is not None:
            self.network.disconnect(self.connection)
        self.network.mac.detach(self.ue_index)
        self.connection, self.is_handing_over = None, False
        self._attachments += 1
