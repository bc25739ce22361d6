"""`netsim reproduce leaderboard`: every policy on every case, and what each part of ours gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from netsim import api
from netsim.base.errors import InputError
from netsim.base.progress import Progress, silent
from netsim.experiments.leaderboard import tables
from netsim.experiments.leaderboard.tables import ABLATION, IDEAL_STEERED, OURS, STEERED, without
from netsim.io.csv_out import write_csv
from netsim.network.setup import IDEAL_BEAM
from netsim.scenario.loading import load_scenario
from netsim.scenario.schema import Scenario
from netsim.study.results.folders import claim_folder
from netsim.study.runner import Study

SEED = 2027  # no policy was tuned or trained on it
REPLICATIONS = 20
_BASELINES = (
    "exhaustive", "exhaustive_broadcast", "nr_ssb", "hierarchical", "tracking", "geometric",
    "fingerprint", "bandit", "situational", "aperiodic_rl",
)  # fmt: skip
# Ours steers off the grid, so it also meets a baseline and a bound that do.
_STEERED_ENTRY = {"kind": "geometric", "off_grid": True, "probes": 0, "period_ms": 25}
_STEERED_LOSS_DB = {"highway": 15, "nr_corridor": 3}  # tuned; 2 in the street
_STEERED_BOUND = {
    "rsu_antenna.oversampling": 4,
    "vehicle_antenna.oversampling": 4,
    "policies": {"fixed": {"level": 1, "interval_ms": 1e6}},  # a scenario needs one
    "bounds": [IDEAL_BEAM],
}
OTHER_STREET = {
    "mobility.lanes_per_direction": 2,
    "mobility.mean_gap_m": 35,
    "buildings.layout": 1,
    "buildings.setback_m": 5,
    "rsus.0.y_m": -9,
    "rsus.0.height_m": 6,
}
_QUICK = {"duration_s": 1, "replications": 2, "training.episodes": 1, "training.duration_s": 4}
_RUN_COLUMNS = [
    "policy",
    "replication",
    "batch",
    "served_s",
    "throughput_mbps",
    "overhead_pct",
    "outage_pct",
]


class Case(NamedTuple):
    name: str
    scenario: Scenario
    is_main: bool = False  # also has the ablation and the steered bound
    replications: int = REPLICATIONS


def checkout_city() -> Path | None:
    """The Erlangen scenario, if this is a checkout with the outside data beside it."""
    file = Path(__file__).parents[3] / "tests" / "reference" / "erlangen.yaml"
    try:
        load_scenario(file)
    except InputError:
        return None
    return file


def cases(city: Path | None) -> Iterator[Case]:
    """The three main cases and the stress cases, with `city` among those if given."""
    street = load_scenario("urban_canyon", {"duration_s": 10})
    yield Case("urban_canyon", street, is_main=True)
    for name in "highway", "nr_corridor":
        yield Case(name, load_scenario(name), is_main=True)
    if city is not None:
        scenario = load_scenario(city)  # it knows how many stretches its recording holds
        yield Case(city.stem, scenario, replications=scenario.replications)
    trained_on = street.model_dump(mode="json", include={"mobility", "buildings", "rsus"})
    stresses: dict[str, dict[str, Any]] = {
        "position_error_3_m": {"positions.error_m": 3},
        "half_connected": {"positions.connected_pct": 50},
        "none_connected": {"positions.connected_pct": 0},
        "untrained_street": OTHER_STREET | {"training.overrides": trained_on},
    }
    for name, changes in stresses.items():
        yield Case(name, load_scenario(street, changes))


def _with_all_policies(case: Case, quick: bool) -> Scenario:
    """Each policy has the settings that the case's scenario gives it, or else its defaults."""
    steered = _STEERED_ENTRY | {"loss_db": _STEERED_LOSS_DB.get(case.name, 2)}
    listed = {STEERED: steered} | case.scenario.model_dump(mode="json")["policies"]
    entries = {name: listed.get(name, {"kind": name}) for name in (*_BASELINES, STEERED, OURS)}
    if case.is_main or not case.scenario.positions.connected_pct:  # where the fallbacks matter
        entries |= {without(part): entries[OURS] | {part: False} for part in ABLATION}
    values = {"policies": entries, "seed": SEED, "replications": case.replications}
    return load_scenario(
        case.scenario, values | {"output.sample_ms": None} | (_QUICK if quick else {})
    )


def _runs(case: Case, scenario: Scenario, jobs: int | None, progress: Progress) -> pd.DataFrame:
    def run(title: str, overrides: dict[str, Any]) -> pd.DataFrame:
        def show(task: str, done: float, total: float) -> None:
            progress(f"{title}: {task}", done, total)

        return api.run(scenario, overrides=overrides, jobs=jobs, progress=show).runs.filter(
            _RUN_COLUMNS
        )

    runs = run(case.name, {})
    if case.is_main:
        bound = run(f"{case.name}, {IDEAL_STEERED}", _STEERED_BOUND)
        runs = pd.concat([runs, bound[bound["policy"] == IDEAL_BEAM].assign(policy=IDEAL_STEERED)])
    return runs.assign(case=case.name).filter(["case", *_RUN_COLUMNS])


def reproduce(
    out: Path | None,
    city: Path | None = None,
    quick: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> tuple[Path, dict[str, pd.DataFrame]]:
    """Write the tables and the figure to a new folder. Returns it, and the tables."""
    prepared = [(case, _with_all_policies(case, quick)) for case in cases(city)]
    for _, scenario in prepared:
        Study(scenario)  # refuses a bad case before the others have run
    folder, parts = claim_folder(out, "leaderboard"), []
    for case, scenario in prepared:
        parts.append(_runs(case, scenario, jobs, progress))
        write_csv(folder / "runs.csv", runs := pd.concat(parts, ignore_index=True))
    found = tables.leaderboard_tables(runs)
    for name, table in found.items():
        write_csv(folder / f"{name}.csv", table.round(3))
    tables.draw(found["leaderboard"], folder / "leaderboard")
    return folder, found
