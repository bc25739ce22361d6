"""The engine's state of one link between an RSU and a vehicle."""

import math
from collections import deque
from collections.abc import Callable, Hashable

import numpy as np
import simpy

from netsim.network.clock import Clock
from netsim.network.events import CqiListeners, Mailbox
from netsim.network.ledger import Ledger
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import NO_BEAM, UPLINK
from netsim.network.messages import Report
from netsim.radio.antennas.codebook import Beam, Pair

_TOTALS = "bits", "data_ns"


class Connection:
    """It lasts until a handover or the vehicle's leaving, and reaches a policy only by events."""

    def __init__(self, clock: Clock, mac: Mac, ledger: Ledger, ue_index: int) -> None:
        self._mac, self.ledger, self.ue_index = mac, ledger, ue_index
        self.orders = mac.orders[ue_index]  # its UE_STATE, for the fields that slots do not change
        self.vehicle, self.rsu = int(self.orders["vehicle"]), int(self.orders["rsu"])
        self.policy_index = int(self.orders["policy_index"])
        self.is_open = True
        self.control_ns = 0  # the airtime of its own sweeps and messages
        self.before_close: list[Callable[[], None]] = []
        self.after_close: list[Callable[[], None]] = []
        self._final_totals: dict[str, int] = {}

        # At the RSU.
        self.pair: Pair | None = None  # the last one ordered
        self.beams = NO_BEAM, NO_BEAM  # that pair's numbers in the table of beams
        self.orders_given = self.order_in_force = 0  # they differ while an order is under way
        self.recent_pairs: deque[Pair] = deque(maxlen=3)  # in force; a slot may still use them
        self.active_beams: dict[int | Beam, int] = {}  # from when DCI can switch to each
        self.periodic_sweep: tuple[Hashable, int] = None, 0  # the configured one, and since when
        self.repeats: list[Callable[[], None]] = []  # of lost messages, each waiting its turn
        self.is_aligning = False  # a sweep has been asked for since the last order
        self.report: Report | None = None  # the last of a sweep
        self.report_ns = -1  # when that arrived
        self.open_probes = 0  # sweeps of `Rsu.probe` that are not yet answered
        self.cqi_period_ns: int | None = None
        self.cqi_ns = 0  # when `cqi_db` was measured, or came with an order
        # The last that arrived: each SSB's level, the vehicle's beam for the best, and its time.
        self.ssb_report: tuple[np.ndarray, int, int] | None = None
        self.start_ssb_reports: Callable[[], object] | None = None  # None once they run
        self.rsu_mailbox, self.rsu_cqis = Mailbox(clock), CqiListeners(clock)

        # On board.
        self.has_onboard_process = False
        self.listening_beam: int | Beam | None = None  # for bursts
        self.next_pilots: simpy.Event | None = None
        self.vehicle_mailbox, self.vehicle_cqis = Mailbox(clock), CqiListeners(clock)

    @property
    def cqi_db(self) -> float | None:
        """The last reported SINR of the pair in use; None until one is known."""
        level_db = float(self.orders["level_db"])
        return level_db if level_db > -math.inf else None

    @property
    def interference_db(self) -> float:
        """The rise of the noise, as the last sweep report said."""
        return self.report.interference_db if self.report else 0.0

    def total(self, counter: str) -> int:
        """The "bits" delivered to and from the vehicle, or its "data_ns", over its visit so far."""
        if self.is_open:
            return self._mac.total(self.ue_index, counter)
        return self._final_totals[counter]

    def book(
        self, use: int, length_ns: int, from_ns: int, direction: int, ledger: Ledger | None = None
    ) -> tuple[int, int]:
        """Book airtime for this link alone, by default on its own RSU's ledger."""
        ledger = ledger or self.ledger
        self.control_ns += length_ns * ledger.is_open
        sender = -1
        if ledger.disturbs and self.is_open:
            sender = self.ue_index if direction == UPLINK else int(self.orders["pending_rsu_beam"])
        return ledger.book(
            use, self.policy_index, length_ns, from_ns, direction, self.vehicle, sender
        )

    def repeat_now(self) -> None:
        """Cut short the waits of lost messages, as the link has recovered or ended."""
        waiting, self.repeats = self.repeats, []
        for action in waiting:
            action()

    def begin_alignment(self) -> None:
        """An alignment interval begins with the first sweep, or the order, after the last order."""
        if not self.is_aligning:
            self.is_aligning = True
            self._mac.close_interval(self.ue_index)

    def close(self) -> None:
        for notify in self.before_close:
            notify()
        # Its row goes to another vehicle, whose figures this one must not show.
        self._final_totals = {counter: self.total(counter) for counter in _TOTALS}
        self.orders, self.is_open = self.orders.copy(), False
        for notify in self.after_close:
            notify()
        self.before_close, self.after_close = [], []
        self.ledger.is_open = self._mac.shares_airtime
        self.repeat_now()
