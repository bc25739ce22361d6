"""From sweep reports to a model that ranks beam pairs for a situation."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from netsim.learning import estimators

Target = Literal["power", "nearness"]
MOST_CANDIDATES = 512
_UNREPORTED_DB = 3.0  # a pair left out of a report is taken to lie this far below its weakest
_NEARNESS_DB = 10.0


def nearness(levels_db: np.ndarray) -> np.ndarray:
    """Each level as a ratio to the best in its row: weak pairs, however they differ, are all 0."""
    return 10 ** ((levels_db - levels_db.max(axis=1, keepdims=True)) / _NEARNESS_DB)


class Experience:
    """Situations, each with the report of a sweep made in it."""

    def __init__(self) -> None:
        self._rows: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, features: np.ndarray, pairs: np.ndarray, levels_db: np.ndarray) -> None:
        """`pairs` numbers the reported pairs; all reports have the same length."""
        self._rows.append((features, pairs.astype(np.int32), levels_db.astype(np.float32)))

    def fit(
        self, columns: np.ndarray, target: Target, estimator: str, parameters: Mapping[str, Any]
    ) -> dict[str, np.ndarray]:
        """The arrays of a `Ranker`. Pairs that were never best are left out of it."""
        features, pairs, levels_db = map(np.array, zip(*self._rows, strict=True))
        rows = np.arange(len(pairs))
        wins = np.bincount(pairs[rows, levels_db.argmax(axis=1)], minlength=pairs.max() + 1)
        candidates = np.argsort(-wins, kind="stable")[
            : min(np.count_nonzero(wins), MOST_CANDIDATES)
        ]
        places = np.full(len(wins), len(candidates))  # the rest share a column that is dropped
        places[candidates] = np.arange(len(candidates))
        targets = np.zeros((len(pairs), len(candidates) + 1), np.float32)
        if target == "power":
            targets[:] = levels_db.min(axis=1, keepdims=True) - _UNREPORTED_DB
        targets[rows[:, None], places[pairs]] = (
            levels_db if target == "power" else nearness(levels_db)
        )
        model = estimators.train(estimator, parameters, features[:, columns], targets[:, :-1])
        return model | {"columns": columns, "candidates": candidates}


class Ranker:
    """Ranks `pairs`, the rows that the numbers given to `Experience.add` stand for."""

    def __init__(self, model: Mapping[str, np.ndarray], pairs: np.ndarray) -> None:
        self._predict = estimators.predictor(model)
        self._columns, self._pairs = model["columns"][None], pairs[model["candidates"]]

    def best(self, features: np.ndarray, count: int) -> np.ndarray:
        """The likeliest pairs, best first. Of equals, the one that won more often in training."""
        scores = self._predict(features.take(self._columns))[0]
        return self._pairs.take((-scores).argsort(kind="stable")[:count], axis=0)
