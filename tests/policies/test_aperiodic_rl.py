from functools import cache

import numpy as np
import pytest

import netsim
from netsim.base.errors import InputError
from netsim.policies.aperiodic.paper import reward
from netsim.scenario.model import ScenarioModel
from netsim.study.training import plan_training, train

STREET = {"duration_s": 6, "replications": 1, "bounds": [], "training.episodes": 10}


def mbps(scenario, changes):
    summary = netsim.run(scenario, overrides=changes, jobs=1).summary
    return dict(zip(summary["policy"], summary["throughput_mbps"], strict=True))


@cache
def trained(scenario, episodes):
    built = ScenarioModel(netsim.load_scenario(scenario, {"training.episodes": episodes}))
    return built, train(plan_training(built, "aperiodic_rl")).arrays


def test_the_learners_order_on_the_papers_road():
    found = mbps("paper_beamwidth", {"replications": 2, "training.episodes": 40})
    assert found["optimal"] > found["aperiodic_rl"] > 0.997 * found["optimal"]
    assert found["aperiodic_rl"] > found["paper_learner"] > 1.01 * found["random"]


def test_it_copes_with_varying_speed():
    policies = {
        label: {"intervals_ms": [1000, 2000, 5000]} for label in ("aperiodic_rl", "optimal")
    }
    changes = {"replications": 1, "training.episodes": 15, "policies": policies}
    found = mbps("paper_beamwidth_varying", changes)
    assert found["optimal"] > found["aperiodic_rl"] > 0.997 * found["optimal"]


def test_the_papers_reward():
    assert reward(0.7, past_bits=100, bits=20, length_s=2, left_s=5) == pytest.approx(36 + 35)


@pytest.mark.parametrize("connected_pct", [100, 0])
def test_it_beats_fixed_intervals_in_a_street(connected_pct):
    fixed = {str(ms): {"kind": "fixed", "interval_ms": ms} for ms in (120, 200, 320)}
    changes = {"positions.connected_pct": connected_pct, "policies": {"aperiodic_rl": {}, **fixed}}
    found = mbps("urban_canyon", STREET | changes)
    assert found.pop("aperiodic_rl") > 1.02 * max(found.values())


def test_it_searches_less_as_others_pay_for_it():
    built, arrays = trained("paper_beamwidth", 10)
    model = built.labelled_policy("aperiodic_rl", arrays).policy.agent.model

    def choice(along_m, load):
        fresh, losses = model.values((along_m, 40.0, 25.0, -np.pi / 2), load)
        return divmod(int((fresh[:, None] - losses).argmax()), 5)

    far, near, alone, crowded = choice(-900, 1), choice(-10, 1), choice(-150, 1), choice(-150, 30)
    assert far == (0, 4)
    assert near == (10, 0)
    assert crowded[0] > alone[0]
    assert crowded[1] >= alone[1]


def test_a_model_keeps_its_meaning_elsewhere_or_is_refused():
    built, arrays = trained("paper_beamwidth", 10)

    def loaded(**changes):
        other = (
            ScenarioModel(netsim.load_scenario("paper_beamwidth", changes)) if changes else built
        )
        return other.labelled_policy("aperiodic_rl", arrays).policy.agent.model

    motion = -300.0, 40.0, 25.0, -np.pi / 2
    here, there = (m.values(motion, 1)[0] for m in (loaded(), loaded(**{"rsus.0.reach_m": 3000})))
    assert here.tolist() == there.tolist()
    for key, value in (("intervals_ms", [500]), ("learner", "paper"), ("half_widths_deg", [7])):
        with pytest.raises(InputError, match="its model was trained for"):
            loaded(**{f"policies.aperiodic_rl.{key}": value})
