"""`netsim.coverage` and `netsim.place`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from netsim import api
from netsim.base.errors import InputError
from netsim.base.frames import as_file
from netsim.base.phrases import counted
from netsim.base.progress import Progress, shown
from netsim.base.provenance.session import is_session_only
from netsim.base.settings import check_whole
from netsim.io.csv_out import write_csv
from netsim.planning import jobs as surveys
from netsim.planning.coverage import survey_streets
from netsim.planning.fitting import MOST_RSUS
from netsim.planning.maps import coverage_maps, growth_figure, write_geojson
from netsim.planning.placing import Wish, find_sites
from netsim.report.style import save
from netsim.scenario import yaml_tree
from netsim.scenario.editing import changed
from netsim.scenario.loading import Source, load_scenario, locate
from netsim.scenario.schema import Scenario
from netsim.study.executors.local import LocalExecutor
from netsim.study.executors.tasks import Executor
from netsim.study.results.earlier import making_room
from netsim.study.results.folders import claim_folder
from netsim.study.results.tables import Results
from netsim.study.reuse.digests import texts_in

MOST_INSTANTS = 2000
HEIGHTS_M = 5.0, 8.0
_NO_SWEEP = "The sweep is left out: each of its keys has the scenario's own value."


@dataclass(frozen=True)
class CoverageMap:
    """What `netsim.coverage` returns."""

    spots: pd.DataFrame  # a row for each piece of lane
    service_pct: float  # the estimated share of the area's vehicle-seconds that get the service
    figures: dict[str, Figure]  # by the names of their files
    summary: list[str]
    folder: Path | None


@dataclass(frozen=True)
class Plan:
    """What `netsim.place` returns."""

    scenario: Scenario  # with the new RSUs
    sites: pd.DataFrame  # in the order to build them in
    growth: pd.DataFrame  # the estimate by number of RSUs
    estimate_pct: float
    results: Results | None  # of the timeline, on other traffic
    figure: Figure
    summary: list[str]
    folder: Path | None


def coverage(
    scenario: Source,
    out: str | Path | None = None,
    *,
    instants: int = 60,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    name: str | None = None,
    progress: Progress | bool = False,
    rerun: bool = True,
) -> CoverageMap:
    """Map the service area: best SNR, serving RSU, blockage, and the time that the service is met.

    It rests on so many `instants` of the traffic. Files go to `out`, or results/`name`, if given.
    """
    loaded = _loaded(scenario, overrides, instants)
    with _folder(out, name, rerun, "coverage.geojson") as folder, shown(progress) as bars:
        with _executor(loaded, jobs, cluster, bars) as executor:
            found = survey_streets(loaded, instants, executor, bars)
        table, figures = found.table, coverage_maps(found)
        summary = [
            f"An RSU can be joined on {table['rsu'].notna().mean():.0%} of the area's lanes.",
            "No served vehicle was in it at these instants."
            if pd.isna(found.service_pct)
            else f"About {found.service_pct:.0f}% of its vehicle-seconds would get "
            f"{loaded.service_area.least_mbps:g} Mbit/s on the downlink, with full buffers.",
            *[_NO_SWEEP] * bool(loaded.sweep),
        ]
        if folder:
            for stem, figure in figures.items():
                save(figure, folder / stem)
            write_csv(folder / "coverage.csv", table)
            write_geojson(found, folder / "coverage.geojson")
    return CoverageMap(table, found.service_pct, figures, summary, folder)


def place(
    scenario: Source,
    out: str | Path | None = None,
    *,
    rsus: int | None = None,
    target_pct: float | None = None,
    poles: str | Path | pd.DataFrame | None = None,
    heights_m: Sequence[float] = HEIGHTS_M,
    instants: int = 32,
    confirm: bool = True,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    name: str | None = None,
    progress: Progress | bool = False,
    rerun: bool = True,
) -> Plan:
    """Choose the sites, heights and facings of so many `rsus`, or of the fewest for `target_pct`.

    The plan is fitted on the training traffic and, to `confirm` it, run on the scenario's own.
    Files go to `out`, or results/`name`, if given. Raises InputError for an impossible target.
    """
    _check_wish(rsus, target_pct, heights_m)
    loaded = _loaded(scenario, overrides, instants)
    file = None if poles is None else Path(as_file(poles)).expanduser()
    wish = Wish(rsus, target_pct, file, [*map(float, heights_m)], instants)
    with _folder(out, name, rerun, "sites.csv") as folder, shown(progress) as bars:
        with _executor(loaded, jobs, cluster, bars) as executor:
            sites, table, growth, notices = find_sites(loaded, wish, executor, bars)
        own = {"rsus": [site.model_dump(mode="json", exclude_none=True) for site in sites]}
        own |= {} if loaded.area else {"area": {}}  # type: ignore[dict-item]
        planned, least_mbps = changed(loaded, own | {"sweep": {}}), loaded.service_area.least_mbps
        if folder:
            base = None if overrides or loaded.sweep else scenario
            yaml_tree.write(folder / "scenario.yaml", _tree(base, planned, own, folder))
            write_csv(folder / "sites.csv", table)
            write_csv(folder / "growth.csv", growth)
        results, where = None, folder and folder / "timeline"
        try:
            if confirm:
                results = api.run(planned, where, jobs=jobs, cluster=cluster, progress=bars)
        except InputError as error:
            kept = f"is in {folder}" if folder else "was found"
            if folder:
                save(growth_figure(growth, least_mbps, None), folder / "growth")
            raise InputError(f"the plan {kept}, but the timeline cannot run it: {error}") from None
        found = None if results is None else results.summary
        figure = growth_figure(growth, least_mbps, found)
        estimate_pct = float(growth["estimate_pct"][len(sites)])
        if folder:
            save(figure, folder / "growth")
    summary = [
        f"{counted(len(sites), 'RSU')}: an estimated {estimate_pct:.1f}% of the area's "
        f"vehicle-seconds get {least_mbps:g} Mbit/s, in the training traffic.",
        *notices,
        *[_NO_SWEEP] * bool(loaded.sweep),
        *([] if results is None else _confirmation(results, list(planned.policies), target_pct)),
    ]
    return Plan(planned, table, growth, estimate_pct, results, figure, summary, folder)


def _loaded(scenario: Source, overrides: Mapping[str, Any] | None, instants: int) -> Scenario:
    check_whole(1, instants=instants)
    if instants > MOST_INSTANTS:
        raise InputError(f"instants may be at most {MOST_INSTANTS:,}")
    return load_scenario(scenario, overrides)


def _check_wish(rsus: int | None, target_pct: float | None, heights_m: Sequence[float]) -> None:
    if (rsus is None) == (target_pct is None):
        raise InputError("give either --rsus, or --target-pct for the fewest that reach it")
    check_whole(1, rsus=rsus)
    if (rsus or 0) > MOST_RSUS:
        raise InputError(f"a plan has at most {MOST_RSUS:,} RSUs")
    if target_pct is not None and not (isinstance(target_pct, Real) and 0 < target_pct <= 100):
        raise InputError(f"the target is a percentage above 0 and up to 100, not {target_pct!r}")
    given = list(heights_m) if isinstance(heights_m, Iterable) else []
    if not 0 < len(given) <= 8 or not all(isinstance(m, Real) and 0 < m <= 200 for m in given):
        raise InputError("give a list of 1 to 8 heights, each above 0 and up to 200 m")


def _confirmation(results: Results, policies: list[str], target_pct: float | None) -> Iterator[str]:
    rows = results.summary.set_index("policy")
    yield "In the timeline, on other traffic:"
    for label, row in rows.iterrows():
        spread = "" if pd.isna(row["service_ci95_pct"]) else f" ± {row['service_ci95_pct']:.1f}"
        yield f"  {label}: {row['service_pct']:.1f}{spread}%"
    if target_pct and policies and rows.loc[policies, "service_pct"].max() < target_pct:
        yield f"No policy reaches the target of {target_pct:g}% there; ask for a higher one."


def _tree(base: Source | None, planned: Scenario, own: dict[str, Any], folder: Path) -> Any:
    """Only what is new, where it can extend a file. Otherwise every key."""
    if not isinstance(base, str | Path):
        return planned.model_dump(mode="json")
    is_file = os.path.isfile(os.path.expanduser(base))
    name = Path(os.path.relpath(locate(base).resolve(), folder.resolve())).as_posix()
    return {"extends": name if is_file else str(base)} | own


@contextmanager
def _folder(out: str | Path | None, name: str | None, rerun: bool, mark: str) -> Iterator[Any]:
    """A new or empty folder, or None. One that was made and stayed empty is removed again."""
    folder = None if out is None else Path(out).expanduser()
    with making_room(folder, rerun, mark):
        is_new = not (folder and folder.exists())
        folder = claim_folder(folder, name or "") if folder or name else None
        try:
            yield folder
        finally:
            if folder and is_new and not any(folder.iterdir()):
                folder.rmdir()


@contextmanager
def _executor(
    scenario: Scenario, jobs: int | None, cluster: str | None, progress: Progress
) -> Iterator[Executor]:
    check_whole(1, jobs=jobs)
    texts = texts_in(scenario.model_dump(mode="json", exclude={"policies", "metrics"}))
    is_here_only = any(is_session_only(text.partition(":")[0]) for text in texts if ":" in text)
    if cluster and is_here_only:
        raise InputError("for a cluster, put your class in a file and name it as file.py:Class")
    local = LocalExecutor(1 if is_here_only else jobs) if cluster is None else None
    try:
        with closing(local or api.cluster_executor(str(cluster), jobs, progress)) as executor:
            yield executor
    finally:
        surveys.forget()
