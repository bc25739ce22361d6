"""One RSU, as a policy sees it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np
import simpy

from netsim.base.units import NS_PER_S
from netsim.network.connection import Connection
from netsim.network.control.sweep import Sweep, SweepPlan
from netsim.network.handles.actor import Actor, LinkEnd, checked_ns, checked_period_ns
from netsim.network.handles.batches import NO_PAIR, Probe, checked_pairs, observed
from netsim.network.handles.supervision import Supervisor
from netsim.network.ledger import Ledger
from netsim.network.messages import Pairs, Positions, ReportForm
from netsim.network.network import Network
from netsim.network.sensing.feed import Feed
from netsim.radio.antennas.codebook import Pair
from netsim.radio.paths import angles_rad

LinkType = TypeVar("LinkType", bound=LinkEnd)  # always `Link`, which imports this module

_KEPT_PLANS = 1024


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
        self._plan = lru_cache(_KEPT_PLANS, typed=True)(self._new_plan)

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
        links = self._links if links is None else links
        link_of = dict(zip(self._connections(links), links, strict=True))
        if not link_of:
            return {}
        plan = SweepPlan(self.codebook, pairs, report, checked_period_ns(period_ms))
        return {link_of[one]: answer for one, answer in self._broadcast(plan, link_of).items()}

    def observe(self, links: Sequence[LinkType] | None = None) -> np.ndarray:
        """A record of what is known of each link, by default of `self.links`.

        If the policy needs "ssb", a link reports every burst from the first time that it is here.
        """
        network, connections = self._network, self._connections(links)
        positions, ssbs = self.positions() if "positions" in self._feeds else None, 0
        if "ssb" in self._supervisor.policy.needs and network.deployment.ssbs:
            ssbs = len(network.deployment.ssbs.rsu)
            for one in connections:
                if one.start_ssb_reports is not None:
                    one.start_ssb_reports()
                    one.start_ssb_reports = None
        return observed(network.mac, self._clock.now_ns, connections, positions, ssbs)

    def probe(
        self,
        pairs: np.ndarray,
        report: ReportForm = "all",
        links: Sequence[LinkType] | None = None,
        *,
        deadline_ms: float = 10,
        use_best: np.ndarray | bool = False,
    ) -> Probe:
        """`Link.sweep` of `pairs[link, k, 2]` but those of −1, or a broadcast of `pairs[k, 2]`.

        The event gives levels in dB `[link, k]` once all have answered, or at the deadline. They
        are NaN where no report has brought one. Where `use_best` holds, a link uses its best pair
        as the report arrives; after the deadline, only if its pair has not changed meanwhile.
        """
        own: list[Any] = list(self._links if links is None else links)
        connections, pairs = self._connections(own), checked_pairs(pairs, len(own), True)
        if len(own) != len(set(own)):
            raise ValueError("a link is listed twice")
        if report in (0, "complex"):
            raise ValueError(f"a probe reports the K strongest or 'all', not {report!r}")
        follows = np.asarray(use_best, bool).tolist()
        follows = follows if isinstance(follows, list) else [follows] * len(own)
        if len(follows) != len(own):
            raise ValueError(f"use_best must be one truth value, or {len(own)}: one for each link")
        deadline_ns = self._clock.now_ns + checked_ns(deadline_ms)
        probe = Probe(self._clock, len(own), pairs.shape[-2], deadline_ns)
        if pairs.ndim == 2:
            plan, columns = self._plan(pairs.tobytes(), report)
            answers = self._broadcast(plan, connections) if plan else {}
        for row, connection in enumerate(connections):
            if pairs.ndim == 3:
                plan, columns = self._plan(pairs[row].tobytes(), report)
            if plan is None:
                continue
            if pairs.ndim == 2:
                answer = answers[connection]
            else:
                answer = self._network.sweeps.request(connection.ledger, Sweep(plan, [connection]))
            probe.expect(answer, connection, row, columns, own[row].use if follows[row] else None)
        return probe.begin()

    def use(
        self,
        pairs: np.ndarray,
        snr_db: np.ndarray | None = None,
        links: Sequence[LinkType] | None = None,
    ) -> None:
        """`Link.use` of `pairs[link, 2]` but those of −1, with each `snr_db` that is not NaN."""
        own: Sequence[Any] = self._links if links is None else links
        listed = checked_pairs(pairs, len(own), False).tolist()
        if snr_db is not None and np.shape(snr_db) != (len(own),):
            raise ValueError(f"snr_db must have {len(own)} levels, one for each link")
        for row, pair in enumerate(listed):
            if not pair[0] == pair[1] == NO_PAIR:
                level_db = math.nan if snr_db is None else snr_db[row]
                own[row].use(Pair(*pair), None if math.isnan(level_db) else level_db)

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

    def _broadcast(
        self, plan: SweepPlan, connections: Iterable[Connection]
    ) -> dict[Connection, simpy.Event]:
        by_ledger: dict[Ledger, list[Connection]] = {}
        for connection in connections:
            by_ledger.setdefault(connection.ledger, []).append(connection)
        answers: dict[Connection, simpy.Event] = {}
        for ledger, listeners in by_ledger.items():
            sweep = Sweep(plan, listeners)
            sweep.is_broadcast = True
            self._network.sweeps.request(ledger, sweep)
            answers.update(zip(listeners, sweep.answers, strict=True))
        return answers

    def _connections(self, links: Sequence[LinkType] | None) -> list[Connection]:
        connections = [link._connection for link in (self._links if links is None else links)]
        for connection in connections:
            if connection.rsu != self._number:
                raise ValueError("an RSU can observe and sweep only for its own links")
        return connections

    def _new_plan(self, numbers: bytes, report: ReportForm) -> tuple[SweepPlan | None, np.ndarray]:
        """The plan of those pairs that are not −1, if there are any, and where they stand."""
        pairs = np.frombuffer(numbers, np.int64).reshape(-1, 2)
        (columns,) = ((pairs[:, 0] & pairs[:, 1]) != NO_PAIR).nonzero()
        plan = SweepPlan(self.codebook, pairs.take(columns, 0), report) if len(columns) else None
        return plan, columns

    def _feed(self, sensor: str) -> Feed:
        if sensor not in self._feeds:
            raise ValueError(f'to read this sensor, declare `needs = {{"{sensor}"}}`')
        return self._feeds[sensor]
