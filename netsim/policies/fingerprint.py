"""Multipath fingerprinting: a survey of which pairs were best at each place."""

from collections import defaultdict
from itertools import product

import numpy as np

from netsim import Link, Model, Pair, Process, Report, Rsu, Setting, Training
from netsim.network.handles.policy import settings_model
from netsim.policies.toolkit import Cell, broadcast, position_cell, with_current
from netsim.policies.tracking import Tracking

_DEPTH = 16  # pairs in a survey report, and in a cell's ranking
_SURVEY_MS = 100
_ADJACENT_WEIGHT = 0.15


class Fingerprint(Tracking):
    """Probes the pairs that a survey ranked first here. Elsewhere the vehicle is tracked."""

    needs = frozenset({"positions"})
    run_time_settings = frozenset({"probes", *settings_model(Tracking).model_fields})

    period_ms, loss_db = 60, 10
    cell_m: float = Setting(2, "Side of the squares that share a ranking.", ge=0.1)
    probes: int = Setting(4, "Ranked pairs in each probe.", ge=1, le=_DEPTH)

    def prepare(self) -> None:
        super().prepare()
        self._surveys: dict[Cell, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        self._rankings: dict[Cell | None, list[Pair]] = {}

    def run(self, link: Link) -> Process:
        if not self.is_training:
            yield from super().run(link)

    def probe(self, link: Link) -> Process:
        pairs = self._rankings.get(position_cell(link, self.cell_m))
        if pairs is None:
            return None
        link.predict(pairs)
        return self.adopt(link, (yield link.sweep(with_current(link, pairs))))

    def training(self) -> Training:
        # The channel is needed only at the instants of the survey.
        step_ms = self.deployment.protocol.whole_slots_ms(_SURVEY_MS)
        return Training(4, 30, {"channel.step_ms": step_ms})

    def run_rsu(self, rsu: Rsu) -> Process:
        while self.is_training:
            reports = broadcast(
                rsu, rsu.codebook.pairs(), self._add_survey, _DEPTH, period_ms=_SURVEY_MS
            )
            yield rsu.all_of([*reports, rsu.tick(ms=_SURVEY_MS)])

    def _add_survey(self, link: Link, report: Report) -> None:
        if report.best_snr_db < self.deployment.mcs_table.outage_db:
            return
        if cell := position_cell(link, self.cell_m, (report.measured_s - link.now_s) * 1000):
            shares = 10 ** ((report.snr_db - report.best_snr_db) / 10)
            self._surveys[cell].append((report.indices, shares))

    def fit(self) -> Model:
        # Adjacent cells count a little: positions err, and a cell may have had few visits.
        pools = defaultdict(list)
        for (rsu, heading, x, y), surveys in self._surveys.items():
            indices, shares = map(np.array, zip(*surveys, strict=True))
            for dx, dy in product((-1, 0, 1), repeat=2):
                weight = _ADJACENT_WEIGHT if dx or dy else 1
                pools[rsu, heading, x + dx, y + dy].append((indices, weight * shares))
        rankings = [_ranking(*map(np.vstack, zip(*pool, strict=True))) for pool in pools.values()]
        return {
            "cell_m": np.array(self.cell_m),
            "cells": np.array(list(pools), np.int64),
            "pairs": self.deployment.codebook.pairs()[np.array(rankings, np.int64)],
        }

    def load(self, model: Model) -> None:
        self.cell_m = float(model["cell_m"])
        for cell, pairs in zip(model["cells"].tolist(), model["pairs"].tolist(), strict=True):
            self._rankings[tuple(cell)] = [Pair(*pair) for pair in pairs[: self.probes]]


def _ranking(indices: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Pairs in the order that adds most to the best power found so far, over `[survey, rank]`.

    Ranking by mean power instead would fill the list with adjacent pairs that all see one path.
    """
    known, columns = np.unique(indices, return_inverse=True)
    powers = np.zeros((len(indices), len(known)))
    np.put_along_axis(powers, columns.reshape(indices.shape), shares, axis=1)
    tie_breaks = 1e-3 * powers.sum(axis=0)
    found, order = np.zeros((len(powers), 1)), []
    for _ in range(indices.shape[1]):
        best = int(np.argmax(np.maximum(powers, found).sum(axis=0) + tie_breaks))
        order.append(best)
        found, tie_breaks[best] = np.maximum(found, powers[:, best, None]), -np.inf
    return known[order]
