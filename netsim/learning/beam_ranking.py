"""From sweep reports to a model that ranks beam pairs for a situation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from netsim.learning import estimators

Target = Literal["power", "nearness"]
Example = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, reported dB, and their pair numbers
MOST_CANDIDATES = 512
_UNREPORTED_DB = 3.0  # a pair left out of a report is taken to lie this far below its weakest


def nearness(levels_db: np.ndarray, decade_db: float) -> np.ndarray:
    """1 for the best of each row, and a tenth for every `decade_db` below it.

    Weak pairs, however they differ, are all near 0, so no split is spent on them.
    """
    return 10 ** ((levels_db - levels_db.max(axis=1, keepdims=True)) / decade_db)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` highest scores are along the last axis, best first and ties in order."""
    return (-scores).argsort(kind="stable")[..., :count]


@dataclass(frozen=True)
class Learner:
    """An estimator, and what it is taught about each pair."""

    estimator: str  # a name for `estimators.make`
    target: Target  # each pair's level in dB, or its `nearness` to the best
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the estimator's own
    decade_db: float = 10.0  # of `nearness`
    is_brisk: bool = False  # see `estimators.train`

    def fit_sweeps(self, examples: Iterable[Example]) -> dict[str, np.ndarray]:
        """`fit`, from one example for each sweep report."""
        return self.fit(*map(np.array, zip(*examples, strict=True)))

    def fit(
        self, samples: np.ndarray, levels_db: np.ndarray, pairs: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """The arrays of a `Ranker`. Pairs that were never best are left out of it.

        `pairs` numbers each of `levels_db[sample, reported]`; by default all are there, in order.
        """
        if pairs is None:
            pairs = np.broadcast_to(np.arange(levels_db.shape[1]), levels_db.shape)
        rows = np.arange(len(pairs))
        wins = np.bincount(pairs[rows, levels_db.argmax(axis=1)], minlength=pairs.max() + 1)
        count = min(int(np.count_nonzero(wins)), MOST_CANDIDATES)
        candidates = highest(wins, count)
        places = np.full(len(wins), count)  # the rest share a column that is dropped
        places[candidates] = np.arange(count)
        targets = np.zeros((len(pairs), count + 1), np.float32)
        if self.target == "power":
            targets[:] = levels_db.min(axis=1, keepdims=True) - _UNREPORTED_DB
            targets[rows[:, None], places[pairs]] = levels_db
        else:
            targets[rows[:, None], places[pairs]] = nearness(levels_db, self.decade_db)
        model = estimators.train(
            self.estimator, self.parameters, samples, targets[:, :-1], self.is_brisk
        )
        return model | {"candidates": candidates}


class Ranker:
    """Scores its `candidates`: the pairs that won in training, the most frequent winner first."""

    def __init__(self, model: Mapping[str, np.ndarray]) -> None:
        self.scores, self.candidates = estimators.predictor(model), model["candidates"]

    def best(self, samples: np.ndarray, count: int) -> np.ndarray:
        """`[sample, rank]`: the likeliest pairs, best first. Ties go to the more frequent."""
        return self.candidates.take(highest(self.scores(samples), count))
