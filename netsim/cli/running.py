"""`netsim run`."""

from pathlib import Path
from typing import Annotated

import typer

from netsim.cli.common import PolicyOption, ScenarioArgument, SetOption, overrides, progress_bars


def run(
    scenario: ScenarioArgument,
    out: Annotated[Path | None, typer.Option(help="Where results go.")] = None,
    seed: Annotated[int | None, typer.Option(help="Replaces the scenario's.")] = None,
    replications: Annotated[int | None, typer.Option(help="Replaces the scenario's.")] = None,
    policy: PolicyOption = None,
    set_: SetOption = None,
    trace: Annotated[bool, typer.Option("--trace", help="Write the event log.")] = False,
) -> None:
    """Run a scenario and compare its policies."""
    from netsim import api

    values = overrides(
        set_, seed=seed, replications=replications, **{"output.trace": trace or None}
    )
    with progress_bars() as progress:
        results = api.run(scenario, out, policies=policy or (), overrides=values, progress=progress)
    print(results.summary.set_index("policy").T.round(2).to_string())
