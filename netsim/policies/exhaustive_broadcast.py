"""The exhaustive sweep, paid once for all vehicles."""

from typing import ClassVar

import simpy

from netsim.base.settings import Setting
from netsim.network.clock import Process
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy
from netsim.network.handles.rsu import Rsu


class ExhaustiveBroadcast(Policy):
    """Sweeps every narrow pair once each period, and all vehicles listen."""

    needs: ClassVar[frozenset[str]] = frozenset({"shared_airtime"})

    period_ms: float = Setting(80, "Between the sweeps of one RSU.", ge=0.01)

    def run_rsu(self, rsu: Rsu) -> Process:
        while True:
            answers = rsu.sweep(rsu.codebook.pairs())
            listeners = [rsu.start(self._follow(link, answer)) for link, answer in answers.items()]
            yield rsu.all_of([*listeners, rsu.tick(ms=self.period_ms)])

    def _follow(self, link: Link, answer: simpy.Event) -> Process:
        report = yield answer
        if report is not None:
            link.use(report.best)
