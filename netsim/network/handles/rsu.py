"""One RSU, as a policy sees it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import simpy

from netsim.base.units import NS_PER_S
from netsim.network.connection import Connection
from netsim.network.control.sweep import Sweep, SweepPlan
from netsim.network.handles.actor import Actor, LinkEnd, checked_ns, checked_period_ns
from netsim.network.handles.supervision import Supervisor
from netsim.network.messages import Pairs, Positions, ReportForm
from netsim.network.network import Network
from netsim.network.sensing.feed import Feed
from netsim.radio.paths import angles_rad

LinkType = TypeVar("LinkType", bound=LinkEnd)  # always `Link`, which imports this module


class Rsu(Actor, Generic[LinkType]):
    """In `shared` mode each policy has its own view of an RSU, holding its own links."""

    def __init__(
        self,
        network: Network,
        supervisor: Supervisor,
        policy_index: int,
        number: int,
        links: list[LinkType],
        feeds: Mapping[str, Feed],
    ) -> None:
        """`links` is kept up to date by its owner, and `feeds` are those that the policy needs."""
        super().__init__(network, supervisor)
        self.number, self.site = number, network.deployment.sites[number]
        self._number, self._policy_index = number, policy_index  # out of the policy's reach
        self._links, self._feeds = links, feeds
        self._antenna = network.deployment.codebook.rsu.antenna
        self._axes = [self.site.panel_axes(to, n) for n, to in enumerate(self._antenna.facings_deg)]
        self._position_m = self.site.position_m

    @property
    def links(self) -> list[LinkType]:
        """This policy's open links here, oldest first."""
        return list(self._links)

    @property
    def load(self) -> int:
        """How many vehicles share a link's airtime here, of any policy."""
        return self._network.mac.load(self._number)

    @property
    def control_s(self) -> float:
        """All airtime booked here so far for pilots and messages."""
        ledgers = self._network.ledgers
        return ledgers[self._number].control_ns / NS_PER_S if ledgers else 0.0

    def sweep(
        self,
        pairs: Pairs,
        report: ReportForm = 1,
        links: list[LinkType] | None = None,
        *,
        period_ms: float | None = None,
    ) -> dict[LinkType, simpy.Event]:
        """Broadcast pilots, paid once. Each link answers as it would `Link.sweep`, at its own cost.

        Returns an event for each link. One that closes first, or cannot be heard, answers None.
        """
        link_of: dict[Connection, LinkType] = {
            link._connection: link for link in (self._links if links is None else links)
        }
        if any(connection.rsu != self._number for connection in link_of):
            raise ValueError("an RSU can sweep only for its own links")
        answers: dict[LinkType, simpy.Event] = {}
        for ledger in dict.fromkeys(connection.ledger for connection in link_of):
            listeners = [connection for connection in link_of if connection.ledger is ledger]
            plan = SweepPlan(self.codebook, pairs, report, checked_period_ns(period_ms))
            sweep = Sweep(plan, listeners)
            sweep.is_broadcast = True
            self._network.sweeps.request(ledger, sweep)
            answers.update(zip(map(link_of.__getitem__, listeners), sweep.answers, strict=True))
        return answers

    def transmit(
        self,
        beams: Sequence[int] | np.ndarray,
        offsets_us: Sequence[float] | np.ndarray,
        pilot_us: float,
        after_ms: float = 0,
    ) -> simpy.Event:
        """Reserve a burst: a pilot on each RSU beam, at its offset from `after_ms` ahead.

        It waits behind no sweep and ignores the TDD pattern; only airtime already booked moves a
        pilot on. Each `run_vehicle` hears it on its `listen` beam. The event is the burst's end.
        """
        network, from_ns = self._network, self._clock.now_ns + checked_ns(after_ms)
        if not network.ledgers:
            raise ValueError('a burst is for a whole RSU: declare `needs = {"shared_airtime"}`')
        numbers = self.codebook.numbers(self.codebook.cross(np.asarray(beams), [0]))[:, 0]
        if len(offsets_us) != len(numbers):
            raise ValueError("give one offset for each beam")
        starts_ns = [from_ns + checked_ns(offset_us / 1000) for offset_us in offsets_us]
        return network.sweeps.burst(
            network.ledgers[self._number], self._policy_index, numbers.tolist(), starts_ns,
            checked_ns(pilot_us / 1000), network.connections[self._number],
        )  # fmt: skip

    def read(self, sensor: str) -> Any:
        """The latest reading of a sensor that the policy `needs`; None before its first."""
        return self._feed(sensor).latest(self._network, self._number)

    def next_reading(self, sensor: str) -> simpy.Event:
        """The arrival of a sensor's next reading, which is the event's value."""
        return self._feed(sensor).next_round(self._network, self._number)

    def positions(self) -> Positions:
        """The latest reports heard from connected vehicles nearby."""
        return self.read("positions")

    def next_positions(self) -> simpy.Event:
        """The arrival of the next round of position reports."""
        return self.next_reading("positions")

    def bearing_rad(self, x_m: float, y_m: float, z_m: float) -> tuple[float, float]:
        """(azimuth, zenith) of a point of the world, in the frame of the panel that faces it."""
        offset_m, panel = np.array([x_m, y_m, z_m]) - self._position_m, 0
        if len(self._axes) > 1:
            level_rad = math.atan2(offset_m[1], offset_m[0]) - math.radians(self.site.azimuth_deg)
            panel = self._antenna.panel_towards(level_rad)
        azimuth_rad, zenith_rad = angles_rad(self._axes[panel] @ offset_m)
        return float(azimuth_rad), float(zenith_rad)

    def _feed(self, sensor: str) -> Feed:
        if sensor not in self._feeds:
            raise ValueError(f'to read this sensor, declare `needs = {{"{sensor}"}}`')
        return self._feeds[sensor]
