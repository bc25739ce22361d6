"""`netsim dataset` and `netsim evaluate`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from netsim.cli.common import (
    OutOption,
    ReplacingOption,
    ScenarioArgument,
    SetOption,
    overrides,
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
    from netsim.commands.beam_logs import WrittenLog, dataset

    written = dataset(
        scenario, out, rows=rows, drops=drops, sample_ms=sample_ms, report=report, seed=seed,
        overrides=overrides(set_), progress=True, rerun=False,
    )  # fmt: skip
    print(f"{cast(WrittenLog, written).rows} rows are in {out}")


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
    from netsim.commands.beam_logs import evaluate

    found = evaluate(
        log, out, estimators=estimator or (), seed=seed, name=log.stem, progress=True, rerun=False
    )
    print(f"{found}\nResults are in {found.folder}")
    if found.replay:
        print(f"To replay the log through the policies: netsim run {found.folder}/replay.yaml")
