"""One copy of the airtime: the RSUs, their links and the data slots between them."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from netsim.base.seeds import derive
from netsim.base.units import NEVER_NS, from_db
from netsim.network.airtime import Airtime
from netsim.network.clock import Clock
from netsim.network.control.measuring import METER
from netsim.network.handles.rsu import Rsu
from netsim.network.handles.supervision import call
from netsim.network.mac import state
from netsim.network.mac.airtime import UPLINK
from netsim.network.mac.arrivals import Offers
from netsim.network.mac.slots import settle
from netsim.network.mac.state import OTHER, Books
from netsim.network.mac.traffic import Packets
from netsim.network.protocol import ms_to_ns
from netsim.network.recorder import Recorder
from netsim.network.sensing.positions import PositionFeed, Reporter
from netsim.network.setup import ORACLE, Bound, LabelledPolicy, Recording, Setup
from netsim.radio.block import ChannelBlock

if TYPE_CHECKING:
    from netsim.network.access.visit import Visit


class Agent:
    """One policy at work in a network."""

    def __init__(self, network: Network, owner: int, labelled_policy: LabelledPolicy) -> None:
        self.network, self.owner, (self.label, self.policy) = network, owner, labelled_policy
        # A bound is never prepared, and runs no code of its own.
        self.codebook = getattr(self.policy, "deployment", network.deployment).codebook
        self.feed: PositionFeed | None = None
        self.sweeps = self.sweep_pilots = self.sweep_wait_ns = 0
        self.rsus = [Rsu(self, number) for number in range(len(network.deployment.sites))]

    def start(self) -> None:
        for rsu in self.rsus:
            rsu.start(
                call(self.label, self.policy, f"for RSU {rsu.number}", self.policy.run_rsu, rsu)
            )

    def count_sweep(self, pilots: int, waited_ns: int) -> None:
        self.sweeps += 1
        self.sweep_pilots += pilots
        self.sweep_wait_ns += waited_ns

    def subscribe(self, feed: PositionFeed, bits: int) -> None:
        """Receive position reports, and pay for each that an RSU or a link of its own hears.

        A report is sent once, so the policies that listen on one airtime pay equal parts of it.
        """
        self.feed, network = feed, self.network
        report_ns = network.deployment.protocol.message_ns(bits)

        def pay() -> None:
            now_ns, listeners = network.clock.now_ns, [a for a in network.agents if a.feed]
            for rsu in self.rsus:
                heard = feed.heard_by(rsu.number)
                if network.shares_airtime:
                    all_ns = len(heard.reports) * report_ns
                    length_ns = (all_ns + listeners.index(self)) // len(listeners)
                    network.airtimes[rsu.number].book(OTHER, self, length_ns, now_ns, UPLINK)
                    continue
                for link in rsu.links:
                    if heard.row_of(link.vehicle) is not None:
                        link._airtime.book(OTHER, self, report_ns, now_ns, UPLINK, link)

        if bits:
            feed.payers.append(pay)


class Network:
    """Slots are settled lazily: whoever changes or reads a link's state calls `settle` first."""

    block: ChannelBlock
    offers: Offers

    def __init__(
        self,
        clock: Clock,
        setup: Setup,
        recording: Recording,
        seats: int,
        labelled: list[LabelledPolicy],
        bound: Bound | None = None,
    ) -> None:
        self.clock, self.seed, self.world = clock, setup.seed, setup.world
        self.deployment, self.association = setup.deployment, setup.association
        protocol, cqi = setup.deployment.protocol, setup.deployment.cqi
        self._positioning, self.vehicle_ns = setup.positioning, setup.vehicle_ns
        self.free_beam = bound is not None
        self.shares_airtime = protocol.airtime == "per_rsu"
        self.interferes = (
            protocol.interference and self.shares_airtime and len(self.world.sites) > 1
        )
        self.slot_ns, self.step_ns, self.pilot_ns = (
            protocol.slot_ns,
            setup.channel.step_ns,
            protocol.pilot_ns,
        )
        self.report_delay_ns, self.retry_ns = (
            ms_to_ns(protocol.report_delay_ms),
            ms_to_ns(protocol.retry_ms),
        )
        self.switch_delay_ns = ms_to_ns(protocol.switch_delay_ms)
        ends = self.deployment.codebook.rsu, self.deployment.codebook.vehicle
        self.switch_ns = protocol.message_ns(sum((len(end) - 1).bit_length() for end in ends))
        self.cqi_period_ns = (
            None if bound == ORACLE or cqi.period_ms is None else ms_to_ns(cqi.period_ms)
        )
        self.value_bits, self.loss = cqi.value_bits, protocol.report_loss_pct / 100
        keys = [derive(self.seed, purpose) for purpose in ("sweep noise", "cqi noise", "loss")]
        self.loss_key = keys[2]
        levels = protocol.pilot_samples, self.loss, self.deployment.mcs_table.outage_db, *cqi.grid
        self.meter = np.array([(*keys, *levels)], METER)

        self.books = self._open_books(setup, seats, len(labelled), bound)
        self.settled_ns = 0
        self.visits: dict[int, Visit] = {}
        self.recorder = Recorder(self, recording)
        rsus = range(len(self.world.sites) if self.shares_airtime else 0)
        self.airtimes = [Airtime(self, rsu, rsu) for rsu in rsus]
        self.agents = [
            Agent(self, owner, labelled_policy) for owner, labelled_policy in enumerate(labelled)
        ]

    def _open_books(self, setup: Setup, seats: int, owners: int, bound: Bound | None) -> Books:
        mcs_table, traffic = self.deployment.mcs_table, setup.traffic
        packets = traffic if isinstance(traffic, Packets) else None
        rules = np.zeros(1, state.RULES)
        rule = rules[0]
        rule["slot_ns"], rule["slots_per_step"] = self.slot_ns, self.step_ns // self.slot_ns
        rule["period_ns"], rule["downlink_ns"], rule["uplink_ns"] = (
            self.deployment.protocol.frame_ns
        )
        rule["scheduler"] = setup.scheduler.address()
        rule["forgetting"] = min(self.slot_ns / ms_to_ns(setup.scheduler.window_ms), 1)
        rule["deadline_ns"] = (
            ms_to_ns(packets.deadline_ms) if packets and packets.deadline_ms else NEVER_NS
        )
        for field in ("bandwidth_hz", "margin_up_db", "margin_down_db", "margin_most_db"):
            rule[field] = getattr(mcs_table, field.replace("margin", "olla"))
        rule["outage_snr"], rule["full_buffer"] = from_db(mcs_table.outage_db), packets is None
        rule["free_beam"], rule["interference"] = self.free_beam, self.interferes
        # A bound makes no sweep, so without CQI reports it would stay at the lowest rate.
        is_uninformed = bound is not None and self.cqi_period_ns is None
        rule["exact_rate"] = is_uninformed or not len(mcs_table.rates_bps)
        ledgers = np.zeros(len(self.world.sites) if self.shares_airtime else seats, state.LEDGER)
        ledgers["open"] = self.shares_airtime
        return Books(
            rules,
            np.column_stack(
                [mcs_table.thresholds_db, mcs_table.rates_bps, from_db(mcs_table.thresholds_db)]
            ),
            np.zeros(seats, state.LINK),
            np.zeros(seats, state.TALLY),
            np.zeros(seats, np.int64),
            ledgers,
            np.zeros((len(ledgers), 32), state.BOOKING),
            np.zeros((owners, len(state.USES)), np.int64),
            np.zeros((seats, packets.queue_packets if packets else 1), state.PACKET),
            np.zeros((owners, state.LATENCY_BINS), np.int64),
        )

    @cached_property
    def reporter(self) -> Reporter:
        """The vehicles' own position sensors."""
        return Reporter(self.world, self._positioning, self.seed)

    def step(self) -> int:
        """The current channel step, counted within the block."""
        return self.clock.now_ns // self.step_ns - self.block.first_step

    def settle(self) -> None:
        """Play every data slot that has ended."""
        now_ns = self.clock.now_ns
        if now_ns - self.settled_ns >= self.slot_ns:
            block, end_slot = self.block, now_ns // self.slot_ns
            first_slot = self.settled_ns // self.slot_ns
            settle(
                self.books,
                block.arrays,
                block.spans,
                block.rsus,
                self.offers.packets,
                first_slot,
                end_slot,
            )
            self.settled_ns = end_slot * self.slot_ns

    def move_to(self, block: ChannelBlock, offers: Offers) -> None:
        """Finish the old block and take up the next."""
        self.settle()
        self.block, self.offers = block, offers
        self.books.rules[0]["first_step"] = block.first_step
        for visit in self.visits.values():
            visit.find_lines()

    def seat_members(self) -> None:
        """Tell the slot kernel which links each ledger serves."""
        books = self.books
        seats = np.fromiter(self.visits, np.int64, len(self.visits))
        ledgers = books.links["rsu"][seats] if self.shares_airtime else seats
        books.members[: len(seats)] = seats[np.argsort(ledgers, kind="stable")]
        counts = np.bincount(ledgers, minlength=len(books.ledgers))
        books.ledgers["end_member"] = np.cumsum(counts)
        books.ledgers["first_member"] = books.ledgers["end_member"] - counts
        books.ledgers["open"] = self.shares_airtime | (counts > 0)

    def restart_tallies(self) -> None:
        """Forget all figures so far, as at the end of a warm-up."""
        self.settle()
        self.books.spent_ns[:] = self.books.latencies[:] = 0
        for visit in self.visits.values():
            visit.restart_tally()
        for agent in self.agents:
            agent.sweeps = agent.sweep_pilots = agent.sweep_wait_ns = 0
        self.recorder.restart()
