"""From a map's features to solids and trees in metres, with a record of what was left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from netsim.base.errors import InputError
from netsim.world.buildings.base import Tree, cleaned_ring
from netsim.world.buildings.features import (
    MAX_BUILDINGS,
    MAX_CORNERS,
    MAX_TREES,
    Footprint,
    Planting,
    refuse_size,
)
from netsim.world.buildings.parts import Solid, with_parts
from netsim.world.buildings.tags import NO_BUILDINGS, HeightRules, Omission
from netsim.world.projection import Projection
from netsim.world.tracks import MAX_COORDINATE_M

TREE_SPACING_M = 8  # in a row, of which a map has only the line


class UntiedError(InputError):
    """A map in degrees has no projection."""


@dataclass
class Survey:
    """All that was found in a map."""

    solids: list[Solid] = field(default_factory=list)
    trees: list[Tree] = field(default_factory=list)
    omitted: list[tuple[Omission, np.ndarray]] = field(default_factory=list)  # with their corners
    odd: list[tuple[str, np.ndarray]] = field(default_factory=list)  # which tag, and the corners


def survey(
    file: Path,
    found: Iterable[Footprint | Planting],
    rules: HeightRules,
    frame: Projection | None,
) -> Survey:
    """Raises InputError for a map that is too large, is empty, or has a corner that is no place."""
    result = Survey()
    for feature in _within_limits(file, found):
        if isinstance(feature, Footprint) and feature.omission in NO_BUILDINGS:
            # A lake or a border only needs counting, so must not get the map refused.
            result.omitted += _counted(feature, frame)
            continue
        lines = feature.rings if isinstance(feature, Footprint) else [feature.corners]
        try:
            lines_m = [_metres(line, feature.lonlat, frame) for line in lines]
        except InputError as error:
            raise type(error)(f"{file}, {feature.where}: {error}") from None
        if isinstance(feature, Footprint):
            _add_footprint(result, feature, lines_m, rules)
        else:
            size_m = feature.tags.tree_size_m(rules)
            places_m = _planted_m(file, lines_m[0], MAX_TREES - len(result.trees))
            result.trees += [Tree(x_m, y_m, *size_m) for x_m, y_m in places_m.tolist()]
    unusable = {Omission.NO_AREA, Omission.CUT, *NO_BUILDINGS}
    reasons = {reason for reason, _ in result.omitted}
    if not (result.solids or result.trees or reasons - unusable):
        hint = "; ways lack their nodes, so export those too" * (Omission.CUT in reasons)
        raise InputError(f"{file} holds no building with an area{hint}")
    try:
        result.solids = with_parts(result.solids)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return result


def _within_limits(file: Path, found: Iterable[Footprint | Planting]) -> list[Footprint | Planting]:
    """Counts first, so that too large a map is refused before the slower work on its geometry."""
    kept, corners, buildings, trees = [], 0, 0, 0
    for feature in found:
        kept.append(feature)
        if isinstance(feature, Planting):
            trees += 1
        elif feature.omission not in NO_BUILDINGS:
            buildings += 1
            corners += sum(max(len(ring), 4) for ring in feature.rings)
        if corners > MAX_CORNERS or buildings > MAX_BUILDINGS or trees > MAX_TREES:
            refuse_size(file)
    return kept


def _counted(feature: Footprint, frame: Projection | None) -> list[tuple[Omission, np.ndarray]]:
    try:
        outline_m = _metres(feature.corners, feature.lonlat, frame)
    except InputError:
        return []
    return [(cast(Omission, feature.omission), outline_m)]


def _metres(points: np.ndarray, lonlat: bool, frame: Projection | None) -> np.ndarray:
    if not (np.abs(points) <= MAX_COORDINATE_M).all():
        raise InputError(f"a corner is not a finite number of at most {MAX_COORDINATE_M:g}")
    if not lonlat:
        return points
    if (np.abs(points) > 360).any():
        raise InputError(
            "the corners are too large for longitude and latitude; if they are the traffic's "
            "metres, set buildings.coordinates to metres, or else convert the map with "
            "`ogr2ogr -t_srs EPSG:4326`"
        )
    if frame is None:
        raise UntiedError(
            "the map is in longitude and latitude, and the traffic in metres; tie them together "
            "with mobility.net, mobility.crs or buildings.origin_deg"
            + "".join(f" (this corner is at [{x:.5f}, {y:.5f}])" for x, y in points[:1])
        )
    return np.column_stack(frame.metres(*points.T))


def _add_footprint(
    result: Survey, feature: Footprint, rings_m: list[np.ndarray], rules: HeightRules
) -> None:
    corners_m = rings_m[0] if rings_m else np.empty((0, 2))
    span = feature.omission or feature.tags.span(rules)
    cleaned_m = [cleaned_ring(ring_m) if len(ring_m) > 2 else None for ring_m in rings_m]
    if isinstance(span, Omission):
        result.omitted.append((span, corners_m))
    elif not cleaned_m or cleaned_m[0] is None:
        result.omitted.append((Omission.NO_AREA, corners_m))
    else:
        kept_m = tuple(ring_m for ring_m in cleaned_m if ring_m is not None)
        result.solids.append(Solid(kept_m, span, feature.tags))
        if feature.tags.odd:
            result.odd.append((f"{feature.tags.odd[0]} at {feature.where}", corners_m))


def _planted_m(file: Path, line_m: np.ndarray, most: int) -> np.ndarray:
    """Evenly along a line, from end to end."""
    along_m = np.append(0, np.hypot(*np.diff(line_m, axis=0).T).cumsum())
    count = round(along_m[-1] / TREE_SPACING_M) + 1
    if count > most:
        refuse_size(file)
    if len(line_m) < 2:
        return line_m
    at_m = np.linspace(0, along_m[-1], count)
    return np.column_stack([np.interp(at_m, along_m, axis_m) for axis_m in line_m.T])
