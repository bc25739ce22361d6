import numpy as np
import pytest
from traffic_kit import written

from netsim import InputError
from netsim.io import xml_elements


def rows(name, times_s, points_m):
    pairs = zip(times_s, points_m, strict=True)
    return [f"{name},{time_s:.2f},{point.real:.3f},{point.imag:.3f}" for time_s, point in pairs]


def errors_deg(found, true_rad):
    return np.abs(np.angle(np.exp(1j * (found.tracks.samples["heading_rad"] - true_rad)), deg=True))


@pytest.mark.parametrize(("step_s", "noise_m"), [(0.04, 0.1), (0.1, 0.4), (1, 0.8)])
@pytest.mark.parametrize("start_s", [0, 60, 125])
def test_jitter_turns_no_vehicle_in_a_long_queue(tmp_path, step_s, noise_m, start_s):
    rng, times_s = np.random.default_rng(0), np.arange(0, 150, step_s)
    driven_m = 8 * (times_s.clip(0, 10) + (times_s - 130).clip(0))
    points_m = driven_m * np.exp(2j) + rng.normal(0, noise_m, (len(times_s), 2)) @ [1, 1j]
    lines = ["id,time,x,y", *rng.permutation(rows("a", times_s, points_m))]
    assert (
        errors_deg(written(tmp_path / "t.csv", lines, "table", 20, start_s=start_s), 2).max() < 35
    )


def test_a_vehicle_that_only_leaves_faces_that_way(tmp_path):
    times_s = np.arange(100.0)
    lines = ["id,time,x,y", *rows("a", times_s, -5j * (times_s - 90).clip(0))]
    assert written(tmp_path / "t.csv", lines).pose("a") == (0, 0, 270)


def test_a_creeping_vehicle_follows_its_bend(tmp_path):
    times_s = np.arange(0, 60, 0.1)
    lines = ["id,time,x,y", *rows("a", times_s, 15 * np.exp(0.05j * times_s))]
    assert written(tmp_path / "t.csv", lines, "table", 50).pose("a", 31.4)[2] == 180


def test_a_corner_is_that_of_least_x_and_y_whichever_way_it_drives(tmp_path):
    lines = ["id,time,x,y,length,width"]
    lines += [f"w,{t},{-20 * t},0,10,2\nn,{t},50,{20 * t},10,2" for t in range(3)]
    found = written(tmp_path / "t.csv", lines, reference="corner")
    assert (found.pose("w"), found.pose("n")) == ((5, 1, 180), (51, 5, 90))


def test_a_later_recording_waits_for_the_earlier_ones_end(tmp_path):
    lines = ["recordingId,id,time,x,y"]
    for number, times_s in (7, range(5)), (8, range(2, 10)):
        lines += [f"{number},a,{t},{5 * t},{30 * number}" for t in times_s]
    found = written(tmp_path / "t.csv", lines, "table", 8)
    assert (found.pose("a", 3)[1], found.pose("a@8", 6)[1]) == (210, 240)
    assert found.tracks.vehicle_ns(None, 0, 8 * 10**9) == 7 * 10**9
    assert "plays 7 and leaves out 8" in found.notices


def test_a_run_of_each_vehicles_own_is_no_recording(tmp_path):
    lines = [f"{n},bus{n},{t},{5 * t},{9 * n}" for n in range(2) for t in range(3)]
    assert len(written(tmp_path / "t.csv", ["run,id,time,x,y", *lines]).tracks) == 2


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("time", "23:59:58 23:59:59 00:00:00 00:00:01"),
        ("time", "12:59:58 12:59:59 1:00:00 1:00:01"),
        ("time", "11:59:58 11:59:59 12:00:00 12:00:01"),
        ("date,time", "1/5/24,23:59:58 1/5/24,23:59:59 2/5/24,0:00:00 2/5/24,0:00:01"),
        ("date,time", "45425,23:59:58 45425,23:59:59 45426,0:00:00 45426,0:00:01"),
        ("date,time", "5/1/24,23:59:58 5/1/24,23:59:59 5/2/24,0:00:00 5/2/24,0:00:01"),
    ],
)
def test_times_of_day_keep_rising(tmp_path, header, times, order):
    lines = [f"a,{time},{10 * n},0" for n, time in enumerate(times.split())][::order]
    found = written(tmp_path / "t.csv", [f"id,{header},x,y", *lines], "table", 3)
    assert [found.pose("a", time_s)[0] for time_s in (0, 1.5, 2.5)] == [0, 15, 25]


