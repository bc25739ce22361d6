"""The `netsim` command. It parses, calls the API and shows; a command imports only as it runs."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from netsim.base.errors import InputError, PolicyError

_COMMANDS = {
    "run": "running:run",
    "check": "checking:check",
    "list": "checking:list_",
    "schema": "checking:schema",
    "new": "creating:new",
    "train": "running:train",
    "report": "reporting:report",
    "dataset": "beam_logs:dataset",
    "evaluate": "beam_logs:evaluate",
}
_EXPERIMENTS = {
    "situational": "reproduce_situational:situational",
    "beamwidth": "reproduce_beamwidth:beamwidth",
    "leaderboard": "reproduce_leaderboard:leaderboard",
}


def _group(summary: str, commands: dict[str, str]) -> typer.Typer:
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, target in commands.items():
        module, _, function = f"netsim.cli.{target}".partition(":")
        if find_spec(module) and hasattr(import_module(module), function):
            group.command(name)(getattr(import_module(module), function))
    return group


app = _group("Compare beam-management policies on mmWave vehicle-to-roadside links.", _COMMANDS)
app.add_typer(_group("Make a paper's tables and figures.", _EXPERIMENTS), name="reproduce")


def main() -> None:
    """Bad input exits 2, and a failing policy 1, without a traceback."""
    try:
        app()
    except (InputError, PolicyError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
