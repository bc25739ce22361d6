"""One SimPy environment and one world, in which all policies compete."""

import gc
import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, repeat

import numpy as np

from netsim.network.access.nr_visit import NrVisit
from netsim.network.access.procedures import LinkMonitor, send_bursts
from netsim.network.access.ssb import SsbReceivers
from netsim.network.access.visit import Visit
from netsim.network.blockages import BlockageLog
from netsim.network.clock import CHANNEL, ROAD, SAMPLING, Clock, Process
from netsim.network.handles.instance import PolicyInstance
from netsim.network.handles.policy import LabelledPolicy
from netsim.network.handles.watchdog import watched
from netsim.network.mac.arrivals import PacketSource
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import DOWNLINK, UPLINK
from netsim.network.network import Network
from netsim.network.protocol import ms_to_ns
from netsim.network.recorder import Recording
from netsim.network.sensing.feed import Feed
from netsim.network.sensing.positions import Receivers
from netsim.network.setup import ORACLE, Bound, Setup
from netsim.radio.block import ChannelBlock, ChannelSampler
from netsim.radio.channels.base import Channel
from netsim.radio.lookahead import Lookahead
from netsim.world.sites import World

# Where there are many vehicles blocks are short, to fit in memory and to overlap on several cores.
_UE_STEPS, _LEAST_STEPS = 40_000, 20


def _most_at_once(world: World) -> int:
    """An upper bound on the vehicles served at one time, counting one that is just leaving."""
    first_ns, last_ns = world.tracks.first_ns[world.served], world.tracks.last_ns[world.served]
    gone = np.sort(last_ns).searchsorted(first_ns, "right")
    return 2 * int(np.max(np.arange(1, len(first_ns) + 1) - gone, initial=1))


