"""What one network keeps for the results. It sees the truth, and tells no policy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netsim.base.jit import kernel
from netsim.network.blockages import Span, Stay
from netsim.network.clock import Clock
from netsim.network.mac.counters import SAME_SNR
from netsim.network.mac.mac import Mac
from netsim.network.mac.state import LINK_COUNTERS, MacState
from netsim.radio.power import NO_FIELDS, pair_snr, sweep_snrs


@dataclass(frozen=True)
class Recording:
    """What to keep beyond the totals."""

    sample_ns: int | None = None  # the time series' period
    events_until_ns: int = 0
    decisions: bool = False
    # Without it no best pair is sought: bits and airtime hold, but nothing that needs the best.
    best_pairs: bool = True


# A UE's counters since its previous row, and its state in the last slot before `time_ns`.
_SUMS = "bits", "slots", "outage_slots", "backlog_slots", "capacity_bits", "dropped_bits"
TIME_SERIES_ROW = np.dtype(
    [
        *((name, "i8") for name in ("time_ns", *_SUMS)),
        *((name, "i4") for name in ("policy_index", "vehicle", "rsu", "rsu_beam", "vehicle_beam")),
        *((name, "f4") for name in ("snr", "best_snr", "rsu_azimuth_rad", "rsu_half_width_rad")),
        ("uplink_bits", "i8"),
        ("blocked", "?"),
    ]
)


class FinishedVisit(NamedTuple):
    policy_index: int
    vehicle: int
    start_ns: int  # or the end of the warm-up
    handovers: int
    ping_pongs: int
    queued_bits: int  # when it ended
    counters: np.void  # LINK_COUNTERS
    uplink_queued_bits: int = 0  # these two where there is uplink traffic
    uplink_counters: np.void | None = None


class Event(NamedTuple):
    """A booking of airtime, or an instant in a link's life."""

    policy_index: int
    event: str  # a use of airtime, "join", "leave" or "use"
    start_ns: int
    end_ns: int
    airtime_ns: int  # less than the span where it was cut into pieces
    rsu: int
    vehicle: int  # -1 for a whole RSU


class Decision(NamedTuple):
    """A call of `Link.use`, beside the truth at that moment. An off-grid beam is -1."""

    policy_index: int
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


@dataclass(slots=True)
class PolicyCounters:
    """What one policy has done, over all its links."""

    sweeps: int = 0
    sweep_pilots: int = 0
    sweep_wait_ns: int = 0  # from asking for each sweep to its start
    messages: int = 0  # of control, repeats included
    lost_messages: int = 0
    recoveries: int = 0  # from a beam failure
    recovery_ns: int = 0  # from declaring each of those
    link_failures: int = 0
    handover_failures: int = 0
    predictions: int = 0
    top1_hits: int = 0  # predictions whose first pair was the best
    topk_hits: int = 0  # and those of which any was


