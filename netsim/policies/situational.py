"""Beam prediction from the positions of the receiver and the vehicles around it."""

import math
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import simpy
from pydantic import Field

from netsim.base.settings import Setting
from netsim.base.units import NS_PER_MS
from netsim.learning import estimators
from netsim.learning.beam_ranking import Experience, Ranker, Target
from netsim.learning.situation import Encoder, FeatureSet
from netsim.network.clock import Process
from netsim.network.link import Link
from netsim.network.messages import Positions
from netsim.network.policy import Model, Policy, Training
from netsim.network.rsu import Rsu


class Situational(Policy):
    """Predicts the best pairs from position reports, and confirms the likeliest with pilots."""

    needs: ClassVar[frozenset[str]] = frozenset({"positions"})
    run_time_settings: ClassVar[frozenset[str]] = frozenset(
        {"period_ms", "confirm", "drop_db", "sweep_ms"}
    )

    period_ms: float = Setting(80, "Between the predictions of one link.", ge=0.1)
    confirm: int = Setting(6, "Likeliest pairs tried with pilots; 0 for none.", ge=0, le=512)
    drop_db: float | None = Setting(
        3, "Predict at once when the CQI falls this far; null for never.", gt=0
    )
    sweep_ms: float = Setting(
        500, "Between the full searches of a link that is lost or has no position.", ge=0.1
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
    report: Annotated[int, Field(ge=1)] | Literal["all"] = Setting(
        16, "How many of the strongest pairs a sweep for learning reports."
    )
    training_s: float = Setting(240, "Simulated time of training.", gt=0, le=86_400)
    training_sweep_ms: float = Setting(200, "Between sweeps in training.", ge=1, le=60_000)

    def prepare(self) -> None:
        if self.estimator not in estimators.SHORT_NAMES or self.parameters:
            estimators.make(self.estimator, self.parameters)
        self._pairs = self.deployment.codebook.pairs()
        self._encoder = Encoder(self.deployment.sites, self.neighbours)
        self._experience = Experience()
        self._ranker: Ranker | None = None
        slot_ms = self.deployment.protocol.slot_ns / NS_PER_MS
        self._step_ms = math.ceil(self.training_sweep_ms / slot_ms) * slot_ms

    def training(self) -> Training:
        # Only the instants of the sweeps matter, so the channel is computed at no others.
        overrides = {"channel.step_ms": self._step_ms, "cqi.period_ms": None}
        return Training(1, self.training_s, overrides)

    def fit(self) -> Model:
        if not len(self._experience):
            return {}
        columns = self._encoder.columns(self.features)
        model = self._experience.fit(columns, self.target, self.estimator, self.parameters)
        return model | {"neighbours": np.array(self.neighbours)}

    def load(self, model: Model) -> None:
        if model:
            self._encoder = Encoder(self.deployment.sites, int(model["neighbours"]))
            self._ranker = Ranker(model, self._pairs)

    def run_rsu(self, rsu: Rsu) -> Process:
        while self.is_training:
            yield rsu.tick(ms=self._step_ms)
            positions = rsu.positions()
            links = [link for link in rsu.links if positions.row_of(link.vehicle) is not None]
            answers = rsu.sweep(self._pairs, self.report, links)
            yield rsu.all_of([rsu.start(self._learn(*item, positions)) for item in answers.items()])

    def _learn(self, link: Link, answer: simpy.Event, positions: Positions) -> Process:
        report = yield answer
        row = positions.row_of(link.vehicle)
        if report is not None and row is not None and report.best_snr_db > self._outage_db:
            features = self._encoder.encode(positions, row, link.rsu.number, report.measured_s)
            self._experience.add(features, report.indices, report.snr_db)

    @property
    def _outage_db(self) -> float:
        return self.deployment.ladder.outage_db

    def likeliest(self, link: Link) -> np.ndarray | None:
        """The pairs predicted for the coming period, or None without a model or a position."""
        positions = link.rsu.positions()
        row = positions.row_of(link.vehicle)
        if row is None or self._ranker is None:
            return None
        features = self._encoder.encode(positions, row, link.rsu.number, link.now_s)
        return self._ranker.best(features, self.confirm or 1)

    def run(self, link: Link) -> Process:
        searched_s, followed = -math.inf, None
        while not self.is_training:
            pairs, level_db = self.likeliest(link), link.cqi_db
            if pairs is not None:
                link.predict(pairs)
                if self.confirm or level_db is None:
                    if link.pair is not None and list(link.pair) not in pairs.tolist():
                        pairs = np.vstack([pairs, link.pair])
                    report = yield link.sweep(pairs)
                    link.use(report.best)
                    level_db = report.best_snr_db
                elif followed != (followed := pairs[0].tolist()):
                    link.use(followed)  # only on a change, so that what a search found is kept
            is_lost = pairs is None or level_db is None or level_db < self._outage_db
            if is_lost and (link.now_s - searched_s) * 1000 >= self.sweep_ms - 1e-6:
                searched_s = link.now_s
                report = yield link.search()
                link.use(report.best)
                level_db = report.best_snr_db
            wake = link.tick(ms=self.period_ms)
            if self.drop_db is not None and level_db is not None and pairs is not None:
                wake |= link.next_cqi(level_db - self.drop_db)
            yield wake
