"""ns-2 mobility traces, as `setdest`, BonnMotion and SUMO's traceExporter write them."""

import io
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.phrases import counted
from netsim.base.settings import Setting
from netsim.io.streams import opened, reading, version
from netsim.world.mobility import vehicle_types
from netsim.world.mobility.fixes import MAX_TIME_S, FixBatch
from netsim.world.mobility.recorded import Recorded
from netsim.world.mobility.trips import Reference
from netsim.world.tracks import MAX_COORDINATE_M

MAX_BYTES = 200 << 20  # unpacked
MAX_LINES = 4_000_000
MAX_NODES = 100_000
MAX_SAMPLES = 20_000_000
_MAX_LINE = 1000
_BATCH_ROWS = 50_000
_TURN_S = 0.1  # a node turns at once; a vehicle gets this long
_JUMP_S = 1e-5
_COMMAND = re.compile(
    r'(?:\$ns_?\s+at\s+(?P<time>\S+)\s+")?\s*\\?\$\w+\((?P<node>\d+)\)\s+'
    r'(?:set\s+(?P<axis>[xyz])_\s+(?P<value>[^\s";]+)'
    r'|setdest\s+(?P<x>\S+)\s+(?P<y>\S+)\s+(?P<speed>[^\s";]+))'
    r'(?(time)\s*")\s*(?:;\s*)?(?:#.*)?',
    re.IGNORECASE,
)
_X, _Y, _Z, _SETDEST = range(4)
_INITIAL_S = -1.0  # the time of a command that has none


class Ns2(Recorded):
    """An ns-2 mobility trace: `set X_` and `setdest` lines, gzipped or not. Each node is a car."""

    parked: bool | None = Setting(
        None,
        "Whether nodes stand there from time 0 and after their last move, as in ns-2. "
        "Null is true, but for SUMO's exports.",
    )
    reference: Literal["front", "centre", "rear"] = Setting(
        "centre", "The point of the vehicle that a node is; SUMO's exports give the front."
    )

    format: ClassVar = "ns2"
    advice: ClassVar = {"untyped": "ns-2 has no kinds; `fcd` and `table` traces do"}

    @property
    def recorded_point(self) -> Reference:
        return self.reference

    def seems_lonlat(self) -> bool:
        return False

    def notices(self, circles_m: np.ndarray) -> list[str]:
        paths, is_sumos = _nodes(self.file, version(self.file))
        if self.parked is not None or not is_sumos:
            return []
        return [
            f"{self.file.name} looks like an export from SUMO, so each of its "
            f"{counted(len(paths), 'node')} is on the road only from its first move to its last "
            "(`mobility.parked`). "
            f"Their positions are taken for the {self.reference}; SUMO gives the front "
            "(`mobility.reference`)."
        ]

    def batches(self) -> Iterator[FixBatch]:
        paths, is_sumos = _nodes(self.file, version(self.file))
        parked = not is_sumos if self.parked is None else self.parked
        if not (firsts_s := [path[0, 0] for path in paths.values() if len(path) > 1]):
            raise InputError(f"{self.file}: no node moves; for standing cars use `kind: listed`")
        span_s = 0 if parked else min(firsts_s), max(path[-1, 0] for path in paths.values())
        step_s = min(1.0, self.max_gap_s / 2)
        paths = {n: _held(p, *span_s) if parked else p for n, p in paths.items()}
        paths = {name: path for name, path in paths.items() if len(path) > 1}
        if sum(path[-1, 0] - path[0, 0] for path in paths.values()) > MAX_SAMPLES * step_s:
            raise InputError(
                f"{self.file}: its nodes are on the road for over {MAX_SAMPLES * step_s:,.0f} s "
                f"in all, until {span_s[1]:g} s; cut it, or look for a wrong time or speed"
            )
        names: list[str] = []
        parts = []
        for number, (name, path) in enumerate(paths.items(), 1):
            for part in _sampled(path, step_s):
                names += [name] * part.shape[1]
                parts.append(part)
                if len(names) >= _BATCH_ROWS:
                    yield _batch(names, parts)
                    names, parts = [], []
            if names and number == len(paths):
                yield _batch(names, parts)


def _batch(names: list[str], parts: list[np.ndarray]) -> FixBatch:
    times_s, x_m, y_m, z_m, headings_rad, speeds_mps = np.hstack(parts)
    types = vehicle_types.resolved([""] * len(names), lambda *_: vehicle_types.UNTYPED)
    motion = times_s, x_m, y_m, headings_rad, speeds_mps
    return FixBatch(np.array(names, object), *motion, *types, z_m)


def _held(path: np.ndarray, first_s: float, last_s: float) -> np.ndarray:
    """A path that stands at its two ends for the rest of a span."""
    inner = path[(path[:, 0] > first_s) & (path[:, 0] < last_s)]
    return np.vstack([[first_s, *path[0, 1:]], inner, [last_s, *path[-1, 1:]]])


