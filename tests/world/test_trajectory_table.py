import numpy as np
import pytest
from pydantic import ValidationError

from netsim.base.errors import InputError
from netsim.world.mobility.base import Extent
from netsim.world.mobility.trajectory_table import TrajectoryTable

NGSIM = (
    "Vehicle_ID,Frame_ID,Total_Frames,Global_Time,Local_X,Local_Y,Global_X,Global_Y,"
    "v_length,v_Width,v_Class,v_Vel,Location"
)


def tracks(folder, lines, circle=(0, 0, 1000), **settings):
    (file := folder / "t.csv").write_text("\n".join(lines))
    return TrajectoryTable(file=file, **settings).tracks(
        0, Extent(10**9, np.array([circle], float))
    )


def test_usual_names_need_no_settings_and_rows_no_order(tmp_path):
    lines = ["ID,Time,X,Y,Type", "b,1,3,4,Truck", "a,1,0,0,", "b,0,0,0,Truck", "a,0,0,0,"]
    found = tracks(tmp_path, lines)
    assert (found.names, found.kinds) == (["a", "b"], ["car", "truck"])
    x_m, y_m, heading_rad, speed_mps, _ = found.poses([1], [10**9 // 2])[0, 0]
    assert (x_m, y_m, heading_rad, speed_mps) == pytest.approx((1.5, 2, np.arctan2(4, 3), 5))


def test_columns_units_and_reference_point(tmp_path):
    found = tracks(
        tmp_path,
        ["n;frame;east;north;hdg;v;length", "7;50;0;0;270;36;400", "7;75;-1000;0;270;36;400"],
        columns={
            "id": "n",
            "time": "frame",
            "x": "east",
            "y": "north",
            "heading": "hdg",
            "speed": "v",
        },
        time_unit_s=0.04,
        length_unit="cm",
        speed_unit="km/h",
        heading="compass_deg",
        reference="rear",
    )
    assert found.bodies_m.tolist() == [[4, 1.8, 1.5]]
    x_m, y_m, heading_rad, speed_mps, _ = found.poses([0], [10**9 // 2])[0, 0]
    assert (x_m, y_m, np.cos(heading_rad), speed_mps) == pytest.approx((-7, 0, -1, 10), abs=1e-5)


@pytest.mark.parametrize("original", [False, True])
def test_ngsim_is_in_feet_and_milliseconds_from_the_front(tmp_path, original):
    rows = [f"2,{k},11,{1118846979700 + 100 * k},10,{100 + 5 * k},0,0,40,8,3,50" for k in range(11)]
    if original:
        found = tracks(tmp_path, ["  " + row.replace(",", "   ") for row in rows], preset="ngsim")
    else:
        elsewhere = [row.replace(",10,", ",30,", 1) + ",i-80" for row in rows]
        lines = [NGSIM, *elsewhere, *(row + ",us-101" for row in rows)]
        found = tracks(tmp_path, lines, preset="ngsim", where={"Location": "US-101"})
    assert found.kinds == ["truck"]
    np.testing.assert_allclose(found.bodies_m, [[12.192, 2.438, 3.8]])
    x_m, y_m, heading_rad, speed_mps, _ = found.poses([0], [10**9 // 2])[0, 0]
    assert (x_m, y_m, speed_mps) == pytest.approx(0.3048 * np.array([10, 125 - 20, 50]), abs=1e-3)
    assert heading_rad == pytest.approx(np.pi / 2)


def test_a_gps_log_has_calendar_times_and_true_north(tmp_path):
    lines = ["id,timestamp,lon,lat,course"]
    lines += [f"a,2024-05-01T08:00:0{k}Z,11.5,{50 + k * 1e-4},0" for k in range(3)]
    settings = {"columns": {"heading": "course"}, "heading": "compass_deg"}
    samples = tracks(tmp_path, lines, (679_000, 5_541_600, 1000), **settings).samples
    leg = np.diff(samples["x_m"] + 1j * samples["y_m"])[0]
    assert abs(leg) == pytest.approx(11.12, abs=0.01)
    # The grid's convergence, 2.5° from the zone's meridian.
    assert np.degrees(np.angle(leg)) == pytest.approx(90 + 2.5 * np.sin(np.radians(50)), abs=0.01)
    assert samples["heading_rad"][0] == pytest.approx(np.angle(leg), abs=1e-4)


def test_nothing_is_guessed(tmp_path):
    lines = ["id,time,x,y,yaw,width", "a,0,0,0,1,2", "a,1,9,0,1,-2"]
    with pytest.raises(ValidationError, match="required with a heading column"):
        tracks(tmp_path, lines, columns={"heading": "yaw"})
    with pytest.raises(InputError, match="no column 'velocity'"):
        tracks(tmp_path, lines, columns={"speed": "velocity"})
    with pytest.raises(InputError, match="line 3: width is negative"):
        tracks(tmp_path, lines)
    with pytest.raises(InputError, match="line 3: are 'A' and 'a' one vehicle"):
        tracks(tmp_path, ["id,time,x,y", "a,0,0,0", "A,1,9,0"])
