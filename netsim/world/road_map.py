"""The roads that traffic drives on, as centre lines with widths."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class RoadSegment(NamedTuple):
    """A stretch of carriageway. In a SUMO network it is an edge, so one direction of a street."""

    id: str
    name: str  # of the street; empty if it has none
    centre_m: np.ndarray  # [point, (x, y)]
    width_m: float
    lanes: int = 1

    @property
    def length_m(self) -> float:
        return float(np.hypot(*np.diff(self.centre_m, axis=0).T).sum())


class Junction(NamedTuple):
    """Where segments meet or end."""

    id: str
    x_m: float
    y_m: float
    outline_m: np.ndarray  # [corner, (x, y)] of its paved ground; may be empty
    roads: tuple[str, ...]  # the ids of its segments
    arms: int  # the directions that they leave in: 1 at a dead end, 4 at a crossroads


class RoadMap(NamedTuple):
    """All the roads of a scenario."""

    roads: list[RoadSegment]
    junctions: list[Junction]

    @property
    def lane_km(self) -> float:
        return sum(road.length_m * road.lanes for road in self.roads) / 1000

    def only(self, ids: Iterable[str]) -> "RoadMap":
        """These segments, and the junctions that they touch."""
        kept = set(ids)
        junctions = [one for one in self.junctions if kept.intersection(one.roads)]
        return RoadMap([road for road in self.roads if road.id in kept], junctions)

    def surface(self, margin_m: float = 0.5) -> Any:
        """The paved ground and a margin round it, as a Shapely area whose boundary is the kerb."""
        import shapely

        lines = [shapely.LineString(road.centre_m) for road in self.roads]
        halves_m = [road.width_m / 2 for road in self.roads]
        parts = list(shapely.buffer(lines, halves_m, quad_segs=2, cap_style="flat"))
        outlines = (one.outline_m for one in self.junctions if len(one.outline_m) > 2)
        parts += [shapely.make_valid(shapely.Polygon(outline_m)) for outline_m in outlines]
        return shapely.union_all(shapely.buffer(parts, margin_m, quad_segs=2))