def _sampled(path: np.ndarray, step_s: float) -> Iterator[np.ndarray]:
    """[(time, x, y, z, heading, speed), sample] at the corners, and every step of a long leg."""
    corners_s, spans_s = path[:, 0], np.diff(path[:, 0])
    velocities_mps = np.diff(path[:, 1] + 1j * path[:, 2]) / spans_s
    velocities_mps[spans_s < 2 * _JUMP_S] = 0
    long = np.flatnonzero(spans_s > 1.01 * step_s)
    fills_s = [np.arange(corners_s[n], corners_s[n + 1] - _TURN_S, step_s) for n in long]
    ends_s = corners_s[long + 1] - min(_TURN_S, step_s / 2)
    every_s = np.sort(np.hstack([corners_s, ends_s, *fills_s]))
    every_s = every_s[np.diff(every_s, prepend=-np.inf) > _JUMP_S / 2]
    for times_s in np.array_split(every_s, 1 + len(every_s) // _BATCH_ROWS):
        legs = np.minimum(corners_s.searchsorted(times_s, "right"), len(spans_s)) - 1
        speeds_mps = np.abs(velocities_mps[legs])
        headings_rad = np.where(speeds_mps > 0, np.angle(velocities_mps[legs]), np.nan)
        places_m = [np.interp(times_s, corners_s, column) for column in path[:, 1:].T]
        yield np.array([times_s, *places_m, headings_rad, speeds_mps])


@lru_cache(maxsize=2)
def _nodes(file: Path, _: object) -> tuple[dict[str, np.ndarray], bool]:
    """Each node's [corner, (time, x, y, z)] at rising times, and whether SUMO wrote them."""
    paths, inserted = {}, 0
    for node, values in _commands(file).items():
        commands = np.reshape(values, (-1, 5))
        commands = commands[np.argsort(commands[:, 0], kind="stable")]
        paths[node] = _path(commands)
        # SUMO inserts a vehicle by sending it to where it already is.
        goals_m = commands[commands[:, 1] == _SETDEST, 2:4]
        inserted += len(goals_m) > 0 and (goals_m[0] == paths[node][0, 1:3]).all()
        if np.isnan(paths[node]).any():
            raise InputError(
                f"{file}: node {node} has no `set X_` and `set Y_` before it moves; "
                "is the file cut short?"
            )
    if not paths:
        raise InputError(f"{file} holds no `$node_(0) set X_` line")
    return paths, inserted == len(paths)


def _refuse_oversized(file: Path) -> None:
    """Before any line is parsed, which is slow."""
    lines = 0
    with opened(file) as stream:
        while chunk := stream.read(1 << 20):
            lines += chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n")
            if lines > MAX_LINES or stream.tell() > MAX_BYTES:
                most = f"{MAX_BYTES >> 20} MB and {MAX_LINES:,} lines"
                raise InputError(f"{file}: an ns-2 trace has at most {most}; cut it")


def _commands(file: Path) -> dict[str, array]:
    """For each node, runs of (time, action, x or value, y, speed)."""
    with reading(file):
        _refuse_oversized(file)
        commands: dict[str, array] = defaultdict(lambda: array("d"))
        with io.TextIOWrapper(opened(file), "utf-8-sig") as lines:
            for number, whole in enumerate(lines, 1):
                if (line := whole.strip()) and line[0] != "#" and "god_" not in line.lower():
                    try:
                        node, command = _parsed(line)
                    except ValueError as error:
                        raise InputError(f"{file}, line {number}: {error}") from None
                    commands[node].extend(command)
                    if len(commands) > MAX_NODES:
                        raise InputError(f"{file}: an ns-2 trace has at most {MAX_NODES:,} nodes")
    return commands


def _parsed(line: str) -> tuple[str, tuple[float, ...]]:
    if len(line) > _MAX_LINE or not (match := _COMMAND.fullmatch(line)):
        raise ValueError(
            f"{line[:80]!r} is not a whole `set X_` or `setdest` command; netsim runs no Tcl. "
            "Is the file cut short?"
        )
    time, node, axis, value, x, y, speed = match.groups()
    try:
        time_s = float(time or 0)
        numbers = (float(value), 0.0, 0.0) if axis else (float(x), float(y), float(speed))
    except ValueError:
        raise ValueError(f"{line[:80]!r} should hold plain numbers") from None
    is_placed = abs(numbers[0]) <= MAX_COORDINATE_M and abs(numbers[1]) <= MAX_COORDINATE_M
    if not (is_placed and 0 <= time_s <= MAX_TIME_S and 0 <= numbers[2] <= 1000):
        raise ValueError("a time or speed is negative, or a number is absurd")
    action = "xyz".index(axis.lower()) if axis else _SETDEST
    return node, (_INITIAL_S if axis and not time else time_s, action, *numbers)


def _path(commands: np.ndarray) -> np.ndarray:
    """A node heads for its destination until it arrives, or until its next command."""
    here, goal = [math.nan, math.nan, 0.0], (0.0, 0.0)
    corners: list[tuple[float, ...]] = []
    left_s, arrival_s = 0.0, 0.0  # of the present move; equal if the node stands

    def corner(time_s: float) -> None:
        if corners and time_s - corners[-1][0] < _JUMP_S / 2:
            corners.pop()
        corners.append((time_s, *here))

    def advance(time_s: float) -> None:
        if arrival_s > left_s:
            share = min((time_s - left_s) / (arrival_s - left_s), 1)
            here[:2] = (now + share * (then - now) for now, then in zip(here, goal, strict=False))
            corner(min(arrival_s, time_s))

    for time_s, action, first, second, speed_mps in commands.tolist():
        if action == _SETDEST:
            advance(time_s)
            goal, left_s = (first, second), time_s
            arrival_s = time_s + (math.dist(here[:2], goal) / speed_mps if speed_mps else 0)
            arrival_s = min(arrival_s, 2 * MAX_TIME_S)
        else:
            is_later = time_s - (corners[-1][0] if corners else 0) > 2 * _JUMP_S
            if is_later and not math.isnan(sum(here)):  # it jumps there
                advance(time_s - _JUMP_S)
                corner(time_s - _JUMP_S)
            here[int(action)], left_s, arrival_s = first, time_s, time_s
        if time_s != _INITIAL_S:
            corner(time_s)
    advance(arrival_s)
    return np.array(corners or [(0.0, *here)])
