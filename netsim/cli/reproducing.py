"""`netsim reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from netsim.cli.common import JobsOption, OutOption, progress_bars


def situational(
    out: OutOption = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Two seeds, thinner grids, and the paper's parts only.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Another number draws other drops.")] = 1,
    jobs: JobsOption = None,
) -> None:
    """Beam prediction with situational awareness: Tables I to III and Figures 3 to 5."""
    from netsim.experiments.situational.reproduction import reproduce
    from netsim.experiments.situational.trials import QUICK

    with progress_bars() as progress:
        plan = QUICK if quick else None
        folder, _ = reproduce(out, plan, seed=seed, jobs=jobs, progress=progress)
    print((folder / "README.md").read_text(encoding="utf-8").partition("## Figures")[0], end="")
    print(f"Results are in {folder}")


def beamwidth(
    out: OutOption = None,
    quick: Annotated[bool, typer.Option("--quick", help="One seed and 100 episodes.")] = False,
    jobs: JobsOption = None,
) -> None:
    """Figures 5 to 11 of the beamwidth and interval paper, and its percentages beside ours."""
    from netsim.experiments.beamwidth.reproduction import FULL, QUICK, reproduce

    with progress_bars() as progress:
        folder, figures = reproduce(out, QUICK if quick else FULL, jobs, progress)
    print(figures.to_string(index=False, na_rep="", float_format="{:.2f}".format))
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
    from netsim.experiments.leaderboard.reproduction import checkout_city, reproduce

    city = city or checkout_city()
    with progress_bars() as progress:
        folder, tables = reproduce(out, city, quick, jobs, progress)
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
    from netsim.experiments.validation.deepsense import checkout_folder
    from netsim.experiments.validation.reproduction import reproduce

    with progress_bars() as progress:
        folder, _ = reproduce(out, deepsense or checkout_folder(), progress)
    print((folder / "README.md").read_text(encoding="utf-8").partition("## What agrees")[0], end="")
    print(f"Results are in {folder}")
