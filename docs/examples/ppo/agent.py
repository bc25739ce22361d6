"""The trained network as a policy, in NumPy alone, and a constant action to compare it with."""

import numpy as np

from netsim import BeamAgent, InputFile


class Trained(BeamAgent):
    file: InputFile

    def prepare(self):
        super().prepare()
        with np.load(self.file) as saved:
            count = len(saved) // 2
            self.layers = [(saved[f"weights{n}"].T, saved[f"biases{n}"]) for n in range(count)]

    def act(self, seen):
        values = seen["links"]  # one inference serves all links
        for weights, biases in self.layers[:-1]:
            values = np.tanh(values @ weights + biases)
        weights, biases = self.layers[-1]
        return (values @ weights + biases).argmax(axis=1)


class Constant(BeamAgent):
    move: int = 0

    def act(self, seen):
        return np.full(len(seen["mask"]), self.move)
