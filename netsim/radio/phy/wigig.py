"""The control and single-carrier rates of IEEE 802.11ad."""

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.radio.antennas.codebook import Beam, BeamSet
from netsim.radio.link_budget import Radio
from netsim.radio.phy.rates import TabledRate

CHANNEL_MHZ = 2160
_BAND_GHZ = 57, 71
# (Mb/s, receiver sensitivity in dBm) of MCS 0 to 12.
_SCHEMES = [
    (27.5, -78), (385, -68), (770, -66), (962.5, -65), (1155, -64), (1251.25, -62), (1540, -63),
    (1925, -62), (2310, -61), (2502.5, -59), (3080, -55), (3850, -54), (4620, -53),
]  # fmt: skip
# The sensitivities assume this noise figure. Their 5 dB of implementation loss stays in the SINRs.
_NOISE_DBM = Radio(bandwidth_mhz=CHANNEL_MHZ, noise_figure_db=10).noise_dbm
CONTROL_SNR_DB = _SCHEMES[0][1] - _NOISE_DBM


def quasi_omni(end: BeamSet) -> list[int] | list[Beam]:
    """One element of each panel; an antenna without weights has only its widest beams."""
    if "weights" not in end.antenna.provides or len(end) == 1:
        return end.beams(end.levels - 1).tolist()
    one_element = np.eye(1, end.antenna.elements)[0]
    return [end.beam(one_element, panel) for panel in range(end.antenna.panels)]


class WigigRates(TabledRate):
    """802.11ad's MCS 0 to 12, each from the SINR at which the standard's receiver must work."""

    fixed_overhead_pct: float = Setting(
        0, "Data time lost to preambles, acknowledgements and gaps.", ge=0, lt=100
    )

    def schemes(self, radio: Radio) -> list[tuple[float, float]]:
        low_ghz, high_ghz = _BAND_GHZ
        if radio.bandwidth_mhz != CHANNEL_MHZ or not low_ghz <= radio.carrier_ghz <= high_ghz:
            raise InputError(
                f"802.11ad has channels of {CHANNEL_MHZ} MHz from {low_ghz} to {high_ghz} GHz, not "
                f"{radio.bandwidth_mhz:g} MHz at {radio.carrier_ghz:g} GHz; change "
                "radio.bandwidth_mhz and radio.carrier_ghz, or `rate`"
            )
        share = 1 - self.fixed_overhead_pct / 100
        return [(level_dbm - _NOISE_DBM, mbps * 1e6 * share) for mbps, level_dbm in _SCHEMES]
