"""`netsim reproduce situational`."""

from pathlib import Path
from typing import Annotated

import typer

from netsim.cli.common import JobsOption, progress_bars


def situational(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where results go.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Two seeds, thinner grids, and the paper's parts only.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Another number draws other drops.")] = 1,
    jobs: JobsOption = None,
) -> None:
    """Beam prediction with situational awareness: Tables I to III and Figures 3 to 5."""
    from netsim.experiments.situational import reproduce
    from netsim.experiments.situational_trials import QUICK

    with progress_bars() as progress:
        plan = QUICK if quick else None
        folder, _ = reproduce(out, plan, seed=seed, jobs=jobs, progress=progress)
    print((folder / "README.md").read_text(encoding="utf-8").partition("## Figures")[0], end="")
    print(f"Results are in {folder}")
