"""The service area: the ground that a deployment is judged over, and the service wanted there."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, field_validator, model_validator

from netsim.base.errors import InputError, suggest
from netsim.base.settings import Setting, Settings, refuse
from netsim.base.units import NS_PER_S
from netsim.world.mobility.base import Mobility
from netsim.world.road_map import RoadMap
from netsim.world.tracks import MAX_COORDINATE_M, Tracks

_MARGIN_M = 1.0  # a long vehicle's centre cuts corners
_STEP_NS = NS_PER_S // 10  # how often a vehicle is looked for in the area
_MOST_LISTED = 12
_Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
_Corners = Annotated[list[tuple[_Coordinate, _Coordinate]], Field(min_length=3, max_length=10_000)]


class VehicleWindows(NamedTuple):
    """One entry for each vehicle and window in which it was in the area."""

    vehicle: np.ndarray
    window: np.ndarray  # counted from time 0
    on_road_s: np.ndarray
    in_area_s: np.ndarray


@dataclass(frozen=True)
class Region:
    """An area, laid on a scenario's roads."""

    shape: Any  # a Shapely area; None for everywhere
    road_map: RoadMap | None  # the segments that lie in it or cross its edge, if there is a map

    def contains(self, x_m: Any, y_m: Any) -> np.ndarray:
        """Whether each point lies in the area."""
        if self.shape is None:
            return np.ones(np.broadcast(x_m, y_m).shape, bool)
        import shapely

        shapely.prepare(self.shape)
        return shapely.intersects_xy(self.shape, x_m, y_m)

    @property
    def circle_m(self) -> tuple[float, float, float]:
        """(x, y, radius) of a circle that holds it."""
        if self.shape is None:
            return 0, 0, 2 * MAX_COORDINATE_M
        low_m, high_m = np.reshape(self.shape.bounds, (2, 2))
        x_m, y_m = (low_m + high_m) / 2
        return x_m, y_m, np.hypot(*(high_m - low_m)) / 2

    def vehicle_windows(
        self, tracks: Tracks, kinds: Collection[str] | None, span_ns: tuple[int, int], each_ns: int
    ) -> VehicleWindows:
        """The time that vehicles of some kinds, or of any, spend here in windows of `each_ns`."""
        counts = np.array([kinds is None or kind in kinds for kind in tracks.kinds], bool)
        steps, parts = -(-each_ns // _STEP_NS), []
        for window in range(span_ns[0] // each_ns, -(-span_ns[1] // each_ns)):
            edges_ns = (window * each_ns + np.arange(steps + 1) * each_ns // steps).clip(*span_ns)
            vehicles = tracks.during(edges_ns[0], edges_ns[-1])
            vehicles = vehicles[counts[vehicles]]
            own_ns = edges_ns.clip(tracks.first_ns[vehicles, None], tracks.last_ns[vehicles, None])
            middles_ns, spans_s = (own_ns[:, 1:] + own_ns[:, :-1]) // 2, np.diff(own_ns) / NS_PER_S
            poses = tracks.poses_at(np.repeat(vehicles, steps), middles_ns.ravel())
            inside = self.contains(poses["x_m"], poses["y_m"]).reshape(spans_s.shape)
            in_area_s = (spans_s * inside).sum(axis=1)
            columns = vehicles, np.full(len(vehicles), window), spans_s.sum(axis=1), in_area_s
            parts.append([column[in_area_s > 0] for column in columns])
        return VehicleWindows(*map(np.concatenate, zip(*parts, strict=True)))


class Area(Settings):
    """Where service is wanted, and what it is. Roads and a polygon together give their overlap."""

    roads: list[str] | None = Setting(
        None, "Street names or road ids; null for all the map's roads.", min_length=1
    )
    polygon_m: _Corners | None = Setting(None, "Corners [x, y] of the ground that counts.")
    polygon_deg: _Corners | None = Setting(None, "Or corners [longitude, latitude].")
    least_mbps: float = Setting(100, "The service: a vehicle's least downlink throughput.", gt=0)
    window_s: float = Setting(1, "The time over which that is averaged.", ge=0.01, le=60)

    @field_validator("roads", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> Any:
        given = [given] if type(given) in (str, int) else given
        is_list = isinstance(given, list)  # YAML reads an id such as 4711 as a number
        return [str(one) if type(one) is int else one for one in given] if is_list else given

    @model_validator(mode="after")
    def _one_polygon(self) -> "Area":
        if self.polygon_m and self.polygon_deg:
            refuse("polygon_deg", "give polygon_m or polygon_deg, not both")
        return self

    @property
    def window_ns(self) -> int:
        return round(self.window_s * NS_PER_S)

    def region(self, mobility: Mobility) -> Region:
        """Raises InputError if a road is unknown, or the polygon holds none."""
        import shapely

        road_map, polygon = mobility.road_map(), self._polygon(mobility)
        if road_map is None:
            if self.roads:
                raise InputError(
                    "area.roads: this traffic has no map of roads; give a SUMO trace its "
                    "`mobility.net`, or use `area.polygon_m`"
                )
            return Region(polygon, None)
        if self.roads:
            road_map = road_map.only(_ids_of(self.roads, road_map))
        if polygon is None:
            return Region(road_map.surface(_MARGIN_M), road_map)
        lines = [shapely.LineString(road.centre_m) for road in road_map.roads]
        near = shapely.distance(polygon, lines) <= [road.width_m / 2 for road in road_map.roads]
        shape = polygon.intersection(road_map.surface(_MARGIN_M))
        if shape.is_empty:
            x_m, y_m = road_map.roads[0].centre_m[0]
            raise InputError(f"area: the polygon holds no road; one lies at ({x_m:.0f}, {y_m:.0f})")
        return Region(shape, road_map.only(road_map.roads[at].id for at in np.flatnonzero(near)))

    def _polygon(self, mobility: Mobility) -> Any:
        import shapely

        corners_m: Any = self.polygon_m
        if self.polygon_deg:
            if (projection := mobility.projection()) is None:
                raise InputError(
                    "area.polygon_deg: the traffic has no projection; use `area.polygon_m`"
                )
            corners_m = np.column_stack(projection.metres(*np.transpose(self.polygon_deg)))
        if corners_m is None:
            return None
        if not (polygon := shapely.Polygon(corners_m)).is_valid:
            raise InputError(
                "area: the polygon crosses itself or is flat; list its corners in turn"
            )
        return polygon


def _ids_of(wanted: list[str], road_map: RoadMap) -> set[str]:
    known: dict[str, set[str]] = defaultdict(set)
    for road in road_map.roads:
        # netconvert calls the parts of way 47 `47#0`, `47#1`, and in the other direction `-47#0`.
        for label in road.id, re.sub(r"^-|#\d+$", "", road.id), road.name.casefold():
            known[label].add(road.id)
    ids = set()
    for label in wanted:
        if not label or not (found := known.get(label) or known.get(label.casefold())):
            names = {road.name for road in road_map.roads} - {""}
            hint = suggest(label, names | {road.id for road in road_map.roads})
            if hint.startswith("Choose") and len(road_map.roads) > _MOST_LISTED:
                some = sorted(names) or [road.id for road in road_map.roads]
                hint = f"The map has {'' if names else 'no street names, but ids '}such as "
                hint += f"{', '.join(some[:_MOST_LISTED])}."
            raise InputError(f"area.roads: no road is called '{label[:80]}'. {hint}")
        ids |= found
    return ids
