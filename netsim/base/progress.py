"""How long work tells its caller that it is moving, and how that is shown."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from math import inf

from netsim.base.errors import InputError

# Called with (what is being done, how much is done, out of how much).
Progress = Callable[[str, float, float], None]

_LINE_EVERY_S = 30
_REDRAW_EVERY_S = 0.2


def silent(task: str, done: float, total: float) -> None:
    """Show nothing."""


def in_notebook() -> bool:
    """Whether this is a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def shown(progress: Progress | bool | None) -> AbstractContextManager[Progress]:
    """Bars for True, nothing for False, and a callable as it is."""
    if callable(progress):
        return nullcontext(progress)
    if progress not in (True, False, None):
        raise InputError(f"progress should be True, False or a callable, not {progress!r}")
    if not progress:
        return nullcontext(silent)
    return _notebook_bars() if in_notebook() else _terminal_bars()


@contextmanager
def _notebook_bars() -> Iterator[Progress]:
    """Plain HTML, as widgets need an extension. The bars go when the work ends."""
    handle = sys.modules["IPython"].display.display({"text/plain": ""}, raw=True, display_id=True)
    started_s: dict[str, float] = {}
    lines: dict[str, str] = {}
    drawn_s = -inf

    def show(task: str, done: float, total: float) -> None:
        nonlocal drawn_s
        now_s, share, is_new = time.monotonic(), done / (total or 1), task not in started_s
        spent_s = now_s - started_s.setdefault(task, now_s)
        left = timedelta(seconds=round(spent_s * (1 - share) / share)) if share > 0 else None
        rest = f", {left} left" if left else ""
        bar = f'<progress value="{share:.3f}"></progress>'
        lines[task] = f"<div>{bar} {html.escape(task)} {share:.0%}{rest}</div>"
        if is_new or share >= 1 or now_s - drawn_s > _REDRAW_EVERY_S:
            drawn_s = now_s
            handle.update({"text/html": "".join(lines.values()), "text/plain": task}, raw=True)

    try:
        yield show
    finally:
        handle.update({"text/html": "", "text/plain": ""}, raw=True)


@contextmanager
def _terminal_bars() -> Iterator[Progress]:
    """Bars with the time left on a terminal; elsewhere a line as a task starts, and some more."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    name = progress.TextColumn("{task.description}", markup=False)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    tasks: dict[str, progress.TaskID] = {}
    printed_s: dict[str, float] = {}
    with progress.Progress(
        name,
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=3600,
    ) as bars:

        def show(task: str, done: float, total: float) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total)
            if (
                not console.is_terminal
                and bars.get_time() - printed_s.get(task, -inf) > _LINE_EVERY_S
            ):
                printed_s[task], state = bars.get_time(), bars.tasks[tasks[task]]
                left = state.time_remaining and timedelta(seconds=state.time_remaining)
                rest = f" {state.percentage:.0f}%, {left} left" if left else ""
                print(f"{task}…{rest}", file=sys.stderr)

        yield show
