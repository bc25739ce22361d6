"""Runs a policy's code, and turns its faults into errors that say where and when."""

import inspect
import traceback
from collections.abc import Callable, Generator
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

import simpy

from netsim.base.errors import InputError, PolicyError
from netsim.base.units import NS_PER_S
from netsim.network.clock import Clock, Process
from netsim.network.handles.ticks import Ticking

PROCESS_HOOKS = "run", "run_rsu", "run_vehicle"
MOST_TURNS_AT_ONE_INSTANT = 10_000
_NO_GENERATOR = "a process must be a generator: it needs a `yield`"

# Of each clock: the last instant at which a process began, and how many each policy began for whom.
_begun: WeakKeyDictionary[Clock, tuple[int, dict[tuple[str, str], int]]] = WeakKeyDictionary()


class Stalled(BaseException):
    """A policy holds up simulated time. Not an Exception, so that its own `except` lets it by."""


def _own_files(policy: type) -> list[str]:
    """The files of a policy's methods, those of its own class before those that it inherits."""
    methods = [m for c in policy.__mro__ for m in vars(c).values() if inspect.isfunction(m)]
    return list(dict.fromkeys(inspect.unwrap(m).__code__.co_filename for m in methods))


def policy_frames(stack: list[FrameType]) -> list[FrameType]:
    """The frames in a policy's own files, if `stack` (innermost first) is running a policy."""
    for depth, frame in enumerate(stack):
        if frame.f_code in (call.__code__, Supervisor.turns.__code__):
            files = _own_files(type(frame.f_locals["policy"]))
            return [inner for inner in stack[:depth] if inner.f_code.co_filename in files]
    return []


def blame(label: str, policy: Any, error: BaseException, context: str) -> PolicyError:
    """An error that names the policy and the last line of its own that `error` passed."""
    passed = {f.f_code.co_filename: line for f, line in traceback.walk_tb(error.__traceback__)}
    file = next((file for file in _own_files(type(policy)) if file in passed), None)
    place = f" at {file}, line {passed[file]}" if file else ""
    kind = "" if isinstance(error, Stalled) else f"{type(error).__name__}: "
    took_event_for_value = isinstance(getattr(error, "obj", None), simpy.Event)
    hint = "; is a `yield` missing?" if took_event_for_value else ""
    return PolicyError(f"policy '{label}' failed{place}, {context}: {kind}{error}{hint}")


def call(label: str, policy: Any, context: str, hook: Callable[..., Any], *args: Any) -> Any:
    """Call one of a policy's hooks."""
    try:
        result = hook(*args)
    except InputError as error:
        raise InputError(f"policy '{label}': {error}") from error
    except (Exception, Stalled) as error:
        raise blame(label, policy, error, context) from error
    if hook.__name__ in PROCESS_HOOKS and not isinstance(result, Generator):
        code = inspect.unwrap(hook).__code__
        place = f"{code.co_filename}, line {code.co_firstlineno}"
        raise PolicyError(f"policy '{label}' failed at {place}, {context}: {_NO_GENERATOR}")
    return result


class Supervisor:
    """Runs a policy's processes for one `subject`, such as "RSU 0", and stops them together."""

    def __init__(self, clock: Clock, label: str, policy: Any, subject: str) -> None:
        self._clock, self._label, self.policy, self.subject = clock, label, policy, subject
        self._running: dict[Process, simpy.Process] = {}

    def call(self, hook: Callable[..., Any], *args: Any) -> Any:
        return call(self._label, self.policy, self._context(), hook, *args)

    def start(self, process: Process) -> simpy.Process:
        """Run a process. It ends in a PolicyError if it raises, yields no event or stalls time."""
        if not isinstance(process, Generator):
            raise TypeError(_NO_GENERATOR)
        instant_ns, counts = _begun.get(self._clock, (-1, {}))
        if instant_ns != self._clock.now_ns:
            _, counts = _begun[self._clock] = self._clock.now_ns, {}
        key, fault = (self._label, self.subject), None
        counts[key] = counts.get(key, 0) + 1
        if counts[key] > MOST_TURNS_AT_ONE_INSTANT:
            fault = Stalled("it starts process after process without letting time pass")
        started = Ticking(self._clock, self.turns(self.policy, process, fault))
        self._running[process] = started

        def forget(_: simpy.Event) -> None:
            self._running.pop(process, None)

        started.callbacks.append(forget)
        return started

    def stop(self) -> None:
        for process in list(self._running):
            process.close()
        self._running.clear()

    def _context(self) -> str:
        return f"for {self.subject} at t = {self._clock.now_ns / NS_PER_S:.6f} s"

    def turns(self, policy: Any, process: Process, fault: BaseException | None) -> Process:
        """Pass events to `process` and back, checking each. It begins with `fault`, if any."""
        value, last_ns, turns = None, -1, 0
        while True:
            try:
                event = process.send(value) if fault is None else process.throw(fault)
                now_ns = self._clock.now_ns
                turns, last_ns = turns + 1 if now_ns == last_ns else 0, now_ns
                if not isinstance(event, simpy.Event):
                    process.throw(Stalled(_not_an_event(event)))
                if turns > MOST_TURNS_AT_ONE_INSTANT:
                    process.throw(Stalled("it loops without letting time pass"))
            except StopIteration as stop:
                return stop.value
            except (Exception, Stalled) as error:
                raise blame(self._label, policy, error, self._context()) from error
            try:
                value, fault = (yield event), None
            except PolicyError:
                raise  # of a process that this one waits for, and already blamed
            except (
                Exception
            ) as error:  # a SimPy interrupt or failed event, for the policy to handle
                fault = error


def _not_an_event(yielded: Any) -> str:
    if inspect.isgenerator(yielded):
        return f"it yielded the generator {yielded.__name__}(); write `yield from`"
    return f"it yielded {type(yielded).__name__}, not an event such as link.wait(ms=1)"
