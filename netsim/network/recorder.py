"""What one network keeps for the results. It sees the truth, and tells no policy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from netsim.base.jit import kernel
from netsim.network.mac.slots import SAME_SNR
from netsim.network.mac.state import TALLY, USE_NAMES
from netsim.network.messages import Pairs
from netsim.network.setup import Recording
from netsim.radio.power import pair_snr, sweep_snrs

if TYPE_CHECKING:
    from netsim.network.access.visit import Visit
    from netsim.network.handles.link import Link
    from netsim.network.network import Agent, Network

_RECORDABLE = int, float, str, np.integer, np.floating, np.bool_, type(None)

_SUMS = "bits", "slots", "outage_slots", "backlog_slots", "capacity_bits", "dropped_bits"
# A link's state in the last slot before `time_ns`, and its sums since its previous sample.
SAMPLE = np.dtype(
    [
        *((name, "i8") for name in ("time_ns", *_SUMS)),
        *((name, "i4") for name in ("owner", "vehicle", "rsu", "rsu_beam", "vehicle_beam")),
        *((name, "f4") for name in ("snr", "best_snr", "rsu_azimuth_rad", "rsu_half_width_rad")),
        ("blocked", "?"),
    ]
)


class Stay(NamedTuple):
    """A finished visit."""

    owner: int
    vehicle: int
    start_ns: int
    end_ns: int
    handovers: int
    ping_pongs: int
    queued_bits: int


class Event(NamedTuple):
    """A booking of airtime, or an instant in a link's life."""

    owner: int
    event: str
    start_ns: int
    end_ns: int
    airtime_ns: int  # less than the span where it was cut into pieces
    rsu: int
    vehicle: int  # -1 for a whole RSU


class Decision(NamedTuple):
    """A call of `Link.use`, beside the truth at that moment. An off-grid beam is -1."""

    owner: int
    time_ns: int
    vehicle: int
    rsu: int
    rsu_beam: int
    vehicle_beam: int
    snr: float
    best_rsu_beam: int
    best_vehicle_beam: int
    best_snr: float
    report_s: float  # when the last sweep was measured; NaN if there has been none
    position_s: float  # likewise for the vehicle's last position report


