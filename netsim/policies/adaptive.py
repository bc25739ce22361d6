"""netsim's own policy: which beams to try, how many of them, and when."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from netsim import (
    InputError,
    Link,
    Model,
    Policy,
    Positions,
    Process,
    Report,
    Rsu,
    Setting,
    Training,
)
from netsim.base.units import NS_PER_MS, NS_PER_S
from netsim.learning.beam_ranking import Example, Learner, Ranker, highest
from netsim.learning.fine_beams import FineBeams
from netsim.learning.probing import ProbeInterval, ProbeTimer, RateUtility
from netsim.learning.situation import Encoder
from netsim.policies.toolkit import HierarchicalSearch, broadcast

Fine = tuple[int, int]  # a pair, as numbers of fine beams
Candidate = tuple[Hashable, Fine, ProbeInterval]  # its key in the schedule, its pair, how often

_TRAINING_SWEEP_MS, _TRAINING_REPORT = 200, 48
_RANKED, _GUESSES, _LEAST_SCORE = 40, 4, 1e-3  # of the model's best pairs, a few become guesses
_RANKING_S, _LEAD_S = 0.06, 0.006  # between rankings, and how far ahead positions are extrapolated
_CELL_M = 8  # side of the squares in which winning pairs are remembered
_STEPS = [(end, side) for end in ("rsu", "vehicle") for side in (-1, 1)]
_DIRECT, _SEARCH = "direct", "search"
_SIGHT = "ahead_m left_m departure_rad range_m arrival_rad antenna_m blocker1_depth_m"

# How often each kind of candidate is tried. One set serves all scenarios.
_RSU_STEP, _RSU_STEP_ON_LINE = ProbeInterval(0.045, 3, 1), ProbeInterval(0.09, 3, 1)
_VEHICLE_STEP = ProbeInterval(0.5, 2.6, 1)
_GUESS, _DIRECT_ON_LINE = ProbeInterval(0.022, 0.9, 10), ProbeInterval(0.022, 0.9, 1)
_MEMORY, _FULL_SEARCH = ProbeInterval(0.125, 0.8, 10), ProbeInterval(1.6, 25, 15)
_MEMORIES = [_MEMORY.slower(rank, (1 + rank) ** 0.5) for rank in (1, 2)]
# Without a position there are no guesses, so memories and searches are more and commoner.
_MEMORIES_NO_POSITION = [_MEMORY.slower(0.3 * rank, (1 + rank) ** 0.5) for rank in range(1, 7)]
_FULL_SEARCH_NO_POSITION = _FULL_SEARCH.slower(0.2)
_SURPRISE_DB = 2.3  # a change of level that brings the next probe at once
_EDGE_M = 0.35  # a vehicle this near to the direct line is about to block it, or to clear it


@dataclass(slots=True)
class _Belief:
    """What the RSU believes of one link."""

    pair: Fine = (0, 0)  # in use
    direct: Fine | None = None  # along the line of sight, if the vehicle reports its position
    on_line: bool = False  # whether `pair` is near `direct`
    at_edge: bool = False  # whether another vehicle is about to block that line, or to clear it
    cell: Hashable = None  # the RSU, and the square that the vehicle is in
    guesses: list[Candidate] = field(default_factory=list)  # the model's best pairs
    ranked_s: float = -math.inf  # when the guesses were made


class Adaptive(Policy):
    """Predicts beams, probes those worth their airtime, and sets its own pace and rate."""

    needs = frozenset({"positions"})
    run_time_settings = frozenset({"predict", "pace", "search", "learn"})

    predict: bool = Setting(True, "Take candidates and coming blockage from position reports.")
    refine: bool = Setting(True, "Steer between the codebook's beams, where the antenna can.")
    pace: bool = Setting(True, "Time probes by risk and load; if false, by the CQI period.")
    search: bool = Setting(True, "Fall back on a search when the candidates disappoint.")
    learn: bool = Setting(True, "Remember in service which pairs won where.")
    training_s: float = Setting(240, "Simulated time of training.", gt=0, le=86_400)

    def prepare(self) -> None:
        deployment = self.deployment
        codebook, protocol = deployment.codebook, deployment.protocol
        tilt_deg = float(np.mean([np.mean(site.downtilt_deg) for site in deployment.sites]))
        self._rsu = FineBeams(codebook.rsu, 90 - tilt_deg, True, self.refine)
        self._vehicle = FineBeams(codebook.vehicle, 90, False, self.refine)
        self._trained = codebook.cross(self._rsu.thinned(), self._vehicle.thinned())
        self._encoder = Encoder(deployment.sites, 1)
        self._columns = self._encoder.columns("geometric")[None]
        self._sight = np.array([self._encoder.names.index(name) for name in _SIGHT.split()])
        self._ranker: Ranker | None = None
        self._seen: list[Example] = []
        self._outage_db = deployment.mcs_table.outage_db
        self._winners: dict[Hashable, Counter[Fine]] = defaultdict(Counter)
        self._search = HierarchicalSearch(codebook, None, branches=2)
        self._utility = RateUtility(deployment.mcs_table)
        report_ns = protocol.message_ns(deployment.cqi.value_bits)
        self._probe_s = (protocol.pilot_ns + report_ns) / NS_PER_S
        self._step_ms = protocol.whole_slots_ms(_TRAINING_SWEEP_MS)
        self._least_ms = protocol.slot_ns / NS_PER_MS

    def run(self, link: Link) -> Process:
        if self.is_training:
            return
        margin_db = self.deployment.pilot_margin_db
        belief, timer = _Belief(), ProbeTimer(self._utility, self._probe_s, margin_db)
        link.set_cqi_period(ms=None)  # every probe reports a level
        surprised = True
        while True:
            timer.begin(link.now_s, link.rsu.load)
            self._locate(link, belief, timer, surprised)
            chosen = yield from self._choose(link, belief, timer, surprised)
            report = yield link.sweep([self._beams(pair) for pair in chosen])
            pair, key = list(chosen.items())[report.indices[0]]
            change_db = report.best_snr_db - timer.level_db
            timer.note_level(report.best_snr_db, report.measured_s, same_beam=key is None)
            if key is not None:
                self._move(link, belief, timer, key, pair)
            period_s = timer.period_s(belief.at_edge)
            link.use(report.best, timer.rate_db(period_s) if self.pace else None)
            surprised = (abs(change_db) if key else -change_db) > _SURPRISE_DB + margin_db
            if not surprised:
                period_ms = period_s * 1000 if self.pace else self.deployment.cqi.period_ms or 10
                yield link.wait(ms=max(period_ms, self._least_ms))

    def _locate(self, link: Link, belief: _Belief, timer: ProbeTimer, surprised: bool) -> None:
        """Update a belief from position reports. A beam on the direct line moves with that line."""
        positions = link.rsu.positions()
        row = positions.row_of(link.vehicle) if self.predict else None
        if row is None:
            belief.direct, belief.cell, belief.guesses = None, None, []
            belief.on_line = belief.at_edge = False
            return
        features = self._encoder.encode(positions, row, link.rsu.number, link.now_s + _LEAD_S)
        sight = features.take(self._sight).tolist()
        ahead_m, left_m, departure_rad, range_m, arrival_rad, antenna_m, depth_m = sight
        dip_rad = math.atan2(link.rsu.site.height_m - antenna_m, range_m)
        direct = (
            self._rsu.towards(departure_rad, math.pi / 2 + dip_rad),
            self._vehicle.towards(arrival_rad, math.pi / 2 - dip_rad),
        )
        if belief.direct is not None:
            # The offset that probes have found stands for the position error, which is slow.
            rsu_off, vehicle_off = (
                belief.pair[0] - belief.direct[0],
                belief.pair[1] - belief.direct[1],
            )
            steps = 3 if self._rsu.is_refined else 1
            belief.on_line = (
                abs(rsu_off) <= steps * (1 + 20 / range_m) and abs(vehicle_off) <= steps
            )
            if belief.on_line and self._rsu.is_refined:
                belief.pair = (
                    self._rsu.moved(direct[0], rsu_off),
                    self._vehicle.moved(direct[1], vehicle_off),
                )
        if direct != belief.direct and not self._rsu.is_refined:
            timer.forget(_DIRECT)
        belief.direct, belief.at_edge = direct, abs(depth_m) < _EDGE_M
        belief.cell = link.rsu.number, ahead_m // _CELL_M, left_m // _CELL_M
        if self._ranker is not None and (surprised or link.now_s - belief.ranked_s > _RANKING_S):
            belief.guesses = self._guesses(self._ranker, features.take(self._columns))
            belief.ranked_s = link.now_s
            link.predict([self._beams(pair) for _, pair, _ in belief.guesses])

    def _guesses(self, ranker: Ranker, sample: np.ndarray) -> list[Candidate]:
        """The model's best pairs in distinct lobes. The lower its score, the rarer its probes."""
        scores = ranker.scores(sample)[0]
        order = highest(scores, _RANKED)
        pairs = self._trained[ranker.candidates[order]].tolist()
        top = [max(score, _LEAST_SCORE) for score in scores[order].tolist()]
        guesses: dict[Hashable, Candidate] = {}
        for (rsu, vehicle), score in zip(pairs, top, strict=True):
            if (lobe := self._lobe((rsu, vehicle))) not in guesses:
                rarer = (len(guesses) + 1) * top[0] / score
                guesses[lobe] = lobe, (rsu, vehicle), _GUESS.slower(rarer, rarer**0.5)
                if len(guesses) == _GUESSES:
                    break
        return list(guesses.values())

    def _choose(self, link: Link, belief: _Belief, timer: ProbeTimer, surprised: bool) -> Process:
        """Returns this round's pairs, each with its candidate's key; the one in use has None."""
        is_new = link.pair is None
        chosen: dict[Fine, Hashable] = {} if is_new else {belief.pair: None}
        for key, pair, interval in self._candidates(link, belief):
            if pair in chosen:
                continue
            if key not in _STEPS if is_new else timer.is_due(key, interval):
                chosen[pair] = key
        if is_new:
            timer.note_tried(_SEARCH)
            searches = belief.direct is None
        else:
            interval = _FULL_SEARCH if belief.direct else _FULL_SEARCH_NO_POSITION
            # After a surprise the cheap candidates get their chance first.
            may_search = self.search and not (surprised and len(chosen) > 1)
            searches = may_search and timer.is_due(_SEARCH, interval)
        if searches:
            rsu, vehicle = (yield from self._search.search(link)).best
            found = self._rsu.of_codebook[rsu], self._vehicle.of_codebook[vehicle]
            chosen.setdefault(found, _SEARCH)
        return chosen

    def _candidates(self, link: Link, belief: _Belief) -> Iterator[Candidate]:
        (rsu, vehicle), rsu_step = belief.pair, _RSU_STEP_ON_LINE if belief.on_line else _RSU_STEP
        for side in (-1, 1):
            yield ("rsu", side), (self._rsu.moved(rsu, side), vehicle), rsu_step
            yield ("vehicle", side), (rsu, self._vehicle.moved(vehicle, side)), _VEHICLE_STEP
        if belief.direct is not None:
            yield _DIRECT, belief.direct, _DIRECT_ON_LINE if belief.on_line else _GUESS
        near = int(self._rsu.is_refined)
        for lobe, pair, interval in belief.guesses:
            if abs(pair[0] - rsu) > near or abs(pair[1] - vehicle) > near:
                yield lobe, pair, interval
        if winners := self._winners.get(belief.cell or (link.rsu.number, self._lobe(belief.pair))):
            intervals = _MEMORIES if belief.direct else _MEMORIES_NO_POSITION
            commonest = winners.most_common(len(intervals))
            for (pair, _), interval in zip(commonest, intervals, strict=False):
                yield self._lobe(pair), pair, interval

    def _move(self, link: Link, belief: _Belief, timer: ProbeTimer, key: Any, pair: Fine) -> None:
        """Take up the pair that beat the one in use."""
        if key in _STEPS:
            timer.forget(key)  # another step the same way is likely
            timer.note_tried((key[0], -key[1]))
        else:
            timer.note_tried(self._lobe(belief.pair))
            for step in _STEPS:
                timer.forget(step)
            if self.learn and key != _DIRECT and timer.level_db > self._outage_db:
                for context in filter(
                    None, (belief.cell, (link.rsu.number, self._lobe(belief.pair)))
                ):
                    self._winners[context][pair] += 1
        belief.pair = pair

    def _beams(self, pair: Fine) -> tuple[Any, Any]:
        return self._rsu.beams[pair[0]], self._vehicle.beams[pair[1]]

    def _lobe(self, pair: Fine) -> tuple[int, int]:
        """The codebook pair that a fine one lies in."""
        return self._rsu.lobes[pair[0]], self._vehicle.lobes[pair[1]]

    def training(self) -> Training:
        overrides = {"channel.step_ms": self._step_ms, "cqi.period_ms": None}
        return Training(1, self.training_s, overrides)

    def run_rsu(self, rsu: Rsu) -> Process:
        pairs = [*map(self._beams, self._trained.tolist())] if self.is_training else []
        while self.is_training:
            yield rsu.tick(ms=self._step_ms)
            learn = partial(self._add_example, rsu.positions())
            reports = broadcast(rsu, pairs, learn, _TRAINING_REPORT, period_ms=self._step_ms)
            yield rsu.all_of(reports)

    def _add_example(self, positions: Positions, link: Link, report: Report) -> None:
        row = positions.row_of(link.vehicle)
        if row is not None and report.best_snr_db > self._outage_db:
            features = self._encoder.encode(positions, row, link.rsu.number, report.measured_s)
            self._seen.append((features.take(self._columns[0]), report.snr_db, report.indices))

    def fit(self) -> Model:
        if not self._seen:
            return {}
        return Learner("extra_trees", "nearness").fit_sweeps(self._seen) | {"pairs": self._trained}

    def load(self, model: Model) -> None:
        if model and not np.array_equal(model["pairs"], self._trained):
            raise InputError("its model was trained with other antennas, downtilts or `refine`")
        self._ranker = Ranker(model) if model else None
