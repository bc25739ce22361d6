import numpy as np
import pandas as pd
import pytest
import shapely
from timelines import PARKED, STREET, build

from netsim.base.units import NEVER_NS
from netsim.study.recording import replay
from netsim.study.recording.replay import ReplayRecorder
from netsim.study.replication import tables_of

TWO_RSUS = {"rsus": [{"x_m": -25, "reach_m": 40}, {"x_m": 25, "reach_m": 40}]}


def recorded(base, overrides=None, **recording):
    simulation = build(base, overrides, **recording)
    recorder = ReplayRecorder(simulation)
    simulation.run()
    return tables_of(simulation), {
        k.removeprefix("replay_"): v for k, v in recorder.tables().items()
    }


@pytest.mark.parametrize("events_until_ns", [0, NEVER_NS])
@pytest.mark.parametrize("overrides", [TWO_RSUS, {"mode": "shared", "warmup_s": 0.3}])
def test_recording_changes_no_table(overrides, events_until_ns):
    recording = {"events_until_ns": events_until_ns, "sample_ns": 10**8}
    alone = build(STREET, overrides, **recording)
    alone.run()
    expected, (found, scene) = tables_of(alone), recorded(STREET, overrides, **recording)
    assert list(found) == list(expected)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table, check_exact=True)
    assert len(scene["events"]) > 100


@pytest.mark.parametrize("overrides", [TWO_RSUS, {"warmup_s": 0.3}])
def test_frames_agree_with_the_time_series(overrides):
    tables, scene = recorded(STREET, overrides, sample_ns=5_000_000)
    names = scene["bodies"].set_index("vehicle")["name"]
    links = scene["links"].merge(scene["poses"], on=["frame", "vehicle"])
    links["time_s"] = scene["frames"]["time_ns"].to_numpy()[links["frame"]] / 1e9
    links["vehicle"] = links["vehicle"].map(names)
    both = links.merge(tables["timeseries"], on=["policy", "time_s", "vehicle"])
    assert len(both) == len(scene["links"]) > 500
    for column in ("snr_db", "rsu"):
        np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"], atol=1e-3)
    np.testing.assert_allclose(both["bits"], both["throughput_mbps"] * both["served_s"] * 1e6)
    np.testing.assert_allclose(both["x_m_x"], both["x_m_y"], atol=0.2)  # one step earlier


def test_booked_and_data_time_equal_the_ledger():
    # NR books its SSBs ahead, and so across both ends of the replay's window.
    keys = {"policies": {"exhaustive": {"period_ms": 50}}, "protocol.control": "ideal"}
    tables, scene = recorded(PARKED, keys)
    row = tables["runs"].set_index("policy").loc["exhaustive"]
    events, links = (scene[name].query("policy == 'exhaustive'") for name in ("events", "links"))
    assert 100 * events["airtime_ns"].sum() / 0.2e9 == pytest.approx(row["overhead_pct"])
    assert 100 * links["data_ns"].sum() / 0.2e9 == pytest.approx(row["data_airtime_pct"])


def test_the_best_lobe_points_at_a_car_in_free_space():
    _, scene = recorded(PARKED, {"rsu_antenna": {"columns": 16, "rows": 1, "element": "3gpp"}})
    lobe = scene["patterns"][scene["patterns"]["beam"] == scene["links"]["best_beam"].iloc[-1]]
    towards_deg = np.degrees(np.arctan2(20, 4)) - 90
    assert lobe.loc[lobe["length"].idxmax(), "azimuth_deg"] == pytest.approx(towards_deg, abs=4)
    assert np.ptp(lobe["azimuth_deg"]) < 16  # between the first nulls, with no side lobe


def test_rays_bend_on_walls():
    car = {"kind": "street", "length_m": 120, "mean_gap_m": 40}
    _, scene = recorded(STREET, TWO_RSUS | {"mobility": car, "duration_s": 0.1})
    rays, corners = scene["rays"], scene["buildings"]
    assert set(rays["rsu"]) == {0, 1}
    assert rays.groupby(["frame", "vehicle", "rsu"])["gain_db"].is_monotonic_decreasing.all()
    for end in ("first", "last"):
        off_road_m = rays[f"{end}_y_m"][rays[f"{end}_y_m"].abs() > 5.5].to_numpy()
        assert len(off_road_m) > 20
        assert np.abs(off_road_m[:, None] - corners["y_m"].to_numpy()).min(axis=1).max() < 0.01


def test_no_ray_is_drawn_through_a_building():
    keys = {"mobility": "crossroads", "buildings": "rows", "duration_s": 0.1}
    _, scene = recorded(STREET, keys | {"rsus": [{"x_m": -30, "y_m": -8, "reach_m": 120}]})
    rays, rings = scene["rays"], scene["buildings"].groupby("building")
    houses = shapely.union_all([shapely.Polygon(own[["x_m", "y_m"]]) for _, own in rings])
    ends_m = rays[["first_x_m", "first_y_m", "last_x_m", "last_y_m"]].to_numpy().reshape(-1, 2, 2)
    cuts = shapely.intersects(houses.buffer(-0.1), shapely.linestrings(ends_m))
    assert cuts.any()  # those of three interactions or more
    assert not rays["joined"][cuts].any()


def test_a_long_run_is_recorded_for_one_window():
    _, scene = recorded(PARKED, {"duration_s": 30, "warmup_s": 2})
    assert len(scene["frames"]) == replay.FRAMES
    assert scene["frames"]["time_ns"].iloc[-1] == 2 * 10**9 + replay.WINDOW_NS
    assert scene["events"]["start_ns"].between(2e9, 12.1e9).all()


def test_a_crowded_window_closes_early(monkeypatch):
    monkeypatch.setattr(replay, "MOST_ROWS", 1000)
    tables, scene = recorded(STREET)
    assert 1000 <= sum(len(scene[name]) for name in ("links", "poses", "rays", "events")) < 1200
    assert "events" not in tables


def test_the_window_waits_for_the_first_vehicle():
    far = {"kind": "listed", "speed_kmh": 36, "vehicles": [{"x_m": -200, "y_m": -5}]}
    _, scene = recorded(PARKED, {"mobility": far, "duration_s": 13})
    assert scene["frames"]["time_ns"].iloc[0] == pytest.approx(12e9, abs=0.06e9)
    assert recorded(PARKED, {"mobility": far})[1] == {}
