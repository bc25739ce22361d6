"""One request for pilots, and the size of what must be said about it."""

from collections.abc import Hashable

import numpy as np
import simpy

from netsim.network.connection import Connection
from netsim.network.messages import Pairs, ReportForm
from netsim.radio.antennas.codebook import INTEGERS, Codebook

PILOTS_PER_SET = 64  # NR asks for each set of CSI-RS, and has it reported, on its own
_COMPLEX_BITS = 32


class Sweep:
    """Pilots on some pairs, sent once and heard on each of `connections`."""

    def __init__(
        self,
        codebook: Codebook,
        connections: list[Connection],
        pairs: Pairs,
        form: ReportForm,
        period_ns: int | None = None,
    ) -> None:
        """A sweep with a `period_ns` is configured once, and need not be asked for again."""
        if form not in ("all", "complex") and not (isinstance(form, INTEGERS) and form >= 0):
            raise ValueError(f"report must be a count, 'all' or 'complex', not {form!r}")
        self.connections, self.form, self.period_ns = connections, form, period_ns
        self.beams = codebook.numbers(pairs)  # [pair, end], in the table of beams
        self.pairs = self.beams if isinstance(pairs, np.ndarray) else list(pairs)
        self.pilots = len(self.beams)
        self.exact_level: int | None = None  # of an antenna that finds the direction by itself
        self.neighbour: int | None = None  # the RSU that sends it, if not the serving one
        self.asked_ns = self.ready_ns = 0  # the second is when the vehicles can be listening
        self.is_broadcast = False
        self.answers: list[simpy.Event] = []  # one for each connection
        self.requested: list[Connection] = []  # those that must hear a request first

    @classmethod
    def searching(cls, codebook: Codebook, connection: Connection, level: int) -> "Sweep":
        """All pairs of a level, or the search of an antenna that finds a path's exact direction."""
        pairs, own_level = codebook.pairs(level), min(level, codebook.rsu.levels - 1)
        if codebook.rsu.antenna.search_pilots(own_level) is None:
            return cls(codebook, [connection], pairs, 1)
        sweep = cls(codebook, [connection], pairs[: len(codebook.vehicle.beams(level))], 1)
        sweep.exact_level, sweep.pilots = own_level, codebook.search_pilots(level)
        return sweep

    @property
    def configuration(self) -> Hashable:
        """What a vehicle must have been told, for a periodic sweep to need no request."""
        return self.beams.tobytes(), self.form, self.period_ns

    def reports_bits(self, value_bits: int, beams_per_report: int | None) -> list[int]:
        """The size of each message of one vehicle's answer. Without a limit there is one."""
        count, index_bits = len(self.beams), (self.pilots - 1).bit_length()
        if self.form == "complex":
            return [index_bits + count * _COMPLEX_BITS]
        if beams_per_report is None:
            if self.form == "all":
                return [index_bits + count * value_bits]
            return [min(int(self.form), count) * (index_bits + value_bits)]
        sizes = []
        for first in range(0, count, PILOTS_PER_SET):
            beams = min(count - first, PILOTS_PER_SET, count if self.form == "all" else self.form)
            for done in range(0, beams, beams_per_report):
                sizes.append(min(beams - done, beams_per_report) * (index_bits + value_bits))
        return sizes
