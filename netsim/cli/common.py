"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from netsim.base.errors import InputError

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
