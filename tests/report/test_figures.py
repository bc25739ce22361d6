"""What each figure draws, read back from its artists."""

import numpy as np
import pytest
from study_kit import TINY
from timelines import PARKED

import netsim
from netsim.base.errors import InputError
from netsim.report import curves, figures
from netsim.report.data import ReportData
from netsim.report.style import looks
from netsim.report.sweep_figures import sweeps
from netsim.study.results import tables as results_module


def data_of(base, overrides=None, **options):
    return ReportData(netsim.run(base, overrides=overrides, jobs=1), **options)


def drawn(maker, data):
    return {chart.name: chart.figure.axes for chart in maker(data, looks(data.labels))}


def line_of(panel, data, label):
    own = looks(data.labels)[label]
    return next(n for n in panel.lines if (n.get_color(), n.get_marker()) == own[:2])


@pytest.fixture(scope="module")
def data():
    return data_of(TINY)


def test_losses_reach_the_oracle_and_airtime_reaches_all(data):
    losses, airtime = (chart.figure.axes[0] for chart in figures.causes(data))
    rows = data.rows.set_index("policy")
    labels = [label.get_text() for label in losses.get_yticklabels()]
    gaps_mbps = rows["throughput_mbps"]["oracle"] - rows["throughput_mbps"][labels]
    for panel, totals in ((losses, gaps_mbps), (airtime, 100)):
        widths = np.array([[bar.get_width() for bar in bars] for bars in panel.containers])
        np.testing.assert_allclose(widths.sum(axis=0), totals)


def test_a_cdf_has_the_mean_of_its_table_in_pieces_of_any_size(data, monkeypatch):
    monkeypatch.setattr(results_module, "_PIECE_ROWS", 50)
    panel = drawn(curves.distributions, data)["cdfs"][0]
    for label, visits in data.results.vehicles.groupby("policy"):
        x, y = line_of(panel, data, label).get_data()
        expected = np.average(visits["throughput_mbps"], weights=visits["served_s"])
        assert x[1:] @ np.diff(y) == pytest.approx(expected, rel=0.005)


def test_a_slanted_road_in_utm_peaks_at_its_rsu():
    x_m, y_m = 646_000, 5_493_000
    car = {"x_m": x_m - 40, "y_m": y_m - 30, "heading_deg": 45}
    overrides = {
        "mobility": {"kind": "listed", "speed_kmh": 360, "vehicles": [car]},
        "rsus": [{"x_m": x_m, "y_m": y_m, "azimuth_deg": 135}],
        "rate": "shannon",
        "duration_s": 1,
        "output.sample_ms": 10,
    }
    data = data_of(PARKED, overrides)
    (panel,) = drawn(curves.along_road, data)["road"]
    x, y = line_of(panel, data, "oracle").get_data()
    assert (x[0], x[-1]) == pytest.approx((-49.5, 50.5), abs=2)
    assert abs(x[np.nanargmax(y)]) < 8


def test_crossing_roads_are_shown_by_distance():
    cars = [{"x_m": x_m, "y_m": y_m - 5} for x_m, y_m in ((-50, 0), (50, 0), (0, 60))]
    data = data_of(PARKED, {"mobility.vehicles": cars})
    (panel,) = drawn(curves.along_road, data)["road"]
    x, y = line_of(panel, data, "oracle").get_data()
    assert x[np.isfinite(y)].tolist() == [50, 60]


def test_a_grid_has_a_panel_for_each_value_of_the_other_key():
    grid = {"scheduler": ["round_robin", "proportional_fair"], "radio.tx_power_dbm": [5, -5, 0]}
    data = data_of(TINY, {"sweep": grid, "replications": 1})
    charts = drawn(sweeps, data)
    for panel, scheduler in zip(charts["sweep_throughput"], grid["scheduler"], strict=True):
        assert panel.get_title() == f"scheduler={scheduler}"
        rows = data.summary.query("policy == 'seldom' and scheduler == @scheduler")
        expected = rows.sort_values("radio.tx_power_dbm")[["radio.tx_power_dbm", "throughput_mbps"]]
        np.testing.assert_allclose(line_of(panel, data, "seldom").get_xydata(), expected)
    assert "Overhead (%)" in [panel.get_ylabel() for panel in charts["sweep_metrics_1"]]

    other = ReportData(data.results, point=5, key="scheduler")
    assert other.point_name(5) == "scheduler=proportional_fair, radio.tx_power_dbm=-5"
    assert len(drawn(sweeps, other)["sweep_throughput"]) == 3
    for wrong, message in (({"point": 7}, "the last is 6"), ({"key": "schedule"}, "'scheduler'")):
        with pytest.raises(InputError, match=message):
            ReportData(data.results, **wrong)


def test_keys_that_move_together_are_shown_by_point():
    points = [{"radio.tx_power_dbm": n, "rsu_antenna.columns": n} for n in (2, 4)]
    data = data_of(TINY, {"sweep": points, "replications": 1})
    (panel,) = drawn(sweeps, data)["sweep_throughput"]
    assert [label.get_text() for label in panel.get_xticklabels()] == ["1", "2"]
