"""Spreading the policies of one run over several tasks, when there are processes to spare.

In `paired` mode no policy affects another, so the tables are those of one simulation. On one
machine the tasks share the ray tracing; elsewhere each computes the channel for itself.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from netsim.network.setup import ORACLE
from netsim.radio.channels.ray_traced import RayTraced
from netsim.scenario.schema import Scenario
from netsim.scenario.workload import Workload
from netsim.study.recording.columns import PlainTables, joined

# Typical CPU times. They only choose a split, and change no result.
_TRACED_UPDATE_S, _OTHER_UPDATE_S, _NETWORK_VEHICLE_S = 3e-5, 6e-6, 3.5e-3
_ORACLE_SHARE = 0.4  # of another network's time, as it has no control
START_S = 1.5  # of another process
_HELD_UP = 0.2  # of the channel's time: what its threads hold up the networks by
_LEAST_GAIN = 1.05


class Split(NamedTuple):
    labels: list[list[str]]  # of each task
    expected_s: float  # of one of them
    shares_channel: bool

    def parts(self, stack: ExitStack) -> list[dict[str, Any]]:
        """The `part` of each task's `simulate`. Their folder lasts as long as `stack`."""
        parts: list[dict[str, Any]] = [{"labels": labels} for labels in self.labels]
        if self.shares_channel:
            with suppress(OSError):  # then each computes all of it
                own = TemporaryDirectory(prefix="netsim-channel-", ignore_cleanup_errors=True)
                folder = stack.enter_context(own)
                for number, part in enumerate(parts):
                    part["exchange"] = [folder, number, len(parts)]
        return parts


def split_run(scenario: Scenario, load: Workload, processes: int, is_local: bool) -> Split:
    """The split that should finish first."""
    # The other channels are cheap, and their shadowing goes on from block to block.
    is_traced = type(scenario.channel) is RayTraced
    updates = load.links * scenario.duration_s * 1000 / scenario.channel.step_ms
    channel_s = updates * (_TRACED_UPDATE_S if is_traced else _OTHER_UPDATE_S)
    network_s, labels = load.in_reach * scenario.duration_s * _NETWORK_VEHICLE_S, scenario.labels
    # A user's metric is given the columns that any policy has recorded.
    most = len(scenario.policies) if scenario.mode == "paired" and not scenario.metrics else 1
    best, others = Split([labels], np.inf, False), [one for one in labels if one != ORACLE]
    for count in range(1, max(min(processes, most), 1) + 1):
        parts = [others[first::count] for first in range(count)]
        oracle_s = network_s * _ORACLE_SHARE * (ORACLE in labels)
        longest_s, mean_s = (n * network_s + oracle_s for n in (len(parts[0]), len(others) / count))
        parts[-1] += [ORACLE] * (ORACLE in labels)
        sharers = min(count, len(scenario.rsus)) if is_local and is_traced else 1
        cores, own_s = processes // count if is_local else 1, channel_s / sharers
        # Of those that share the channel, the ones with less to play trace more.
        busy_s = own_s + (mean_s if sharers > 1 else longest_s)
        expected_s = max(longest_s + _HELD_UP * own_s, busy_s / cores)
        expected_s += START_S / sharers * (count > 1)
        if expected_s * _LEAST_GAIN < best.expected_s:
            best = Split(parts, expected_s, sharers > 1)
    return best


class Outcomes:
    """Holds the outcomes of consecutive tasks, `counts[n]` for simulation n, until it has all."""

    def __init__(self, counts: list[int]) -> None:
        self._counts, self._held = counts, defaultdict[int, dict[int, Any]](dict)
        self._owners = np.repeat(range(len(counts)), counts).tolist()

    def add(self, task: int, outcome: Any) -> tuple[int, list[Any]]:
        """The task's simulation, and all its outcomes in order if this was the last."""
        owner = self._owners[task]
        self._held[owner][task] = outcome
        is_whole = len(self._held[owner]) == self._counts[owner]
        return owner, [one for _, one in sorted(self._held.pop(owner).items())] if is_whole else []


def rejoined(parts: Sequence[PlainTables], labels: list[str]) -> PlainTables:
    """The tables of a run, from those that `simulate` gave for each part of its `labels`."""
    if len(parts) == 1:
        return parts[0]
    each = [
        {name: own for name, table in part.items() if (own := _rows_of(label, name, table))}
        for label in labels
        for part in parts
    ]
    tables = joined(each)
    if "replay" in parts[0]:
        from netsim.study.recording import replay

        tables |= replay.replay_tables([p["replay"] for p in parts], labels, replay.MOST_ROWS)
    return tables


def _rows_of(label: str, name: str, table: Any) -> Any:
    if name == "replay":
        return None
    if isinstance(table, list):
        return [row for row in table if row["policy"] == label]
    own = np.flatnonzero(table["policy"] == label)  # they lie together
    return (
        {key: column[own[0] : own[-1] + 1] for key, column in table.items()} if len(own) else None
    )
