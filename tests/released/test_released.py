"""What netsim 0.1.0 stored still opens whole."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import netsim
from netsim.report.data import ReportData
from netsim.report.writing import write_report

HERE = Path(__file__).parent
LEARNERS = "situational", "aperiodic_rl", "paper", "fingerprint", "adaptive"


def test_every_table_of_format_1_opens_unchanged():
    results = netsim.load_results(HERE / "results_1")
    assert results.provenance["format_version"] == 1
    assert set(results.tables) == {file.stem for file in HERE.glob("results_1/*.parquet")}
    for name, table in results.tables.items():
        pd.testing.assert_frame_equal(table, pd.read_parquet(HERE / f"results_1/{name}.parquet"))
    assert (results.sweep_keys, results.baseline) == (["mobility.speed_kmh"], "exhaustive")


def test_its_report_keeps_its_figures_and_says_how_they_were_averaged(tmp_path):
    results = netsim.load_results(shutil.copytree(HERE / "results_1", tmp_path / "old"))
    page = write_report(results, tmp_path / "old").read_text(encoding="utf-8")
    assert "counted a nearly empty replication like a busy one" in page and 'id="replay"' in page
    rows = ReportData(results).rows.set_index("policy")
    shares_pct = 100 * rows["throughput_mbps"] / rows["throughput_mbps"]["oracle"]
    assert rows["of_oracle_pct"].tolist() == pytest.approx(shares_pct.tolist())


def test_its_stored_scenario_runs_again_with_its_models():
    models = {f"policies.{label}.model": str(HERE / f"models_1/{label}.npz") for label in LEARNERS}
    results = netsim.run(HERE / "results_1/scenario.yaml", overrides=models, jobs=1)
    summary = results.summary.set_index("policy").loc[list(LEARNERS)]
    stored = netsim.load_results(HERE / "results_1").summary.set_index("policy").loc[list(LEARNERS)]
    assert summary["served_s"].tolist() == pytest.approx(stored["served_s"].tolist())
    assert (summary["throughput_mbps"] > 0.5 * stored["throughput_mbps"]).all()
