"""A piece of work that can be done in this process, another one, or on another machine."""

import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from netsim.base.errors import InputError, PolicyError
from netsim.base.files import file_digest
from netsim.base.progress import Progress
from netsim.base.provenance.imports import inputs_of
from netsim.base.provenance.inputs import Inputs, merge, state
from netsim.base.provenance.own_code import simulator_digest
from netsim.study.reuse.digests import texts_in
from netsim.study.reuse.manifest import Manifest

# Called with the share of a task that is done.
Tick = Callable[[float], None]
# Called with a task's number, and its outcome or the share of it that is done.
Listener = Callable[[int, Any], None]


class Task(NamedTuple):
    """`function(*arguments, tick)`. The arguments are plain values, and name files in full.

    Files are texts throughout, since a worker on another system cannot unpickle our `Path`.
    """

    function: Callable[..., Any]
    arguments: list[Any]
    files: frozenset[str] = frozenset()  # those that it reads
    products: tuple[str, ...] = ()  # the cached files that its result goes into
    expected_s: float = 0  # its CPU time, if workers should start without waiting to see that
    cores: int = 1  # that it may use; the executor decides


_cores = ContextVar("cores", default=1)


def task_cores() -> int:
    """How many cores the running task may use."""
    return _cores.get()


class Failure(NamedTuple):
    """What a task gives in place of its result."""

    message: str  # one line, for the user
    details: str = ""  # the traceback
    is_bad_input: bool = False  # it was an InputError

    def error(self, message: str | None = None) -> Exception:
        error = (InputError if self.is_bad_input else PolicyError)(message or self.message)
        error.add_note(self.details)
        return error


class TaskResult(NamedTuple):
    """What comes back from the process that did a task."""

    outcome: Any  # what the function returned, or a Failure
    inputs: Inputs  # the user's modules and files that it really used
    simulator: str  # the hash of that process's netsim and libraries


def run_task(task: Task, tick: Tick) -> TaskResult:
    token = _cores.set(task.cores)
    try:
        outcome = task.function(*task.arguments, tick)
    except (Exception, SystemExit) as error:
        message = str(error)
        if not isinstance(error, InputError | PolicyError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__} at {frame.filename}, line {frame.lineno}: {error}"
        outcome = Failure(message, traceback.format_exc(), isinstance(error, InputError))
    finally:
        _cores.reset(token)
    return TaskResult(outcome, inputs_of(texts_in(task.arguments)), simulator_digest())


class Executor(Protocol):
    """Does tasks, on this machine or on a cluster."""

    is_local: bool  # then its tasks share a disk, and may use the cores of idle processes

    def processes(self) -> int:
        """How many tasks it can do at once."""

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        """Do all tasks. The listeners are called one at a time, from any thread.

        `on_outcome` gets a task's `TaskResult`, or a Failure if its process was lost.
        """

    def close(self) -> None:
        """Release any workers."""


def run_tasks(
    executor: Executor,
    tasks: Sequence[Task],
    on_outcome: Listener,
    progress: Progress,
    titles: Sequence[str],
    manifest: Manifest | None = None,
) -> None:
    """Do tasks, showing one bar for all that have the same title.

    Raises InputError unless all use the same code and files as the rest of `manifest`'s study.
    """
    totals, done = Counter(titles), dict.fromkeys(titles, 0.0)
    shares: dict[int, float] = {}
    manifest = manifest or Manifest({})
    files = {
        file: manifest.products.get(Path(file)) or (file_digest(Path(file)), {})
        for file in {file for task in tasks for file in task.files}
    }
    tasks_left = Counter(product for task in tasks for product in task.products)
    product_inputs: defaultdict[str, Inputs] = defaultdict(dict)

    def on_share(number: int, share: float) -> None:
        title = titles[number]
        done[title] += share - shares.get(number, 0)
        shares[number] = share
        progress(title, round(done[title], 9), totals[title])

    def finish(number: int, result: TaskResult | Failure) -> None:
        if isinstance(result, Failure):
            result = TaskResult(result, {}, simulator_digest())
        if result.simulator != simulator_digest():
            raise InputError(
                "a worker has another version of netsim or its libraries; "
                "install the same, and start it again"
            )
        for file in tasks[number].files:  # each task reads them anew
            digest, inputs = files[file]
            if state(str(file)) != digest:
                raise InputError(f"{file} changed while the study ran; undo that to resume it")
            merge(result.inputs, inputs)
        has_failed = isinstance(result.outcome, Failure)
        manifest.add_inputs({} if has_failed else result.inputs)
        on_outcome(number, result.outcome)
        for product in () if has_failed else tasks[number].products:
            merge(product_inputs[product], result.inputs)
            tasks_left[product] -= 1
            if not tasks_left[product]:
                manifest.add_product(Path(product), product_inputs[product])
        on_share(number, 1)
        del shares[number]

    if tasks:
        on_share(0, 0)
        executor.run(tasks, finish, on_share)
