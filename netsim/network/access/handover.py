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

_NR_PERIOD_BURSTS, _NR_LEAST_PERIOD_MS = 24, 400  # of a cell measurement, TS 38.133 §9.2.5
_FLOOR_DB = -20.0  # under NR a weaker cell is not detected, and is read as this
_REPORT_BITS_PER_CELL = 17  # a cell identity of 10 bits and an RSRP of 7


def _floor_db(visit: Visit) -> float:
    return _FLOOR_DB if visit.network.deployment.control == "nr" else -math.inf


def _is_detected(visit: Visit, rsu: int) -> bool:
    return visit.heard_snr_db(rsu) > _floor_db(visit)


class A3(Association):
    """Join the strongest RSU, and move when another has been better for a time to trigger."""

    needs: ClassVar[frozenset[str]] = frozenset({"best_pairs"})
    is_prepared: ClassVar[bool] = False  # whether its targets are ready before any report

    offset_db: float = Setting(2, "By how much a neighbour must be better.", ge=-15, le=15)
    hysteresis_db: float = Setting(1, "Adds to the offset.", ge=0, le=15)
    time_to_trigger_ms: float = Setting(160, "For how long it must be so.", ge=0, le=5120)
    period_ms: float = Setting(40, "Between measurements.", ge=1, le=1e5)
    error_db: float = Setting(2, "Standard deviation of a measurement.", ge=0, le=30)
    filter_coefficient: int = Setting(
        4, "k of the layer 3 filter: a new measurement period weighs 2^(-k/4).", ge=0, le=19
    )

    def choose(self, visit: Visit) -> int:
        levels_db = self._measure_db(visit, derive(visit.network.seed, "cell measurements"))
        if not (found := [rsu for rsu in levels_db if _is_detected(visit, rsu)]):
            return super().choose(visit)
        return max(found, key=levels_db.__getitem__)

    def run(self, visit: Visit) -> Process:
        clock, key = visit.network.clock, derive(visit.network.seed, "cell measurements")
        period_ns, trigger_ns = ms_to_ns(self.period_ms), ms_to_ns(self.time_to_trigger_ms)
        weight, deployment = 2 ** (-self.filter_coefficient / 4), visit.network.deployment
        if deployment.control == "nr":  # k refers to the standard's period, TS 38.331 §5.5.3.2
            standard_ms = max(
                _NR_PERIOD_BURSTS * deployment.cell.ssb_period_ms, _NR_LEAST_PERIOD_MS
            )
            weight = 1 - (1 - weight) ** (self.period_ms / standard_ms)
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
                if rsu == visit.rsu or rsu in filtered_db or _is_detected(visit, rsu)
            }
            bar_db = filtered_db[visit.rsu] + self.offset_db + self.hysteresis_db
            since_ns = {
                rsu: since_ns.get(rsu, clock.now_ns)
                for rsu, level_db in filtered_db.items()
                if level_db > bar_db and rsu != visit.rsu and _is_detected(visit, rsu)
            }
            if clock.now_ns - min(since_ns.values(), default=math.inf) >= trigger_ns:
                due = [rsu for rsu, at_ns in since_ns.items() if clock.now_ns - at_ns >= trigger_ns]
                target = max(due, key=filtered_db.__getitem__)
                bits = _REPORT_BITS_PER_CELL * len(filtered_db)
                yield visit.order_handover(target, bits, is_prepared=self.is_prepared)

    def _measure_db(self, visit: Visit, key: int) -> dict[int, float]:
        now_ns = visit.network.clock.now_ns
        return {
            rsu: max(visit.heard_snr_db(rsu), _floor_db(visit))
            + self.error_db * normal(key, visit.vehicle, now_ns, rsu)
            for rsu in visit.in_reach
        }


class Ltm(A3):
    """L1/L2-triggered mobility: unfiltered reports, and a MAC-CE to a cell prepared beforehand."""

    is_prepared: ClassVar[bool] = True

    interruption_ms: float = Setting(15, "Time without a link at each switch.", ge=0, le=1e5)
    time_to_trigger_ms: float = Setting(60, "For how long it must be so.", ge=0, le=5120)
    period_ms: float = Setting(20, "Between measurements.", ge=1, le=1e5)
    filter_coefficient: int = Setting(0, "k of a layer 3 filter; 0 for none.", ge=0, le=19)
