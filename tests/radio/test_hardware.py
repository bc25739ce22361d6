"""Each device's element errors, each RSU's power, and each vehicle's mounting."""

import numpy as np
import pandas as pd
import pytest
from link_kit import friis_db, held, link
from timelines import PARKED, PERFECT, simulate

from netsim import InputError, load_scenario
from netsim.base.units import to_db
from netsim.datasets.writing import write_dataset
from netsim.learning.situation import Encoder
from netsim.learning.twin import MapErrors, Twin
from netsim.network.messages import Positions
from netsim.network.sensing.positions import Receivers
from netsim.policies.geometric import Geometric
from netsim.radio.block import ChannelSampler
from netsim.radio.channels.ray_traced import RayTraced
from netsim.radio.power import NO_FIELDS, sweep_snrs
from netsim.scenario.checks import check_world
from netsim.scenario.model import ScenarioModel

ONE = {"columns": 1, "rows": 1}
ROUGH = {"phase_error_deg": 20, "amplitude_error_db": 1.5}


def block_of(built, seed=0, **options):
    parts = built.scenario.channel, built.scenario.radio, built.deployment.codebook
    return ChannelSampler(built.world(seed), *parts, seed, **options).block(0, 1)


def snrs_of(built, pairs=None, seed=0, **options):
    """[link, pair]"""
    block, codebook = block_of(built, seed, **options), built.deployment.codebook
    pairs = codebook.numbers(codebook.pairs() if pairs is None else pairs)
    snrs = np.empty((len(block.rsus), len(pairs)))
    for channel, out in zip(block.channels[:-1, 0], snrs, strict=True):
        sweep_snrs(block.arrays, channel, pairs, out, NO_FIELDS)
    return snrs


def facing(cars=1, rsus=1, **keys):
    """Cars and RSUs in the same two places, broadside to each other."""
    car = {"x_m": 0, "y_m": 15, "heading_deg": -90}
    keys = {"rsu_antenna": ONE, "vehicle_antenna": ONE, "rsus": [{"height_m": 1.6}] * rsus} | keys
    return ScenarioModel(load_scenario(PARKED | keys, {"mobility.vehicles": [car] * cars}))


@pytest.mark.parametrize("end", ["rsu", "vehicle"])
@pytest.mark.parametrize(("errors", "phase_deg", "size_db"), [({}, 5, 0.5), (ROUGH, 20, 1.5)])
def test_errors_cut_the_peak_and_fill_the_nulls(end, errors, phase_deg, size_db):
    antenna = {"columns": 32, "rows": 1, "half_bin_offset": False, **errors}
    built = facing(**{"rsus" if end == "rsu" else "cars": 300, f"{end}_antenna": antenna})
    gains = snrs_of(built).mean(axis=0) / snrs_of(built, nominal=True).max()
    phase, size = np.radians(phase_deg) ** 2, (size_db / 8.686) ** 2
    floor = np.delete(gains, 16).mean()
    assert to_db(floor) == pytest.approx(to_db((phase + size) / 32), abs=0.45)
    assert to_db(gains[16] - floor) == pytest.approx(to_db(np.exp(-phase - size)), rel=0.07)
    assert gains.sum() == pytest.approx(1, rel=1e-4)  # no power is made or lost


def test_codebook_steered_and_weighted_beams_meet_the_same_errors():
    antenna = {"columns": 8, "rows": 1, "half_bin_offset": False, "phase_bits": 0, **ROUGH}
    built = facing(rsu_antenna=antenna)
    end = built.deployment.codebook.rsu
    beams = 6, end.steer(np.pi / 6), end.beam(np.exp(-0.5j * np.pi * np.arange(8)))
    true, nominal = (snrs_of(built, [(b, 0) for b in beams], nominal=n)[0] for n in (False, True))
    assert true == pytest.approx([true[0]] * 3, rel=1e-3) and true[0] > 1e4 * nominal.max()


