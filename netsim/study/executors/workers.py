"""Worker processes, and keeping them between studies, so that a loop of small ones uses all cores.

A worker is a loky process with one pipe. Loky's executor made a study of 40 ms runs 7 to 14%
slower, and its workers outlive a parent that is killed.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from netsim.base.provenance import session
from netsim.base.provenance.inputs import environment
from netsim.study.executors.tasks import Failure, Task, TaskResult, Tick, run_task

IDLE_S = 60.0
CHANGES_STATE = "it changes a global or its class as it runs"
_libraries: dict[int, ThreadpoolController] = {}


def one_blas_thread() -> Any:
    """A context. Finding the libraries takes milliseconds, so is done only after an import."""
    if (key := len(sys.modules)) not in _libraries:
        _libraries[key] = ThreadpoolController()
    return _libraries[key].limit(limits=1, user_api="blas")


class Declined(NamedTuple):
    """A worker's answer if only the calling process is sure to do a task right."""

    reason: str


def _with_classes(task: Task, classes: bytes, tick: Tick) -> TaskResult | Declined:
    try:
        own = session.unpack(classes)
        before = session.packed(own)
        result = run_task(task, tick)
        if isinstance(result.outcome, Failure):  # perhaps for want of the rest of the session
            return Declined(f"it failed in a worker: {result.outcome.message}")
        return result if session.packed(own) == before else Declined(CHANGES_STATE)
    except Exception as error:
        return Declined(f"a worker cannot load it: {error}")


def _serve(pipe: Any, module: str, rehearsal: Task | None) -> None:
    """A worker's main loop. It ends with its parent, however that ends, as the pipe then breaks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_module(module)
    if rehearsal:
        run_task(rehearsal, lambda share: None)

    def tick(share: float) -> None:
        pipe.send(float(share))

    with suppress(EOFError, OSError):
        pipe.send("ready")
        while True:
            task, classes = pipe.recv()
            with one_blas_thread():
                pipe.send(_with_classes(task, classes, tick) if classes else run_task(task, tick))


class Worker:
    """A process that imports `module`, does `rehearsal`, and then does one task at a time."""

    def __init__(self, module: str, rehearsal: Task | None = None) -> None:
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        from joblib.externals.loky.backend import get_context

        self._pipe, theirs = Pipe()
        self.process = get_context("loky").Process(target=_serve, args=(theirs, module, rehearsal))
        self.process.start()
        theirs.close()
        self._is_ready = False
        # Python's exit waits for child processes, but runs this first.
        self._end = Finalize(None, self.process.terminate, exitpriority=10)

    def is_starting(self) -> bool:
        """Waits a moment for it to become ready, or to die."""
        with suppress(EOFError):
            self._is_ready = self._is_ready or (self._pipe.poll(0.01) and bool(self._pipe.recv()))
        return not self._is_ready and self.process.is_alive()

    def send(self, task: Task, classes: bytes) -> None:
        with suppress(ConnectionError):  # `receive` reports its death
            self._pipe.send((task, classes))

    def receive(self, tick: Tick) -> TaskResult | Failure | Declined:
        try:
            while isinstance(message := self._pipe.recv(), float):
                tick(message)
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            return Failure(f"its process died with code {code}; if memory ran out, lower --jobs")
        return message

    def close(self) -> None:
        self._end()
        self.process.join()


def _surroundings() -> Any:
    """What a process inherits as it starts. Kept workers serve only while it is the same."""
    return os.getpid(), os.getcwd(), list(sys.path), environment()


@dataclass
class Crew:
    """The workers of one study, which the next may take over."""

    workers: list[Worker] = field(default_factory=list)
    # By worker, or None for this process: the tasks that it did last, and may have kept parts of.
    familiar: dict[Worker | None, list[int]] = field(default_factory=dict)
    unshared_s: float = 0  # work of earlier studies that workers could have shared
    surroundings: Any = field(default_factory=_surroundings)

    def close(self, leaving: int = 0) -> None:
        while len(self.workers) > leaving:
            self.workers.pop().close()


# Popping an item is atomic, so a crew goes to one thread only, or to its timer.
_idle: dict[threading.Timer, Crew] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def take_crew() -> Crew:
    """A crew that an earlier study left, if it would be started just so now; else an empty one."""
    for timer in list(_idle):
        if crew := _idle.pop(timer, None):
            timer.cancel()
            if crew.surroundings == _surroundings():
                return crew
            crew.close()
    return Crew()


def keep_crew(crew: Crew) -> None:
    """Leave idle workers for the next study. They end if none comes soon."""

    def dismiss() -> None:
        if _idle.pop(timer, None):
            crew.close()

    timer = threading.Timer(IDLE_S, dismiss)
    timer.daemon = True
    _idle[timer] = crew
    timer.start()
