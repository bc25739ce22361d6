"""The carrier, the transmit power and the noise."""

import numpy as np

from netsim.base.settings import Setting, Settings
from netsim.base.units import from_db

THERMAL_DBM_PER_HZ = -174.0


class Radio(Settings):
    """The carrier and the link budget of the downlink."""

    carrier_ghz: float = Setting(28, "Carrier frequency.", ge=0.5, le=100)
    bandwidth_mhz: float = Setting(400, "Channel bandwidth.", ge=0.01, le=10_000)
    tx_power_dbm: float = Setting(15, "Total power into an RSU's antenna.", ge=-60, le=80)
    noise_figure_db: float = Setting(7, "Of the vehicle's receiver.", ge=0, le=60)

    @property
    def carrier_hz(self) -> float:
        return self.carrier_ghz * 1e9

    @property
    def bandwidth_hz(self) -> float:
        return self.bandwidth_mhz * 1e6

    @property
    def noise_dbm(self) -> float:
        return THERMAL_DBM_PER_HZ + 10 * float(np.log10(self.bandwidth_hz)) + self.noise_figure_db

    @property
    def downlink_budget(self) -> float:
        """The SNR of a link whose power gain is one."""
        return float(from_db(self.tx_power_dbm - self.noise_dbm))
