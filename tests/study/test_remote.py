"""What a cluster's workers get and give back, and how often they read a trace."""

import pickle
import pickletools
from collections import Counter
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from study_kit import TINY, assert_same, probe_study, wait_until

import netsim
from netsim.study import splitting
from netsim.study.executors.tasks import Task, TaskResult, run_tasks
from netsim.world.mobility import kept, recorded

distributed = pytest.importorskip("distributed")
from netsim.study.executors import cluster  # noqa: E402


@pytest.fixture
def study(tmp_path):
    """Two stretches of each of four traces, judged over an area, after training on a fifth."""
    for number in range(5):
        rows = [f"{t},a,{-20 + 3 * number + (2 + number) * t},{3 + number}" for t in range(3)]
        (tmp_path / f"{number}.csv").write_text("\n".join(["time_s,vehicle,x_m,y_m", *rows]))
    mobility = {"kind": "table", "file": "0.csv", "more_files": ["1.csv", "2.csv", "3.csv"]}
    area = {"polygon_m": [[-200, -20], [200, -20], [200, 20], [-200, 20]]}
    keys = {"mobility": mobility, "area": area, "training": {"trace": "4.csv"}}
    return probe_study(tmp_path, {"tune": {"period_ms": [20, 50]}}, replications=8, **keys)


@pytest.fixture
def reads(monkeypatch):
    """How often each file has been read."""
    counts, read = Counter(), recorded.read_recordings

    def counted(batches, readings):
        return read(lambda: counts.update([readings[0].file]) or batches(), readings)

    monkeypatch.setattr(recorded, "read_recordings", counted)
    return counts


@pytest.fixture
def address(tmp_path):
    """Of two workers that are threads of this process."""
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=False, protocol="tcp://", host="127.0.0.1",
        dashboard_address="127.0.0.1:0", local_directory=tmp_path / "workers",
    ) as own:  # fmt: skip
        yield own.scheduler_address


def test_each_worker_reads_each_trace_once_and_gets_no_path(study, reads, address, monkeypatch):
    messages, run_task = [], cluster.run_task

    def noted(task, tick):
        messages.extend([task, result := run_task(task, tick)])
        return result

    monkeypatch.setattr(cluster, "run_task", noted)
    assert "service_pct" in netsim.run(study, cluster=address).runs
    on_workers = {file: count for file, count in reads.items() if "workers" in file.parts}
    assert {file.name for file in on_workers} == {f"{number}.csv" for number in range(5)}
    assert set(on_workers.values()) == {1}
    assert len(messages) > 2 * 8
    for message in messages:
        texts = {text for _, text, _ in pickletools.genops(pickle.dumps(message)) if text}
        assert not {"pathlib", "pathlib._local", "posix", "nt"} & texts


def test_traces_that_outgrow_the_memory_are_read_again_with_the_same_result(
    study, reads, monkeypatch
):
    keys = {"policies": TINY["policies"], "training": {}}
    expected = netsim.run(study, overrides=keys, jobs=1)
    assert set(reads.values()) == {1}
    monkeypatch.setattr(kept, "MOST_SAMPLES", 0)
    monkeypatch.setattr(kept, "_recordings", {})
    assert_same(netsim.run(study, overrides=keys, jobs=1), expected)
    assert min(reads.values()) > 1


def test_one_replication_spreads_its_policies(address, monkeypatch):
    monkeypatch.setattr(splitting, "START_S", 0)
    policies = {f"p{n}": {"kind": "exhaustive", "period_ms": 50 + n} for n in range(4)}
    scenario, shown = TINY | {"replications": 1, "policies": policies}, []
    results = netsim.run(scenario, cluster=address, progress=lambda *bar: shown.append(bar))
    assert ("Running", 2, 2) in shown
    assert_same(results, netsim.run(scenario, jobs=1))


SHOWN = []


def halfway(tick):
    tick(0.5)
    wait_until(lambda: 0.5 in SHOWN)


def test_progress_within_a_task_reaches_the_client(address, monkeypatch):
    monkeypatch.setattr(cluster, "SHARE_EVERY_S", 0)
    SHOWN.clear()
    with closing(cluster.ClusterExecutor(address, print)) as executor:
        show = lambda title, done, total: SHOWN.append(done)  # noqa: E731
        run_tasks(executor, [Task(halfway, [])], lambda *_: None, show, ["Running"])
    assert SHOWN == [0, 0.5, 1]


WINDOWS = PureWindowsPath("C:/my study"), r"C:\my study\a.py:A", r"C:\my study\data\b.txt"
LINUX = PurePosixPath("/my study"), "/my study/a.py:A", "/my study/data/b.txt"


@pytest.mark.parametrize(("client", "worker"), [(WINDOWS, LINUX), (LINUX, WINDOWS)])
def test_file_names_cross_between_systems(monkeypatch, client, worker):
    (folder, text, opened), home = client, worker[0] / "dask"
    there = str(home / "upload" / "data" / "b.txt")

    def run_task(task, tick):
        assert task.arguments == [{"kind": str(home / "upload" / "a.py:A"), "label": "a.py"}]
        return TaskResult(cluster.Failure(f"{there} is 1/2 \\ empty"), {there: "hash"}, "")

    monkeypatch.setattr(cluster, "run_task", run_task)
    sent = {text: cluster.Sent.of("upload", text, folder)}
    result = cluster.run_sent(Task(print, [{"kind": text, "label": "a.py"}]), sent, home, print)
    assert result.inputs == {opened: "hash"}
    assert result.outcome.message == f"{opened} is 1/2 \\ empty"
