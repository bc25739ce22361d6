"""Wide beams first, then ever narrower ones within the best."""

from netsim import InputError, Link, Policy, Process, Setting
from netsim.policies.toolkit import HierarchicalSearch, cqi_drop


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
