"""`netsim import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from netsim.base.errors import InputError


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
