"""The carrier, and the transmit power and the noise in each direction."""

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

    def power_ratio(self, own_dbm: float | None) -> float:
        """An RSU's own power, if it has one, over `tx_power_dbm`."""
        return 1.0 if own_dbm is None else 10 ** ((own_dbm - self.tx_power_dbm) / 10)


class Uplink(Settings):
    """The vehicle's transmitter, the RSU's receiver, and how a vehicle gets its grants."""

    tx_power_dbm: float = Setting(23, "The most into a vehicle's antenna.", ge=-100, le=60)
    eirp_dbm: float = Setting(43, "The limit on that plus the antenna's peak gain.", ge=-60, le=90)
    backoff_db: float = Setting(6, "Data is sent this far below the most power.", ge=0, le=30)
    noise_figure_db: float = Setting(7, "Of the RSU's receiver.", ge=0, le=60)
    target_snr_db: float = Setting(27, "Above this, data is sent at less power.", ge=-20, le=200)
    compensation: float = Setting(1, "α: the share of that excess that is given up.", ge=0, le=1)
    request_period_ms: float = Setting(2.5, "Between scheduling request occasions.", gt=0, le=80)
    configured_period_ms: float | None = Setting(
        None, "Between grants that need no request; null for none.", ge=0.125, le=640
    )
    configured_symbols: int = Setting(7, "The length of each of those.", ge=1, le=14)

    def over_downlink(self, radio: Radio, peak_gain_db: float) -> float:
        """The ratio of the uplink's SNR at the most power to the downlink's, on the same pair.

        That is for an RSU at `radio.tx_power_dbm`.
        """
        more_power_db = min(self.tx_power_dbm, self.eirp_dbm - peak_gain_db) - radio.tx_power_dbm
        return float(from_db(more_power_db + radio.noise_figure_db - self.noise_figure_db))
