"""One replication on several cores gives the tables of one."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import pandas as pd
import pytest
from study_kit import assert_same
from timelines import STREET, build

import netsim
from netsim.radio import exchange, lookahead
from netsim.radio.block import ChannelSampler
from netsim.radio.channels.path_loss import PathLoss
from netsim.scenario.workload import Workload
from netsim.study import replication, runner, splitting
from netsim.study.executors.local import LocalExecutor
from netsim.study.executors.tasks import Task, task_cores
from netsim.study.recording import replay
from netsim.study.replication import tables_of

RSUS = [{"x_m": x_m, "reach_m": 35} for x_m in (-45, 0, 45)]
TOWN = STREET | {"duration_s": 0.4, "rsus": RSUS, "replications": 1}
TOWN |= {"protocol": {"interference": True}, "association": "a3"}


@pytest.fixture(autouse=True)
def parts(monkeypatch):
    """Blocks of 20 steps, all shared out. Lists the thread that made each RSU's part."""
    monkeypatch.setattr("netsim.network.simulation._UE_STEPS", 1)
    monkeypatch.setattr(lookahead, "LEAST_UPDATES", 0)
    threads, part = [], ChannelSampler.part

    def noted(*arguments):
        threads.append(threading.current_thread())
        return part(*arguments)

    monkeypatch.setattr(ChannelSampler, "part", noted)
    return threads


def helpers():
    return [one for one in threading.enumerate() if one.name.startswith("netsim channel")]


@pytest.mark.parametrize("channel", ["ray_traced", "statistical"])
def test_threads_change_no_bit(parts, channel):
    found, interval_s = [], sys.getswitchinterval()
    for cores in 1, 3:
        simulation = build(TOWN, {"channel": channel}, sample_ns=10**7, events_until_ns=10**9)
        simulation.run(cores)
        found.append(tables_of(simulation))
        assert (len(set(parts)) > 1) == (cores > 1)
    for name, table in found[0].items():
        pd.testing.assert_frame_equal(found[1][name], table, check_exact=True)
    assert not helpers()
    assert sys.getswitchinterval() == pytest.approx(interval_s, abs=2e-6)


def sharing(folder, number):
    """The tables of one of two simulations that share their channel through a folder."""
    simulation = build(TOWN, sample_ns=10**7)
    simulation.lookahead.exchange = folder and exchange.Exchange(str(folder), number, 2)
    simulation.run()
    return tables_of(simulation)["timeseries"]


def test_two_simulations_share_the_tracing(parts, tmp_path, monkeypatch):
    expected, block, abreast = sharing(None, 0), lookahead.Lookahead.block, threading.Barrier(2)
    monkeypatch.setattr(lookahead.Lookahead, "block", lambda *a: (abreast.wait(60), block(*a))[1])
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(sharing, [tmp_path] * 2, range(2)):
            pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert len(parts) == 2 * 12  # each part once for both, and once for `expected`
    assert not list(tmp_path.glob("*/*"))


@pytest.mark.parametrize("fate", ["starts late", "dies", "full disk"])
def test_a_simulation_needs_no_other_to_share_with(parts, tmp_path, monkeypatch, fate):
    expected = sharing(None, 0)
    if fate == "dies":
        monkeypatch.setattr(exchange, "PATIENCE_S", 0)
        (tmp_path / "0").mkdir()
        (tmp_path / "0/2.claim").touch()
    if fate == "full disk":
        monkeypatch.setattr(exchange.np, "save", Mock(side_effect=OSError("no space")))
    for number in 0, 1:
        pd.testing.assert_frame_equal(sharing(tmp_path, number), expected, check_exact=True)
        assert len(list(tmp_path.glob("*/*.part"))) <= 2 * 3
    if fate == "starts late":  # two blocks of three RSUs were left for it
        assert len(parts) == 3 * 12 - 2 * 3