class Recorder:
    def __init__(self, network: Network, recording: Recording) -> None:
        self._network, self._recording = network, recording
        self.events_until_ns = recording.events_until_ns
        self.events: list[Event] = []
        self.decisions: list[Decision] = []
        self.records: list[dict[str, Any]] = []
        self.restart()

    def restart(self) -> None:
        """Forget what metrics are made from."""
        books = self._network.books
        self.stays: list[Stay] = []
        self.tallies: list[np.void] = []
        self.samples = [np.empty(0, SAMPLE)]
        # [owner, (predictions, those right at the first try, those right at any)]
        self.predictions = np.zeros((len(books.spent_ns), 3), np.int64)
        self._sampled = np.zeros(len(books.links), TALLY)

    def sample(self, seats: list[int]) -> None:
        """Add a row to the time series for each of `seats`."""
        network = self._network
        if self._recording.sample_ns is None or not seats:
            return
        network.settle()
        rows, books = np.empty(len(seats), SAMPLE), network.books
        count = _sample(
            books.links, books.tallies, network.block.arrays.beams, np.array(seats),
            self._sampled, network.settled_ns, rows,
        )  # fmt: skip
        self.samples.append(rows[:count])

    def departure(self, visit: Visit) -> None:
        self.sample([visit.seat])
        self._sampled[visit.seat] = 0
        if visit.tally["slots"]:
            times_ns = visit.start_ns, self._network.clock.now_ns
            queued_bits = int(visit.state["queued_bits"] + visit.state["unfinished_bits"])
            counts = visit.handovers, visit.ping_pongs, queued_bits
            self.stays.append(Stay(visit.agent.owner, visit.vehicle, *times_ns, *counts))
            self.tallies.append(tally := visit.tally.copy())
            if tally["carried_bits"]:
                # Clearing what the warm-up left queued must not earn more than was offered since.
                excess = max(tally["bits"] + tally["carried_bits"] - tally["offered_bits"], 0)
                for name in "bits", "offered_bits", "carried_bits":
                    tally[name] -= excess

    def booking(self, agent: Agent, rsu: int, link: Link | None, use: int, *times_ns: int) -> None:
        """`times_ns` are its start, end and length."""
        start_ns, end_ns, length_ns = times_ns
        vehicle = -1 if link is None else link.vehicle
        self.events.append(
            Event(agent.owner, USE_NAMES[use], start_ns, end_ns, length_ns, rsu, vehicle)
        )

    def event(self, visit: Visit, name: str) -> None:
        now_ns = self._network.clock.now_ns
        if now_ns < self.events_until_ns:
            self.events.append(
                Event(visit.agent.owner, name, now_ns, now_ns, 0, visit.rsu, visit.vehicle)
            )

    def decision(self, link: Link, numbers: tuple[int, int]) -> None:
        if self.events_until_ns:
            self.event(link._visit, "use")
        if not self._recording.decisions:
            return
        network, feed = self._network, link._agent.feed
        span = link._visit.span()
        sizes = len(link.codebook.rsu), len(link.codebook.vehicle)
        rsu_beam, vehicle_beam = (
            n if n < size else -1 for n, size in zip(numbers, sizes, strict=True)
        )
        heard = feed and feed.heard_by(link.rsu.number)
        self.decisions.append(
            Decision(
                link._agent.owner,
                network.clock.now_ns,
                link.vehicle,
                link.rsu.number,
                rsu_beam,
                vehicle_beam,
                pair_snr(network.block.arrays, span, *numbers),
                int(span["best_rsu_beam"]),
                int(span["best_vehicle_beam"]),
                float(span["best_snr"]),
                link._report.measured_s if link._report else np.nan,
                heard.time_s if heard and heard.row_of(link.vehicle) is not None else np.nan,
            )
        )

    def prediction(self, link: Link, pairs: Pairs, numbers: np.ndarray, ahead_ns: int) -> None:
        """Score `numbers` after `ahead_ns`. Holding `pairs` keeps off-grid beams alive."""
        network = self._network
        if not self._recording.best_pairs or not link.is_open:
            return
        if ahead_ns:
            network.clock.call_at(
                network.clock.now_ns + ahead_ns, self.prediction, link, pairs, numbers, 0
            )
            return
        span = link._visit.span()
        snrs = np.empty(len(numbers))
        sweep_snrs(network.block.arrays, span, numbers, snrs, np.empty(0, np.complex128))
        right = snrs >= SAME_SNR * span["narrow_snr"]
        self.predictions[link._agent.owner] += 1, right[0], right.any()

    def record(self, link: Link, values: dict[str, float | str]) -> None:
        if taken := {"policy", "time_s", "vehicle", "owner", "replication"} & set(values):
            raise ValueError(f"the records table has its own column '{min(taken)}'")
        for name, value in values.items():
            if not isinstance(value, _RECORDABLE):
                raise TypeError(f"'{name}' is a {type(value).__name__}, not a number or text")
        if not link._agent.policy.is_training:
            row = {"owner": link._agent.owner, "time_s": link.now_s, "vehicle": link.vehicle}
            self.records.append(row | values)


@kernel
def _sample(
    links: np.ndarray,
    tallies: np.ndarray,
    beams: np.ndarray,
    seats: np.ndarray,
    sampled: np.ndarray,
    now_ns: int,
    rows: np.ndarray,
) -> int:
    """Fill a row for each seat that has had a slot since its last; returns how many."""
    count = 0
    for seat in seats:
        link, tally, row = links[seat], tallies[seat], rows[count]
        before = sampled[seat]
        row.bits, row.slots = tally.bits - before.bits, tally.slots - before.slots
        row.outage_slots = tally.outage_slots - before.outage_slots
        row.backlog_slots = tally.backlog_slots - before.backlog_slots
        row.capacity_bits = tally.capacity_bits - before.capacity_bits
        row.dropped_bits = tally.dropped_bits - before.dropped_bits
        sampled[seat] = tally
        row.time_ns, row.owner, row.vehicle, row.rsu = now_ns, link.owner, link.vehicle, link.rsu
        row.rsu_beam, row.vehicle_beam = link.rsu_beam, link.vehicle_beam
        row.snr, row.best_snr, row.blocked = link.snr, link.best_snr, link.blocked
        row.rsu_azimuth_rad = row.rsu_half_width_rad = np.nan
        if link.rsu_beam >= 0:
            beam = beams[2 * link.rsu_beam]
            row.rsu_azimuth_rad, row.rsu_half_width_rad = beam.azimuth_rad, beam.half_width_rad
        count += row.slots > 0
    return count
