"""Periodic CQI: a pilot on each link's beam, and a short report back."""

import numpy as np

from netsim.network.clock import Clock, Process
from netsim.network.connection import Connection
from netsim.network.control.channel import ControlChannel
from netsim.network.control.measuring import (
    NOT_MEASURED,
    count_with_beam,
    deliver_cqis,
    measure_cqis,
    measurement_config,
)
from netsim.network.deployment import Deployment
from netsim.network.ledger import Ledger
from netsim.network.mac.airtime import DOWNLINK
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import FEEDBACK, PILOT

_Key = tuple[Ledger, int, int]  # links report together if they share a ledger, policy and period


class CqiReports:
    def __init__(
        self, clock: Clock, mac: Mac, control: ControlChannel, deployment: Deployment, seed: int
    ) -> None:
        self._clock, self._mac, self._control = clock, mac, control
        self._config = measurement_config(deployment, seed)
        self._pilot_ns = deployment.protocol.pilot_ns
        self._report_ns = control.airtime_ns(deployment.cqi.value_bits)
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
                start_ns, end_ns = ledger.book(
                    PILOT, policy_index, pilots_ns, clock.now_ns, DOWNLINK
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
        mac, reports = self._mac, np.empty((len(group), 2))
        ues = mac.state.ues if mac.interferes else mac.orders  # slots change only the interference
        measure_cqis(
            self._config, mac.block.arrays, mac.block.channels, ues, ue_indices, mac.best_beam,
            mac.step, self._clock.now_ns, reports,
        )  # fmt: skip
        if group and group[0].has_onboard_process:
            self._clock.call_at(end_ns, self._hear_on_board, group, reports.tolist())
        arrival_ns = sent_ns + self._control.delay_ns
        self._clock.call_at(
            arrival_ns, self._deliver, group, ue_indices, self._clock.now_ns, reports
        )

    def _hear_on_board(self, group: list[Connection], reports: list[list[float]]) -> None:
        for connection, (level_db, beam_version) in zip(group, reports, strict=True):
            if connection.is_open and connection.orders["beam_version"] == beam_version:
                connection.vehicle_cqis.hear(level_db)

    def _deliver(
        self, group: list[Connection], ue_indices: np.ndarray, measured_ns: int, reports: np.ndarray
    ) -> None:
        state, control = self._mac.state, self._control
        deliver_cqis(
            self._config, state.configs, state.ues, ue_indices, control.loss_key, control.loss,
            measured_ns, self._clock.now_ns, reports,
        )  # fmt: skip
        for connection, level_db in zip(group, reports[:, 0].tolist(), strict=True):
            if connection.rsu_cqis.waiting and level_db != NOT_MEASURED:
                connection.rsu_cqis.hear(level_db, connection.orders["low_reports"])
