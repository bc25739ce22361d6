"""Periodic CQI: a pilot on each link's beam, and a short report back."""

import numpy as np

from netsim.network.clock import Clock, Process
from netsim.network.connection import Connection
from netsim.network.control.channel import ControlChannel
from netsim.network.control.measuring import (
    LEVEL,
    NOT_MEASURED,
    REPORT_SINR,
    VERSION,
    count_with_beam,
    deliver_cqis,
    measure_cqis,
    measurement_config,
)
from netsim.network.deployment import Deployment
from netsim.network.ledger import Ledger
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import DOWNLINK, FEEDBACK, PILOT, UPLINK
from netsim.network.recorder import Recorder

_CQI_BITS = 4

_Key = tuple[Ledger, int, int]  # links report together if they share a ledger, policy and period


class CqiReports:
    def __init__(
        self,
        clock: Clock,
        mac: Mac,
        control: ControlChannel,
        recorder: Recorder,
        deployment: Deployment,
        seed: int,
    ) -> None:
        self._clock, self._mac, self._control, self._recorder = clock, mac, control, recorder
        self._config = measurement_config(deployment, seed)
        self._pilot_ns = deployment.protocol.pilot_ns
        self._report_ns = control.airtime_ns(
            deployment.cqi.value_bits + _CQI_BITS * bool(deployment.coding)
        )
        # Each group's connections and UE indices. They are replaced and never changed, since
        # reports on their way hold them.
        self._groups: dict[_Key, tuple[list[Connection], np.ndarray]] = {}

    def set_period(self, connection: Connection, period_ns: int | None) -> None:
        """Have a link report at this period, or not at all."""
        if connection.cqi_period_ns is not None:
            key = connection.ledger, connection.policy_index, connection.cqi_period_ns
            self._set_group(key, [one for one in self._groups[key][0] if one is not connection])
        connection.cqi_period_ns = period_ns
        if period_ns is not None:
            key = connection.ledger, connection.policy_index, period_ns
            if key not in self._groups:
                self._set_group(key, [])
                self._clock.process(self._report(key))
            self._set_group(key, [*self._groups[key][0], connection])

    def _set_group(self, key: _Key, group: list[Connection]) -> None:
        self._groups[key] = group, np.array([one.ue_index for one in group], np.int64)

    def _report(self, key: _Key) -> Process:
        (ledger, policy_index, period_ns), clock, mac = key, self._clock, self._mac
        # Mid-step: at a step's start, the held channel would keep a report true for too long.
        phase_ns = mac.step_ns // mac.slot_ns // 2 * mac.slot_ns
        free_ns = clock.now_ns
        while self._groups[key][0]:
            yield clock.at(free_ns + (phase_ns - free_ns) % period_ns)
            free_ns = clock.now_ns + 1
            if count := count_with_beam(mac.orders, self._groups[key][1]):
                pilots_ns, reports_ns = count * self._pilot_ns, count * self._report_ns
                self._recorder.policies[policy_index].messages += count
                group = self._groups[key][0]  # to other cells, its pilots are one link's in turn
                beam = group[clock.now_ns // period_ns % len(group)].beams[0]
                start_ns, end_ns = ledger.book(
                    PILOT, policy_index, pilots_ns, clock.now_ns, DOWNLINK, sender=beam
                )
                sent_ns = self._control.send_periodic(
                    ledger, FEEDBACK, policy_index, reports_ns, end_ns
                )
                if start_ns > clock.now_ns:
                    yield clock.at(start_ns)
                self._measure(*self._groups[key], end_ns, sent_ns)
                free_ns = max(sent_ns, clock.now_ns + 1)
        del self._groups[key]

    def _measure(
        self, group: list[Connection], ue_indices: np.ndarray, end_ns: int, sent_ns: int
    ) -> None:
        mac, block, reports = self._mac, self._mac.block, np.empty((len(group), 4))
        measure_cqis(
            self._config, mac.control_state, block.arrays, block.channels, block.rsus, ue_indices,
            mac.step, self._clock.now_ns, reports,
        )  # fmt: skip
        if self._control.plane == "wigig":  # or no report could ever tell of a failed beam
            reports[:, REPORT_SINR] = [
                self._control.wigig_sinr(n, UPLINK) for n in ue_indices.tolist()
            ]
        if group and group[0].has_onboard_process:
            self._clock.call_at(end_ns, self._hear_on_board, group, reports.tolist())
        arrival_ns = sent_ns + self._control.delay_ns
        self._clock.call_at(
            arrival_ns, self._deliver, group, ue_indices, self._clock.now_ns, reports
        )

    def _hear_on_board(self, group: list[Connection], reports: list[list[float]]) -> None:
        for connection, report in zip(group, reports, strict=True):
            if connection.is_open and connection.orders["beam_version"] == report[VERSION]:
                connection.vehicle_cqis.hear(report[LEVEL])

    def _deliver(
        self, group: list[Connection], ue_indices: np.ndarray, measured_ns: int, reports: np.ndarray
    ) -> None:
        state = self._mac.state
        if lost := deliver_cqis(
            self._config, self._control.losses, state.configs, state.ues, ue_indices, measured_ns,
            self._clock.now_ns, reports,
        ):  # fmt: skip
            self._recorder.policies[group[0].policy_index].lost_messages += lost
        for connection, level_db in zip(group, reports[:, LEVEL].tolist(), strict=True):
            if level_db == NOT_MEASURED:
                continue
            connection.cqi_ns = measured_ns
            if connection.rsu_cqis.waiting:
                if (
                    self._control.plane == "nr"
                    and connection.order_in_force != connection.orders_given
                ):
                    continue  # of the beam that is being left, which would look like a drop
                connection.rsu_cqis.hear(level_db, connection.orders["low_reports"])
