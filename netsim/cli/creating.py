"""`netsim new`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from netsim.commands import creating


def new(
    kind: Annotated[creating.Kind, typer.Argument(metavar="KIND", help="What to start.")],
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The new file; needs no suffix.")],
) -> None:
    """Write a short working policy or scenario to start from."""
    file = creating.new(kind, name)
    arguments = [str(file)]
    if kind is creating.Kind.POLICY:
        own = f"{file}:{creating.class_name(file.stem)}"
        arguments = ["urban_canyon", "--policy", own, "--policy", "tracking"]
    print(f"Wrote {file}. Try it:\n  netsim run {shlex.join(arguments)}")
