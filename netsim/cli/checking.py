"""`netsim check`, `list` and `schema`."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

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
    from netsim.scenario.loading import load_scenario, locate, read_scenario
    from netsim.scenario.python_names import python_named, without_python
    from netsim.study.outline import outline
    from netsim.study.runner import Study

    named = python_named(scenario)
    if named:
        print("Running this scenario runs this Python:")
        _show([("", f"{n.name} ({n.file}, line {n.line})") for n in named])
    held_back = bool(named) and not run_python
    advice = "If you trust that Python, add --run-python to check it all."
    if held_back and any(n.key[0] not in ("policies", "metrics", "sweep") for n in named):
        print(f"Nothing was run, and nothing else can be checked without it. {advice}")
        return
    source = read_scenario(locate(scenario), sifted=without_python) if held_back else scenario
    loaded = load_scenario(source, overrides(set_), policy or ())
    if plot or out:  # before the checks, since it shows why an RSU is misplaced
        from netsim.report.site_map import draw_site_map

        print(f"The plan is in {draw_site_map(loaded, out, Path(scenario).stem)}", flush=True)
    _show(outline(Study(loaded)))
    if held_back:
        print(f"OK, but for that Python and any sweep or baseline. {advice}")
    else:
        print("OK")


def list_() -> None:
    """List the bundled scenarios, the policies and the other parts."""
    from netsim.scenario import yaml_tree
    from netsim.scenario.catalogue import kinds_of, registries
    from netsim.scenario.loading import bundled

    print("scenarios")
    trees = {name: yaml_tree.read(file)[0] for name, file in bundled().items()}
    _show([(name, tree.get("description", "")) for name, tree in trees.items()], "  ")
    for registry, keys in registries().items():
        print(f"\n{', '.join(keys)}")
        _show([(kind.name, kind.summary) for kind in kinds_of(registry)], "  ")


def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the reference of every key instead.")
    ] = False,
) -> None:
    """Print the JSON Schema of scenario files, for an editor."""
    from netsim.scenario.json_schema import scenario_schema
    from netsim.scenario.reference import reference_page

    text = reference_page() if markdown else json.dumps(scenario_schema(), indent=1) + "\n"
    sys.stdout.buffer.write(text.encode())
