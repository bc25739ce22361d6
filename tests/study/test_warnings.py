"""Blockage warnings, on a truck whose crossing is known in closed form."""

import numpy as np
import pytest
from timelines import PARKED, simulate

import netsim
from netsim import Policy, PolicyError, Setting
from netsim.scenario.ranking import WARNINGS

# The line runs along x = 0. The truck's front, 6 m ahead of its centre, reaches it after 1.2005 s
# at 10 m/s, which the channel's step of 1 ms shows at 1,201 ms. Its rear leaves it 1.2 s later.
CUT_MS, CLEAR_MS = 1201, 3000 - 1200
CROSSING = PARKED | {
    "duration_s": 3,
    "mobility": {
        "kind": "listed",
        "vehicles": [
            {"y_m": 15, "speed_kmh": 0},
            {"x_m": -18.005, "y_m": 10, "speed_kmh": 36, "kind": "truck"},
        ],
    },
    "served": {"kinds": ["car"]},
    "channel": {"kind": "statistical", "step_ms": 1},
    "protocol": {"control": "ideal"},
    "cqi": {"period_ms": None},
    "bounds": [],
}


class Warner(Policy):
    warnings: list[tuple[float, float]] = Setting([], "When, and within how long, in ms.")

    def run(self, link):
        for at_ms, within_ms in self.warnings:
            yield link.wait(ms=at_ms - 1000 * link.now_s)
            link.predict_blockage(within_ms=within_ms)


def scores(*warnings, **overrides):
    row = simulate(CROSSING, overrides, [Warner(warnings=warnings)])["runs"].iloc[0]
    return row[["blockages", *WARNINGS]].tolist()


@pytest.mark.parametrize(
    ("warnings", "foreseen", "false", "lead_ms", "warned_ms"),
    [
        ([], 0, np.nan, np.nan, 0),
        ([(900, 400)], 100, 0, 301, 301),
        ([(900, 301)], 100, 0, 301, 301),
        ([(900, 300)], 0, 100, np.nan, 300),  # it ran out just before
        ([(1200, 5)], 100, 0, 1, 1),  # the last instant shows in the warning time
        ([(1300, 2000)], 0, np.nan, np.nan, 0),  # too late
        ([(2900, 500)], 0, np.nan, np.nan, 100),  # the run ends before it does
        ([(100, 200), (150, 200), (1000, 500)], 100, 50, 201, 250 + 201),
        # Repeating a sure warning does not dilute a false one.
        ([(100, 200), *((at, 500) for at in range(1000, 1200, 10))], 100, 50, 201, 200 + 201),
        # Warning always shows in the time warned, and with short warnings also as false ones.
        ([(at, 5000) for at in range(0, 3000, 1)], 100, 0, CUT_MS, CLEAR_MS),
        ([(at, 100) for at in range(0, 3000, 1)], 100, 100 * 17 / 18, 100, CLEAR_MS),
    ],
)
def test_scores(warnings, foreseen, false, lead_ms, warned_ms):
    expected = [1, foreseen, false, lead_ms, 100 * warned_ms / CLEAR_MS]
    assert scores(*warnings) == pytest.approx(expected, nan_ok=True)


def test_a_warm_up_counts_for_nothing_but_its_warning_may_come_true():
    found = scores((100, 200), (900, 400), warmup_s=1)
    assert found == pytest.approx([1, 100, 0, 301, 100 * 201 / (CLEAR_MS - 1000)])
    assert scores((900, 400), warmup_s=1.5)[0] == 0


def test_a_line_that_is_cut_from_the_start_is_no_blockage():
    assert scores(**{"mobility.vehicles.1.x_m": 0})[0] == 0


@pytest.mark.parametrize("within_ms", [0, 5001])
def test_a_warning_has_limits(within_ms):
    with pytest.raises(PolicyError, match="within_ms must be"):
        scores((0, within_ms))


class Sometimes(Policy):
    def run(self, link):
        if link.rng.random() < 0.5:
            link.record(warned=1)
            link.predict_blockage(within_ms=2000)
        yield from ()


def test_runs_without_a_warning_count_in_the_pool_and_the_table_shows_all_scores():
    short = {"duration_s": 1.3, "channel.step_ms": 10, "replications": 6}
    results = netsim.run(CROSSING, overrides=short, policies=[Sometimes], jobs=1)
    warned = len(results.records)
    assert 0 < warned < 6
    assert results.summary["blockages_foreseen_pct"].item() == pytest.approx(100 * warned / 6)
    assert results.summary["warning_time_ms"].item() == pytest.approx(1210)
    headings = {"Blockages foreseen (%)", "False warnings (%)", "Warning time (ms)"}
    assert {*headings, "Time warned (%)"} <= set(netsim.report(results).table)
    silent = netsim.run(CROSSING, overrides=short | {"replications": 1}, policies=[Warner], jobs=1)
    assert not headings & set(netsim.report(silent).table)


@pytest.mark.parametrize(
    ("silent_kinds", "sensors", "foreseen"),
    [([], [], 100), (["truck"], [], 0), (["truck"], ["camera"], 100), (["truck"], ["radar"], 100)],
)
def test_situational_foresees_a_truck_that_reports_or_is_seen(silent_kinds, sensors, foreseen):
    policy = {"learning": "in_service", "sensors": sensors, "warn_ms": 500}
    keys = {
        "duration_s": 1.4,
        "positions": {"error_m": 0, "heading_error_deg": 0, "silent_kinds": silent_kinds},
        "sensors": {"camera": {}, "radar": {}},
        "policies": {"situational": policy},
    }
    row = simulate(CROSSING | keys)["runs"].iloc[0]
    assert row["blockages_foreseen_pct"] == foreseen
    if foreseen:  # it looks every 50 ms
        assert row["warning_time_ms"] == pytest.approx(475, abs=200 if sensors else 30)
        assert row["false_warnings_pct"] == 0
