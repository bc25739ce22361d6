import numpy as np
import pytest
from timelines import PARKED, PERFECT, STREET, build, simulate

from netsim.base.errors import InputError
from netsim.network.handles.policy import Policy
from netsim.policies.nr_ssb import NrSsb, l1_rsrp_dbm

SYMBOL_NS = 125_000 / 14
CELL = PARKED | {"policies": {"nr_ssb": {}}, "bounds": [], "cell": {"tilt_deg": 90}}
CELL["rsu_antenna"] = {"columns": 16} | PERFECT
CELL["protocol"] = PARKED["protocol"] | {"gain_error_db": 0, "pilot_error_db": 0}


def ssbs_of(overrides):
    events = simulate(CELL, overrides, events_until_ns=10**9)["events"]
    ssbs = events[(events["airtime_ns"] == round(4 * SYMBOL_NS)) & (events["event"] == "other")]
    return ssbs[ssbs["start_ns"] < 200e6]


def test_a_full_burst_lies_on_case_d_and_spans_4_71_ms():
    ssbs = ssbs_of({"rsu_antenna.columns": 32, "cell.ssb_level": 0})
    groups = [0, 1, 2, 3, 5, 6, 7, 8, 10, 11, 12, 13, 15, 16, 17, 18]
    symbols = np.add.outer(28 * np.array(groups), [4, 8, 16, 20]).ravel()
    starts_ns, ends_ns = (ssbs[key].to_numpy().reshape(10, 64) for key in ("start_ns", "end_ns"))
    starts_ns, ends_ns = (ns - 20e6 * np.arange(10)[:, None] for ns in (starts_ns, ends_ns))
    assert np.abs(starts_ns - symbols * SYMBOL_NS).max() <= 1
    assert np.round(ends_ns[:, -1] / 1e6, 2).tolist() == [4.71] * 10


def test_an_ssb_waits_for_the_downlink_if_the_pattern_does_not_divide_the_period():
    ssbs = ssbs_of({"protocol.tdd": "DDDDDSU"})
    assert len(ssbs) == 10 * 8 and (ssbs["end_ns"] % 875_000).max() <= 80 * SYMBOL_NS + 1


def test_under_tdd_no_ssb_lies_in_the_guard_or_the_uplink():
    ssbs = ssbs_of({"protocol.tdd": "DDDSU", "cell.ssb_level": 0})
    assert len(ssbs) == 10 * 32
    assert (ssbs["end_ns"] % 625_000).max() <= 52 * SYMBOL_NS


def test_bursts_are_paid_once_for_all_vehicles():
    many = {"mobility.vehicles": [{"x_m": x_m, "y_m": 15} for x_m in range(-20, 21, 10)]}
    assert len(ssbs_of({})) == len(ssbs_of(many)) == 10 * 8


def test_beams_that_point_at_the_ground_carry_no_ssb():
    assert len(ssbs_of({"cell.tilt_deg": 45})) == 10 * 4


def test_l1_rsrp_has_7_bits_of_1_db_and_4_bits_of_2_db():
    assert l1_rsrp_dbm([-80.2, -81.9, -82.3, -150]) == [-81, -81, -83, -111]
    assert l1_rsrp_dbm([-20]) == [-44] and l1_rsrp_dbm([-170]) == [-140]


class Overheard(NrSsb):
    """Keeps what the vehicle sends and hears."""

    def run_vehicle(self, vehicle):
        self.sent, self.heard = [], []
        send, next_ssbs = vehicle.send, vehicle.next_ssbs

        def keep(message, **cost):
            self.sent.append((vehicle.now_s, message, cost))
            return send(message, **cost)

        def hear():
            self.heard.append(next_ssbs())
            return self.heard[-1]

        vehicle.send, vehicle.next_ssbs = keep, hear
        yield from super().run_vehicle(vehicle)


