"""`netsim reproduce leaderboard`: every policy on every case, and what each part of ours gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from netsim import api
from netsim.base.csv_out import write_csv
from netsim.base.errors import InputError
from netsim.base.progress import Progress, silent
from netsim.experiments.leaderboard_tables import ABLATION, OURS, draw, tables_of
from netsim.scenario.loading import load_scenario
from netsim.scenario.schema import Scenario
from netsim.study.folders import claim_folder

# No policy was tuned or trained on this seed.
SEED, REPLICATIONS = 2027, 20
_BASELINES = [
    "exhaustive",
    "exhaustive_broadcast",
    "nr_ssb",
    "hierarchical",
    "tracking",
    "geometric",
    "fingerprint",
    "bandit",
    "situational",
    "aperiodic_rl",
]
# Ours steers off the grid, so it must also beat a baseline that does.
_STEERED = {"kind": "geometric", "off_grid": True, "probes": 0, "period_ms": 20}
_OTHER_STREET = {
    "mobility.lanes_per_direction": 2,
    "mobility.mean_gap_m": 35,
    "buildings.layout": 1,
    "buildings.setback_m": 5,
    "rsus.0.y_m": -9,
    "rsus.0.height_m": 6,
}


class Case(NamedTuple):
    name: str
    scenario: Scenario
    is_main: bool = False


def checkout_city() -> Path | None:
    """The Erlangen scenario, if this is a checkout with the outside data beside it."""
    file = Path(__file__).parents[2] / "tests" / "reference" / "erlangen.yaml"
    try:
        load_scenario(file)
    except InputError:
        return None
    return file


def cases(city: Path | None) -> Iterator[Case]:
    """The three main cases and the stress cases, with `city` among those if given."""
    for name in ("urban_canyon", "highway", "nr_corridor"):
        yield Case(name, load_scenario(name), is_main=True)
    if city is not None:
        yield Case(city.stem, load_scenario(city))
    demo = load_scenario("urban_canyon")
    yield Case("position_error_3_m", load_scenario(demo, {"positions.error_m": 3}))
    yield Case("half_connected", load_scenario(demo, {"positions.connected_pct": 50}))
    yield Case("none_connected", load_scenario(demo, {"positions.connected_pct": 0}))
    trained_on = demo.model_dump(mode="json", include={"mobility", "buildings", "rsus"})
    yield Case(
        "untrained_street", load_scenario(demo, _OTHER_STREET | {"training.overrides": trained_on})
    )


def _entries(case: Case) -> dict[str, Any]:
    """Each policy with the settings that the case's scenario gives it, or else its defaults."""
    listed = case.scenario.model_dump(mode="json")["policies"]
    entries = {name: listed.get(name, {"kind": name}) for name in (*_BASELINES, OURS)}
    entries["geometric_steered"] = listed.get("geometric_steered", _STEERED)
    if case.is_main:
        entries |= {f"{OURS}_without_{part}": entries[OURS] | {part: False} for part in ABLATION}
    return entries


def reproduce(
    out: Path | None,
    city: Path | None = None,
    quick: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> tuple[Path, dict[str, pd.DataFrame]]:
    """Write the tables and the figure to a new folder. Returns it, and the tables."""
    chosen, runs = list(cases(city)), []
    folder = claim_folder(out, "leaderboard")
    for case in chosen:
        overrides: dict[str, Any] = {"policies": _entries(case), "output.sample_ms": None}
        if quick:
            overrides |= {"duration_s": 1, "training.episodes": 1, "training.duration_s": 4}

        def show(task: str, done: float, total: float, name: str = case.name) -> None:
            progress(f"{name}: {task}", done, total)

        results = api.run(
            case.scenario,
            overrides=overrides,
            seed=SEED,
            replications=2 if quick else REPLICATIONS,
            jobs=jobs,
            progress=show,
        )
        runs.append(results.runs.assign(case=case.name))
        write_csv(folder / "runs.csv", pd.concat(runs, ignore_index=True))
    tables = tables_of(pd.concat(runs, ignore_index=True))
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table.round(3))
    draw(tables["leaderboard"], folder / "leaderboard")
    return folder, tables
