import json

import numpy as np
import pytest

from netsim.base.errors import InputError
from netsim.world.buildings import survey
from netsim.world.buildings.geojson import GeoJson
from netsim.world.buildings.sumo_polygons import SumoPolygons
from netsim.world.mobility.roads import Street


def square(side, x=0, y=0):
    return [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]


def feature(coordinates, kind="Polygon", **tags):
    return {"geometry": {"type": kind, "coordinates": coordinates}, "properties": tags}


def geojson(folder, features, **settings):
    text = features if isinstance(features, str) else json.dumps({"features": features})
    (file := folder / "map.geojson").write_text(text)
    return GeoJson(file=file, **(settings or {"coordinates": "metres"})).build(Street())


def polygons(folder, text, **settings):
    (file := folder / "map.poly.xml").write_text(f"<shapes>\n{text}</shapes>")
    return SumoPolygons(file=file, **settings).build(Street())


def test_only_sumos_building_polygons_count(tmp_path):
    found = polygons(
        tmp_path,
        '<poly type="building" shape="0,0 4,0 4,0 4,3 0,0"/>'
        '<poly type="water" shape="0,0 9,0 9,9"><param key="height" value="1"/></poly>'
        '<poly type="building.yes" shape="0,0,1 5,0,1 5,5,1"><param key="height" value="7"/></poly>'
        '<poi id="mast"><param key="height" value="99"/></poi>'
        '<poly type="building" shape="0,0 1,1 2,2"/>',
        material="brick",
    )
    assert [building[1:] for building in found] == [(15, "brick", 0), (7, "brick", 0)]
    assert found[0].rings_m[0].tolist() == [[0, 0], [4, 0], [4, 3]]
    with pytest.raises(InputError, match=r"no polygon's type matches .* it has \['house'\]"):
        polygons(tmp_path, '<poly type="house" shape="0,0 4,0 4,3"/>')
    with pytest.raises(InputError, match="line 2: shape should be"):
        polygons(tmp_path, '<poly type="building" shape="0,0 4 4,3"/>')


@pytest.mark.parametrize(
    ("tags", "height_m"),
    [
        ({}, 15),
        ({"height": 12.5, "building:levels": "9"}, 12.5),
        ({"height": "12,5 m"}, 12.5),
        ({"Height": "10'6\""}, 3.2004),
        ({"height": None, "building:levels": "2;4"}, 12),
        ({"tags": {"building:levels": 6}}, 18),
        ({"other_tags": '"name"=>"A \\"B\\"","height"=>"21"'}, 21),
        ({"height": "30 ft"}, 9.144),
        ({"height": "0.0", "BUILDING_LEVELS": 2.5}, 7.5),
        ({"height": "tall", "num_floors": 4}, 12),
        ({"height": -1}, 15),
        ({"height": 1e9}, 15),
        ({"measuredHeight": 8.25}, 8.25),
        ({"render_height": 22}, 22),
        ({"HAUTEUR": "7,5"}, 7.5),
        ({"heightroof": 100}, 30.48),
        ({"maxheight": 3}, 15),
    ],
)
def test_openstreetmap_heights(tmp_path, tags, height_m):
    assert geojson(tmp_path, [feature([square(9)], **tags)])[0].height_m == pytest.approx(height_m)


def test_courtyards_multipolygons_and_other_features(tmp_path):
    found = geojson(
        tmp_path,
        [
            feature(
                [[square(9), square(3, 3, 3)], [square(2, 20)]], "MultiPolygon", building="yes"
            ),
            feature([square(99)], leisure="park"),
            feature([1, 2], "Point", building="yes"),
            {"geometry": None, "properties": None},
        ],
    )
    assert [[len(ring) for ring in building.rings_m] for building in found] == [[4, 4], [4]]


def test_degrees_become_metres_around_an_origin(tmp_path):
    features = [feature([square(0.001, 11, 60)])]
    ring_m = geojson(tmp_path, features, origin_deg=(11, 60))[0].rings_m[0]
    # At 60°, a degree is 55.800 km east and 111.412 km north on WGS 84.
    np.testing.assert_allclose(ring_m[[0, 2]], [[0, 0], [55.8, 111.41]], atol=0.01)
    with pytest.raises(InputError, match="tie them together"):
        geojson(tmp_path, features, height_m=9)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([feature([square(float("nan"))])], "feature 1: a corner is not a finite"),
        ([feature([square(9)]), feature(square(9))], "feature 2: not valid GeoJSON"),
        ([feature([square(9)])] * 30, "at most"),
        ([], "no building"),
        ("[1]", "not valid GeoJSON"),
        ('{"features": [', "cannot read"),
        pytest.param("[" * 100_000, "cannot read", id="nesting"),
    ],
)
def test_faults_are_named(tmp_path, monkeypatch, features, message):
    monkeypatch.setattr(survey, "MAX_CORNERS", 100)
    with pytest.raises(InputError, match=message):
        geojson(tmp_path, features)
