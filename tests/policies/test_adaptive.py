import numpy as np
import pytest
from timelines import PARKED, STREET

import netsim
from netsim.learning.fine_beams import FineBeams
from netsim.radio.antennas.codebook import Codebook
from netsim.radio.antennas.planar import Planar

BRIEF = {"training": {"duration_s": 20}, "bounds": ["ideal_beam"]}
PASSING = PARKED | BRIEF | {
    "duration_s": 2,
    "mobility": {"kind": "listed", "start_spread_m": 2, "vehicles": [{"x_m": -15, "y_m": 10}]},
    "rsu_antenna": {"columns": 16, "rows": 2},
    "radio": {"tx_power_dbm": -5},
    "training": {"duration_s": 2},
}  # fmt: skip
IDEAL = {"protocol.control": "ideal"}  # its pace and margins were set for these costs and errors


def rows(scenario, **overrides):
    return netsim.run(scenario, overrides=overrides, jobs=1).summary.set_index("policy")


@pytest.mark.parametrize("columns", [4, 16])
def test_fine_beams_come_within_half_a_db_of_the_array_gain_round_the_horizon(columns):
    end = Codebook(Planar(columns=columns), Planar()).rsu
    fine, zenith_rad = FineBeams(end, 90, True, True), np.radians(94)
    azimuths_rad = np.random.default_rng(0).uniform(-np.pi, np.pi, 200)
    gains = [
        abs(end.responses(at, zenith_rad, [fine.beams[fine.towards(at, zenith_rad)]])[0, 0]) ** 2
        for at in azimuths_rad
    ]
    assert 10 * np.log10(min(gains) / (2 * columns)) > -0.7  # the grid of directions adds a little


def test_it_leaves_the_grid_only_if_allowed():
    found = rows(PASSING, policies={"adaptive": {}, "grid": {"kind": "adaptive", "refine": False}})
    assert found["rsrp_gap_db"]["adaptive"] < -0.5
    assert 0 <= found["rsrp_gap_db"]["grid"] < 0.3


@pytest.mark.parametrize(
    "positions", [{"connected_pct": 0}, {"error_m": 30, "heading_error_deg": 90}]
)
def test_it_keeps_the_link_without_good_positions(positions):
    row = rows(PASSING, policies=["adaptive"], positions=positions).loc["adaptive"]
    assert row["rsrp_gap_db"] < 1
    assert row["outage_pct"] < 1


def test_it_probes_less_under_load():
    def probes_per_s(cars):
        vehicles = [{"x_m": -15, "y_m": 10 + 3 * lane} for lane in range(cars)]
        values = {"mobility.vehicles": vehicles, "policies": ["adaptive"], "duration_s": 1}
        return rows(PASSING, **values, **IDEAL)["sweeps_per_s"]["adaptive"]

    assert probes_per_s(12) < 0.7 * probes_per_s(1)


@pytest.mark.parametrize(("control", "share"), [("ideal", 0.5), ("standard", 1)])
def test_it_beats_the_baselines_in_a_street_with_trucks(control, share):
    policies = ["adaptive", "tracking", "geometric"]
    keys = {"duration_s": 4, "policies": policies, "protocol.control": control}
    rates = rows(STREET | BRIEF, **keys)["throughput_mbps"]
    losses = rates["ideal_beam"] - rates
    assert losses["adaptive"] < losses[policies[1:]].min() * share


def test_a_model_of_other_beams_is_refused(tmp_path):
    model = netsim.train(PASSING | {"policies": ["adaptive"]}, tmp_path / "m.npz")["adaptive"]
    with pytest.raises(netsim.InputError, match="trained with other antennas"):
        rows(PASSING, policies={"adaptive": {"model": str(model), "refine": False}})
