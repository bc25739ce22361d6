"""An NR cell's own procedures in one network: SSB bursts, link monitoring and random access."""

from collections.abc import Callable
from itertools import count

import numpy as np

from netsim.base.jit import fixed_kernel
from netsim.base.units import NEVER_NS, from_db
from netsim.network.cell import SSB_SYMBOLS, SsbBeams
from netsim.network.clock import Process
from netsim.network.mac.airtime import EITHER
from netsim.network.mac.interference import link_sinrs
from netsim.network.mac.state import DOWNLINK, FEEDBACK, NO_BEAM, OTHER, UPLINK, MacState, record
from netsim.network.network import Network
from netsim.network.protocol import ms_to_ns
from netsim.radio.phy.nr import SLOT_NS, SYMBOL_NS, SYMBOLS_PER_SLOT
from netsim.radio.phy.nr_control import PREAMBLE_SYMBOLS, preamble_threshold
from netsim.radio.power import PathArrays

_RESPONSE_NS, _APPLY_NS = 4 * SLOT_NS, 2 * SLOT_NS  # TS 38.213 §6
EXCHANGE_NS = (PREAMBLE_SYMBOLS + 1) * SYMBOL_NS + _RESPONSE_NS + _APPLY_NS  # at the least
_, BEAM_FAILURE, LINK_FAILURE = range(3)

_LIMITS = record(
    failure=float,
    out_of_sync=float,
    in_sync=float,
    uplink=float,  # the SINR that a report needs
    instances=int,
    n310=int,
    t310_ns=int,
)
_WATCH = record(
    vehicle_beam=int,  # the reference beam that the instances were counted on
    instances=int,  # of beam failure, in a row
    out_of_sync=int,  # checks below Qout, in a row
    fails_ns=int,  # when T310 runs out
    alarm=int,
)


