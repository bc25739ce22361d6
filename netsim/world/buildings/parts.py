"""Building parts take the place of their outline, as in OpenStreetMap's Simple 3D Buildings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.world.buildings.base import cleaned_ring
from netsim.world.buildings.tags import Span, Tags

_COVERED = 0.9  # parts that fill this share of an outline are the whole building
_SLIVER_M = 0.25  # narrower leftovers are the mapper's imprecision
_TOUCHING_M2 = 0.01
_NEIGHBOURS, _SPARE_PAIRS = 30, 50_000  # pairs of overlapping bounding boxes: a part's, and more


class Solid(NamedTuple):
    """A structure in the scenario's metres."""

    rings_m: tuple[np.ndarray, ...]
    span: Span
    tags: Tags
    is_remainder: bool = False  # whether it is what parts left of an outline


def with_parts(solids: list[Solid]) -> list[Solid]:
    """The solids, with the outlines cut back to what their parts leave.

    A part with no height takes its outline's.
    """
    parts = [solid for solid in solids if solid.tags.is_part]
    if not parts:
        return solids
    shapes = _Shapes(parts)
    kept = []
    for outline in (solid for solid in solids if not solid.tags.is_part):
        shape = shape_of(outline.rings_m)
        inside = [
            number
            for number, shared_m2 in shapes.overlapping(shape)
            if shared_m2 > shapes.all[number].area / 2
        ]
        for number in inside:
            part = parts[number]
            if part.span.is_assumed and part.span.min_height_m < outline.span.height_m:
                span = outline.span._replace(min_height_m=part.span.min_height_m)
                parts[number] = part._replace(span=span)
        # A roof needs the building beneath it, and so does a dome above its stated height.
        inside = [n for n in inside if parts[n].tags.is_canopy == outline.tags.is_canopy]
        below = [n for n in inside if parts[n].span.min_height_m < outline.span.height_m]
        rest = shapes.cut(shape, inside if outline.span.is_assumed else below)
        if inside and rest.area <= (1 - _COVERED) * shape.area:
            continue
        if not below:
            kept.append(outline)
            continue
        outline, rest = outline._replace(is_remainder=True), shapes.cut(shape, below)
        lowest_m = min(parts[number].span.min_height_m for number in below)
        if lowest_m > outline.span.min_height_m and rest.area < shape.area / 2:
            # Too wide for a gateway: only the upper storeys were mapped.
            kept.append(outline._replace(span=outline.span._replace(height_m=lowest_m)))
            outline = outline._replace(span=outline.span._replace(min_height_m=lowest_m))
        kept += _pieces(outline, rest)
    return kept + _disjoint(parts, shapes)


def _disjoint(parts: list[Solid], shapes: "_Shapes") -> list[Solid]:
    """Two walls in one place would reflect twice, so a part gives way to a taller one in it."""

    def rank(number: int) -> tuple[float, float, int]:
        return parts[number].span.height_m, -parts[number].span.min_height_m, -number

    kept = []
    for number, part in enumerate(parts):
        base_m, top_m = part.span.min_height_m, part.span.height_m
        taller = [
            other
            for other, _ in shapes.overlapping(shapes.all[number])
            if rank(other) > rank(number) and parts[other].span.min_height_m < top_m
        ]
        # One layer for each height at which another taller part begins.
        starts_m = {other: max(parts[other].span.min_height_m, base_m) for other in taller}
        floors_m = sorted({base_m, *starts_m.values()})
        for low_m, high_m in zip(floors_m, [*floors_m[1:], top_m], strict=True):
            layer = part._replace(span=part.span._replace(min_height_m=low_m, height_m=high_m))
            within = [other for other in taller if starts_m[other] <= low_m]
            kept += _pieces(layer, shapes.cut(shapes.all[number], within)) if within else [layer]
    return kept


class _Shapes:
    """The parts' polygons, indexed. It bounds the work, which a heap of parts would square."""

    def __init__(self, parts: list[Solid]) -> None:
        from shapely import STRtree

        self.all = [shape_of(part.rings_m) for part in parts]
        self._index = STRtree(self.all)
        self._pairs_left = _NEIGHBOURS * len(parts) + _SPARE_PAIRS

    def _spend(self, pairs: int) -> None:
        self._pairs_left -= pairs
        if self._pairs_left < 0:
            raise InputError("too many building parts lie on top of one another")

    def overlapping(self, shape: Any) -> list[tuple[int, float]]:
        """(number, shared area) of the parts that overlap `shape`."""
        near = sorted(self._index.query(shape).tolist())
        self._spend(len(near))
        shared = ((number, shape.intersection(self.all[number]).area) for number in near)
        return [(number, area_m2) for number, area_m2 in shared if area_m2 > _TOUCHING_M2]

    def cut(self, shape: Any, numbers: list[int]) -> Any:
        """What some parts leave of `shape`."""
        from shapely import union_all

        self._spend(len(numbers))
        return shape.difference(union_all([self.all[n] for n in numbers])) if numbers else shape


def shape_of(rings_m: Sequence[np.ndarray]) -> Any:
    """A valid Shapely geometry, even of an outline that crosses itself."""
    import shapely

    polygon = shapely.Polygon(rings_m[0], rings_m[1:])
    return shapely.make_valid(polygon, method="structure", keep_collapsed=False)


def _pieces(solid: Solid, shape: Any) -> list[Solid]:
    """`solid` on each polygon of `shape`, without slivers."""
    shape = shape.buffer(-_SLIVER_M / 2, join_style="mitre").buffer(
        _SLIVER_M / 2, join_style="mitre"
    )
    pieces = []
    for rings_m in rings_of(shape):
        outline_m, *courtyards_m = map(cleaned_ring, rings_m)
        if outline_m is not None:
            kept_m = (ring_m for ring_m in courtyards_m if ring_m is not None)
            pieces.append(solid._replace(rings_m=(outline_m, *kept_m)))
    return pieces


def rings_of(shape: Any) -> list[list[np.ndarray]]:
    """The outline and courtyards of each polygon in a Shapely geometry."""
    from shapely import get_coordinates, get_parts, get_rings

    polygons = (rings for polygon in get_parts(shape) if len(rings := get_rings(polygon)))
    return [[get_coordinates(ring) for ring in rings] for rings in polygons]
