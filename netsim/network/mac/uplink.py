"""What is particular to uplink data: power control, and how the RSU learns of a UE's queue."""

import math
from typing import Any

from netsim.base.draws import happens
from netsim.base.jit import inlined
from netsim.network.mac.airtime import next_in
from netsim.network.mac.state import DOWNLINK, MacState
from netsim.radio.phy.block_errors import control_error_rate
from netsim.radio.phy.nr import SYMBOL_NS

_REQUEST_DRAW = -1


@inlined
def _power_share(config: Any, down: Any, downlink_snr: float) -> float:
    """Fractional power control (TS 38.213 §7.1.1), with P0 given as an SNR."""
    most_snr = downlink_snr * down.uplink_gain * config.backoff
    if most_snr <= config.target_snr:
        return config.backoff
    return config.backoff * (config.target_snr / most_snr) ** config.compensation


@inlined
def uplink_snr(config: Any, down: Any, downlink_snr: float) -> float:
    """The SNR of uplink data on a pair. The channel is the same both ways."""
    return downlink_snr * down.uplink_gain * _power_share(config, down, downlink_snr)


@inlined
def follow_downlink(config: Any, down: Any, up: Any) -> None:
    """Give a UE's uplink row the pair and the channel of its downlink row."""
    if (up.rsu_beam, up.vehicle_beam) != (down.rsu_beam, down.vehicle_beam):
        up.rsu_beam, up.vehicle_beam, up.olla_offset_db = down.rsu_beam, down.vehicle_beam, 0.0
    up.snr, up.best_snr = (
        uplink_snr(config, down, down.snr),
        uplink_snr(config, down, down.best_snr),
    )
    up.power_share, up.in_outage = _power_share(config, down, down.snr), up.snr < config.outage_snr
    if up.level_db != down.level_db:  # a new L1 report; between those, each block is measured
        up.level_db, snr = down.level_db, 10 ** (down.level_db / 10) * (1 + down.interference)
        snr = max(uplink_snr(config, down, snr), 1e-20)
        up.cqi_db = 10 * math.log10(snr / (1 + up.interference))


@inlined
def granted_ns(config: Any, heard_ns: int) -> int:
    """When a UE can first send on a grant for what the RSU has heard by `heard_ns`."""
    slot_start_ns = -(-(heard_ns + config.scheduling_ns) // config.slot_ns) * config.slot_ns
    return next_in(config, DOWNLINK, slot_start_ns) + config.grant_ns


@inlined
def is_heard(config: Any, down: Any, up_interference: float, time_ns: int, draw: int) -> bool:
    """Whether an acknowledgement or a scheduling request reaches the RSU."""
    if not config.control_fails:
        return True
    sinr = down.snr * down.uplink_gain / (1 + up_interference)
    chance = control_error_rate(sinr, config.ack_threshold)
    return not happens(chance, config.error_key, down.vehicle, time_ns, draw)


@inlined
def report_buffer(mac: MacState, row: int, known_bit: int, heard_ns: int) -> None:
    """The RSU has heard how far a UE's queue reaches."""
    ue, ring = mac.ues[row], mac.buffer_reports[row]
    if ue.reports < len(ring) and known_bit > ue.sent_bit:
        report = ring[(ue.first_report + ue.reports) % len(ring)]
        report.grant_ns, report.known_bit = granted_ns(mac.configs[0], heard_ns), known_bit
        ue.reports += 1


@inlined
def update_requests(mac: MacState, row: int, start_ns: int, end_ns: int) -> None:
    """In a slot whose uplink has this span: act on old reports, and let a UE ask for a grant."""
    config, ue, ring = mac.configs[0], mac.ues[row], mac.buffer_reports[row]
    while ue.reports and ring[ue.first_report].grant_ns <= start_ns + SYMBOL_NS // 2:
        ue.known_bit = max(ue.known_bit, ring[ue.first_report].known_bit)
        if ue.known_bit <= ue.head_bit and ue.sent_bit < ue.head_bit + ue.queued_bits:
            ue.known_bit = ue.sent_bit + 1  # what it asked for has expired, but the grant comes
        ue.first_report, ue.reports = (ue.first_report + 1) % len(ring), ue.reports - 1
    is_unknown = ue.known_bit <= ue.sent_bit < ue.head_bit + ue.queued_bits and not ue.reports
    is_occasion = start_ns // config.tdd_period_ns % config.request_periods == 0
    if is_unknown and is_occasion and ue.rsu_beam >= 0:
        down = mac.ues[row - config.most_ues]
        if is_heard(config, down, ue.last_interference, end_ns, _REQUEST_DRAW):
            # A request has one bit, so the first grant is the least; it brings a buffer report.
            report_buffer(mac, row, ue.sent_bit + 1, end_ns)
