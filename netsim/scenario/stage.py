"""From a scenario's settings to the objects that a timeline is built from."""

import numpy as np

from netsim.base.seeds import derive
from netsim.network.guard import call
from netsim.network.policy import Deployment, Model, Policy
from netsim.network.setup import Entrant, Setup
from netsim.radio.codebook import Codebook
from netsim.scenario.schema import Scenario
from netsim.world.mobility import Extent
from netsim.world.sites import World


def run_seed(scenario: Scenario, replication: int) -> int:
    """The seed of one evaluation. Sweep points share it: common random numbers."""
    return derive(scenario.seed, "evaluation", replication)


def training_seed(scenario: Scenario, episode: int) -> int:
    """The seed of one training episode, from a family that no evaluation draws on."""
    return derive(scenario.training.seed, "training", episode)


class Stage:
    """What all replications of one scenario share: the map, the codebook and the rates."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._buildings = scenario.buildings.build(scenario.mobility)
        self.deployment = Deployment(
            list(scenario.rsus),
            list(self._buildings),
            Codebook(scenario.rsu_antenna, scenario.vehicle_antenna),
            scenario.radio,
            scenario.protocol,
            scenario.cqi,
            scenario.rate.ladder(scenario.radio),
        )

    def world(self, seed: int, episode: int = 0) -> World:
        scenario = self.scenario
        circles_m = np.array([site.circle_m for site in scenario.rsus])
        extent = Extent(scenario.whole_slots_ns(scenario.duration_s), circles_m, episode)
        tracks, kinds = scenario.mobility.tracks(seed, extent), scenario.served.kinds
        served = np.array([kinds is None or kind in kinds for kind in tracks.kinds], bool)
        heights_m = tracks.bodies_m[:, 2] + scenario.served.antenna_above_roof_m
        return World(scenario.rsus, self._buildings, tracks, served, heights_m)

    def setup(self, seed: int, *, replication: int = 0, episode: int = 0) -> Setup:
        scenario = self.scenario
        return Setup(
            seed,
            scenario.whole_slots_ns(scenario.duration_s),
            scenario.whole_slots_ns(scenario.warmup_s),
            self.world(seed, episode),
            self.deployment,
            scenario.channel,
            scenario.positions,
            scenario.traffic,
            scenario.scheduler,
            scenario.association,
            replication if scenario.mode == "shared" else None,
        )

    def enter(self, label: str, policy: Policy, model: Model | None = None) -> Entrant:
        """Tell a fresh policy object where it works, and give it its model."""
        policy.deployment = self.deployment
        call(label, policy, "in prepare", policy.prepare)
        if model is not None:
            call(label, policy, "in load", policy.load, model)
        return Entrant(label, policy)

    def entrant(self, label: str, model: Model | None = None) -> Entrant:
        """A fresh object of one of the scenario's policies, ready to run."""
        return self.enter(label, self.scenario.policies[label].make(), model)
