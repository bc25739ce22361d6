"""Learned beamwidth and alignment interval."""

import math

import numpy as np

from netsim.base.settings import Setting
from netsim.learning.ageing import Ageing, Alignment
from netsim.network.clock import Process
from netsim.network.link import Link
from netsim.network.policy import Model, Training
from netsim.policies.aperiodic import Aperiodic, course_of


class AperiodicRl(Aperiodic):
    """Learns which beamwidth to search at, and when to search next."""

    use_cqi: bool = Setting(True, "Review the interval as CQI reports come, where there are any.")
    review_ms: float = 10
    floor: float = 6

    def prepare(self) -> None:
        super().prepare()
        deployment = self.deployment
        ladder, cqi = deployment.ladder, deployment.cqi
        self.thresholds_db = ladder.rungs[:, 0]
        top_db = ladder.rungs[-1, 0] + 5 if len(ladder.rungs) else cqi.high_db
        self.model = Ageing(
            np.radians(self.widths_deg),
            self.intervals_s,
            max(site.reach_m for site in deployment.sites),
            (min(ladder.outage_db - 5, top_db - 10), top_db),
        )
        self.reviews = self.use_cqi and cqi.period_ms is not None
        self.decisions, self.refit_at = 0, 400

    def training(self) -> Training:
        return Training(episodes=24, duration_s=5)

    def fit(self) -> Model:
        self.model.refit()
        return self.model.arrays()

    def load(self, model: Model) -> None:
        self.model.restore(model)

    def rate_at(self, level_db: float) -> float:
        ladder = self.deployment.ladder
        if not len(ladder.rungs):
            return math.log2(1 + 10 ** (level_db / 10))
        rates = ladder.rungs[:, 1] / ladder.bandwidth_hz
        return float(np.interp(level_db, self.thresholds_db, rates, left=0))

    def explores(self, link: Link) -> bool:
        self.decisions += 1
        if self.decisions >= self.refit_at:
            self.model.refit()
            self.refit_at *= 1.5
        return link.rng.random() < max(0.2, (400 / self.decisions) ** 0.5)

    def run(self, link: Link) -> Process:
        model, before, wanted = self.model, None, None
        while True:
            course = course_of(link)
            fresh, losses = model.values(course, link.rsu.load)
            level, interval = divmod(int((fresh[:, None] - losses).argmax()), losses.shape[1])
            level = level if wanted is None else wanted
            exploring = self.is_training and self.explores(link)
            if exploring:
                level, interval = divmod(int(link.rng.integers(losses.size)), losses.shape[1])
            held, start_s, control_s = Alignment(level, *course), link.now_s, link.control_s
            report = yield link.search(self.levels[level])
            link.use(report.best)
            model.note_cost(level, link.control_s - control_s)
            planned = exploring or not self.reviews
            end_s = float(self.intervals_s[interval if planned else -1])
            age_s, peak_db, wanted = link.now_s - start_s, None, None
            bits, data_s = (link.acknowledged_bits, link.data_s) if self.is_training else (0, 0.0)
            while True:
                left_ms = max(end_s - age_s, 0) * 1000
                yield link.wait(ms=min(left_ms, self.review_ms) if self.reviews else left_ms)
                last_s, age_s = age_s, link.now_s - start_s
                if self.is_training and planned and (now_data_s := link.data_s) > data_s:
                    sent = link.acknowledged_bits - bits
                    rate = sent / (now_data_s - data_s) / self.deployment.ladder.bandwidth_hz
                    model.note_rate(held, last_s, age_s, rate)
                    bits, data_s = bits + sent, now_data_s
                if self.reviews and (cqi_db := link.cqi_db) is not None:
                    if peak_db is None and before and self.is_training:
                        model.note_gain(before, level, cqi_db - before[2])
                    peak_db = cqi_db if peak_db is None else max(peak_db, cqi_db)
                    before = held, age_s, cqi_db, peak_db - cqi_db
                    if not planned:
                        gains = np.array(
                            [self.rate_at(cqi_db + g) for g in model.gains(*before)]
                        ) - self.rate_at(cqi_db)
                        if gains.max() > 0 or age_s >= end_s - 1e-9:
                            _, losses = model.values(course_of(link), link.rsu.load)
                            gains -= np.maximum(
                                losses.min(axis=1),
                                self.floor * model.costs_s * link.rsu.load * model.mean_rate,
                            )
                            wanted = int(gains.argmax())
                            if gains[wanted] > 0:
                                break
                if age_s >= end_s - 1e-9:
                    break
