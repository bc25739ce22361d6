import numpy as np
import pytest
from timelines import PARKED, build, simulate

from netsim.network.handles.policy import Policy
from netsim.network.mac.state import FEEDBACK, UPLINK
from netsim.radio.phy.transport_blocks import transport_block_bits
from netsim.study.replication import tables_of

RSUS_M = np.array([[0, -5, 5], [40, -5, 5]])
CARS_M = np.array([[12, 10, 1.6], [46, 10, 1.6]])  # each nearest to the RSU of its own number
PAIRS = [(3, 1), (5, 4)]
TWO_CELLS = PARKED | {
    "mobility": {
        "kind": "listed",
        "speed_kmh": 0,
        "vehicles": [{"x_m": x_m, "y_m": y_m} for x_m, y_m, _ in CARS_M.tolist()],
    },
    "rsus": [{"x_m": 0}, {"x_m": 40}],
    "radio": {"tx_power_dbm": 30},
    "rate": "shannon",
    "cqi": {"period_ms": None},
    "protocol": {"control_mbps": None, "switch_delay_ms": 0, "pilot_bandwidth_mhz": None},
    "bounds": [],
}


class Hold(Policy):
    rsus: tuple[int, ...] = (0, 1)

    def run(self, link):
        if link.rsu.number in self.rsus:
            link.use(PAIRS[link.rsu.number])
        yield link.wait(ms=190)
        self.cqi_db = getattr(self, "cqi_db", {}) | {link.rsu.number: link.cqi_db}


def snr(rsu, car):
    """Friis's formula, through the beam that `rsu` sends on and the one that `car` listens on."""
    codebook = build(TWO_CELLS).setup.deployment.codebook
    x, y, z = CARS_M[car] - RSUS_M[rsu]
    distance_m = np.linalg.norm([x, y, z])
    azimuth, zenith = np.arctan2(y, x), np.arccos(z / distance_m)
    gain_db = codebook.rsu.gains_db(azimuth - np.pi / 2, zenith)[0, PAIRS[rsu][0]]
    gain_db += codebook.vehicle.gains_db(azimuth + np.pi, np.pi - zenith)[0, PAIRS[car][1]]
    loss_db = 20 * np.log10(4 * np.pi * distance_m * 28e9 / 299_792_458)
    return 10 ** ((30 + gain_db - loss_db + 174 - 10 * np.log10(400e6) - 7) / 10)


def rates_mbps(overrides=None, **settings):
    tables = simulate(TWO_CELLS, overrides, [Hold(**settings)])
    return tables["vehicles"]["throughput_mbps"].tolist()


def shannon_mbps(car, activity):
    return 400 * np.log2(1 + snr(car, car) / (1 + activity * snr(1 - car, car)))


@pytest.mark.parametrize(("tdd", "share"), [(None, 1), ("DDDSU", 52 / 70), ("DS", 24 / 28)])
def test_sinr_follows_the_beams_that_both_rsus_send(tdd, share):
    expected = [share * shannon_mbps(car, 1) for car in (0, 1)]
    assert rates_mbps({"protocol.tdd": tdd}) == pytest.approx(expected, rel=2e-3)
    assert shannon_mbps(0, 1) < 0.8 * shannon_mbps(0, 0)


@pytest.mark.parametrize(
    ("overrides", "settings"),
    [({"protocol.interference": False}, {}), ({"rsus.1.reach_m": 20}, {}), ({}, {"rsus": (0,)})],
    ids=["switched off", "out of reach", "silent"],
)
def test_an_rsu_that_does_not_count_does_not_disturb(overrides, settings):
    assert rates_mbps(overrides, **settings)[0] == pytest.approx(shannon_mbps(0, 0), rel=2e-3)


def test_the_cqi_reports_the_sinr():
    simulate(TWO_CELLS, {"cqi": {"period_ms": 10, "step_db": 0, "low_db": -60}}, [policy := Hold()])
    assert policy.cqi_db[0] == pytest.approx(10 * np.log10(snr(0, 0) / (1 + snr(1, 0))), abs=0.1)


