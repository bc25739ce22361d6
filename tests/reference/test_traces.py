"""Real SUMO output."""

from pathlib import Path

import numpy as np
import pandas as pd

import netsim
from netsim.scenario.checks import check_world
from netsim.scenario.model import ScenarioModel

HERE = Path(__file__).parent


def test_the_three_bologna_files_give_the_same_results(shared):
    runs = [
        netsim.run(
            HERE / "bologna.yaml",
            overrides={"mobility.file": shared / "data/bologna" / name, "duration_s": 1},
            jobs=1,
        )
        for name in ("fcd.xml.gz", "fcd.csv.gz", "fcd.parquet")
    ]
    assert runs[0].summary.throughput_mbps.min() > 10
    for other in runs[1:]:
        pd.testing.assert_frame_equal(other.vehicles, runs[0].vehicles, check_exact=True)


def test_an_older_sumos_trace_runs(shared):
    mobility = {"kind": "fcd", "file": shared / "data/other-traces/circles_fcd.xml"}
    rsu = {"x_m": -1692, "y_m": 40, "azimuth_deg": 180}
    results = netsim.run({"duration_s": 5, "mobility": mobility, "rsus": [rsu]}, jobs=1)
    assert set(results.vehicles.kind) == {"car", "truck"}
    assert results.summary.throughput_mbps.min() > 10


def test_erlangens_traffic_and_map_agree(shared):
    world = check_world(ScenarioModel(netsim.load_scenario(HERE / "erlangen.yaml")))
    assert len(world.buildings) == 743
    # Vehicles move the way that they point, which a wrong angle convention would break.
    samples = world.tracks.samples
    legs = np.diff(samples["x_m"] + 1j * samples["y_m"])
    moving = (np.diff(samples["time_ns"]) == 200_000_000) & (abs(legs) > 1)
    errors_rad = np.angle(legs * np.exp(-1j * samples["heading_rad"][1:]))[moving]
    assert np.percentile(abs(errors_rad), 80) < 0.05
