"""From a file's rows to the trips near the RSUs, on the file's own clock."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.units import NS_PER_S
from netsim.world.mobility import headings, trips
from netsim.world.mobility.collector import FixCollector
from netsim.world.mobility.findings import Finding, contradictions
from netsim.world.mobility.fixes import FixBatch
from netsim.world.mobility.presence import Presences
from netsim.world.tracks import Track

_Spans = dict[str, tuple[float, float]]  # the first and last time of each recording in a file


class Reading(NamedTuple):
    """What is wanted of a file, and how its format places vehicles."""

    file: Path
    circles_m: np.ndarray
    start_s: float | None
    wanted_ns: int
    gap_ns: int
    in_time_order: bool  # whether reading may stop once the times have risen past the end
    reference: trips.Reference
    road_rad: float  # the heading of a vehicle when nothing else shows one


class Recording(NamedTuple):
    """What was read."""

    tracks: list[Track]  # those near the RSUs, on the file's clock
    start_ns: int  # of the first stretch
    end_ns: int  # of what was read and kept
    overflowed: bool  # whether MAX_FIXES ended it early
    everyone: Presences  # near an RSU or not
    findings: list[Finding]


def read_recordings(
    batches: Callable[[], Iterable[FixBatch]], readings: Sequence[Reading]
) -> list[Recording]:
    """Several readings of one file, in one pass."""
    found = zip(readings, _collected(batches(), readings), strict=True)
    return [_recording(batches, reading, *collected) for reading, collected in found]


def _recording(
    batches: Callable[[], Iterable[FixBatch]],
    reading: Reading,
    collector: FixCollector,
    spans_s: _Spans,
) -> Recording:
    """Of recordings that share a clock, one plays at a time: the first, or the longer one."""
    start_s, end_s = collector.start_ns / NS_PER_S, collector.until_ns / NS_PER_S
    after_s, busy_s, playing, findings = {}, -np.inf, "", []
    for label in sorted(spans_s, key=lambda one: (spans_s[one][0], -spans_s[one][1], one)):
        first_s, last_s = spans_s[label]
        if first_s <= busy_s:
            after_s[label] = busy_s
        if max(first_s, start_s - reading.gap_ns / NS_PER_S) <= min(last_s, busy_s, end_s):
            findings += [Finding("recording_played", playing), Finding("recording_hidden", label)]
        if last_s > busy_s:
            busy_s, playing = last_s, label
    if findings:
        [(collector, _)] = _collected(_one_at_a_time(batches(), after_s), [reading])
    try:
        recording = _assembled(collector, reading)
    except InputError as error:
        raise InputError(f"{reading.file}: {error}") from None
    return recording._replace(findings=list(dict.fromkeys(findings + recording.findings)))


def _note_spans(batch: FixBatch, spans_s: _Spans) -> None:
    if batch.recordings is not None:
        order = np.argsort(batch.time_s)
        labels, times_s = batch.recordings[order].tolist(), batch.time_s[order].tolist()
        lasts_s = dict(zip(labels, times_s, strict=True))
        for label, first_s in dict(zip(labels[::-1], times_s[::-1], strict=True)).items():
            known_s = spans_s.get(label, (np.inf, -np.inf))
            spans_s[label] = min(known_s[0], first_s), max(known_s[1], lasts_s[label])


def _one_at_a_time(batches: Iterable[FixBatch], after_s: dict[str, float]) -> Iterator[FixBatch]:
    for batch in batches:
        assert batch.recordings is not None
        limits_s = np.array([after_s.get(label, -np.inf) for label in batch.recordings])
        # A recording that takes over uses the same ids for other vehicles.
        names = np.where(limits_s > -np.inf, batch.names + "@" + batch.recordings, batch.names)
        if (played := batch.time_s > limits_s).any():
            yield batch._replace(names=names).take(played)


def _collected(
    batches: Iterable[FixBatch], readings: Sequence[Reading]
) -> list[tuple[FixCollector, _Spans]]:
    wanting = found = [
        (FixCollector(one.circles_m, one.start_s, one.wanted_ns, one.gap_ns), _Spans())
        for one in readings
    ]
    for batch in batches:
        for collector, spans_s in wanting:
            _note_spans(batch, spans_s)
            try:
                collector.add(batch)
            except InputError as error:
                raise InputError(f"{readings[0].file}: {error}") from None
        if readings[0].in_time_order:
            wanting = [(c, s) for c, s in wanting if not c.is_ordered or c.last_ns <= c.until_ns]
        if not wanting:
            break
    return found


def _assembled(collector: FixCollector, reading: Reading) -> Recording:
    # The last sample stands for a whole step, as each one before it does.
    end_ns = collector.last_ns + collector.step_ns
    names, kinds = list(collector.names), list(collector.kinds)
    tracks: list[Track] = []
    findings, unfaced = collector.findings(), []

    def add(trip: np.ndarray, headings_rad: np.ndarray, found: list[str]) -> None:
        name, kind = names[trip[0]["vehicle"]], kinds[trip[0]["kind"]]
        track = trips.track_of(trip, name, kind, headings_rad, reading.reference)
        if trip[-1]["time_ns"] == collector.last_ns < end_ns:
            track = trips.coasted(track, end_ns)
        if len((track := trips.near(track, reading.circles_m)).samples):
            tracks.append(track)
            first_ns, last_ns = track.samples["time_ns"][[0, -1]] - collector.start_ns
            if first_ns < reading.wanted_ns and last_ns > 0:
                findings.extend(Finding(topic, "", name) for topic in found)

    for trip in trips.unbroken(collector.drained(), names, collector.gap_ns):
        headings_rad = _headings_rad(trip, hash(names[trip[0]["vehicle"]]), collector.approaches)
        if np.isnan(headings_rad).all():
            unfaced.append(trip)
        else:
            add(trip, headings_rad, contradictions(trip))
    guesses_rad = np.full(len(unfaced), reading.road_rad)
    if unfaced and tracks:
        places_m = np.array([trips.points_m(trip[:1])[0] for trip in unfaced])
        guesses_rad = headings.of_nearest_rad(places_m, np.hstack([t.samples for t in tracks]))
    for trip, guess_rad in zip(unfaced, guesses_rad, strict=True):
        add(trip, np.full(len(trip), guess_rad), ["unfaced", *contradictions(trip)])
    everyone, limit_ns = collector.presence.presences(), collector.limit_ns
    everyone.last_ns[everyone.last_ns == collector.last_ns] = end_ns
    tracks.sort(key=lambda track: track.samples["time_ns"][0])  # later trips are numbered
    held_ns = collector.start_ns, min(end_ns, limit_ns)
    return Recording(tracks, *held_ns, limit_ns < end_ns, everyone, findings)


def _headings_rad(trip: np.ndarray, vehicle: int, approaches: headings.Approaches) -> np.ndarray:
    """As recorded, or else as the vehicle's own motion shows; NaN elsewhere."""
    found_rad = trip["heading_rad"].astype(float)
    if not (lacking := np.isnan(found_rad)).any():
        return found_rad
    times_ns, times_s, points_m = trip["time_ns"], trips.times_s(trip), trips.points_m(trip)
    found_rad[lacking] = headings.courses_rad(times_s, points_m)[lacking]
    if np.isnan(found_rad[0]):
        found_rad[0] = approaches.course_rad(vehicle, times_ns[0], points_m[0], later=False)
    if np.isnan(found_rad).all():
        found_rad[0] = approaches.course_rad(vehicle, times_ns[-1], points_m[-1], later=True)
    if np.isnan(found_rad).all():
        found_rad[0] = headings.short_course_rad(times_s, points_m, trip["speed_mps"])
    return found_rad
