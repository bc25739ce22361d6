"""Stops policy code that never yields, at no cost to code that does.

A timer looks in once per second of CPU time. Slowness proves nothing, since a policy may compile or
refit, so while simulated time stands still it only starts counting the rounds of `while` loops that
cannot end before time passes. Any other loop meets a generous limit.
"""

import ast
import linecache
import os
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from netsim.base.errors import InputError
from netsim.network.clock import Clock
from netsim.network.handles.actor import Actor
from netsim.network.handles.supervision import Stalled, policy_frames

LOOK_EVERY_S = 1.0
_MOST_ROUNDS = 1000


def _limit_s() -> float:
    text = os.environ.get("NETSIM_STEP_LIMIT_S", "300")
    try:
        return float(text)
    except ValueError:
        raise InputError(f"NETSIM_STEP_LIMIT_S must be a number, not {text!r}") from None


def _needs_time_to_end(loop: ast.While, local_values: dict[str, Any]) -> bool:
    """Whether a loop has no way out but its test, and that reads only what simulated time moves."""
    inside = list(ast.walk(loop))
    if any(isinstance(node, ast.Break | ast.Return | ast.Raise) for node in inside):
        return False
    assigned = {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return all(
        node.id not in assigned and isinstance(local_values.get(node.id), Actor | int | float)
        for node in ast.walk(loop.test)
        if isinstance(node, ast.Name)
    )


def _waiting_loops(frame: FrameType) -> set[int]:
    """The first lines of such loops around the line that `frame` is running."""
    code = frame.f_code
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:  # a notebook cell, or a file edited since it was loaded
        return set()
    # Not `f_lineno`, which a jump back to a loop's start can lack.
    passed = [line for start, _, line in code.co_lines() if line and start <= frame.f_lasti]
    line, loops = passed[-1] if passed else 0, set()
    for node in ast.walk(tree):  # outer ones first
        if isinstance(node, ast.While | ast.Try) and (
            code.co_firstlineno <= node.lineno <= line <= (node.end_lineno or 0)
        ):
            if isinstance(node, ast.Try) and node.handlers:
                break  # an exception may be meant to end the loops within
            if isinstance(node, ast.While) and _needs_time_to_end(node, frame.f_locals):
                loops.add(node.lineno)
    return loops


class _Watchdog:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._limit_s = clock, _limit_s()
        self._instant_ns, self._since_s = -1, 0.0
        self._tracer = sys.gettrace()  # a debugger's or coverage's, to be put back
        self._traced: list[FrameType] = []

    def look(self, _: int, innermost: FrameType | None) -> None:
        if self._clock.now_ns != self._instant_ns:
            self._instant_ns, self._since_s = self._clock.now_ns, time.thread_time()
            return
        frames = policy_frames([frame for frame, _ in traceback.walk_stack(innermost)])
        if frames and time.thread_time() - self._since_s > self._limit_s:
            raise Stalled(
                f"it has computed for {self._limit_s:g} s without letting time pass; "
                "if it needs longer, raise NETSIM_STEP_LIMIT_S"
            )
        for frame in frames:
            if frame not in self._traced and (loops := _waiting_loops(frame)):
                self._count_rounds(frame, loops)

    def _count_rounds(self, frame: FrameType, loops: set[int]) -> None:
        rounds = Counter[tuple[str, int]]()

        def count(frame: FrameType, event: str, _: Any) -> Any:
            if event == "return":  # also a yield
                self.stop_counting()
                return None
            if frame.f_lineno in loops:
                rounds[event, frame.f_lasti] += 1
                if rounds[event, frame.f_lasti] > _MOST_ROUNDS:
                    raise Stalled("it loops without letting time pass; is a `yield` missing?")
            return count

        self._traced.append(frame)
        frame.f_trace, frame.f_trace_opcodes = count, True  # `while True: pass` begins no line
        sys.settrace(lambda *_: None)

    def stop_counting(self) -> None:
        if self._traced:
            sys.settrace(self._tracer)
        while self._traced:
            frame = self._traced.pop()
            frame.f_trace, frame.f_trace_opcodes = None, False


@contextmanager
def watched(clock: Clock) -> Iterator[None]:
    """Watch over a run. The timer is a signal, so this needs the main thread and not Windows."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    watchdog = _Watchdog(clock)
    handler = signal.signal(signal.SIGVTALRM, watchdog.look)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, LOOK_EVERY_S, LOOK_EVERY_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
        watchdog.stop_counting()
