"""What users call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from netsim.base.errors import InputError
from netsim.base.progress import Progress, silent
from netsim.scenario.loading import load_scenario
from netsim.scenario.schema import Scenario
from netsim.study.results import Results
from netsim.study.runner import run_study

Source = str | Path | Mapping[str, Any] | Scenario


def run(
    scenario: Source,
    out: str | Path | None = None,
    *,
    policies: Sequence[str] = (),
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Results:
    """Run a scenario, and store its results in `out` if that is given."""
    loaded = load_scenario(scenario, overrides, policies)
    if out is not None and any(Path(out).glob("*")):
        raise InputError(f"{out} is not empty; choose another --out")
    results = run_study(loaded, progress)
    if out is not None:
        results.save(Path(out))
    return results