def test_a_policy_knows_the_interference_only_from_a_report_that_pays_for_it():
    seen = {}

    class Ask(Policy):
        def run(self, link):
            link.use(pair := PAIRS[link.rsu.number], 30)
            yield link.wait(ms=50 + link.rsu.number)
            link.use(pair, 30)
            yield link.wait(ms=1)
            unaware_db, before_s = link.cqi_db, link.control_s
            report = yield link.sweep([pair])
            link.use(pair, 30)
            seen[link.rsu.number] = unaware_db, link.cqi_db, link.control_s - before_s
            assert report.interference_db == link.interference_db

    simulate(TWO_CELLS, {"protocol.control_mbps": 1, "protocol.pilot_us": 10}, [Ask()])
    rise_db = round(10 * np.log10(1 + snr(1, 0)))
    assert rise_db > 0
    assert seen[0] == pytest.approx((30, 30 - rise_db, (10 + 24 + 6 + 6) * 1e-6))


class Interrupted(Policy):
    """RSU 1 gives the start of every period to control. Car 0 asks for its interference."""

    period_ms: float = 0.125
    control_us: float = 0

    def run(self, link):
        link.use(pair := PAIRS[link.rsu.number])
        while link.rsu.number:
            link.send(None, airtime_us=self.control_us)
            yield link.tick(ms=self.period_ms)
        self.rises = []
        yield link.wait(ms=100)
        for _ in range(4):
            yield link.wait(ms=10.125)
            self.rises.append(10 ** ((yield link.sweep([pair])).interference_db / 10) - 1)


@pytest.mark.parametrize("data_share", [0.2, 0.6])
def test_interference_is_weighted_by_the_share_of_the_slot_that_data_fills(data_share):
    tables = simulate(TWO_CELLS, policies=[Interrupted(control_us=125 * (1 - data_share))])
    rate_mbps = tables["vehicles"]["throughput_mbps"][0]
    assert rate_mbps == pytest.approx(shannon_mbps(0, data_share), rel=2e-3)


def test_without_tdd_a_vehicles_message_is_not_taken_for_a_beam_of_its_rsu():
    simulation = build(TWO_CELLS, policies=[Hold()])
    mac = simulation.networks[0].mac
    mac.book(1, FEEDBACK, 0, simulation.setup.duration_ns, 0, UPLINK, 1, 0)
    simulation.run()
    rate_mbps = tables_of(simulation)["vehicles"]["throughput_mbps"][0]
    assert rate_mbps == pytest.approx(shannon_mbps(0, 0), rel=2e-3)
    assert mac.state.windows["control_ns"].max() == 0


def test_reports_follow_the_average_interference_and_not_the_last_slot():
    simulate(TWO_CELLS, {"cqi.step_db": 0}, [policy := Interrupted(period_ms=0.25, control_us=125)])
    # With a weight of 1/16, on and off in turn swings between 15/31 and 16/31.
    assert np.array(policy.rises) / snr(1, 0) == pytest.approx([0.5] * 4, abs=1 / 62 + 1e-3)


@pytest.mark.parametrize("interference", [False, True])
def test_a_rate_that_the_snr_would_carry_is_lost_to_interference(interference):
    class Bold(Policy):
        def run(self, link):
            link.use(PAIRS[link.rsu.number], 14.6)  # 64QAM at 567/1024 needs 14.3 dB
            yield from ()

    assert snr(0, 0) / (1 + snr(1, 0)) < 10**1.4 < 10**1.5 < snr(0, 0)
    rate = {"kind": "mcs", "margin_step_db": 0, "most_transmissions": 1}
    values = {"rate": rate, "protocol.interference": interference, "protocol.control": "ideal"}
    rate_mbps = simulate(TWO_CELLS, values, [Bold()])["vehicles"]["throughput_mbps"][0]
    full_mbps = transport_block_bits(264 * 144, 6, 567 / 1024) / 125
    assert rate_mbps == pytest.approx(0 if interference else full_mbps, rel=1e-4)
