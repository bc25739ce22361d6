"""`netsim reproduce beamwidth`."""

from pathlib import Path
from typing import Annotated

import typer

from netsim.cli.common import JobsOption, progress_bars


def beamwidth(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where results go; by default a new folder in results/."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="One seed and 100 episodes.")] = False,
    jobs: JobsOption = None,
) -> None:
    """Figures 5 to 11 of the beamwidth and interval paper, and its percentages beside ours."""
    from netsim.experiments.beamwidth import FULL, QUICK, reproduce

    with progress_bars() as progress:
        folder, figures = reproduce(out, QUICK if quick else FULL, jobs, progress)
    print(figures.to_string(index=False, na_rep="", float_format="{:.2f}".format))
    print(f"Tables and figures are in {folder}")