class Recorder:
    def __init__(
        self, clock: Clock, mac: Mac, recording: Recording, beams: tuple[int, int]
    ) -> None:
        """`beams` counts the codebook's at each end."""
        self._clock, self._mac, self.recording, self._beams = clock, mac, recording, beams
        self.events_until_ns = recording.events_until_ns
        self.events: list[Event] = []
        self.decisions: list[Decision] = []
        self.records: list[dict[str, Any]] = []
        self.stays: list[Stay] = []  # those that have ended, the warm-up's too
        self._staying: dict[int, tuple[int, list[Span]]] = {}  # each UE's start and warnings
        self.restart()

    def restart(self) -> None:
        """Forget what metrics are made from, as at the end of a warm-up."""
        self.visits: list[FinishedVisit] = []
        self.time_series = [np.empty(0, TIME_SERIES_ROW)]
        self.policies = [PolicyCounters() for _ in self._mac.state.spent_ns]
        self._sampled = np.zeros(len(self._mac.orders), LINK_COUNTERS)

    def sample(self, ue_indices: list[int]) -> None:
        """Add a row to the time series for each of these UEs."""
        if self.recording.sample_ns is None or not ue_indices:
            return
        mac, rows = self._mac, np.empty(len(ue_indices), TIME_SERIES_ROW)
        rows["time_ns"] = self._clock.now_ns - self._clock.now_ns % mac.slot_ns
        count = _sample(
            mac.state, mac.block.arrays.beams, np.array(ue_indices), self._sampled, rows
        )
        self.time_series.append(rows[:count])

    def departure(self, ue_index: int, start_ns: int, handovers: int, ping_pongs: int) -> None:
        self.sample([ue_index])
        ends = [end for row in self._mac.rows(ue_index) for end in self._final_counts(row)]
        if ends[1]["slots"]:
            whose = self._whose(ue_index)[:2]
            self.visits.append(FinishedVisit(*whose, start_ns, handovers, ping_pongs, *ends))

    def _final_counts(self, row: int) -> tuple[Any, Any]:
        """The bits still queued in one direction, and its LINK_COUNTERS."""
        self._sampled[row] = 0
        ue, counters = self._mac.state.ues[row], self._mac.state.counters[row].copy()
        if counters["carried_bits"]:
            # Clearing what the warm-up left queued must not earn more than was offered since.
            excess = max(counters["bits"] + counters["carried_bits"] - counters["offered_bits"], 0)
            for name in "bits", "offered_bits", "carried_bits":
                counters[name] -= excess
        return int(ue["queued_bits"] + ue["unfinished_bits"]), counters

    def join(self, ue_index: int) -> None:
        """A UE has been attached to an RSU."""
        self._staying[ue_index] = self._clock.now_ns, []
        self.event(ue_index, "join")

    def leave(self, ue_index: int) -> None:
        """A UE is about to be detached."""
        start_ns, warnings = self._staying.pop(ue_index)
        self.stays.append(Stay(*self._whose(ue_index), start_ns, self._clock.now_ns, warnings))
        self.event(ue_index, "leave")

    def warning(self, ue_index: int, within_ns: int) -> None:
        """A policy expects a blockage. It is scored when the run is over."""
        self._staying[ue_index][1].append((self._clock.now_ns, self._clock.now_ns + within_ns))

    def event(self, ue_index: int, name: str) -> None:
        if (now_ns := self._clock.now_ns) < self.events_until_ns:
            policy_index, vehicle, rsu = self._whose(ue_index)
            self.events.append(Event(policy_index, name, now_ns, now_ns, 0, rsu, vehicle))

    def decision(
        self, ue_index: int, beams: tuple[int, int], report_s: float, position_s: float
    ) -> None:
        (policy_index, vehicle, rsu), channel = self._whose(ue_index), self._mac.channel(ue_index)
        listed = [
            beam if beam < size else -1 for beam, size in zip(beams, self._beams, strict=True)
        ]
        snr = pair_snr(self._mac.block.arrays, channel, *beams)
        best = channel[["best_rsu_beam", "best_vehicle_beam", "best_snr"]].item()
        what = policy_index, self._clock.now_ns, vehicle, rsu, *listed, snr, *best
        self.decisions.append(Decision._make([*what, report_s, position_s]))

    def prediction(self, ue_index: int, pairs: np.ndarray) -> None:
        """Score pairs, likeliest first, against the best one now."""
        channel, snrs = self._mac.channel(ue_index), np.empty(len(pairs))
        sweep_snrs(self._mac.block.arrays, channel, pairs, snrs, NO_FIELDS)
        is_best = snrs >= SAME_SNR * channel["narrow_snr"]
        counters = self.policies[self._mac.orders[ue_index]["policy_index"]]
        counters.predictions += 1
        counters.top1_hits += bool(is_best[0])
        counters.topk_hits += bool(is_best.any())

    def _whose(self, ue_index: int) -> tuple[int, int, int]:
        return self._mac.orders[ue_index][["policy_index", "vehicle", "rsu"]].item()


@kernel
def _sample(
    mac: MacState, beams: np.ndarray, ue_indices: np.ndarray, sampled: np.ndarray, rows: np.ndarray
) -> int:
    """Fill a row for each UE that has had a slot since its last; returns how many."""
    count = 0
    for ue_index in ue_indices:
        ue, row = mac.ues[ue_index], rows[count]
        now, before = mac.counters[ue_index], sampled[ue_index]
        row.bits, row.slots = now.bits - before.bits, now.slots - before.slots
        row.outage_slots = now.outage_slots - before.outage_slots
        row.backlog_slots = now.backlog_slots - before.backlog_slots
        row.capacity_bits = now.capacity_bits - before.capacity_bits
        row.dropped_bits = now.dropped_bits - before.dropped_bits
        sampled[ue_index], row.uplink_bits = now, 0
        if mac.configs[0].directions > 1:
            up = ue_index + mac.configs[0].most_ues
            row.uplink_bits, sampled[up] = (
                mac.counters[up].bits - sampled[up].bits,
                mac.counters[up],
            )
        row.policy_index, row.vehicle, row.rsu = ue.policy_index, ue.vehicle, ue.rsu
        row.rsu_beam, row.vehicle_beam = ue.rsu_beam, ue.vehicle_beam
        row.snr, row.best_snr, row.blocked = ue.snr, ue.best_snr, ue.blocked
        row.rsu_azimuth_rad = row.rsu_half_width_rad = np.nan
        if ue.rsu_beam >= 0:
            beam = beams[2 * ue.rsu_beam]
            row.rsu_azimuth_rad, row.rsu_half_width_rad = beam.azimuth_rad, beam.half_width_rad
        count += row.slots > 0
    return count
