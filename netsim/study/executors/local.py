"""Tasks on this machine's cores.

The calling process does tasks too. It starts workers only once it has compiled the kernels, which
they then load, and has seen that the waiting tasks would repay their start. The work of
the studies just before counts too, as in an optimiser's loop.
"""

import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any

from netsim.base.provenance import session
from netsim.study.executors.tasks import Listener, Task, run_task
from netsim.study.executors.workers import (
    CHANGES_STATE,
    Crew,
    Declined,
    Worker,
    keep_crew,
    one_blas_thread,
    take_crew,
)

WORTH_A_WORKER_S = 2.0
_MOST_FAMILIAR = 200
_LOOP_GOES_ON = 4  # a loop of studies is taken to last this many times what it has so far
_START_S = 1.0  # about what starting a worker takes


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


class _TaskQueue:
    """Tasks that several threads take from, and whose listeners they call one at a time."""

    def __init__(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        self.tasks, self.waiting = tasks, deque(range(len(tasks)))
        self.familiar: dict[Worker | None, list[int]] = {}
        self.taken: dict[Worker | None, list[int]] = {}
        self.on_outcome = partial(self._notify, on_outcome)
        self.on_share = partial(self._notify, on_share)
        self.error: BaseException | None = None  # what stopped all the tasks
        self._lock = threading.RLock()

    def take(self, taker: Worker | None) -> int | None:
        """A task that `taker` did in the last trial, or else one that another is least near."""
        with self._lock:
            if not self.waiting:
                return None
            own = self.familiar.get(taker, [])
            number = next((n for n in own if n in self.waiting), self.waiting[-bool(own)])
            self.waiting.remove(number)
            self.taken.setdefault(taker, []).append(number)
            return number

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

    def feed(self, worker: Worker, classes: "_SessionClasses") -> None:
        """Give a worker tasks until none waits, or it dies or declines one."""

        def send_next() -> int | None:
            number = (
                self.take(worker) if worker.process.is_alive() and not classes.obstacle else None
            )
            if number is not None:
                worker.send(self.tasks[number], classes.content)
            return number

        while worker.is_starting():
            if not self.waiting:
                return
        number = send_next()
        while number is not None:
            outcome = worker.receive(partial(self.on_share, number))
            if isinstance(outcome, Declined):
                classes.obstacle = outcome.reason
                with self._lock:
                    self.waiting = deque([] if self.error else sorted([number, *self.waiting]))
                return
            finished, number = number, send_next()  # it works on while the outcome is stored
            self.on_outcome(finished, outcome)


class _SessionClasses:
    """Classes as they were when a study began, and what keeps them from workers, if anything."""

    def __init__(self, classes: dict[str, type]) -> None:
        self.classes, self.obstacle = classes, ""
        self.content = self._packed()

    def _packed(self) -> bytes:
        try:
            return session.packed(self.classes) if self.classes else b""
        except Exception as error:
            self.obstacle = f"it cannot be sent to a worker: {error}"
            return b""

    def can_be_sent(self) -> bool:
        if not self.obstacle and self._packed() != self.content:
            self.obstacle = self.obstacle or CHANGES_STATE
        return not self.obstacle


class LocalExecutor:
    """This process and up to `jobs` - 1 workers; None stands for all cores.

    `classes` are sent to the workers by value. If it `keeps` its workers, the next may have them.
    In a loop, a new worker first loads its kernels by a `rehearsal`, so none waits for it.
    """

    is_local = True

    def __init__(
        self,
        jobs: int | None,
        classes: dict[str, type] | None = None,
        keeps: bool = False,
        rehearsal: Callable[[], Task | None] = lambda: None,
    ) -> None:
        self._jobs, self._keeps = jobs, keeps and jobs != 1
        self._classes = _SessionClasses(classes if classes and jobs != 1 else {})
        self._crew = Crew() if jobs == 1 else take_crew()
        if self._crew.workers:
            self._crew.close(leaving=(jobs or _cores()) - 1)
        self._wanted_workers, self._rehearsal = False, rehearsal

    def processes(self) -> int:
        return self._jobs or _cores()

    def _with_cores(self, tasks: Sequence[Task]) -> list[Task]:
        """The tasks of a last round that cannot fill the cores share the spare ones."""
        last = len(tasks) % self.processes()
        lent = [
            task._replace(cores=self.processes() // last) for task in tasks[len(tasks) - last :]
        ]
        return [*tasks[: len(tasks) - last], *lent]

    def _start_workers(self, queue: _TaskQueue, task_s: float) -> None:
        """Start as many as the work would repay, if each waiting task takes `task_s`."""
        count, workers = len(queue.waiting), self._crew.workers
        work_s = count * task_s + _LOOP_GOES_ON * self._crew.unshared_s
        if self._jobs != 1 and work_s >= WORTH_A_WORKER_S:
            wanted = min(1 + int(work_s / _START_S), self.processes() - 1, count)
            self._wanted_workers |= wanted > 0
            if len(workers) < wanted and self._classes.can_be_sent():
                module = queue.tasks[0].function.__module__
                rehearsal = self._rehearsal() if self._crew.unshared_s else None
                workers += [Worker(module, rehearsal) for _ in range(wanted - len(workers))]

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        crew, tasks = self._crew, self._with_cores(tasks)
        crew.workers = [worker for worker in crew.workers if worker.process.is_alive()]
        queue, done = _TaskQueue(tasks, on_outcome, on_share), 0
        if is_short := self._keeps and len(tasks) <= _MOST_FAMILIAR and not self._classes.obstacle:
            queue.familiar = crew.familiar
        feeding: list[Future[None]] = []  # one thread for each worker
        first: tuple[float, float] | None = None  # time and tasks done once kernels are compiled

        def feed() -> None:
            fresh = crew.workers[len(feeding) :]
            feeding.extend(threads.submit(queue.feed, worker, self._classes) for worker in fresh)

        def tick(number: int, share: float) -> None:
            nonlocal first
            queue.on_share(number, share)
            if share and queue.waiting:
                now_s = time.perf_counter()
                first = first or (now_s, done + share)
                since = done + share - first[1]
                self._start_workers(queue, (now_s - first[0]) / since if since > 0 else 0)
                feed()

        def work() -> None:
            nonlocal done
            while (number := queue.take(None)) is not None:
                if tasks[number].expected_s and queue.waiting:
                    self._start_workers(queue, tasks[number].expected_s)
                feed()
                outcome = run_task(tasks[number], partial(tick, number))
                tick(number, 1)
                done += 1
                queue.on_outcome(number, outcome)
                if feeding and not self._classes.can_be_sent():
                    queue.familiar = {}
                    wait(feeding)  # so that the rest are done in the order of one process

        with ThreadPoolExecutor(len(tasks) + len(crew.workers) or 1) as threads:
            try:
                with one_blas_thread():
                    work()
                    for future in feeding:
                        future.result()
                    work()  # what workers declined
                if queue.error:
                    raise queue.error
            except BaseException as error:
                queue.stop(error)
                crew.close()
                raise
        if is_short:
            crew.familiar = {taker: sorted(numbers) for taker, numbers in queue.taken.items()}
        if first:
            crew.unshared_s += time.perf_counter() - first[0]

    def close(self) -> None:
        crew, self._crew = self._crew, Crew()
        if self._keeps and (crew.workers or crew.unshared_s):
            keep_crew(crew)
        else:
            crew.close()
        if self._wanted_workers and self._classes.obstacle:
            self._wanted_workers = False
            names = " and ".join(cls.__name__ for cls in self._classes.classes.values())
            warnings.warn(f"{names} ran in one process, as {self._classes.obstacle}", stacklevel=1)
