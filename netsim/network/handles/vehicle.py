"""The vehicle's end of a link, as a policy's `run_vehicle` sees it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import simpy

from netsim.network.handles.actor import Actor
from netsim.network.mac.airtime import UPLINK
from netsim.network.mac.state import NO_BEAM
from netsim.network.mail import Mailbox
from netsim.network.messages import Measurement
from netsim.network.waiting import CqiListeners, announce
from netsim.radio.antennas.codebook import Beam

if TYPE_CHECKING:
    from netsim.network.handles.link import Link


class Vehicle(Actor):
    """It has its own sensors and measurements at once, and the RSU's messages late."""

    def __init__(self, link: Link) -> None:
        super().__init__(link._agent, f"{link._subject} on board")
        self.number = link.vehicle
        self.site = link.rsu.site
        self._link, self._inbox = link, Mailbox(self._clock)
        self._listening: int | Beam | None = None
        self._pilots: simpy.Event | None = None
        self._cqis = CqiListeners(self._clock)

    @property
    def beams(self) -> tuple[int, int] | None:
        """The (RSU, vehicle) beam numbers in use; those off the grid lie past the codebook's."""
        state = self._link._state
        numbers = int(state["next_rsu_beam"]), int(state["next_vehicle_beam"])
        return None if numbers[0] == NO_BEAM else numbers

    def position(self) -> np.void:
        """Its own POSITION now, with the error that its reports have."""
        return self._network.reporter.fix(self.number, self._clock.now_ns)

    def listen(self, beam: int | Beam | None) -> None:
        """Choose the beam that hears `Rsu.transmit`; None for the one in use, or else beam 0."""
        if beam is not None:
            self.codebook.vehicle.number(beam)
        self._listening = beam

    def next_pilots(self) -> simpy.Event:
        """The end of the next sweep or burst that it hears, with its `Measurement`."""
        if self._pilots is None:
            self._pilots = simpy.Event(self._clock)
        return self._pilots

    def next_cqi(self, below_db: float = math.inf) -> simpy.Event:
        """Its next CQI below `below_db`, as the pilot ends, whatever becomes of the report."""
        return self._cqis.next(below_db)

    def send(self, message: Any, *, bits: int = 0, airtime_us: float | None = None) -> simpy.Event:
        """Send anything to `Link.receive`, paying for `bits` or a stated airtime.

        A lost message is sent again. The event is its arrival.
        """
        return self._link._inbox.post(self._link, UPLINK, message, bits, airtime_us)

    def receive(self) -> simpy.Event:
        """The next message from `Link.send`."""
        return self._inbox.next()

    def _listening_beam(self) -> int | Beam:
        if self._listening is not None:
            return self._listening
        return 0 if self._link.pair is None else self._link.pair.vehicle

    def _hear(self, measurement: Measurement) -> None:
        if self._pilots is not None:
            announce(self._clock, self._pilots, measurement)
            self._pilots = None
