"""Options and displays that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from math import inf
from pathlib import Path
from typing import Annotated, Any

import typer

from netsim.base.errors import InputError
from netsim.base.progress import Progress

_LINE_EVERY_S = 30

ScenarioArgument = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A YAML file, or a name from `netsim list`.")
]
PolicyOption = Annotated[
    list[str] | None,
    typer.Option(
        "--policy", metavar="NAME|FILE.py:Class", help="Use only this policy; may be repeated."
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a dotted key; may be repeated."),
]
OutOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where results go; by default a new folder in results/."),
]
ReplacingOption = Annotated[int | None, typer.Option(help="Replaces the scenario's.")]
JobsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes; by default one for each core.")
]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]


def overrides(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """The dotted keys of `--set`, and then the options that were given."""
    from netsim.scenario import yaml_tree

    values = {}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: expected KEY=VALUE, as in duration_s=5")
        values[key.strip()] = yaml_tree.parse(text, f"--set {key}")[0]
    return values | {key: value for key, value in options.items() if value is not None}


@contextmanager
def progress_bars() -> Iterator[Progress]:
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