def send_bursts(network: Network, beams: SsbBeams, policies: list[int]) -> Process:
    """Book every RSU's SSBs a period ahead, so that nothing displaces them."""
    period_ns = ms_to_ns(network.deployment.cell.ssb_period_ms)
    offsets_ns = [start * SLOT_NS // SYMBOLS_PER_SLOT for start in beams.start_symbols]
    length_ns = SSB_SYMBOLS * SLOT_NS // SYMBOLS_PER_SLOT
    for burst in count():
        start_ns, payer = burst * period_ns, policies[burst % len(policies)]
        for ledger in network.ledgers:
            for beam, offset_ns in zip(beams.rsu, offsets_ns, strict=True):
                ledger.book(OTHER, payer, length_ns, start_ns + offset_ns, DOWNLINK, sender=beam)
        if burst:
            yield network.clock.at(start_ns)


def random_access(
    network: Network, ue_index: int, beams: tuple[int, int], at_once: bool = False
) -> Process:
    """Send a preamble on an SSB's pair at the next occasion. Returns whether access succeeded."""
    clock, control, coding = network.clock, network.control, network.deployment.coding
    assert coding is not None
    if not at_once:
        period_ns = ms_to_ns(network.deployment.cell.access_period_ms)
        yield clock.at(clock.now_ns + (period_ns // 2 - clock.now_ns) % period_ns)
    policy_index, vehicle, rsu = network.mac.orders[ue_index][
        ["policy_index", "vehicle", "rsu"]
    ].item()
    ledger, length_ns = network.ledgers[rsu], PREAMBLE_SYMBOLS * SYMBOL_NS
    _, end_ns = ledger.book(FEEDBACK, policy_index, length_ns, clock.now_ns, UPLINK, vehicle)
    yield clock.at(end_ns)
    if not control.is_heard(ue_index, UPLINK, 0, beams, preamble_threshold(coding.resource_blocks)):
        return False
    from_ns = end_ns + _RESPONSE_NS
    _, end_ns = ledger.book(OTHER, policy_index, SYMBOL_NS, from_ns, DOWNLINK, vehicle, beams[0])
    yield clock.at(end_ns)
    if not control.is_heard(ue_index, DOWNLINK, 0, beams):
        return False
    # A preamble carries much further than a message, so the vehicle must also get one through.
    _, sent_ns = ledger.book(FEEDBACK, policy_index, SYMBOL_NS, end_ns, UPLINK, vehicle)
    yield clock.at(sent_ns)
    if not control.is_heard(ue_index, UPLINK, 0, beams):
        return False
    yield clock.at(max(end_ns + _APPLY_NS, sent_ns))
    return True


class LinkMonitor:
    """Beam failure detection (TS 38.321 §5.17) and radio link monitoring (TS 38.331 §5.3.10)."""

    def __init__(self, network: Network) -> None:
        cell, self._network = network.deployment.cell, network
        levels_db = cell.beam_failure_snr_db, cell.out_of_sync_snr_db, cell.in_sync_snr_db
        counts = cell.failure_instances, cell.n310, ms_to_ns(cell.t310_ms)
        sinrs = *map(from_db, levels_db), network.control.thresholds[UPLINK]
        self._limits = np.array([(*sinrs, *counts)], _LIMITS)
        self._watches = np.zeros(network.mac.most_ues, _WATCH)
        self._alarms: dict[int, Callable[[int], None]] = {}
        self._watched: np.ndarray | None = None  # the keys of `_alarms`, once a check needs them
        network.clock.process(self._check(ms_to_ns(cell.monitor_period_ms)))

    def watch(self, ue_index: int, on_alarm: Callable[[int], None] | None) -> None:
        """Start afresh on a UE's link, or with None stop. `on_alarm` is told what failed."""
        self._watches[ue_index] = NO_BEAM, 0, 0, NEVER_NS, 0
        self._alarms.pop(ue_index, None)
        if on_alarm is not None:
            self._alarms[ue_index] = on_alarm
        self._watched = None

    def is_failing(self, ue_index: int) -> bool:
        """Whether the last check of a UE's beam was a failure instance."""
        return bool(self._watches[ue_index]["instances"])

    def _check(self, period_ns: int) -> Process:
        for number in count(1):
            yield self._network.clock.at(number * period_ns)
            self._raise_alarms()

    def _raise_alarms(self) -> None:
        if self._watched is None:
            self._watched = np.fromiter(self._alarms, np.int64)
        mac, watched = self._network.mac, self._watched
        block, state = mac.block, mac.control_state
        if _check_links(
            state, block.arrays, block.channels, block.rsus, mac.step, self._limits, watched,
            self._watches, self._network.clock.now_ns,
        ):  # fmt: skip
            for ue_index in watched[self._watches["alarm"][watched] > 0].tolist():
                self._alarms[ue_index](int(self._watches[ue_index]["alarm"]))


@fixed_kernel
def _check_links(
    mac: MacState,
    arrays: PathArrays,
    channels: np.ndarray,
    rsus: np.ndarray,
    step: int,
    all_limits: np.ndarray,
    ue_indices: np.ndarray,
    watches: np.ndarray,
    now_ns: int,
) -> bool:
    """Check each UE's beam, and set its `alarm`. True if any has one."""
    limits, has_alarm = all_limits[0], False
    for ue_index in ue_indices:
        ue, watch = mac.ues[ue_index], watches[ue_index]
        now = channels[:, step]
        sinr, uplink_sinr = link_sinrs(mac, arrays, now, rsus, ue, EITHER, NO_BEAM, NO_BEAM)
        # A real vehicle learns that it is not heard from its unanswered requests and repeats.
        if uplink_sinr < limits.uplink:
            sinr = 0.0
        if watch.vehicle_beam != ue.pending_vehicle_beam:
            watch.vehicle_beam, watch.instances = ue.pending_vehicle_beam, 0
        watch.instances = watch.instances + 1 if sinr < limits.failure else 0
        watch.out_of_sync = watch.out_of_sync + 1 if sinr < limits.out_of_sync else 0
        if sinr >= limits.in_sync:
            watch.fails_ns = NEVER_NS
        elif watch.out_of_sync >= limits.n310:
            watch.fails_ns = min(watch.fails_ns, now_ns + limits.t310_ns)
        watch.alarm = BEAM_FAILURE if watch.instances == limits.instances else 0
        if now_ns >= watch.fails_ns:
            watch.alarm = LINK_FAILURE
        has_alarm |= watch.alarm > 0
    return has_alarm
