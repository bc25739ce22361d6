"""Learned beamwidth and alignment interval."""

from typing import Literal

import numpy as np

from netsim import InputError, Link, Model, Process, Setting, Training
from netsim.policies.aperiodic.ageing import AgeingLearner
from netsim.policies.aperiodic.base import Aperiodic
from netsim.policies.aperiodic.paper import PaperLearner, PaperSettings

_PAPER_EPISODES = 2000
_EPISODES = 24


class AperiodicRl(Aperiodic):
    """Learns which beamwidth to search at, and when to search next."""

    learner: Literal["ageing", "paper", "random"] = Setting(
        "ageing", "Learn how beams age; or the paper's Q-learning; or choose at random."
    )
    use_cqi: bool = Setting(True, "Whether `ageing` reviews each interval as CQI reports come.")
    paper: PaperSettings = Setting({}, "Settings of the `paper` learner.")
    episodes: int | None = Setting(
        None, "Of training; null for 24, or 2,000 for the paper's learner.", ge=1, le=10**6
    )

    def prepare(self) -> None:
        super().prepare()
        # A Q-table that has learned nothing breaks its ties at random.
        self.agent = (
            AgeingLearner(self, self.use_cqi)
            if self.learner == "ageing"
            else PaperLearner(self, self.paper)
        )

    def run(self, link: Link) -> Process:
        return self.agent.run(link)

    def close(self, link: Link) -> None:
        if self.is_training and isinstance(self.agent, PaperLearner):
            self.agent.learn(link, None)  # `ageing` leaves out an interval that is cut short

    def training(self) -> Training | None:
        if self.learner == "random":
            return None
        episodes = self.episodes or (_PAPER_EPISODES if self.learner == "paper" else _EPISODES)
        # Many short episodes meet more kinds of traffic than a few long ones.
        return Training(episodes, duration_s=min(max(5, 4 * float(self.intervals_s[-1])), 600))

    def fit(self) -> Model:
        return {**self.agent.fit(), **self._actions()}

    def load(self, model: Model) -> None:
        for name, here in self._actions().items():
            if not np.array_equal(there := model.get(name), here):  # type: ignore[arg-type]
                raise InputError(f"its model was trained for {name} {there}, not {here}")
        self.agent.model.restore(model)

    def _actions(self) -> Model:
        """What a model's numbers mean."""
        return {
            "learner": np.array(self.learner),
            "levels": np.array(self.levels),
            "intervals_s": self.intervals_s,
        }
