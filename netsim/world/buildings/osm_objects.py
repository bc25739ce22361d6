"""The nodes, ways and relations of an OpenStreetMap file that make up buildings and trees."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.io.formats import refuse_other_format
from netsim.io.known_formats import OSM, OSM_PBF
from netsim.io.streams import read_whole
from netsim.world.buildings.features import MAX_BUILDINGS, MAX_CORNERS, MAX_TREES, refuse_size
from netsim.world.buildings.tags import Tags

MAX_XML_BYTES = 200 << 20
MAX_PBF_BYTES = 20 << 20
MAX_OBJECTS = 5_000_000  # of each of nodes, ways and relations
_CUT = "cut it to the area with `osmium extract --bbox WEST,SOUTH,EAST,NORTH`"
_KEYS = "building", "building:part", "man_made", "natural"
# JOSM keeps what was deleted until it is uploaded, and marks it in a way that osmium ignores.
_DELETED = re.compile(rb"<([nwr])\w++ (?=[^<>]*?action=.delete)[^<>]*?\bid=.(-?\d{1,19})")


class Relation(NamedTuple):
    tags: Tags
    outers: list[int]
    inners: list[int]


@dataclass
class Extract:
    """Objects by their ids."""

    relations: dict[int, Relation] = field(default_factory=dict)  # multipolygons
    ways: dict[int, list[int]] = field(default_factory=dict)  # their nodes
    way_tags: dict[int, Tags] = field(default_factory=dict)  # of structures and rows of trees
    places: dict[int, tuple[float, float]] = field(default_factory=dict)  # nodes' (lon, lat)
    trees: dict[int, Tags] = field(default_factory=dict)

    def corners(self, nodes: Iterable[int]) -> np.ndarray:
        """`[node, (lon, lat)]` of those that the file has."""
        return np.array([self.places[n] for n in nodes if n in self.places]).reshape(-1, 2)

    def is_whole(self, way: int) -> bool:
        nodes = self.ways.get(way, [])
        return len(nodes) > 1 and all(node in self.places for node in nodes)


def read_extract(file: Path) -> Extract:
    """Raises InputError for a file that is damaged or too large.

    It takes three passes, since Overpass and editors write neither the order nor the positive
    ids that osmium's own assembly of areas needs.
    """
    import osmium

    extract = Extract()
    with open_extract(file) as objects:
        _add_relations(extract, objects(osmium.osm.RELATION))
        _add_ways(extract, objects(osmium.osm.WAY), file)
        _add_nodes(extract, objects(osmium.osm.NODE), file)
    return extract


@contextmanager
def open_extract(
    file: Path, limits: tuple[int, int, int] | None = None, advice: str = _CUT
) -> Iterator[Callable[[Any], Iterator[Any]]]:
    """Gives a function from osmium's kind of object to the file's objects of that kind.

    `limits` are the most bytes as PBF and as XML, and the most objects.
    """
    import osmium

    pbf_bytes, xml_bytes, most = limits or (MAX_PBF_BYTES, MAX_XML_BYTES, MAX_OBJECTS)
    is_pbf = refuse_other_format(file, OSM) == OSM_PBF
    content = read_whole(file, pbf_bytes if is_pbf else xml_bytes, advice)
    deleted = set() if is_pbf else _check_xml(file, content)
    source = osmium.io.FileBuffer(content, "pbf" if is_pbf else "osm")

    def objects(kind: Any) -> Iterator[Any]:
        found: Iterable[Any] = osmium.FileProcessor(source, kind)
        for count, one in enumerate(found):
            if count >= most:
                raise InputError(f"{file} has over {most:,} objects of a kind; {advice}")
            if one.visible and not (deleted and (one.type_str(), one.id) in deleted):
                yield one

    try:
        yield objects
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise InputError(f"{file} is cut short, or not valid OpenStreetMap data: {error}") from None


def _check_xml(file: Path, content: bytes) -> set[tuple[str, int]]:
    """Refuses a file that is incomplete; returns the (type, id) of deleted objects."""
    tail = content[-(1 << 16) :].replace(b"\0", b"")
    if b"</osm" not in tail:
        raise InputError(f"{file} is cut short, or not OpenStreetMap XML: it has no </osm>")
    if failure := re.search(rb"<remark>\s*(runtime error[^<]{0,200})", tail):
        reason = failure[1].decode(errors="replace").strip()
        raise InputError(f"{file} is incomplete, as Overpass stopped with: {reason}")
    found = _DELETED.findall(content) if b"action=" in content else []
    return {(kind.decode(), int(number)) for kind, number in found}


def _add_relations(extract: Extract, relations: Iterator[Any]) -> None:
    for relation in relations:
        if relation.tags.get("type") == "multipolygon":
            tags = Tags(relation.tags)
            ways = [(way.ref, way.role == "inner") for way in relation.members if way.type == "w"]
            outers = [way for way, is_inner in ways if not is_inner]
            if tags.is_structure or (len(outers) == 1 and len(relation.tags) == 1):
                inners = [way for way, is_inner in ways if is_inner]
                extract.relations[relation.id] = Relation(tags, outers, inners)


def _add_ways(extract: Extract, ways: Iterator[Any], file: Path) -> None:
    uses: dict[int, int] = {}
    for relation in extract.relations.values():
        for member in (*relation.outers, *relation.inners):
            uses[member] = uses.get(member, 0) + 1
    corners = 0
    for way in ways:
        if any(key in way.tags for key in _KEYS):
            tags = Tags(way.tags)
            if tags.is_structure or tags["natural"] == "tree_row":
                extract.way_tags[way.id] = tags
        if times := uses.get(way.id, 0) + (way.id in extract.way_tags):
            corners += times * len(way.nodes)
            if corners > MAX_CORNERS or len(extract.way_tags) > MAX_BUILDINGS:
                refuse_size(file)
            extract.ways[way.id] = [node.ref for node in way.nodes]
            for node in way.nodes:  # Overpass's `out geom` puts the places here
                if node.location.valid():
                    extract.places[node.ref] = node.lon, node.lat


def _add_nodes(extract: Extract, nodes: Iterator[Any], file: Path) -> None:
    wanted = {node for way in extract.ways.values() for node in way}
    for node in nodes:
        is_tree = node.tags.get("natural") == "tree"
        if (is_tree or node.id in wanted) and node.location.valid():
            extract.places[node.id] = node.location.lon, node.location.lat
            if is_tree:
                extract.trees[node.id] = Tags(node.tags)
                if len(extract.trees) > MAX_TREES:
                    refuse_size(file)
