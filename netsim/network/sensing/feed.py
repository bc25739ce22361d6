"""The feed that brings a sensor's readings to the RSUs: late, and paid for if they are sent."""

from copy import deepcopy
from typing import Any

import numpy as np
import simpy

from netsim.base.arrays import frozen
from netsim.network.clock import SENSING, Clock, Process
from netsim.network.mac.state import OTHER, UPLINK
from netsim.network.messages import POSITION, Positions
from netsim.network.network import Network
from netsim.network.protocol import ms_to_ns
from netsim.network.sensing.base import ReportedSensor, Sensor
from netsim.network.sensing.detections import Detections
from netsim.world.sites import World

_DRAW = 1 << 20  # stands for a report's attempt, so that no other message shares its draw
_NO_REPORTS = Positions(frozen(np.empty(0, POSITION)), 0.0)


class Feed:
    """The process that brings one sensor's readings to every policy that asks for them."""

    def __init__(self, clock: Clock, world: World, sensor: Sensor, seed: int) -> None:
        self._clock, self._sensor, self._read = clock, sensor, sensor.open(world, seed)
        is_reported = isinstance(sensor, ReportedSensor)
        self._bits = sensor.bits if isinstance(sensor, ReportedSensor) else 0
        # By RSU, with no report missed.
        self._sent: list[Any] = [_NO_REPORTS if is_reported else None] * len(world.sites)
        self._heard: dict[Network, list[Positions]] = {}  # by RSU, in networks that can miss some
        self._is_served = world.served.tolist()
        self._waiting: list[tuple[simpy.Event, Network, int]] = []
        self._subscribers: dict[Network, list[int]] = {}  # their policies' indices
        clock.process(self._report())

    def subscribe(self, network: Network, policy_index: int) -> None:
        self._subscribers.setdefault(network, []).append(policy_index)

    def latest(self, network: Network, rsu: int) -> Any:
        """The last reading that has reached an RSU of a network."""
        reading = self._heard.get(network, self._sent)[rsu]
        # Ours are read-only. Through any other, one policy could change what the next one reads.
        return reading if type(reading) in (Positions, Detections) else deepcopy(reading)

    def next_round(self, network: Network, rsu: int) -> simpy.Event:
        """The arrival of the next reading, which is its value."""
        self._waiting.append((event := simpy.Event(self._clock), network, rsu))
        return event

    def _report(self) -> Process:
        period_ns, delay_ns = ms_to_ns(self._sensor.period_ms), ms_to_ns(self._sensor.delay_ms)
        read_ns = 0
        while True:
            yield self._clock.at(read_ns + delay_ns, SENSING)
            # All are read, so that not even a sensor with a memory depends on who asks.
            self._sent = [_sealed(self._read(read_ns, rsu)) for rsu in range(len(self._sent))]
            if self._bits:  # or else they come on another band, or from the RSU's own sensor
                senders = [reading.senders() for reading in self._sent]
                for network, policies in self._subscribers.items():
                    on_air = (
                        senders
                        if network.control.plane == "ideal"
                        else self._hear(network, senders)
                    )
                    for policy_index in policies:
                        self._charge(network, policy_index, policies, on_air)
            for event, network, rsu in self._waiting:
                event.succeed(self.latest(network, rsu))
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
        before = self._heard.get(network) or [_NO_REPORTS] * len(self._sent)
        self._heard[network] = [
            sent.without(missed, old) for sent, old in zip(self._sent, before, strict=True)
        ]
        return [[vehicle for vehicle in near if vehicle not in silent] for near in senders]

    def _charge(
        self, network: Network, policy_index: int, policies: list[int], on_air: list[list[int]]
    ) -> None:
        """A report is sent once, so the `policies` that listen on one airtime pay equal parts."""
        now_ns, report_ns = self._clock.now_ns, network.control.airtime_ns(self._bits)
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


def _sealed(reading: Any) -> Any:
    """A reading whose rows are read-only, also where a user's sensor made it."""
    if type(reading) in (Positions, Detections):
        (reading.rows if type(reading) is Detections else reading.reports).flags.writeable = False
    return reading
