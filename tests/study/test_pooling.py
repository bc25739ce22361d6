import numpy as np
import pandas as pd
import pytest
from report_kit import summarised
from study_kit import TINY

import netsim
from netsim.report.data import ReportData
from netsim.report.table import footnotes, markdown, tabulate
from netsim.report.verdict import verdict
from netsim.study.analysis.pooling import Pool
from netsim.study.analysis.statistics import estimate

SPARSE = TINY | {"replications": 12, "mobility": {"kind": "street", "mean_gap_m": 250}}
PACKETS = {"traffic": {"kind": "poisson", "rate_mbps": 300, "deadline_ms": 5}}


def said(results):
    headline, details = verdict(ReportData(results))
    return " ".join([headline, *details])


@pytest.fixture(scope="module")
def sparse():
    return netsim.run(SPARSE | PACKETS | {"metrics": ["availability"]}, jobs=1)


def test_the_summary_is_that_of_all_vehicles_of_all_replications(sparse):
    for policy, row in sparse.summary.set_index("policy").iterrows():
        visits = sparse.vehicles[sparse.vehicles["policy"] == policy]
        rates_mbps, served_s = visits["throughput_mbps"], visits["served_s"]
        mean_mbps = visits["delivered_bits"].sum() / 1e6 / served_s.sum()
        assert row["throughput_mbps"] == pytest.approx(mean_mbps)
        for name in "outage_pct", "alignment_pct", "rsrp_gap_db", "beam_switches_per_s":
            assert row[name] == pytest.approx(np.average(visits[name], weights=served_s)), name
        jain = mean_mbps**2 / np.average(rates_mbps**2, weights=served_s)
        assert row["fairness"] == pytest.approx(jain)
        slots = np.round(served_s / 125e-6).astype(int)
        lowest = np.quantile(np.repeat(rates_mbps, slots), 0.05, method="inverted_cdf")
        assert row["throughput_p5_mbps"] == lowest
        bins = sparse.latencies.query("policy == @policy")
        every_ms = np.repeat(bins["latency_ms"], bins["packets"])
        assert row["latency_p99_ms"] == np.quantile(every_ms, 0.99, method="inverted_cdf")
        assert row["latency_mean_ms"] == pytest.approx(every_ms.mean(), rel=0.01)
        oracle_mbps = sparse.summary.set_index("policy")["throughput_mbps"]["oracle"]
        assert row["of_oracle_pct"] == pytest.approx(100 * mean_mbps / oracle_mbps)


def test_differences_are_those_of_the_pooled_values(sparse):
    summary = sparse.summary.set_index("policy")
    for row in sparse.comparisons.itertuples():
        gap = summary.loc[row.policy, row.metric] - summary.loc[row.baseline, row.metric]
        assert row.difference == pytest.approx(gap)


