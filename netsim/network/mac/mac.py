"""The one owner of a network's slot state."""

import math
import typing

import numpy as np

from netsim.base.units import NEVER_NS, from_db
from netsim.network.deployment import Deployment
from netsim.network.mac import state
from netsim.network.mac.airtime import book
from netsim.network.mac.arrivals import Arrivals
from netsim.network.mac.counters import close_interval
from netsim.network.mac.orders import order_pair
from netsim.network.mac.schedulers import Scheduler
from netsim.network.mac.slots import advance_slots
from netsim.network.mac.state import LINK_COUNTERS, NO_BEAM, UE_STATE, MacState
from netsim.network.mac.traffic import Packets, Traffic
from netsim.network.protocol import ms_to_ns
from netsim.radio.block import ChannelBlock
from netsim.radio.phy.block_errors import SCHEME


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
        traffic: Traffic,
        *,
        step_ns: int,
        most_ues: int,
        policies: int,
        best_beam: bool,
        exact_rate: bool,
    ) -> None:
        """With `best_beam` or `exact_rate`, a bound's UEs get that for free."""
        protocol, table = deployment.protocol, deployment.mcs_table
        packets = traffic if isinstance(traffic, Packets) else None
        self.slot_ns, self.step_ns, self.best_beam = protocol.slot_ns, step_ns, best_beam
        self.full_buffer, self.shares_airtime = packets is None, protocol.airtime == "per_rsu"
        self.interferes = (
            protocol.interference and self.shares_airtime and len(deployment.sites) > 1
        )
        self.present: list[int] = []  # the UEs' indices, in order of arrival
        self._clock, self._played_ns = clock, 0
        self._warm_up_counters = np.zeros(most_ues, LINK_COUNTERS)

        configs = np.zeros(1, state.MAC_CONFIG).view(np.recarray)
        configs.slot_ns, configs.slots_per_step = self.slot_ns, step_ns // self.slot_ns
        configs.tdd_period_ns, configs.downlink_end_ns, configs.uplink_start_ns = protocol.frame_ns
        configs.scheduler = scheduler.address()
        configs.slot_weight = min(self.slot_ns / ms_to_ns(scheduler.window_ms), 1)
        deadline_ms = packets and packets.deadline_ms
        configs.deadline_ns = ms_to_ns(deadline_ms) if deadline_ms else NEVER_NS
        for name in "bandwidth_hz", "olla_up_db", "olla_down_db", "olla_most_db":
            configs[name] = getattr(table, name)
        configs.outage_snr, configs.full_buffer = from_db(table.outage_db), self.full_buffer
        configs.best_beam, configs.interference = best_beam, self.interferes
        configs.exact_rate = exact_rate or not len(table.rates_bps)
        schemes = zip(
            table.thresholds_db, from_db(table.thresholds_db), table.rates_bps, strict=True
        )
        ledgers = np.zeros(len(deployment.sites) if self.shares_airtime else most_ues, state.LEDGER)
        ledgers["is_open"] = self.shares_airtime
        self._state = MacState(
            configs.view(state.MAC_CONFIG, np.ndarray),
            np.array(list(schemes), SCHEME),
            np.zeros(most_ues, UE_STATE),
            np.zeros(most_ues, LINK_COUNTERS),
            np.zeros(most_ues, np.int64),
            ledgers,
            np.zeros((len(ledgers), 32), state.BOOKING),
            np.zeros((policies, len(state.USES)), np.int64),
            np.zeros((most_ues, packets.queue_packets if packets else 1), state.PACKET),
            np.zeros((policies, state.LATENCY_BINS), np.int64),
        )

    @property
    def state(self) -> MacState:
        """The arrays, with every slot played that has ended."""
        if (now_ns := self._clock.now_ns) - self._played_ns >= self.slot_ns:
            block, end_slot = self.block, now_ns // self.slot_ns
            advance_slots(
                self._state, block.arrays, block.channels, block.rsus, self._arrivals.packets,
                self._played_ns // self.slot_ns, end_slot,
            )  # fmt: skip
            self._played_ns = end_slot * self.slot_ns
        return self._state

    @property
    def orders(self) -> np.ndarray:
        """UE_STATE[UE], for the fields that no slot changes: whose it is, and its latest orders."""
        return self._state.ues

    @property
    def step(self) -> int:
        """The current channel step, counted within the block."""
        return min(self._clock.now_ns // self.step_ns - self.block.first_step, self.block.steps - 1)

    def move_to(self, block: ChannelBlock, arrivals: Arrivals) -> None:
        """Finish the old channel block, and take up the next with the packets that arrive in it."""
        self.state.configs["first_step"] = block.first_step
        self.block, self._arrivals = block, arrivals
        for ue_index in self.present:
            self._find_links(ue_index)

    def channel(self, ue_index: int, rsu: int | None = None) -> np.void:
        """A UE's true LINK_CHANNEL now, by default to its serving RSU."""
        ue, block = self._state.ues[ue_index], self.block
        index = ue["link_index"] if rsu is None else block.link_index(int(ue["vehicle"]), rsu)
        return block.channels[index, self.step]

    def book(
        self, ledger: int, use: int, policy_index: int, length_ns: int, from_ns: int, direction: int
    ) -> tuple[int, int]:
        """Take the first free airtime from `from_ns` on; returns its start and end."""
        while True:
            own = self._state
            span_ns = book(
                own.configs, own.ledgers, own.bookings, ledger, use, policy_index, length_ns,
                from_ns, direction,
            )  # fmt: skip
            if span_ns[0] >= 0:
                return span_ns
            self._state = own._replace(bookings=np.hstack([own.bookings, own.bookings]))

    def admit(self, ue_index: int, vehicle: int, policy_index: int) -> None:
        """Give a vehicle a row. `attach` it to an RSU next."""
        ues, counters = self.state.ues, self.state.counters
        version = ues[ue_index]["beam_version"]  # the row's last vehicle may have CQIs on their way
        ues[ue_index] = np.zeros((), UE_STATE)
        counters[ue_index] = self._warm_up_counters[ue_index] = np.zeros((), LINK_COUNTERS)
        ue = ues[ue_index]
        ue["vehicle"], ue["policy_index"] = vehicle, policy_index
        ue["beam_version"], ue["last_turn_ns"] = version, self._clock.now_ns
        self.present.append(ue_index)

    def attach(self, ue_index: int, rsu: int) -> None:
        """Have an RSU schedule a UE, which starts with no beam but keeps its queue."""
        ue = self.state.ues[ue_index]
        for name in "rsu_beam", "vehicle_beam", "pending_rsu_beam", "pending_vehicle_beam":
            ue[name] = NO_BEAM
        for name in "olla_offset_db", "interference", "last_interference", "low_reports":
            ue[name] = 0
        ue["rsu"], ue["step"], ue["has_worked"], ue["pending_ns"] = rsu, -1, False, NEVER_NS
        ue["cqi_db"] = ue["pending_cqi_db"] = -math.inf
        self._find_links(ue_index)
        self._sort_members()

    def detach(self, ue_index: int) -> None:
        """End a UE's time at its RSU. `attach` or `release` it next."""
        self.close_interval(ue_index)
        self._state.ues[ue_index]["beam_version"] += 1
        if not self.shares_airtime:
            self._state.ledgers[ue_index]["bookings"] = 0

    def release(self, ue_index: int) -> None:
        """Free a UE's row."""
        self.present.remove(ue_index)
        self._sort_members()

    def order_pair(self, ue_index: int, beams: tuple[int, int], sinr_db: float = math.nan) -> None:
        """From the next slot on, send on this pair, and if one is given at this SINR's rate."""
        own = self.state
        order_pair(own.configs, own.ues, ue_index, *beams, sinr_db, self._clock.now_ns)

    def count_switch(self, ue_index: int) -> None:
        self._state.counters[ue_index]["switches"] += 1

    def close_interval(self, ue_index: int) -> None:
        """End a UE's alignment interval, and begin the next."""
        own = self.state
        close_interval(own.ues, own.counters, ue_index, self.slot_ns)

    def total(self, ue_index: int, counter: str) -> int:
        """One of a UE's LINK_COUNTERS over its whole visit, the warm-up included."""
        return int(
            self.state.counters[ue_index][counter] + self._warm_up_counters[ue_index][counter]
        )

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
        ue["next_arrival"], ue["end_arrival"] = self._arrivals.pending(vehicle, self._played_ns)

    def _sort_members(self) -> None:
        """Tell the slot kernel which UEs each ledger serves."""
        own, present = self.state, np.array(self.present, np.int64)
        ledgers = own.ues["rsu"][present] if self.shares_airtime else present
        own.members[: len(present)] = present[np.argsort(ledgers, kind="stable")]
        counts = np.bincount(ledgers, minlength=len(own.ledgers))
        own.ledgers["end_member"] = np.cumsum(counts)
        own.ledgers["first_member"] = own.ledgers["end_member"] - counts
        own.ledgers["is_open"] = self.shares_airtime | (counts > 0)
