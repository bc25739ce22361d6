"""The lanes, edges and junctions of a SUMO network file."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import unescape

import numpy as np

from netsim.base.errors import InputError
from netsim.io.streams import version
from netsim.io.xml_elements import elements
from netsim.world.road_map import Junction, RoadMap, RoadSegment

ROAD_CLASSES = frozenset({"passenger", "delivery", "truck", "bus"})
_LANE_WIDTH_M = 3.2  # SUMO's default
_TAGS = "edge", "lane", "param", "junction", "connection"
_ATTRIBUTES = (
    "id", "function", "from", "to", "name", "priority", "index", "allow", "disallow", "speed",
    "width", "shape", "key", "value", "x", "y", "type", "fromLane", "toLane", "dir",
)  # fmt: skip


class Lane(NamedTuple):
    shape_m: np.ndarray
    width_m: float
    speed_mps: float
    classes: frozenset[str]  # those of ROAD_CLASSES that may use it


@dataclass
class Edge:
    name: str
    ends: tuple[str, str]  # junctions
    priority: float
    lanes: list[Lane] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)


class Turn(NamedTuple):
    """A connection from one edge to the next."""

    source: str
    target: str
    classes: frozenset[str]
    is_u_turn: bool


class SumoNet(NamedTuple):
    edges: dict[str, Edge]
    inner_edges: list[str]  # the ids of those within junctions
    turns: list[Turn]
    road_map: RoadMap  # without footways, cycle paths and rails


def read_net(file: Path) -> SumoNet:
    """Raises InputError for a file that is damaged."""
    return _read(file, version(file))


@lru_cache(maxsize=2)
def _read(file: Path, _: object) -> SumoNet:
    edges: dict[str, Edge] = {}
    turns, inner, places, edge = [], [], {}, None
    for rows in elements(file, _TAGS, _ATTRIBUTES):
        for row, own in enumerate(rows.cells.to_pylist()):
            try:
                if own["fromLane"] is not None:
                    edge = None
                    if own["from"] in edges and own["to"] in edges:
                        turns.append(_turn(own, edges))
                elif own["x"] is not None:
                    edge = None
                    places[own["id"]] = float(own["x"]), float(own["y"]), _points_m(own["shape"])
                elif own["index"] is not None:
                    if edge:
                        edge.lanes.append(_lane(own))
                elif own["key"] is not None:
                    if edge:
                        edge.tags[own["key"]] = own["value"] or ""
                elif own["from"] is not None and own["function"] in (None, "normal"):
                    ends, priority = (own["from"], own["to"]), float(own["priority"] or 0)
                    edge = edges[own["id"]] = Edge(_name(own["name"] or ""), ends, priority)
                else:  # within a junction
                    edge = None
                    inner.append(own["id"] or "")
            except (ValueError, TypeError, IndexError):
                rows.refuse(row, "not a lane, junction or connection as netconvert writes them")
    roads = [road for key, one in edges.items() if (road := _segment(key, one))]
    return SumoNet(edges, inner, turns, RoadMap(roads, _junctions(roads, edges, places)))


def _name(written: str) -> str:
    """netconvert escapes OpenStreetMap's names twice."""
    return unescape(written, {"&apos;": "'", "&quot;": '"', "&#45;": "-"})


def _points_m(shape: str | None) -> np.ndarray:
    points = [point.split(",")[:2] for point in (shape or "").split()]
    points_m = np.array([(float(x), float(y)) for x, y in points]).reshape(-1, 2)
    if not np.isfinite(points_m).all():
        raise ValueError
    return points_m


def _lane(own: dict[str, Any]) -> Lane:
    def named(words: str) -> frozenset[str]:
        return ROAD_CLASSES if words == "all" else ROAD_CLASSES.intersection(words.split())

    classes = named(own["allow"] or "all") - named(own["disallow"] or "")
    shape_m, width_m = _points_m(own["shape"]), float(own["width"] or _LANE_WIDTH_M)
    if len(shape_m) < 2 or not 0 < width_m < np.inf:
        raise ValueError
    return Lane(shape_m, width_m, float(own["speed"]), classes)


def _turn(own: dict[str, Any], edges: dict[str, Edge]) -> Turn:
    source, target = (edges[own[end]].lanes[int(own[f"{end}Lane"])] for end in ("from", "to"))
    return Turn(own["from"], own["to"], source.classes & target.classes, own["dir"] in ("t", "T"))


def _segment(key: str, edge: Edge) -> RoadSegment | None:
    if not (used := [number for number, lane in enumerate(edge.lanes) if lane.classes]):
        return None
    lanes = edge.lanes[used[0] : used[-1] + 1]
    sides_m = [lanes[0].shape_m, lanes[-1].shape_m]
    if len(sides_m[0]) != len(sides_m[1]):
        shares = np.linspace(0, 1, 2 * max(map(len, sides_m)))
        sides_m = [_resampled(side_m, shares) for side_m in sides_m]
    width_m = sum(lane.width_m for lane in lanes)
    return RoadSegment(key, edge.name, (sides_m[0] + sides_m[1]) / 2, width_m, len(used))


def _resampled(line_m: np.ndarray, shares: np.ndarray) -> np.ndarray:
    along_m = np.append(0, np.hypot(*np.diff(line_m, axis=0).T).cumsum())
    return np.column_stack([np.interp(shares * along_m[-1], along_m, axis) for axis in line_m.T])


def _junctions(
    roads: list[RoadSegment], edges: dict[str, Edge], places: dict[str, Any]
) -> list[Junction]:
    meeting: dict[str, dict[str, str]] = defaultdict(dict)  # each segment's other end
    for road in roads:
        start, end = edges[road.id].ends
        meeting[start][road.id], meeting[end][road.id] = end, start
    if lacking := meeting.keys() - places.keys():
        raise InputError(f"the SUMO network has no junction '{min(lacking)[:40]}'")
    return [
        Junction._make((key, *places[key], tuple(own), len(set(own.values()))))
        for key, own in meeting.items()
    ]
