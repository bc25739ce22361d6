"""`netsim import`, `netsim coverage` and `netsim place`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from netsim.base.errors import InputError
from netsim.cli.common import (
    ClusterOption,
    JobsOption,
    OutOption,
    ScenarioArgument,
    SetOption,
    overrides,
)


def import_(
    map_: Annotated[
        Path,
        typer.Argument(metavar="MAP", help="An .osm, .osm.gz, .pbf, .sumocfg or .net.xml file."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    density: Annotated[
        float | None,
        typer.Option(help="Vehicles for each km of lane; by default 10, or a .sumocfg's demand."),
    ] = None,
    crop: Annotated[
        str | None,
        typer.Option(
            metavar="W,S,E,N", help="Keep this box: degrees, or a SUMO network's own metres."
        ),
    ] = None,
    left_hand: Annotated[bool, typer.Option("--left-hand", help="Traffic keeps left.")] = False,
    replications: Annotated[int, typer.Option(help="Independent traces for judging.")] = 4,
    traffic_s: Annotated[float, typer.Option(help="The length of each of those.")] = 30,
    seed: Annotated[int, typer.Option(help="Another number gives other traffic.")] = 1,
) -> None:
    """Turn a map into a scenario with buildings, trees and SUMO's traffic."""
    from netsim.planning.importing import import_map

    try:
        box = None if crop is None else [float(part) for part in crop.split(",")]
    except ValueError:
        raise InputError(f"--crop {crop}: expected four numbers, WEST,SOUTH,EAST,NORTH") from None
    made = import_map(
        map_, out, density=density, crop=box, left_hand=left_hand, replications=replications,
        traffic_s=traffic_s, seed=seed, progress=True,
    )  # fmt: skip
    print(*made.summary, sep="\n")
    print(f"Wrote {made.scenario}. Try it:\n  netsim run {shlex.quote(str(made.scenario))}")


InstantsOption = Annotated[int, typer.Option(help="Snapshots of the traffic that are traced.")]


def coverage(
    scenario: ScenarioArgument,
    out: OutOption = None,
    instants: InstantsOption = 60,
    set_: SetOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Map the streets: best SNR, serving RSU, blockage, and the time that the service is met."""
    from netsim.commands.planning import coverage

    made = coverage(
        scenario, out, instants=instants, overrides=overrides(set_), jobs=jobs, cluster=cluster,
        name=f"{Path(scenario).stem}-coverage", progress=True, rerun=False,
    )  # fmt: skip
    print(*made.summary, f"The maps are in {made.folder}", sep="\n")


def place(
    scenario: ScenarioArgument,
    rsus: Annotated[int | None, typer.Option(metavar="N", help="How many to place.")] = None,
    target_pct: Annotated[
        float | None,
        typer.Option(help="Or the fewest that give this share of vehicle-seconds the service."),
    ] = None,
    out: OutOption = None,
    poles: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of your own poles, in place of the kerbs."),
    ] = None,
    height_m: Annotated[
        list[float] | None,
        typer.Option(help="One to try; may be repeated. By default 5 and 8."),
    ] = None,
    instants: InstantsOption = 32,
    confirm: Annotated[bool, typer.Option(help="Run the plan on other traffic.")] = True,
    set_: SetOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Choose the RSUs' sites, heights and facings, and confirm the plan in the timeline."""
    from netsim.commands.planning import HEIGHTS_M, place

    plan = place(
        scenario, out, rsus=rsus, target_pct=target_pct, poles=poles, instants=instants,
        heights_m=height_m or HEIGHTS_M, confirm=confirm, overrides=overrides(set_), jobs=jobs,
        cluster=cluster, name=f"{Path(scenario).stem}-plan", progress=True, rerun=False,
    )  # fmt: skip
    assert plan.folder is not None
    file = shlex.quote(str(plan.folder / "scenario.yaml"))
    print(
        *plan.summary, f"The plan is in {plan.folder}. Map it:\n  netsim coverage {file}", sep="\n"
    )
