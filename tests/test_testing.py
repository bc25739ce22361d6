import random

import numpy as np
import pytest

from netsim import InputError, Policy, PolicyError, Training
from netsim.policies import POLICIES
from netsim.policies.exhaustive import Exhaustive
from netsim.testing import check_policy


@pytest.mark.parametrize("name", POLICIES.built_in)
def test_every_built_in_policy_keeps_the_contract(name):
    assert check_policy(name)["outage_pct"] < 50


class Jitters(Policy):
    def run(self, link):
        while True:
            link.use((yield link.sweep(link.codebook.pairs())).best)
            yield link.wait(ms=50 + 50 * self.draw(link))

    def draw(self, link):
        return link.rng.random()


def test_a_class_that_draws_from_its_link_passes_and_meets_handovers():
    assert check_policy(Jitters)["handovers"] > 0


class Unseeded(Jitters):
    def draw(self, link):
        return random.random()


class SeedsTheModule(Unseeded):
    def prepare(self):
        random.seed(1)


class Peeks(Jitters):
    def draw(self, link):
        return link._network.mac.channel(0)["best_snr"] % 1


class FitsAtRandom(Exhaustive):
    def training(self):
        return Training()

    def fit(self):
        return {"weights": np.random.default_rng().random(3)}


class ChangesItsModel(FitsAtRandom):
    def fit(self):
        return {"weights": np.zeros(3)}

    def load(self, model):
        model["weights"] += 1


class Misspelt(Exhaustive):
    run_time_settings = frozenset({"period"})


class Idle(Policy):
    def run(self, link):
        yield link.sweep(link.codebook.pairs())


class Empty(Policy):
    def run_vehicle(self, vehicle):
        yield from ()


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (Unseeded, "different .* with the same seed"),
        (SeedsTheModule, "different .* with the same seed"),
        (Peeks, "private `_network` in Peeks.draw"),
        (FitsAtRandom, "two different 'weights'"),
        (ChangesItsModel, "in load: .*read-only"),
        (Misspelt, "Did you mean 'period_ms'"),
        (Idle, "chose no beam"),
        (Empty, "neither `run` nor `run_rsu`"),
    ],
)
def test_a_breach_is_named(policy, reason):
    with pytest.raises(PolicyError, match=reason):
        check_policy(policy)


def test_settings_are_validated():
    with pytest.raises(InputError, match="period_ms: should be greater"):
        check_policy("exhaustive", settings={"period_ms": -1})
