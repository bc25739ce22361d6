"""From the user's map to a SUMO network and buildings, in the working folder."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely

from netsim.base.errors import InputError
from netsim.base.phrases import counted
from netsim.io.formats import head_of
from netsim.io.streams import is_gzipped
from netsim.planning import osm_map, sumo
from netsim.planning.first_sites import footprints
from netsim.planning.osm_map import Box
from netsim.planning.sumo_config import copy_as, read_configuration
from netsim.world.buildings.base import Building
from netsim.world.sumo_net import SumoNet, read_net

NET, VTYPES = "roads.net.xml.gz", "vtypes.add.xml"
_POLYGONS = "buildings.poly.xml"
_COVERED_M = 5.0  # of a road's centre line
_ANTENNA_M = 1.6
_FROM_OSM = {
    "keep-edges.by-vclass": "passenger",
    "geometry.remove": True,
    "junctions.join": True,
    "roundabouts.guess": True,
    "tls.guess-signals": True,
    "tls.discard-simple": True,
    "tls.join": True,
    "tls.default-type": "actuated",
    "no-turnarounds.except-deadend": True,
    "output.street-names": True,
}


@dataclass
class Source:
    """Files are named as in the working folder."""

    net: str  # with all its roads
    buildings: dict[str, str] | None  # the scenario's block
    is_osm: bool  # whether OpenStreetMap is to be credited
    demand: dict[str, str] | None = None  # a configuration's own, as options of `sumo`
    departs: list[str] = field(default_factory=list)  # its vehicles' times
    notes: list[str] = field(default_factory=list)


def read_source(file: Path, work: Path, box: Box | None, left_hand: bool) -> Source:
    """Tells the kind of map from its content."""
    if (head := head_of(file)) is not None and not head.strip():
        raise InputError(f"{file} is empty")
    body = re.sub(rb"(?s)<!--.*?-->", b"", head or b"")
    root = re.search(rb"<([A-Za-z]\w*)", body.partition(b"<!--")[0])
    tag = root[1].lower() if root and body.lstrip().startswith(b"<") else b""
    if tag != b"net" and not tag.endswith(b"configuration") and file.suffix != ".sumocfg":
        if tag not in (b"", b"osm") or body.lstrip().startswith((b"{", b"[")):
            raise InputError(f"{file} is no OpenStreetMap extract, .sumocfg or SUMO network")
        return _from_osm(file, work, box, left_hand)
    if left_hand:
        raise InputError("--left-hand is for OpenStreetMap; a SUMO network has its own side")
    net, demand, departs = file, None, list[str]()
    if tag != b"net":
        net, options, departs = read_configuration(file, work, work / VTYPES, work / _POLYGONS)
        demand = options if departs else None
    if not read_net(net).road_map.roads:
        raise InputError(f"{net} has no roads for cars")
    buildings = {"kind": "sumo", "file": _POLYGONS} if (work / _POLYGONS).exists() else None
    is_osm = bool(re.search(rb'osm-files|"highway\.', head_of(net) or b""))
    return Source(copy_as(net, work, "whole.net").name, buildings, is_osm, demand, departs)


def _from_osm(file: Path, work: Path, box: Box | None, left_hand: bool) -> Source:
    is_pbf = b"OSMHeader" in (head_of(file) or b"")[:40]
    kept = work / ("map.osm" + ".pbf" * is_pbf + ".gz" * is_gzipped(file))
    if box:
        osm_map.crop(file, box, kept := work / "map.osm.pbf")
    tunnels, bridges = osm_map.write_roads(
        kept if box else file, box, work / "roads.osm", str(file)
    )
    if not box:
        shutil.copyfile(file, kept)
    source = Source("whole.net.xml", {"kind": "osm", "file": kept.name}, True)
    files = {"osm-files": "roads.osm", "output-file": source.net}
    try:
        sumo.run("netconvert", work, {**files, **_FROM_OSM, "lefthand": left_hand})
        has_roads = bool(read_net(work / source.net).road_map.roads)
    except InputError as error:
        if "No edges loaded" not in str(error) and "No nodes loaded" not in str(error):
            raise
        has_roads = False
    if not has_roads:
        raise InputError(f"{file} has no roads that cars may use")
    if tunnels:
        ways = counted(tunnels, "way")
        source.notes.append(f"Left out: {ways} in tunnels. Traffic ends and starts at the portals.")
    if bridges:
        source.notes.append(f"Laid on the flat ground: {counted(bridges, 'way')} on bridges.")
    return source


def open_roads(source: Source, work: Path, buildings: list[Building], box: Box | None) -> SumoNet:
    """Write `NET`, without roads underground, in buildings, or outside a box in metres."""
    whole = read_net(work / source.net)
    roads, walls = whole.road_map.roads, footprints(buildings, _ANTENNA_M, _ANTENNA_M)
    lines = np.array([shapely.LineString(road.centre_m) for road in roads])
    rows, found = walls.query(lines, "intersects")
    inside_m = shapely.length(shapely.intersection(lines[rows], walls.geometries[found]))
    hidden = np.bincount(rows, inside_m, len(roads)) > _COVERED_M
    hidden |= [whole.edges[road.id].tags.get("tunnel", "no") != "no" for road in roads]
    within = shapely.intersects(shapely.box(*box), lines) if box else np.ones(len(roads), bool)
    if (hidden & within).any():
        number = counted(int((hidden & within).sum()), "road segment")
        source.notes.append(f"Left out: {number} under or through buildings, or underground.")
    if not (shown := within & ~hidden).any():
        hint = " within --crop, which is in the network's metres" * bool(box)
        raise InputError(f"the map has no road in the open{hint}")
    options: dict[str, object] = {"sumo-net-file": source.net, "output-file": NET}
    gone = {road.id for road, is_shown in zip(roads, shown, strict=True) if not is_shown}
    (work / "gone.txt").write_text("".join(f"{key}\n" for key in sorted(gone)), "utf-8")
    options |= {"remove-edges.input-file": "gone.txt", "offset.disable-normalization": True}
    sumo.run("netconvert", work, options)
    if source.demand is not None and gone:
        # Its routes need the whole network, so only the recording leaves those roads out.
        source.demand["fcd-output.filter-edges.input-file"] = _write_shown(whole, gone, work)
    return read_net(work / NET)


def _write_shown(whole: SumoNet, gone: set[str], work: Path) -> str:
    shown = [key for key in whole.edges if key not in gone]
    junctions = {end for key in shown for end in whole.edges[key].ends}
    shown += [key for key in whole.inner_edges if key[1:].rpartition("_")[0] in junctions]
    (work / "shown.txt").write_text("".join(f"edge:{key}\n" for key in shown), "utf-8")
    return "shown.txt"
