import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import netsim
from netsim.base.errors import InputError, PolicyError

gymnasium = pytest.importorskip("gymnasium")

ID = "netsim.gym:Beamwidth-v0"
SHORT = {"duration_s": 1, "replications": 1, "bounds": []}
AGENT = """
from netsim.policies.aperiodic.agent import AgentPolicy

def choose(seen):
    return int(abs(seen["along_m"][0]) < 20), 1 + int(seen["cqi_change_db"][0] > -1)

class Agent(AgentPolicy):
    def act(self, seen):
        return choose(seen)

class Wrong(AgentPolicy):
    def act(self, seen):
        return -1, 0
"""


def play(env, choose, **reset):
    seen, _ = env.reset(**reset)
    steps, over = [], False
    while not over:
        seen, reward, _, over, info = env.step(choose(seen))
        assert seen in env.observation_space
        assert reward == info["bits"] / 1e6
        steps.append(info)
    return steps


def bits_of(scenario, overrides, policy):
    results = netsim.run(scenario, overrides={**overrides, "policies": {"one": policy}}, jobs=1)
    return results.vehicles["delivered_bits"].sum(), results.summary.iloc[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scenario", ["paper_beamwidth", "urban_canyon"])
def test_passes_gymnasiums_checker(scenario):
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(ID, scenario=scenario, overrides={"duration_s": 1}).unwrapped)


@pytest.mark.parametrize(
    ("scenario", "overrides", "level", "interval_ms"),
    [
        ("paper_beamwidth", {**SHORT, "duration_s": 90}, 2, 2000),
        ("urban_canyon", {**SHORT, "positions.bits": 0}, 0, 100),
        ("nr_corridor", {**SHORT, "duration_s": 2, "warmup_s": 0, "positions.bits": 0}, 1, 40),
    ],
)
def test_a_fixed_action_gives_the_bits_of_a_run(scenario, overrides, level, interval_ms):
    env = gymnasium.make(ID, scenario=scenario, overrides=overrides, intervals_ms=[interval_ms])
    steps = play(env, lambda _: (level, 0), options={"replication": 0})
    fixed = {"kind": "fixed", "level": level, "interval_ms": interval_ms}
    bits, row = bits_of(scenario, overrides, fixed)
    assert sum(step["bits"] for step in steps) == bits > 0
    assert steps[-1]["metrics"]["alignment_pct"] == row["alignment_pct"]
    assert sum(step["elapsed_s"] for step in steps) == pytest.approx(overrides["duration_s"])


def test_an_agent_does_the_same_as_a_policy(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    names = {}
    exec(AGENT, names)
    env = gymnasium.make(ID, scenario="urban_canyon", overrides=SHORT)
    steps = play(env, names["choose"], options={"replication": 0})
    bits, _ = bits_of("urban_canyon", SHORT, {"kind": f"{tmp_path}/agent.py:Agent"})
    assert sum(step["bits"] for step in steps) == bits
    with pytest.raises(PolicyError, match="a width from 0 to 2"):
        bits_of("urban_canyon", SHORT, {"kind": f"{tmp_path}/agent.py:Wrong"})


def test_seeds_repeat_and_never_give_an_evaluations_world():
    env = gymnasium.make(ID, overrides={"training.duration_s": 5, "duration_s": 5})
    resets = [{"seed": 1}, {"seed": 1}, {}, {"seed": 2}, {"options": {"replication": 0}}]
    bits = [sum(step["bits"] for step in play(env, lambda _: (0, 0), **r)) for r in resets]
    assert bits[0] == bits[1]
    assert len(set(bits)) == 4


def test_the_last_observation_is_of_the_last_link_as_the_episode_ends():
    overrides = {"training.duration_s": 3, "mobility.vehicles": [{"x_m": 500, "y_m": 35}]}
    env = gymnasium.make(ID, overrides=overrides, intervals_ms=[2000])
    env.reset(seed=0)
    before, *_ = env.step((0, 0))
    seen, reward, _, over, _ = env.step((3, 0))
    assert over
    assert seen["last_width_deg"] == pytest.approx(env.unwrapped.widths_deg[3])
    assert (seen["last_interval_s"], seen["last_mbps"]) == pytest.approx((1, reward), rel=1e-6)
    assert seen["along_m"] == pytest.approx(before["along_m"] + before["speed_mps"], abs=0.5)


def test_vector_environments_step_and_restart():
    envs = gymnasium.make_vec(ID, 2, "sync", overrides={"training.duration_s": 1})
    seen, _ = envs.reset(seed=0)
    assert seen["along_m"][0] != seen["along_m"][1]
    ends = sum(envs.step(np.array([[0, 2], [3, 2]]))[3] for _ in range(9))
    assert ends.tolist() == [2, 2]


@pytest.mark.parametrize("options", [{"replicaton": 1}, {"replication": -1}, {"replication": "1"}])
def test_a_wrong_option_does_not_start_some_other_world(options):
    with pytest.raises(InputError, match="replication"):
        gymnasium.make(ID).reset(options=options)


def test_the_usual_render_mode_argument_is_taken_if_it_asks_for_nothing():
    env = gymnasium.make(ID, render_mode=None).unwrapped
    assert env.render_mode is None
    with pytest.raises(TypeError, match="nothing is rendered"):
        type(env)(render_mode="rgb_array")


def test_mistakes_are_named():
    with pytest.raises(InputError, match="half widths of 5, 6"):
        gymnasium.make(ID, half_widths_deg=[3])
    env = gymnasium.make(ID).unwrapped
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step((0, 0))
    env.reset(seed=0)
    for action in ((11, 0), (0.5, 0), 3):
        with pytest.raises(ValueError, match="an action is"):
            env.step(action)
    assert not env.step((0, 0))[3]


def test_the_round_trip_of_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parent.parent / "docs" / "gymnasium.md").read_text("utf-8")
    for name, text in re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", page, re.M | re.S):
        Path(name).write_text(text, "utf-8")
    runpy.run_path("train.py")
    summary = netsim.run("contest.yaml", replications=1, jobs=1).summary
    mbps = summary.set_index("policy")["throughput_mbps"]
    assert mbps["optimal"] > mbps["agent"] > 1.02 * mbps["fixed"]
