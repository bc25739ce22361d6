"""`netsim reproduce`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import netsim
from netsim.cli.common import JobsOption, OutOption

_AS_COMMAND: dict[str, Any] = {"progress": True, "rerun": False}


def _show_readme(folder: Path, until: str) -> None:
    print((folder / "README.md").read_text(encoding="utf-8").partition(until)[0], end="")
    print(f"Results are in {folder}")


def situational(
    out: OutOption = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Two seeds, thinner grids, and the paper's parts only.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Another number draws other drops.")] = 1,
    jobs: JobsOption = None,
) -> None:
    """Beam prediction with situational awareness: Tables I to III and Figures 3 to 5."""
    folder, _ = netsim.reproduce(
        "situational", out, quick=quick, jobs=jobs, seed=seed, **_AS_COMMAND
    )
    _show_readme(folder, until="## Figures")


def beamwidth(
    out: OutOption = None,
    quick: Annotated[bool, typer.Option("--quick", help="One seed and 100 episodes.")] = False,
    jobs: JobsOption = None,
) -> None:
    """Figures 5 to 11 of the beamwidth and interval paper, and its percentages beside ours."""
    folder, tables = netsim.reproduce("beamwidth", out, quick=quick, jobs=jobs, **_AS_COMMAND)
    print(tables["figures"].to_string(index=False, na_rep="", float_format="{:.2f}".format))
    print(f"Tables and figures are in {folder}")


def leaderboard(
    out: OutOption = None,
    city: Annotated[
        Path | None,
        typer.Option(
            metavar="SCENARIO", help="A scenario on a real map and trace, as one more case."
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Two short seeds, little training.")
    ] = False,
    jobs: JobsOption = None,
) -> None:
    """Every policy on every case over 20 seeds, and an ablation of `adaptive`."""
    from netsim.experiments.leaderboard.reproduction import checkout_city

    city = city or checkout_city()
    folder, tables = netsim.reproduce(
        "leaderboard", out, quick=quick, jobs=jobs, city=city, **_AS_COMMAND
    )
    print(tables["verdicts"].to_string(index=False, float_format="{:.2f}".format))
    if city is None:
        print("No real city was run: its data does not come with netsim. Name one with --city.")
    print(f"Tables and the figure are in {folder}")


def validation(
    out: OutOption = None,
    deepsense: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="The arrays of DeepSense 6G's scenarios 1, 2, 6 and 7."
        ),
    ] = None,
) -> None:
    """The radio beside 3GPP's models and measured sweeps, and what still disagrees."""
    folder, _ = netsim.reproduce("validation", out, deepsense=deepsense, **_AS_COMMAND)
    _show_readme(folder, until="## What agrees")


def prediction(
    out: OutOption = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Few rows, two speeds, and two short seeds.")
    ] = False,
    jobs: JobsOption = None,
) -> None:
    """3GPP's beam prediction in space and in time, and what it is worth in throughput."""
    folder, _ = netsim.reproduce("prediction", out, quick=quick, jobs=jobs, **_AS_COMMAND)
    _show_readme(folder, until="## Method")
