"""Tasks on this machine's cores.

The calling process works too, and starts others only once it has run long enough to have
compiled the kernels, which they then load, and to know that they would repay their start.
"""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from multiprocessing import Pipe
from typing import Any

from threadpoolctl import threadpool_limits

from netsim.study.executors.tasks import Failure, Listener, Task, attempt

WORTH_A_WORKER_S = 2.0
_START_S = 1.0  # about what starting one takes
_LOOK_EVERY_S = 0.05


def _serve(pipe: Any) -> None:
    """A worker's life. It ends with its parent, however that ends, since the pipe then breaks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import netsim.study.replication  # noqa: F401  (before it reports ready)

    with threadpool_limits(1, "blas"), suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            pipe.send([attempt(pipe.recv(), lambda share: pipe.send(float(share)))])


class _Worker:
    def __init__(self) -> None:
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        from joblib.externals.loky.backend import get_context

        self._pipe, theirs = Pipe()
        self._process = get_context("loky").Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        self._is_ready = False

    def is_ready(self) -> bool:
        """Waits a moment for it. Raises EOFError if it has died."""
        if not self._is_ready and self._pipe.poll(_LOOK_EVERY_S):
            self._is_ready = self._pipe.recv() is None
        return self._is_ready

    def begin(self, task: Task) -> None:
        with suppress(ConnectionError):  # `outcome` reports its death
            self._pipe.send(task)

    def outcome(self, tick: Callable[[float], None]) -> Any:
        try:
            while isinstance(message := self._pipe.recv(), float):
                tick(message)
        except (EOFError, ConnectionError):
            self._process.join()
            code = self._process.exitcode
            return Failure(f"its process died with code {code}; if memory ran out, lower --jobs")
        return message[0]

    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()


class LocalExecutor:
    """This process and up to `jobs` - 1 others; None stands for all cores."""

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs
        self._workers: list[_Worker] = []

    @cached_property
    def _most_workers(self) -> int:
        from joblib import cpu_count

        return (self._jobs or cpu_count()) - 1

    def helpers(self, tasks: int, work_s: float, enlisted: int) -> list[_Worker]:
        """Workers beyond the first `enlisted`, for tasks that would take `work_s` in all."""
        wanted = len(self._workers)
        if self._jobs != 1 and work_s >= WORTH_A_WORKER_S:
            wanted = max(wanted, min(1 + int(work_s / _START_S), self._most_workers))
        while len(self._workers) < min(wanted, tasks):
            self._workers.append(_Worker())
        return self._workers[enlisted:]

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        self._workers = [worker for worker in self._workers if worker.is_alive()]
        shift = _Shift(self, tasks, on_outcome, on_share)
        try:
            with threadpool_limits(1, "blas"):
                shift.work()
        except BaseException:
            shift.abandon()
            self.close()
            raise

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()


class _Shift:
    """One list of tasks. This thread does some, and a thread for each worker hands it others."""

    def __init__(
        self,
        executor: LocalExecutor,
        tasks: Sequence[Task],
        on_outcome: Listener,
        on_share: Listener,
    ) -> None:
        self._executor, self._tasks = executor, tasks
        self._on_outcome, self._on_share = on_outcome, on_share
        self._waiting, self._lock = deque(range(len(tasks))), threading.Lock()
        self._threads: list[threading.Thread] = []
        self._errors: list[BaseException] = []
        self._is_abandoned = False
        self._warm: tuple[float, float] | None = None  # the time and the progress when first warm

    def work(self) -> None:
        done = 0

        def tick(number: int, share: float) -> None:
            self._tell(self._on_share, number, share)
            if share and self._waiting:
                self._consider_help(done + share)

        while (number := self._take()) is not None:
            outcome = attempt(self._tasks[number], partial(tick, number))
            tick(number, 1)
            done += 1
            self._tell(self._on_outcome, number, outcome)
        for thread in self._threads:
            thread.join()
        if self._errors:
            raise self._errors[0]

    def abandon(self) -> None:
        with self._lock:
            self._is_abandoned = True
            self._waiting.clear()

    def _consider_help(self, done: float) -> None:
        """`done` counts the tasks that this thread has done."""
        now_s = time.perf_counter()
        since_s, done_then = self._warm = self._warm or (now_s, done)
        pace_s = (now_s - since_s) / (done - done_then) if done > done_then else 0
        waiting = len(self._waiting)
        for worker in self._executor.helpers(waiting, pace_s * waiting, len(self._threads)):
            thread = threading.Thread(target=self._feed, args=[worker], daemon=True)
            self._threads.append(thread)
            thread.start()

    def _take(self) -> int | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting else None

    def _tell(self, listener: Listener, number: int, news: Any) -> None:
        with self._lock:
            if self._is_abandoned or self._errors:
                return
            try:
                listener(number, news)
            except Exception as error:  # such as a full disk: no task's fault, and the end of all
                self._errors.append(error)
                self._waiting.clear()

    def _feed(self, worker: _Worker) -> None:
        def give() -> int | None:
            number = self._take() if worker.is_alive() else None
            if number is not None:
                worker.begin(self._tasks[number])
            return number

        try:
            while self._waiting and not worker.is_ready():
                pass
        except EOFError:
            return
        number = give()
        while number is not None:
            outcome = worker.outcome(partial(self._tell, self._on_share, number))
            done, number = number, give()  # it works on while the last outcome is stored
            self._tell(self._on_outcome, done, outcome)