def test_rsus_stay_from_run_to_run_and_vehicles_do_not():
    array = {"columns": 8, "rows": 1, "panels_deg": [0, 0], **ROUGH}
    rsus, cars = facing(2, 2, rsu_antenna=array), facing(2, 2, vehicle_antenna=array)
    first, second = (snrs_of(rsus, seed=seed).reshape(2, 2, 2, 8) for seed in (0, 1))
    assert (first == second).all() and (first[0] == first[1]).all()  # [car, RSU, panel, beam]
    assert len(np.unique(first[0, :, :, 0])) == 4
    assert (snrs_of(facing(2, 2, rsu_antenna=array | {"error_seed": 1})) != snrs_of(rsus)).all()
    first, second = (snrs_of(cars, seed=seed).reshape(2, 2, 2, 8) for seed in (0, 1))
    assert (first != second).all() and (first[:, 0] == first[:, 1]).all()
    assert len(np.unique(first[:, 0, :, 0])) == 4


def test_the_bound_knows_the_true_arrays_and_the_twin_does_not():
    wild = {"columns": 16, "rows": 1, "levels": 1, "phase_error_deg": 120}
    built, perfect = (facing(rsus=8, rsu_antenna=wild | more) for more in ({}, PERFECT))
    block = block_of(built)
    block.find_best_pairs()
    best = block.channels["best_rsu_beam"][:-1, 0]
    assert best.tolist() == snrs_of(built).argmax(axis=1).tolist() and len(set(best)) > 3
    scene = Positions(Receivers(built.world(0), built.scenario.positions, 0).round(0), 0), 0
    twins = (Twin(one.deployment, RayTraced(), 0, MapErrors(), 0) for one in (built, perfect))
    ours, ideal = (twin.snr_db([scene]) for twin in twins)
    assert (ours == ideal).all()


def test_the_papers_arrays_are_perfect():
    scenario = load_scenario("paper_situational")
    assert not any(scenario.rsu_antenna.element_errors + scenario.vehicle_antenna.element_errors)


def test_each_rsu_has_its_own_power():
    built = ScenarioModel(
        load_scenario(link(10), {"radio.tx_power_dbm": 15, "rsus": [{}, {"tx_power_dbm": 22}]})
    )
    block = block_of(built)
    block.find_best_pairs()
    for snrs in snrs_of(built)[:, 0], block.channels["best_snr"][:2, 0]:
        assert to_db(snrs[1] / snrs[0]) == pytest.approx(7, abs=1e-4)


@pytest.mark.parametrize("control", ["ideal", "standard"])
def test_two_cells_uplinks_ignore_their_rsus_power(control):
    scenario = link(25) | {
        "traffic": {"kind": "full_buffer", "direction": "up"},
        "mobility": PARKED["mobility"] | {"vehicles": [{"x_m": x, "y_m": 15} for x in (0, 150)]},
        "protocol": {"tdd": "DDDSU", "control": control, "interference": True},
        "cqi": {"step_db": 0, "high_db": 99},
    }
    scenario["uplink"] |= {"compensation": 1, "target_snr_db": 12}
    usual_dbm = scenario["radio"]["tx_power_dbm"]

    def uplink_mbps(*more_db):
        rsus = [
            {"x_m": x_m, "height_m": 1.6, "reach_m": 200, "tx_power_dbm": usual_dbm + db}
            for x_m, db in zip((0, 150), more_db, strict=True)
        ]
        return held(scenario | {"rsus": rsus})["uplink_throughput_mbps"]

    assert uplink_mbps(9, 6) == pytest.approx(uplink_mbps(0, 0), rel=0.01) != 0


@pytest.mark.parametrize("rate", ["mcs", "wigig"])
def test_an_rsus_own_power_is_as_good_as_the_scenarios(rate):
    keys = {"traffic": [{"kind": "full_buffer", "direction": way} for way in ("down", "up")]}
    keys |= {"protocol": {"tdd": "DDDSU"}, "rate": rate, "uplink": {"tx_power_dbm": -8}}
    if rate == "wigig":
        keys |= {"radio": {"carrier_ghz": 60, "bandwidth_mhz": 2160}, "uplink": {"tx_power_dbm": 2}}
    own, common = (
        simulate(PARKED | keys, values)["runs"].filter(like="throughput")
        for values in (
            {"rsus.0.tx_power_dbm": 5, "radio.tx_power_dbm": 45},
            {"radio.tx_power_dbm": 5},
        )
    )
    pd.testing.assert_frame_equal(own, common, rtol=1e-3)


