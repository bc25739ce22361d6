import re
import runpy
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import netsim
from netsim import BeamAgent, InputError, Orders, PolicyError
from netsim.testing import check_policy

gymnasium = pytest.importorskip("gymnasium")

ID = "netsim.gym:Beams-v0"
DOCS = Path(__file__).parent.parent / "docs"
SHORT = {"duration_s": 0.5, "replications": 1, "bounds": []}
TWO_RSUS = SHORT | {
    "rsus": [{"x_m": -20, "reach_m": 40}, {"x_m": 20, "reach_m": 40}],
    "association": {"kind": "a3", "error_db": 8, "time_to_trigger_ms": 0},
    "cell.preparation_ms": 10,
}


def choose(seen):
    """Every move, by a rule that the least change of an observation upsets."""
    return (np.abs(seen["links"]).sum(axis=1) * 1e4).astype(int) % 8


class Chaotic(BeamAgent):
    def act(self, seen):
        return choose(seen)


def play(env, act=choose, **reset):
    seen, _ = env.reset(**(reset or {"options": {"replication": 0}}))
    steps, over = [], False
    while not over:
        before = seen
        seen, reward, _, over, info = env.step(act(seen))
        assert seen in env.observation_space
        assert info["decisions"] == before["mask"].sum()
        assert reward == info["rewards"].sum()
        steps.append(info | {"seen": seen})
    return steps


def bits_of(steps):
    return sum(step["bits"] for step in steps)


def run_bits(policy, overrides):
    results = netsim.run("urban_canyon", policies=[policy], overrides=overrides, jobs=1)
    return results.vehicles["delivered_bits"].sum(), results.summary.iloc[0]


@pytest.mark.filterwarnings("error")
def test_passes_gymnasiums_checker():
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(ID, overrides=SHORT).unwrapped)


@pytest.mark.parametrize(
    ("overrides", "settings"),
    [
        (SHORT, {}),
        (TWO_RSUS, {"period_ms": 10}),
        (TWO_RSUS | {"protocol.control": "ideal"}, {"max_links": 2}),
    ],
)
def test_an_agent_does_the_same_as_a_policy(overrides, settings):
    steps = play(gymnasium.make(ID, overrides=overrides, **settings))
    bits, row = run_bits(Chaotic(**settings), overrides)
    assert bits_of(steps) == bits > 0
    assert steps[-1]["metrics"]["overhead_pct"] == row["overhead_pct"]
    assert {step["elapsed_s"] for step in steps} == {settings.get("period_ms", 20) / 1000}
    assert any(step["ended"].any() for step in steps) or overrides is SHORT


def test_the_policy_passes_the_policy_checker():
    check_policy(Chaotic)


def test_rewards_add_up_to_the_data_and_charge_each_link_its_airtime():
    parked = [{"x_m": x_m, "y_m": 10} for x_m in (-3, 1, 4)]
    street = SHORT | {"mobility": {"kind": "listed", "speed_kmh": 0, "vehicles": parked}}
    exact = {
        "channel": "path_loss",
        "protocol": {"pilot_error_db": 0, "gain_error_db": 0},
    }  # so a search changes no beam
    env = gymnasium.make(ID, scenario=exact, overrides=street, max_links=4)

    def rewards(moves):
        turns = iter([[5] * 4] * 5)  # all have found their beams before they differ
        steps = play(env, lambda _: next(turns, moves))
        assert [step["rewards"].sum() for step in steps] == pytest.approx(
            [step["bits"] / 1e6 for step in steps]
        )
        return np.mean([step["rewards"] for step in steps[6:]], axis=0)

    quiet, one_searches, two_search = map(rewards, ([0] * 4, [5, 0, 0, 0], [5, 5, 0, 0]))
    pilots_share = len(env.unwrapped._policy.deployment.codebook.pairs()) * 8.929e-6 / 0.02
    assert (quiet - one_searches)[0] == pytest.approx(pilots_share * quiet.sum(), rel=0.2)
    assert (quiet - two_search)[:2] == pytest.approx(pilots_share * quiet.sum() / 2, rel=0.25)
    assert one_searches[1:] == pytest.approx(quiet[1:], rel=0.02)
    assert two_search[2] == pytest.approx(quiet[2], rel=0.02)
    assert quiet[3] == 0


def test_the_last_two_moves_turn_the_rsu_s_beam_one_step_each_way():
    parked = {"kind": "listed", "speed_kmh": 0, "vehicles": [{"x_m": 1, "y_m": 10}]}
    scenario = {"channel": "path_loss", "mobility": parked, "duration_s": 0.06}
    moves = iter([[5], [6], [7]])
    steps = play(gymnasium.make(ID, scenario=scenario, max_links=1), lambda _: next(moves))
    found, left, back = (step["seen"]["links"][0, 13] for step in steps)  # the azimuth's sine
    assert left - found == pytest.approx(2 / 4)  # four columns, half a wavelength apart
    assert back == found


