"""One copy of the airtime, with the slots and the control plane that use it."""

import math

from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.control.beam_orders import BeamOrders, NrBeamOrders
from netsim.network.control.channel import ControlChannel
from netsim.network.control.cqi_reports import CqiReports
from netsim.network.control.sweeps import Sweeps
from netsim.network.deployment import ControlPlane, Deployment
from netsim.network.ledger import Ledger
from netsim.network.mac.mac import Mac
from netsim.network.recorder import Recorder, Recording


class Network:
    """It serves the policies called `labels`, or one bound."""

    def __init__(
        self,
        clock: Clock,
        mac: Mac,
        deployment: Deployment,
        recording: Recording,
        seed: int,
        labels: list[str],
        plane: ControlPlane,
        cqi_period_ns: int | None,
    ) -> None:
        self.clock, self.mac, self.deployment = clock, mac, deployment
        self.seed, self.labels, self._cqi_period_ns = seed, labels, cqi_period_ns
        beams = len(deployment.codebook.rsu), len(deployment.codebook.vehicle)
        self.recorder = Recorder(clock, mac, recording, beams)
        self.control = control = ControlChannel(clock, mac, self.recorder, deployment, plane, seed)
        orders = NrBeamOrders if plane == "nr" else BeamOrders
        self.beam_orders = orders(clock, mac, control, deployment)
        self.sweeps = Sweeps(clock, mac, control, self.beam_orders, self.recorder, deployment, seed)
        self.cqi_reports = CqiReports(clock, mac, control, self.recorder, deployment, seed)
        rsus = range(len(deployment.sites))
        self.ledgers = [self._new_ledger(rsu, rsu) for rsu in rsus if mac.shares_airtime]
        self.connections: list[list[Connection]] = [[] for _ in rsus]  # the open ones, by RSU

    def connect(
        self, ue_index: int, rsu: int, found: tuple[tuple[int, int], float] | None
    ) -> Connection:
        """Open a link to an attached UE, on the pair and level that random access has `found`."""
        ledger = self.ledgers[rsu] if self.ledgers else self._new_ledger(ue_index, rsu)
        connection = Connection(self.clock, self.mac, ledger, ue_index)
        self.connections[rsu].append(connection)
        self.cqi_reports.set_period(connection, self._cqi_period_ns)
        if self.mac.best_beam:
            self.mac.order_pair(ue_index, (0, 0))  # any pair: the slots replace it with the best
        elif found is not None:
            self.beam_orders.reset(connection, *found)
        return connection

    def restore(self, connection: Connection, beams: tuple[int, int], level_db: float) -> None:
        """After beam failure recovery: use its pair, repeat what was lost, and tell the policy."""
        if not self.mac.best_beam:
            self.beam_orders.reset(connection, beams, level_db)
        connection.repeat_now()
        connection.rsu_cqis.hear(level_db - connection.interference_db, math.inf)

    def disconnect(self, connection: Connection) -> None:
        connection.close()
        self.cqi_reports.set_period(connection, None)
        self.connections[connection.rsu].remove(connection)

    def _new_ledger(self, index: int, rsu: int) -> Ledger:
        disturbs = self.mac.interferes and self.control.plane != "ideal"
        ledger = Ledger(self.mac, self.recorder, index, rsu, disturbs)
        self.sweeps.open(ledger)
        return ledger
