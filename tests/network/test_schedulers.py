import numpy as np
import pytest
from timelines import PARKED, simulate

from netsim.network.mac.schedulers import Scheduler

PLACES = [{"x_m": 1, "y_m": 5}, {"x_m": 1, "y_m": 30}, {"x_m": 1, "y_m": 70}]
THREE = PARKED | {"duration_s": 2, "policies": {}, "bounds": ["oracle"], "rate": "shannon"}


class Fastest(Scheduler):
    @staticmethod
    def priority(waited_s, rate_bps, average_bps, queued_bits, oldest_s):
        return rate_bps


class Weighted(Scheduler):
    """Proportional fair with `exponent` 1, and the fastest link alone with 0."""

    exponent: float = 1
    note: str = "not a number, so not compiled in"

    def priority(self, waited_s, rate_bps, average_bps, queued_bits, oldest_s):
        return rate_bps / (average_bps + 1) ** self.exponent


def rates_mbps(places, scheduler="round_robin", **overrides):
    overrides = {"mobility.vehicles": places, "scheduler": scheduler} | overrides
    return simulate(THREE, overrides)["vehicles"]["throughput_mbps"].to_numpy()


@pytest.fixture(scope="module")
def alone_mbps():
    return np.concatenate([rates_mbps([place]) for place in PLACES])


@pytest.mark.parametrize("scheduler", ["round_robin", "proportional_fair"])
def test_steady_links_get_equal_time(scheduler, alone_mbps):
    assert rates_mbps(PLACES, scheduler) == pytest.approx(alone_mbps / 3, rel=0.002)


@pytest.mark.parametrize("scheduler", ["round_robin", "proportional_fair"])
@pytest.mark.parametrize(("tdd", "cars"), [("DDDSU", 4), ("DDDSU", 2), ("DDSU", 3), ("DS", 2)])
def test_turns_do_not_lock_onto_the_tdd_pattern(scheduler, tdd, cars, alone_mbps):
    downlink_share = (tdd.count("D") + 10 / 14) / len(tdd)
    found_mbps = rates_mbps([PLACES[0]] * cars, scheduler, **{"protocol.tdd": tdd})
    assert found_mbps == pytest.approx(downlink_share * alone_mbps[0] / cars, rel=0.002)


def test_jains_index_is_that_of_the_vehicles_rates(alone_mbps):
    run = simulate(THREE, {"mobility.vehicles": PLACES})["runs"].loc["oracle"]
    index = alone_mbps.sum() ** 2 / (3 * (alone_mbps**2).sum())
    assert index < 0.95 and run["fairness"] == pytest.approx(index, rel=1e-3)


def test_a_users_scheduler_plugs_in(alone_mbps):
    scheduler = f"{__file__}:Fastest"
    assert rates_mbps(PLACES, scheduler) == pytest.approx([alone_mbps[0], 0, 0], rel=1e-3)


def test_a_scheduler_reads_its_settings(alone_mbps):
    fair, greedy = (
        rates_mbps(PLACES, {"kind": f"{__file__}:Weighted", "exponent": n}) for n in (1, 0)
    )
    assert fair == pytest.approx(alone_mbps / 3, rel=0.002)
    assert greedy == pytest.approx([alone_mbps[0], 0, 0], rel=1e-3)


def test_slots_that_one_link_does_not_need_go_to_the_others(alone_mbps):
    # The first needs one slot in four, and the second could use more than all the rest.
    bits = int(alone_mbps[0] * 125) - 1
    traffic = {"kind": "constant_rate", "rate_mbps": bits / 500, "packet_bits": bits}
    places = [PLACES[0], {"x_m": 1, "y_m": 900}]
    far = {"rsus": [{"reach_m": 1000}]}
    expected = [alone_mbps[0] / 4, 0.75 * rates_mbps(places[1:], **far)[0]]
    assert rates_mbps(places, traffic=traffic, **far) == pytest.approx(expected, rel=0.005)


def test_proportional_fair_serves_like_links_at_their_peaks():
    # At a high SNR, 4 dB of shadowing spreads the capacity normally. Of three draws the largest
    # lies 3 / (2 √π) standard deviations above the mean.
    channel = {"kind": "path_loss", "shadowing_db": 4, "decorrelation_m": 0, "step_ms": 0.125}
    overrides = {"channel": channel, "scheduler.window_ms": 200, "warmup_s": 0.5}
    turns, fair = (
        rates_mbps([PLACES[0]] * 3, kind, **overrides).sum()
        for kind in ("round_robin", "proportional_fair")
    )
    spread_mbps = 400 * 4 / (10 * np.log10(2))
    assert fair - turns == pytest.approx(3 / (2 * np.sqrt(np.pi)) * spread_mbps, rel=0.04)
