"""An optimiser's trials share what a sweep's points do, and give the same bits as lone runs."""

import pandas as pd
import pytest
from study_kit import TINY, assert_same

import netsim
from netsim.network.simulation import Simulation
from netsim.radio.lookahead import Lookahead
from netsim.study.executors.tasks import run_task
from netsim.study.reuse import trials
from netsim.study.runner import Study

STUDY = TINY | {
    "replications": 2,
    "channel": "statistical",
    "protocol": {"tdd": "DDDSU"},
    "traffic": ["full_buffer", {"kind": "poisson", "direction": "up"}],
    "metrics": ["availability"],
    "policies": {"steered": {"kind": "geometric", "off_grid": True}, "tracking": {}},
    "bounds": ["oracle", "ideal_beam"],
}


def trial(period_ms, study=STUDY, **more):
    return netsim.run(study, overrides={"policies.steered.period_ms": period_ms, **more}, jobs=1)


@pytest.fixture
def work(monkeypatch):
    """The blocks of channel that were computed, and the labels that were simulated."""
    done, block, run = [], Lookahead.block, Simulation.run

    def noted_run(simulation, cores):
        done.extend(label for network in simulation.networks for label in network.labels)
        run(simulation, cores)

    monkeypatch.setattr(Lookahead, "block", lambda *a: done.append("block") or block(*a))
    monkeypatch.setattr(Simulation, "run", noted_run)
    return done


@pytest.mark.parametrize("most_bytes", [1 << 30, 50_000])
def test_a_trial_simulates_only_what_changed(work, monkeypatch, most_bytes):
    monkeypatch.setattr(trials, "MOST_BYTES", most_bytes)
    for period_ms in 10, 20, 30:
        trial(period_ms)
    work.clear()
    shared = trial(40)
    assert work == ["steered"] * 2 if most_bytes > 50_000 else "block" in work
    work.clear()
    assert_same(shared, trial(40))
    assert set(work) == {"block", "steered", "tracking", "oracle", "ideal_beam"}


def test_a_changed_world_or_file_ends_the_series(tmp_path):
    def write(y_m):
        rows = {"id": "a", "time_s": [0, 1, 2], "x_m": [0, 5, 10], "y_m": y_m}
        pd.DataFrame(rows).to_csv(tmp_path / "trace.csv", index=False)

    study = STUDY | {"mobility": {"kind": "table", "file": tmp_path / "trace.csv"}}
    write(2)
    for period_ms in 10, 20:
        trial(period_ms, study)
    write(30)
    assert_same(trial(30, study), trial(30, study))
    trial(40, study)
    assert_same(trial(50, study, seed=2), trial(50, study, seed=2))


def test_a_new_worker_can_rehearse():
    task = Study(netsim.load_scenario(STUDY | {"baseline": "tracking"})).rehearsal()
    [tables] = run_task(task, lambda share: None).outcome
    assert tables["runs"][0]["policy"] == "exhaustive"


def test_nothing_that_a_users_class_made_is_kept(work):
    class Own(netsim.Policy):
        def run(self, link):
            yield link.wait(ms=1)

    class Even(netsim.Scheduler):
        def priority(self, waited_s, rate_bps, average_bps, queued_bits, oldest_s):
            return 0

    for period_ms in 10, 20, 30:
        work.clear()
        trial(period_ms, STUDY | {"policies": STUDY["policies"] | {"own": Own}})
    assert set(work) == {"steered", "own"}
    for period_ms in 10, 20, 30:
        work.clear()
        trial(period_ms, STUDY | {"scheduler": Even})
    assert {"block", "oracle"} <= set(work)
