"""Nothing that a policy is handed lets it change another's result, or a later run's."""

import copy
from contextlib import suppress

import numpy as np
import pytest
from timelines import STREET, simulate

from netsim import Policy, load_scenario
from netsim.policies.adaptive import Adaptive
from netsim.policies.geometric import Geometric
from netsim.policies.tracking import Tracking
from netsim.scenario.model import ScenarioModel

TRACED = {"duration_s": 0.3, "channel": "ray_traced"}
DEEDS = {
    "sites": "deployment.sites[0] = deployment.sites[0].model_copy(update={'x_m': 30})",
    "rings": "for building in deployment.buildings: building.rings_m[0][:] += 500",
    "rates": "deployment.mcs_table.rates_bps[:] /= 2",
    "panels": "codebook.rsu.antenna.panels_deg[0] = 180",
    "weights": "codebook.table.weights[:] = 0",
    "ends": "codebook.rsu = codebook.vehicle",
    "method": "codebook.rsu.nearest = lambda beam, *_: np.array([beam])",
    "pairs": "codebook.pairs(2).setflags(write=True); codebook.pairs(2)[:] = 0",
    "beam": "codebook.rsu.steer(1).number = 3; codebook.rsu.steer(-1)",
}


class Vandal(Policy):
    deed: str = ""

    def prepare(self):
        with suppress(ValueError, AttributeError):
            names = {"deployment": self.deployment, "codebook": self.deployment.codebook}
            exec(self.deed, {"np": np, **names})


def others(deed):
    policies = [Vandal(deed=deed), Tracking(), Geometric(), Adaptive()]
    return simulate(STREET, TRACED, policies)["runs"].drop("Vandal")


@pytest.fixture(scope="module")
def undisturbed():
    return others("")


@pytest.mark.parametrize("deed", DEEDS)
def test_writing_into_the_deployment_changes_no_rival_and_no_bound(deed, undisturbed):
    assert others(DEEDS[deed]).equals(undisturbed)


def test_a_copy_of_a_beam_does_not_give_its_number_away():
    end = ScenarioModel(load_scenario(STREET)).deployment.codebook.rsu
    beam = end.steer(0.3)
    copy.copy(beam)
    assert end.steer(-0.3).number != end.number(copy.deepcopy(beam))


class Hoarder(Tracking):
    notes: dict[str, list] = {"seen": [[]]}  # noqa: RUF012

    def load(self, model):
        self.notes["seen"][0].append(1)
        with suppress(ValueError):
            model["table"][:] = 0
        model.clear()


def test_settings_and_models_are_as_new_in_each_replication(monkeypatch):
    monkeypatch.setattr("netsim.policies.tracking.Hoarder", Hoarder, raising=False)
    built = ScenarioModel(load_scenario(STREET, policies=["netsim.policies.tracking:Hoarder"]))
    model = {"table": np.ones(3)}
    for _ in range(2):
        assert built.labelled_policy("Hoarder", model).policy.notes == {"seen": [[1]]}
        assert model["table"].tolist() == [1, 1, 1]
