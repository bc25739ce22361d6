"""Cropping an OpenStreetMap extract, and picking out the roads that cars drive on in the open."""

from collections.abc import Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from netsim.base.errors import InputError
from netsim.planning.sumo import add, write_xml
from netsim.world.buildings.osm_objects import open_extract

MAX_CROPPED_BYTES = 200 << 20  # as PBF, or as XML once unpacked
MAX_CROPPED_OBJECTS = 30_000_000
_MARGIN_DEG = 0.002  # buildings beside the crop still reflect and block
_TOWN_ROADS = {"primary", "secondary", "tertiary", "unclassified", "residential"}
_ROADS = {"motorway", "trunk", "living_street", *_TOWN_ROADS}
_UNDERGROUND = {"underground", "indoor", "underwater"}


class Box(NamedTuple):
    """Degrees for OpenStreetMap; a SUMO network's own metres."""

    west: float
    south: float
    east: float
    north: float

    def holds(self, x: float, y: float, margin: float = 0) -> bool:
        is_level = self.south - margin <= y <= self.north + margin
        return is_level and self.west - 2 * margin <= x <= self.east + 2 * margin


class RoadCount(NamedTuple):
    """Ways of the map."""

    tunnels: int  # left out
    bridges: int  # laid on the ground


def crop(source: Path, box: Box, target: Path) -> None:
    """Write what lies in a box, and a little around it."""
    import osmium

    advice = "cut it first with `osmium extract --bbox WEST,SOUTH,EAST,NORTH`"
    limits = MAX_CROPPED_BYTES, MAX_CROPPED_BYTES, MAX_CROPPED_OBJECTS
    kept: dict[str, set[int]] = {"n": set(), "w": set(), "r": set()}

    def is_near(node: Any) -> bool:
        return bool(node.location.valid() and box.holds(node.lon, node.lat, _MARGIN_DEG))

    with open_extract(source, limits, advice) as objects, osmium.SimpleWriter(target) as writer:
        for node in objects(osmium.osm.NODE):
            if is_near(node):
                kept["n"].add(node.id)
                writer.add_node(node)
        places: dict[int, Any] = {}  # only the ways may give them, as from Overpass's `out geom`
        for way in objects(osmium.osm.WAY):
            own = {n.ref: (n.lon, n.lat) for n in way.nodes if is_near(n)}
            if own or any(node.ref in kept["n"] for node in way.nodes):
                places |= own
                kept["w"].add(way.id)
                writer.add_way(way)
        for number in sorted(places.keys() - kept["n"]):
            writer.add_node(osmium.osm.mutable.Node(id=number, location=places[number]))
        for relation in objects(osmium.osm.RELATION):
            if any(one.type == "w" and one.ref in kept["w"] for one in relation.members):
                writer.add_relation(relation)


def write_roads(source: Path, box: Box | None, target: Path, label: str) -> RoadCount:
    """Write the roads as plain XML for netconvert. `label` names the map in messages."""
    import osmium

    root, ways = ElementTree.Element("osm", version="0.6"), {}
    places: dict[int, Any] = {}
    tunnels = bridges = seen = 0
    with open_extract(source, advice="choose a part of it with --crop") as objects:
        for way in objects(osmium.osm.WAY):
            seen += 1
            if way.tags.get("highway", "").removesuffix("_link") in _ROADS:
                ways[way.id] = [node.ref for node in way.nodes], dict(way.tags)
                places |= {n.ref: (n.lon, n.lat, {}) for n in way.nodes if n.location.valid()}
        wanted = {node for nodes, _ in ways.values() for node in nodes}
        for node in objects(osmium.osm.NODE):
            seen += 1
            if node.id in wanted and node.location.valid():
                places[node.id] = node.lon, node.lat, dict(node.tags)
        restrictions = [
            (one.id, dict(one.tags), [(m.type, m.ref, m.role) for m in one.members])
            for one in objects(osmium.osm.RELATION)
            if one.tags.get("type") == "restriction"
        ]
    places = {key: place for key, place in places.items() if not box or box.holds(*place[:2])}
    for number, (lon_deg, lat_deg, tags) in sorted(places.items()):
        _add_tags(add(root, "node", id=number, lon=lon_deg, lat=lat_deg), tags)
    spare = count(max([0, *ways]) + 1)
    for number, (nodes, tags) in sorted(ways.items()):
        if not (runs := list(_known_runs(nodes, places))) or tags.get("area") == "yes":
            continue
        if tags.get("tunnel", "no") != "no" or tags.get("location") in _UNDERGROUND:
            tunnels += 1
            continue
        bridges += tags.get("bridge", "no") != "no"
        if tags["highway"].removesuffix("_link") in _TOWN_ROADS:
            tags.setdefault("maxspeed", "50")  # SUMO's own defaults are a country road's
        for part, nodes in enumerate(runs):
            element = add(root, "way", id=next(spare) if part else number)
            for node in nodes:
                add(element, "nd", ref=node)
            _add_tags(element, tags)
    if root.find("way") is None:
        within = " within --crop, which is WEST,SOUTH,EAST,NORTH in degrees" * bool(box)
        if not seen:
            raise InputError(f"{label} is empty: it holds no nodes or ways{within}")
        raise InputError(
            f"{label} has no roads for cars{within}. Footways, service roads and tunnels do not "
            "count, and an extract needs its `highway` ways with their nodes"
        )
    for number, tags, members in restrictions:
        element = add(root, "relation", id=number)
        for kind, member, role in members:
            add(element, "member", type="way" if kind == "w" else "node", ref=member, role=role)
        _add_tags(element, tags)
    write_xml(root, target)
    return RoadCount(tunnels, bridges)


def _known_runs(nodes: list[int], places: dict[int, Any]) -> Iterator[list[int]]:
    """A way that leaves the extract and comes back must not take a short cut between."""
    for is_known, run in groupby(nodes, places.__contains__):
        if is_known and len(own := list(run)) > 1:
            yield own


def _add_tags(element: ElementTree.Element, tags: dict[str, str]) -> None:
    for key, value in tags.items():
        if key.isprintable():
            add(element, "tag", k=key, v="".join(c if c.isprintable() else " " for c in value))
