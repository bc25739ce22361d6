"""The beamwidth paper's learner: its Algorithm 1, deciding once per alignment."""

import math
from itertools import product
from typing import NamedTuple

from netsim import Link, Model, Process, Setting
from netsim.base.settings import Settings
from netsim.base.units import KMH_PER_MPS
from netsim.learning.ageing import Motion
from netsim.learning.q_table import QTable, State
from netsim.policies.aperiodic.base import UNKNOWN, Aperiodic, motion_of

_BINS_ALONG_THE_REACH = 80  # 25 m on the paper's road
_SPEED_BIN_KMH = 10
_NO_POSITION = -1, 0


class PaperSettings(Settings):
    """The paper's learner; the defaults are its Table 1."""

    beta: float = Setting(0.7, "The weight of the future in the reward.", ge=0, le=1)
    learning_rate: float = Setting(0.99, "α of the Q-learning update.", gt=0, le=1)
    discount: float = Setting(0.01, "γ of the Q-learning update.", ge=0, le=1)
    exploration: float = Setting(0.1, "The share of random actions in training.", ge=0, le=1)


def reward(beta: float, past_bits: int, bits: int, length_s: float, left_s: float) -> float:
    """Equation 11, with the future taken to go on at this interval's mean rate."""
    return (1 - beta) * (past_bits + bits) + beta * bits / length_s * left_s


class _Step(NamedTuple):
    state: State  # in which the action was chosen
    action: int  # its index in `PaperLearner.actions`
    start_s: float  # when it was chosen
    past_bits: int  # delivered on the trip until then
    left_s: float  # of the trip, from the step's start


class PaperLearner:
    """A Q-table over speed and distance along the road."""

    def __init__(self, policy: Aperiodic, settings: PaperSettings) -> None:
        self.policy, self.settings = policy, settings
        self.actions = list(product(policy.levels, policy.intervals_s.tolist()))
        self.model = QTable(len(self.actions), settings.learning_rate, settings.discount)
        self.steps: dict[Link, _Step] = {}

    def run(self, link: Link) -> Process:
        training, reach_m = self.policy.is_training, link.rsu.site.reach_m
        while True:
            motion = motion_of(link)
            state = _state(motion, reach_m)
            if training:
                bits = self.learn(link, state)
            if training and link.rng.random() < self.settings.exploration:
                action = int(link.rng.random() * len(self.actions))
            else:
                action = self.model.best(state, link.rng.random())
            level, interval_s = self.actions[action]
            if training:
                left_s = _left_s(motion, reach_m)
                self.steps[link] = _Step(state, action, link.now_s, bits, left_s)
            report = yield link.search(level)
            link.use(report.best)
            yield link.tick(ms=1000 * interval_s)

    def fit(self) -> Model:
        return self.model.arrays()

    def learn(self, link: Link, after: State | None) -> int:
        """Score the step just ended; `after` is None at the trip's end. Returns the bits so far."""
        bits, step = link.acknowledged_bits, self.steps.pop(link, None)
        if step is not None and (length_s := link.now_s - step.start_s) > 0:
            left_s = max(step.left_s - length_s, 0)
            new_bits = bits - step.past_bits
            earned = reward(self.settings.beta, step.past_bits, new_bits, length_s, left_s)
            self.model.update(step.state, step.action, earned, after)
        return bits


def _state(motion: Motion, reach_m: float) -> State:
    if motion is UNKNOWN:
        return _NO_POSITION
    place = math.floor(motion.along_m / (2 * reach_m) * _BINS_ALONG_THE_REACH)
    return round(motion.speed_mps * KMH_PER_MPS / _SPEED_BIN_KMH), place


def _left_s(motion: Motion, reach_m: float) -> float:
    """The time until the vehicle leaves the RSU's reach, at 1 m/s or more; 0 if that is unknown."""
    if motion is UNKNOWN:
        return 0
    exit_m = math.sqrt(max(reach_m**2 - motion.across_m**2, 0))
    return (exit_m - motion.along_m) / max(motion.speed_mps, 1)
