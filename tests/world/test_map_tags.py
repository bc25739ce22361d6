import json

import numpy as np
import pytest

from netsim import InputError, Tree
from netsim.world.buildings.geojson import GeoJson
from netsim.world.buildings.osm import OpenStreetMap
from netsim.world.buildings.parts import shape_of
from netsim.world.buildings.sumo_polygons import SumoPolygons
from netsim.world.mobility.roads import Street

NEAR = np.array([[0, 0, 100.0]])


def box(tags, x0=0, x1=10):
    """`tags` as in "building=yes height=3", on a footprint 10 m deep."""
    ring = [[x0, 0], [x1, 0], [x1, 10], [x0, 10], [x0, 0]]
    properties = dict(tag.split("=") for tag in tags.split())
    return {"geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": properties}


@pytest.fixture
def source(tmp_path):
    def of(*features, **settings):
        (file := tmp_path / "map.geojson").write_text(json.dumps({"features": features}))
        return GeoJson(file=file, coordinates="metres", **settings)

    return of


def solids(source):
    """(underside, roof, area) of each."""
    return sorted(
        (one.min_height_m, one.height_m, round(shape_of(one.rings_m).area))
        for one in source.build(Street())
    )


@pytest.mark.parametrize(
    ("tags", "span", "notice"),
    [
        ("building=yes min_height=5 height=9", (5, 9), ""),
        ("building=yes building:min_level=2", (6, 15), "default of 15 m"),
        ("building=yes building:min_level=3 building:levels=2", (9, 15), "makes no sense"),
        ("building=yes height=high", (0, 15), "such as height 'high' at feature 1"),
        ("building=yes min_height=? height=9", (0, 9), "min_height '?'"),
        ("building=yes layer=1 height=9", (0, 9), ""),
        ("building=house layer=-1 building:levels=2", (0, 6), "buildings.level_m"),
        ("building=yes building:levels:underground=2 height=9", (0, 9), ""),
        ("building=roof height=6", (5.5, 6), ""),
        ("man_made=canopy min_height=4", (4, 4.5), ""),
        ("building=bridge min_height=6 height=9", (6, 9), ""),
        ("building=no building:part=yes height=9", (0, 9), ""),
        ("building=carport building:levels=1", None, "1 tagged as a roof or canopy"),
        ("building=bridge layer=1 height=9", None, "1 tagged as a bridge"),
        ("building=yes location=underground height=4", None, "1 underground"),
        ("building=parking layer=-2 building:levels=2", None, "1 underground"),
        ("building=yes building:levels=0 building:levels:underground=2", None, "1 underground"),
        ("Building=No height=9", None, "1 tagged building=no"),
    ],
)
def test_what_stands_and_where(source, tags, span, notice):
    found = source(box(tags))
    assert solids(found) == ([(*span, 100)] if span else [])
    said = " ".join(found.notices(NEAR))
    assert notice in said if notice else not said


@pytest.mark.parametrize(
    ("outline", "parts", "expected"),
    [
        ("height=50", [("height=9", 0, 6), ("", 6, 10)], [(0, 9, 60), (0, 50, 40)]),
        ("height=50", [("height=9", 0, 9.5)], [(0, 9, 95)]),
        ("height=12", [("height=30", 0, 2)], [(0, 12, 80), (0, 30, 20)]),
        ("height=12", [("min_height=4", 4, 6)], [(0, 12, 40), (0, 12, 40), (4, 12, 20)]),
        ("height=12", [("min_height=4", 0, 8)], [(0, 4, 100), (4, 12, 20), (4, 12, 80)]),
        ("height=12", [("min_height=12 height=20", 0, 10)], [(0, 12, 100), (12, 20, 100)]),
        ("height=12", [("building:part=roof height=12", 0, 10)], [(0, 12, 100), (11.5, 12, 100)]),
        ("height=12", [("height=5", 10, 20)], [(0, 5, 100), (0, 12, 100)]),
        ("", [("height=9", 0, 10), ("height=30", 0, 4)], [(0, 9, 60), (0, 30, 40)]),
        ("", [("height=9", 0, 10), ("height=9", 0, 10)], [(0, 9, 100)]),
        (
            "",
            [("height=9", 0, 10), ("min_height=6 height=30", 0, 4)],
            [(0, 6, 100), (6, 9, 60), (6, 30, 40)],
        ),
    ],
)
def test_parts_take_the_place_of_their_outline(source, outline, parts, expected):
    boxes = [box(f"building:part=yes {tags}", *ends) for tags, *ends in parts]
    assert solids(source(box(f"building=yes {outline}"), *boxes)) == expected


