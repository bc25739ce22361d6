"""The default learner of `aperiodic_rl` on a link: it plans, checks the CQI and explores."""

import math

import numpy as np

from netsim import Link, Model, Process
from netsim.base.units import NS_PER_S
from netsim.learning.ageing import AgeingModel, BeamStatus, Motion
from netsim.policies.aperiodic.base import Aperiodic, motion_of

_RANDOM_DECISIONS = 400  # before the first fit
_LEAST_EXPLORATION = 0.2
_REFIT_GROWTH = 1.5
_REVIEW_MS = 10
_STEADY_DB = 1  # a CQI this close to its peak has not fallen
_SPARE_DB = 5  # beyond the lowest and highest rate, a CQI tells nothing more


class AgeingLearner:
    """Plans each interval from the vehicle's motion or, given CQIs, ends it when that pays."""

    def __init__(self, policy: Aperiodic, use_cqi: bool) -> None:
        self.policy, deployment = policy, policy.deployment
        self.mcs_table, cqi = deployment.mcs_table, deployment.cqi
        low_db, high_db = cqi.low_db, cqi.high_db
        if len(self.mcs_table.rates_bps):
            low_db, high_db = self.mcs_table.thresholds_db[[0, -1]] + [-_SPARE_DB, _SPARE_DB]
        reach_m = max(site.reach_m for site in deployment.sites)
        self.model = AgeingModel(
            np.radians(policy.widths_deg),
            np.divide(policy.searches_ns, NS_PER_S),
            policy.intervals_s,
            (reach_m, low_db, high_db),
        )
        self.review_ms = max(cqi.period_ms, _REVIEW_MS) if use_cqi and cqi.period_ms else None
        self._doubt_db = 2 * deployment.protocol.gain_error_db * (deployment.control == "nr")
        self.decisions, self.refit_at = 0, float(_RANDOM_DECISIONS)

    def run(self, link: Link) -> Process:
        policy, model = self.policy, self.model
        last: BeamStatus | None = None
        wanted: int | None = None
        while True:
            motion, exploring = motion_of(link), policy.is_training and self._explores(link)
            if exploring:
                level = int(link.rng.random() * len(policy.levels))
                interval = int(link.rng.random() * len(policy.intervals_s))
            elif wanted is None:
                fresh, losses = model.values(motion, link.rsu.load)
                level, interval = divmod(int((fresh[:, None] - losses).argmax()), losses.shape[1])
            else:
                level = wanted
            # Ending bad beams early biases the survivors, so only planned intervals teach ageing.
            plan = interval if exploring or self.review_ms is None else None
            last, wanted = yield from self._search_and_hold(link, level, motion, plan, last)

    def _search_and_hold(
        self, link: Link, level: int, motion: Motion, plan: int | None, before: BeamStatus | None
    ) -> Process:
        """Keep the beam for the interval numbered `plan`; with None, until a search pays.

        Returns its last `BeamStatus` and the level to search next. Either may be None.
        """
        policy, training, planned = self.policy, self.policy.is_training, plan is not None
        start_s, control_s = link.now_s, link.control_s
        link.use((yield link.search(policy.levels[level])).best)
        if training:
            self.model.note_cost(level, link.control_s - control_s)
        length_s = float(policy.intervals_s[-1 if plan is None else plan])
        age_s, peak_db = link.now_s - start_s, -math.inf
        status = wanted = error_db = None
        if training and planned:
            bits, data_s = link.acknowledged_bits, link.data_s
        while True:
            left_ms = max(length_s - age_s, 0) * 1000
            ends = self.review_ms is None or left_ms <= self.review_ms + 1e-6
            yield link.wait(ms=min(left_ms, self.review_ms or left_ms))
            from_s, age_s = age_s, link.now_s - start_s
            if training and planned and (sent_s := link.data_s - data_s) > 0:
                sent = link.acknowledged_bits - bits
                rate = sent / sent_s / self.mcs_table.bandwidth_hz
                self.model.note_rate(level, motion, (from_s, age_s), rate)
                bits, data_s = bits + sent, link.data_s
            if self.review_ms and (cqi_db := link.cqi_db) is not None:
                if training and before and not status:
                    self.model.note_gain(before, level, cqi_db - before.cqi_db)
                peak_db = max(peak_db, cqi_db)
                status = BeamStatus(level, motion, age_s, cqi_db, peak_db - cqi_db)
                if not planned:
                    gains_db = self.model.gains_db(status)
                    if error_db is None:
                        # The search just made has nothing to add. If the model thinks so, the
                        # beam reads low by its lasting error, and that would recur without end.
                        error_db = min(max(gains_db[level], 0), self._doubt_db)
                    if cqi_db >= peak_db - _STEADY_DB and cqi_db > self.mcs_table.outage_db:
                        gains_db = gains_db - error_db
                    wanted = self._level_due(link, status, gains_db, ends)
            if ends or wanted is not None:
                return status, wanted

    def _level_due(
        self, link: Link, status: BeamStatus, gains_db: np.ndarray, overdue: bool
    ) -> int | None:
        """The level to search now, if a search is due.

        With a loss that grows steadily, the mean of loss and search cost is least when the loss
        accumulated, half the present one times the beam's age, reaches the cost.
        """
        model, load = self.model, link.rsu.load
        levels_db = [status.cqi_db + gain_db for gain_db in (0, *gains_db.tolist())]
        now, *rates = self.mcs_table.smooth_bps_per_hz(levels_db).tolist()
        gains, price = [rate - now for rate in rates], 2 * load * model.mean_rate
        due = [
            overdue or gain * status.age_s > cost_s * price
            for gain, cost_s in zip(gains, model.costs_s.tolist(), strict=True)
        ]
        if not any(due):
            return None
        _, losses = model.values(motion_of(link), load)
        level = int((gains - losses.min(axis=1)).argmax())
        return level if due[level] else None

    def _explores(self, link: Link) -> bool:
        self.decisions += 1
        if self.decisions >= self.refit_at:
            self.model.refit()
            self.refit_at *= _REFIT_GROWTH
        share = max(math.sqrt(_RANDOM_DECISIONS / self.decisions), _LEAST_EXPLORATION)
        return link.rng.random() < share

    def fit(self) -> Model:
        self.model.refit()
        return self.model.arrays()