def test_a_slow_block_shows_progress_within_it(monkeypatch):
    monkeypatch.setattr(replication, "TELL_EVERY_S", -1)
    shares = []
    replication.run_with_progress(build(TOWN, {"duration_s": 0.1}), shares.append)
    assert shares == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])


class Own(PathLoss):
    """A user's channel."""


def test_a_users_channel_stays_on_one_thread(parts):
    build(TOWN, {"channel": {"kind": f"{__name__}:Own"}}).run(3)
    assert parts == [threading.current_thread()] * 12


@pytest.mark.parametrize("error", [netsim.InputError, KeyboardInterrupt])
def test_an_error_surfaces_when_its_block_is_due(monkeypatch, error):
    part = ChannelSampler.part

    def failing(sampler, rsu, stretch):
        if stretch.first_step == 40 and rsu:
            raise error(f"at RSU {rsu}")
        return part(sampler, rsu, stretch)

    monkeypatch.setattr(ChannelSampler, "part", failing)
    simulation = build(TOWN)
    with pytest.raises(error, match="at RSU 1" if error is netsim.InputError else "at RSU"):
        simulation.run(3)
    assert simulation.clock.now_ns == 200_000_000
    assert not helpers()


@pytest.mark.parametrize(
    ("jobs", "expected"), [(1, [1, 1]), (2, [2]), (2, [1, 1, 2]), (5, [2, 2]), (4, [1, 1, 1])]
)
def test_the_last_tasks_get_the_spare_cores(jobs, expected):
    found = {}
    with closing(LocalExecutor(jobs)) as executor:
        executor.run(
            [Task(lambda tick: task_cores(), [])] * len(expected),
            lambda number, result: found.update({number: result.outcome}),
            lambda *_: None,
        )
    assert [found[number] for number in range(len(expected))] == expected


@pytest.mark.parametrize("most_rows", [120_000, 3000])
def test_policies_split_over_tasks_give_the_same_tables_and_replay(
    tmp_path, monkeypatch, most_rows
):
    policies = [*TOWN["policies"], "geometric", "tracking"]
    keys = {"policies": policies, "area": {}, "output": {"trace": True, "decisions": True}}
    keys["traffic"] = [{"kind": "poisson"}, {"kind": "poisson", "direction": "up"}]
    keys["protocol"] = {"interference": True, "tdd": "DDDSU"}
    monkeypatch.setattr(replay, "MOST_ROWS", most_rows)
    whole = netsim.run(TOWN | keys, tmp_path / "whole", jobs=1, report=False)
    assert (len(whole.tables["replay_frames"]) < 80) == (most_rows == 3000)
    assert whole.runs[["of_oracle_pct", "service_pct"]].notna().all(axis=None)

    parts = [policies[::3], [policies[1], "ideal_beam"], [policies[2], "oracle"]]
    monkeypatch.setattr(runner, "split_run", lambda *_: splitting.Split(parts, 0, True))
    monkeypatch.setattr("netsim.study.executors.local.WORTH_A_WORKER_S", 1e9)
    shares = []
    split = netsim.run(
        TOWN | keys, tmp_path / "split", jobs=3, report=False, progress=lambda *a: shares.append(a)
    )
    assert ("Running", 3, 3) in shares
    assert_same(split, whole)


def test_a_run_is_split_only_where_that_pays():
    many = {f"p{n}": {"kind": "exhaustive"} for n in range(9)}

    def split(processes=2, is_local=True, **keys):
        scenario = netsim.load_scenario(TOWN | {"policies": many, "duration_s": 10} | keys)
        load = Workload(200, 100, 200, 100, 50, 100)
        parts = splitting.split_run(scenario, load, processes, is_local).labels
        assert sorted(label for part in parts for label in part) == sorted(scenario.labels)
        return len(parts)

    assert split() == 2
    assert split(policies=["exhaustive"]) == 1
    assert split(policies=["exhaustive", "tracking"], is_local=False, bounds=["oracle"]) == 2
    assert split(9, is_local=False) > 3
    assert split(mode="shared") == split(duration_s=0.1) == 1
