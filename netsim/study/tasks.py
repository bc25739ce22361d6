"""A piece of work that can be done in this process, another one, or on another machine."""

import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from netsim.base.errors import InputError, PolicyError
from netsim.base.progress import Progress
from netsim.network.timeline import Timeline
from netsim.study.fingerprints import content_digest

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


class Failure(NamedTuple):
    """What a task gives in place of its result."""

    message: str
    details: str = ""  # the traceback
    is_bad_input: bool = False

    def error(self, message: str | None = None) -> Exception:
        error = (InputError if self.is_bad_input else PolicyError)(message or self.message)
        error.add_note(self.details)
        return error


def follow(timeline: Timeline, tick: Tick) -> None:
    """Have `tick` told of the share of a timeline that has run."""
    timeline.on_block.append(lambda _: tick(timeline.clock.now_ns / timeline.setup.duration_ns))


def attempt(task: Task, tick: Tick) -> Any:
    """A task's result, or a Failure."""
    try:
        return task.function(*task.arguments, tick)
    except (Exception, SystemExit) as error:
        message = str(error)
        if not isinstance(error, InputError | PolicyError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__} at {frame.filename}, line {frame.lineno}: {error}"
        return Failure(message, traceback.format_exc(), isinstance(error, InputError))


class Crew(Protocol):
    """Those who do tasks."""

    def run(self, tasks: Sequence[Task], on_outcome: Listener, on_share: Listener) -> None:
        """Do all tasks. The listeners are called one at a time, from any thread."""

    def close(self) -> None:
        """Let go of any workers."""


def work_through(
    crew: Crew,
    tasks: Sequence[Task],
    on_outcome: Listener,
    progress: Progress,
    titles: Sequence[str],
) -> None:
    """Do tasks, showing one bar for all that have the same title."""
    totals, done = Counter(titles), dict.fromkeys(titles, 0.0)
    shares: dict[int, float] = {}
    digests = {file: content_digest(file) for file in {f for task in tasks for f in task.files}}

    def on_share(number: int, share: float) -> None:
        title = titles[number]
        done[title] += share - shares.get(number, 0)
        shares[number] = share
        progress(title, round(done[title], 9), totals[title])

    def finish(number: int, outcome: Any) -> None:
        for file in tasks[number].files:  # each task reads them anew
            if content_digest(file) != digests[file]:
                raise InputError(f"{file} changed while the study ran; undo that to resume it")
        on_outcome(number, outcome)
        on_share(number, 1)
        del shares[number]

    if tasks:
        on_share(0, 0)
        crew.run(tasks, finish, on_share)
