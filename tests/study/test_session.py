"""Classes that only a notebook has, and workers that are kept between studies."""

import os
import sys
import threading
import warnings
from pathlib import Path

import pytest
from study_kit import TINY, assert_same

import netsim
from netsim.study.executors import local, workers

CELL = """
import os, netsim
class Own(netsim.Policy):
    share: "Share" = 1
    def run(self, link):
        link.record(process=os.getpid())
        {more}
        while True:
            link.use((yield link.sweep(link.codebook.pairs())).best)
            yield link.tick(ms=PERIOD_MS)
class Scaled(netsim.Metric):
    factor: float = 1
    def compute(self, tables):
        return dict(scaled=self.factor * PERIOD_MS)
"""


def cell(more="", **names):
    names = {"__name__": "__main__", "PERIOD_MS": 20} | names
    exec(CELL.format(more=more), names)
    return names


def run(names, jobs=2, **keys):
    tree = TINY | {"policies": [names["Own"]], "metrics": [names["Scaled"](factor=2)]} | keys
    return netsim.run(tree, jobs=jobs)


def processes(results):
    return set(results.records.pop("process").dropna())


def test_kept_workers_have_a_sessions_classes_as_they_are_now(monkeypatch):
    monkeypatch.setattr(local, "WORTH_A_WORKER_S", 0)
    monkeypatch.setattr(sys.modules["__main__"], "Share", float, raising=False)
    names = cell()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*one process")
        run(names)
        [crew] = workers._idle.values()
        [worker] = crew.workers
        while worker.is_starting():
            pass
        for again in names, names | cell("link.record(new=1)", PERIOD_MS=5), names:
            names["PERIOD_MS"] += 10
            shared, alone = run(again), run(again, jobs=1)
            used = processes(shared) - processes(alone)
            assert used == {worker.process.pid}
            assert_same(shared, alone)

    # What a class keeps in a global must reach the caller, in the order of one process.
    logs = [], []
    with pytest.warns(UserWarning, match="one process, as it changes a global"):
        shared = run(cell("LOG.append(link.rng.random())", LOG=logs[0]))
    run(cell("LOG.append(link.rng.random())", LOG=logs[1]), jobs=1)
    assert logs[0] == logs[1] != []
    assert processes(shared) == {os.getpid()}
    for more, reason in ("LOCK", "cannot be sent"), ("here.CELL", "did not see module"):
        with pytest.warns(UserWarning, match=reason):
            alone = run(cell(more, LOCK=threading.Lock(), here=sys.modules[__name__]))
        assert processes(alone) == {os.getpid()}

    monkeypatch.setenv("OWN_SETTING", "1")  # which the kept worker lacks
    assert not workers.take_crew().workers
    assert not worker.process.is_alive()


def test_idle_workers_end(monkeypatch):
    monkeypatch.setattr(workers, "IDLE_S", 0)
    worker = workers.Worker("os")
    workers.keep_crew(workers.Crew([worker]))
    worker.process.join(60)
    assert not worker.process.is_alive()


def test_a_real_notebook(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(Path(netsim.__file__).parent.parent))
    call = f"netsim.run({TINY}, 'out', policies=[Own()], progress=True, report=False)"
    failing = "SEEN.add(id(self)); KEEP.append(self); assert len(SEEN) < 3"
    sources = [
        f"Share, PERIOD_MS, SEEN, KEEP = float, 20, set(), []\n{CELL.format(more=failing)}\n{call}",
        f"{CELL.format(more='')}\n{call}",
    ]
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    place = {"metadata": {"path": str(tmp_path)}}
    client = nbclient.NotebookClient(book, allow_errors=True, resources=place)
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = (
        ("ipc", str(tmp_path / "k")) if os.name == "posix" else ("tcp", "127.0.0.1")
    )
    client.execute(cleanup_kc=True)
    failed, mended = (one.outputs for one in book.cells)
    assert failed[-1].ename == "PolicyError"
    assert mended[0].output_type == "display_data"  # the bars
    assert all(mark in mended[-1].data["text/html"] for mark in ("Own", "<table>", "image/png"))
    assert netsim.load_results(tmp_path / "out").provenance["failed_runs"] == 0
    assert netsim.load_results(tmp_path / "out/earlier/1").provenance["failed_runs"] == 1
