"""Beam prediction from the positions of the receiver and the vehicles around it."""

import math
from collections import deque
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from netsim import (
    Foresight,
    InputError,
    Link,
    Model,
    Policy,
    Positions,
    Process,
    Report,
    Rsu,
    Setting,
    Surroundings,
    Training,
)
from netsim.learning import estimators
from netsim.learning.beam_ranking import Example, Learner, Ranker, Target
from netsim.learning.situation import Encoder, FeatureSet
from netsim.policies.toolkit import HierarchicalSearch, broadcast, cqi_drop, with_current

MOST_REPORTED = 4096
_WARN_MS = 500
_NO_POSITION_MS = 200  # between the searches for a vehicle that reports no position

# Learning in service.
_FIRST_FIT = 20  # reports; each later fit comes when their number has grown by half
_REMEMBERED = 20_000  # reports
_GOOD_DB = 1.0  # a prediction is good if it holds a pair this near to the best
_JUDGED = 30  # predictions judged before the sweeps' period is doubled or halved
_LONGEST = 32  # times the first period


class Situational(Policy):
    """Predicts the best pairs from position reports, and confirms the likeliest with pilots."""

    run_time_settings = frozenset(
        {"period_ms", "confirm", "drop_db", "sweep_ms", "trust_pct", "warn_ms"}
    )

    period_ms: float = Setting(80, "Between the predictions of one link.", ge=0.1)
    confirm: int = Setting(6, "Likeliest pairs tried with pilots; 0 for none.", ge=0, le=512)
    drop_db: float | None = Setting(
        2, "Predict at once when the CQI falls this far; null for never.", gt=0
    )
    sweep_ms: float = Setting(
        500, "Between the full searches of a link that is lost or has no prediction.", ge=0.1
    )
    features: FeatureSet = Setting(
        "geometric",
        "The receiver alone, the paper's ordered lists, or what blocks the direct line.",
    )
    neighbours: int = Setting(4, "Vehicles in each of the four ordered lists.", ge=1, le=32)
    estimator: str = Setting(
        "extra_trees",
        f"{', '.join(estimators.SHORT_NAMES)}, or a scikit-learn class such as Ridge.",
    )
    parameters: dict[str, Any] = Setting({}, "The estimator's own, such as n_estimators.")
    target: Target = Setting("nearness", "Learn each pair's dB, or its ratio to the best pair.")
    learning: Literal["before", "in_service"] = Setting(
        "before", "Train on other seeds first, or start with no model and learn during the run."
    )
    report: Annotated[int, Field(ge=1, le=MOST_REPORTED)] | Literal["all"] = Setting(
        16, "How many of the strongest pairs a sweep for learning reports."
    )
    learning_sweep_ms: float = Setting(
        200, "Between sweeps for learning; in service, at first.", ge=1, le=60_000
    )
    training_s: float = Setting(240, "Simulated time of training.", gt=0, le=86_400)
    trust_pct: float = Setting(
        85, "In service, sweep less while this share of predictions is good.", ge=0, le=100
    )
    sensors: list[str] = Setting([], "The scenario's cameras and radars that it also reads.")
    warn_ms: float | None = Setting(
        None,
        "How far ahead it predicts blockages; 0 for not at all. Null is 500 with sensors, else 0.",
        ge=0,
        le=3000,
    )

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset({"positions", *self.sensors})

    def prepare(self) -> None:
        if self.estimator not in estimators.SHORT_NAMES or self.parameters:
            estimators.check(self.estimator, self.parameters)
        codebook = self.deployment.codebook
        self._pairs = codebook.pairs()
        self._search = HierarchicalSearch(codebook, None) if codebook.levels > 1 else None
        if len(self._pairs) > MOST_REPORTED and self.report == "all":
            raise InputError(
                f"report: {len(self._pairs)} pairs are too many to learn from in full; "
                f"ask for the strongest {MOST_REPORTED} or fewer"
            )
        self._outage_db = self.deployment.mcs_table.outage_db
        self._encoder = Encoder(self.deployment.sites, self.neighbours)
        self._columns = self._encoder.columns(self.features)[None]
        self._ranker: Ranker | None = None
        self._in_service = self.learning == "in_service"
        self._seen: deque[Example] = deque(maxlen=_REMEMBERED if self._in_service else None)
        self._until_fit = _FIRST_FIT
        self._searched_s: dict[Link, float] = {}
        self._surroundings: dict[int, Surroundings] = {}
        self._step_ms = self.deployment.protocol.whole_slots_ms(self.learning_sweep_ms)

    def training(self) -> Training | None:
        # Only the instants of the sweeps matter, so the channel is computed at no others.
        overrides = {"channel.step_ms": self._step_ms, "cqi.period_ms": None}
        return None if self._in_service else Training(1, self.training_s, overrides)

    def fit(self) -> Model:
        if not self._seen:
            return {}  # no vehicle is connected, and every link will search
        model = Learner(self.estimator, self.target, self.parameters).fit_sweeps(self._seen)
        return model | {"neighbours": np.array(self._encoder.neighbours), "columns": self._columns}

    def load(self, model: Model) -> None:
        if model:
            self._encoder = Encoder(self.deployment.sites, int(model["neighbours"]))
            self._columns, self._ranker = model["columns"], Ranker(model)

    def likeliest(self, link: Link) -> np.ndarray | None:
        """The pairs predicted for now, best first, or None without a model or a position."""
        sample = self._sample(link, self._around(link.rsu).positions(), link.now_s)
        if sample is None or self._ranker is None:
            return None
        return self._pairs.take(self._ranker.best(sample, self.confirm or 1)[0], axis=0)

    def _around(self, rsu: Rsu) -> Surroundings:
        known = self._surroundings.get(rsu.number)
        if known is None or known.rsu is not rsu:  # each episode of training has its own
            known = self._surroundings[rsu.number] = Surroundings(rsu, self.sensors)
        return known

    def _sample(self, link: Link, positions: Positions, time_s: float) -> np.ndarray | None:
        row = positions.row_of(link.vehicle)
        if row is None:
            return None
        return self._encoder.encode(positions, row, link.rsu.number, time_s).take(self._columns)

    def run(self, link: Link) -> Process:
        followed = None
        while not self.is_training:
            pairs, cqi_db = self.likeliest(link), link.cqi_db
            if pairs is None and link.pair and self._search and link.position() is None:
                yield from self._search_without_position(link, self._search)
                continue
            level_db = None if cqi_db is None else cqi_db + link.interference_db
            if pairs is not None:
                link.predict(pairs)
                if self.confirm or level_db is None:
                    report = yield link.sweep(with_current(link, pairs))
                    link.use(report.best)
                    level_db = report.best_snr_db
                elif followed != (followed := pairs[0].tolist()):
                    link.use(followed)  # only on a change, so that what a search found is kept
            is_lost = pairs is None or level_db is None or level_db < self._outage_db
            since_ms = (link.now_s - self._searched_s.get(link, -math.inf)) * 1000
            if is_lost and since_ms >= self.sweep_ms - 1e-6:
                self._searched_s[link] = link.now_s
                report = yield link.search()
                link.use(report.best)
                level_db = report.best_snr_db
            wake = link.tick(ms=min(self.period_ms, self.sweep_ms))
            if self.drop_db is not None and level_db is not None and pairs is not None:
                wake |= cqi_drop(link, level_db, self.drop_db)
            held = link.pair
            yield wake
            if link.pair != held:  # a recovery has put the link on an SSB's wide pair
                followed = None

    def _search_without_position(self, link: Link, search: HierarchicalSearch) -> Process:
        """One round of `hierarchical`, for a vehicle that reports no position."""
        report = yield from search.search(link)
        link.use(report.best)
        wake = link.tick(ms=min(_NO_POSITION_MS, self.sweep_ms))
        yield wake | cqi_drop(link, report.best_snr_db, self.drop_db or math.inf)

    def close(self, link: Link) -> None:
        self._searched_s.pop(link, None)

    def run_rsu(self, rsu: Rsu) -> Process:
        """Its sensors and warnings, and the broadcast sweeps that it learns from."""
        around = self._around(rsu)
        for sensor in dict.fromkeys(self.sensors):
            rsu.start(around.follow(sensor))
        warn_ms = _WARN_MS * bool(self.sensors) if self.warn_ms is None else self.warn_ms
        if warn_ms and not self.is_training:
            rsu.start(around.warn(Foresight(self.deployment, rsu.number), warn_ms))
        periods, hits = 1, list[bool]()
        while self.is_training or self._in_service:
            yield rsu.tick(ms=(period_ms := periods * self._step_ms))
            learn = partial(self._learn, around.positions(), hits)
            yield rsu.all_of(broadcast(rsu, self._pairs, learn, self.report, period_ms=period_ms))
            if len(hits) >= _JUDGED:
                is_trusted = 100 * np.mean(hits) >= self.trust_pct
                periods = min(2 * periods, _LONGEST) if is_trusted else max(periods // 2, 1)
                hits.clear()
            if self._in_service and self._until_fit <= 0:
                self.load(self.fit())
                self._until_fit = len(self._seen) // 2

    def _learn(self, positions: Positions, hits: list[bool], link: Link, report: Report) -> None:
        if self._in_service and link.is_open:
            link.use(report.best)
            self._searched_s[link] = report.measured_s
        sample = self._sample(link, positions, report.measured_s)
        if sample is not None and report.best_snr_db > self._outage_db:
            if self._ranker is not None:
                good = report.indices[report.snr_db >= report.best_snr_db - _GOOD_DB]
                hits.append(bool(np.isin(self._ranker.best(sample, self.confirm or 1), good).any()))
            self._seen.append((sample[0], report.snr_db.astype(np.float32), report.indices))
            self._until_fit -= 1
