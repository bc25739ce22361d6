"""Many links of one RSU as arrays: what it knows of them, and the answers to one probe."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import simpy

from netsim.base.units import NS_PER_S
from netsim.network.clock import Clock
from netsim.network.connection import Connection
from netsim.network.mac.mac import Mac
from netsim.network.messages import Positions, Report

NO_PAIR = -1  # in place of both beams: probe or order nothing here

_ALWAYS = [
    ("vehicle", "i8"), ("rsu", "i8"), ("pair", "i8", 2), ("cqi_db", "f8"), ("cqi_age_s", "f8"),
    ("interference_db", "f8"), ("acknowledged_bits", "i8"), ("data_s", "f8"), ("control_s", "f8"),
    ("is_probing", "?"),
]  # fmt: skip
_MOTION = "x_m", "y_m", "heading_rad", "speed_mps"


@cache
def link_record(has_positions: bool, ssbs: int) -> np.dtype:
    """The type of a row of `Rsu.observe`."""
    fields: list[Any] = [*_ALWAYS, *((name, "f8") for name in _MOTION if has_positions)]
    if ssbs:
        fields += ("ssb_db", "f8", (ssbs,)), ("ssb_vehicle_beam", "i8"), ("ssb_age_s", "f8")
    return np.dtype(fields, align=True)


def observed(
    mac: Mac, now_ns: int, connections: Sequence[Connection], positions: Positions | None, ssbs: int
) -> np.ndarray:
    """A row for each connection, of nothing but what the RSU has ordered, booked or been told."""
    bits, data_ns = mac.totals("bits").tolist(), mac.totals("data_ns").tolist()
    rows: list[tuple[Any, ...]] = []
    for one in connections:
        level_db, age_s = one.cqi_db, (now_ns - one.cqi_ns) / NS_PER_S
        if level_db is None:
            level_db = age_s = math.nan
        rows.append((
            one.vehicle, one.rsu, one.beams, level_db, age_s, one.interference_db,
            bits[one.ue_index] if one.is_open else one.total("bits"),
            (data_ns[one.ue_index] if one.is_open else one.total("data_ns")) / NS_PER_S,
            one.control_ns / NS_PER_S, one.open_probes > 0,
        ))  # fmt: skip
    if positions is not None:
        reports = positions.at(now_ns / NS_PER_S).reports
        motions = dict(zip(positions.senders(), reports[list(_MOTION)].tolist(), strict=True))
        rows = [row + motions.get(row[0], (math.nan,) * len(_MOTION)) for row in rows]
    if ssbs:
        for number, one in enumerate(connections):
            levels_db, beam, heard_ns = one.ssb_report or (math.nan, NO_PAIR, math.nan)
            rows[number] += levels_db, beam, (now_ns - heard_ns) / NS_PER_S
    return np.array(rows, link_record(positions is not None, ssbs))


def checked_pairs(pairs: Any, links: int, is_probe: bool) -> np.ndarray:
    """`pairs` as whole numbers: `[link, 2]`, or for a probe `[link, k, 2]` or `[k, 2]`."""
    array = np.asarray(pairs)
    shape, form = array.shape, "[{} links, k, 2] or [k, 2]" if is_probe else "[{} links, 2]"
    fits = shape[-1:] == (2,) and len(shape) >= 2 and shape[:-2] in ((), (links,))
    if not (fits if is_probe else shape == (links, 2)) or (
        array.size and array.dtype.kind not in "iu"
    ):
        raise ValueError(
            f"expected beam numbers as {form.format(links)}, not {array.dtype} of shape {shape}"
        )
    return array.astype(np.int64, copy=False)


class Probe(simpy.Event):
    """It happens once all links have answered, or at its deadline, and gives `levels_db`."""

    def __init__(self, clock: Clock, links: int, pairs: int, deadline_ns: int) -> None:
        super().__init__(clock)
        self.levels_db = np.empty((links, pairs))  # filled in as the reports arrive
        self.levels_db.fill(np.nan)
        self._clock, self._deadline_ns = clock, deadline_ns
        self._awaited, self._is_over = 0, False

    def expect(
        self,
        answer: simpy.Event,
        connection: Connection,
        row: int,
        columns: np.ndarray,
        use: Callable[[Any], None] | None,
    ) -> None:
        """Put a sweep's levels in `columns` of a row, and give its best pair to any `use`."""
        self._awaited += 1
        connection.open_probes += 1
        orders_given = connection.orders_given

        def hear(_: simpy.Event) -> None:
            connection.open_probes -= 1
            self._awaited -= 1
            report: Report | None = answer.value
            if report is not None and not self._is_over:
                self.levels_db[row].put(columns.take(report.indices), report.snr_db)
            # A long sweep must still serve, but a late report must not undo a later order.
            if report and use and not (self._is_over and connection.orders_given > orders_given):
                use(report.best)
            if not self._awaited:
                self._end()

        answer.callbacks.append(hear)

    def begin(self) -> "Probe":
        """Call it after the last `expect`."""
        self._clock.call_at(self._deadline_ns if self._awaited else self._clock.now_ns, self._end)
        return self

    def _end(self) -> None:
        if not self._is_over:
            self._is_over = True
            self.succeed(self.levels_db)
