"""`netsim dataset` and `netsim evaluate`."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from netsim.cli.common import (
    OutOption,
    ReplacingOption,
    ScenarioArgument,
    SetOption,
    overrides,
)


def _of_sets(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Prediction from Set B")


SetA = Annotated[str | None, _of_sets("RSU beams to predict, as 0,1,2; all by default.", "LIST")]
SetB = Annotated[
    str | None, _of_sets("RSU beams to measure: a count spread evenly, 1,5,9 or ssb.", "BEAMS")
]
Predict = Annotated[str | None, _of_sets("transmit (the default) or pair.", "WHAT")]
History = Annotated[int | None, _of_sets("Measurements behind a prediction; 1 by default.")]
Period = Annotated[float | None, _of_sets("Between those measurements; 80 by default.")]
Ahead = Annotated[str | None, _of_sets("Instants to predict, as 80,160; 0 by default.", "LIST")]


def _task(
    set_a: str | None, set_b: str | None, ahead_ms: str | None, **rest: Any
) -> dict[str, Any]:
    def listed(text: str | None) -> list[str] | None:
        return None if text is None else text.strip("[] ").replace(",", " ").split()

    is_list = set_b is not None and any(mark in set_b.strip() for mark in ",[ ")
    lists = {"set_a": listed(set_a), "ahead_ms": listed(ahead_ms)}
    return lists | {"set_b": listed(set_b) if is_list else set_b} | rest


def dataset(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .parquet or .csv file.")],
    rows: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**8, help="Stop each sweep point here, not after its replications."
        ),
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
    set_a: SetA = None,
    set_b: SetB = None,
    predict: Predict = None,
    history: History = None,
    period_ms: Period = None,
    ahead_ms: Ahead = None,
) -> None:
    """Write a beam log: positions, neighbours and the power of each beam pair."""
    from netsim.commands.beam_logs import WrittenLog, dataset

    written = dataset(
        scenario, out, rows=rows, drops=drops, sample_ms=sample_ms, report=report, seed=seed,
        overrides=overrides(set_), progress=True, rerun=False,
        **_task(set_a, set_b, ahead_ms, predict=predict, history=history, period_ms=period_ms),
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
    set_a: SetA = None,
    set_b: SetB = None,
    predict: Predict = None,
    history: History = None,
    period_ms: Period = None,
    ahead_ms: Ahead = None,
    confirm: Annotated[int | None, _of_sets("Try this many of the likeliest with pilots.")] = None,
    top_k: Annotated[int | None, _of_sets("The K of top-K; 3 by default.")] = None,
    test: Annotated[Path | None, _of_sets("Learn from all of LOG, and score here.", "LOG")] = None,
    sample_ms: Annotated[
        float | None, _of_sets("Between rows without times; 100 by default.")
    ] = None,
    vehicle_beams: Annotated[int | None, _of_sets("Of a log of pairs without angles.")] = None,
) -> None:
    """Score the beam predictors on a beam log."""
    from netsim.commands.beam_logs import evaluate

    found = evaluate(
        log, out, estimators=estimator or (), seed=seed, name=log.stem, progress=True, rerun=False,
        confirm=confirm, top_k=top_k, test=test, sample_ms=sample_ms, vehicle_beams=vehicle_beams,
        **_task(set_a, set_b, ahead_ms, predict=predict, history=history, period_ms=period_ms),
    )  # fmt: skip
    print(f"{found}\nResults are in {found.folder}")
    if found.replay:
        print(f"To replay the log through the policies: netsim run {found.folder}/replay.yaml")
