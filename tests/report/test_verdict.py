import numpy as np
import pytest
from report_kit import made_up
from scipy.stats import ttest_rel

from netsim.report.data import ReportData
from netsim.report.verdict import verdict

SLOW, FAST, CLOSE = [50, 100, 150, 100], [60, 109, 162, 109], [63, 105, 165, 106]


def said(*points, **options):
    headline, details = verdict(ReportData(made_up(*points, **options)))
    return headline, " ".join(details)


def test_a_winner_has_its_paired_margin_and_p_value():
    headline, details = said({"slow": SLOW, "fast": FAST, "oracle": [2 * n for n in FAST]})
    truth = ttest_rel(FAST, SLOW)
    assert headline == "fast wins, with 10.0% more throughput than slow"
    assert f"10.0 ± {truth.confidence_interval().high - 10:.1f} Mbit/s more than slow" in details
    assert truth.pvalue < 0.001
    assert "p < 0.001" in details
    assert "50.0 ± 0.0% of the oracle, and loses most to the wrong beam (3.0 Mbit/s)" in details


def test_passing_the_oracle_is_explained():
    assert "outside the codebook" in said({"a": FAST, "oracle": SLOW}, loss_beam_mbps=-15)[1]
    assert "outside the codebook" not in said({"a": SLOW, "oracle": FAST}, loss_beam_mbps=-1)[1]


def test_an_unsupported_lead_is_a_tie():
    headline, details = said({"slow": [n - 40 for n in SLOW], "close": CLOSE, "fast": FAST})
    assert headline == "No clear winner: fast and close tie"
    assert f"p = {ttest_rel(FAST, CLOSE).pvalue:.2g} after Holm's correction for 3 pairs" in details
    assert "fast does beat slow" in details


def test_one_replication_names_no_winner():
    headline, details = said({"a": [10], "b": [12]}, failed_runs=2)
    assert headline == "b leads a by 20.0% in a single replication"
    assert "±" not in details
    assert "leaves out 2 failed runs" in details
    assert said({"a": [10], "b": [10]})[0] == "No clear winner: a and b tie"


def test_without_a_rival_or_a_vehicle():
    assert said({"a": [10], "oracle": [20]})[0] == "a delivers 10.0 Mbit/s per vehicle"
    assert said({"oracle": [20]})[0] == "oracle delivers 20.0 Mbit/s per vehicle"
    assert said({"a": [np.nan], "b": [np.nan]})[0] == "No vehicle was served"
    assert said({"a": [5], "b": [0]})[0] == "a leads b by 5.0 Mbit/s in a single replication"


def test_a_sweep_counts_wins_and_ties():
    a_wins, b_wins, tie = {"a": FAST, "b": SLOW}, {"a": SLOW, "b": FAST}, {"a": FAST, "b": CLOSE}
    headline, details = said(a_wins, tie, b_wins, a_wins)
    assert headline == "a wins at 2 of 4 sweep points, b at 1"
    assert "a wins at k=0 and k=3, by 10.0 Mbit/s" in details
    assert "tie at 1 point." in details
    assert said(a_wins, a_wins)[0] == "a wins at all 2 sweep points"
    assert said(tie, tie)[0] == "No clear winner at any of the 2 sweep points"
    assert said({"a": SLOW}, {"a": FAST})[0] == "a has its highest throughput at k=1"


def test_the_interval_of_the_share_of_the_oracle_covers_the_truth():
    rng = np.random.default_rng(1)
    oracle = rng.lognormal(4.6, 0.2, 8)
    policies = {f"p{n}": oracle * rng.normal(0.8, 0.03, 8) for n in range(400)}
    rows = ReportData(made_up(policies | {"oracle": oracle})).policy_rows
    covered = (rows["of_oracle_pct"] - 80).abs() < rows["of_oracle_ci95_pct"]
    assert covered.mean() == pytest.approx(0.95, abs=0.03)
