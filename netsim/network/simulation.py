"""One SimPy environment and one world, in which all policies compete."""

import gc
import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from netsim.network.access.visit import Visit
from netsim.network.clock import CHANNEL, ROAD, SAMPLE, Clock, Process
from netsim.network.handles.policy import Policy
from netsim.network.handles.watchdog import watched
from netsim.network.mac.arrivals import PacketSource
from netsim.network.network import Agent, Network
from netsim.network.sensing.positions import PositionFeed
from netsim.network.setup import Bound, LabelledPolicy, Recording, Setup
from netsim.radio.block import ChannelBlock, ChannelSampler
from netsim.world.sites import World

_SEAT_STEPS = 100_000  # bounds a block's memory where there are many vehicles


def _most_at_once(world: World) -> int:
    """An upper bound on the vehicles served at one time, counting one that is just leaving."""
    first_ns, last_ns = world.tracks.first_ns[world.served], world.tracks.last_ns[world.served]
    gone = np.sort(last_ns).searchsorted(first_ns, "right")
    return 2 * int(np.max(np.arange(1, len(first_ns) + 1) - gone, initial=1))


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Events die by reference count; scanning thousands of live links for cycles only costs."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 10, 10)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class Simulation:
    """Build it, call `run`, then read each of `networks`' books and journal.

    `on_block` functions are called with each new block of the channel.
    """

    def __init__(
        self,
        setup: Setup,
        labelled: Sequence[LabelledPolicy],
        bounds: Sequence[Bound] = (),
        recording: Recording | None = None,
    ) -> None:
        self.setup, self.recording, self.clock = setup, recording or Recording(), Clock()
        self.on_block: list[Callable[[ChannelBlock], None]] = []
        deployment, seats = setup.deployment, _most_at_once(setup.world)
        self._sampler = ChannelSampler(
            setup.world, setup.channel, deployment.radio, deployment.codebook, setup.seed
        )
        self._free_seats, self._seats = list(range(seats)), dict[int, int]()
        self._in_reach: dict[int, list[int]] = {}
        self._turns = np.cumsum(setup.world.served) + (setup.shared_turn or 0)

        teams = [[labelled_policy] for labelled_policy in labelled]
        if setup.shared_turn is not None and labelled:
            teams = [list(labelled)]
        self.networks = [Network(self.clock, setup, self.recording, seats, team) for team in teams]
        self.networks += [
            Network(
                self.clock, setup, self.recording, seats, [LabelledPolicy(bound, Policy())], bound
            )
            for bound in bounds
        ]
        self.clock.process(self._advance_channel())
        if self.recording.sample_ns:
            self.clock.process(self._sample(self.recording.sample_ns))
        if setup.warmup_ns:
            self.clock.process(self._warm_up())
        listeners = [agent for agent in self.agents if "positions" in agent.policy.needs]
        if listeners:
            feed = PositionFeed(self.clock, setup.world, setup.positioning, setup.seed)
            for agent in listeners:
                agent.subscribe(feed, setup.positioning.bits)
        self.end = self.clock.at(setup.duration_ns, CHANNEL)

    @property
    def agents(self) -> list[Agent]:
        return [agent for network in self.networks for agent in network.agents]

    def run(self) -> None:
        """Simulate the whole duration."""
        with watched(self.clock), _rare_collections():
            self.clock.run(self.end)
        self.finish()

    def finish(self) -> None:
        """Settle the last slots and end every visit."""
        for network in self.networks:
            network.settle()
            for visit in list(network.visits.values()):
                visit.leave()
        for agent in self.agents:
            for rsu in agent.rsus:
                rsu._stop()

    def _advance_channel(self) -> Process:
        setup, step_ns = self.setup, self.setup.channel.step_ns
        steps, stride = -(-setup.duration_ns // step_ns), setup.channel.stride
        fitting = max(_SEAT_STEPS // len(self._free_seats) // stride, 1) * stride
        block_steps = min(setup.channel.block_steps, fitting)
        packets = PacketSource(setup.traffic, setup.seed)
        for first in range(0, steps, block_steps):
            if first:
                yield self.clock.at(first * step_ns, CHANNEL)
            block = self._sampler.block(first, min(block_steps, steps - first))
            if self.recording.best_pairs or "best_pairs" in setup.association.needs:
                block.find_best_pairs()
            end_ns = (first + block.steps) * step_ns
            offers = packets.offers(block.vehicles, first * step_ns, end_ns)
            for network in self.networks:
                network.move_to(block, offers)
            self._start_vehicles(block)
            for listen in self.on_block:
                listen(block)
            if not first:
                for agent in self.agents:
                    self.clock.call_at(0, agent.start)

    def _start_vehicles(self, block: ChannelBlock) -> None:
        """Give each vehicle whose coverage changes in this block a process that follows it."""
        for vehicle in sorted({*block.vehicles.tolist(), *self._in_reach}):
            lines = block.lines_of(vehicle)
            reached = block.spans["in_reach"][lines.start : lines.stop]
            rsus = block.rsus[lines.start : lines.stop]
            steps = [
                0,
                *(1 + np.flatnonzero((reached[:, 1:] != reached[:, :-1]).any(axis=0))).tolist(),
            ]
            changes = [(block.first_step + step, rsus[reached[:, step]].tolist()) for step in steps]
            if changes[0][1] == self._in_reach.get(vehicle, []):
                del changes[0]
            if changes:
                self.clock.process(self._drive(vehicle, changes))

    def _drive(self, vehicle: int, changes: list[tuple[int, list[int]]]) -> Process:
        for step, rsus in changes:
            yield self.clock.at(step * self.setup.channel.step_ns, ROAD)
            if not rsus:
                seat = self._seats.pop(vehicle)
                del self._in_reach[vehicle]
                for network in self.networks:
                    network.visits[seat].leave()
                heapq.heappush(self._free_seats, seat)
                continue
            self._in_reach[vehicle] = rsus
            if vehicle in self._seats:
                for network in self.networks:
                    network.visits[self._seats[vehicle]].cover(rsus)
                continue
            seat = self._seats[vehicle] = heapq.heappop(self._free_seats)
            for network in self.networks:
                Visit(
                    network.agents[self._turns[vehicle] % len(network.agents)], vehicle, seat, rsus
                )

    def _sample(self, period_ns: int) -> Process:
        while True:
            yield self.clock.at(self.clock.now_ns + period_ns, SAMPLE)
            for network in self.networks:
                network.recorder.sample(list(network.visits))

    def _warm_up(self) -> Process:
        yield self.clock.at(self.setup.warmup_ns, SAMPLE)
        for network in self.networks:
            network.restart_tallies()
