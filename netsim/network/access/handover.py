"""Handover on event A3 of TS 38.331 §5.5.4.4: a neighbour becomes better than the serving cell."""

import math
from typing import ClassVar

from netsim.base.draws import normal
from netsim.base.seeds import derive
from netsim.base.settings import Setting
from netsim.network.access.association import Association
from netsim.network.access.visit import Visit
from netsim.network.clock import Process
from netsim.network.protocol import ms_to_ns

_FLOOR_DB = -20.0  # a weaker cell is not detected, and is read as this
_REPORT_BITS_PER_CELL = 17  # a cell identity of 10 bits and an RSRP of 7


class A3(Association):
    """Join the strongest RSU, and move when another has been better for a time to trigger."""

    needs: ClassVar[frozenset[str]] = frozenset({"best_pairs"})

    offset_db: float = Setting(2, "By how much a neighbour must be better.", ge=-15, le=15)
    hysteresis_db: float = Setting(1, "Adds to the offset.", ge=0, le=15)
    time_to_trigger_ms: float = Setting(160, "For how long it must be so.", ge=0, le=5120)
    period_ms: float = Setting(40, "Between measurements.", ge=1, le=1e5)
    error_db: float = Setting(2, "Standard deviation of a measurement.", ge=0, le=30)
    filter_coefficient: int = Setting(
        4, "k of the layer 3 filter: a new measurement weighs 2^(-k/4).", ge=0, le=19
    )

    def choose(self, visit: Visit) -> int:
        levels_db = self._measure_db(visit, derive(visit.network.seed, "cell measurements"))
        return max(levels_db, key=levels_db.__getitem__)

    def run(self, visit: Visit) -> Process:
        clock, key = visit.network.clock, derive(visit.network.seed, "cell measurements")
        period_ns, trigger_ns = ms_to_ns(self.period_ms), ms_to_ns(self.time_to_trigger_ms)
        weight = 2 ** (-self.filter_coefficient / 4)
        filtered_db: dict[int, float] = {}
        since_ns: dict[int, int] = {}  # from when each neighbour has been better
        connection = visit.connection
        while True:
            # On a grid, so that every policy's copy of the vehicle measures the same values.
            yield clock.at((clock.now_ns // period_ns + 1) * period_ns)
            if visit.connection is not connection:
                connection, since_ns = visit.connection, {}
            if connection is None or len(visit.in_reach) == 1:
                filtered_db, since_ns = {}, {}
                continue
            filtered_db = {
                rsu: weight * level_db + (1 - weight) * filtered_db.get(rsu, level_db)
                for rsu, level_db in self._measure_db(visit, key).items()
            }
            bar_db = filtered_db[visit.rsu] + self.offset_db + self.hysteresis_db
            since_ns = {
                rsu: since_ns.get(rsu, clock.now_ns)
                for rsu, level_db in filtered_db.items()
                if level_db > bar_db and rsu != visit.rsu
            }
            if clock.now_ns - min(since_ns.values(), default=math.inf) >= trigger_ns:
                due = [rsu for rsu, at_ns in since_ns.items() if clock.now_ns - at_ns >= trigger_ns]
                target = max(due, key=filtered_db.__getitem__)
                yield visit.order_handover(target, _REPORT_BITS_PER_CELL * len(filtered_db))

    def _measure_db(self, visit: Visit, key: int) -> dict[int, float]:
        now_ns = visit.network.clock.now_ns
        return {
            rsu: max(visit.best_snr_db(rsu), _FLOOR_DB)
            + self.error_db * normal(key, visit.vehicle, now_ns, rsu)
            for rsu in visit.in_reach
        }
