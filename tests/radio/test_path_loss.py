import numpy as np
import pytest

from netsim.base.errors import InputError
from netsim.radio.block import ChannelSampler
from netsim.radio.channels.path_loss import free_space_db, winner_b1_db, winner_b1_far_db
from netsim.scenario.loading import load_scenario
from netsim.scenario.model import ScenarioModel

CARRIER_HZ = 5.9e9


def losses_db(blocks, seed=1, **channel):
    """[vehicle, step] on the paper's road, computed in blocks of the given lengths."""
    changes = {f"channel.{key}": value for key, value in channel.items()}
    built = ScenarioModel(load_scenario("paper_beamwidth_exact", changes))
    scenario, codebook = built.scenario, built.deployment.codebook
    sampler = ChannelSampler(built.world(1), scenario.channel, scenario.radio, codebook, seed)
    firsts = np.cumsum([0, *blocks[:-1]])
    found = [sampler.block(int(a), n).traced[0].found for a, n in zip(firsts, blocks, strict=True)]
    return -20 * np.log10(np.hstack([abs(f.paths["gain"]).reshape(4, -1) for f in found]))


def test_winner_b1_has_two_slopes_above_free_space():
    distances_m = np.array([0.1, 3, 10, 500, 2000])
    found_db = winner_b1_db(distances_m, CARRIER_HZ, 10, np.full(5, 1.5))
    # Free space up to 10 m here, then the near slope; the breakpoint is at 748 m.
    assert found_db == pytest.approx([57.41, 57.41, 67.86, 103.68, 124.77], abs=0.01)


def test_the_printed_formula_beats_free_space_up_to_848_m():
    given = np.array([847.0, 849.0]), CARRIER_HZ, 10, np.full(2, 1.5)
    assert (winner_b1_far_db(*given) < free_space_db(*given)).tolist() == [True, False]


def test_winner_b1_refuses_antennas_in_the_clutter():
    changes = {"channel.formula": "winner_b1", "rsus.0.height_m": 0.4}
    built = ScenarioModel(load_scenario("paper_beamwidth_exact", changes))
    with pytest.raises(InputError, match=r"above 0\.5 m"):
        built.scenario.channel.open(built.world(1), 0, CARRIER_HZ, 1)


@pytest.mark.parametrize("decorrelation_m", [0, 2])
def test_shadowing_has_its_deviation_and_correlation(decorrelation_m):
    shadow_db = losses_db([8000], shadowing_db=3, decorrelation_m=decorrelation_m) - losses_db(
        [8000]
    )
    assert shadow_db.mean() == pytest.approx(0, abs=0.2)
    assert shadow_db.std() == pytest.approx(3, rel=0.04)
    for lag in (1, 8):  # a step is 0.25 m
        found = np.corrcoef(shadow_db[:, lag:].ravel(), shadow_db[:, :-lag].ravel())[0, 1]
        expected = np.exp(-0.25 * lag / decorrelation_m) if decorrelation_m else 0
        assert found == pytest.approx(expected, abs=0.04)
    assert abs(np.corrcoef(shadow_db[:2])[0, 1]) < 0.1


def test_shadowing_follows_the_seed_and_not_the_blocks():
    whole = losses_db([100], shadowing_db=3)
    assert losses_db([1, 60, 39], shadowing_db=3) == pytest.approx(whole, abs=1e-4)
    assert abs(losses_db([100], seed=2, shadowing_db=3) - whole).mean() > 1
