"""A policy at work: it is given handles, and its processes start and stop with their links."""

from collections.abc import Mapping

from netsim.network.access.visit import Visit
from netsim.network.connection import Connection
from netsim.network.control.ssb_reports import report_ssbs
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy
from netsim.network.handles.rsu import Rsu
from netsim.network.handles.supervision import Supervisor
from netsim.network.handles.vehicle import Vehicle
from netsim.network.network import Network
from netsim.network.sensing.feed import Feed
from netsim.network.sensing.positions import Receivers


class PolicyInstance:
    """One policy object in one network."""

    def __init__(
        self,
        network: Network,
        index: int,
        policy: Policy,
        feeds: Mapping[str, Feed],
        gnss: Receivers,
    ) -> None:
        self._network, self._label, self._policy = network, network.labels[index], policy
        self._gnss = gnss
        feeds = {name: feed for name, feed in feeds.items() if name in policy.needs}
        for feed in feeds.values():
            feed.subscribe(network, index)
        numbers = range(len(network.connections))
        self._links: list[list[Link]] = [[] for _ in numbers]
        self._supervisors = [self._supervisor(f"RSU {number}") for number in numbers]
        self._rsus = [
            Rsu(network, self._supervisors[n], index, n, self._links[n], feeds) for n in numbers
        ]

    def start(self) -> None:
        """Start the policy's process for each RSU."""
        for rsu, supervisor in zip(self._rsus, self._supervisors, strict=True):
            supervisor.start(supervisor.call(self._policy.run_rsu, rsu))

    def stop(self) -> None:
        for supervisor in self._supervisors:
            supervisor.stop()

    def connect(self, visit: Visit, connection: Connection) -> None:
        """Start the policy's processes for a new link."""
        policy, links = self._policy, self._links[connection.rsu]
        supervisor = self._supervisor(f"vehicle '{visit.name}'")
        links.append(link := Link(supervisor, visit, connection, self._rsus[connection.rsu]))
        connection.before_close.append(lambda: supervisor.call(policy.close, link))
        connection.after_close += supervisor.stop, lambda: links.remove(link)
        if "ssb" in policy.needs:
            network = self._network
            parts = network.clock, network.control, network.deployment, connection, visit.next_ssbs
            connection.start_ssb_reports = lambda: network.clock.process(report_ssbs(*parts))
        if type(policy).run_vehicle is not Policy.run_vehicle:
            on_board = self._supervisor(f"{supervisor.subject} on board")
            connection.has_onboard_process = True
            connection.after_close.append(on_board.stop)
            vehicle = Vehicle(visit, on_board, connection, self._gnss)
            on_board.start(on_board.call(policy.run_vehicle, vehicle))
        supervisor.start(supervisor.call(policy.run, link))

    def _supervisor(self, subject: str) -> Supervisor:
        return Supervisor(self._network.clock, self._label, self._policy, subject)
