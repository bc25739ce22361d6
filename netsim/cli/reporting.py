"""`netsim report`."""

from pathlib import Path
from typing import Annotated

import typer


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
    from netsim.report.writing import write_report
    from netsim.study.results.tables import load_results

    results = load_results(folder)
    page = write_report(results, folder.expanduser(), point, key)
    show(results)
    print(f"Report: {page}")
