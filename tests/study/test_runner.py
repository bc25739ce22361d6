import numpy as np
import pandas as pd
import pytest
from study_kit import TINY, assert_same, logged, probe_study

import netsim
from netsim.scenario.model import run_seed

PERIOD = "policies.often.period_ms"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    sweep = {"radio.tx_power_dbm": [0, 10], PERIOD: [2, 100]}
    tree = TINY | {"sweep": sweep, "baseline": "seldom", "replications": 6}
    return netsim.run(tree, tmp_path_factory.mktemp("out"), jobs=1, report=False)


def test_a_point_that_shared_a_timeline_equals_its_own_study(swept):
    alone = netsim.run(
        TINY,
        overrides={"radio.tx_power_dbm": 10, PERIOD: 100, "baseline": "seldom"},
        replications=6,
    )
    for name, expected in alone.tables.items():
        table = swept.tables[name]
        rows = table[(table["radio.tx_power_dbm"] == 10) & (table[PERIOD] == 100)]
        rows = rows.drop(columns=swept.sweep_keys).reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, expected, check_exact=True)


def test_points_have_common_random_numbers_and_replications_do_not(swept):
    served_s = swept.runs.groupby("replication")["served_s"]
    assert (served_s.nunique() == 1).all()
    assert swept.runs.query("policy == 'oracle'")["throughput_mbps"].nunique() == 12


def test_equal_policies_tie_and_a_wasteful_one_loses(swept):
    ranks = swept.summary.pivot_table("rank", "policy", PERIOD)
    assert ranks.to_dict() == {2: {"often": 2, "seldom": 1}, 100: {"often": 1, "seldom": 1}}
    rows = swept.comparisons.query("policy == 'often' and metric == 'overhead_pct'")
    assert rows["significant"].tolist() == [True, False, True, False]
    assert (rows["baseline"] == "seldom").all()


def test_losses_add_up_to_the_oracle(swept):
    parts = ["throughput_mbps", "loss_overhead_mbps", "loss_beam_mbps", "loss_rate_mbps"]
    summary = swept.summary
    oracle_mbps = summary.query("policy == 'oracle'")["throughput_mbps"].repeat(3)
    np.testing.assert_allclose(summary[parts].sum(axis=1), oracle_mbps)


def test_the_stored_scenario_runs_again_as_it_is(swept, tmp_path):
    assert_same(netsim.run(swept.folder / "scenario.yaml", tmp_path, jobs=1, report=False), swept)
    assert pd.read_csv(tmp_path / "summary.csv").shape == swept.summary.shape
    pieces = pd.concat(swept.tables.pieces("timeseries", ["time_s"]))
    assert pieces["time_s"].tolist() == swept.timeseries["time_s"].tolist()


def test_one_replication_has_no_interval_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = netsim.run(TINY, replications=1)
    assert results.summary.filter(like="ci95").isna().all(axis=None)
    assert not results.comparisons["significant"].any()
    assert not list(tmp_path.iterdir())


def test_warm_up_is_left_out():
    whole = netsim.run(TINY, replications=1).timeseries.query("time_s > 0.1")
    late = netsim.run(TINY | {"warmup_s": 0.1}, replications=1).summary.set_index("policy")
    for label, rows in whole.groupby("policy"):
        expected_mbps = np.average(rows["throughput_mbps"], weights=rows["served_s"])
        assert late.loc[label, "throughput_mbps"] == pytest.approx(expected_mbps)


def test_a_users_metric_gets_intervals_and_comparisons(tmp_path):
    (tmp_path / "m.py").write_text(
        "from netsim.scenario.metric import Metric\n"
        "class Total(Metric):\n"
        "    column: str = 'total_bits'\n"
        "    def compute(self, tables):\n"
        "        return {self.column: tables['vehicles']['delivered_bits'].sum()}\n"
    )
    kind = f"{tmp_path}/m.py:Total"
    results = netsim.run(TINY | {"metrics": [kind, {"kind": "availability", "least_mbps": 0}]})
    runs = results.runs
    np.testing.assert_allclose(runs["total_bits"], runs["throughput_mbps"] * runs["served_s"] * 1e6)
    np.testing.assert_allclose(runs["availability_pct"], 100)
    assert "total_ci95_bits" in results.summary
    assert "total_bits" in set(results.comparisons["metric"])
    with pytest.raises(netsim.InputError, match="already a column 'outage_pct'"):
        netsim.run(TINY | {"metrics": [{"kind": kind, "column": "outage_pct"}]}, replications=1)


def test_a_failing_run_is_named_and_loses_no_other_and_is_tried_again(tmp_path):
    file = probe_study(tmp_path, sweep={"policies.probe.period_ms": [30, 60]})
    whole = netsim.run(file, tmp_path / "whole", jobs=1, report=False)
    (fault := tmp_path / f"fail {logged(tmp_path)[-1][1]} 60.0").touch()
    seed = run_seed(netsim.load_scenario(file), 2)
    message = f"1 of 6 runs failed:\nreplication 2 at .*=60 .*{seed}.*probe.py, line .*as asked"
    with pytest.raises(netsim.PolicyError, match=message):
        netsim.run(file, tmp_path / "out", jobs=1, report=False)
    partial = netsim.load_results(tmp_path / "out")
    assert partial.summary["replications"].tolist() == [3, 3, 3, 2, 2, 2]
    assert partial.failures["seed"].tolist() == [str(seed)]

    fault.unlink()
    (tmp_path / "ran").unlink()
    assert_same(netsim.run(file, tmp_path / "out", jobs=1, report=False), whole)
    assert len(logged(tmp_path)) == 1
    assert not list((tmp_path / "out").glob("failures*"))


def test_shared_mode_never_mixes_sweep_points():
    shared = TINY | {"mode": "shared", "replications": 2}
    swept = netsim.run(shared | {"sweep": {PERIOD: [2, 100]}}).runs
    alone = netsim.run(shared, overrides={PERIOD: 100}).runs
    assert swept[swept[PERIOD] == 100].drop(columns=PERIOD).reset_index(drop=True).equals(alone)


def test_records_may_differ_in_columns_and_types_between_runs(tmp_path):
    (tmp_path / "r.py").write_text(
        "import netsim\n"
        "class Noter(netsim.Policy):\n"
        "    form: int = 0\n"
        "    def run(self, link):\n"
        "        link.record(**[{'a': 1, 'b': 1}, {'a': 'x', 'b': 0.5, 'mode': 2}][self.form])\n"
        "        yield link.wait(ms=1)\n"
    )
    sweep = {"policies.Noter.form": [0, 1], "mode": ["paired"]}
    tree = TINY | {"policies": [f"{tmp_path}/r.py:Noter"], "sweep": sweep}
    records = netsim.run(tree, replications=1).records
    rows = records[["a", "b", "mode_recorded"]].fillna(0).drop_duplicates()
    assert rows.to_numpy().tolist() == [["1", 1, 0], ["x", 0.5, 2]]