def test_only_default_heights_near_an_rsu_are_counted(source):
    found = source(box(""), box("height=4", 20, 30), box("", 900, 910))
    (notice,) = found.notices(NEAR)
    assert "no height for 1 of 2 buildings near the RSUs" in notice


def test_an_unusual_height_property_is_suggested_and_can_be_named(source):
    feature = box("Eave_Hgt=100")
    assert "'Eave_Hgt' is the height" in source(feature).notices(NEAR)[0]
    named = source(feature, height_property="eave_hgt", height_unit="ft")
    assert solids(named) == [(0, pytest.approx(30.48), 100)]
    with pytest.raises(InputError, match=r"no building .* has 'eaves'"):
        solids(source(feature, height_property="eaves"))


def test_trees_and_rows_of_them(source):
    tree = {"natural": "tree", "height": "12 m", "diameter_crown": 7}
    row = {"type": "LineString", "coordinates": [[0, 95], [0, 111]]}
    found = source(
        {"geometry": {"type": "Point", "coordinates": [1, 2]}, "properties": tree},
        {"geometry": row, "properties": {"natural": "tree_row"}},
    )
    assert found.build_trees(Street()) == [Tree(1, 2, 12, 7), *(Tree(0, y) for y in (95, 103, 111))]
    assert "4 trees (2 near the RSUs); `trees` sets" in found.notices(NEAR)[0]


def test_sumos_types_and_parameters_are_tags_but_its_layer_is_not(tmp_path):
    shape = 'layer="-1" shape="0,0 10,0 10,10 0,10"'
    (file := tmp_path / "map.xml").write_text(
        f'<additional><poly type="building.roof" {shape}/><poly type="building.no" {shape}/>'
        f'<poly type="building" {shape}><param key="layer" value="-1"/></poly>'
        f'<poly type="building" height="0.00" {shape}><param key="height" value="7"/></poly>'
        f'<poly type="building" height="9" {shape}><param key="min_height" value="4"/></poly>'
        f'<poly type="shop" {shape}/></additional>'
    )
    assert solids(SumoPolygons(file=file)) == [(0, 7, 100), (4, 9, 100)]
    assert "1 of a type that is not in buildings.types" in SumoPolygons(file=file).notices(NEAR)[0]


@pytest.mark.parametrize("kind", [GeoJson, SumoPolygons, OpenStreetMap])
@pytest.mark.parametrize(
    ("head", "message"),
    [
        (b"\x00\x00\x27\x0a\x00\x00", "a shapefile, .*ogr2ogr"),
        (b"SQLite format 3\x00", "a GeoPackage .*ogr2ogr"),
        (b"PK\x03\x04", "a zip archive"),
        (b'\xef\xbb\xbf<?xml version="1.0"?>\r\n<kml xmlns="">', "KML, .*ogr2ogr"),
        (b"<core:CityModel>", "CityGML"),
        (b'<!-- <osm> -->\n<net version="1.9">', "a SUMO network, .*polyconvert"),
        (b'{"version": 0.6, "elements": []}', "OpenStreetMap JSON"),
        (b'{"type": "Topology"}', "TopoJSON"),
        (b'{"type": "Feature"}\n{"type": "Feature"}', "a GeoJSON sequence"),
        (b"", "empty"),
    ],
)
def test_other_formats_are_named(tmp_path, kind, head, message):
    (file := tmp_path / "map").write_bytes(head)
    with pytest.raises(InputError, match=f"map is {message}"):
        kind(file=file).build(Street())


def test_exports_keep_the_type_under_other_names(source):
    tags = "class=roof height=5", "type=carport", "underground=true height=3", "type=house height=6"
    found = source(*(box(one, 20 * n, 20 * n + 10) for n, one in enumerate(tags)))
    assert solids(found) == [(0, 6, 100), (4.5, 5, 100)]


def test_a_table_of_footprints_is_named(tmp_path):
    (file := tmp_path / "map.csv").write_text('wkt,height\n"POLYGON((1 2,3 4))",3\n')
    with pytest.raises(InputError, match=r"is a table, .*ogr2ogr"):
        GeoJson(file=file).build(Street())
