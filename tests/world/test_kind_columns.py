import pytest
from traffic_kit import written


def table(tmp_path, header, cells, **settings):
    rows = (f"{n},{t},{t + 20 * n},5,{cell}" for t in range(3) for n, cell in enumerate(cells))
    return written(tmp_path / "t.csv", [f"id,time,x,y,{header}", *rows], **settings)


@pytest.mark.parametrize(
    ("header", "cells", "kinds"),
    [
        ("leader_type,veh_type", ["truck,car", "car,truck"], ["car", "truck"]),
        ("lane_type", ["bus_lane", "driving"], ["car", "car"]),
        ("driving_mode", ["human", "auto"], ["car", "car"]),
        ("label", ["train", "train", "test"], ["car", "car", "car"]),
        ("road_user_type", ["bus", "human"], ["bus"]),
        ("Fahrzeugtyp", ["LKW", "Fahrrad"], ["truck", "bicycle"]),
        ("type", ["human", "HDV", "CAV"], ["car", "car", "cav"]),
    ],
)
def test_only_a_vehicles_own_kind_counts(tmp_path, header, cells, kinds):
    assert list(table(tmp_path, header, cells).kinds.values()) == kinds


@pytest.mark.parametrize("label", ["human", "HDV"])
def test_sumos_human_drivers_are_cars(tmp_path, label):
    car = '<timestep time="{0}"><vehicle id="a" x="{0}" y="5" type="{1}"/></timestep>'
    lines = ["<fcd-export>", *(car.format(t, label) for t in range(3)), "</fcd-export>"]
    found = written(tmp_path / "t.xml", lines, "fcd")
    assert found.kinds == {"a": "car"} and f"'{label}'" in found.notices


def test_street_furniture_is_left_out_whatever_its_size(tmp_path):
    cells = "car,4,2", "movable_object.trafficcone,.4,.4", "barrier,.5,2.5", "static,1,1"
    found = table(tmp_path, "category,length,width", cells, kinds={"static": "object"})
    assert found.kinds == {"0": "car"}
    assert "3 objects" in found.notices and "person" not in found.notices


def test_a_car_told_from_a_word_in_its_name_is_reported(tmp_path):
    assert (
        "'vehicle.construction' as car" in table(tmp_path, "type", ["vehicle.construction"]).notices
    )