BUMPER = {"car": {"ahead_pct": 100, "left_pct": -50, "height_m": 0.75}}
# A car of 5 × 1.8 m at (4, 15) that heads for -y has that antenna here.
BUMPER_M = 4 - 0.45, 15 - 2.55, 0.75


def with_bumper(heading_deg=-90, **keys):
    car = {"x_m": 4, "y_m": 15, "heading_deg": heading_deg}
    return PARKED | {
        "mobility": PARKED["mobility"] | {"vehicles": [car]},
        "served": {"mountings": BUMPER},
        "positions": {"error_m": 0, "heading_error_deg": 0},
        "rsu_antenna": ONE,
        "vehicle_antenna": ONE,
        **keys,
    }


def test_a_bumper_antenna_sees_ahead_and_not_behind():
    traced = {"kind": "ray_traced", "max_depth": 0}
    ahead, behind = (
        ScenarioModel(load_scenario(with_bumper(h, channel=traced))) for h in (-90, 90)
    )
    range_m = np.linalg.norm(np.subtract(BUMPER_M, (0, -5, 5)))
    expected_db = 15 - friis_db(range_m) - ahead.scenario.radio.noise_dbm
    assert to_db(snrs_of(ahead)[0, 0]) == pytest.approx(expected_db, abs=0.001)
    assert snrs_of(behind)[0, 0] < snrs_of(ahead)[0, 0] / 10


def test_reports_features_the_twin_and_datasets_know_the_mounting(tmp_path):
    scenario = load_scenario(
        with_bumper(channel="ray_traced", rsu_antenna={"columns": 64} | PERFECT)
    )
    built = ScenarioModel(scenario)
    positions = Positions(Receivers(built.world(0), scenario.positions, 0).round(0), 0)
    encoder = Encoder(scenario.rsus, 1)
    range_m = encoder.encode(positions, 0, 0, 0)[encoder.names.index("range_m")]
    assert range_m == pytest.approx(np.hypot(BUMPER_M[0], BUMPER_M[1] + 5))
    twin = Twin(built.deployment, scenario.channel, 0, MapErrors(ground="concrete"), 0)
    assert twin.snr_db([(positions, 0)]) == pytest.approx(to_db(snrs_of(built)), abs=0.01)
    write_dataset(scenario, tmp_path / "log.csv")
    row = pd.read_csv(tmp_path / "log.csv").iloc[0]
    assert row[["x_m", "y_m", "true_x_m", "true_y_m"]].tolist() == pytest.approx(BUMPER_M[:2] * 2)


def test_pointing_blind_aims_at_the_antenna_and_not_the_centre():
    array = {"columns": 64, "rows": 1, "phase_bits": 0, **PERFECT}
    values = with_bumper(0, rsu_antenna=array, rate="shannon", warmup_s=0.15)
    runs = simulate(values, policies=[Geometric(probes=0, off_grid=True)])["runs"]
    snr_db = 15 - friis_db(np.linalg.norm([6.55, 19.55, 4.25])) + 174 - to_db(400e6) - 7
    expected_mbps = 400 * np.log2(1 + 64 * 10 ** (snr_db / 10))
    assert runs.loc["Geometric", "throughput_mbps"] == pytest.approx(expected_mbps, rel=0.01)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"served.mountings.car.height_m": 1}, "car.height_m: 1 m is inside 'car_0'"),
        ({"served.mountings": {"cra": {}}}, "no vehicle is a 'cra'"),
        ({"served.mountings": {"car": {"height_m": 2, "above_roof_m": 0}}}, "not both"),
        ({"rsus.0.downtilt_deg": [5, 10]}, r"rsus.0.downtilt_deg: .*each panel .*\(1\)"),
        ({"rsus.0.downtilt_deg": [95]}, "rsus.0.downtilt_deg: should be a number from -90"),
    ],
)
def test_faults_are_named(values, message):
    with pytest.raises(InputError, match=message):
        check_world(ScenarioModel(load_scenario(PARKED, values)))
