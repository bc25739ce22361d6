"""`netsim dataset` and `netsim evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from netsim.cli.common import (
    OutOption,
    ReplacingOption,
    ScenarioArgument,
    SetOption,
    overrides,
    progress_bars,
)


def dataset(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .parquet or .csv file.")],
    rows: Annotated[
        int | None,
        typer.Option(min=1, max=10**8, help="Stop here, not after the scenario's replications."),
    ] = None,
    drops: Annotated[
        bool, typer.Option("--drops", help="Independent drops on its road, in place of passes.")
    ] = False,
    sample_ms: Annotated[
        float | None, typer.Option(help="Between the rows of a pass; 100 by default.")
    ] = None,
    report: Annotated[
        int | None, typer.Option(min=1, metavar="M", help="Report only the M strongest pairs.")
    ] = None,
    seed: ReplacingOption = None,
    set_: SetOption = None,
) -> None:
    """Write a beam log: positions, neighbours and the power of each beam pair."""
    from netsim.datasets.writing import write_dataset
    from netsim.scenario.loading import load_scenario

    loaded = load_scenario(scenario, overrides(set_, seed=seed))
    with progress_bars() as progress:
        written = write_dataset(
            loaded, out, rows=rows, drops=drops, sample_ms=sample_ms, report=report,
            progress=progress,
        )  # fmt: skip
    print(f"{written} rows are in {out}")


def evaluate(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A beam log, as CSV or Parquet.")],
    out: OutOption = None,
    estimator: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Score this scikit-learn class too; may be repeated."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another number draws other folds.")] = 0,
) -> None:
    """Score the beam predictors on a beam log."""
    from netsim.datasets import scoring
    from netsim.study.results.folders import claim_folder

    if out is not None:
        claim_folder(out)  # before the work, but a default one only once the log has proved good
    with progress_bars() as progress:
        found = scoring.evaluate(log, estimator or (), seed, progress)
    folder = claim_folder(out, log.stem)
    found.save(folder)
    print(*found.notes, found.scores.round(2).to_string(index=False), sep="\n")
    print(f"Results are in {folder}")
    if found.replay:
        print(f"To replay the log through the policies: netsim run {folder / 'replay.yaml'}")
