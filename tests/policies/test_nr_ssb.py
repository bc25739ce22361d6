import numpy as np
import pytest
from timelines import PARKED, STREET, build, simulate

from netsim.base.errors import InputError
from netsim.network.handles.policy import Policy
from netsim.policies.nr_ssb import NrSsb, Preamble, SsbReport, l1_rsrp_dbm

SYMBOL_NS = 125_000 / 14
EVERY_BEAM = {"nr_ssb": {"tilt_deg": 90}}
CELL = PARKED | {"rsu_antenna": {"columns": 16}, "policies": EVERY_BEAM, "bounds": []}


def ssbs_of(overrides):
    events = simulate(CELL, overrides, events_until_ns=10**9)["events"]
    ssbs = events[(events["airtime_ns"] == round(4 * SYMBOL_NS)) & (events["event"] == "pilot")]
    return ssbs[ssbs["start_ns"] < 200e6]


def test_a_full_burst_lies_on_case_d_and_spans_4_71_ms():
    ssbs = ssbs_of({"rsu_antenna.columns": 32, "policies.nr_ssb.ssb_level": 0})
    groups = [0, 1, 2, 3, 5, 6, 7, 8, 10, 11, 12, 13, 15, 16, 17, 18]
    symbols = np.add.outer(28 * np.array(groups), [4, 8, 16, 20]).ravel()
    starts_ns, ends_ns = (ssbs[key].to_numpy().reshape(10, 64) for key in ("start_ns", "end_ns"))
    starts_ns, ends_ns = (ns - 20e6 * np.arange(10)[:, None] for ns in (starts_ns, ends_ns))
    assert np.abs(starts_ns - symbols * SYMBOL_NS).max() <= 1
    assert np.round(ends_ns[:, -1] / 1e6, 2).tolist() == [4.71] * 10


def test_under_tdd_no_ssb_lies_in_the_guard_or_the_uplink():
    ssbs = ssbs_of({"protocol.tdd": "DDDSU", "policies.nr_ssb.ssb_level": 0})
    assert len(ssbs) == 10 * 32
    assert (ssbs["end_ns"] % 625_000).max() <= 52 * SYMBOL_NS


def test_bursts_are_paid_once_for_all_vehicles():
    many = {"mobility.vehicles": [{"x_m": x_m, "y_m": 15} for x_m in range(-20, 21, 10)]}
    assert len(ssbs_of({})) == len(ssbs_of(many)) == 10 * 8


def test_beams_that_point_at_the_ground_carry_no_ssb():
    assert len(ssbs_of({"policies.nr_ssb.tilt_deg": 45})) == 10 * 4


def test_l1_rsrp_has_7_bits_of_1_db_and_4_bits_of_2_db():
    assert l1_rsrp_dbm([-80.2, -81.9, -82.3, -150]) == [-81, -81, -83, -111]
    assert l1_rsrp_dbm([-20]) == [-44] and l1_rsrp_dbm([-170]) == [-140]


class Overheard(NrSsb):
    """Keeps what the vehicle sends, and what it listens on."""

    tilt_deg: float = 90

    def run_vehicle(self, vehicle):
        self.sent, self.listened = [], []
        send, listen = vehicle.send, vehicle.listen

        def keep(message, **cost):
            self.sent.append((vehicle.now_s, message, cost))
            return send(message, **cost)

        vehicle.send = keep
        vehicle.listen = lambda beam: (self.listened.append(beam), listen(beam))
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
    overrides = {"duration_s": 0.5, "warmup_s": 0.4}
    runs = simulate(CELL, overrides, [policy := Overheard(receive_level=0)])["runs"]
    assert policy.listened[:17] == [*range(8), *range(8), 0]
    assert sum(isinstance(message, SsbReport) for _, message, _ in policy.sent) == 25
    assert runs["alignment_pct"].item() == 100


class Sabotaged(Overheard):
    """Puts the link on its worst pair for some stretches, and refines only to recover."""

    stretches_ms: tuple[tuple[float, float], ...] = ()

    def run(self, link):
        link.start(super().run(link))
        report = yield link.sweep(link.codebook.pairs(), report=256)
        for from_ms, until_ms in self.stretches_ms:
            yield link.wait(ms=from_ms - 1000 * link.now_s)
            link.use(report.pairs[-1])
            if until_ms:
                yield link.wait(ms=until_ms - from_ms)
                link.use(report.best)


@pytest.mark.parametrize(
    ("stretches_ms", "timer", "requests_ms"),
    [
        (((105, 0),), 1, [140]),  # instances at 110, 120 and 130 ms
        (((105, 125), (145, 155)), 2, []),  # the timer runs out between 120 and 150 ms
        (((105, 125), (145, 155)), 3, [160]),
    ],
)
def test_failure_is_declared_by_the_counter_and_its_timer(stretches_ms, timer, requests_ms):
    policy = Sabotaged(
        stretches_ms=stretches_ms, failure_instances=3, failure_timer=timer,
        drop_db=1000, refine_period_ms=1e4, window_db=100, reported_beams=4,
    )  # fmt: skip
    runs = simulate(CELL, {"duration_s": 0.3, "warmup_s": 0.2}, [policy])["runs"]
    sent_ms = [1000 * at_s for at_s, message, _ in policy.sent if isinstance(message, Preamble)]
    assert sent_ms == pytest.approx(requests_ms)
    assert runs["alignment_pct"].item() == 100


class Never(Policy):
    def run(self, link):
        link.use((yield link.sweep(link.codebook.pairs())).best)


@pytest.mark.parametrize("tdd", [None, "DDDSU"])
def test_it_follows_moving_cars(tdd):
    runs = simulate(STREET, {"protocol.tdd": tdd}, [NrSsb(ssb_level=1), Never()])["runs"]
    rates_mbps = runs["throughput_mbps"]
    assert rates_mbps["NrSsb"] > max(0.85 * rates_mbps["ideal_beam"], rates_mbps["Never"])


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"protocol.slot_us": 250}, "120 kHz"),
        ({"protocol.tdd": "DDDDDSU"}, "whole number of DDDDDSU"),
        ({"protocol.tdd": "DDDSU", "rsu_antenna": {"columns": 32, "levels": 1}}, "holds 56 SSBs"),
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
