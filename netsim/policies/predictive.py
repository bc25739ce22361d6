"""3GPP's beam prediction as a policy: measure Set B, predict Set A, and confirm the likeliest."""

from collections import deque
from itertools import count
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from netsim import InputError, Link, Model, Policy, Process, Rsu, Setting, Training, Vehicle
from netsim.learning import estimators, set_predictors
from netsim.learning.beam_ranking import highest
from netsim.learning.beam_sets import BeamSets, Layout, TaskSettings, ssb_pairs, step_ms, windows
from netsim.learning.live_models import model_name
from netsim.policies.toolkit import with_current
from netsim.radio.phy.cqi import quantised_db

_SPATIAL_STEP_MS = 200  # between training sweeps; closer ones would teach little more
_SCORED = 4  # the most beams that a 3GPP report of predictions holds


class Predictive(Policy, TaskSettings):
    """Measures a few beams (Set B), and has a model predict the best of all (Set A)."""

    run_time_settings = frozenset({"confirm"})

    estimator: Annotated[str | None, BeforeValidator(model_name)] = Setting(
        set_predictors.DEFAULT,
        "A name as for situational; in Python also a model or a function; null for the best of "
        "Set B.",
    )
    parameters: dict[str, Any] = Setting({}, "The estimator's own, such as n_estimators.")
    confirm: int = Setting(2, "Likeliest choices tried with pilots; 0 for none.", ge=0, le=512)
    training_sweeps: int = Setting(1200, "Sweeps of both sets to learn from.", ge=1, le=100_000)

    def prepare(self) -> None:
        deployment = self.deployment
        self._sets = sets = BeamSets(self, Layout.of(deployment))
        narrow = deployment.codebook.pairs()
        self._pairs_a = narrow[sets.pairs_a]
        self._pairs_b = (ssb_pairs(deployment) if sets.is_ssb else narrow)[sets.pairs_b]
        self._bursts = 0  # from one report of SSBs to the next, or 0 if it sends its own pilots
        if sets.is_ssb and deployment.protocol.airtime != "per_rsu":
            raise InputError("set_b: SSBs need `protocol.airtime: per_rsu`")
        if self.is_training:
            self._pairs_b = np.vstack([self._pairs_b, self._pairs_a])
        elif sets.is_ssb:
            bursts = self.period_ms / deployment.cell.ssb_period_ms
            if not bursts.is_integer():
                raise InputError("period_ms must be a multiple of cell.ssb_period_ms")
            self._bursts, vars(self)["needs"] = int(bursts), frozenset({"shared_airtime", "ssb"})
        step = step_ms(self) if sets.is_temporal else _SPATIAL_STEP_MS
        self._step_ms = deployment.protocol.whole_slots_ms(step)
        self._seen: list[tuple[int, float, np.ndarray]] = []  # link, time and levels
        self._links = count()
        self._predict = set_predictors.best_of_set_b(sets)
        given = set_predictors.ready_model(self.estimator) if self.estimator else None
        self._learns = self.estimator is not None and given is None
        if self.parameters and not self._learns:
            raise InputError("parameters are for an estimator that is still to be fitted")
        if given is not None:
            self._predict = set_predictors.as_given(sets, given)
        elif self.estimator and (self.estimator not in estimators.SHORT_NAMES or self.parameters):
            estimators.check(self.estimator, self.parameters)

    def training(self) -> Training | None:
        # Only the instants of the sweeps matter, so the channel is computed at no others.
        overrides = {"channel.step_ms": self._step_ms, "cqi.period_ms": None}
        duration_s = self.training_sweeps * self._step_ms / 1000
        return Training(1, duration_s, overrides) if self._learns else None

    def fit(self) -> Model:
        sets, rows = self._sets, np.empty(0)
        if self._seen:
            links, times_s, levels_db = map(np.array, zip(*self._seen, strict=True))
            set_b_db, set_a_db = np.hsplit(levels_db, [len(sets.pairs_b)])
            rows = windows(links, times_s, sets.offsets_ms)
            is_heard = np.ptp(set_a_db, axis=1) > 0
            rows = rows[(rows >= 0).all(axis=1) & is_heard[rows[:, self.history :]].all(axis=1)]
        if not len(rows) or self.estimator is None:
            raise InputError("no vehicle gave an example to learn from; raise training_sweeps")
        examples = sets.examples(rows, set_b_db, set_a_db)
        return set_predictors.fit(sets, self.estimator, self.parameters, *examples)

    def load(self, model: Model) -> None:
        self._predict = set_predictors.fitted(self._sets, model)

    def run_rsu(self, rsu: Rsu) -> Process:
        """One broadcast of Set B serves all vehicles."""
        period_ms = self._step_ms if self.is_training else self.period_ms
        while not self._bursts:
            sent = rsu.sweep(self._pairs_b, 0, period_ms=period_ms)
            yield rsu.all_of([*sent.values(), rsu.tick(ms=period_ms)])

    def run_vehicle(self, vehicle: Vehicle) -> Process:
        for burst in count():
            if self._bursts:
                snr_db = yield vehicle.next_ssbs()
                if burst % self._bursts == 0:
                    self._report(vehicle, vehicle.now_s, snr_db.T.ravel())
            elif np.array_equal((heard := (yield vehicle.next_pilots())).swept, self._pairs_b):
                self._report(vehicle, heard.measured_s, heard.snr_db)

    def _report(self, vehicle: Vehicle, measured_s: float, snr_db: np.ndarray) -> None:
        """Send the quantised levels. Their order is agreed, so they need no beam numbers."""
        deployment, protocol = self.deployment, self.deployment.protocol
        snr_db = snr_db if self.is_training else self._sets.report(snr_db)
        levels_db = quantised_db(deployment.cqi.grid, snr_db) + deployment.radio.noise_dbm
        bits = len(levels_db) * deployment.cqi.value_bits
        if deployment.control == "nr":  # each further report has a header too
            bits += (len(levels_db) - 1) // protocol.beams_per_report * protocol.header_bits
        vehicle.send((measured_s, levels_db.astype(np.float32)), bits=bits)

    def run(self, link: Link) -> Process:
        number, last_s = next(self._links), -np.inf
        history: deque[np.ndarray] = deque(maxlen=self.history)
        while True:
            measured_s, levels_db = yield link.receive()
            if measured_s <= last_s:
                continue  # it was lost at first, and a newer one has passed it
            if self.is_training:
                self._seen.append((number, last_s := measured_s, levels_db))
                continue
            # At the start, and after a gap, this report stands in for those that are missing.
            periods = min((measured_s - last_s) * 1000 / self.period_ms, self.history)
            is_first, last_s = not history, measured_s
            history.extend([levels_db] * max(round(periods), 1))
            scores = self._predict(np.concatenate(history)[None]).scores[0]
            ranked = highest(scores, max(self.confirm, _SCORED))
            if is_first and self.ahead_ms[0]:
                link.start(self._follow(link, ranked[0], link.now_s))
            for choices, ahead_ms in zip(ranked, self.ahead_ms, strict=True):
                link.start(self._follow(link, choices, measured_s + ahead_ms / 1000))

    def _follow(self, link: Link, ranked: np.ndarray, at_s: float) -> Process:
        """At its instant, use a prediction or the best of the pilots that it calls for."""
        if at_s > link.now_s:
            yield link.wait(ms=(at_s - link.now_s) * 1000)
        if self._sets.choices == len(self._pairs_a):
            link.predict(self._pairs_a[ranked])
        tried = self._pairs_a[self._sets.tried(ranked, self.confirm)]
        if len(tried):
            pairs = with_current(link, tried)
            if np.array_equal(pairs, self._pairs_b):  # the vehicle would take it for Set B
                pairs = np.vstack([self._pairs_b, self._pairs_b[:1]])
            link.use((yield link.sweep(pairs)).best)
        elif (pair := tuple(self._pairs_a[ranked[0]].tolist())) != link.pair:
            link.use(pair)
