"""The contract of a sensor, and the feed that brings its readings to the RSUs.

For a new sensor: subclass `Sensor` in this folder, give `Scenario` a key for it, list that key in
`SENSORS` (network/setup.py), and give `Rsu` a method like `positions` to read it. Policies that
name it in `needs` then pay its airtime, and miss the reports that their network cannot hear.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection
from typing import Any, Protocol

import simpy

from netsim.base.settings import Setting, Settings
from netsim.network.clock import SENSING, Clock, Process
from netsim.network.mac.state import OTHER, UPLINK
from netsim.network.network import Network
from netsim.network.protocol import ms_to_ns
from netsim.world.sites import Site, World

_DRAW = 1 << 20  # stands for a report's attempt, so that no other message shares its draw


class Reading(Protocol):
    """What one RSU has of one round."""

    def senders(self) -> list[int]:
        """The vehicles that sent a report for it, which takes airtime."""

    def without(self, missed: Collection[int], before: Any) -> "Reading":
        """What is left if these vehicles were not heard, given the RSU's Reading `before`."""


class Sensor(Settings):
    """Something that is read each period, and known at the RSUs a little later."""

    period_ms: float = Setting(100, "Between reports.", ge=1, le=1e6)
    delay_ms: float = Setting(20, "From a reading to its use at the RSU.", ge=0, le=1e5)
    bits: int = Setting(
        128,
        "Charged per report to policies that use them; 0 for another band, which loses none.",
        ge=0,
        le=10**6,
    )

    @abstractmethod
    def open(self, world: World, seed: int) -> Callable[[int | None, Site], Reading]:
        """The function that gives an RSU's reading at a time in ns, or its empty one for None."""


class Feed:
    """The process that brings one sensor's readings to every policy that asks for them."""

    def __init__(self, clock: Clock, world: World, sensor: Sensor, seed: int) -> None:
        self._clock, self._sites, self._sensor = clock, world.sites, sensor
        self._read = sensor.open(world, seed)
        self._read_ns: int | None = None
        self._sent: dict[int, Reading] = {}  # by RSU, with no report missed
        self._heard: dict[Network, list[Reading]] = {}  # by RSU, in networks that can miss some
        self._is_served = world.served.tolist()
        self._waiting: list[simpy.Event] = []
        self._subscribers: dict[Network, list[int]] = {}  # their policies' indices
        clock.process(self._report())

    def subscribe(self, network: Network, policy_index: int) -> None:
        self._subscribers.setdefault(network, []).append(policy_index)

    def latest(self, network: Network, rsu: int) -> Any:
        """The last Reading that has reached an RSU of a network."""
        return self._heard[network][rsu] if network in self._heard else self._reading(rsu)

    def _reading(self, rsu: int) -> Reading:
        if rsu not in self._sent:
            self._sent[rsu] = self._read(self._read_ns, self._sites[rsu])
        return self._sent[rsu]

    def next_round(self) -> simpy.Event:
        self._waiting.append(simpy.Event(self._clock))
        return self._waiting[-1]

    def _report(self) -> Process:
        period_ns, delay_ns = ms_to_ns(self._sensor.period_ms), ms_to_ns(self._sensor.delay_ms)
        read_ns = 0
        while True:
            yield self._clock.at(read_ns + delay_ns, SENSING)
            self._read_ns, self._sent = read_ns, {}
            if self._sensor.bits:  # or else they come on another band
                senders = [self._reading(rsu).senders() for rsu in range(len(self._sites))]
                for network, policies in self._subscribers.items():
                    on_air = (
                        senders
                        if network.control.plane == "ideal"
                        else self._hear(network, senders)
                    )
                    for policy_index in policies:
                        self._charge(network, policy_index, policies, on_air)
            for event in self._waiting:
                event.succeed()
            self._waiting.clear()
            read_ns += period_ns

    def _hear(self, network: Network, senders: list[list[int]]) -> list[list[int]]:
        """Decide which served vehicles are heard. Returns the `senders` that take airtime."""
        rows = {one.vehicle: one.ue_index for links in network.connections for one in links}
        served = {vehicle for near in senders for vehicle in near if self._is_served[vehicle]}
        silent = served - rows.keys()
        missed = silent | {
            vehicle
            for vehicle in served - silent
            if not network.control.is_heard(rows[vehicle], UPLINK, _DRAW)
        }
        before = self._heard.get(network) or [self._read(None, site) for site in self._sites]
        self._heard[network] = [
            self._reading(rsu).without(missed, old) for rsu, old in enumerate(before)
        ]
        return [[vehicle for vehicle in near if vehicle not in silent] for near in senders]

    def _charge(
        self, network: Network, policy_index: int, policies: list[int], on_air: list[list[int]]
    ) -> None:
        """A report is sent once, so the `policies` that listen on one airtime pay equal parts."""
        now_ns, report_ns = self._clock.now_ns, network.control.airtime_ns(self._sensor.bits)
        for rsu, connections in enumerate(network.connections):
            senders = on_air[rsu]
            if network.ledgers:
                part_ns = (len(senders) * report_ns + policies.index(policy_index)) // len(policies)
                network.control.send_periodic(
                    network.ledgers[rsu], OTHER, policy_index, part_ns, now_ns
                )
                continue
            for one in connections:
                if one.policy_index == policy_index and one.vehicle in senders:
                    one.book(OTHER, report_ns, now_ns, UPLINK)
