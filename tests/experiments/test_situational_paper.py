import numpy as np
import pandas as pd
import pytest

from netsim.experiments.situational.reproduction import reproduce
from netsim.experiments.situational.trials import Plan, selection_pct


def test_equation_7_by_hand():
    snr_db = 10 * np.log10([[3, 1], [15, 3]])
    assert selection_pct(snr_db, np.array([0, 1])) == pytest.approx((50, 100 * 4 / 6))


def test_a_small_reproduction_shows_the_gain_of_awareness(tmp_path):
    plan = Plan(1, 800, 200, 3, (0, 4, 8, 16), ((45, 0), (35, 0)), (0.1, 1, 2, 5), beyond=False)
    shown = []
    reproduce(tmp_path, plan, jobs=1, progress=lambda _, done, total: shown.append(done / total))
    assert shown[-1] == 1
    figures = pd.read_csv(tmp_path / "figures.csv", index_col="name")
    assert figures.at["rmse_db_forest", "paper"] == 1.726
    rmse = figures["ours"].filter(like="rmse_db_").rename(lambda n: n.removeprefix("rmse_db_"))
    assert rmse["best"] < rmse["forest"] < 0.8 * rmse["location_only"]
    assert rmse["form_cqi"] == pytest.approx(rmse["form_regressor"], abs=0.2)
    ratios_pct = figures["ours"][["throughput_ratio_pct_fixed_pair", "throughput_ratio_pct"]]
    assert ratios_pct.is_monotonic_increasing
    assert {"figure_3.png", "figure_4.pdf", "table_3.csv"} <= {f.name for f in tmp_path.iterdir()}
