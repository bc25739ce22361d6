"""The cost of one prediction in a running timeline, and the size of a 512-pair model."""

import time

import numpy as np

import netsim
from netsim.learning import estimators
from netsim.policies.situational import Situational


def cpu_us(call, repeats):
    call()
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats * 1e6


class Timed(Situational):
    """Times its own prediction, and scikit-learn's forest of the same trees on ready features."""

    def fit(self):
        samples, levels_db, pairs = map(np.array, zip(*self._seen, strict=True))
        model, table_db = super().fit(), np.zeros((len(pairs), len(self._pairs)))
        np.put_along_axis(table_db, pairs, levels_db, 1)
        return model | {"own_samples": samples, "own_levels": table_db[:, model["candidates"]]}

    def load(self, model):
        super().load(model)
        self._model, self._forest = model, None

    def close(self, link):
        if self.is_training or self.likeliest(link) is None:
            return
        samples, levels_db = self._model["own_samples"], self._model["own_levels"]
        if self._forest is None:
            self._forest = estimators.make(self.estimator, {}).fit(samples, levels_db)
        link.record(
            netsim_us=cpu_us(lambda: self.likeliest(link), 2000),
            scikit_learn_us=cpu_us(lambda: self._forest.predict(samples[:1]), 20),
        )


if __name__ == "__main__":
    paper = {"features": "ordered", "estimator": "forest"}
    policies = {"default": {}, "paper": paper}
    policies = {label: {"kind": f"{__file__}:Timed", **own} for label, own in policies.items()}
    values = {"policies": policies, "duration_s": 3, "replications": 1}
    records = netsim.run("urban_canyon", overrides=values, jobs=1).records
    costs = records.groupby("policy")[["netsim_us", "scikit_learn_us"]].median()
    print(costs.assign(ratio=costs["scikit_learn_us"] / costs["netsim_us"]).round(1))

    # The worst case: each of 512 pairs is kept, and trees may grow until a leaf is one sample.
    rng, full = np.random.default_rng(0), {"min_samples_leaf": 1, "max_features": 1}
    model = estimators.train("extra_trees", full, rng.random((5000, 19)), rng.random((5000, 512)))
    print(f"512 pairs: {sum(array.nbytes for array in model.values()) / 1e6:.1f} MB")
