import numpy as np
import pandas as pd
import pytest
from report_kit import summarised
from scipy import stats

from netsim.study.analysis.statistics import estimate, holm, interval_name, paired, ranks


def test_intervals_and_p_values_equal_scipys():
    a, b = np.random.default_rng(1).normal(size=(2, 7))
    found, truth = paired([*a, np.nan], [*b, 1]), stats.ttest_rel(a, b)
    assert found.p_value == pytest.approx(truth.pvalue)
    low, high = truth.confidence_interval()
    assert (found.mean - found.ci95, found.mean + found.ci95) == pytest.approx((low, high))


def test_one_sample_has_no_interval_and_constant_samples_a_sure_answer():
    assert np.isnan([*estimate([3])[1:3], *estimate([0])[1:3], *estimate([np.nan])[:3]]).all()
    assert estimate([2, 2, 2])[:3] == (2, 0, 0)
    assert estimate([0, 0, 0])[:3] == (0, 0, 1)


def test_holm_by_hand():
    adjusted = holm([0.01, 0.04, np.nan, 0.03, 0.005, 0.9])
    np.testing.assert_allclose(adjusted, [0.04, 0.09, np.nan, 0.09, 0.025, 0.9])


@pytest.mark.parametrize("replications", [3, 10])
def test_reported_intervals_cover_a_known_difference_95_times_in_100(replications):
    """Each trial is a metric of its own. Shared traffic is 20 times the policies' own noise."""
    rng, trials, gains = np.random.default_rng(2), 2000, np.array([0, 0, 0, 0, 2])
    traffic = rng.normal(100, 20, (replications, 1, trials))
    values = traffic + gains[:, None] + rng.normal(size=(replications, 5, trials))
    names = ["throughput_mbps", *(f"m{n}" for n in range(1, trials))]
    runs = pd.DataFrame(values.reshape(-1, trials), columns=names).assign(
        policy=list("abcde") * replications, replication=np.repeat(range(replications), 5)
    )
    summary, comparisons, _ = summarised(runs.assign(served_s=1.0))
    comparisons = comparisons[comparisons["metric"] != "served_s"]
    halves = summary[[interval_name(name) for name in names]].to_numpy()
    covered = abs(summary[names].to_numpy() - 100 - gains[:, None]) <= halves
    assert covered.mean() == pytest.approx(0.95, abs=0.015)

    miss = (comparisons["difference"] - 2 * (comparisons["policy"] == "e")).abs()
    assert (miss <= comparisons["difference_ci95"]).mean() == pytest.approx(0.95, abs=0.01)
    jointly = (miss <= comparisons["joint_ci95"]).groupby(comparisons["metric"]).all()
    assert 0.94 < jointly.mean() < 0.975
    equals = comparisons[comparisons["policy"] != "e"]
    assert equals["significant"].groupby(equals["metric"]).any().mean() < 0.06
    assert (equals["p_value"] < 0.05).groupby(equals["metric"]).any().mean() > 0.1


def test_ranks_tie_what_the_data_do_not_separate():
    rng = np.random.default_rng(3)
    values = rng.normal(0, 50, (8, 1)) + rng.normal(size=(8, 4)) + np.array([10, 30, 0, 10])
    assert ranks(values).tolist() == [2, 1, 4, 2]
    assert ranks(values[:1]).tolist() == [1, 1, 1, 1]
    assert np.mean([ranks(rng.normal(size=(5, 3))).max() > 1 for _ in range(300)]) < 0.05


def test_an_interval_keeps_its_unit():
    names = "throughput_p5_mbps", "sweeps_per_s", "fairness"
    expected = ["throughput_p5_ci95_mbps", "sweeps_ci95_per_s", "fairness_ci95"]
    assert list(map(interval_name, names)) == expected
