import numpy as np
import pandas as pd
import pytest
from scipy import stats

from netsim.experiments.leaderboard import reproduction as leaderboard
from netsim.experiments.leaderboard.tables import leaderboard_tables


def test_verdicts_pair_ours_with_the_best_baseline_on_each_footing():
    rng = np.random.default_rng(0)
    means = {"ideal_beam": 100, "ideal_steered": 110, "oracle": 105, "adaptive": 108}
    means |= {"adaptive_without_refine": 99, "geometric_steered": 104, "tracking": 96}
    road = rng.normal(0, 20, 10)
    rates = {name: mean + road + rng.normal(0, 0.1, 10) for name, mean in means.items()}
    runs = pd.DataFrame(rates).rename_axis("replication").reset_index()
    runs = runs.melt("replication", var_name="policy", value_name="throughput_mbps")
    tables = leaderboard_tables(runs.assign(case="road", overhead_pct=1, served_s=1))

    verdicts = tables["verdicts"]
    assert verdicts["best_baseline"].tolist() == ["geometric_steered"] * 2 + ["tracking"]
    assert verdicts["over_half_mbps"].tolist() == pytest.approx([-6, -1, -1], abs=0.2)
    over = rates["ideal_steered"] / 2 - rates["adaptive"] + rates["geometric_steered"] / 2
    low, high = stats.ttest_1samp(over, 0).confidence_interval()
    assert verdicts["over_half_ci95_mbps"][1] == pytest.approx((high - low) / 2)
    assert tables["ablation"]["part"].tolist() == ["refine"]
    assert len(tables["leaderboard"]) == len(means) - 1


def test_a_brief_leaderboard_has_every_policy_in_every_case(tmp_path, monkeypatch):
    main, *_, stress = leaderboard.cases(None)
    monkeypatch.setattr(leaderboard, "cases", lambda _: [main, stress])
    folder, tables = leaderboard.reproduce(tmp_path / "out", quick=True, jobs=1)
    board = tables["leaderboard"].pivot(index="policy", columns="case", values="throughput_mbps")
    assert board.count().to_dict() == {"urban_canyon": 15, "untrained_street": 14}
    assert board["urban_canyon"]["ideal_steered"] > board["urban_canyon"]["ideal_beam"] > 0
    assert len(tables["ablation"]) == 5
    assert (folder / "leaderboard.png").stat().st_size > 10_000
