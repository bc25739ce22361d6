"""What control costs. Every cost is a setting, down to zero."""

import math
import re
from typing import Literal

from pydantic import field_validator, model_validator

from netsim.base.settings import Setting, Settings, refuse
from netsim.base.units import NEVER_NS, NS_PER_MS, NS_PER_US
from netsim.radio.phy.nr import SYMBOL_NS, SYMBOLS_PER_SLOT

NR_KEYS = (
    "pilots_per_slot", "beam_changes_per_slot", "beams_per_report", "sweep_notice_symbols",
    "report_symbols", "active_beams", "activation_ms", "gain_error_db", "pilot_error_db",
)  # fmt: skip


class Protocol(Settings):
    """Slots, pilots and control messages, alike for every policy."""

    control: Literal["standard", "ideal"] = Setting(
        "standard", "The control plane of the rate's technology, or one that no fade can break."
    )
    slot_us: float = Setting(125, "Length of a data slot.", ge=1, le=1e6)
    airtime: Literal["per_rsu", "per_link"] = Setting(
        "per_rsu", "Whether an RSU's vehicles share its airtime, or each has a channel to itself."
    )
    tdd: str | None = Setting(
        None, "A slot pattern such as DDDSU; null sends either way at any time."
    )
    special_symbols: tuple[int, int, int] = Setting((10, 2, 2), "Downlink, guard and uplink in S.")
    interference: bool = Setting(True, "Whether other RSUs' data beams disturb a link.")
    pilot_us: float = Setting(8.929, "Airtime to measure one beam pair.", ge=0, le=1e6)
    pilot_bandwidth_mhz: float | None = Setting(
        28.8, "With pilot_us, sets the measurement noise; null for none.", gt=0
    )
    control_mbps: float | None = Setting(10, "Rate of control messages; null for free.", ge=0.001)
    header_bits: int = Setting(24, "Added to every control message.", ge=0, le=1_000_000)
    report_delay_ms: float = Setting(0.5, "From a report's sending to its use.", ge=0, le=1e5)
    report_loss_pct: float = Setting(1, "Reports lost at any SINR.", ge=0, le=90)
    retry_ms: float = Setting(1, "From a lost message to its repeat.", ge=0, le=1e5)
    switch_delay_ms: float = Setting(1, "From a beam order (DCI) to its effect.", ge=0, le=1e5)
    failure_reports: int = Setting(2, "CQIs in a row below outage that declare failure.", ge=1)
    # The rest is what a vehicle can do under NR's control plane.
    pilots_per_slot: int = Setting(8, "NR: the most that a vehicle measures.", ge=1, le=64)
    beam_changes_per_slot: Literal[4, 7, 14] = Setting(14, "NR: each pilot takes one.")
    beams_per_report: int = Setting(4, "NR: more take another report.", ge=1, le=8)
    sweep_notice_symbols: int = Setting(28, "NR: from a request to its pilots.", ge=0, le=336)
    report_symbols: int = Setting(28, "NR: from the pilots to their report.", ge=0, le=336)
    active_beams: int = Setting(8, "NR: vehicle beams that DCI can switch among.", ge=1, le=128)
    activation_ms: float = Setting(3, "NR: from a MAC-CE's ACK to its effect.", ge=0, le=1000)
    gain_error_db: float = Setting(1.5, "NR: lasting error of each receive beam.", ge=0, le=20)
    pilot_error_db: float = Setting(1, "NR: fresh error of each swept pilot.", ge=0, le=20)

    @field_validator("tdd")
    @classmethod
    def _one_turn(cls, pattern: str | None) -> str | None:
        if pattern is not None and not re.fullmatch("D{1,80}(SU{0,80}|U{1,80})", pattern.upper()):
            raise ValueError("expected D slots, then at most one S, then U slots, as in DDDSU")
        return pattern and pattern.upper()

    @model_validator(mode="after")
    def _has_uplink(self) -> "Protocol":
        if sum(self.special_symbols) != SYMBOLS_PER_SLOT or min(self.special_symbols) < 0:
            refuse("special_symbols", f"must be three counts that add up to {SYMBOLS_PER_SLOT}")
        if self.tdd and "U" not in self.tdd and not self.special_symbols[2]:
            refuse("tdd", "leaves no uplink for reports")
        return self

    @property
    def slot_ns(self) -> int:
        return round(self.slot_us * NS_PER_US)

    @property
    def pilot_ns(self) -> int:
        return round(self.pilot_us * NS_PER_US)

    @property
    def pilot_samples(self) -> float:
        """Independent samples behind one measurement. A pilot that takes no time is exact."""
        if self.pilot_bandwidth_mhz is None or not self.pilot_us:
            return math.inf
        return max(self.pilot_bandwidth_mhz * self.pilot_us, 1.0)

    @property
    def frame_ns(self) -> tuple[int, int, int]:
        """(period, end of the downlink, start of the uplink) of the TDD pattern."""
        if self.tdd is None:
            return NEVER_NS, NEVER_NS, 0
        down, _, up = (self.tdd.count("S") * n / SYMBOLS_PER_SLOT for n in self.special_symbols)
        slots = len(self.tdd), self.tdd.count("D") + down, len(self.tdd) - self.tdd.count("U") - up
        period_ns, downlink_ns, uplink_ns = (round(n * self.slot_ns) for n in slots)
        return period_ns, downlink_ns, uplink_ns

    def whole_slots_ms(self, ms: float) -> float:
        """A time rounded up to whole slots, as a channel step must be."""
        slot_ms = self.slot_ns / NS_PER_MS
        return math.ceil(ms / slot_ms) * slot_ms

    def message_ns(self, bits: int) -> int:
        """The airtime of a control message with `bits` of content."""
        if self.control_mbps is None:
            return 0
        return math.ceil((self.header_bits + bits) * NS_PER_US / self.control_mbps)


def whole_symbols_ns(length_ns: int) -> int:
    return -(-length_ns // SYMBOL_NS) * SYMBOL_NS


def ms_to_ns(ms: float) -> int:
    return round(ms * NS_PER_MS)
