"""`netsim coverage`: what a vehicle would get on each spot of the streets, in the real traffic."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsim.base.progress import Progress
from netsim.planning.area_traffic import GENERATED_STRETCHES, STRETCH_S, lasting
from netsim.planning.jobs import Traffic, model_of, outcomes, survey_of
from netsim.planning.service import Cells, ServiceModel
from netsim.planning.spots import Spots, imagined_vehicles
from netsim.planning.survey import Receivers
from netsim.radio.paths import Sight
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.scenario.schema import Scenario
from netsim.study.executors.tasks import Executor, Tick
from netsim.world.mobility.recorded import Recorded

_OF_A_TRACE = 4  # the least number of stretches
_NO_PATH_DB = -100


class Looks(NamedTuple):
    """By instant and spot, and then two counts of the real vehicles in the area."""

    snr_db: np.ndarray  # of the best RSU; −inf if none has a path; NaN if the spot was taken
    rsus: np.ndarray  # the one that it would join, or −1
    is_served: np.ndarray
    sights: pd.DataFrame  # by spot and RSU in reach: looks in all, and with each kind of Sight
    served: int
    samples: int


class Coverage(NamedTuple):
    built: ScenarioModel
    spots: Spots
    table: pd.DataFrame  # a row for each spot
    service_pct: float  # of the real vehicles


def _look(
    tree: dict[str, Any],
    token: str,
    seed: int,
    stretch: int,
    instants: int,
    places: np.ndarray,
    tick: Tick,
) -> Looks:
    """At one stretch of the traffic. `places` are the spots' centres and runs."""
    survey = survey_of(tree, token, [(seed, stretch)], instants)
    imagined, sites = imagined_vehicles(survey, *places), survey.built.scenario.rsus
    shape, real, model = (
        (instants, places.shape[1]),
        len(survey.instants),
        ServiceModel(survey.built),
    )
    snr_db, receivers = np.full(shape, np.nan, np.float32), []
    for instant, (snapshot, own) in enumerate(zip(survey.snapshots, imagined, strict=True)):
        snr_db[instant, -1 - own.numbers] = -np.inf
        numbered = own._replace(numbers=real + instant * shape[1] - 1 - own.numbers)
        receivers.append(
            Receivers(*map(np.concatenate, zip(snapshot.samples, numbered, strict=True)))
        )
    links, sights = [], []
    for rsu, site in enumerate(sites):
        heard = survey.hear(site, [site.azimuth_deg], receivers)
        links.append(model.links(heard))
        is_spot = heard.numbers >= real
        looks, levels_db = heard.numbers[is_spot] - real, heard.snr_db[0, is_spot]
        np.fmax.at(snr_db.ravel(), looks, np.where(levels_db > _NO_PATH_DB, levels_db, -np.inf))
        sight = pd.DataFrame({"spot": looks % shape[1], "rsu": rsu, "sight": heard.sight[is_spot]})
        sights.append(sight.value_counts())
        tick((rsu + 1) / len(sites))
    when = np.append(survey.instants, np.arange(instants).repeat(shape[1]))
    is_real = np.arange(len(when)) < real
    cells = Cells.of(links, when, np.append(survey.in_area, ~is_real[real:]), is_real)
    is_served = cells.is_served(when, more=~is_real)
    return Looks(
        snr_db,
        cells.rsus[real:].reshape(shape).astype(np.int16),
        is_served[real:].reshape(shape),
        pd.concat(sights).rename("looks").reset_index(),
        int(is_served[:real].sum()),
        int(survey.in_area.sum()),
    )


def survey_streets(
    scenario: Scenario, instants: int, executor: Executor, progress: Progress
) -> Coverage:
    """Look at about so many instants of the traffic that the replications play, and later."""
    least = _OF_A_TRACE if isinstance(scenario.mobility, Recorded) else GENERATED_STRETCHES
    count = min(max(least, scenario.replications), instants)
    traffic, each = Traffic.of(lasting(scenario, STRETCH_S, count)), -(-instants // count)
    built, seeds = model_of(*traffic[:2]), [run_seed(scenario, n) for n in range(count)]
    if built.region.road_map is not None:
        spots = Spots.of_roads(built.region)
    else:
        surveys = (survey_of(*traffic[:2], [(seed, n)], each) for n, seed in enumerate(seeds))
        spots = Spots.of_traffic(np.concatenate([one.poses[one.in_area] for one in surveys]))
    places = np.array(spots[:2])
    tasks = [traffic.task(_look, seed, n, each, places) for n, seed in enumerate(seeds)]
    parts: list[Looks] = outcomes(executor, tasks, progress, "Tracing the streets")
    samples = sum(part.samples for part in parts)
    service_pct = 100 * sum(part.served for part in parts) / samples if samples else np.nan
    return Coverage(built, spots, _table(spots, parts), service_pct)


def _table(spots: Spots, parts: list[Looks]) -> pd.DataFrame:
    snr_db, rsus, is_served = (np.vstack([part[n] for part in parts]) for n in range(3))
    looks = (~np.isnan(snr_db)).sum(axis=0)
    # The lower median, as half of a spot's looks may have no path.
    median_db = np.take_along_axis(np.sort(snr_db, axis=0), (looks[None] - 1) // 2, 0)[0]
    instants, joined = np.nonzero(rsus >= 0)
    votes = pd.DataFrame({"spot": joined, "rsu": rsus[instants, joined]}).value_counts(sort=False)
    votes = votes.sort_values(ascending=False, kind="stable").reset_index()
    usual = votes.drop_duplicates("spot")[["spot", "rsu"]]
    sights = pd.concat(part.sights for part in parts).merge(usual)
    counts = sights.pivot_table("looks", "spot", "sight", "sum", 0).reindex(
        index=range(len(looks)), columns=list(Sight), fill_value=0
    )
    unwalled = counts[Sight.CLEAR] + counts[Sight.VEHICLE]
    return pd.DataFrame(
        {
            "road": spots.roads,
            "x_m": spots.centres_m.real.round(2),
            "y_m": spots.centres_m.imag.round(2),
            "best_snr_db": np.where(np.isfinite(median_db), median_db, np.nan)
            .astype(float)
            .round(1),
            "rsu": usual.set_index("spot")["rsu"].astype("Int64").reindex(range(len(looks))),
            "in_sight": unwalled > 0,
            "blocked_pct": (100 * counts[Sight.VEHICLE] / unwalled).round(1),
            "service_pct": (100 * is_served.sum(axis=0) / np.where(looks, looks, np.nan)).round(1),
            "looks": looks,
        }
    )
