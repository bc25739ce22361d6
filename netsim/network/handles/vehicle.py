"""The vehicle's end of a link, as a policy's `run_vehicle` sees it."""

import math

import numpy as np
import simpy

from netsim.network.access.visit import Visit
from netsim.network.connection import Connection
from netsim.network.handles.actor import LinkEnd
from netsim.network.handles.supervision import Supervisor
from netsim.network.mac.state import NO_BEAM, UPLINK
from netsim.network.sensing.positions import Receivers
from netsim.radio.antennas.codebook import Beam


class Vehicle(LinkEnd):
    """It has its own sensors and measurements at once, and the RSU's messages late."""

    def __init__(
        self, visit: Visit, supervisor: Supervisor, connection: Connection, gnss: Receivers
    ) -> None:
        super().__init__(network := visit.network, supervisor, connection, UPLINK)
        self.number, self.site = connection.vehicle, network.deployment.sites[connection.rsu]
        self._gnss, self._visit = gnss, visit

    @property
    def beams(self) -> tuple[int, int] | None:
        """The (RSU, vehicle) beam numbers in use; those off the grid lie past the codebook's."""
        orders = self._connection.orders
        numbers = int(orders["pending_rsu_beam"]), int(orders["pending_vehicle_beam"])
        return None if numbers[0] == NO_BEAM else numbers

    def position(self) -> np.void:
        """Its own POSITION now, with the error that its reports have."""
        return self._gnss.fix(self._connection.vehicle, self._clock.now_ns)

    def listen(self, beam: int | Beam | None) -> None:
        """Choose the beam that hears `Rsu.transmit`; None for the one in use, or else beam 0."""
        if beam is not None:
            self.codebook.vehicle.number(beam)
        self._connection.listening_beam = beam

    def next_pilots(self) -> simpy.Event:
        """The end of the next sweep or burst that it hears, with its `Measurement`."""
        if self._connection.next_pilots is None:
            self._connection.next_pilots = self.event()
        return self._connection.next_pilots

    def next_ssbs(self) -> simpy.Event:
        """The end of its cell's next SSB burst, with the latest SNRs in dB `[receive beam, SSB]`.

        `deployment.ssbs` names those beams.
        """
        if "ssb" not in self._supervisor.policy.needs:
            raise ValueError('to hear SSBs, declare `needs = {"ssb"}`')
        return self._visit.next_ssbs()

    def next_cqi(self, below_db: float = math.inf) -> simpy.Event:
        """Its next CQI below `below_db`, as the pilot ends, whatever becomes of the report."""
        return self._connection.vehicle_cqis.next(below_db)
