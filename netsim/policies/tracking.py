"""Follows the beam by probing its neighbours."""

import math
from functools import cache

from netsim import Link, Policy, Process, Report, Setting
from netsim.policies.toolkit import HierarchicalSearch, codebook_pair, cqi_drop, neighbour_pairs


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
        codebook, counts = self.deployment.codebook, (self.rsu_neighbours, self.vehicle_neighbours)
        self._search = HierarchicalSearch(codebook, self.wide_level, branches=2)
        self.neighbours = cache(lambda pair: neighbour_pairs(codebook, pair, *counts))

    def run(self, link: Link) -> Process:
        outage_db = self.deployment.mcs_table.outage_db
        loss_db = self.loss_db + self.deployment.pilot_margin_db  # the peak is a lucky pilot's
        peak_db = searched_s = -math.inf
        while True:
            since_ms = (link.now_s - searched_s) * 1000
            level_db = yield from self.probe(link)
            if level_db is None and since_ms < self.refresh_ms and (pair := codebook_pair(link)):
                level_db = self.adopt(link, (yield link.sweep(self.neighbours(pair))))
            lost_db = max(peak_db - loss_db, outage_db)
            if level_db is None or (level_db < lost_db and since_ms >= self.search_gap_ms):
                searched_s = link.now_s
                level_db = peak_db = yield from self.search(link)
            peak_db = max(peak_db, level_db)
            yield link.tick(ms=self.period_ms) | cqi_drop(link, level_db, self.drop_db)

    def probe(self, link: Link) -> Process:
        """Choose a beam and return its level in dB, or None to have the link tracked."""
        yield from ()

    def search(self, link: Link) -> Process:
        """Find a beam from scratch and return its level in dB."""
        report = yield from self._search.search(link, codebook_pair(link))
        return self.adopt(link, report)

    def adopt(self, link: Link, report: Report) -> float:
        """Use a report's best pair and return its level in dB."""
        link.use(report.best)
        return report.best_snr_db
