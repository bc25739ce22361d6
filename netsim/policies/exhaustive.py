"""The classic baseline."""

from netsim.base.settings import Setting
from netsim.network.clock import Process
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy


class Exhaustive(Policy):
    """Sweeps every narrow pair, link by link, each period."""

    period_ms: float = Setting(200, "Between the sweeps of one link.", ge=0.01)

    def run(self, link: Link) -> Process:
        while True:
            report = yield link.sweep(link.codebook.pairs())
            link.use(report.best)
            yield link.tick(ms=self.period_ms)