def test_a_report_holds_the_power_of_one_subcarrier_and_costs_its_bits():
    one_element = {"columns": 1, "rows": 1}
    simulate(CELL, {"vehicle_antenna": one_element}, [policy := Overheard(reported_beams=4)])
    _, report, cost = policy.sent[-1]
    x, y, z = 20, -4, 1.6 - 5  # in the RSU's frame
    distance_m = np.linalg.norm([x, y, z])
    rsu = policy.deployment.codebook.rsu
    gains_db = rsu.gains_db(np.arctan2(y, x), np.arccos(z / distance_m))[0]
    loss_db = 20 * np.log10(4 * np.pi * distance_m * 28e9 / 299_792_458)
    assert report.beams == sorted(rsu.beams(2), key=lambda beam: -gains_db[beam])[:4]
    level_dbm = 15 + gains_db[report.beams[0]] - loss_db - 10 * np.log10(400e6 / 120e3)
    assert report.rsrp_dbm[0] == np.floor(level_dbm)
    assert cost == {"bits": 4 * 3 + 7 + 3 * 4}


def test_the_vehicle_tries_one_beam_a_burst_and_refinement_ends_on_the_best_pair():
    overrides = {"duration_s": 0.5, "warmup_s": 0.4, "cell.receive_level": 0}
    overrides["protocol.pilot_error_db"] = 0.001  # shows which levels are new
    runs = simulate(CELL, overrides, [policy := Overheard()])["runs"]
    is_new = np.diff([burst.value for burst in policy.heard[:17]], axis=0).any(axis=2)
    assert np.nonzero(is_new)[1].tolist() == [*range(1, 8), *range(8), 0]
    assert len(policy.sent) == 25
    assert runs["alignment_pct"].item() == 100


class Sabotaged(NrSsb):
    """Puts the link on its worst pair once, and has no other reason to refine."""

    def run(self, link):
        link.start(super().run(link))
        report = yield link.sweep(link.codebook.pairs(), report=256)
        yield link.wait(ms=105 - 1000 * link.now_s)
        link.use(report.pairs[-1])


def test_it_refines_the_wide_pair_that_the_cell_has_recovered():
    policy = Sabotaged(drop_db=1000, refine_period_ms=1e4, window_db=100, reported_beams=4)
    runs = simulate(CELL, {"duration_s": 0.3, "warmup_s": 0.2}, [policy])["runs"]
    assert runs["alignment_pct"].item() == 100


class Never(Policy):
    def run(self, link):
        link.use((yield link.sweep(link.codebook.pairs())).best)


@pytest.mark.parametrize("tdd", [None, "DDDSU"])
def test_it_follows_moving_cars(tdd):
    runs = simulate(STREET, {"protocol.tdd": tdd, "cell.ssb_level": 1}, [NrSsb(), Never()])["runs"]
    rates_mbps = runs["throughput_mbps"]
    assert rates_mbps["NrSsb"] > max(0.85 * rates_mbps["ideal_beam"], rates_mbps["Never"])


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"protocol.slot_us": 250}, "slot_us to 125"),
        ({"policies.nr_ssb.ssb_period_ms": 40}, "set cell.ssb_period_ms: 40"),
        ({"policies.nr_ssb.failure_timer": 3}, "remove failure_timer"),
        ({"protocol.tdd": "DDDSU", "rsu_antenna": {"columns": 32, "levels": 1}}, "fit a burst"),
        ({"protocol.airtime": "per_link"}, "per_rsu"),
    ],
)
def test_what_the_standard_cannot_do_is_refused(overrides, reason):
    with pytest.raises(InputError, match=reason):
        build(CELL, overrides)


@pytest.mark.parametrize("y_m", [-5, -4.9, -4])
@pytest.mark.parametrize("element", ["isotropic", "3gpp"])
def test_it_serves_a_car_under_the_rsu(y_m, element):
    values = {"mobility.vehicles": [{"x_m": 0, "y_m": y_m}], "rsu_antenna.element": element}
    runs = simulate(CELL, values | {"warmup_s": 0.1, "bounds": ["oracle"]}, [NrSsb()])["runs"]
    assert runs["throughput_mbps"]["NrSsb"] > 0.95 * runs["throughput_mbps"]["oracle"] > 1500
