"""Telling a vehicle which pair its data will come on."""

import math

from netsim.network.connection import Connection
from netsim.network.control.channel import ControlChannel
from netsim.network.deployment import Deployment
from netsim.network.mac.airtime import DOWNLINK
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import NO_BEAM
from netsim.network.protocol import ms_to_ns
from netsim.radio.antennas.codebook import Pair


class BeamOrders:
    def __init__(self, mac: Mac, control: ControlChannel, deployment: Deployment) -> None:
        self._mac, self._control = mac, control
        ends = deployment.codebook.rsu, deployment.codebook.vehicle
        self._length_ns = control.airtime_ns(sum((len(end) - 1).bit_length() for end in ends))
        self._delay_ns = ms_to_ns(deployment.protocol.switch_delay_ms)

    def order(
        self, connection: Connection, pair: Pair, beams: tuple[int, int], snr_db: float | None
    ) -> None:
        """Switch to a pair, whose numbers are `beams`, and to the rate of any `snr_db`."""
        connection.begin_alignment()
        connection.is_aligning = False
        if beams == connection.beams:
            if snr_db is not None and not connection.orders_under_way:
                self._apply(connection, beams, snr_db)
            return
        if connection.beams[0] != NO_BEAM:
            self._mac.count_switch(connection.ue_index)
        still_used = connection.recent_pairs[-connection.orders_under_way - 2 :]
        connection.pair, connection.beams, connection.recent_pairs = (
            pair,
            beams,
            [*still_used, pair],
        )
        if not self._length_ns and not self._delay_ns:
            self._apply(connection, beams, snr_db)
            return

        def arrive(_: object) -> None:
            connection.orders_under_way -= 1
            self._apply(connection, beams, snr_db)

        connection.orders_under_way += 1
        sent = self._control.send(connection, DOWNLINK, self._length_ns, delay_ns=self._delay_ns)
        sent.callbacks.append(arrive)

    def _apply(self, connection: Connection, beams: tuple[int, int], snr_db: float | None) -> None:
        if connection.is_open:
            sinr_db = math.nan if snr_db is None else float(snr_db) - connection.interference_db
            self._mac.order_pair(connection.ue_index, beams, sinr_db)
