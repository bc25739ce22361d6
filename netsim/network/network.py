"""One copy of the airtime, with the slots and the control plane that use it."""

from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.control.beam_orders import BeamOrders
from netsim.network.control.channel import ControlChannel
from netsim.network.control.cqi_reports import CqiReports
from netsim.network.control.sweeps import Sweeps
from netsim.network.deployment import Deployment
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
        cqi_period_ns: int | None,
    ) -> None:
        self.clock, self.mac, self.deployment = clock, mac, deployment
        self.seed, self.labels, self._cqi_period_ns = seed, labels, cqi_period_ns
        beams = len(deployment.codebook.rsu), len(deployment.codebook.vehicle)
        self.recorder = Recorder(clock, mac, recording, beams)
        self.control = ControlChannel(clock, deployment.protocol, seed)
        self.sweeps = Sweeps(clock, mac, self.control, self.recorder, deployment, seed)
        self.cqi_reports = CqiReports(clock, mac, self.control, deployment, seed)
        self.beam_orders = BeamOrders(mac, self.control, deployment)
        rsus = range(len(deployment.sites))
        self.ledgers = [self._new_ledger(rsu, rsu) for rsu in rsus if mac.shares_airtime]
        self.connections: list[list[Connection]] = [[] for _ in rsus]  # the open ones, by RSU

    def connect(self, ue_index: int, rsu: int) -> Connection:
        """Open a link to a UE that is attached to an RSU."""
        ledger = self.ledgers[rsu] if self.ledgers else self._new_ledger(ue_index, rsu)
        connection = Connection(self.clock, self.mac, ledger, ue_index)
        self.connections[rsu].append(connection)
        self.cqi_reports.set_period(connection, self._cqi_period_ns)
        if self.mac.best_beam:
            self.mac.order_pair(ue_index, (0, 0))  # any pair: the slots replace it with the best
        return connection

    def disconnect(self, connection: Connection) -> None:
        connection.close()
        self.cqi_reports.set_period(connection, None)
        self.connections[connection.rsu].remove(connection)

    def _new_ledger(self, index: int, rsu: int) -> Ledger:
        ledger = Ledger(self.mac, self.recorder, index, rsu)
        self.sweeps.open(ledger)
        return ledger
