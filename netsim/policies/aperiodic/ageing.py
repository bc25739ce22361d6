"""The default learner of `aperiodic_rl` at work on a link: planning, reviewing and exploring."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np
import simpy

from netsim.base.units import NS_PER_S
from netsim.learning.ageing import Ageing, Alignment, Review
from netsim.network.clock import Process
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Model
from netsim.policies.aperiodic.base import Aperiodic, course_of

_RANDOM_DECISIONS = 400  # before the first fit
_LEAST_EXPLORATION = 0.2
_REFIT_GROWTH = 1.5
_REVIEW_MS = 10
_CQI_MARGIN_DB = 5  # beyond the lowest and highest rate, a CQI tells nothing more


class AgeingLearner:
    """Plans each interval from the vehicle's course or, given CQIs, ends it when that pays."""

    def __init__(self, policy: Aperiodic, use_cqi: bool) -> None:
        self.policy, deployment = policy, policy.deployment
        mcs_table, cqi = deployment.mcs_table, deployment.cqi
        self.mcs_table = mcs_table
        low_db, high_db = cqi.low_db, cqi.high_db
        if len(mcs_table.rates_bps):
            low_db, high_db = mcs_table.thresholds_db[[0, -1]] + [-_CQI_MARGIN_DB, _CQI_MARGIN_DB]
        reach_m = max(site.reach_m for site in deployment.sites)
        self.model = Ageing(
            np.radians(policy.widths_deg),
            np.divide(policy.searches_ns, NS_PER_S),
            policy.intervals_s,
            (reach_m, low_db, high_db),
        )
        self.review_ms = max(cqi.period_ms, _REVIEW_MS) if use_cqi and cqi.period_ms else None
        self.decisions, self.refit_at = 0, float(_RANDOM_DECISIONS)

    def run(self, link: Link) -> Process:
        policy, model = self.policy, self.model
        last: Review | None = None
        wanted: int | None = None
        while True:
            course, exploring = course_of(link), policy.is_training and self._explores(link)
            if exploring:
                level = int(link.rng.random() * len(policy.levels))
                interval = int(link.rng.random() * len(policy.intervals_s))
            elif wanted is None:
                fresh, losses = model.values(course, link.rsu.load)
                level, interval = divmod(int((fresh[:, None] - losses).argmax()), losses.shape[1])
            else:
                level = wanted
            held, start_s, control_s = Alignment(level, *course), link.now_s, link.control_s
            report = yield link.search(policy.levels[level])
            link.use(report.best)
            if policy.is_training:
                model.note_cost(level, link.control_s - control_s)
            # A beam that reviews let live is a lucky one, so only planned intervals teach ageing.
            planned = exploring or self.review_ms is None
            length_s = float(policy.intervals_s[interval if planned else -1])
            last, wanted = yield from self._hold(link, held, start_s, length_s, planned, last)

    def _hold(
        self,
        link: Link,
        held: Alignment,
        start_s: float,
        length_s: float,
        planned: bool,
        before: Review | None,
    ) -> Generator[simpy.Event, Any, tuple[Review | None, int | None]]:
        """Keep a beam. Returns its last review, and the level that this asks to search next."""
        training, age_s, peak_db = self.policy.is_training, link.now_s - start_s, -math.inf
        review = wanted = None
        if training and planned:
            bits, data_s = link.acknowledged_bits, link.data_s
        while True:
            left_ms = max(length_s - age_s, 0) * 1000
            ends = self.review_ms is None or left_ms <= self.review_ms + 1e-6
            yield link.wait(ms=min(left_ms, self.review_ms or left_ms))
            from_s, age_s = age_s, link.now_s - start_s
            if training and planned and (sent_s := link.data_s - data_s) > 0:
                sent = link.acknowledged_bits - bits
                self.model.note_rate(
                    held, from_s, age_s, sent / sent_s / self.mcs_table.bandwidth_hz
                )
                bits, data_s = bits + sent, link.data_s
            if self.review_ms and (cqi_db := link.cqi_db) is not None:
                if training and before and not review:
                    self.model.note_gain(before, held.level, cqi_db - before.cqi_db)
                peak_db = max(peak_db, cqi_db)
                review = Review(held, age_s, cqi_db, peak_db - cqi_db)
                wanted = None if planned else self._wanted(link, review, ends)
            if ends or wanted is not None:
                return review, wanted

    def _wanted(self, link: Link, review: Review, overdue: bool) -> int | None:
        """The level to search now, if a search is due.

        With a loss that grows steadily, the mean of loss and search cost is least when the loss
        accumulated, half the present one times the beam's age, reaches the cost.
        """
        model, load = self.model, link.rsu.load
        levels_db = [review.cqi_db + gain_db for gain_db in (0, *model.gains_db(review).tolist())]
        now, *rates = self.mcs_table.smooth_bps_per_hz(levels_db).tolist()
        gains, price = [rate - now for rate in rates], 2 * load * model.mean_rate
        due = [
            overdue or gain * review.age_s > cost_s * price
            for gain, cost_s in zip(gains, model.costs_s.tolist(), strict=True)
        ]
        if not any(due):
            return None
        _, losses = model.values(course_of(link), load)
        level = int((gains - losses.min(axis=1)).argmax())
        return level if due[level] else None

    def _explores(self, link: Link) -> bool:
        self.decisions += 1
        if self.decisions >= self.refit_at:
            self.model.refit()
            self.refit_at *= _REFIT_GROWTH
        share = max(math.sqrt(_RANDOM_DECISIONS / self.decisions), _LEAST_EXPLORATION)
        return link.rng.random() < share

    def close(self, link: Link) -> None:
        """An interval cut short by a departure is left out."""

    def fit(self) -> Model:
        self.model.refit()
        return self.model.arrays()
