"""The packets offered to every served vehicle in one block, the same for all policies."""

import numpy as np

from netsim.base.errors import InputError
from netsim.base.seeds import derive
from netsim.network.state import PACKET
from netsim.network.traffic import Packets, Traffic


class Offers:
    """`packets` holds each vehicle's arrivals together, in time order."""

    def __init__(
        self, traffic: Traffic, seed: int, vehicles: np.ndarray, start_ns: int, end_ns: int
    ) -> None:
        self._ranges: dict[int, tuple[int, int]] = {}
        parts, count = [np.empty(0, PACKET)], 0
        if isinstance(traffic, Packets):
            for vehicle in np.unique(vehicles).tolist():
                times_ns, bits = traffic.arrivals(
                    derive(seed, "packets", vehicle), start_ns, end_ns
                )
                part = np.empty(len(times_ns), PACKET)
                part["time_ns"], part["bits"] = times_ns, bits
                edges_ns = np.concatenate([[start_ns], part["time_ns"], [end_ns - 1]])
                if (np.diff(edges_ns) < 0).any() or (part["bits"] <= 0).any():
                    raise InputError(
                        f"traffic '{traffic.kind}' must give rising times within the stretch "
                        "asked for, and sizes above 0"
                    )
                parts.append(part)
                self._ranges[vehicle] = count, count + len(part)
                count += len(part)
        self.packets = np.concatenate(parts)

    def pending(self, vehicle: int, from_ns: int) -> tuple[int, int]:
        """The rows of a vehicle's packets that arrive from `from_ns` on."""
        first, end = self._ranges.get(vehicle, (0, 0))
        if first < end:
            first += int(self.packets["time_ns"][first:end].searchsorted(from_ns))
        return first, end
