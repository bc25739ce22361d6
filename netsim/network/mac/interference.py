"""What other cells add to a receiver's noise, from what they really sent in a slot."""

from typing import Any

import numpy as np

from netsim.base.jit import fixed_kernel, helper, inlined
from netsim.network.mac.state import DOWNLINK, NO_BEAM, UPLINK, MacState
from netsim.radio.power import PathArrays, pair_snr


@helper
def at_vehicle(
    mac: MacState, arrays: PathArrays, channels: np.ndarray, rsus: np.ndarray, ue: Any, beam: int
) -> float:
    """The other RSUs' power through a UE's `beam`, over the noise. `channels` are one step's."""
    power = 0.0
    for link_index in range(ue.first_link, ue.end_link):
        channel, window = channels[link_index], mac.windows[rsus[link_index], DOWNLINK]
        if link_index == ue.link_index or not channel.count:
            continue
        for grant in mac.grants[rsus[link_index], DOWNLINK, : window.grants]:
            snr = pair_snr(arrays, channel, max(mac.ues[grant.row].rsu_beam, 0), beam)
            power += snr * grant.data_ns / window.length_ns
        if window.control_ns:
            snr = pair_snr(arrays, channel, window.control_sender, beam)
            power += snr * window.control_ns / window.length_ns
    return power


@inlined
def _from_vehicle(
    arrays: PathArrays, channels: np.ndarray, rsus: np.ndarray, sender: Any, rsu: int, beam: int
) -> float:
    """The downlink SNR between a sending UE's beam and another RSU's, at the usual power."""
    for link_index in range(sender.first_link, sender.end_link):
        if rsus[link_index] == rsu and channels[link_index].count and sender.vehicle_beam >= 0:
            channel = channels[link_index]
            return pair_snr(arrays, channel, beam, sender.vehicle_beam) / channel.rsu_power
    return 0.0


@helper
def at_rsu(
    mac: MacState, arrays: PathArrays, channels: np.ndarray, rsus: np.ndarray, rsu: int, beam: int
) -> float:
    """The power of other cells' UEs through an RSU's `beam`, over the noise."""
    config, power = mac.configs[0], 0.0
    for other in mac.neighbours[rsu]:
        if other < 0:
            break
        window = mac.windows[other, UPLINK]
        for grant in mac.grants[other, UPLINK, : window.grants]:
            sender = mac.ues[grant.row - config.most_ues]
            share = mac.ues[grant.row].power_share * grant.data_ns / window.length_ns
            power += share * _from_vehicle(arrays, channels, rsus, sender, rsu, beam)
        if window.control_ns:
            sender, share = mac.ues[window.control_sender], window.control_ns / window.length_ns
            power += share * _from_vehicle(arrays, channels, rsus, sender, rsu, beam)
    return power * config.uplink_gain


@helper
def link_sinrs(
    mac: MacState,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    ue: Any,
    direction: int,
    rsu_beam: int,
    vehicle_beam: int,
) -> tuple[float, float]:
    """The SINRs of control, down and up, on a pair or for NO_BEAM on the one in force.

    Control has the most power. Interference is found only for `direction`, which may be EITHER.
    """
    config, channel = mac.configs[0], channels[ue.link_index]
    if rsu_beam == NO_BEAM:
        rsu_beam, vehicle_beam = ue.pending_rsu_beam, ue.pending_vehicle_beam
        if config.best_beam:
            rsu_beam, vehicle_beam = channel.best_rsu_beam, channel.best_vehicle_beam
    if rsu_beam == NO_BEAM or not channel.count:
        return 0.0, 0.0
    snr, down_rise, up_rise = pair_snr(arrays, channel, rsu_beam, vehicle_beam), 0.0, 0.0
    if config.interference and direction != UPLINK:
        down_rise = at_vehicle(mac, arrays, channels, rsus, ue, vehicle_beam)
    if config.interference and direction != DOWNLINK and config.directions > 1:
        up_rise = at_rsu(mac, arrays, channels, rsus, ue.rsu, rsu_beam)
    return snr / (1 + down_rise), snr * config.uplink_gain / channel.rsu_power / (1 + up_rise)


@fixed_kernel
def control_sinr(
    mac: MacState,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    step: int,
    ue_index: int,
    direction: int,
    rsu_beam: int,
    vehicle_beam: int,
) -> float:
    """One of `link_sinrs`, for Python to call."""
    ue, now = mac.ues[ue_index], channels[:, step]
    return link_sinrs(mac, arrays, now, rsus, ue, direction, rsu_beam, vehicle_beam)[direction]
