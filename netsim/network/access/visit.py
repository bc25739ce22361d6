"""A served vehicle's stay within reach of the RSUs, in one network."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import simpy

from netsim.base.units import NEVER_NS, NS_PER_S, to_db
from netsim.network.airtime import Airtime
from netsim.network.handles.link import HANDOVER_BITS, Link
from netsim.network.handles.policy import Policy
from netsim.network.handles.supervision import call
from netsim.network.handles.vehicle import Vehicle
from netsim.network.mac.airtime import DOWNLINK
from netsim.network.mac.slots import close_interval
from netsim.network.mac.state import LINK, NO_BEAM, OTHER, TALLY
from netsim.network.protocol import ms_to_ns

if TYPE_CHECKING:
    from netsim.network.network import Agent

_PING_PONG_NS = NS_PER_S


class Visit:
    """It has one `Link` at a time, and none during a handover. Its queue follows it."""

    def __init__(self, agent: Agent, vehicle: int, seat: int, in_reach: list[int]) -> None:
        network = self.network = agent.network
        self.agent, self.vehicle, self.seat, self.in_reach = agent, vehicle, seat, in_reach
        self.name = network.world.tracks.names[vehicle]
        self.start_ns = network.clock.now_ns
        self.link: Link | None = None
        self.rsu = self.line = -1
        self.handovers = self.ping_pongs = self.earlier_bits = self.earlier_data_ns = 0
        self._left: tuple[int, int] = (-1, 0)  # the RSU before this one, and when
        self._stays = 0

        network.settle()
        version = network.books.links[seat]["beam_version"]
        network.books.links[seat], network.books.tallies[seat] = (
            np.zeros((), LINK),
            np.zeros((), TALLY),
        )
        self.state, self.tally = network.books.links[seat], network.books.tallies[seat]
        self.state["vehicle"], self.state["owner"] = vehicle, agent.owner
        self.state["beam_version"], self.state["last_turn_ns"] = version, self.start_ns
        network.visits[seat] = self
        self._join(network.association.choose(self), 0)
        self._associating = network.association.run(self)
        network.clock.process(self._associating)

    def distance_m(self, rsu: int) -> float:
        """The true distance over the ground to an RSU."""
        world, now_ns = self.network.world, self.network.clock.now_ns
        pose = world.tracks.poses(np.array([self.vehicle]), np.array([now_ns]))[0, 0]
        return math.hypot(pose["x_m"] - world.sites[rsu].x_m, pose["y_m"] - world.sites[rsu].y_m)

    def line_to(self, rsu: int) -> int | None:
        """The current block's line to an RSU, if that reaches the vehicle at any step of it."""
        block = self.network.block
        return next((n for n in block.lines_of(self.vehicle) if block.rsus[n] == rsu), None)

    def span(self, line: int | None = None) -> np.void:
        """The true channel now, by default to the serving RSU."""
        block = self.network.block
        return block.spans[
            self.line if line is None else line, min(self.network.step(), block.steps - 1)
        ]

    def best_snr_db(self, rsu: int) -> float:
        """The true SNR of the best pair to an RSU. Declare `needs = {"best_pairs"}`."""
        line = self.line_to(rsu)
        return float(to_db(0.0 if line is None else self.span(line)["best_snr"]))

    def wait(self, *, ms: float) -> simpy.Event:
        """An event `ms` from now, for an association's process."""
        return self.network.clock.at(self.network.clock.now_ns + ms_to_ns(ms))

    def signal(self, uplink_bits: int) -> simpy.Event:
        """Pay for a report and the handover order that answers it; the event is its arrival."""
        network, link = self.network, self.link
        at_ns = network.clock.now_ns
        if link is not None:
            message_ns = network.deployment.protocol.message_ns
            at_ns = link._airtime.report(link, message_ns(uplink_bits), at_ns)
            _, at_ns = link._airtime.book(
                OTHER, self.agent, message_ns(HANDOVER_BITS), at_ns, DOWNLINK, link
            )
        return network.clock.at(at_ns + network.report_delay_ns)

    def find_lines(self) -> None:
        """Point the link at the current block's channel and packets."""
        network, state = self.network, self.state
        lines = network.block.lines_of(self.vehicle)
        # Without one the RSU has gone out of reach, and `cover` follows before any slot.
        self.line = self.line_to(self.rsu) or 0
        state["first_line"], state["end_line"], state["line"] = lines.start, lines.stop, self.line
        state["next_arrival"], state["end_arrival"] = network.offers.pending(
            self.vehicle, network.settled_ns
        )

    def cover(self, in_reach: list[int]) -> None:
        """Take note of which RSUs, one or more, now reach the vehicle."""
        self.in_reach = in_reach
        if self.rsu not in in_reach:
            self.hand_over(self.network.association.choose(self))

    def hand_over(self, rsu: int) -> None:
        """Move to another RSU in reach. A new link starts there after the interruption."""
        if rsu not in self.in_reach:
            raise ValueError(f"RSU {rsu} does not reach vehicle '{self.name}'")
        if rsu == self.rsu:
            return
        now_ns = self.network.clock.now_ns
        self.handovers += 1
        self.ping_pongs += rsu == self._left[0] and now_ns - self._left[1] < _PING_PONG_NS
        self._left = self.rsu, now_ns
        self._part()
        self._join(rsu, ms_to_ns(self.network.association.interruption_ms))

    def leave(self) -> None:
        """End the visit and hand its figures to the journal."""
        self._part()
        self._associating.close()
        network = self.network
        network.recorder.departure(self)
        del network.visits[self.seat]
        network.seat_members()

    def restart_tally(self) -> None:
        """Forget the figures so far, as at the end of a warm-up."""
        self.earlier_bits += int(self.tally["bits"])
        self.earlier_data_ns += int(self.tally["data_ns"])
        self.network.books.tallies[self.seat] = np.zeros((), TALLY)
        carried_bits = self.state["queued_bits"] + self.state["unfinished_bits"]
        self.tally["offered_bits"] = self.tally["carried_bits"] = carried_bits
        self.tally["offered_packets"] = self.state["packets"]
        self.state["interval_slots"] = self.state["interval_stable_ns"] = 0
        self.start_ns, self.handovers, self.ping_pongs = self.network.clock.now_ns, 0, 0

    def _join(self, rsu: int, after_ns: int) -> None:
        network, state = self.network, self.state
        self.rsu = state["rsu"] = rsu
        for stage in "", "given_", "next_":
            state[f"{stage}rsu_beam"] = state[f"{stage}vehicle_beam"] = NO_BEAM
        state["step"] = -1
        for field in (
            "margin_db",
            "interference",
            "last_interference",
            "low_reports",
            "has_worked",
        ):
            state[field] = 0
        state["next_ns"], state["cqi_db"], state["next_cqi_db"] = NEVER_NS, -math.inf, -math.inf
        self.find_lines()
        network.seat_members()
        network.recorder.event(self, "join")
        if after_ns:
            network.clock.call_at(network.clock.now_ns + after_ns, self._open, self._stays)
        else:
            self._open(self._stays)

    def _open(self, stay: int) -> None:
        if stay != self._stays:
            return
        network, agent = self.network, self.agent
        shared = network.shares_airtime
        airtime = network.airtimes[self.rsu] if shared else Airtime(network, self.seat, self.rsu)
        link = self.link = Link(self, agent.rsus[self.rsu], airtime)
        link.rsu._links.append(link)
        link._set_cqi_period(network.cqi_period_ns)
        if network.free_beam:
            link._apply((0, 0), None)  # any pair: the slots replace it with the best
            return
        policy, context = agent.policy, self._context()
        if type(policy).run_vehicle is not Policy.run_vehicle:
            onboard = link._onboard = Vehicle(link)
            onboard.start(call(agent.label, policy, context, policy.run_vehicle, onboard))
        link.start(call(agent.label, policy, context, policy.run, link))

    def _part(self) -> None:
        network, agent, link, books = self.network, self.agent, self.link, self.network.books
        network.settle()
        network.recorder.event(self, "leave")
        if link is not None:
            call(agent.label, agent.policy, self._context(), agent.policy.close, link)
            link._close()
            link.rsu._links.remove(link)
            if not network.shares_airtime:
                link._airtime.is_open = False
                books.ledgers[self.seat]["bookings"] = 0
        close_interval(books.rules, books.links, books.tallies, self.seat)
        self.state["beam_version"] += 1
        self.link, self._stays = None, self._stays + 1

    def _context(self) -> str:
        return f"for vehicle '{self.name}' at t = {self.network.clock.now_ns / NS_PER_S:.6f} s"
