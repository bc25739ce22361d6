"""Wide beams first, then ever narrower ones within the best."""

import math
from functools import cache

import numpy as np
import simpy

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.network.clock import Process
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy
from netsim.radio.antennas.codebook import BeamSet, Codebook, Pair

# Twice the beams that would tile the wider one, as a path may lie at its edge.
_OVERLAP = 2


class HierarchicalSearch:
    """A search from one codebook level down to the narrowest. From level 0 it is exhaustive."""

    def __init__(self, codebook: Codebook, wide_level: int | None, branches: int = 1) -> None:
        if wide_level is not None and wide_level >= codebook.levels:
            raise InputError(f"the codebook's levels are 0 to {codebook.levels - 1}")
        self._codebook, self._branches = codebook, branches
        self._levels = [codebook.levels - 1 if wide_level is None else wide_level]
        for level in reversed(range(self._levels[0])):
            # A level that is hardly narrower than the last is not worth a report.
            if level == 0 or len(codebook.pairs(level)) >= 2 * len(
                codebook.pairs(self._levels[-1])
            ):
                self._levels.append(level)
        self._within = cache(self._pairs_within)

    def search(self, link: Link, rival: Pair | None = None) -> Process:
        """Returns the last stage's report. `rival` joins that stage, so that it is not lost."""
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
    """The next CQI that lies `drop_db` below a level that pilots have just shown."""
    # Under interference the CQI lies below the pilots' level, and that is no drop.
    return link.next_cqi(below_db=level_db - link.interference_db - drop_db)


class Hierarchical(Policy):
    """Searches from wide beams to narrow ones: each period, and when the CQI drops."""

    period_ms: float = Setting(200, "Between the searches of one link.", ge=0.01)
    wide_level: int | None = Setting(None, "The level to start from; null for the widest.", ge=1)
    branches: int = Setting(1, "The best pairs of a stage that the next one refines.", ge=1, le=64)
    drop_db: float = Setting(2, "A CQI this far below the last search brings one at once.", gt=0)

    def prepare(self) -> None:
        if self.deployment.codebook.levels == 1:
            raise InputError("needs wide beams, and both antennas have a single level")
        self._search = HierarchicalSearch(self.deployment.codebook, self.wide_level, self.branches)

    def run(self, link: Link) -> Process:
        while True:
            report = yield from self._search.search(link, link.pair)
            link.use(report.best)
            yield link.tick(ms=self.period_ms) | cqi_drop(link, report.best_snr_db, self.drop_db)
