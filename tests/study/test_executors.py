"""Results are the same whoever does the work."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL

import pytest
from study_kit import (
    PROBE,
    assert_same,
    learned,
    learner,
    logged,
    probe_study,
    start,
    trainings,
    wait_until,
)

import netsim
from netsim.study.executors import local


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A study that trains, reads a trace and holds from its third run on; and its plain results."""
    for name, x_m in ("test.csv", 5), ("train.csv", 9):
        (tmp_path / name).write_text(f"time_s,vehicle,x_m,y_m\n0,a,-5,3\n1,a,{x_m},3\n")
    mobility = {"kind": "table", "file": "test.csv"}
    file = probe_study(tmp_path, replications=6, mobility=mobility, training={"trace": "train.csv"})
    expected = netsim.run(file, tmp_path / "plain", jobs=1, report=False)
    monkeypatch.setenv("NETSIM_MODELS", str(tmp_path / "no models yet"))
    (tmp_path / "ran").unlink()
    (tmp_path / "hold").touch()
    return file, expected


def run_while_held(file, meanwhile, **options):
    """Run the study, and call `meanwhile` with the two processes that are held in a run."""
    folder = file.parent
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(netsim.run, file, folder / "out", report=False, **options)
        try:
            wait_until(lambda: len(logged(folder)) >= 4 or running.done())
            meanwhile({process for process, _ in logged(folder)[2:4]})
        finally:
            (folder / "hold").unlink()
        return running.result()


def test_workers_load_no_table_library():
    code = "import sys, netsim.study.replication; sys.exit('pandas' in sys.modules)"
    assert not subprocess.run([sys.executable, "-c", code], check=False).returncode


def test_two_jobs_equal_one(study, monkeypatch):
    monkeypatch.setattr(local, "WORTH_A_WORKER_S", 0)
    held = set()
    assert_same(run_while_held(study[0], held.update, jobs=2), study[1])
    assert len(held) == 2


def test_a_workers_death_fails_only_its_run(study, monkeypatch):
    monkeypatch.setattr(local, "WORTH_A_WORKER_S", 0)
    with pytest.raises(netsim.PolicyError, match=r"1 of 6 runs failed:\n.*process died") as stop:
        run_while_held(
            study[0], lambda held: os.kill(min(held - {os.getpid()}), signal.SIGKILL), jobs=2
        )
    assert set(stop.value.results.summary["replications"]) == {5}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_worker_ends_with_its_parent(study, ending):
    psutil, folder = pytest.importorskip("psutil"), study[0].parent
    (folder / "script.py").write_text(  # with no `if __name__`, as users write them
        "import netsim, signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from netsim.study.executors import local\n"
        "local.WORTH_A_WORKER_S = 0\n"
        "netsim.run('study.yaml', jobs=2)\n"
    )
    with start(module="script", cwd=folder, stderr=DEVNULL) as command:
        try:
            wait_until(lambda: len(logged(folder)) >= 4 or command.poll() is not None)
            [worker] = {process for process, _ in logged(folder)[2:4]} - {command.pid}
            worker = psutil.Process(worker)
            command.send_signal(ending)
            command.wait(60)
        finally:
            (folder / "hold").unlink()

    def has_ended():
        with suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(has_ended)


@contextmanager
def dask_cluster(folder, *names):
    """Yields the address of a scheduler, and its workers, which work in the named subfolders."""
    pytest.importorskip("distributed")
    card = folder / "scheduler.json"
    private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:

        def dask(*arguments, cwd=folder):
            cwd.mkdir(exist_ok=True)
            process = start(*arguments, *private, module="dask", stderr=DEVNULL, cwd=cwd)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        own = "--no-nanny", "--nthreads", 1, "--local-directory"
        yield address, [dask("worker", address, *own, folder / n, cwd=folder / n) for n in names]


def test_a_cluster_that_loses_a_worker_and_shares_no_files_equals_one_job(study, tmp_path):
    file, expected = study
    with dask_cluster(tmp_path, "w1", "w2") as (address, workers):

        def kill_one(held):
            assert held == {worker.pid for worker in workers}
            workers[0].kill()

        results = run_while_held(file, kill_one, cluster=address)
    assert_same(results, expected)
    assert len(logged(tmp_path)) == 7
    read_from = (tmp_path / "code").read_text().splitlines()[-7:]
    assert all(place.startswith(str(tmp_path / "w")) for place in read_from)
    shipped = {path.name for path in (tmp_path / "w1").rglob("*") if path.is_file()}
    assert {"probe.py", "test.csv", "train.csv", netsim.train(file)["probe"].name} <= shipped


def test_a_worker_process_imports_the_file_beside_a_policy(study, monkeypatch):
    monkeypatch.setattr(local, "WORTH_A_WORKER_S", 0)
    file, held = study[0], set()
    (file.parent / "beside.py").write_text("WAIT_MS = 1")
    lazily = "from beside import WAIT_MS\n        yield rsu.wait(ms=WAIT_MS)"
    (file.parent / "probe.py").write_text(PROBE.replace("yield rsu.wait(ms=1)", lazily))
    assert_same(run_while_held(file, held.update, jobs=2), study[1])
    assert len(held) == 2


def test_a_running_cluster_uses_the_code_that_the_provenance_names(tmp_path, monkeypatch):
    (here := tmp_path / "here").mkdir()
    monkeypatch.syspath_prepend(here)
    tree = learner(tmp_path / "policy", top="import on_both", fit="value = on_both.VALUE")
    with dask_cluster(tmp_path, "there") as (address, _):
        for text in "VALUE = 1", "VALUE = 2":
            for folder in here, tmp_path / "there":
                (folder / "on_both.py").write_text(text)
            results = netsim.run(tree, cluster=address)
            assert learned(results) == int(text[-1])
            digest = hashlib.sha256(text.encode()).hexdigest()
            assert results.provenance["sha256"]["module on_both"] == digest
        (here / "on_both.py").write_text("VALUE = 3")
        with pytest.raises(netsim.InputError, match=r"module on_both .* not the same in all"):
            netsim.run(tree, cluster=address)

        top = "first = int((HERE / 'first.txt').read_text())"
        tree = learner(tmp_path / "policy", top, fit="import late; value = first + late.VALUE")
        (tmp_path / "policy/first.txt").write_text("10")
        for value in 1, 2:
            (tmp_path / "policy/late.py").write_text(f"VALUE = {value}")
            assert learned(netsim.run(tree, cluster=address)) == 10 + value
        assert learned(netsim.run(tree)) == 12
        assert trainings(tmp_path / "policy") == 5  # the last model came from the cluster

        tree = learner(tmp_path / "policy", fit="value = np.loadtxt(open(HERE / 'first.txt'))")
        with pytest.raises(netsim.InputError, match=r"a worker lacks .*policy.first\.txt"):
            netsim.run(tree, cluster=address)
