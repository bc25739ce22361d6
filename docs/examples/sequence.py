"""A neural network predicts the next narrow beams from the recent levels of a few wide ones."""

from collections import deque

import numpy as np

from netsim import Link, Model, Policy, Process, Setting, Training


class Sequence(Policy):
    """Predicts one period ahead, pays for the inference, and confirms with a short sweep."""

    run_time_settings = frozenset({"probes", "inference_ms"})

    period_ms: float = Setting(60, "Between measurements, and how far ahead it predicts.", gt=0)
    history: int = Setting(3, "Measurements that a prediction sees.", ge=1)
    probes: int = Setting(6, "Predicted pairs that a sweep confirms.", ge=1)
    inference_ms: float = Setting(5, "The time that a prediction takes.", ge=0)

    def prepare(self) -> None:
        codebook = self.deployment.codebook
        self.narrow, self.wide = codebook.pairs(), codebook.pairs(codebook.levels - 1)
        self.inputs, self.labels = [], []

    def run(self, link: Link) -> Process:
        recent, likely, features = deque(maxlen=self.history), self.narrow, None
        while True:
            due_s = link.now_s + self.period_ms / 1000
            report = yield link.sweep(likely)
            link.use(report.best)
            if self.is_training and features is not None:
                self.inputs.append(features)
                self.labels.append(report.indices[0])

            report = yield link.sweep(self.wide, report="all")
            recent.append((report.snr_db - report.best_snr_db) / 10 + 1)
            if len(recent) == self.history:
                features = np.concatenate(recent)
            if not self.is_training and features is not None:
                yield link.wait(ms=self.inference_ms)
                likely = self.narrow[np.argsort(-self.scores(features))[: self.probes]]
                link.predict(likely, at_s=max(due_s, link.now_s))
                likely = np.vstack([likely, link.pair])
            yield link.tick(ms=self.period_ms)

    def training(self) -> Training:
        return Training(episodes=4, duration_s=30, overrides={"channel.step_ms": 20})

    def fit(self) -> Model:
        from sklearn.neural_network import MLPClassifier

        network = MLPClassifier([64], learning_rate_init=0.005, random_state=0)
        inputs, labels = np.array(self.inputs, np.float32), np.array(self.labels)
        for _ in range(30):
            network.partial_fit(inputs, labels, classes=np.arange(len(self.narrow)))
        (w1, w2), (b1, b2) = network.coefs_, network.intercepts_
        return {"w1": w1, "b1": b1, "w2": w2, "b2": b2}

    def load(self, model: Model) -> None:
        self.weights = model

    def scores(self, features: np.ndarray) -> np.ndarray:
        hidden = np.maximum(features @ self.weights["w1"] + self.weights["b1"], 0)
        return hidden @ self.weights["w2"] + self.weights["b2"]
