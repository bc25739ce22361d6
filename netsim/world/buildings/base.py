"""Buildings as upright prisms, the contract of a source of them, and generated rows."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import compress, pairwise, product
from typing import Literal, NamedTuple, get_args

import numpy as np
from pydantic import model_validator

from netsim.base.errors import InputError
from netsim.base.provenance.own_code import is_own
from netsim.base.registry import Registry
from netsim.base.seeds import stream
from netsim.base.settings import Part, Setting, refuse
from netsim.world.mobility.base import Mobility
from netsim.world.mobility.crossroads import Crossroads

Material = Literal["concrete", "brick", "glass", "metal", "asphalt"]
_CORNER_M = 3.0  # the least setback at a crossroads, which keeps clear of its rounded kerbs


class Building(NamedTuple):
    """A footprint raised to a flat roof."""

    # [corner, (x, y)] each, not closed, in either sense: the outline, then any courtyards.
    rings_m: tuple[np.ndarray, ...]
    height_m: float  # of the roof above the ground
    material: str  # a Material, of walls and roof
    min_height_m: float = 0.0  # of the underside; rays pass beneath it


class Tree(NamedTuple):
    """A tree of a map."""

    x_m: float
    y_m: float
    height_m: float | None = None  # None where the map does not say
    crown_diameter_m: float | None = None


class Buildings(Part):
    """Where buildings come from. The map is the same under every seed."""

    @abstractmethod
    def build(self, mobility: Mobility) -> list[Building]:
        """The buildings, in the coordinates of `mobility`."""

    def build_trees(self, mobility: Mobility) -> list[Tree]:
        """The trees, in the coordinates of `mobility`."""
        return []

    def notices(self, circles_m: np.ndarray, mobility: Mobility | None = None) -> list[str]:
        """Sentences on what was assumed or left out. `circles_m` is `[RSU, (x, y, radius)]`.

        Only `mobility` may know where a map in degrees lies among the circles.
        """
        return []


def cleaned_ring(ring_m: np.ndarray) -> np.ndarray | None:
    """Corners `[corner, (x, y)]` without repeats; None if they enclose nothing."""
    ring_m = ring_m[np.abs(ring_m - np.roll(ring_m, -1, axis=0)).max(axis=1) > 1e-6]
    offsets = ring_m - ring_m[:1]
    area_m2 = (offsets[:-1, 0] @ offsets[1:, 1] - offsets[1:, 0] @ offsets[:-1, 1]) / 2
    return ring_m if abs(area_m2) > 0.01 else None


def are_near(shapes_m: list[np.ndarray], circles_m: np.ndarray | None) -> np.ndarray:
    """Whether each shape's bounding box comes within one of the circles; all do for None."""
    near = np.full(len(shapes_m), circles_m is None)
    sizes = np.array([len(shape_m) for shape_m in shapes_m], int)
    if circles_m is None or not sizes.any():
        return near
    corners_m, starts = np.concatenate(shapes_m), (sizes.cumsum() - sizes)[sizes > 0]
    low_m, high_m = np.minimum.reduceat(corners_m, starts), np.maximum.reduceat(corners_m, starts)
    for *centre_m, radius_m in circles_m:
        near[sizes > 0] |= np.hypot(*(np.clip(centre_m, low_m, high_m) - centre_m).T) <= radius_m
    return near


def buildings_within(
    buildings: list[Building], x_m: float, y_m: float, radius_m: float
) -> list[Building]:
    """The buildings whose bounding boxes come within a circle."""
    outlines_m = [building.rings_m[0] for building in buildings]
    return list(compress(buildings, are_near(outlines_m, np.array([[x_m, y_m, radius_m]]))))


def checked_buildings(source: Buildings, mobility: Mobility) -> list[Building]:
    """The source's buildings. Raises InputError if a user's class gives a faulty one."""
    built = source.build(mobility)
    if is_own(type(source).__module__):
        return built
    try:
        return [_checked(Building(*one)) for one in built]
    except (TypeError, ValueError) as error:
        raise InputError(f"buildings '{source.kind}' must give valid Buildings: {error}") from None


