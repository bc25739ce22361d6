"""Follows the beam by probing its neighbours."""

import math
from functools import cache

import numpy as np

from netsim.base.settings import Setting
from netsim.network.clock import Process
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy
from netsim.network.messages import Report
from netsim.policies.hierarchical import HierarchicalSearch, cqi_drop
from netsim.radio.antennas.codebook import Pair


class Tracking(Policy):
    """Probes neighbouring beams each period and when the CQI drops; searches anew on a loss.

    A subclass that knows better where to look overrides `probe`, and keeps the rest.
    """

    period_ms: float = Setting(100, "Between the probes of one link.", ge=0.01)
    drop_db: float = Setting(2, "A CQI this far below the last probe brings one at once.", gt=0)
    rsu_neighbours: int = Setting(3, "RSU beams tried beside the one in use.", ge=0, le=1024)
    vehicle_neighbours: int = Setting(3, "Vehicle beams tried likewise.", ge=0, le=1024)
    loss_db: float = Setting(4, "A probe this far below the peak brings a search.", gt=0)
    search_gap_ms: float = Setting(100, "The least time between two searches.", ge=0)
    refresh_ms: float = Setting(1000, "A tracked link searches this often, lost or not.", gt=0)
    wide_level: int | None = Setting(
        None, "The level that a search starts from: 0 is exhaustive, null the widest.", ge=0
    )

    def prepare(self) -> None:
        self._search = HierarchicalSearch(self.deployment.codebook, self.wide_level, branches=2)
        self.neighbours = cache(self._neighbours)

    def run(self, link: Link) -> Process:
        outage_db = self.deployment.mcs_table.outage_db
        peak_db = searched_s = -math.inf
        while True:
            since_ms = (link.now_s - searched_s) * 1000
            level_db = yield from self.probe(link)
            if level_db is None and since_ms < self.refresh_ms:
                level_db = yield from self._track(link)
            if level_db is None or (
                level_db < max(peak_db - self.loss_db, outage_db) and since_ms >= self.search_gap_ms
            ):
                searched_s = link.now_s
                level_db = peak_db = yield from self.search(link)
            peak_db = max(peak_db, level_db)
            yield link.tick(ms=self.period_ms) | cqi_drop(link, level_db, self.drop_db)

    def probe(self, link: Link) -> Process:
        """Choose a beam and return its level in dB, or None to have the link tracked."""
        yield from ()

    def search(self, link: Link) -> Process:
        """Find a beam from scratch and return its level in dB."""
        report = yield from self._search.search(link, _listed_pair(link))
        return self.adopt(link, report)

    def adopt(self, link: Link, report: Report) -> float:
        """Use a report's best pair and return its level in dB."""
        link.use(report.best)
        return report.best_snr_db

    def _track(self, link: Link) -> Process:
        if (pair := _listed_pair(link)) is None:
            return None
        return self.adopt(link, (yield link.sweep(self.neighbours(pair))))

    def _neighbours(self, pair: tuple[int, int]) -> np.ndarray:
        """`pair` first, then those that differ from it at one end."""
        codebook, (rsu, vehicle) = self.deployment.codebook, pair
        rsu_beams = codebook.rsu.nearest(rsu, 1 + self.rsu_neighbours)
        vehicle_beams = codebook.vehicle.nearest(vehicle, 1 + self.vehicle_neighbours)
        return np.vstack(
            [codebook.cross(rsu_beams, [vehicle]), codebook.cross([rsu], vehicle_beams[1:])]
        )


def _listed_pair(link: Link) -> Pair | None:
    """The pair in use, if it is one of the codebook's."""
    pair = link.pair
    return pair if pair and isinstance(pair.rsu, int) and isinstance(pair.vehicle, int) else None


def with_current(link: Link, pairs: list[Pair]) -> list[Pair]:
    """`pairs` and the one in use, which stays unless a probe finds a better one."""
    return pairs if link.pair is None or link.pair in pairs else [*pairs, link.pair]
