"""Reading small traces as a study does."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import netsim
from netsim.planning.area_traffic import for_training
from netsim.scenario.checks import first_world
from netsim.scenario.model import ScenarioModel, run_seed, training_seed
from netsim.scenario.notices import notices_of

CASES = Path(__file__).parent / "cases"


class Read(NamedTuple):
    tracks: netsim.Tracks
    notices: str

    @property
    def kinds(self):
        return dict(zip(self.tracks.names, self.tracks.kinds, strict=True))

    def body(self, name):
        return self.tracks.bodies_m[self.tracks.names.index(name)].tolist()

    def pose(self, name, time_s=0):
        """(x, y, heading in degrees from 0 to 360), rounded."""
        pose = self.tracks.poses([self.tracks.names.index(name)], [round(time_s * 1e9)])[0, 0]
        assert pose["present"]
        heading_deg = round(np.degrees(pose["heading_rad"])) % 360
        return round(pose["x_m"], 2), round(pose["y_m"], 2), heading_deg


def read(source, overrides=None):
    scenario = netsim.load_scenario(source, overrides)
    world = first_world(ScenarioModel(scenario))
    return Read(world.tracks, "\n".join(notices_of(scenario, world)))


def case(name, **overrides):
    return read(CASES / name / "scenario.yaml", overrides)


def written(file, lines, kind="table", duration_s=1, **settings):
    file.write_text("\n".join(lines) + "\n")
    mobility = {"kind": kind, "file": file, **settings}
    return read({"duration_s": duration_s, "mobility": mobility, "rsus": [{"reach_m": 500}]})


def judging_tracks(scenario, replication=0):
    """All of the area's vehicles in one replication."""
    seed = run_seed(scenario, replication)
    return ScenarioModel(scenario).area_tracks(seed, replication=replication)


def training_tracks(scenario):
    """The like, as placement is fitted on."""
    return ScenarioModel(for_training(scenario)).area_tracks(training_seed(scenario, 0))
