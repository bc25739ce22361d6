"""Random trips of a mixed fleet through a SUMO network."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from netsim.planning.sumo import add, write_xml
from netsim.world.mobility.base import BODIES
from netsim.world.sumo_net import SumoNet

# By kind: SUMO's vClass, and the share of the trips.
FLEET = {
    "car": ("passenger", 0.82), "van": ("delivery", 0.10), "truck": ("truck", 0.04),
    "bus": ("bus", 0.04),
}  # fmt: skip
_THROUGH_SHARE = 0.6  # of trips' ends, those at the map's edge
_U_TURN_S, _JUNCTION_S = 60.0, 2.0
_SPARE = 2.0  # more trips are offered than can start, so that SUMO's cap sets the density
_LEAST_TRIP_S = 10.0
_ORIGINS_AT_ONCE = 200


class _Trip(NamedTuple):
    kind: str
    edges: np.ndarray


def write_types(file: Path) -> None:
    root = ElementTree.Element("additional")
    for kind, (vclass, _) in FLEET.items():
        size = dict(zip(("length", "width", "height"), BODIES[kind], strict=True))
        add(root, "vType", id=kind, vClass=vclass, **size)
    write_xml(root, file)


class Demand:
    """Trips by the quickest way, between edges drawn by their lane length and rank."""

    def __init__(self, net: SumoNet) -> None:
        self._net, roads = net, net.road_map.roads
        self._ids = np.array([road.id for road in roads], object)
        edges = [net.edges[key] for key in self._ids]
        self._lengths_m = np.array([road.length_m for road in roads])
        speeds_mps = np.array([max(1, *(lane.speed_mps for lane in e.lanes)) for e in edges])
        self._times_s = self._lengths_m / speeds_mps + _JUNCTION_S
        ranks = np.array([edge.priority for edge in edges])
        ranks = (ranks - ranks.min()) / (np.ptp(ranks) or 1)
        self._costs_s = self._times_s * (1.5 - 0.5 * ranks)  # drivers keep to main roads
        self._widths = np.array([road.lanes for road in roads]) * (1 + 2 * ranks)
        dead_ends = {one.id for one in net.road_map.junctions if one.arms == 1}
        self._is_fringe = np.array([[end in dead_ends for end in e.ends] for e in edges]).T

    def write(self, file: Path, rng: np.random.Generator, vehicles: int, time_s: float) -> None:
        """Write `vehicles` trips that are under way at time 0, and enough to replace them."""
        root, first = ElementTree.Element("routes"), self._trips(rng, 2 * vehicles)
        trips_s = [self._times_s[trip.edges].sum() for trip in first]
        later = self._trips(rng, int(_SPARE * vehicles * time_s / max(np.mean(trips_s), 10)) + 1)
        departs_s = [0.0] * len(first) + sorted(rng.uniform(1, time_s, len(later)).round(1))
        for number, (trip, depart_s) in enumerate(zip(first + later, departs_s, strict=True)):
            edges, place = trip.edges, "base"
            if not depart_s:
                shares = self._lengths_m[edges] + 1e-9
                edges, place = edges[rng.choice(len(edges), p=shares / shares.sum()) :], "random"
            start = {"departPos": place, "departLane": "best", "departSpeed": "max"}
            name = f"{trip.kind}{number}"
            vehicle = add(root, "vehicle", id=name, type=trip.kind, depart=depart_s, **start)
            add(vehicle, "route", edges=" ".join(self._ids[edges]))
        write_xml(root, file)

    def _trips(self, rng: np.random.Generator, number: int) -> list[_Trip]:
        usable = {kind: self._usable(vclass) for kind, (vclass, _) in FLEET.items()}
        shares = np.array([FLEET[kind][1] * usable[kind].any() for kind in FLEET])
        trips = [
            _Trip(kind, edges)
            for kind, own in zip(FLEET, rng.multinomial(number, shares / shares.sum()), strict=True)
            for edges in (self._routes(rng, FLEET[kind][0], usable[kind], own) if own else ())
        ]
        return [trips[at] for at in rng.permutation(len(trips))]

    def _usable(self, vclass: str) -> np.ndarray:
        lanes = (self._net.edges[key].lanes for key in self._ids)
        return np.array([any(vclass in lane.classes for lane in own) for own in lanes])

    def _chances(self, usable: np.ndarray, end: int) -> np.ndarray:
        """Of each edge being a trip's start (`end` 0) or its end (1)."""
        inner = self._widths * (self._lengths_m + 1e-9) * usable
        fringe = self._widths * self._is_fringe[end] * usable
        chances = (1 - _THROUGH_SHARE) * inner / inner.sum()
        chances += _THROUGH_SHARE * fringe / (fringe.sum() or 1)
        return chances / chances.sum()

    def _routes(
        self, rng: np.random.Generator, vclass: str, usable: np.ndarray, number: int
    ) -> Iterator[np.ndarray]:
        """Each ends where its start leads, so a map in several pieces has traffic on all."""
        at = {key: row for row, key in enumerate(self._ids)}
        costs_s = {
            (at[turn.source], at[turn.target]): self._costs_s[at[turn.target]]
            + _U_TURN_S * turn.is_u_turn
            for turn in self._net.turns
            if vclass in turn.classes
        }
        ends = np.array(list(costs_s), np.int32).reshape(-1, 2).T
        graph = csr_array((list(costs_s.values()), tuple(ends)), (len(at), len(at)), float)
        starts, goals = rng.multinomial(number, self._chances(usable, 0)), self._chances(usable, 1)
        used = np.flatnonzero(starts)
        for some in np.array_split(used, 1 + len(used) // _ORIGINS_AT_ONCE):
            found = dijkstra(graph, indices=some, return_predecessors=True)
            for start, away_s, before in zip(some, *found, strict=True):
                chances = goals * np.isfinite(away_s) * np.where(away_s < _LEAST_TRIP_S, 1e-6, 1)
                for goal in rng.choice(len(at), starts[start], p=chances / chances.sum()):
                    route = [goal]
                    while route[-1] != start:
                        route.append(before[route[-1]])
                    yield np.array(route[::-1])
