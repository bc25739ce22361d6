"""Stops policy code that never yields, at no cost to code that does.

A timer fires once per CPU second. If simulated time has stood still, it counts the rounds of the
`while` loops that only time can end. Other code may be compiling or fitting, and gets a long limit.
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
from contextlib import contextmanager, suppress
from functools import partial
from types import FrameType

from netsim.base.errors import InputError
from netsim.network.clock import Clock
from netsim.network.handles.actor import Actor
from netsim.network.handles.supervision import Stalled, policy_frames

LOOK_EVERY_S = 1.0
_MOST_ROUNDS = 1000
_TOO_LONG = "it has computed for {:g} s at one instant; if it needs more, raise NETSIM_STEP_LIMIT_S"


def _is_endless(loop: ast.While, frame: FrameType) -> bool:
    """Whether a loop has no way out but its test, which reads only what simulated time changes."""
    inside = list(ast.walk(loop))
    assigned = {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    tested = {n.id for n in ast.walk(loop.test) if isinstance(n, ast.Name)}
    has_exit = any(isinstance(n, ast.Break | ast.Return | ast.Raise) for n in inside)
    is_fixed = all(isinstance(frame.f_locals.get(name), Actor | int | float) for name in tested)
    return is_fixed and not has_exit and not tested & assigned


def _endless_loops(frame: FrameType) -> Iterator[int]:
    """The first line of each such loop around the line that `frame` is running."""
    code = frame.f_code
    # Not `f_lineno`, which a jump back to a loop's start can lack.
    line = [0, *(n for start, _, n in code.co_lines() if n and start <= frame.f_lasti)][-1]
    with suppress(SyntaxError):  # a notebook cell, or a file edited since it was loaded
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
            if isinstance(node, ast.While | ast.Try) and (
                code.co_firstlineno <= node.lineno <= line <= (node.end_lineno or 0)
            ):
                if isinstance(node, ast.Try) and node.handlers:
                    return  # outer nodes come first, and an exception may end the loops within
                if isinstance(node, ast.While) and _is_endless(node, frame):
                    yield node.lineno


@contextmanager
def watched(clock: Clock) -> Iterator[None]:
    """Watch over a run. The timer is a signal, so this needs the main thread and not Windows."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    try:
        limit_s = float(text := os.environ.get("NETSIM_STEP_LIMIT_S", "300"))
    except ValueError:
        raise InputError(f"NETSIM_STEP_LIMIT_S must be a number, not {text!r}") from None
    instant_ns, since_s, rounds = -1, 0.0, Counter[tuple[object, ...]]()
    tracer = sys.gettrace()  # a debugger's or coverage's, to be put back

    def look(_: int, innermost: FrameType | None) -> None:
        nonlocal instant_ns, since_s
        if clock.now_ns != instant_ns:
            instant_ns, since_s = clock.now_ns, time.thread_time()
            return
        for frame in policy_frames([frame for frame, _ in traceback.walk_stack(innermost)]):
            if time.thread_time() - since_s > limit_s:
                raise Stalled(_TOO_LONG.format(limit_s))
            if loops := set(_endless_loops(frame)):
                # Opcodes too, since `while True: pass` never begins a new line.
                frame.f_trace, frame.f_trace_opcodes = partial(count_rounds, loops), True
                sys.settrace(lambda *_: None)

    def count_rounds(loops: set[int], frame: FrameType, event: str, _: object) -> object:
        if event == "return":  # also a yield
            frame.f_trace, frame.f_trace_opcodes = None, False
            rounds.clear()
            sys.settrace(tracer)
        elif frame.f_lineno in loops:
            rounds[place := (frame, event, frame.f_lasti)] += 1
            if rounds[place] > _MOST_ROUNDS:
                raise Stalled("it loops without letting time pass; is a `yield` missing?")
        return frame.f_trace

    handler = signal.signal(signal.SIGVTALRM, look)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, LOOK_EVERY_S, LOOK_EVERY_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
        if rounds:  # stopped while counting
            sys.settrace(tracer)
