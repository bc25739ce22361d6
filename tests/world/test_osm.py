import gzip

import numpy as np
import osmium
import pytest

from netsim import InputError, load_scenario
from netsim.report.site_map import site_map
from netsim.scenario.checks import first_world
from netsim.scenario.model import ScenarioModel
from netsim.world.buildings import osm_objects
from netsim.world.buildings.osm import OpenStreetMap
from netsim.world.mobility.roads import Street

NEAR = np.array([[0, 0, 200.0]])


def tagged(tags):
    return "".join('<tag k="{}" v="{}"/>'.format(*tag.split("=")) for tag in tags.split())


def square(first, low, high):
    corners = enumerate([(low, low), (high, low), (high, high), (low, high)], first)
    return [f'<node id="{n}" lon="{x / 1e4}" lat="{y / 1e4}"/>' for n, (x, y) in corners]


def way(number, nodes, tags=""):
    refs = "".join(f'<nd ref="{node}"/>' for node in nodes)
    return f'<way id="{number}">{refs}{tagged(tags)}</way>'


def relation(outers, inners, tags=""):
    roles = [(n, "outer") for n in outers] + [(n, "inner") for n in inners]
    members = "".join(f'<member type="way" ref="{n}" role="{role}"/>' for n, role in roles)
    return f'<relation id="1">{members}{tagged(f"type=multipolygon {tags}")}</relation>'


def xml(objects):
    return "\n".join(
        ['<?xml version="1.0"?>', '<osm version="0.6">', *objects, "</osm>\n"]
    ).encode()


NODES = [*square(1, 0, 9), *square(5, 2, 7), *square(9, 4, 5)]
YARD, HUT = way(3, [5, 6, 7, 8, 5]), way(4, [9, 10, 11, 12, 9])
TOWN = [
    *NODES,
    f'<node id="20" lon="0.001" lat="0">{tagged("natural=tree height=11")}</node>',
    way(1, [1, 2, 3]),
    way(2, [1, 4, 3]),
    YARD,
    HUT,
    way(5, [1, 2, 99, 3, 1], "building=yes"),
    relation([1, 2, 4], [3], "building=yes height=21"),
]


def source(folder, content, name="map.osm"):
    (file := folder / name).write_bytes(content)
    return OpenStreetMap(file=file, origin_deg=(0, 0))


def shapes(found):
    return sorted((one.height_m, *map(len, one.rings_m)) for one in found.build(Street()))


def as_pbf(content, folder):
    with osmium.SimpleWriter(str(file := folder / "twin.osm.pbf")) as writer:
        for one in osmium.FileProcessor(osmium.io.FileBuffer(content, "osm")):
            writer.add(one)
    return file.read_bytes()


@pytest.mark.parametrize("form", ["plain", "gzip", "pbf", "unsorted", "editor", "windows"])
def test_a_multipolygon_a_cut_way_and_a_tree(tmp_path, form):
    content = {
        "plain": xml(TOWN),
        "gzip": gzip.compress(xml(TOWN)),
        "pbf": as_pbf(xml(TOWN), tmp_path),
        "unsorted": xml(TOWN[::-1]),
        "editor": xml([*TOWN, way(6, [1, 2, 3, 1], "building=yes")])
        .replace(b'id="', b'id="-')
        .replace(b'ref="', b'ref="-')
        .replace(b'<way id="-6"', b"<way id='-6' action='delete'"),
        "windows": b"\xef\xbb\xbf" + xml(TOWN).replace(b"\n", b"\r\n"),
    }[form]
    found = source(tmp_path, content, "map.osm.gz" if form == "gzip" else "map.osm")
    assert shapes(found) == [(21, 4), (21, 4, 4)]
    (tree,) = found.build_trees(Street())
    assert tree == (pytest.approx(111.32, abs=0.01), 0, 11, None)
    assert "1 with a broken outline, as at the edge of an extract (1 near" in found.notices(NEAR)[0]


@pytest.mark.parametrize("tags", ["", "building=retail"])
def test_tags_on_the_outer_way_do_not_fill_the_courtyard(tmp_path, tags):
    outer = way(1, [1, 2, 3, 4, 1], "building=yes height=8")
    found = source(tmp_path, xml([*NODES, outer, YARD, relation([1], [3], tags)]))
    assert shapes(found) == [(8, 4, 4)]


def test_a_courtyard_without_its_outline_is_no_building(tmp_path):
    objects = [*NODES, way(1, [1, 2, 3]), YARD, relation([1, 2], [3], "building=yes")]
    with pytest.raises(InputError, match="no building with an area; ways lack their nodes"):
        shapes(source(tmp_path, xml(objects)))


def test_notices_need_no_projection(tmp_path):
    found = OpenStreetMap(file=source(tmp_path, xml(TOWN)).file)
    assert found.notices(NEAR)[-1].startswith("The map has 1 tree;")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (xml(TOWN)[:-30], "cut short"),
        (xml([*TOWN, "<way"]), "not valid OpenStreetMap"),
        (xml([*TOWN, '<node id="x"/>']), "not valid OpenStreetMap"),
        (xml([*TOWN, '<node id="77" lat="north" lon="0"/>']), "not valid OpenStreetMap"),
        (xml([*TOWN, "<remark> runtime error: Query timed out</remark>"]), "incomplete.*timed out"),
        (xml(TOWN).replace(b"<osm ", b'<!DOCTYPE osm [<!ENTITY a "b">]><osm '), "entities"),
        (xml([*TOWN, " " * (1 << 20)]), "over 1 MB; cut it"),
        (b'{"type": "FeatureCollection"}', "set buildings.kind to geojson"),
    ],
    ids=range(8),
)
def test_faults_are_named(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(osm_objects, "MAX_XML_BYTES", 1 << 20)
    with pytest.raises(InputError, match=message):
        shapes(source(tmp_path, content))


def test_packed_files_that_are_cut_short_are_refused(tmp_path):
    for name, content in ("a.gz", gzip.compress(xml(TOWN))), ("a.pbf", as_pbf(xml(TOWN), tmp_path)):
        with pytest.raises(InputError, match="cut short"):
            shapes(source(tmp_path, content[:-20], name))


def test_the_plan_shows_heights_trees_and_open_ground(tmp_path):
    bridge = way(6, [5, 6, 7, 8, 5], "building=yes min_height=25 height=30")
    found = source(tmp_path, xml([*TOWN, bridge]))
    buildings = {"kind": "osm", "file": found.file, "origin_deg": [0, 0]}
    world = first_world(ScenarioModel(load_scenario("urban_canyon", {"buildings": buildings})))
    figure = site_map(world)
    assert {"trees (1)", "open beneath"} <= {text.get_text() for text in figure.legends[0].texts}
    assert figure.axes[0].collections[0].get_array().tolist() == [21, 21, 30]


def test_helsinki_has_its_heights_parts_and_trees(shared):
    found = OpenStreetMap(file=shared / "data/helsinki/helsinki.osm.gz", origin_deg=(24.944, 60.17))
    buildings = found.build(Street())
    assert 500 < len(buildings) < 650
    assert {70, 48.5, 12.13} <= {one.height_m for one in buildings}
    assert (37, 41) in {(one.min_height_m, one.height_m) for one in buildings}
    assert len(found.build_trees(Street())) > 649
