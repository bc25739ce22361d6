"""What a sweep sends and reports, and one request for it."""

import copy
from collections.abc import Hashable

import numpy as np
import simpy

from netsim.network.connection import Connection
from netsim.network.messages import Pairs, ReportForm
from netsim.radio.antennas.codebook import INTEGERS, Beam, Codebook

PILOTS_PER_SET = 64  # NR asks for each set of CSI-RS, and has it reported, on its own
_COMPLEX_BITS = 32


class SweepPlan:
    """Pilots on some pairs, and the form of their report. It is checked once and can be reused."""

    def __init__(
        self, codebook: Codebook, pairs: Pairs, form: ReportForm, period_ns: int | None = None
    ) -> None:
        """A sweep with a `period_ns` is configured once, and need not be asked for again."""
        if form not in ("all", "complex") and not (isinstance(form, INTEGERS) and form >= 0):
            raise ValueError(f"report must be a count, 'all' or 'complex', not {form!r}")
        self.form, self.period_ns = form, period_ns
        self.beams = codebook.numbers(pairs)  # [pair, end], in the table of beams
        self._numbers = self.beams.tobytes()
        self.pairs: Pairs
        if isinstance(pairs, np.ndarray):  # read-only, since many reports may share it
            self.pairs = np.ndarray(self.beams.shape, np.int64, self._numbers)
        else:
            self.pairs = list(pairs)
        self.count = self.pilots = len(self.beams)  # they differ only in an exact search
        self.is_whole = isinstance(form, str)  # every pair's level is reported
        self.ranked = 1 if self.is_whole else min(int(form) or 1, self.count)
        self.exact_level: int | None = None  # of an antenna that finds the direction by itself
        # What a vehicle must have been told, for a periodic sweep to need no request.
        self.configuration: Hashable = self._numbers, form, period_ns

    @classmethod
    def searching(cls, codebook: Codebook, level: int, period_ns: int | None) -> "SweepPlan":
        """All pairs of a level, or the search of an antenna that finds a path's exact direction."""
        pairs, own_level = codebook.pairs(level), min(level, codebook.rsu.levels - 1)
        if codebook.rsu.antenna.search_pilots(own_level) is None:
            return cls(codebook, pairs, 1, period_ns)
        plan = cls(codebook, pairs[: len(codebook.vehicle.beams(level))], 1, period_ns)
        plan.exact_level, plan.pilots = own_level, codebook.search_pilots(level)
        return plan

    def is_for(self, pairs: Pairs, form: ReportForm) -> bool:
        """Whether `pairs` is an array of the same numbers, to be reported in the same way."""
        own = self.pairs
        return (
            type(pairs) is np.ndarray
            and type(own) is np.ndarray
            and form is self.form
            and (pairs.dtype, pairs.shape) == (own.dtype, own.shape)
            and pairs.tobytes() == self._numbers
        )

    def aimed(self, beam: Beam) -> "SweepPlan":
        """The same, with one RSU beam in all its pairs."""
        plan = copy.copy(self)
        plan.pairs = [(beam, other) for other in self.beams[:, 1].tolist()]
        plan.beams = self.beams.copy()
        plan.beams[:, 0] = beam.number
        return plan

    def reports_bits(self, value_bits: int, beams_per_report: int | None) -> list[int]:
        """The size of each message of one vehicle's answer. Without a limit there is one."""
        count, index_bits = self.count, (self.pilots - 1).bit_length()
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


class Sweep:
    """One request: the pilots of a plan, sent once and heard on each of `connections`."""

    neighbour: int | None = None  # the RSU that sends it, if not the serving one
    is_broadcast = False
    asked_ns = ready_ns = 0  # the second is when the vehicles can be listening
    start_ns = end_ns = 0  # of its pilots

    def __init__(self, plan: SweepPlan, connections: list[Connection]) -> None:
        self.plan, self.connections = plan, connections
        self.answers: list[simpy.Event] = []  # one for each connection
        self.requested: list[Connection] = []  # those that must hear a request first
