import pandas as pd
import pytest

from netsim.base.errors import InputError
from netsim.experiments.beamwidth import reproduction as beamwidth
from netsim.experiments.beamwidth import runs as beamwidth_runs


def test_a_tiny_reproduction_writes_consistent_tables_and_all_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(beamwidth_runs, "DEFAULT_EPISODES", 3)
    monkeypatch.setattr(beamwidth, "_POWERS_DBM", (20,))
    beamwidth.reproduce(tmp_path, beamwidth_runs.Effort(1, 2, 3, 1), jobs=1)
    figures = pd.read_csv(tmp_path / "figures.csv", index_col="name")
    assert list(figures.columns[:2]) == ["paper", "ours"]
    assert figures["ours"].notna().all()
    assert 0 < figures.loc["gap_pct_default_learner_100_episodes", "ours"] < 1
    assert 1 < figures.loc["gap_pct_paper_learner", "ours"] < 6
    leads = figures[figures.index.str.startswith("throughput")]
    assert (leads["ours"] < leads["optimum"]).all()
    assert len(list(tmp_path.glob("*.png"))) == len(list(tmp_path.glob("*.pdf"))) == 9
    last = pd.read_csv(tmp_path / "trips.csv").groupby(["speed_kmh", "scheme"]).last()
    assert (last["stable_s"] / last["time_s"]).between(0.8, 0.995).all()
    with pytest.raises(InputError, match="not empty"):
        beamwidth.reproduce(tmp_path)
