"""Studies with an uplink are ranked, tuned and reported on what they carry."""

import io

import pytest
from rich.console import Console
from study_kit import TINY

import netsim
from netsim.report.console import show
from netsim.report.data import ReportData
from netsim.report.verdict import verdict
from netsim.report.writing import write_report

UP = {"kind": "constant_rate", "direction": "up", "rate_mbps": 5, "deadline_ms": 10}
UPLOAD = TINY | {"protocol": {"tdd": "DDDSU"}, "traffic": [UP]}


def printed(results):
    console = Console(file=io.StringIO(), width=200)
    show(results, console)
    return console.file.getvalue()


def figures(results, folder):
    write_report(results, folder)
    return {file.stem for file in folder.glob("figures/*.png")}


def test_without_a_downlink_flow_nothing_shows_a_downlink_of_zero(tmp_path):
    ranking = {"metric": "uplink_deadline_miss_pct", "target": 100}
    results = netsim.run(UPLOAD | {"ranking": ranking}, jobs=1)
    empty = ["throughput_mbps", "throughput_p5_mbps", "offered_mbps", "loss_beam_mbps"]
    assert results.summary[empty].isna().all(axis=None)
    text = printed(results)
    assert "UL missed" in text and "Throughput" not in text and "downlink" not in text
    assert "at most 100% uplink deadline miss. It is met by seldom and often" in text
    names = figures(results, tmp_path)
    assert {"uplink_throughput_overhead", "uplink_latency", "road"} <= names
    assert not {"throughput_overhead", "latency"} & names
    assert "| Throughput" not in (tmp_path / "table.md").read_text("utf-8")


def test_both_directions_are_shown(tmp_path):
    results = netsim.run(UPLOAD | {"traffic": ["full_buffer", UP]}, jobs=1)
    assert all(word in printed(results) for word in ("Throughput", "Uplink", "On the uplink"))
    assert {"throughput_overhead", "uplink_throughput_overhead"} <= figures(results, tmp_path)


@pytest.mark.parametrize(("goal", "winner"), [(None, "seldom"), ("max", "often")])
def test_the_ranking_follows_the_metric_s_goal(goal, winner):
    results = netsim.run(TINY | {"ranking": {"metric": "sweeps_per_s", "goal": goal}}, jobs=1)
    assert results.summary.query("rank == 1")["policy"].tolist() == [winner]
    assert verdict(ReportData(results)).headline.startswith(f"{winner} wins")


def test_a_sweep_ranks_each_point_on_its_own_direction(tmp_path):
    sweep = {"traffic.direction": ["down", "up"]}
    results = netsim.run(UPLOAD | {"traffic": "full_buffer", "sweep": sweep}, jobs=1)
    assert (ReportData(results).summary["score"] > 0).all()
    assert "sweep_throughput" in figures(results, tmp_path) and "Uplink" in printed(results)


def test_tuning_follows_the_uplink_when_nothing_goes_down():
    policies = {"exhaustive": {"tune": {"period_ms": [1, 100]}}}
    traffic = {"kind": "full_buffer", "direction": "up"}
    tuning = netsim.run(UPLOAD | {"traffic": traffic, "policies": policies}, jobs=1).tuning
    assert set(tuning["metric"]) == {"uplink_throughput_mbps"} and tuning["score"].min() > 0
    assert tuning.query("chosen")["settings"].item() == "period_ms=100"


def test_a_car_whose_first_packets_expired_during_access_still_gets_grants():
    car = {"kind": "listed", "speed_kmh": 100, "vehicles": [{"x_m": -62, "y_m": 5}]}
    keys = {"mobility": car, "duration_s": 1, "warmup_s": 0.5, "replications": 1}
    keys |= {"traffic": [UP | {"rate_mbps": 25}], "policies": ["exhaustive"]}
    rates_mbps = netsim.run(UPLOAD | keys, jobs=1).summary["uplink_throughput_mbps"]
    assert rates_mbps.tolist() == pytest.approx([25, 25], rel=0.02)