def test_empty_replications_are_not_counted_as_evidence(sparse):
    served = int((sparse.runs.query("policy == 'oracle'")["served_s"] > 0).sum())
    assert 2 < served < 12
    counts = sparse.summary[["replications", "empty_replications"]]
    assert counts.drop_duplicates().to_numpy().tolist() == [[served, 12 - served]]
    assert f"paired over {served} replications" in said(sparse)
    assert f"No vehicle was served in {12 - served} of 12 replications" in said(sparse)
    assert f"over {served} replications" in footnotes(ReportData(sparse), [])[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_sparse_scenario_is_refused_under_no_seed(seed, tmp_path):
    nearly_empty = {"mobility.mean_gap_m": 1e5, "served.kinds": ["bus"]}
    results = netsim.run(TINY, tmp_path, overrides=nearly_empty, seed=seed, report=not seed)
    assert said(results).startswith("No vehicle was served")


def test_many_short_runs_agree_with_a_few_long_ones():
    street = TINY | {"policies": {}, "channel": {"kind": "path_loss", "step_ms": 100}}
    street |= {"mobility": {"mean_gap_m": 60}, "output": {"sample_ms": None}}
    short, long = (
        netsim.run(street | {"duration_s": duration_s}, replications=count, jobs=1)
        for duration_s, count in ((0.2, 300), (150, 8))
    )
    (short_mbps, short_ci), (long_mbps, long_ci) = (
        one.summary[["throughput_mbps", "throughput_ci95_mbps"]].iloc[0] for one in (short, long)
    )
    assert abs(short_mbps - long_mbps) < np.hypot(short_ci, long_ci)
    assert short.runs["throughput_mbps"].mean() - long_mbps > np.hypot(short_ci, long_ci)


@pytest.mark.parametrize("replications", [8, 30])
def test_intervals_of_a_ratio_cover_its_truth(replications):
    """Cars share one RSU's 1,000 Mbit/s, so the truth is that over the mean number of cars."""
    rng, trials = np.random.default_rng(5), 4000
    cars = 1 + rng.poisson(8, (replications, trials))
    runs = pd.DataFrame(
        {
            "policy": np.tile(range(trials), replications),
            "replication": np.repeat(range(replications), trials),
            "served_s": cars.ravel(),
            "mbps": (rng.normal(1000, 100, cars.shape) / cars).ravel(),
        }
    )
    found = estimate(Pool(runs).ratio("mbps").samples)
    assert np.mean(abs(found.mean - 1000 / 9) < found.ci95) == pytest.approx(0.95, abs=0.015)


def test_intervals_of_a_percentile_cover_its_truth():
    rng, trials, replications = np.random.default_rng(6), 300, 10
    runs = pd.MultiIndex.from_product([range(trials), range(replications)])
    runs = runs.to_frame(index=False, name=["policy", "replication"]).assign(served_s=1.0)
    rows = runs.loc[runs.index.repeat(40)]
    rows = rows.assign(ms=rng.normal(0, 0.3, len(runs)).repeat(40) + rng.normal(size=len(rows)))
    found = estimate(Pool(runs).quantile(rows, "ms", "served_s", 0.95).samples)
    truth_ms = 1.6449 * np.hypot(0.3, 1)
    assert np.mean(abs(found.mean - truth_ms) < found.ci95) == pytest.approx(0.95, abs=0.04)


@pytest.mark.parametrize(
    ("outages_pct", "is_rare"),
    [
        ([0, 0, 0, 0, 0, 0, 0, 0], True),
        ([0, 0, 0, 0, 0, 0, 1, 4], True),
        ([100, 100, 100, 100, 100, 100, 100, 93], True),
        ([1, 2, 1, 3, 2, 1, 2, 3], False),
    ],
)
def test_an_interval_that_rests_on_a_few_events_is_marked(outages_pct, is_rare):
    runs = pd.concat(
        pd.DataFrame({"policy": name, "replication": range(8), "outage_pct": outages_pct})
        for name in "ab"
    ).reset_index(drop=True)
    summary, comparisons, _ = summarised(runs.assign(served_s=1.0, throughput_mbps=5.0))
    assert set(summary["rare_events"]) == {"outage_pct" if is_rare else ""}
    assert comparisons.set_index("metric")["rare_events"]["outage_pct"] == is_rare


def test_a_metric_that_few_replications_have_gets_their_degrees_of_freedom():
    runs = pd.DataFrame({"policy": "a", "replication": range(10), "served_s": 1.0})
    runs = runs.assign(throughput_mbps=1.0, bus_mbps=[286, 272, *[np.nan] * 8])
    assert summarised(runs)[0]["bus_ci95_mbps"].item() == pytest.approx(12.706 * 7, rel=1e-4)


@pytest.mark.parametrize("metric", ["availability_pct", "of_oracle_pct"])
def test_tuning_survives_empty_runs(metric):
    keys = {
        "metrics": [{"kind": "availability", "least_mbps": 300}],
        "training": {"tuning": {"replications": 12}},
    }
    values = {"policies.seldom.tune.period_ms": [0.01, 100], "training.tuning.metric": metric}
    assert netsim.train(SPARSE | keys, overrides=values, jobs=1).tuned["seldom"]["period_ms"] == 100


def test_the_table_marks_and_explains_rare_events():
    data = ReportData(netsim.run(TINY, jobs=1))  # free space, so the oracle is never in outage
    text = markdown(data, tabulate(data, data.summary))
    assert "± 0.00†" in text and "† marks one that rests on a few rare events" in text


@pytest.mark.parametrize(("reach_m", "served_pct"), [(100, 100), (20, 20)])
@pytest.mark.parametrize("mode", ["paired", "shared"])
def test_the_share_of_vehicle_time_that_was_served_is_shown(reach_m, served_pct, mode):
    cars = [{"x_m": x_m} for x_m in (0, 30, 50, 70, 90)]
    parked = {"kind": "listed", "speed_kmh": 0, "vehicles": [*cars, {"kind": "bus", "y_m": 500}]}
    keys = {"mobility": parked, "served": {"kinds": ["car"]}, "warmup_s": 0.1, "mode": mode}
    results = netsim.run(TINY | keys, overrides={"rsus.0.reach_m": reach_m}, jobs=1)
    assert results.summary["served_pct"].tolist() == pytest.approx([served_pct] * 3)
    assert f"reach {served_pct}% of the vehicles' time" in said(results)


class Bits(netsim.Metric):
    def compute(self, tables):
        visits = tables["vehicles"]
        mbps = netsim.Ratio(visits["delivered_bits"].sum() / 1e6, visits["served_s"].sum())
        return {"pooled_mbps": mbps, "plain_mbps": mbps.value}


def test_a_users_ratio_is_pooled_and_a_plain_number_averaged():
    results = netsim.run(SPARSE | {"metrics": [f"{__file__}:Bits"]}, jobs=1)
    summary = results.summary.set_index("policy")
    np.testing.assert_allclose(summary["pooled_mbps"], summary["throughput_mbps"])
    means_mbps = results.runs.groupby("policy")["throughput_mbps"].mean()
    np.testing.assert_allclose(summary["plain_mbps"], means_mbps[summary.index])