def test_a_link_keeps_its_slot_and_those_beyond_the_slots_are_still_served():
    overrides = TWO_RSUS | {"protocol.control": "ideal"}  # where a link starts with no beam
    steps = play(gymnasium.make(ID, overrides=overrides, max_links=1), lambda _: [2])
    assert min(step["left_out"] for step in steps) > 0
    for before, after in pairwise(steps):
        assert after["ended"][0] or after["vehicles"][0] == before["vehicles"][0]
    everyone = play(gymnasium.make(ID, overrides=overrides), lambda _: [2] * 32)
    assert max(step["left_out"] for step in everyone) == 0
    assert bits_of(steps) > 0.7 * bits_of(everyone)


def test_the_last_observation_is_what_a_longer_episode_sees_then():
    short, long = (
        play(gymnasium.make(ID, overrides=SHORT | {"duration_s": length_s, "channel": "path_loss"}))
        for length_s in (0.2, 0.3)
    )
    assert short[-1]["seen"]["mask"].any()
    for name in "links", "mask":
        np.testing.assert_array_equal(short[-1]["seen"][name], long[len(short) - 1]["seen"][name])


def test_seeds_repeat_and_never_give_an_evaluations_world():
    env = gymnasium.make(ID, overrides=SHORT | {"duration_s": 0.1, "seed": 1})
    resets = [{"seed": 1}, {"seed": 1}, {"seed": None}, {"seed": 0}, {}]
    bits = [bits_of(play(env, **reset)) for reset in resets]
    assert bits[0] == bits[1]
    assert len(set(bits)) == 4


def test_probes_do_not_pile_up_when_an_agent_asks_for_more_airtime_than_there_is():
    class Greedy(BeamAgent):
        def orders(self, slots, actions):
            pairs = self.deployment.codebook.pairs()
            return Orders(probe=np.tile(pairs, (len(actions), 1, 1)), report=1)

    steps = play(gymnasium.make(ID, overrides=SHORT, agent=Greedy, period_ms=5))
    assert steps[-1]["metrics"]["sweep_wait_ms"] < 6 * max(step["decisions"] for step in steps)


def test_a_search_that_outlasts_the_period_still_gives_a_pair():
    overrides = SHORT | {"protocol.control": "ideal", "duration_s": 0.02}
    steps = play(gymnasium.make(ID, overrides=overrides, period_ms=1), lambda _: [0] * 16)
    assert bits_of(steps) > 0


def test_vector_environments_step_and_restart():
    envs = gymnasium.make_vec(ID, 2, "sync", overrides={"training.duration_s": 0.06})
    envs.reset(seed=0)
    ends = sum(envs.step(envs.action_space.sample())[3] for _ in range(7))
    assert ends.tolist() == [2, 2]


def test_mistakes_are_named():
    class Short(BeamAgent):
        def observation(self, slots):
            return np.zeros((len(slots.mask), 3))

    class Bare(BeamAgent):
        def orders(self, slots, actions):
            return Orders(use=np.zeros((2, 2), int))

    for arguments, message in (
        ({"period_ms": 0}, "period_ms"),
        ({"max_link": 3}, "max_links"),
        ({"agent": "exhaustive"}, "subclass of BeamAgent"),
        ({"agent": Short}, r"rows of shape \(3,\)"),
    ):
        with pytest.raises(InputError, match=message):
            gymnasium.make(ID, overrides=SHORT, **arguments).reset()
    with pytest.raises(PolicyError, match="a row for each of the 16 slots"):
        play(gymnasium.make(ID, overrides=SHORT, agent=Bare))
    env = gymnasium.make(ID, overrides=SHORT, max_links=2).unwrapped
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0, 0])
    env.reset(seed=0)
    for action in [8, 0], [-1, 0], [0.5, 0], [0], 3:
        with pytest.raises(ValueError, match="an action is"):
            env.step(action)
    assert not env.step([0, 0])[3]


def test_the_own_problem_of_the_docs(tmp_path):
    page = (DOCS / "gymnasium.md").read_text("utf-8")
    (tmp_path / "own.py").write_text(re.search(r"^# own.py\n(.*?)^```", page, re.M | re.S)[1])
    kind = f"{tmp_path}/own.py:ByPosition"
    env = gymnasium.make(ID, overrides=SHORT, agent=kind)
    steps = play(env, runpy.run_path(tmp_path / "own.py")["ByPosition"]().act)
    assert bits_of(steps) == run_bits(kind, SHORT)[0] > 0


def test_the_ppo_example_s_agent_runs_from_plain_arrays(tmp_path):
    rng = np.random.default_rng(0)
    weights, biases = rng.normal(size=(8, 17)), rng.normal(size=8)
    np.savez(tmp_path / "agent.npz", weights0=weights, biases0=biases)
    entry = {"kind": f"{DOCS}/examples/ppo/agent.py:Trained", "file": tmp_path / "agent.npz"}
    env = gymnasium.make(ID, overrides=SHORT)
    steps = play(env, lambda seen: (seen["links"] @ weights.T + biases).argmax(axis=1))
    assert bits_of(steps) == run_bits(entry, SHORT)[0]
