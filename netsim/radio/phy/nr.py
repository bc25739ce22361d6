"""NR's data channel at 120 kHz subcarrier spacing: its settings, and the tables made from them."""

import math
from typing import Literal, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.base.units import from_db
from netsim.radio.link_budget import Radio
from netsim.radio.phy.nr_curves import (
    CQI_TABLES,
    MCS_TABLES,
    Scheme,
    ideal_threshold_db,
    transport_block,
)
from netsim.radio.phy.rates import TabledRate

SLOT_NS, SYMBOLS_PER_SLOT = 125_000, 14
SYMBOL_NS = 8929  # rounded up
_RESOURCE_BLOCKS = {50: 32, 100: 66, 200: 132, 400: 264}  # by MHz, TS 38.104 Table 5.3.2-2
_MOST_ELEMENTS = 156  # of a resource block, that TS 38.214 counts


class Mcs(TabledRate):
    """NR at 120 kHz subcarrier spacing, one layer: transport blocks, error curves and HARQ."""

    table: Literal["64qam", "256qam"] = Setting("64qam", "The MCS table.")
    fixed_mcs: int | None = Setting(None, "An index to send at always; null adapts.", ge=0, le=28)
    control_symbols: int = Setting(1, "Taken by each block's grant (PDCCH).", ge=0, le=3)
    dmrs_symbols: int = Setting(1, "Taken by each block's pilots (DMRS).", ge=0, le=4)
    fixed_overhead_pct: float | None = Setting(
        None, "A share to take off in place of those two; TS 38.306 assumes 18.", ge=0, lt=100
    )
    receiver_loss_db: float = Setting(2.76, "Against an ideal receiver.", ge=0, le=20)
    estimation_noise: float = Setting(
        0.39, "Taken off the SINR, as a ratio, by channel estimation.", ge=0, le=10
    )
    evm_pct: float = Setting(3, "Distortion, which sets a ceiling on the SINR.", ge=0, le=30)
    combining: Literal["incremental", "chase"] = Setting("incremental", "Of HARQ.")
    harq_processes: int = Setting(16, "Blocks that may await an answer at once.", ge=1, le=32)
    most_transmissions: int = Setting(4, "Of a block; then its bits are sent anew.", ge=1, le=16)
    ack_symbols: int = Setting(20, "N1: from a block's end to its acknowledgement.", ge=0, le=1000)
    grant_symbols: int = Setting(36, "N2: from an uplink grant to its block.", ge=0, le=1000)
    scheduling_slots: int = Setting(2, "How far ahead a sender prepares a slot.", ge=0, le=32)
    decode_us: float = Setting(100, "From a block's end to its delivery.", ge=0, le=10_000)

    def resource_blocks(self, radio: Radio) -> int:
        blocks = _RESOURCE_BLOCKS.get(radio.bandwidth_mhz)  # type: ignore[call-overload]
        if blocks is None:
            raise InputError(
                f"NR at 120 kHz has channels of 50, 100, 200 or 400 MHz, not "
                f"{radio.bandwidth_mhz:g}; change radio.bandwidth_mhz or use `rate: shannon`"
            )
        return blocks

    def schemes(self, radio: Radio) -> list[tuple[float, float]]:
        return [self._whole_slot(radio, scheme) for scheme in self._usable(radio)]

    def coding(self, radio: Radio) -> "Coding":
        by_scheme = {self._whole_slot(radio, one): one for one in self._usable(radio)}
        table, lengths = self.mcs_table(radio), range(SYMBOLS_PER_SLOT + 1)
        kept = [by_scheme[key] for key in zip(table.thresholds_db, table.rates_bps, strict=True)]
        blocks = np.array([[self._block(radio, one, n) for n in lengths] for one in kept])
        levels_db = np.array([self._whole_slot(radio, one)[0] for one in CQI_TABLES[self.table]])
        return Coding(self, self.resource_blocks(radio), blocks, levels_db)

    def _usable(self, radio: Radio) -> list[Scheme]:
        schemes = MCS_TABLES[self.table]
        if self.fixed_mcs is not None:
            schemes = schemes[self.fixed_mcs : self.fixed_mcs + 1]
        if usable := [one for one in schemes if self._whole_slot(radio, one)[0] < math.inf]:
            return usable
        raise InputError("no MCS can be decoded; lower rate.fixed_mcs or rate.evm_pct")

    def _block(self, radio: Radio, scheme: Scheme, symbols: int) -> np.ndarray:
        if self.fixed_overhead_pct is None:
            each = min(12.0 * (symbols - self.control_symbols - self.dmrs_symbols), _MOST_ELEMENTS)
        else:
            each = 12 * symbols * (1 - self.fixed_overhead_pct / 100)
        elements = round(each * self.resource_blocks(radio))
        return transport_block(scheme, elements, self.combining == "incremental")

    def _whole_slot(self, radio: Radio, scheme: Scheme) -> tuple[float, float]:
        """(the SINR in dB at which this receiver loses 10% of whole slots, their bit/s)."""
        block = self._block(radio, scheme, SYMBOLS_PER_SLOT)
        needed = from_db(ideal_threshold_db(block) + self.receiver_loss_db) + self.estimation_noise
        room = 1 / needed - (self.evm_pct / 100) ** 2
        return -10 * math.log10(room) if room > 0 else math.inf, int(block["bits"]) * 1e9 / SLOT_NS


class Coding(NamedTuple):
    """The tables that NR's data slots are played from."""

    settings: Mcs
    resource_blocks: int
    blocks: np.ndarray  # TRANSPORT_BLOCK[MCS, symbols], in the order of the McsTable
    cqi_levels_db: np.ndarray  # the least SINR of each CQI from 1 up
