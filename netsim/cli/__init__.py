"""The `netsim` command. It parses, calls the API and shows; a command imports only as it runs."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from netsim.base.errors import InputError, PolicyError
from netsim.cli.beam_logs import dataset, evaluate
from netsim.cli.checking import check, list_, schema
from netsim.cli.creating import new
from netsim.cli.planning import coverage, import_, place
from netsim.cli.reproducing import beamwidth, leaderboard, prediction, situational, validation
from netsim.cli.running import report, run, train


def _group(summary: str, commands: list[Callable[..., None]]) -> typer.Typer:
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in commands:
        group.command(command.__name__.rstrip("_"))(command)
    return group


app = _group(
    "Compare beam-management policies on mmWave vehicle-to-roadside links.",
    [run, check, list_, schema, new, import_, coverage, place, train, report, dataset, evaluate],
)
app.add_typer(
    _group(
        "Make published tables and figures.",
        [situational, beamwidth, leaderboard, prediction, validation],
    ),
    name="reproduce",
)


def main() -> None:
    """Bad input exits 2, and a failing policy 1, without a traceback."""
    atexit.register(gc.freeze)  # spares the exit a search of every library's objects for cycles
    try:
        app()
    except (InputError, PolicyError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
