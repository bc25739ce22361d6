"""The packets offered to every served vehicle, the same for all policies."""

import numpy as np

from netsim.base.errors import InputError
from netsim.base.seeds import derive
from netsim.base.units import NS_PER_S
from netsim.network.mac.state import PACKET
from netsim.network.mac.traffic import Packets, Traffic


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
    """Asks a traffic model for whole seconds, so that its draws cannot depend on the blocks."""

    def __init__(self, traffic: Traffic, seed: int) -> None:
        self._traffic, self._seed = traffic, seed
        self._drawn: dict[tuple[int, int], np.ndarray] = {}  # by vehicle and second

    def arrivals(self, vehicles: np.ndarray, start_ns: int, end_ns: int) -> Arrivals:
        if not isinstance(traffic := self._traffic, Packets):
            return Arrivals({})
        seconds = range(start_ns // NS_PER_S, -(-end_ns // NS_PER_S))
        earlier, self._drawn, by_vehicle = self._drawn, {}, {}
        for vehicle in np.unique(vehicles).tolist():
            parts = []
            for second in seconds:
                part = earlier.get((vehicle, second))
                if part is None:
                    part = self._draw(traffic, vehicle, second * NS_PER_S)
                if (second + 1) * NS_PER_S > end_ns:
                    self._drawn[vehicle, second] = part
                parts.append(part[slice(*part["time_ns"].searchsorted((start_ns, end_ns)))])
            by_vehicle[vehicle] = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return Arrivals(by_vehicle)

    def _draw(self, traffic: Packets, vehicle: int, start_ns: int) -> np.ndarray:
        end_ns = start_ns + NS_PER_S
        times_ns, bits = traffic.arrivals(derive(self._seed, "packets", vehicle), start_ns, end_ns)
        part = np.empty(len(times_ns), PACKET)
        part["time_ns"], part["bits"] = times_ns, bits
        edges_ns = np.concatenate([[start_ns], part["time_ns"], [end_ns - 1]])
        if (np.diff(edges_ns) < 0).any() or (part["bits"] <= 0).any():
            raise InputError(
                f"traffic '{traffic.kind}' must give rising times within the stretch "
                "asked for, and sizes above 0"
            )
        return part
