"""The packets offered to every served vehicle, the same for all policies."""

from collections.abc import Sequence

import numpy as np

from netsim.base.errors import InputError
from netsim.base.seeds import derive
from netsim.base.units import NEVER_NS, NS_PER_S
from netsim.network.mac.state import DIRECTION_NAMES, PACKET
from netsim.network.mac.traffic import Packets, Traffic
from netsim.network.protocol import ms_to_ns


class Arrivals:
    """Those of one block. `packets` holds each vehicle's arrivals together, in time order."""

    def __init__(self, by_vehicle: dict[int, np.ndarray]) -> None:
        self.packets = np.concatenate([np.empty(0, PACKET), *by_vehicle.values()])
        self._ranges: dict[int, tuple[int, int]] = {}
        count = 0
        for vehicle, part in by_vehicle.items():
            self._ranges[vehicle] = count, count + len(part)
            count += len(part)

    def pending(self, vehicle: int, from_ns: int) -> tuple[int, int]:
        """The rows of a vehicle's packets that arrive from `from_ns` on."""
        first, end = self._ranges.get(vehicle, (0, 0))
        if first < end:
            first += int(self.packets["time_ns"][first:end].searchsorted(from_ns))
        return first, end


class PacketSource:
    """The flows of one direction. They are asked for whole seconds, so blocks change no draw."""

    def __init__(self, flows: Sequence[Traffic], direction: int, seed: int) -> None:
        self._seed = seed
        self._flows = {
            number: flow
            for number, flow in enumerate(flows)
            if isinstance(flow, Packets) and flow.direction == DIRECTION_NAMES[direction]
        }
        self._drawn: dict[tuple[int, int], np.ndarray] = {}  # by vehicle and second

    def arrivals(self, vehicles: np.ndarray, start_ns: int, end_ns: int) -> Arrivals:
        if not self._flows or end_ns <= 0:
            return Arrivals({})
        start_ns = max(start_ns, 0)
        seconds = range(start_ns // NS_PER_S, -(-end_ns // NS_PER_S))
        earlier, self._drawn, by_vehicle = self._drawn, {}, {}
        for vehicle in np.unique(vehicles).tolist():
            parts = []
            for second in seconds:
                part = earlier.get((vehicle, second))
                if part is None:
                    part = self._merged(vehicle, second * NS_PER_S)
                if (second + 1) * NS_PER_S > end_ns:
                    self._drawn[vehicle, second] = part
                parts.append(part[slice(*part["time_ns"].searchsorted((start_ns, end_ns)))])
            by_vehicle[vehicle] = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return Arrivals(by_vehicle)

    def _merged(self, vehicle: int, start_ns: int) -> np.ndarray:
        parts = [self._draw(number, vehicle, start_ns) for number in self._flows]
        if len(parts) == 1:
            return parts[0]
        packets = np.concatenate(parts)
        return packets[packets["time_ns"].argsort(kind="stable")]

    def _draw(self, number: int, vehicle: int, start_ns: int) -> np.ndarray:
        traffic, end_ns = self._flows[number], start_ns + NS_PER_S
        seed = derive(self._seed, f"packets {number}" if number else "packets", vehicle)
        times_ns, bits = traffic.arrivals(seed, start_ns, end_ns)
        part = np.empty(len(times_ns), PACKET)
        part["time_ns"], part["bits"] = times_ns, bits
        deadline_ms = traffic.deadline_ms
        part["due_ns"] = part["time_ns"] + ms_to_ns(deadline_ms) if deadline_ms else NEVER_NS
        edges_ns = np.concatenate([[start_ns], part["time_ns"], [end_ns - 1]])
        if (np.diff(edges_ns) < 0).any() or (part["bits"] <= 0).any():
            raise InputError(
                f"traffic '{traffic.kind}' must give rising times within the stretch "
                "asked for, and sizes above 0"
            )
        return part
