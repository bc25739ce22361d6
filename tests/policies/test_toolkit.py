import ast
import re
from pathlib import Path

import numpy as np
import pytest
from timelines import PARKED, simulate

import netsim
from netsim import Policy, broadcast, codebook_pair, level_of_width, position_cell, with_current
from netsim.testing import check_policy

HOME = Path(netsim.__file__).parent


def test_the_documented_policy_built_from_it_keeps_the_contract(tmp_path):
    page = (HOME.parent / "docs/writing-policies.md").read_text("utf-8")
    (file := tmp_path / "follow.py").write_text(re.search(r"# follow.py.*?(?=```)", page, re.S)[0])
    rival_mbps = check_policy("tracking")["throughput_mbps"]
    assert check_policy(f"{file}:Follow")["throughput_mbps"] > 0.7 * rival_mbps


class Surveys(Policy):
    needs = frozenset({"positions"})

    def run_rsu(self, rsu):
        self.best = {}
        level = level_of_width(rsu.codebook, rsu.codebook.rsu.half_widths_deg[0])
        while True:
            yield rsu.tick(ms=50)
            yield rsu.all_of(broadcast(rsu, rsu.codebook.pairs(level), self.note, report=2))

    def note(self, link, report):
        link.use(report.best)
        self.best[position_cell(link, 1000)] = report.pairs


def test_a_broadcast_passes_on_each_report():
    assert simulate(PARKED, policies=[policy := Surveys()])["runs"]["throughput_mbps"]["Surveys"]
    assert [len(pairs) for cell, pairs in policy.best.items() if cell] == [2]


class Joins(Policy):
    def run(self, link):
        pairs = np.array([[0, 0], [1, 0]])
        assert with_current(link, pairs) is pairs
        link.use((1, 0))
        for listed in (pairs, pairs.tolist(), [(1, 0)]):
            assert with_current(link, listed) is listed
        link.use((2, 0))
        assert with_current(link, pairs).tolist() == [[0, 0], [1, 0], [2, 0]]
        link.use((link.codebook.rsu.steer(0.1), 0))
        assert codebook_pair(link) is None
        self.report = yield link.sweep(with_current(link, pairs), report="all")


def test_the_pair_in_use_joins_a_sweep_once_even_from_off_the_grid():
    simulate(PARKED, policies=[policy := Joins()])
    assert len(policy.report.snr_db) == 3


class Searches(Policy):
    def run(self, link):
        self.pilots = link.codebook.search_pilots(1)
        link.use((yield link.search(1)).best)


@pytest.mark.parametrize("antenna", ["planar", "gaussian"])
def test_the_codebook_knows_how_many_pilots_a_search_sends(antenna):
    scenario = PARKED | {"rsu_antenna": {"kind": antenna}, "duration_s": 1, "warmup_s": 0}
    runs = simulate(scenario, policies=[policy := Searches()])["runs"]
    assert runs["sweep_pilots_per_s"]["Searches"] == pytest.approx(policy.pilots)


@pytest.mark.parametrize("file", sorted(HOME.glob("policies/*.py")), ids=lambda file: file.stem)
def test_a_policy_imports_from_another_only_to_subclass_it(file):
    nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
    bases = {ast.unparse(base) for n in nodes if isinstance(n, ast.ClassDef) for base in n.bases}
    borrowed = {
        alias.name
        for n in nodes
        if isinstance(n, ast.ImportFrom) and re.match(r"netsim\.policies\.(?!toolkit)", n.module)
        for alias in n.names
    }
    assert borrowed <= bases