def _checked(building: Building) -> Building:
    given = [np.array(ring, float) for ring in building.rings_m]
    rings_m = [cleaned_ring(r) for r in given if r.shape[1:] == (2,) and np.isfinite(r).all()]
    if len(kept := tuple(ring for ring in rings_m if ring is not None)) < max(len(given), 1):
        raise ValueError("rings_m is a list of rings, each of (x, y) corners around an area")
    if not 0 < building.height_m < np.inf or building.material not in get_args(Material):
        raise ValueError(f"height_m is above 0, and material is one of {get_args(Material)}")
    if not 0 <= building.min_height_m < building.height_m:
        raise ValueError("min_height_m is at least 0, and below height_m")
    return building._replace(rings_m=kept)


class NoBuildings(Buildings):
    """Open ground."""

    def build(self, mobility: Mobility) -> list[Building]:
        return []


class BuildingRows(Buildings):
    """A row of blocks along each side of a generated road."""

    setback_m: float = Setting(3, "From the road's edge to the nearest fronts.", ge=0, le=1000)
    stagger_m: float = Setting(2, "Fronts lie up to this much further back.", ge=0, le=1000)
    frontage_m: float = Setting(20, "Mean length of a block with its gap.", ge=5, le=100_000)
    gap_m: float = Setting(3, "Mean gap between blocks.", ge=0, le=1000)
    depth_m: float = Setting(14, "Depth of a block.", gt=0, le=1000)
    height_m: float = Setting(20, "Mean height; blocks vary by half of it.", gt=0, le=1000)
    materials: list[Material] = Setting(["concrete"], "Drawn per block.", min_length=1)
    layout: int = Setting(0, "Another number gives another street.", ge=0)

    @model_validator(mode="after")
    def _leaves_walls(self) -> "BuildingRows":
        if self.gap_m > self.frontage_m / 3:
            refuse("gap_m", "must be at most a third of frontage_m")
        return self

    def build(self, mobility: Mobility) -> list[Building]:
        if isinstance(mobility, Crossroads):
            return list(self._corners(mobility))
        road = mobility.road_box_m()
        if road is None:
            raise InputError(f"buildings: rows need a generated road, not '{mobility.kind}'")
        return [
            block
            for side, kerb_m in ((-1, road[1]), (1, road[3]))
            for block in self._row(side, side, kerb_m, road[0], road[2])
        ]

    def _corners(self, crossroads: Crossroads) -> Iterator[Building]:
        """On each corner one row starts, and the other starts behind it."""
        corner_m = crossroads.half_width_m + max(self.setback_m, _CORNER_M)
        kerb_m, back_m = corner_m - self.setback_m, self.stagger_m + self.depth_m + self.gap_m
        for arm, (side, start_m) in product(range(4), ((1, corner_m), (-1, corner_m + back_m))):
            turn = np.linalg.matrix_power([[0, 1], [-1, 0]], arm)
            if start_m < crossroads.arm_m - self.gap_m - 1:
                row = self._row(side * (2 + arm), side, side * kerb_m, start_m, crossroads.arm_m)
                yield from (one._replace(rings_m=(one.rings_m[0] @ turn,)) for one in row)

    def _row(
        self, key: int, side: int, kerb_m: float, from_m: float, to_m: float
    ) -> Iterator[Building]:
        """Along x, on one side of a kerb."""
        number = max(1, round((to_m - from_m) / self.frontage_m))
        rng = stream(self.layout, "buildings", key)
        cuts_m, plot_m = np.linspace(from_m, to_m, number + 1, retstep=True)
        cuts_m[1:-1] += rng.uniform(-0.2, 0.2, number - 1) * plot_m
        for start_m, end_m in pairwise(cuts_m):
            gap_m = min(self.gap_m, plot_m / 3) * rng.uniform(0.5, 1.5)
            front_m = kerb_m + side * (self.setback_m + rng.uniform(0, self.stagger_m))
            x_m = np.array([start_m, end_m - gap_m])[[0, 1, 1, 0]]
            y_m = np.array([front_m, front_m + side * self.depth_m])[[0, 0, 1, 1]]
            height_m = self.height_m * rng.uniform(0.5, 1.5)
            material = self.materials[rng.integers(len(self.materials))]
            yield Building((np.column_stack([x_m, y_m]),), height_m, material)


BUILDINGS = Registry(
    "buildings",
    Buildings,
    {
        "rows": "netsim.world.buildings.base:BuildingRows",
        "none": "netsim.world.buildings.base:NoBuildings",
        "sumo": "netsim.world.buildings.sumo_polygons:SumoPolygons",
        "geojson": "netsim.world.buildings.geojson:GeoJson",
        "osm": "netsim.world.buildings.osm:OpenStreetMap",
    },
)
