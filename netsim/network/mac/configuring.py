"""From a deployment's settings to the empty arrays of one network's slots."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from netsim.base.seeds import derive
from netsim.base.units import NS_PER_US, from_db
from netsim.network.deployment import Deployment
from netsim.network.mac import state
from netsim.network.mac.schedulers import Scheduler
from netsim.network.mac.state import MacState
from netsim.network.mac.traffic import Packets, Traffic
from netsim.network.protocol import ms_to_ns
from netsim.radio.phy.block_errors import SCHEME, TRANSPORT_BLOCK
from netsim.radio.phy.nr import SLOT_NS, SYMBOLS_PER_SLOT, Coding
from netsim.radio.phy.nr_control import ack_threshold, grant_threshold
from netsim.world.sites import Site

_BUFFER_REPORTS = 16  # on their way at once


def empty_state(
    deployment: Deployment,
    scheduler: Scheduler,
    flows: Sequence[Traffic],
    seed: int,
    policies: int,
    **given: Any,
) -> MacState:
    """`given` holds the fields of MAC_CONFIG that do not follow from the rest."""
    protocol, table, coding = deployment.protocol, deployment.mcs_table, deployment.coding
    configs = np.zeros(1, state.MAC_CONFIG)
    config: Any = configs.view(np.recarray)
    for name, value in given.items():
        config[name] = value
    directions = config.directions = 1 + any(flow.direction == "up" for flow in flows)
    config.slot_ns, config.scheduler = protocol.slot_ns, scheduler.address()
    config.tdd_period_ns, config.downlink_end_ns, config.uplink_start_ns = protocol.frame_ns
    config.slot_weight = min(protocol.slot_ns / ms_to_ns(scheduler.window_ms), 1)
    for name in "bandwidth_hz", "olla_up_db", "olla_down_db", "olla_most_db":
        config[name] = getattr(table, name)
    config.outage_snr = from_db(table.outage_db)
    config.exact_rate |= not len(table.rates_bps)
    uplink = deployment.uplink
    config.uplink_gain, config.backoff = deployment.uplink_gain, from_db(-uplink.backoff_db)
    config.target_snr, config.compensation = from_db(uplink.target_snr_db), uplink.compensation
    if coding:
        _configure_coding(config, deployment, coding, seed)

    schemes = zip(table.thresholds_db, from_db(table.thresholds_db), table.rates_bps, strict=True)
    most_ues, shares_airtime = given["most_ues"], protocol.airtime == "per_rsu"
    rows = most_ues * directions
    ledgers = np.zeros(len(deployment.sites) if shares_airtime else most_ues, state.LEDGER)
    ledgers["is_open"] = shares_airtime
    queues = [
        sum(f.queue_packets for f in flows if isinstance(f, Packets) and f.direction == name)
        for name in state.DIRECTION_NAMES
    ]
    return MacState(
        configs,
        np.array(list(schemes), SCHEME),
        coding.blocks if coding else np.zeros((0, 0), TRANSPORT_BLOCK),
        coding.cqi_levels_db if coding else np.empty(0),
        np.zeros(rows, state.UE_STATE),
        np.zeros(rows, state.LINK_COUNTERS),
        np.zeros(most_ues, np.int64),
        ledgers,
        _neighbours(deployment.sites),
        np.zeros((len(ledgers), 32), state.BOOKING),
        np.zeros((len(ledgers), 2), state.WINDOW),
        np.zeros((len(ledgers), 2, SYMBOLS_PER_SLOT + 1), state.GRANT),
        np.zeros((rows, coding.settings.harq_processes if coding else 1), state.HARQ_PROCESS),
        np.zeros((rows, _BUFFER_REPORTS if directions > 1 else 1), state.BUFFER_REPORT),
        np.zeros((policies, len(state.USES)), np.int64),
        np.zeros((rows, max(*queues, 1)), state.PACKET),
        np.zeros((directions, policies, state.LATENCY_BINS), np.int64),
    )


def _neighbours(sites: Sequence[Site]) -> np.ndarray:
    x_m, y_m, radii_m = np.array([site.circle_m for site in sites]).T
    meet = np.hypot(x_m - x_m[:, None], y_m - y_m[:, None]) <= radii_m + radii_m[:, None]
    np.fill_diagonal(meet, False)
    rows = np.full((len(sites), meet.sum(axis=1).max()), -1)
    for row, others in zip(rows, meet, strict=True):
        row[: others.sum()] = np.flatnonzero(others)
    return rows


def _configure_coding(config: Any, deployment: Deployment, coding: Coding, seed: int) -> None:
    rate, uplink = coding.settings, deployment.uplink
    config.is_coded, config.error_key = True, derive(seed, "block errors")
    config.receiver_loss, config.evm_power = from_db(rate.receiver_loss_db), rate.evm_pct**2 / 1e4
    config.estimation_noise = rate.estimation_noise
    config.least_symbols = np.argmax(coding.blocks["bits"].min(axis=0) > 0)
    config.most_transmissions = count = rate.most_transmissions
    gains_db = 0, *coding.blocks[0, -1][["gain_2_db", "gain_4_db"]].item()
    config.most_combining = count * from_db(np.interp(math.log2(count), range(3), gains_db))
    config.ack_ns = rate.ack_symbols * SLOT_NS // SYMBOLS_PER_SLOT
    config.grant_ns = (1 + rate.grant_symbols) * SLOT_NS // SYMBOLS_PER_SLOT  # with the grant's own
    config.scheduling_ns = rate.scheduling_slots * SLOT_NS
    config.decode_ns = round(rate.decode_us * NS_PER_US)
    period_ns = deployment.protocol.frame_ns[0]
    config.request_periods = max(math.ceil(ms_to_ns(uplink.request_period_ms) / period_ns), 1)
    config.configured_period_ns = ms_to_ns(uplink.configured_period_ms or 0)
    config.configured_symbols = np.maximum(uplink.configured_symbols, config.least_symbols)
    config.grant_threshold = grant_threshold(coding.resource_blocks)
    config.ack_threshold = ack_threshold(coding.resource_blocks)
