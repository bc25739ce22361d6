"""The classic baseline."""

from netsim import Link, Policy, Process, Setting


class Exhaustive(Policy):
    """Sweeps every narrow pair, link by link, each period."""

    period_ms: float = Setting(200, "Between the sweeps of one link.", ge=0.01)

    def run(self, link: Link) -> Process:
        while True:
            report = yield link.sweep(link.codebook.pairs(), period_ms=self.period_ms)
            link.use(report.best)
            yield link.tick(ms=self.period_ms)
