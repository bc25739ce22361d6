"""`netsim run`, `train` and `report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from netsim.cli.common import (
    ClusterOption,
    JobsOption,
    OutOption,
    PolicyOption,
    ReplacingOption,
    ScenarioArgument,
    SetOption,
    overrides,
)


def run(
    scenario: ScenarioArgument,
    out: OutOption = None,
    seed: ReplacingOption = None,
    replications: ReplacingOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    policy: PolicyOption = None,
    set_: SetOption = None,
    trace: Annotated[bool, typer.Option("--trace", help="Write the event log.")] = False,
    report: Annotated[bool, typer.Option(help="Make report.html and the figures.")] = True,
) -> None:
    """Run a scenario and compare its policies. If it is stopped, the same command resumes it."""
    from netsim import api
    from netsim.report.console import show, show_notices

    try:
        results = api.run(
            scenario,
            out,
            policies=policy or (),
            overrides=overrides(set_, **{"output.trace": trace or None}),
            seed=seed,
            replications=replications,
            jobs=jobs,
            cluster=cluster,
            name=Path(scenario).stem,
            report=report,
            progress=True,
            rerun=False,
            on_notices=show_notices,
        )
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        raise typer.Exit(130) from None
    show(results, with_notices=False)
    if "tuning" in results.tables:
        edges = results.tuning.query("chosen and at_edge")["policy"].unique()
        for label in edges:
            print(f"The best of {label}'s `tune` values is at an end of its list: try a wider one.")
    page = f"; open {results.folder}/report.html" if report else ""
    print(f"Results are in {results.folder}{page}")


def train(
    scenario: ScenarioArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz|DIR", help="Copy the models here, for a policy's `model`."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Replaces `training.seed`.")] = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Ignore cached models and tuning scores.")
    ] = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    policy: PolicyOption = None,
    set_: SetOption = None,
) -> None:
    """Train and tune a scenario's policies, as `run` would if it had to."""
    from netsim import api
    from netsim.learning.model_file import read_model
    from netsim.report.console import show_notices
    from netsim.scenario.points import described

    files = api.train(
        scenario,
        out,
        policies=policy or (),
        overrides=overrides(set_, **{"training.seed": seed}),
        retrain=retrain,
        jobs=jobs,
        cluster=cluster,
        progress=True,
        rerun=False,
        on_notices=show_notices,
    )
    for label, file in files.items():
        facts = read_model(file).facts
        effort = f"{facts['simulated_s']:g} s simulated, {facts['airtime_s']:.3g} s of airtime"
        print(f"{label}: {file} ({effort})")
    for label, settings in files.tuned.items():
        print(f"{label}: tuned to {described(settings)}")


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results of `netsim run`.")],
    point: Annotated[
        int, typer.Option(help="The sweep point that the detailed figures show, from 1.")
    ] = 1,
    key: Annotated[
        str | None, typer.Option(help="The swept key to plot against [default: the longest].")
    ] = None,
) -> None:
    """Rebuild the page, figures and tables from stored results."""
    from netsim.report.console import show
    from netsim.report.display import report

    made = report(folder, folder, point=point, key=key)
    show(made.results)
    print(f"Report: {made.page}")
