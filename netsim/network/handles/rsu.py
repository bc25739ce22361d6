"""One RSU, as a policy sees it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import simpy

from netsim.base.units import NS_PER_S
from netsim.network.control.sweeps import Sweep
from netsim.network.handles.actor import Actor, checked_ns
from netsim.network.mac.airtime import EITHER
from netsim.network.mac.state import PILOT
from netsim.network.messages import Pairs, Positions, ReportForm
from netsim.radio.antennas.codebook import Beam
from netsim.radio.paths import angles_rad

if TYPE_CHECKING:
    from netsim.network.handles.link import Link
    from netsim.network.network import Agent
    from netsim.network.sensing.positions import PositionFeed


class Rsu(Actor):
    """In `shared` mode each policy has its own view of an RSU, holding its own links."""

    def __init__(self, agent: Agent, number: int) -> None:
        super().__init__(agent, f"RSU {number}")
        self.number = number
        self.site = self._network.deployment.sites[number]
        self._links: list[Link] = []
        self._antenna = self._network.deployment.codebook.rsu.antenna
        self._axes = [self.site.panel_axes(facing) for facing in self._antenna.facings_deg]
        self._position_m = self.site.position_m

    @property
    def links(self) -> list[Link]:
        """This policy's open links here, oldest first."""
        return list(self._links)

    @property
    def load(self) -> int:
        """How many vehicles share a link's airtime here, of any policy."""
        if not self._network.shares_airtime:
            return 1
        ledger = self._network.books.ledgers[self.number]
        return int(ledger["end_member"] - ledger["first_member"])

    @property
    def control_s(self) -> float:
        """All airtime booked here so far for pilots and messages."""
        airtimes = self._network.airtimes
        return airtimes[self.number].control_ns / NS_PER_S if airtimes else 0.0

    def sweep(
        self, pairs: Pairs, report: ReportForm = 1, links: list[Link] | None = None
    ) -> dict[Link, simpy.Event]:
        """Broadcast pilots, paid once. Each link answers as it would `Link.sweep`, at its own cost.

        Returns an event for each link. One that closes before the sweep starts answers None.
        """
        links = self.links if links is None else list(links)
        if any(link.rsu is not self for link in links):
            raise ValueError("an RSU can sweep only for its own links")
        answers: dict[Link, simpy.Event] = {}
        for airtime in dict.fromkeys(link._airtime for link in links):
            sweep = Sweep(self.codebook, [k for k in links if k._airtime is airtime], pairs, report)
            airtime.sweeper.queue(sweep)
            answers.update(zip(sweep.links, sweep.answers, strict=True))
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
        if not self._network.shares_airtime:
            raise ValueError('a burst is for a whole RSU: declare `needs = {"shared_airtime"}`')
        numbers = self.codebook.numbers(self.codebook.cross(np.asarray(beams), [0]))[:, 0]
        if len(offsets_us) != len(numbers):
            raise ValueError("give one offset for each beam")
        airtime, from_ns = (
            self._network.airtimes[self.number],
            self._clock.now_ns + checked_ns(after_ms),
        )
        length_ns = checked_ns(pilot_us / 1000)
        spans_ns = [
            airtime.book(
                PILOT, self._agent, length_ns, from_ns + checked_ns(offset_us / 1000), EITHER
            )
            for offset_us in offsets_us
        ]
        start_ns, end_ns = min(spans_ns)[0], max(spans_ns)[1]
        self._clock.call_at(start_ns, self._sound, numbers, end_ns)
        return self._clock.at(end_ns)

    def _sound(self, beams: np.ndarray, end_ns: int) -> None:
        self._agent.count_sweep(len(beams), 0)
        for link in self._links:
            if link._onboard is not None:
                own = link._onboard._listening_beam()
                pairs = (
                    [(b, own) for b in beams]
                    if isinstance(own, Beam)
                    else self.codebook.cross(beams, [own])
                )
                Sweep(self.codebook, [link], pairs, 0).measure(link, end_ns)

    def positions(self) -> Positions:
        """The latest reports heard from connected vehicles nearby, as they were sent."""
        return self._feed().heard_by(self.number)

    def next_positions(self) -> simpy.Event:
        """The arrival of the next round of position reports."""
        return self._feed().next_round()

    def bearing_rad(self, x_m: float, y_m: float, z_m: float) -> tuple[float, float]:
        """(azimuth, zenith) of a point of the world, in the frame of the panel that faces it."""
        offset_m, panel = np.array([x_m, y_m, z_m]) - self._position_m, 0
        if len(self._axes) > 1:
            level_rad = math.atan2(offset_m[1], offset_m[0]) - math.radians(self.site.azimuth_deg)
            panel = self._antenna.panel_towards(level_rad)
        azimuth_rad, zenith_rad = angles_rad(self._axes[panel] @ offset_m)
        return float(azimuth_rad), float(zenith_rad)

    def _feed(self) -> PositionFeed:
        if self._agent.feed is None:
            raise ValueError('position reports cost airtime: declare `needs = {"positions"}`')
        return self._agent.feed
