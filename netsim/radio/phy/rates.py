"""From SINR to bits: modulation and coding tables, or Shannon's capacity."""

from abc import abstractmethod
from typing import Any, Literal, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting
from netsim.base.units import from_db
from netsim.radio.link_budget import Radio

# (bits per symbol, code rate × 1024, SINR in dB for 10% block errors). The first two are TS 38.214
# Tables 5.1.3.1-1 and -2; the thresholds are read from 5G-LENA's AWGN curves.
_SHARED = [
    (2, 120, -0.9), (2, 193, 0.3), (2, 308, 2.0), (2, 449, 3.6), (2, 602, 4.9), (4, 378, 7.0),
    (4, 434, 7.8), (4, 490, 8.6), (4, 553, 9.4), (4, 616, 10.4), (4, 658, 11.0), (6, 466, 12.2),
    (6, 517, 13.2), (6, 567, 14.1), (6, 616, 15.0), (6, 666, 15.9), (6, 719, 16.9), (6, 772, 18.0),
    (6, 822, 18.8), (6, 873, 19.9),
]  # fmt: skip
_MCS_TABLES: dict[str, list[Any]] = {
    "64qam": [
        *_SHARED, (2, 157, -0.5), (2, 251, 1.3), (2, 379, 2.9), (2, 526, 4.2), (2, 679, 5.7),
        (4, 340, 6.4), (6, 438, 11.7), (6, 910, 20.8), (6, 948, 22.7),
    ],
    "256qam": [
        *_SHARED, (8, 682.5, 21.0), (8, 711, 21.6), (8, 754, 22.5), (8, 797, 23.4), (8, 841, 24.4),
        (8, 885, 25.5), (8, 916.5, 26.3), (8, 948, 27.1),
    ],
}  # fmt: skip
_FR2_RESOURCE_BLOCKS = {50: 32, 100: 66, 200: 132, 400: 264}  # at 120 kHz, TS 38.104 Table 5.3.2-2
_SYMBOLS_PER_S = 14 * 8000


class McsTable(NamedTuple):
    """The modulation and coding schemes (MCS) that a link can use, and how it chooses one."""

    thresholds_db: np.ndarray  # [MCS], rising: the least SINR that each needs; empty for Shannon
    rates_bps: np.ndarray  # [MCS], rising
    bandwidth_hz: float
    outage_db: float  # a link below this SINR counts as in outage
    # Outer-loop link adaptation (OLLA) takes an offset from the CQI before it chooses an MCS.
    olla_up_db: float  # the offset's step after a block error
    olla_down_db: float  # and after a good block
    olla_most_db: float  # it stays from 0 to this

    def smooth_bps_per_hz(self, sinr_db: np.ndarray | list[float]) -> np.ndarray:
        """The rate at each SINR, with straight lines between the schemes."""
        if not len(self.rates_bps):
            return np.log2(1 + from_db(np.asarray(sinr_db)))
        return np.interp(sinr_db, self.thresholds_db, self.rates_bps / self.bandwidth_hz, left=0)


class Rate(Part):
    """How many bits a data slot carries."""

    @abstractmethod
    def mcs_table(self, radio: Radio) -> McsTable:
        """Raises InputError if the model does not hold for `radio`."""


class TabledRate(Rate):
    """A table of schemes, chosen from the last CQI less the outer loop's offset."""

    target_error_pct: float = Setting(10, "The block error rate (BLER) aimed at.", gt=0, le=50)
    margin_step_db: float = Setting(0.5, "The OLLA offset's rise per block error.", ge=0, le=10)
    margin_most_db: float = Setting(10, "The OLLA offset stays from 0 to this.", ge=0, le=60)

    @abstractmethod
    def schemes(self, radio: Radio) -> list[tuple[float, float]]:
        """(least SINR in dB, bit/s) of each MCS, in any order."""

    def mcs_table(self, radio: Radio) -> McsTable:
        schemes = np.array(sorted(self.schemes(radio), key=lambda one: (one[0], -one[1])), float)
        if schemes.shape[1:] != (2,) or not np.isfinite(schemes).all() or schemes[:, 1].min() <= 0:
            raise InputError(f"rate '{self.kind}' must give pairs of an SINR and a rate above 0")
        is_faster = np.diff(np.maximum.accumulate(schemes[:, 1]), prepend=0) > 0
        down_db = self.margin_step_db * self.target_error_pct / (100 - self.target_error_pct)
        olla_db = float(self.margin_step_db), down_db, float(self.margin_most_db)
        thresholds_db, rates_bps = schemes[is_faster].T.copy()
        return McsTable(
            thresholds_db, rates_bps, radio.bandwidth_hz, schemes[0, 0].item(), *olla_db
        )


class Mcs(TabledRate):
    """NR's modulation and coding schemes at 120 kHz subcarrier spacing, one layer."""

    table: Literal["64qam", "256qam"] = Setting("64qam", "The MCS table.")
    fixed_overhead_pct: float = Setting(
        0, "Resource elements lost to DMRS and PDCCH; TS 38.306 assumes 18.", ge=0, lt=100
    )

    def schemes(self, radio: Radio) -> list[tuple[float, float]]:
        blocks = _FR2_RESOURCE_BLOCKS.get(radio.bandwidth_mhz)  # type: ignore[call-overload]
        if blocks is None:
            raise InputError(
                f"NR at 120 kHz has channels of 50, 100, 200 or 400 MHz, not "
                f"{radio.bandwidth_mhz:g}; change radio.bandwidth_mhz or use `rate: shannon`"
            )
        elements_per_s = 12 * blocks * _SYMBOLS_PER_S * (1 - self.fixed_overhead_pct / 100)
        schemes = _MCS_TABLES[self.table]
        return [(sinr_db, bits * rate / 1024 * elements_per_s) for bits, rate, sinr_db in schemes]


class Shannon(Rate):
    """A slot carries the capacity of its true SINR."""

    outage_db: float = Setting(0, "A link below this SNR counts as in outage.", ge=-100, le=100)

    def mcs_table(self, radio: Radio) -> McsTable:
        none = np.empty(0)
        return McsTable(none, none, radio.bandwidth_hz, float(self.outage_db), 0.0, 0.0, 0.0)


RATES = Registry(
    "rate",
    Rate,
    {
        "mcs": "netsim.radio.phy.rates:Mcs",
        "shannon": "netsim.radio.phy.rates:Shannon",
        "wigig": "netsim.radio.phy.wigig:WigigRates",
    },
)
