"""Tabular Q-learning."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

State = tuple[int, ...]


class QTable:
    """The value of each action in each state; all start at zero."""

    def __init__(self, actions: int, learning_rate: float, discount: float) -> None:
        self._learning_rate, self._discount = learning_rate, discount
        self._values: dict[State, list[float]] = defaultdict(lambda: [0.0] * actions)

    def best(self, state: State, draw: float) -> int:
        """The action of highest value. `draw`, from 0 to 1, breaks ties."""
        values = self._values[state]
        most = max(values)
        if values.count(most) == 1:
            return values.index(most)
        tied = [action for action, value in enumerate(values) if value == most]
        return tied[int(draw * len(tied))]

    def update(self, state: State, action: int, reward: float, after: State | None) -> None:
        """One step of Q-learning; `after` is None at the end of an episode."""
        future = 0.0 if after is None else max(self._values[after])
        values = self._values[state]
        values[action] += self._learning_rate * (reward + self._discount * future - values[action])

    def arrays(self) -> dict[str, np.ndarray]:
        """The states visited, and their values."""
        return {"states": np.array([*self._values]), "values": np.array([*self._values.values()])}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take up what `arrays` returned."""
        states = map(tuple, arrays["states"].tolist())
        self._values.update(zip(states, arrays["values"].tolist(), strict=True))
