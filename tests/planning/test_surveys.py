"""What coverage and placement must notice in traces, maps, poles and statistical channels."""

import numpy as np
import pandas as pd
import pytest
from tracer_kit import block

import netsim
from netsim import InputError
from netsim.planning.poles import Pole, outdoors, read_poles
from netsim.world.projection import Projection

QUICK = {"instants": 4, "jobs": 1}
POLE = pd.DataFrame({"x_m": [5000], "y_m": [-5]})
ONE_ELEMENT = {"columns": 1, "rows": 1, "phase_error_deg": 0, "amplitude_error_db": 0}


def trace(file, starts_m, y_m=0):
    """Cars that creep along x for 8 s, each at its own speed."""
    rows = [
        (time_s, f"car{car}", x_m + (0.6 + car / 10) * time_s, y_m)
        for time_s in range(9)
        for car, x_m in enumerate(starts_m)
    ]
    pd.DataFrame(rows, columns=["time", "id", "x", "y"]).to_csv(file, index=False)
    return {"duration_s": 1, "mobility": {"kind": "table", "file": file}}


def test_a_plan_is_not_fitted_to_the_judging_trace_wherever_the_first_rsu_stands(tmp_path):
    scenario = trace(tmp_path / "a.csv", [5000, 5020, 5040])
    with pytest.raises(InputError, match="must not be fitted to the trace that it is judged on"):
        netsim.place(scenario, rsus=1, poles=POLE, confirm=False, **QUICK)


def test_vehicles_far_outside_the_area_load_the_rsu_that_serves_it(tmp_path):
    keys = {"rsus": [{"x_m": 5200, "reach_m": 300}], "radio.tx_power_dbm": 50}
    keys |= {"area.polygon_m": [[4990, -5], [5020, -5], [5020, 5], [4990, 5]]}
    keys |= {"area.least_mbps": 500, "channel.max_depth": 0}
    alone = trace(tmp_path / "a.csv", [5000])
    crowded = trace(tmp_path / "b.csv", [5000, *range(5300, 5480, 20)])
    assert netsim.coverage(alone, overrides=keys, **QUICK).service_pct == 100
    assert netsim.coverage(crowded, overrides=keys, **QUICK).service_pct == 0


def test_a_plan_that_the_timeline_refuses_is_kept_whole(tmp_path):
    scenario = trace(tmp_path / "a.csv", [0])
    scenario["training"] = {"trace": trace(tmp_path / "b.csv", [5000], 1)["mobility"]["file"]}
    with pytest.raises(InputError, match=r"the plan is in .*plan, but the timeline cannot run it"):
        netsim.place(scenario, tmp_path / "plan", rsus=1, poles=POLE, **QUICK)
    assert {"scenario.yaml", "growth.png"} <= {one.name for one in (tmp_path / "plan").iterdir()}


def test_each_spot_and_each_rsu_has_shadowing_of_its_own():
    road = {
        "mobility": {"kind": "loop", "length_m": 2000, "fleet": {"car": 2}},
        "rsus": [{"reach_m": 1100}],
        "rsu_antenna": ONE_ELEMENT,
        "vehicle_antenna": ONE_ELEMENT,
        "channel": {"kind": "statistical"},
    }

    def snr_db(**keys):
        return netsim.coverage(road, overrides=keys, instants=1, jobs=1).spots["best_snr_db"]

    mean_db = snr_db(**{"channel.shadowing": False})
    shadowing_db = snr_db() - mean_db
    assert shadowing_db.std() == pytest.approx(3, abs=0.35)
    assert shadowing_db.mean() == pytest.approx(0, abs=0.5)
    # The larger of two independent normal values has the mean σ/√π.
    twins = [{"reach_m": 1100}, {"x_m": 0.01, "reach_m": 1100}]
    assert (snr_db(rsus=twins) - mean_db).mean() == pytest.approx(3 / np.sqrt(np.pi), abs=0.5)


def test_a_map_in_another_frame_is_not_taken_for_open_ground(tmp_path):
    shape = '<poly id="a" type="building" shape="90000,0 90010,0 90010,10 90000,10"/>'
    (file := tmp_path / "far.poly.xml").write_text(f"<additional>{shape}</additional>")
    keys = {"buildings": {"kind": "sumo", "file": file}}
    with pytest.raises(InputError, match="in one frame"):
        netsim.coverage("crossroads", overrides=keys, **QUICK)
    with pytest.raises(InputError, match="in one frame"):
        netsim.place("crossroads", rsus=1, confirm=False, overrides=keys, **QUICK)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rsus.0": {"x_m": 20, "y_m": 20}}, "is inside a building"),
        ({"area.polygon_m": [[50, 0], [50.1, 0], [50.1, 0.1]]}, "holds no piece of lane"),
    ],
)
def test_a_coverage_that_would_mean_nothing_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        netsim.coverage("crossroads", tmp_path / "map", overrides=keys, **QUICK)
    assert not (tmp_path / "map").exists()


def test_each_pole_is_indoors_or_not_by_its_own_height():
    buildings = [block(0, 0, 10, 10, 15), block(20, 0, 30, 10, 20)._replace(min_height_m=7)]
    roof, beneath, street = Pole(5, 5, 18), Pole(25, 5, 4), Pole(15, 5)
    poles = [roof, Pole(5, 5, 6), Pole(5, 5), beneath, Pole(25, 5), street]
    assert outdoors(poles, buildings, [5, 8]) == [roof, beneath, street]


def test_a_bare_x_and_y_are_not_taken_for_metres_against_the_evidence(tmp_path):
    projection, file = Projection.around(9, 50), tmp_path / "poles.csv"
    file.write_text("X,Y\n9.001,50.001\n9.002,50\n")
    with pytest.raises(InputError, match="look like degrees"):
        read_poles(file, projection)
    file.write_text("x,y,lon,lat\n3500000,5540000,9,50\n")
    assert read_poles(file, projection) == [Pole(0, 0)]
