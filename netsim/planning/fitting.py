"""From poles to a plan: a quick look from all of them, and a closer one from the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netsim.base.errors import InputError
from netsim.base.progress import Progress
from netsim.base.seeds import derive
from netsim.planning.choosing import Chooser
from netsim.planning.jobs import Traffic, outcomes, survey_of
from netsim.planning.poles import Pole
from netsim.planning.service import Links, ServiceModel
from netsim.planning.stand_ins import lent_links
from netsim.planning.survey import Survey
from netsim.study.executors.tasks import Executor, Tick
from netsim.world.sites import Site

MOST_RSUS = 1000
_QUICK_INSTANTS, _QUICK_FACINGS, _FACINGS = 8, 4, 8
_SHORTLISTED, _LEAST_SHORTLIST = 5, 40  # poles for each RSU, and in all
_SITES_PER_TASK = 24
_MOST_TIMES, _MOST_LINKS = 8, 30_000_000  # instants for each traced one, as memory allows


def _hear_from(
    tree: dict[str, Any],
    token: str,
    stretches: list[tuple[int, int]],
    instants: int,
    sites: list[dict[str, Any]],
    facings_deg: list[float],
    tick: Tick,
) -> list[Links]:
    """The links of each site with each facing."""
    survey, found = survey_of(tree, token, stretches, instants), []
    model = ServiceModel(survey.built)
    for number, site in enumerate(sites, 1):
        heard = survey.hear(Site.model_validate(site), facings_deg)
        found += [model.links(heard, facing) for facing in range(len(facings_deg))]
        tick(number / len(sites))
    return found


@dataclass(frozen=True)
class Fitter:
    traffic: Traffic
    training_seed: int
    poles: Sequence[Pole]
    pattern: Site  # gives each RSU its reach, tilt and power
    heights_m: Sequence[float]
    executor: Executor
    progress: Progress

    @property
    def _stretches(self) -> list[tuple[int, int]]:
        seed, count = self.training_seed, self.traffic.tree["replications"]
        return [(derive(seed, "placement", number), number) for number in range(count)]

    def survey(self, instants: int) -> Survey:
        return survey_of(*self.traffic[:2], self._stretches, instants)

    def fit(
        self, count: int | None, least_pct: float | None, instants: int
    ) -> tuple[Chooser, list[int]]:
        """`count` options in the order to build them in, or else the fewest for `least_pct`."""
        wanted = count or MOST_RSUS, least_pct or np.inf
        shortlist = list(range(len(self.poles)))
        if len(self.poles) > max(_LEAST_SHORTLIST, _SHORTLISTED * (count or 0)):
            quick, _ = self.chooser(shortlist, _QUICK_INSTANTS, is_quick=True)
            shortlist = _shortlist(quick, len(quick.grown([], *wanted)))
        chooser, survey = self.chooser(shortlist, instants)
        places_m = np.column_stack([survey.poses["x_m"], survey.poses["y_m"]])
        if count:
            chosen = chooser.best(count, places_m)
        else:
            assert least_pct is not None
            chosen = _fewest(chooser, least_pct, places_m)
        if not chosen:
            raise InputError(
                "no pole gives any vehicle the service; lower area.least_mbps, or check the "
                "poles' places, the first RSU's reach_m and the link budget"
            )
        return chooser, chooser.in_order(chosen)

    def chooser(
        self, poles: Sequence[int], instants: int, is_quick: bool = False
    ) -> tuple[Chooser, Survey]:
        """Trace from some poles. A quick look takes one height, and fewer facings."""
        survey = self.survey(instants)
        if not survey.in_area.any():
            raise InputError(
                "no vehicle of a served kind drives in the area in the training traffic"
            )
        heights_m = self.heights_m[-1:] if is_quick else self.heights_m
        masts = [
            (number, self.pattern.model_copy(update={"x_m": x_m, "y_m": y_m, "height_m": height_m}))
            for number in poles
            for x_m, y_m, own_m, _ in [self.poles[number]]
            for height_m in ([own_m] if own_m else heights_m)
        ]
        count = _QUICK_FACINGS if is_quick else _FACINGS
        facings_deg = (np.arange(count) * 360 / count).tolist()
        sites = [site.model_dump(mode="json") for _, site in masts]
        parts = [sites[at : at + _SITES_PER_TASK] for at in range(0, len(sites), _SITES_PER_TASK)]
        tasks = [
            self.traffic.task(_hear_from, self._stretches, instants, p, facings_deg) for p in parts
        ]
        title = f"Tracing from {'all' if is_quick else 'the best'} {len(poles):,} poles"
        links = [
            one for part in outcomes(self.executor, tasks, self.progress, title) for one in part
        ]
        options = [
            site.model_copy(update={"azimuth_deg": facing_deg})
            for _, site in masts
            for facing_deg in facings_deg
        ]
        numbers = [number for number, _ in masts for _ in facings_deg]
        times = min(_MOST_TIMES, _MOST_LINKS // max(sum(len(one.samples) for one in links), 1))
        if times > 1:
            traced, survey = survey.poses, self.survey(times * instants)
            links = lent_links(links, traced, survey.poses)
        return Chooser(options, numbers, links, survey.instants, survey.in_area), survey


def _shortlist(chooser: Chooser, count: int) -> list[int]:
    """The poles of a rough plan that is a third larger, and the best stand-ins for each."""
    chosen = chooser.swapped(chooser.grown([], count + count // 3 + 1))
    ranks = []
    for place in range(len(chosen)):
        order = np.argsort(chooser.gains(chosen[:place] + chosen[place + 1 :]), kind="stable")
        ranks.append(list(dict.fromkeys(chooser.poles[order[::-1]].tolist())))
    kept: dict[int, None] = dict.fromkeys(chooser.poles[chosen].tolist())
    size = min(max(_LEAST_SHORTLIST, _SHORTLISTED * count), len(set(chooser.poles)))
    while ranks and len(kept) < size:
        for rank in ranks:
            kept |= dict.fromkeys([pole for pole in rank if pole not in kept][:1])
    return sorted(kept) or sorted(set(chooser.poles.tolist()))[:_LEAST_SHORTLIST]


def _fewest(chooser: Chooser, least_pct: float, places_m: np.ndarray) -> list[int]:
    chosen = chooser.swapped(chooser.grown([], MOST_RSUS, least_pct))
    chosen = chooser.grown(chosen, MOST_RSUS, least_pct)
    if chosen and (most_pct := chooser.service_pct(chosen)) < least_pct:
        raise InputError(
            f"the target of {least_pct:g}% is out of reach: {len(chosen)} RSUs give about "
            f"{most_pct:.1f}%, and no other pole adds to that. Lower the target or "
            "area.least_mbps, raise the first RSU's reach_m, or offer more poles"
        )
    while len(chosen) > 1:
        fewer = chooser.swapped(chooser.in_order(chosen)[:-1])
        if chooser.service_pct(fewer) < least_pct:
            fewer = chooser.best(len(fewer), places_m)
        if chooser.service_pct(fewer) < least_pct:
            break
        chosen = fewer
    return chosen
