"""When direct lines were truly cut, and how well a policy's warnings foretold it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netsim.radio.block import ChannelBlock

LONGEST_WARNING_MS = 5000
Span = tuple[int, int]  # from and until, in ns


class Stay(NamedTuple):
    """A vehicle's time with one RSU, whether or not its link was up."""

    policy_index: int
    vehicle: int
    rsu: int
    start_ns: int
    end_ns: int
    warnings: Sequence[Span]  # each from its making to its deadline, in order


@dataclass(slots=True)
class WarningScore:
    blockages: int = 0
    foreseen: int = 0
    false_warnings: int = 0
    lead_ns: int = 0  # from the first warning of each foreseen blockage to its start
    clear_ns: int = 0
    warned_ns: int = 0  # the part of `clear_ns` in which a warning stood


class BlockageLog:
    """The spans in which something stood on each direct line. All networks share it."""

    def __init__(self, step_ns: int) -> None:
        self._step_ns = step_ns
        self._cuts: dict[tuple[int, int], list[Span]] = defaultdict(list)  # by vehicle and RSU

    def add(self, block: ChannelBlock) -> None:
        """Take note of the next block of the channel."""
        is_cut = (block.channels["sight"] != 0) & block.channels["in_reach"]
        links, steps = np.nonzero(np.diff(is_cut, prepend=False, append=False))
        spans_ns = (block.first_step + steps.reshape(-1, 2)) * self._step_ns
        found = np.column_stack([block.vehicles[links[::2]], block.rsus[links[::2]], spans_ns])
        for vehicle, rsu, start_ns, end_ns in found.tolist():
            spans = self._cuts[vehicle, rsu]
            if spans and spans[-1][1] == start_ns:  # it goes on from the last block
                start_ns = spans.pop()[0]
            spans.append((start_ns, end_ns))

    def score(self, stays: Iterable[Stay], warmup_ns: int) -> WarningScore:
        """The sum over some stays."""
        score = WarningScore()
        for stay in stays:
            clear_ns = stay.start_ns
            for cut_ns, until_ns in self._cuts.get((stay.vehicle, stay.rsu), ()):
                if clear_ns < cut_ns < stay.end_ns:
                    _score_clear(score, stay.warnings, (clear_ns, cut_ns), True, warmup_ns)
                if cut_ns < stay.end_ns:
                    clear_ns = max(clear_ns, until_ns)
            _score_clear(score, stay.warnings, (clear_ns, stay.end_ns), False, warmup_ns)
        return score


def _score_clear(
    score: WarningScore, warnings: Sequence[Span], clear: Span, ends_cut: bool, warmup_ns: int
) -> None:
    """Count one span of a clear line, with the warnings that were made in it."""
    start_ns, end_ns = clear
    if end_ns <= max(start_ns, warmup_ns):
        return
    warned_until_ns = false_until_ns = max(start_ns, warmup_ns)
    score.clear_ns += end_ns - warned_until_ns
    lead_ns = 0
    for made_ns, due_ns in warnings:
        if not start_ns <= made_ns < end_ns:
            continue
        if (until_ns := min(due_ns, end_ns)) > warned_until_ns:
            score.warned_ns += until_ns - max(made_ns, warned_until_ns)
            warned_until_ns = until_ns
        if due_ns >= end_ns:  # it came true, or else the stay ended before anyone could tell
            lead_ns = max(lead_ns, end_ns - made_ns)
        elif made_ns >= false_until_ns:  # saying it again while it stands is no new warning
            score.false_warnings, false_until_ns = score.false_warnings + 1, due_ns
    if ends_cut:
        score.blockages += 1
        score.foreseen += lead_ns > 0
        score.lead_ns += lead_ns
