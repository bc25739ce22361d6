import pytest
from traffic_kit import written

from netsim import InputError
from netsim.world.mobility.vehicle_types import by_words


def table(folder, header, cells, **settings):
    """A vehicle for each of `cells`, named by its number."""
    rows = [f"{n},{t},{9 * t},{4 * n},{own}" for n, own in enumerate(cells) for t in range(3)]
    return written(folder / "t.csv", [f"id,time,x,y,{header}", *rows], **settings)


def fcd(folder, vtypes, types):
    (folder / "types.xml").write_text(f"<routes>{vtypes}</routes>")
    lines = ["time;id;x;y;type"]
    lines += [f"{t};{k};{9 * t};{4 * n};{k}" for t in range(3) for n, k in enumerate(types)]
    return written(folder / "f.csv", lines, "fcd", vtypes=folder / "types.xml")


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("car", "veh_passenger passenger2b TYPE_VEHICLE human_driven_car"),
        ("bus", "pt_bus pt_trolleybus vehicle.bus.rigid cityBus2 public_transport"),
        ("truck", "truck_truck BOX_TRUCK Heavy-Vehicle container_truck delivery_truck Lorries_HGV"),
        ("tram", "pt_tram pt_light_rail"),
        ("train", "urban_rail_urban pt_train"),
        ("motorcycle", "moto_motorcycle motor_bike"),
        ("pedestrian", "ped_pedestrian human.pedestrian.adult pedestrian/bicycle Person"),
        (None, "business cargo2 human_driver type1"),
    ],
)
def test_names_give_kinds(kind, names):
    assert {getattr(by_words(name), "kind", None) for name in names.split()} == {kind}


def test_vtypes_inherit_and_keep_old_classes_as_in_sumo(tmp_path):
    vtypes = (
        '<vType id="kid" refId="base" width="2.2"/><vType id="base" vClass="bus" length="14"/>'
        '<vType id="re" refId="base" vClass="truck"/><vType id="old" vClass="transport"/>'
        '<vType id="drawn" guiShape="bus/city" length="11"/><vType id="big" length="15"/>'
        '<vType id="wide" width="16"/><vType id="flier" vClass="drone"/>'
    )
    found = fcd(tmp_path, vtypes, ["kid", "re", "old", "drawn", "big", "wide", "flier"])
    assert {name: (kind, *found.body(name)) for name, kind in found.kinds.items()} == {
        "kid": ("bus", 14, 2.2, 3.4),
        "re": ("truck", 14, 2.5, 3.4),
        "old": ("truck", 7.1, 2.4, 2.4),
        "drawn": ("bus", 11, 2.5, 3.4),
        "big": ("truck", 15, 2.55, 4),
        "wide": ("car", 5, 1.8, 1.5),
        "flier": ("car", 5, 1.8, 1.5),
    }
    assert all(word in found.notices for word in ("'big' as truck", "('wide')", "vClass drone"))


@pytest.mark.parametrize(("parent", "message"), [("a", "from itself"), ("b", "these files lack")])
def test_a_broken_inheritance_is_refused(tmp_path, parent, message):
    with pytest.raises(InputError, match=message):
        fcd(tmp_path, f'<vType id="a" refId="{parent}"/>', ["a"])


@pytest.mark.parametrize("name", ["object_type", "Vehicle Class", "category", "label", "vType"])
def test_the_kind_column_is_found_by_its_words(tmp_path, name):
    cells = ["city,Car", "city,Lorry", "city,person", "city,taxi", "city,ufo"]
    found = table(tmp_path, f"road_type,{name}", cells)
    assert found.kinds == {"0": "car", "1": "truck", "3": "taxi", "4": "ufo"}
    assert "1 vehicle is unknown (1 'ufo')" in found.notices


def test_codes_are_not_guessed(tmp_path):
    found = table(tmp_path, "vehicle_type", "23")
    assert "under vehicle_type" in found.notices and "no kind for 2 vehicles" in found.notices
    named = {"columns": {"kind": "vehicle_type"}, "kinds": {"2": "car", "3": "truck"}}
    found = table(tmp_path, "vehicle_type", "23", **named)
    assert (found.tracks.kinds, found.notices) == (["car", "truck"], "")


def test_kinds_may_come_from_another_table(tmp_path):
    (meta := tmp_path / "meta.csv").write_text("trackId,class\n0,Truck\n1,pedestrian\n")
    assert table(tmp_path, "lane", "123", kinds_file=meta).kinds == {"0": "truck", "2": "car"}


@pytest.mark.parametrize(
    ("header", "cell"),
    [("width,height", "16,2.5"), ("length,width", "450,180"), ("length,width", "1.8,3.9")],
)
def test_a_column_of_impossible_sizes_is_refused(tmp_path, header, cell):
    with pytest.raises(InputError, match=r"line 2: no vehicle is .*mobility\.ignore"):
        table(tmp_path, header, [cell])
    assert table(tmp_path, header, [cell], ignore=header.split(",")).body("0") == [5, 1.8, 1.5]


def test_one_impossible_size_is_replaced(tmp_path):
    found = table(tmp_path, "length,width", ["4,16", *["4,2"] * 11])
    assert (found.body("0"), found.body("1")) == ([4, 1.8, 1.5], [4, 2, 1.5])
    assert "size of 1 vehicle ('0')" in found.notices


@pytest.mark.parametrize("heights_m", [(312, 312, 312), (-3, -3, -3), (2, 3, 4)])
def test_an_altitude_is_no_height(tmp_path, heights_m):
    rows = [f"a,{t},{9 * t},0,{height_m}" for t, height_m in enumerate(heights_m)]
    found = written(tmp_path / "t.csv", ["id,time,x,y,height", *rows])
    assert found.body("a")[2] == 1.5 and "took it for the altitude" in found.notices
    assert table(tmp_path, "height", ["3.1"]).body("0")[2] == 3.1


def test_riders_and_the_route_files_persons_are_left_out(tmp_path):
    (routes := tmp_path / "r.xml").write_text('<routes><personFlow id="shoppers"/></routes>')
    places = {"v": "8;0", "anna": "8;0", "shoppers.3": "1;5", "w": "9;4"}
    rows = [f"{t};{name};{t}{place}" for t in range(3) for name, place in places.items()]
    found = written(tmp_path / "f.csv", ["time;id;x;y", *rows], "fcd", vtypes=routes)
    assert found.tracks.names == ["v", "w"]
