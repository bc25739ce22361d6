import numpy as np
import pytest
from timelines import PARKED, build, simulate

from netsim.base.errors import InputError

LINK = PARKED | {
    "duration_s": 0.01,
    "rsu_antenna": {"columns": 1, "rows": 1},
    "vehicle_antenna": {"columns": 1, "rows": 1},
    "radio": {"carrier_ghz": 60, "bandwidth_mhz": 2160, "noise_figure_db": 10},
    "rate": "wigig",
}
LOSS_DB = 20 * np.log10(4 * np.pi * np.linalg.norm([4, 20, 3.4]) * 60e9 / 299_792_458)


@pytest.mark.parametrize(
    ("level_dbm", "below_mbps", "mbps"),
    [(-78, 0, 27.5), (-68, 27.5, 385), (-63, 1155, 1540), (-62, 1540, 1925), (-53, 3850, 4620)],
)
def test_each_rate_starts_at_its_sensitivity(level_dbm, below_mbps, mbps):
    for more_db, expected in ((-0.05, below_mbps), (0.05, mbps)):
        runs = simulate(LINK, {"radio.tx_power_dbm": float(level_dbm + LOSS_DB + more_db)})["runs"]
        assert runs.loc["oracle", "throughput_mbps"] == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("overrides", [{"radio.carrier_ghz": 28}, {"radio.bandwidth_mhz": 400}])
def test_another_band_is_refused(overrides):
    with pytest.raises(InputError, match="2160 MHz from 57 to 71 GHz"):
        build(LINK, overrides)
