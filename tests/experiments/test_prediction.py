import pandas as pd

from netsim.experiments.prediction import trials
from netsim.experiments.prediction.reproduction import reproduce


def test_a_brief_reproduction_says_what_its_tables_hold(tmp_path):
    plan = trials.Plan(200, 100, (60,), 0.25, 2, 1, 20)
    folder, tables = reproduce(tmp_path / "out", plan, jobs=1)
    figures = pd.read_csv(folder / "figures.csv", index_col="name")
    readme = (folder / "README.md").read_text(encoding="utf-8")
    for street in trials.STREETS:
        ours, limit = figures.loc[f"ssb_{street}_learned_within_3db_pct", ["ours", "limit"]]
        assert (
            f"`ssb` on the {street} street {'meets' if ours >= limit else 'misses'} 75%" in readme
        )
        assert figures.at[f"ssb_{street}_exhaustive_within_3db_pct", "ours"] > max(ours, 90)
    assert "too small for its figures to be quoted" in readme
    rates = tables["throughput"].query("case == 'other'").set_index("policy")
    assert rates.at["ssb_same_pilots", "tuned"] == rates.at["ssb_learned", "tuned"]
    ratio = rates.at["ssb_learned", "throughput_mbps"] / rates.at["nr_ssb", "throughput_mbps"]
    gain_pct = figures.at["other_ssb_learned_over_nr_ssb_pct", "ours"]
    assert abs(gain_pct - 100 * (ratio - 1)) < 0.01
    assert all((folder / f"{name}.png").exists() for name in ("space", "time", "throughput"))