def block_steps_of(world: World, channel: Channel) -> int:
    """How many of the channel's steps a simulation computes, and holds, at once."""
    strides = max(_UE_STEPS // _most_at_once(world), _LEAST_STEPS) // channel.stride
    return min(channel.block_steps, max(strides, 1) * channel.stride)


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
    """Build it, call `run`, then read the `mac` and the `recorder` of each of its `networks`.

    `on_block` functions are called with each new block of the channel. `blocks` are all that
    they got in an earlier simulation of this setup and recording, and spare computing them again.
    """

    def __init__(
        self,
        setup: Setup,
        policies: Sequence[LabelledPolicy],
        bounds: Sequence[Bound] = (),
        recording: Recording | None = None,
        blocks: Sequence[ChannelBlock] = (),
    ) -> None:
        self.setup, self.recording, self.clock = setup, recording or Recording(), Clock()
        self.blockages = BlockageLog(setup.channel.step_ns)
        self.on_block: list[Callable[[ChannelBlock], None]] = [self.blockages.add]
        radio, codebook = setup.deployment.radio, setup.deployment.codebook
        self._blocks = {block.first_step: block for block in blocks}
        self._most_ues, channel = _most_at_once(setup.world), setup.channel
        steps = -(-setup.duration_ns // channel.step_ns)
        self._firsts = range(0, steps, block_steps_of(setup.world, channel))
        self.lookahead: Lookahead | None = None
        if not blocks:
            sampler = ChannelSampler(setup.world, channel, radio, codebook, setup.seed)
            best_pairs = self.recording.best_pairs or "best_pairs" in setup.association.needs
            self.lookahead = Lookahead(sampler, self._firsts, best_pairs)
        self._free_ues = list(range(self._most_ues))
        self._visits: dict[int, list[Visit]] = {}  # of each vehicle in reach, one for each network
        self._turns = np.cumsum(setup.world.served) + (setup.shared_turn or 0)

        teams = [[one] for one in policies]
        if setup.shared_turn is not None and policies:
            teams = [list(policies)]
        self.networks = [self._network([one.label for one in team]) for team in teams]
        self.networks += [self._network([bound], bound) for bound in bounds]
        self.clock.process(self._advance_channel())
        self._ssbs = self._start_bursts(teams)
        self._monitors = {n: LinkMonitor(n) for n in self.networks if n.control.plane == "nr"}
        if self.recording.sample_ns:
            self.clock.process(self._sample(self.recording.sample_ns))
        if setup.warmup_ns:
            self.clock.process(self._warm_up())
        feeds = {
            name: Feed(self.clock, setup.world, sensor, setup.sensor_seed(name))
            for name, sensor in setup.sensors.items()
            if any(name in one.policy.needs for one in policies)
        }
        gnss = Receivers(setup.world, setup.positioning, setup.seed)
        self._instances = {
            (network, index): PolicyInstance(network, index, one.policy, feeds, gnss)
            for network, team in zip(self.networks, teams, strict=False)
            for index, one in enumerate(team)
        }
        self.end = self.clock.at(setup.duration_ns, CHANNEL)

    def run(self, cores: int = 1) -> None:
        """Simulate the whole duration. More `cores` change no result."""
        helped = self.lookahead.helped(cores - 1) if self.lookahead else nullcontext()
        with watched(self.clock), _rare_collections(), helped:
            self.clock.run(self.end)
        self.finish()

    def finish(self) -> None:
        """Play the last slots and end every visit."""
        for visits in zip(*self._visits.values(), strict=True):
            for visit in visits:
                visit.leave()
        self._visits.clear()
        for instance in self._instances.values():
            instance.stop()

    def _network(self, labels: list[str], bound: Bound | None = None) -> Network:
        setup, period_ms = self.setup, self.setup.deployment.cqi.period_ms
        cqi_period_ns = None if bound == ORACLE or period_ms is None else ms_to_ns(period_ms)
        plane = "ideal" if bound == ORACLE else setup.deployment.control
        mac = Mac(
            self.clock,
            setup.deployment,
            setup.scheduler,
            setup.flows,
            seed=setup.seed,
            step_ns=setup.channel.step_ns,
            most_ues=self._most_ues,
            policies=len(labels),
            best_beam=bound is not None,
            # A bound makes no sweep, so without CQI reports it would stay at the lowest rate.
            exact_rate=bound is not None and cqi_period_ns is None,
            control_fails=plane == "nr",
        )
        return Network(
            self.clock,
            mac,
            setup.deployment,
            self.recording,
            setup.seed,
            labels,
            plane,
            cqi_period_ns,
        )

    def _start_bursts(self, teams: list[list[LabelledPolicy]]) -> SsbReceivers | None:
        """Under NR all policies pay for SSBs. Under ideal control, those that need them do."""
        deployment, is_sent = self.setup.deployment, False
        for network, team in zip(self.networks, chain(teams, repeat([])), strict=False):
            payers = [n for n, one in enumerate(team) if "ssb" in one.policy.needs]
            if network.control.plane == "nr":
                payers = list(range(len(network.labels)))
            if payers and deployment.ssbs:
                self.clock.process(send_bursts(network, deployment.ssbs, payers))
                is_sent = True
        if deployment.ssbs is None or not (is_sent or deployment.control == "nr"):
            return None
        mac = self.networks[0].mac
        return SsbReceivers(self.clock, mac, deployment, deployment.ssbs, self.setup.seed)

    def _advance_channel(self) -> Process:
        setup, step_ns = self.setup, self.setup.channel.step_ns
        sources = [PacketSource(setup.flows, way, setup.seed) for way in (DOWNLINK, UPLINK)]
        lag_ns = self.networks[0].mac.scheduling_ns  # a slot is prepared from older packets
        for first in self._firsts:
            if first:
                yield self.clock.at(first * step_ns, CHANNEL)
                for network in self.networks:
                    network.mac.end_block()
            block = self.lookahead.block(first) if self.lookahead else self._blocks[first]
            span_ns = first * step_ns - lag_ns, (first + block.steps) * step_ns - lag_ns
            arrivals = [source.arrivals(block.vehicles, *span_ns) for source in sources]
            for network in self.networks:
                network.mac.move_to(block, arrivals)
            self._start_vehicles(block)
            for listen in self.on_block:
                listen(block)
            del block  # so that it is freed before the next is put together
            if not first:
                for instance in self._instances.values():
                    self.clock.call_at(0, instance.start)

    def _start_vehicles(self, block: ChannelBlock) -> None:
        """Give each vehicle whose coverage changes in this block a process that follows it."""
        in_reach = block.channels["in_reach"][:-1]
        # Most vehicles keep the same RSUs throughout, and those are known without a look at each.
        changing = set(block.vehicles[~in_reach.all(axis=1)].tolist())
        steady: dict[int, list[int]] = {}
        for vehicle, rsu in zip(block.vehicles.tolist(), block.rsus.tolist(), strict=True):
            steady.setdefault(vehicle, []).append(rsu)
        for vehicle in sorted({*steady, *self._visits}):
            before = self._visits[vehicle][0].in_reach if vehicle in self._visits else []
            if vehicle not in changing and steady.get(vehicle) == before:
                continue
            links = block.links_of(vehicle)
            reached = in_reach[links.start : links.stop]
            rsus = block.rsus[links.start : links.stop]
            later_steps = 1 + np.flatnonzero((reached[:, 1:] != reached[:, :-1]).any(axis=0))
            changes = [
                (block.first_step + step, rsus[reached[:, step]].tolist())
                for step in (0, *later_steps.tolist())
            ]
            if changes := changes[changes[0][1] == before :]:
                self.clock.process(self._drive(vehicle, changes))

    def _drive(self, vehicle: int, changes: list[tuple[int, list[int]]]) -> Process:
        """`changes` holds channel steps, each with the RSUs in reach from then on."""
        for step, rsus in changes:
            yield self.clock.at(step * self.setup.channel.step_ns, ROAD)
            if not rsus:
                visits = self._visits.pop(vehicle)
                for visit in visits:
                    visit.leave()
                heapq.heappush(self._free_ues, visits[0].ue_index)
            elif vehicle in self._visits:
                for visit in self._visits[vehicle]:
                    visit.set_in_reach(rsus)
            else:
                ue_index = heapq.heappop(self._free_ues)
                self._visits[vehicle] = [
                    self._visit(network, vehicle, ue_index, rsus) for network in self.networks
                ]

    def _visit(self, network: Network, vehicle: int, ue_index: int, rsus: list[int]) -> Visit:
        policy_index = int(self._turns[vehicle] % len(network.labels))
        network.mac.admit(ue_index, vehicle, policy_index)
        instance = self._instances.get((network, policy_index))
        on_connect = instance.connect if instance else lambda *_: None  # a bound runs no code
        if self._ssbs is not None and network is self.networks[0]:
            self._ssbs.arrive(ue_index)
        setup, monitor = self.setup, self._monitors.get(network)
        parts = network, setup.world, setup.association, self._ssbs, ue_index, rsus, on_connect
        return Visit(*parts) if monitor is None else NrVisit(monitor, *parts)

    def _sample(self, period_ns: int) -> Process:
        while True:
            yield self.clock.at(self.clock.now_ns + period_ns, SAMPLING)
            for network in self.networks:
                network.recorder.sample(network.mac.present)

    def _warm_up(self) -> Process:
        yield self.clock.at(self.setup.warmup_ns, SAMPLING)
        for network in self.networks:
            network.mac.end_warm_up()
            network.recorder.restart()
        for visits in self._visits.values():
            for visit in visits:
                visit.restart_counts()
