import os
from pathlib import Path

import pytest

import netsim

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
FILE = Path(__file__).parents[1] / "docs" / "tutorial.ipynb"
CHECKS = """
within_pct = scored.scores.set_index("predictor")["within_3db_pct"]
assert within_pct["exhaustive"] > within_pct["mine"] > 2 * within_pct["best_of_set_b"]
rates = results.summary.set_index("policy")["throughput_mbps"]
assert rates["oracle"] > rates["mine"] > max(rates["no_model"], rates["exhaustive"])
"""


def test_the_tutorial_is_short_and_holds_nothing_of_a_machine():
    book = nbformat.read(FILE, 4)
    code = [cell for cell in book.cells if cell.cell_type == "code"]
    assert sum(len(cell.source.splitlines()) for cell in code) < 40
    assert not book.metadata
    assert not any(cell.outputs or cell.execution_count or cell.metadata for cell in code)


def test_the_tutorial_runs_to_a_ranking_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(netsim.__file__).parent.parent))
    book = nbformat.read(FILE, 4)
    book.cells.append(nbformat.v4.new_code_cell(CHECKS))
    client = nbclient.NotebookClient(book, resources={"metadata": {"path": str(tmp_path)}})
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = (
        ("ipc", str(tmp_path / "k")) if os.name == "posix" else ("tcp", "127.0.0.1")
    )
    client.execute(cleanup_kc=True)
    *_, ranking, figure, _ = (cell.outputs for cell in book.cells if cell.cell_type == "code")
    assert all(mark in ranking[-1].data["text/html"] for mark in ("mine", "<table"))
    assert "image/png" in figure[-1].data
    outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
