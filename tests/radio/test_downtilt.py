import math

import numpy as np
import pytest
from timelines import PARKED, PERFECT, play, simulate

from netsim.policies.geometric import Geometric

DIP_DEG, HIGH_M = 20, 3.4
RANGE_M = HIGH_M / math.sin(math.radians(DIP_DEG))
FRIIS_DB = 15 - 20 * math.log10(4 * math.pi * RANGE_M * 28e9 / 299_792_458)
FRIIS_DB += 174 - 10 * math.log10(400e6) - 7


def scene(bearing_deg, **antenna):
    """A car DIP_DEG below an RSU that is tilted as much, at a bearing from its facing."""
    turn, ground_m = math.radians(70 + bearing_deg), math.sqrt(RANGE_M**2 - HIGH_M**2)
    car = {"x_m": ground_m * math.cos(turn), "y_m": ground_m * math.sin(turn)}
    return {
        "rsus": [{"x_m": 0, "y_m": 0, "azimuth_deg": 70, "downtilt_deg": DIP_DEG}],
        "mobility": PARKED["mobility"] | {"vehicles": [car]},
        "rsu_antenna": {"columns": 4, "rows": 4, "panels_deg": [0, 90, 180], **PERFECT, **antenna},
        "vehicle_antenna": {"columns": 1, "rows": 1},
        "protocol": PARKED["protocol"] | {"control": "ideal"},  # whose levels have no error
    }


@pytest.mark.parametrize("panel", range(3))
@pytest.mark.parametrize("from_file", [False, True])
def test_every_panel_has_its_full_gain_at_the_downtilt(panel, from_file, tmp_path):
    np.save(tmp_path / "flat.npy", np.ones((1, 4, 4)))
    file = {"kind": "weights_file", "file": str(tmp_path / "flat.npy")} if from_file else {}
    seen = []

    def at_rsu(link):
        beam = panel if from_file else link.codebook.rsu.beam(np.ones((4, 4)), panel)
        seen.append((yield link.sweep([(beam, 0)])).best_snr_db)

    play(at_rsu, **scene(90 * panel, element="3gpp", **file))
    assert seen == [pytest.approx(FRIIS_DB + 8 + 10 * math.log10(16), abs=0.01)]


@pytest.mark.parametrize("bearing_deg", [-70, 30, 50, 120, 170, 250])
def test_steering_by_the_bearing_gives_the_array_gain_all_round(bearing_deg):
    values, seen = scene(bearing_deg), []

    def at_rsu(link):
        car = values["mobility"]["vehicles"][0]
        beam = link.codebook.rsu.steer(*link.rsu.bearing_rad(car["x_m"], car["y_m"], 1.6))
        seen.append((yield link.sweep([(beam, 0)])).best_snr_db)

    play(at_rsu, **values)
    assert seen == [pytest.approx(FRIIS_DB + 10 * math.log10(16), abs=0.02)]


@pytest.mark.parametrize("bearing_deg", [14, 104, 194])
def test_pointing_blind_picks_a_beam_of_the_panel_that_faces_the_car(bearing_deg):
    values = scene(bearing_deg) | {"positions": {"error_m": 0}, "warmup_s": 0.15, "rate": "shannon"}
    runs = simulate(PARKED | values, policies=[Geometric(probes=0)])["runs"]
    assert runs.loc["Geometric", "throughput_mbps"] == pytest.approx(
        400 * math.log2(1 + 16 * 10 ** (FRIIS_DB / 10)), rel=0.01
    )


@pytest.mark.parametrize("panel", range(3))
def test_each_panel_has_its_own_tilt(panel):
    values, seen = scene(90 * panel), []
    values["rsus"][0]["downtilt_deg"] = [DIP_DEG, DIP_DEG - 10, DIP_DEG - 20]

    def at_rsu(link):
        car = values["mobility"]["vehicles"][0]
        zenith_rad = link.rsu.bearing_rad(car["x_m"], car["y_m"], 1.6)[1]
        beam = link.codebook.rsu.beam(np.ones((4, 4)), panel)
        seen.extend([math.degrees(zenith_rad), (yield link.sweep([(beam, 0)])).best_snr_db])

    play(at_rsu, **values)
    field = np.exp(1j * np.pi * np.arange(4) * math.sin(math.radians(10 * panel))).sum()
    assert seen == pytest.approx([90 + 10 * panel, FRIIS_DB + 20 * np.log10(abs(field))], abs=0.02)
