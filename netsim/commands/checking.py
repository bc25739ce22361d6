"""`netsim.check`, `site_map`, `catalogue` and `schema`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netsim.scenario import yaml_tree
from netsim.scenario.catalogue import kinds_of, registries
from netsim.scenario.loading import Policies, Source, bundled, load_scenario, locate, read_scenario
from netsim.scenario.python_names import PythonName, python_named, without_python
from netsim.scenario.schema import Scenario
from netsim.study.results.earlier import making_room

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Checked:
    """What a scenario would run."""

    scenario: Scenario | None  # None if nothing can be checked without running its Python
    outline: list[tuple[str, str]]  # topic and text; a blank topic continues the one above
    unchecked: list[PythonName]  # Python that was not run, nor then any sweep or baseline checked

    def __repr__(self) -> str:
        rows = [*self.outline, *(("not run", f"{n.name}; see run_python") for n in self.unchecked)]
        return "\n".join(f"{topic:<10}{text}" for topic, text in rows)


def check(
    scenario: Source,
    *,
    policies: Policies = (),
    overrides: Mapping[str, Any] | None = None,
    run_python: bool = False,
    on_loaded: Callable[[Scenario], None] | None = None,
) -> Checked:
    """Check a scenario and say what it would run. Raises InputError.

    Python that a scenario's file names is only listed, unless `run_python`. `on_loaded` gets the
    scenario before its world is checked.
    """
    from netsim.study.outline import outline
    from netsim.study.runner import Study

    file = scenario.get("extends") if isinstance(scenario, Mapping) else scenario
    named = [] if run_python or file is None or isinstance(file, Scenario) else python_named(file)
    if named:
        is_beside = all(n.key[0] in ("policies", "metrics", "sweep") for n in named)
        if isinstance(scenario, Mapping | Scenario) or not is_beside:
            return Checked(None, [], named)
        scenario = read_scenario(locate(scenario), sifted=without_python)
    loaded = load_scenario(scenario, overrides, policies)
    if on_loaded:
        on_loaded(loaded)
    return Checked(loaded, list(outline(Study(loaded))), named)


def site_map(
    scenario: Source,
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    rerun: bool = True,
) -> "Figure":
    """Draw the map, the tracks and the RSUs; `out` is a .png, .pdf or .svg file."""
    from netsim.report.site_map import plan_of, save_plan

    figure = plan_of(load_scenario(scenario, overrides))
    if out is not None:
        with making_room(file := Path(out).expanduser(), rerun):
            save_plan(figure, file)
    return figure


def catalogue() -> "pd.DataFrame":
    """The bundled scenarios, the policies and the other parts: `keys`, `name` and `summary`."""
    import pandas as pd

    trees = {name: yaml_tree.read(file)[0] for name, file in bundled().items()}
    rows = [("scenarios", name, tree.get("description", "")) for name, tree in trees.items()]
    for registry, keys in registries().items():
        rows += [(", ".join(keys), kind.name, kind.summary) for kind in kinds_of(registry)]
    return pd.DataFrame(rows, columns=["keys", "name", "summary"])


def schema(*, markdown: bool = False) -> dict[str, Any] | str:
    """The JSON Schema of scenario files, or the reference of every key as Markdown."""
    from netsim.scenario.json_schema import scenario_schema
    from netsim.scenario.reference import reference_page

    return reference_page() if markdown else scenario_schema()
