"""A piece of work that can be done in this process, another one, or on another machine."""

import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from netsim.base.errors import InputError, PolicyError
from netsim.base.files import file_digest
from netsim.base.progress import Progress
from netsim.base.provenance.imports import inputs_of
from netsim.base.provenance.inputs import Inputs, merge, state
from netsim.base.provenance.own_code import simulator_digest
from netsim.network.simulation import Simulation
from netsim.study.reuse.digests import texts_in
from netsim.study.reuse.manifest import Manifest

# Called with the share of a task that is done.
Tick = Callable[[float], None]
# Called with a task's number, and its outcome or the share of it that is done.
Listener = Callable[[int, Any], None]


class Run(NamedTuple):
    """One replication of one sweep point."""

    point: int
    replication: int


class Task(NamedTuple):
    """`function(*arguments, tick)`. The arguments are plain values, and name files in full."""

    function: Callable[..., Any]
    arguments: list[Any]
    files: frozenset[Path] = frozenset()  # those that it reads
    products: tuple[Path, ...] = ()  # the cached files that its result goes into


class Failure(NamedTuple):
    """What a task gives in place of its result."""

    message: str
    details: str = ""  # the traceback
    is_bad_input: bool = False

    def error(self, message: str | None = None) -> Exception:
        error = (InputError if self.is_bad_input else PolicyError)(message or self.message)
        error.add_note(self.details)
        return error


class Done(NamedTuple):
    """A task's result or Failure, and what the process that did it really used."""

    outcome: Any
    inputs: Inputs
    simulator: str


def follow(simulation: Simulation, tick: Tick) -> None:
    """Have `tick` told of the share of a timeline that has run."""
    simulation.on_block.append(
        lambda _: tick(simulation.clock.now_ns / simulation.setup.duration_ns)
    )


def attempt(task: Task, tick: Tick) -> Done:
    try:
        outcome = task.function(*task.arguments, tick)
    except (Exception, SystemExit) as error:
        message = str(error)
        if not isinstance(error, InputError | PolicyError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__} at {frame.filename}, line {frame.lineno}: {error}"
        outcome = Failure(message, traceback.format_exc(), isinstance(error, InputError))
    return Done(outcome, inputs_of(texts_in(task.arguments)), simulator_digest())


class Executor(Protocol):
    """Those who do tasks."""

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        """Do all tasks. The listeners are called one at a time, from any thread.

        `on_outcome` gets a task's `Done`, or a Failure if its process was lost.
        """

    def close(self) -> None:
        """Let go of any workers."""


def work_through(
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
        file: manifest.products.get(file) or (file_digest(file), {})
        for file in {file for task in tasks for file in task.files}
    }
    lacking = Counter(product for task in tasks for product in task.products)
    made_from: defaultdict[Path, Inputs] = defaultdict(dict)

    def on_share(number: int, share: float) -> None:
        title = titles[number]
        done[title] += share - shares.get(number, 0)
        shares[number] = share
        progress(title, round(done[title], 9), totals[title])

    def finish(number: int, done: Done | Failure) -> None:
        if isinstance(done, Failure):
            done = Done(done, {}, simulator_digest())
        if done.simulator != simulator_digest():
            raise InputError(
                "a worker has another version of netsim or its libraries; "
                "install the same, and start it again"
            )
        for file in tasks[number].files:  # each task reads them anew
            digest, inputs = files[file]
            if state(str(file)) != digest:
                raise InputError(f"{file} changed while the study ran; undo that to resume it")
            merge(done.inputs, inputs)
        has_failed = isinstance(done.outcome, Failure)
        manifest.admit({} if has_failed else done.inputs)
        on_outcome(number, done.outcome)
        for product in () if has_failed else tasks[number].products:
            merge(made_from[product], done.inputs)
            lacking[product] -= 1
            if not lacking[product]:
                manifest.seal(product, made_from[product])
        on_share(number, 1)
        del shares[number]

    if tasks:
        on_share(0, 0)
        executor.run(tasks, finish, on_share)