def test_over_a_day_without_dates_is_refused(tmp_path):
    lines = [f"a,{n // 120 % 24}:{n // 2 % 60:02}:{n % 2 * 30:02},0,0" for n in range(3000)]
    with pytest.raises(InputError, match=r"line 2882: .*add a `date` column"):
        written(tmp_path / "t.csv", ["id,time,x,y", *lines])


def test_a_wrong_unit_or_convention_is_noticed(tmp_path):
    lines = ["id,time,x,y,v,yaw,type", *(f"a,{t},{10 * t},0,36,90,car" for t in range(5))]
    columns = {"speed": "v", "heading": "yaw"}
    wrong = written(tmp_path / "t.csv", lines, columns=columns, heading="math_deg").notices
    assert "mobility.speed_unit" in wrong and "mobility.heading" in wrong
    right = {"heading": "compass_deg", "speed_unit": "km/h"}
    assert not written(tmp_path / "t.csv", lines, columns=columns, **right).notices


@pytest.mark.parametrize(
    ("kind", "name", "text", "message"),
    [
        ("fcd", "a.xml", "<!-- a -->\n<routes/>", "SUMO route file.*--fcd-output"),
        ("fcd", "a.gpx", "<gpx><trk/></gpx>", "GPX track.*gpsbabel"),
        ("fcd", "a.csv", "track_id,t,x,y\n1,0,0,0", "kind: table"),
        ("fcd", "a.txt", "timestep_time;vehicle_id\n0;a", r"end its name in \.csv"),
        ("table", "a.xml", '<fcd-export><vehicle id="a" x="0"/></fcd-export>', "kind: fcd"),
        ("table", "a.csv", "Vehicle_ID,Global_Time,Local_X,Local_Y\n1,0,0,0", "preset: ngsim"),
        ("table", "a.fzp", "$VISION\n* File: a.inpx", "Vissim"),
        ("ns2", "a.movements", "0.0 1.0 2.0 5.0 3.0 4.0", "BonnMotion.*NSFile"),
        ("ns2", "a.tr", "s 0.100000 _0_ AGT --- 0 cbr 512", "event log"),
    ],
)
def test_another_format_is_named(tmp_path, kind, name, text, message):
    with pytest.raises(InputError, match=message):
        written(tmp_path / name, [text], kind)


@pytest.mark.parametrize(
    ("kind", "header", "missing"),
    [("table", "id,time", "'x_m', 'y_m'"), ("fcd", "timestep_time,vehicle_id", "_x', 'vehicle_y'")],
)
def test_all_missing_columns_are_named(tmp_path, kind, header, missing):
    with pytest.raises(InputError, match=missing):
        written(tmp_path / "t.csv", [header, "0,1"], kind)


@pytest.mark.parametrize(("vehicles", "step_s"), [(900, 1), (2, 5)])
def test_a_trace_lasts_a_step_beyond_its_last_sample(tmp_path, monkeypatch, vehicles, step_s):
    monkeypatch.setattr(xml_elements, "_CHUNK_BYTES", 4096)  # so that an instant fills batches
    lines = ["<fcd-export>"]
    for step in range(3):
        cars = (f'<vehicle id="{n}" x="{9 * n + step}" y="5" angle="90"/>' for n in range(vehicles))
        lines += [f'<timestep time="{step * step_s}">', *cars, "</timestep>"]
    lines.append("</fcd-export>")
    assert written(tmp_path / "t.xml", lines, "fcd", 3 * step_s).pose("0", 2.9 * step_s)
    with pytest.raises(InputError, match=f"ends at {3 * step_s} s"):
        written(tmp_path / "t.xml", lines, "fcd", 3.1 * step_s)


def test_a_label_that_changes_along_a_trip_is_no_recording(tmp_path):
    lines = [f"{n},{t},{9 * t},{4 * n},car,{t > 2 + 3 * n}" for t in range(9) for n in range(2)]
    found = written(tmp_path / "t.csv", ["id,time,x,y,type,scenario", *lines], duration_s=8)
    assert (list(found.kinds), found.notices) == (["0", "1"], "")
