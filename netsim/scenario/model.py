"""From a scenario's settings to the objects that a simulation is built from."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from netsim.base.arrays import frozen
from netsim.base.seeds import derive
from netsim.network.handles.policy import LabelledPolicy, Model, Policy
from netsim.network.handles.supervision import call
from netsim.network.setup import Setup
from netsim.scenario.deploying import deploy
from netsim.scenario.schema import Scenario
from netsim.world.area import Region
from netsim.world.buildings.base import checked_buildings
from netsim.world.mobility.base import Extent, checked_tracks
from netsim.world.mobility.trips import FASTEST_MPS
from netsim.world.mounting import mounted
from netsim.world.sites import World
from netsim.world.tracks import Tracks


def run_seed(scenario: Scenario, replication: int) -> int:
    """The seed of one evaluation. Sweep points share it: common random numbers."""
    return derive(scenario.seed, "evaluation", replication)


def training_seed(scenario: Scenario, episode: int) -> int:
    """The seed of one training episode, from a family that no evaluation draws on."""
    return derive(scenario.training.seed, "training", episode)


def extent_of(scenario: Scenario, episode: int = 0, replication: int = 0) -> Extent:
    """The time and area of one training episode or one replication."""
    duration_ns = scenario.whole_slots_ns(scenario.duration_s)
    circles_m = np.array([site.circle_m for site in scenario.rsus])
    area_m = partial(_area_circle_m, scenario) if scenario.judges_service else None
    if scenario.channel.fixes_traffic:
        return Extent(duration_ns, circles_m, 0, 1, area_m)
    if episode:
        return Extent(duration_ns, circles_m, episode, None, area_m)
    episodes = max(scenario.replications, replication + 1)
    return Extent(duration_ns, circles_m, replication, episodes, area_m)


def _area_circle_m(scenario: Scenario, region: Region | None = None) -> tuple[float, ...]:
    x_m, y_m, radius_m = (region or scenario.service_area.region(scenario.mobility)).circle_m
    # A window is judged whole, even if the vehicle leaves the area within it.
    return x_m, y_m, radius_m + FASTEST_MPS * scenario.service_area.window_s


class ScenarioModel:
    """What all replications of one scenario share: the map, the codebook and the rates."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._buildings = checked_buildings(scenario.buildings, scenario.mobility)
        buildings = [
            one._replace(rings_m=tuple(map(frozen, one.rings_m))) for one in self._buildings
        ]
        mapped = scenario.buildings.build_trees(scenario.mobility)
        self._crowns_m = scenario.trees.build(mapped, scenario.mobility.road_box_m())
        self._poles_m = scenario.poles.build(self._buildings)
        self.deployment = deploy(scenario, buildings)

    def extent(self, episode: int = 0, replication: int = 0) -> Extent:
        """That of `extent_of`, but a training trace is read whole at once, for all episodes."""
        scenario, extent = self.scenario, extent_of(self.scenario, episode, replication)
        is_training = getattr(scenario.mobility, "file", "") == scenario.training.trace
        if is_training and not scenario.channel.fixes_traffic:
            return replace(extent, episodes=None)
        return extent

    def world(self, seed: int, episode: int = 0, replication: int = 0) -> World:
        """The RSUs, buildings and vehicle tracks of one replication or training episode."""
        extent = self.extent(episode, replication)
        return self.world_of(checked_tracks(self.scenario.mobility, seed, extent))

    def world_of(self, tracks: Tracks) -> World:
        """The world in which these vehicles drive."""
        scenario, kinds = self.scenario, self.scenario.served.kinds
        served = np.array([kinds is None or kind in kinds for kind in tracks.kinds], bool)
        mountings, above_roof_m = scenario.served.mountings, scenario.served.antenna_above_roof_m
        heights_m, offsets_m = mounted(tracks, mountings, above_roof_m)
        return World(
            scenario.rsus, self._buildings, tracks, served, heights_m, self._poles_m,
            self._crowns_m, antenna_offsets_m=offsets_m,
        )  # fmt: skip

    @cached_property
    def region(self) -> Region:
        """The service area."""
        return self.scenario.service_area.region(self.scenario.mobility)

    def area_tracks(self, seed: int, episode: int = 0, replication: int = 0) -> Tracks:
        """The traffic of `world`, but all of it that is in the service area, near an RSU or not."""
        scenario, circle_m = self.scenario, _area_circle_m(self.scenario, self.region)
        extent = self.extent(episode, replication)
        return scenario.mobility.tracks_within(seed, extent, circle_m)

    def setup(self, seed: int, *, replication: int = 0, episode: int = 0) -> Setup:
        """All that a simulation needs, apart from its policies."""
        scenario, world = self.scenario, self.world(seed, episode, replication)
        warmup_ns, duration_ns = map(
            scenario.whole_slots_ns, (scenario.warmup_s, scenario.duration_s)
        )
        return Setup(
            seed,
            duration_ns,
            warmup_ns,
            world,
            world.tracks.vehicle_ns(scenario.served.kinds, warmup_ns, duration_ns),
            self.deployment,
            scenario.channel,
            scenario.positions,
            scenario.all_sensors,
            scenario.flows,
            scenario.scheduler,
            scenario.association,
            replication if scenario.mode == "shared" else None,
        )

    def prepare_policy(
        self, label: str, policy: Policy, model: Model | None = None
    ) -> LabelledPolicy:
        """Give a fresh policy object the deployment, and its trained model if it has one."""
        policy.deployment = self.deployment.for_policy()
        call(label, policy, "in prepare", policy.prepare)
        if model is not None:
            own = {name: frozen(a) if a.flags.writeable else a for name, a in model.items()}
            call(label, policy, "in load", policy.load, own)
        return LabelledPolicy(label, policy)

    def labelled_policy(self, label: str, model: Model | None = None) -> LabelledPolicy:
        """A fresh object of one of the scenario's policies, ready to run."""
        return self.prepare_policy(label, self.scenario.policies[label].make(), model)
