"""From SINR to bits: modulation and coding tables, or Shannon's capacity."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.registry import Registry
from netsim.base.settings import Part, Setting
from netsim.base.units import from_db
from netsim.radio.link_budget import Radio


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
        "mcs": "netsim.radio.phy.nr:Mcs",
        "shannon": "netsim.radio.phy.rates:Shannon",
        "wigig": "netsim.radio.phy.wigig:WigigRates",
    },
)
