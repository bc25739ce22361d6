"""A visit under NR's control plane, in which a link must be won by random access and can fail."""

from typing import Any

from netsim.network.access.procedures import EXCHANGE_NS, LINK_FAILURE, LinkMonitor, random_access
from netsim.network.access.ssb import SsbReceivers
from netsim.network.access.visit import Visit
from netsim.network.clock import Process
from netsim.network.mac.state import (
    CONNECTED,
    DOWNLINK,
    IN_ACCESS,
    IN_HANDOVER,
    IN_RECOVERY,
    UPLINK,
)
from netsim.network.protocol import ms_to_ns


class NrVisit(Visit):
    """At most one procedure runs at a time: access, beam failure recovery, or a handover's."""

    _ssbs: SsbReceivers

    def __init__(self, monitor: LinkMonitor, *args: Any) -> None:
        self._monitor = monitor
        self._procedure: Process | None = None
        super().__init__(*args)

    def set_in_reach(self, rsus: list[int]) -> None:
        if self.connection is None and self._waiting_for != IN_HANDOVER and self.rsu not in rsus:
            self.in_reach = rsus  # it has no link to hand over, so it only looks for another cell
            self._move(self._association.choose(self))
            self._run(self._access(self._waiting_for, 1))
        else:
            super().set_in_reach(rsus)

    def leave(self) -> None:
        self._run(None)
        super().leave()

    def _arrive(self) -> None:
        network, found = self.network, self._ssbs.candidate(self.ue_index, self.rsu)
        if found is not None and all(  # only a vehicle that is there from the start has heard any
            network.mac.control_sinr(self.ue_index, way, found[0])
            >= network.control.thresholds[way]
            for way in (DOWNLINK, UPLINK)
        ):
            self._open(*found)
        else:
            self._run(self._access(IN_ACCESS, len(self._ssbs.beams.vehicle)))

    def _resume(self, after_ns: int) -> None:
        self._run(self._enter_target(after_ns))

    def _run(self, procedure: Process | None) -> None:
        if self._procedure is not None:
            self._procedure.close()
        self._procedure = procedure
        if procedure is not None:
            self.network.clock.process(procedure)

    @property
    def _waiting_for(self) -> int:
        return int(self.network.mac.orders[self.ue_index]["waiting_for"])

    def _wait_for(self, procedure: int) -> None:
        self.network.mac.set_waiting(self.ue_index, procedure)

    def _access(self, procedure: int, bursts: int) -> Process:
        """Search for a cell over some bursts and join it: at first, or after a failure."""
        cell = self.network.deployment.cell
        self._wait_for(procedure)
        for _ in range(bursts - 1):
            yield self._ssbs.next_burst()
        while True:
            yield self._ssbs.next_burst()
            rsu = self._association.choose(self)
            if self._ssbs.candidate(self.ue_index, rsu) is None:
                rsu = max(self.in_reach, key=lambda one: self._ssbs.snrs(self.ue_index, one).max())
            if (found := self._ssbs.candidate(self.ue_index, rsu)) is None:
                continue
            if rsu != self.rsu:
                self._move(rsu)
            if (yield from random_access(self.network, self.ue_index, found[0])):
                yield self.wait(
                    ms=cell.setup_ms if procedure == IN_ACCESS else cell.reestablishment_ms
                )
                self._open(*found)
                return

    def _enter_target(self, interruption_ns: int) -> Process:
        """The interruption ends with a random access, which T304 gives time to repeat."""
        clock = self.network.clock
        self._wait_for(IN_HANDOVER)
        yield clock.at(clock.now_ns + max(interruption_ns - EXCHANGE_NS, 0))
        fails_ns, is_first = clock.now_ns + ms_to_ns(self.network.deployment.cell.t304_ms), True
        while is_first or clock.now_ns < fails_ns:
            found = self._ssbs.candidate(self.ue_index, self.rsu)
            if found and (
                yield from random_access(self.network, self.ue_index, found[0], is_first)
            ):
                self._open(*found)
                return
            is_first = False
            yield self._ssbs.next_burst()
        self._counters().handover_failures += 1
        yield from self._access(IN_RECOVERY, 1)

    def _recover_beam(self) -> Process:
        """Ask for the best SSB of the same cell, unless the old beam comes back first."""
        network, connection, preambles = self.network, self.connection, 0
        assert connection is not None
        self._wait_for(IN_RECOVERY)
        since_ns = network.clock.now_ns
        while self._monitor.is_failing(self.ue_index):
            if found := self._ssbs.candidate(self.ue_index, self.rsu):
                if (yield from random_access(network, self.ue_index, found[0])):
                    self._counters().recoveries += 1
                    self._counters().recovery_ns += network.clock.now_ns - since_ns
                    self._monitor.watch(self.ue_index, self._on_alarm)
                    network.restore(connection, *found)
                    break
                preambles += 1
                if preambles == network.deployment.cell.most_preambles:
                    yield from self._reestablish()
                    return
            yield self._ssbs.next_burst()
        self._wait_for(CONNECTED)

    def _reestablish(self) -> Process:
        self._counters().link_failures += 1
        self._counters().handover_failures += self.is_handing_over  # its order came too late
        self._move(self.rsu)
        yield from self._access(IN_RECOVERY, 1)

    def _on_alarm(self, alarm: int) -> None:
        if alarm == LINK_FAILURE:
            self._run(self._reestablish())
        elif self._waiting_for == CONNECTED:
            self._run(self._recover_beam())

    def _open(self, beams: tuple[int, int], level_db: float) -> None:
        self._monitor.watch(self.ue_index, self._on_alarm)
        self._connect((beams, level_db))

    def _detach(self) -> None:
        self._monitor.watch(self.ue_index, None)
        super()._detach()
