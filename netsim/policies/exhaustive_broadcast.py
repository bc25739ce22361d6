"""The exhaustive sweep, paid once for all vehicles."""

from netsim import Policy, Process, Rsu, Setting
from netsim.policies.toolkit import broadcast


class ExhaustiveBroadcast(Policy):
    """Sweeps every narrow pair once each period, and all vehicles listen."""

    needs = frozenset({"shared_airtime"})

    period_ms: float = Setting(80, "Between the sweeps of one RSU.", ge=0.01)

    def run_rsu(self, rsu: Rsu) -> Process:
        while True:
            reports = broadcast(
                rsu,
                rsu.codebook.pairs(),
                lambda link, got: link.use(got.best),
                period_ms=self.period_ms,
            )
            yield rsu.all_of([*reports, rsu.tick(ms=self.period_ms)])
