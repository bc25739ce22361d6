"""Buildings and trees from OpenStreetMap's own files."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from netsim.world.buildings.features import Footprint, Planting
from netsim.world.buildings.mapped import Mapped
from netsim.world.buildings.osm_objects import Extract, Relation, read_extract
from netsim.world.buildings.parts import rings_of
from netsim.world.buildings.tags import Omission, Tags


class OpenStreetMap(Mapped):
    """The buildings, building parts and trees of an `.osm`, `.osm.gz` or `.osm.pbf` file."""

    def features(self) -> Iterator[Footprint | Planting]:
        extract, replaced = read_extract(self.file), set()
        for number, relation in extract.relations.items():
            tags, outers = relation.tags, relation.outers
            # The older habit tags the outer way, which alone would fill the courtyard.
            own = extract.way_tags.get(outers[0]) if len(outers) == 1 else None
            if own and own.is_structure and (not tags.is_structure or own.is_part == tags.is_part):
                tags = Tags([*own.pairs(), *tags.pairs()])
                replaced.add(outers[0])
            if tags.is_structure:
                where = f"relation {number}"
                polygons, broken = _assembled(extract, relation)
                yield from (Footprint(where, rings, True, tags) for rings in polygons)
                if broken is not None:
                    yield Footprint(where, [broken], True, tags, Omission.CUT)
        for number, tags in extract.way_tags.items():
            where, nodes = f"way {number}", extract.ways[number]
            if tags["natural"] == "tree_row":
                for is_known, run in groupby(nodes, extract.places.__contains__):
                    if is_known:
                        yield Planting(where, extract.corners(run), True, tags)
            elif number not in replaced:
                is_ring = extract.is_whole(number) and nodes[0] == nodes[-1]
                omission = None if is_ring else Omission.CUT
                yield Footprint(where, [extract.corners(nodes)], True, tags, omission)
        for number, tags in extract.trees.items():
            yield Planting(f"node {number}", extract.corners([number]), True, tags)


def _assembled(
    extract: Extract, relation: Relation
) -> tuple[list[list[np.ndarray]], np.ndarray | None]:
    """A multipolygon's polygons and, if some of its ways make no ring, their known corners."""
    import shapely

    areas: list[list[Any]] = []
    broken = []
    for members in relation.outers, relation.inners:
        lines, own = [], []
        for way in dict.fromkeys(members):
            corners = extract.corners(extract.ways.get(way, ()))
            if not extract.is_whole(way):
                broken.append(corners)
            elif len(corners) > 3 and (corners[0] == corners[-1]).all():
                own.append(shapely.Polygon(corners))
            else:
                lines.append(shapely.LineString(corners))
        faces, *loose = shapely.polygonize_full(lines)
        broken += [shapely.get_coordinates(rest) for rest in loose if not rest.is_empty]
        own += [shapely.Polygon(face.exterior) for face in faces.geoms]
        if not own and not areas:  # courtyards without their outline are no buildings
            return [], np.concatenate([np.empty((0, 2)), *broken])
        areas.append(list(shapely.make_valid(own, method="structure", keep_collapsed=False)))
    outers, inners = areas
    shape = _odd_cover(outers + inners).intersection(shapely.union_all(outers))
    return rings_of(shape), np.concatenate(broken) if broken else None


def _odd_cover(areas: list[Any]) -> Any:
    """What lies in an odd number of areas: so also a house in a courtyard."""
    if len(areas) == 1:
        return areas[0]
    return _odd_cover(areas[::2]).symmetric_difference(_odd_cover(areas[1::2]))
