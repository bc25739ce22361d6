import numpy as np
import pytest
from study_kit import PROBE, logged, probe_study

import netsim
from netsim.base.seeds import derive
from netsim.learning.model_file import read_model
from netsim.network.simulation import Simulation
from netsim.scenario.model import ScenarioModel
from netsim.study.replication import tables_of


def draws(folder, name):
    return {draw for _, draw in logged(folder, name)}


def test_a_model_is_trained_on_other_seeds_and_cached_by_what_it_depends_on(tmp_path):
    file = probe_study(tmp_path, replications=2)
    results = netsim.run(file, jobs=1)
    assert not draws(tmp_path, "trained") & draws(tmp_path, "ran")
    assert set(results.records["learned"]) == {logged(tmp_path, "trained")[-1][1]}
    assert results.training["simulated_s"].tolist() == [0.1, 0.2]
    assert (results.summary["training_airtime_s"] > 0).tolist() == [True, False, False]

    def trains(values=None, **options):
        before = len(logged(tmp_path, "trained"))
        netsim.train(file, overrides=values, jobs=1, **options)
        return len(logged(tmp_path, "trained")) > before

    for key in "seed", "replications", "policies.probe.period_ms", "policies.seldom.period_ms":
        assert not trains({key: 7}), key
    for key in "training.seed", "radio.tx_power_dbm", "policies.probe.depth":
        assert trains({key: 7}), key
    assert trains(retrain=True)
    netsim.train(file)["probe"].write_bytes(b"damaged")
    assert trains()
    (tmp_path / "probe.py").write_text(f"{PROBE}\n# edited")
    assert trains()


def test_a_copied_model_is_used_and_never_overwritten(tmp_path):
    file, out = probe_study(tmp_path, replications=1), tmp_path / "m.npz"
    assert netsim.train(file, out, overrides={"training.seed": 9}) == {"probe": out}
    results = netsim.run(file, overrides={"policies.probe.model": str(out)})
    assert set(results.records["learned"]) == {int(read_model(out).arrays["draw"])}
    assert len(logged(tmp_path, "trained")) == 2
    with pytest.raises(netsim.InputError, match="exists"):
        netsim.train(file, out, rerun=False)
    with pytest.raises(netsim.InputError, match="was trained for beams"):
        netsim.run(file, overrides={"policies.probe.model": str(out), "rsu_antenna.columns": 4})
    with pytest.raises(netsim.InputError, match="nothing to train"):
        netsim.train(file, policies=["seldom"])


def test_an_endless_training_is_refused(tmp_path):
    file = probe_study(tmp_path, training={"episodes": 10**6, "duration_s": 100})
    with pytest.raises(netsim.InputError, match="the limit is"):
        netsim.run(file)


def test_a_model_file_with_pickled_objects_is_refused(tmp_path):
    np.savez(tmp_path / "m.npz", header='{"format_version": 1}', **{"model.x": np.array([{}])})
    with pytest.raises(netsim.InputError, match="not a netsim model"):
        read_model(tmp_path / "m.npz")


def test_tuning_picks_the_best_on_seeds_of_its_own_with_one_model(tmp_path):
    file = probe_study(tmp_path, {"tune": {"period_ms": [1, 100, 3]}}, replications=2)
    assert netsim.train(file, jobs=1).tuned == {"probe": {"period_ms": 100}}
    trials = draws(tmp_path, "ran")
    assert (len(trials), len(logged(tmp_path, "trained"))) == (3, 2)
    (tmp_path / "ran").unlink()

    results = netsim.run(file, jobs=1)
    assert len(logged(tmp_path)) == 2
    assert not trials & (draws(tmp_path, "ran") | draws(tmp_path, "trained"))
    assert results.tuning["chosen"].tolist() == [False, True, False]
    assert results.tuning["at_edge"].tolist() == [True, True, False]
    assert results.summary["tuned"].tolist() == ["period_ms=100", "", ""]
    fixed = netsim.run(file, overrides={"policies.probe.period_ms": 100}, jobs=1)
    assert fixed.runs.equals(results.runs)


def test_tuning_pools_its_runs(tmp_path):
    tuned = {"policies.seldom.tune.period_ms": [100], "mobility.mean_gap_m": 60}
    found = netsim.run(probe_study(tmp_path), policies=["seldom"], overrides=tuned, jobs=1).tuning
    built = ScenarioModel(netsim.load_scenario(probe_study(tmp_path), tuned, ["seldom"]))
    visits = []
    for episode in range(3):
        setup = built.setup(derive(0, "tuning", episode), episode=episode)
        (simulation := Simulation(setup, [built.labelled_policy("seldom")])).run()
        visits.append(tables_of(simulation)["vehicles"][["delivered_bits", "served_s"]].sum())
    bits, served_s = np.sum(visits, axis=0)
    assert len({tuple(one) for one in visits}) == 3
    assert found["score"].item() == pytest.approx(bits / served_s / 1e6)


def test_tuning_follows_its_metric_and_each_sweep_point(tmp_path):
    file = probe_study(tmp_path, replications=1)
    values = {
        "policies.seldom.tune.period_ms": [5, 100],
        "training.tuning": {"metric": "overhead_pct", "replications": 1},
        "sweep.training.tuning.goal": ["min", "max"],
    }
    results = netsim.run(file, policies=["seldom"], overrides=values, jobs=1)
    assert results.summary["tuned"].tolist() == ["period_ms=100", "", "period_ms=5", ""]
    with pytest.raises(netsim.InputError, match="Did you mean 'outage_pct'"):
        netsim.run(file, overrides=values | {"training.tuning": {"metric": "outage"}}, jobs=1)
