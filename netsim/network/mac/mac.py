"""The one owner of a network's slot state."""

import math
import typing
from collections.abc import Sequence

import numpy as np

from netsim.base.units import NEVER_NS
from netsim.network.deployment import Deployment
from netsim.network.mac.airtime import book
from netsim.network.mac.arrivals import Arrivals
from netsim.network.mac.configuring import empty_state
from netsim.network.mac.counters import close_interval
from netsim.network.mac.interference import control_sinr
from netsim.network.mac.members import Members
from netsim.network.mac.orders import order_pair
from netsim.network.mac.schedulers import Scheduler
from netsim.network.mac.slots import advance_slots
from netsim.network.mac.state import (
    DIRECTION_NAMES,
    FREE,
    LINK_COUNTERS,
    NO_BEAM,
    UE_STATE,
    MacState,
)
from netsim.network.mac.traffic import Packets, Traffic
from netsim.radio.block import ChannelBlock


class TimeSource(typing.Protocol):
    now_ns: int


class Mac:
    """Slots are played lazily: a method first plays those that have ended, if they matter."""

    block: ChannelBlock

    def __init__(
        self,
        clock: TimeSource,
        deployment: Deployment,
        scheduler: Scheduler,
        flows: Sequence[Traffic],
        *,
        seed: int,
        step_ns: int,
        most_ues: int,
        policies: int,
        best_beam: bool,
        exact_rate: bool,
        control_fails: bool,
    ) -> None:
        """With `best_beam` or `exact_rate`, a bound's UEs get that for free."""
        protocol = deployment.protocol
        self.slot_ns, self.step_ns, self.best_beam = protocol.slot_ns, step_ns, best_beam
        self.most_ues, self.shares_airtime = most_ues, protocol.airtime == "per_rsu"
        self.interferes = (
            protocol.interference and self.shares_airtime and len(deployment.sites) > 1
        )
        self._state = empty_state(
            deployment, scheduler, flows, seed, policies, most_ues=most_ues,
            slots_per_step=step_ns // self.slot_ns, best_beam=best_beam, exact_rate=exact_rate,
            interference=self.interferes, control_fails=control_fails,
        )  # fmt: skip
        config = self._state.configs[0]
        self.directions = range(config["directions"])
        self.scheduling_ns = int(config["scheduling_ns"])
        endless = [flow.direction for flow in flows if not isinstance(flow, Packets)]
        self.full_buffers = [name in endless for name in DIRECTION_NAMES]  # by direction
        self.present: list[int] = []  # the UEs' indices, in order of arrival
        self.owners: dict[int, tuple[int, int]] = {}  # each one's vehicle and policy index
        self._clock, self._played_ns = clock, 0
        self._pending_ns, self._switches = (
            self._state.ues["pending_ns"],
            self._state.counters["switches"],
        )
        self._slots_read_orders = best_beam or len(self.directions) > 1  # before they are due
        self._warm_up_counters = np.zeros_like(self._state.counters)
        self._members = Members(self._state.members, self._state.ledgers, self.shares_airtime)

    @property
    def state(self) -> MacState:
        """The arrays, with every slot played that has ended."""
        if (now_ns := self._clock.now_ns) - self._played_ns >= self.slot_ns:
            block, end_slot = self.block, now_ns // self.slot_ns
            advance_slots(
                self._state, block.arrays, block.channels, block.rsus, self._arrivals[0].packets,
                self._arrivals[1].packets,
                self._played_ns // self.slot_ns, end_slot,
            )  # fmt: skip
            self._played_ns = end_slot * self.slot_ns
        return self._state

    @property
    def control_state(self) -> MacState:
        """The arrays, for finding control's SINR. Slots are played first only if they interfere."""
        return self.state if self.interferes else self._state

    @property
    def orders(self) -> np.ndarray:
        """UE_STATE[UE], for the fields that no slot changes: whose it is, and its latest orders."""
        return self._state.ues

    @property
    def step(self) -> int:
        """The current channel step, counted within the block."""
        step = self._clock.now_ns // self.step_ns - self.block.first_step
        return step - (step == self.block.steps)  # the run's last instant has none of its own

    def end_block(self) -> None:
        """Play the channel block's last slots, and let go of it. `move_to` the next at once."""
        _ = self.state
        del self.block

    def move_to(self, block: ChannelBlock, arrivals: Sequence[Arrivals]) -> None:
        """Take up the next channel block, with each direction's packets."""
        self.state.configs["first_step"] = block.first_step
        self.block, self._arrivals = block, arrivals
        for ue_index in self.present:
            self._find_links(ue_index)

    def channel(self, ue_index: int, rsu: int | None = None) -> np.void:
        """A UE's true LINK_CHANNEL now, by default to its serving RSU."""
        ue, block = self._state.ues[ue_index], self.block
        index = ue["link_index"] if rsu is None else block.link_index(int(ue["vehicle"]), rsu)
        return block.channels[index, self.step]

    def control_sinr(
        self, ue_index: int, direction: int, beams: tuple[int, int] = (NO_BEAM, NO_BEAM)
    ) -> float:
        """The true SINR of a message to or from a UE now, by default on the pair in force."""
        own, block, (rsu_beam, vehicle_beam) = self.control_state, self.block, beams
        return control_sinr(
            own, block.arrays, block.channels, block.rsus, self.step, ue_index, direction, rsu_beam,
            vehicle_beam,
        )  # fmt: skip

    def book(
        self,
        ledger: int,
        use: int,
        policy_index: int,
        length_ns: int,
        from_ns: int,
        direction: int,
        sender: int,
        each_slot_ns: int,
    ) -> tuple[int, int]:
        """Take the first free airtime from `from_ns` on; returns its start and end."""
        own = self._state
        start_ns, end_ns, left_ns = book(
            own.configs, own.ledgers, own.bookings, ledger, use, policy_index, length_ns, from_ns,
            direction, sender, each_slot_ns,
        )  # fmt: skip
        if not left_ns:
            return start_ns, end_ns
        grown = np.concatenate([own.bookings, own.bookings], axis=1, dtype=own.bookings.dtype)
        self._state = own._replace(bookings=grown)
        rest = self.book(
            ledger, use, policy_index, left_ns, end_ns, direction, sender, each_slot_ns
        )
        return rest[0] if left_ns == length_ns else start_ns, rest[1]

    def rows(self, ue_index: int) -> range:
        """A UE's row in each direction that has traffic, the downlink first."""
        return range(ue_index, len(self._state.ues), self.most_ues)

    def admit(self, ue_index: int, vehicle: int, policy_index: int) -> None:
        """Give a vehicle its rows. `attach` it to an RSU next."""
        ues, counters, now_ns = self.state.ues, self.state.counters, self._clock.now_ns
        for direction, row in enumerate(self.rows(ue_index)):
            version = ues[row]["beam_version"]  # the row's last vehicle may have CQIs on their way
            ues[row] = np.zeros((), UE_STATE)
            counters[row] = self._warm_up_counters[row] = np.zeros((), LINK_COUNTERS)
            ue = ues[row]
            ue["vehicle"], ue["policy_index"], ue["beam_version"] = vehicle, policy_index, version
            ue["is_uplink"], ue["full_buffer"] = direction, self.full_buffers[direction]
            ue["last_turn_ns"], ue["arrived_ns"] = now_ns, now_ns or -1
        self.present.append(ue_index)
        self.owners[ue_index] = vehicle, policy_index
        self._find_links(ue_index)

    def attach(self, ue_index: int, rsu: int) -> None:
        """Have an RSU schedule a UE, which starts with no beam and no HARQ but keeps its queues."""
        own = self.state
        for row in self.rows(ue_index):
            ue = own.ues[row]
            for name in "rsu_beam", "vehicle_beam", "pending_rsu_beam", "pending_vehicle_beam":
                ue[name] = NO_BEAM
            for name in "olla_offset_db", "interference", "last_interference", "low_reports":
                ue[name] = 0
            ue["rsu"], ue["step"], ue["has_worked"], ue["pending_ns"] = rsu, -1, False, NEVER_NS
            ue["cqi_db"] = ue["pending_cqi_db"] = ue["level_db"] = -math.inf
            ue["sent_bit"] = ue["known_bit"] = ue["head_bit"]
            ue["busy"] = ue["due"] = ue["reports"] = 0
            ue["feedback_ns"], own.processes["state"][row] = NEVER_NS, FREE
            # Vehicles take their configured grants in different slots.
            ue["configured_ns"] = self._clock.now_ns + ue_index * self.slot_ns
        self._find_links(ue_index)
        self._members.move(ue_index, rsu if self.shares_airtime else ue_index)

    def set_waiting(self, ue_index: int, procedure: int) -> None:
        """Note which procedure a UE is in, or that it is CONNECTED, to name its outage's cause."""
        self.state.ues["waiting_for"][ue_index :: self.most_ues] = procedure

    def detach(self, ue_index: int) -> None:
        """End a UE's time at its RSU. `attach` or `release` it next."""
        self.close_interval(ue_index)
        self._state.ues[ue_index]["beam_version"] += 1
        if not self.shares_airtime:
            self._state.ledgers[ue_index]["bookings"] = 0

    def release(self, ue_index: int) -> None:
        """Free a UE's rows."""
        self.present.remove(ue_index)
        self.state.ues[ue_index]["end_link"] = 0  # airtime that it has booked disturbs nobody
        self._members.remove(ue_index)

    def order_pair(self, ue_index: int, beams: tuple[int, int], sinr_db: float = math.nan) -> None:
        """From the next slot on, send on this pair, and if one is given at this SINR's rate."""
        now_ns, own = self._clock.now_ns, self._state
        # Past slots can wait, unless they have yet to apply an earlier order or would see this one.
        if (
            self._slots_read_orders
            or self._pending_ns[ue_index] < NEVER_NS
            or not now_ns % self.slot_ns
        ):
            own = self.state
        order_pair(own.configs, own.ues, ue_index, beams[0], beams[1], sinr_db, now_ns)

    def count_switch(self, ue_index: int) -> None:
        self._switches[ue_index] += 1

    def close_interval(self, ue_index: int) -> None:
        """End a UE's alignment interval, and begin the next."""
        own = self.state
        close_interval(own.ues, own.counters, ue_index, self.slot_ns)

    def total(self, ue_index: int, counter: str) -> int:
        """One of a UE's LINK_COUNTERS over its whole visit: both ways, the warm-up included."""
        counters, before, total = self.state.counters[counter], self._warm_up_counters[counter], 0
        for row in self.rows(ue_index):
            total += int(counters[row] + before[row])
        return total

    def totals(self, counter: str) -> np.ndarray:
        """`total` of every UE."""
        rows = self.state.counters[counter] + self._warm_up_counters[counter]
        return rows if len(rows) == self.most_ues else rows.reshape(-1, self.most_ues).sum(axis=0)

    def load(self, rsu: int) -> int:
        """How many UEs share a link's airtime at an RSU."""
        if not self.shares_airtime:
            return 1
        ledger = self._state.ledgers[rsu]
        return int(ledger["end_member"] - ledger["first_member"])

    def end_warm_up(self) -> None:
        """Start all counting afresh."""
        own = self.state
        own.spent_ns[:] = own.latencies[:] = 0
        self._warm_up_counters[:], own.counters[:] = own.counters, np.zeros((), LINK_COUNTERS)
        queued_bits = own.ues["queued_bits"] + own.ues["unfinished_bits"]
        own.counters["offered_bits"] = own.counters["carried_bits"] = queued_bits
        own.ues["interval_slots"] = own.ues["interval_stable_ns"] = 0

    def _find_links(self, ue_index: int) -> None:
        """Point a UE at its channels and packets in the current block."""
        ue = self._state.ues[ue_index]
        vehicle = int(ue["vehicle"])
        links = self.block.links_of(vehicle)
        ue["first_link"], ue["end_link"] = links.start, links.stop
        ue["link_index"] = self.block.link_index(vehicle, int(ue["rsu"]))
        for row, arrivals in zip(self.rows(ue_index), self._arrivals, strict=False):
            pending = arrivals.pending(vehicle, self._played_ns - self.scheduling_ns)
            self._state.ues[row]["next_arrival"], self._state.ues[row]["end_arrival"] = pending
