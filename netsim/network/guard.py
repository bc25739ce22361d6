"""Runs a policy's code, and turns its faults into errors that say where and when."""

import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import simpy

from netsim.base.errors import InputError, PolicyError
from netsim.base.units import NS_PER_S
from netsim.network.clock import Clock, Process
from netsim.network.policy import Policy

MOST_TURNS_AT_ONE_INSTANT = 10_000


def blame(label: str, policy: Policy, error: Exception, context: str) -> PolicyError:
    """An error that names the policy and the last line of its own that `error` passed."""
    classes = [c for c in type(policy).__mro__ if c not in Policy.__mro__]
    methods = [
        inspect.unwrap(m) for c in classes for m in vars(c).values() if inspect.isfunction(m)
    ]
    files = {method.__code__.co_filename for method in methods}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
    line = f" at {Path(frames[-1].filename)}, line {frames[-1].lineno}" if frames else ""
    return PolicyError(f"policy '{label}' failed{line}, {context}: {type(error).__name__}: {error}")


def call(label: str, policy: Policy, context: str, hook: Callable[..., Any], *args: Any) -> Any:
    """Call one of a policy's hooks."""
    try:
        return hook(*args)
    except InputError as error:
        raise InputError(f"policy '{label}': {error}") from error
    except Exception as error:
        raise blame(label, policy, error, context) from error


def supervised(clock: Clock, label: str, policy: Policy, subject: str, process: Process) -> Process:
    """`process`, stopped with a PolicyError if it raises, yields no event or stalls the clock."""
    value, last_ns, turns = None, -1, 0
    while True:
        try:
            if not hasattr(process, "send"):
                raise TypeError("a process must be a generator: it needs a `yield`")
            event = process.send(value)
            turns = turns + 1 if clock.now_ns == last_ns else 0
            if not isinstance(event, simpy.Event):
                process.throw(TypeError(f"yielded {event!r}, not an event such as link.wait(ms=1)"))
            if turns > MOST_TURNS_AT_ONE_INSTANT:
                process.throw(RuntimeError("it loops without letting time pass"))
        except StopIteration as stop:
            return stop.value
        except Exception as error:
            context = f"for {subject} at t = {clock.now_ns / NS_PER_S:.6f} s"
            raise blame(label, policy, error, context) from error
        last_ns = clock.now_ns
        value = yield event
