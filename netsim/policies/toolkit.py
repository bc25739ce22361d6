"""The steps that the built-in policies share. They are public, for building others."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import simpy

from netsim import Codebook, InputError, Link, Pair, Process, Report, Rsu
from netsim.network.messages import Pairs, ReportForm
from netsim.radio.antennas.codebook import BeamSet

Cell = tuple[int, int, int, int]  # RSU, heading sector, x, y

_HEADING_SECTORS = 8
_OVERLAP = 2  # try twice the beams that would tile a wider one, as a path may lie at its edge


class HierarchicalSearch:
    """A search from one codebook level down to the narrowest. From level 0 it is exhaustive."""

    def __init__(self, codebook: Codebook, wide_level: int | None, branches: int = 1) -> None:
        if wide_level is not None and wide_level >= codebook.levels:
            raise InputError(f"the codebook's levels are 0 to {codebook.levels - 1}")
        self._codebook, self._branches = codebook, branches
        self._levels = [codebook.levels - 1 if wide_level is None else wide_level]
        counts = [len(codebook.pairs(level)) for level in range(codebook.levels)]
        for level in reversed(range(self._levels[0])):
            # A level that is hardly narrower than the last is not worth a report.
            if level == 0 or counts[level] >= 2 * counts[self._levels[-1]]:
                self._levels.append(level)
        self._within = cache(self._pairs_within)

    def search(self, link: Link, rival: Pair | None = None) -> Process:
        """Returns the last stage's report. That stage also measures `rival`, if there is one."""
        pairs = self._codebook.pairs(self._levels[0])
        for level in self._levels[1:]:
            report = yield link.sweep(pairs, report=self._branches)
            found = [pair for wide in report.pairs for pair in self._within(wide, level)]
            if level == 0 and rival is not None:
                found.append(rival)
            pairs = np.array(list(dict.fromkeys(found)))
        return (yield link.sweep(pairs))

    def _pairs_within(self, wide: Pair, level: int) -> list[Pair]:
        def within(end: BeamSet, beam: int) -> list[int]:
            ratio = len(end.beams(level)) / len(end.beams(end.level[beam]))
            return end.nearest(beam, math.ceil(_OVERLAP * ratio), level).tolist()

        ends = self._codebook.rsu, self._codebook.vehicle
        rsu_beams, vehicle_beams = map(within, ends, np.array(wide))
        return [Pair(rsu, vehicle) for rsu in rsu_beams for vehicle in vehicle_beams]


def cqi_drop(link: Link, level_db: float, drop_db: float) -> simpy.Event:
    """`link.next_drop`."""
    return link.next_drop(level_db, drop_db)


def codebook_pair(link: Link) -> Pair | None:
    """The pair in use, if both its beams are the codebook's."""
    pair = link.pair
    return pair if pair and isinstance(pair.rsu, int) and isinstance(pair.vehicle, int) else None


def with_current(link: Link, pairs: Pairs) -> Pairs:
    """`pairs` and the one in use, so that a sweep changes the beam only for a better one."""
    listed = pairs.tolist() if isinstance(pairs, np.ndarray) else pairs
    if link.pair is None or link.pair in map(tuple, listed):
        return pairs
    joined = [*listed, link.pair]
    # An array sweeps faster, but cannot hold a beam off the codebook.
    return np.array(joined) if isinstance(pairs, np.ndarray) and codebook_pair(link) else joined


def neighbour_pairs(codebook: Codebook, pair: Pair, rsu: int, vehicle: int) -> np.ndarray:
    """A codebook pair, then it with each of the `rsu` and the `vehicle` nearest beams in turn."""
    rsu_beam, vehicle_beam = np.array(pair)
    at_rsu = codebook.cross(codebook.rsu.nearest(rsu_beam, 1 + rsu), [vehicle_beam])
    at_vehicle = codebook.cross([rsu_beam], codebook.vehicle.nearest(vehicle_beam, 1 + vehicle))
    return np.vstack([at_rsu, at_vehicle[1:]])


def broadcast(
    rsu: Rsu,
    pairs: Pairs,
    on_report: Callable[[Link, Report], None],
    report: ReportForm = 1,
    *,
    period_ms: float | None = None,
) -> list[simpy.Event]:
    """Sweep once for all links, and pass on each report as it arrives. Returns an event a link."""

    def listen(link: Link, answer: simpy.Event) -> Process:
        if (arrived := (yield answer)) is not None:
            on_report(link, arrived)

    answers = rsu.sweep(pairs, report, period_ms=period_ms)
    return [rsu.start(listen(link, answer)) for link, answer in answers.items()]


def level_of_width(codebook: Codebook, half_width_deg: float) -> int:
    """The level whose RSU beams have this half width. Raises InputError if there is none."""
    misses_deg = np.abs(np.subtract(codebook.rsu.half_widths_deg, half_width_deg))
    if misses_deg.min() > 0.05:
        known = ", ".join(f"{width:.3g}" for width in codebook.rsu.half_widths_deg)
        raise InputError(f"the RSU's beams have half widths of {known} degrees")
    return int(misses_deg.argmin())


def position_cell(link: Link, cell_m: float, ahead_ms: float = 0) -> Cell | None:
    """The square that a vehicle reports it is in, and its heading, which turns its beams."""
    if (position := link.position(ahead_ms)) is None:
        return None
    heading = round(position["heading_rad"] * _HEADING_SECTORS / math.tau) % _HEADING_SECTORS
    return link.rsu.number, heading, int(position["x_m"] // cell_m), int(position["y_m"] // cell_m)
