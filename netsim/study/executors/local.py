"""Tasks on this machine's cores.

The calling process does tasks too. It starts workers only once it has compiled the kernels, which
they then load, and has seen that the waiting tasks would repay their start.

A worker is a loky process with one pipe. Loky's executor made a study of 40 ms runs 7 to 14%
slower, and its workers outlive a parent that is killed.
"""

import signal
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing import Pipe
from typing import Any

from threadpoolctl import threadpool_limits

from netsim.study.executors.tasks import Failure, Listener, Task, TaskResult, Tick, run_task

WORTH_A_WORKER_S = 2.0
_START_S = 1.0  # about what starting a worker takes


def _serve(pipe: Any, module: str) -> None:
    """A worker's main loop. It ends with its parent, however that ends, as the pipe then breaks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_module(module)
    with threadpool_limits(1, "blas"), suppress(EOFError, OSError):
        pipe.send("ready")
        while True:
            pipe.send(run_task(pipe.recv(), lambda share: pipe.send(float(share))))


class _Worker:
    """A process that imports `module`, and then does one task at a time."""

    def __init__(self, module: str) -> None:
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        from joblib.externals.loky.backend import get_context

        self._pipe, theirs = Pipe()
        self.process = get_context("loky").Process(target=_serve, args=(theirs, module))
        self.process.start()
        theirs.close()
        self._is_ready = False

    def is_starting(self) -> bool:
        """Waits a moment for it to become ready, or to die."""
        with suppress(EOFError):
            self._is_ready = self._is_ready or (self._pipe.poll(0.05) and bool(self._pipe.recv()))
        return not self._is_ready and self.process.is_alive()

    def send(self, task: Task) -> None:
        with suppress(ConnectionError):  # `receive` reports its death
            self._pipe.send(task)

    def receive(self, tick: Tick) -> TaskResult | Failure:
        try:
            while isinstance(message := self._pipe.recv(), float):
                tick(message)
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            return Failure(f"its process died with code {code}; if memory ran out, lower --jobs")
        return message


class _TaskQueue:
    """Tasks that several threads take from, and whose listeners they call one at a time."""

    def __init__(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        self.tasks, self.waiting = tasks, deque(range(len(tasks)))
        self.on_outcome = partial(self._notify, on_outcome)
        self.on_share = partial(self._notify, on_share)
        self.error: BaseException | None = None  # what stopped all the tasks
        self._lock = threading.RLock()

    def take(self) -> int | None:
        with self._lock:
            return self.waiting.popleft() if self.waiting else None

    def stop(self, error: BaseException) -> None:
        with self._lock:
            self.error = error
            self.waiting.clear()

    def _notify(self, listener: Listener, number: int, value: Any) -> None:
        with self._lock:
            try:
                if self.error is None:
                    listener(number, value)
            except Exception as error:  # such as a full disk, which is no task's fault
                self.stop(error)

    def feed(self, worker: _Worker) -> None:
        """Give a worker tasks until none waits or it dies."""

        def send_next() -> int | None:
            number = self.take() if worker.process.is_alive() else None
            if number is not None:
                worker.send(self.tasks[number])
            return number

        while self.waiting and worker.is_starting():
            pass
        number = send_next()
        while number is not None:
            outcome = worker.receive(partial(self.on_share, number))
            finished, number = number, send_next()  # it works on while the outcome is stored
            self.on_outcome(finished, outcome)


class LocalExecutor:
    """This process and up to `jobs` - 1 workers; None stands for all cores."""

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs
        self._workers: list[_Worker] = []

    def _start_workers(self, queue: _TaskQueue, task_s: float) -> None:
        """Start as many as the waiting tasks would repay, if each takes `task_s`."""
        count = len(queue.waiting)
        if self._jobs != 1 and count * task_s >= WORTH_A_WORKER_S:
            from joblib import cpu_count

            self._jobs = jobs = self._jobs or cpu_count()
            while len(self._workers) < min(1 + int(count * task_s / _START_S), jobs - 1, count):
                self._workers.append(_Worker(queue.tasks[0].function.__module__))

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        self._workers = [worker for worker in self._workers if worker.process.is_alive()]
        queue, done = _TaskQueue(tasks, on_outcome, on_share), 0
        feeding: list[Future[None]] = []  # one thread for each worker
        first: tuple[float, float] | None = None  # time and tasks done once kernels are compiled

        def tick(number: int, share: float) -> None:
            nonlocal first
            queue.on_share(number, share)
            if share and queue.waiting:
                now_s = time.perf_counter()
                first = first or (now_s, done + share)
                since = done + share - first[1]
                self._start_workers(queue, (now_s - first[0]) / since if since > 0 else 0)
                feeding.extend(threads.submit(queue.feed, w) for w in self._workers[len(feeding) :])

        with ThreadPoolExecutor(len(tasks) + len(self._workers) or 1) as threads:
            try:
                with threadpool_limits(1, "blas"):
                    while (number := queue.take()) is not None:
                        outcome = run_task(tasks[number], partial(tick, number))
                        tick(number, 1)
                        done += 1
                        queue.on_outcome(number, outcome)
                for future in feeding:
                    future.result()
                if queue.error:
                    raise queue.error
            except BaseException as error:
                queue.stop(error)
                self.close()
                raise

    def close(self) -> None:
        while self._workers:
            process = self._workers.pop().process
            process.terminate()
            process.join()
