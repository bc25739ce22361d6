"""`netsim check`, `list` and `schema`."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from netsim.cli.common import PolicyOption, ScenarioArgument, SetOption, overrides


def _show(rows: Iterable[tuple[str, str]], indent: str = "") -> None:
    """Two columns; on a terminal the second wraps."""
    rows = [(name, "".join(c if c.isprintable() else " " for c in text)) for name, text in rows]
    width = max(len(name) for name, _ in rows) + 2
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for name, text in rows:
        lines = textwrap.wrap(text, max(columns - width - len(indent), 30), break_on_hyphens=False)
        print(f"{indent}{name:<{width}}" + f"\n{indent}{'':<{width}}".join(lines), flush=True)


def check(
    scenario: ScenarioArgument,
    policy: PolicyOption = None,
    set_: SetOption = None,
    plot: Annotated[
        bool, typer.Option("--plot", help="Draw the map, the tracks and the RSUs.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new .png, .pdf or .svg; by default in results/."),
    ] = None,
    run_python: Annotated[
        bool, typer.Option("--run-python", help="Run the Python it names, to check that too.")
    ] = False,
) -> None:
    """Check a scenario and say what it would run. Python that its file names is only listed."""
    from netsim.commands.checking import check, site_map
    from netsim.scenario.python_names import python_named

    if named := python_named(scenario):
        print("Running this scenario runs this Python:")
        _show([("", f"{n.name} ({n.file}, line {n.line})") for n in named])

    def draw(loaded: Any) -> None:  # before the checks, since it shows why an RSU is misplaced
        from netsim.report.site_map import new_plan_file

        site_map(loaded, file := out or new_plan_file(Path(scenario).stem), rerun=False)
        print(f"The plan is in {file}", flush=True)

    found = check(
        scenario,
        policies=policy or (),
        overrides=overrides(set_),
        run_python=run_python,
        on_loaded=draw if plot or out else None,
    )
    advice = "If you trust that Python, add --run-python to check it all."
    if found.scenario is None:
        print(f"Nothing was run, and nothing else can be checked without it. {advice}")
        return
    _show(found.outline)
    print(
        f"OK, but for that Python and any sweep or baseline. {advice}" if found.unchecked else "OK"
    )


def list_() -> None:
    """List the bundled scenarios, the policies and the other parts."""
    from netsim.commands.checking import catalogue

    for number, (keys, rows) in enumerate(catalogue().groupby("keys", sort=False)):
        print("\n" * bool(number) + keys)
        _show(zip(rows["name"], rows["summary"], strict=True), "  ")


def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the reference of every key instead.")
    ] = False,
) -> None:
    """Print the JSON Schema of scenario files, for an editor."""
    from netsim.commands.checking import schema

    found = schema(markdown=markdown)
    text = found if isinstance(found, str) else json.dumps(found, indent=1) + "\n"
    sys.stdout.buffer.write(text.encode())
