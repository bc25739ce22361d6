"""A plan beside a third more RSUs, evenly spaced: python <this file> PLAN/scenario.yaml.

The rival stands on the kerbs of the streets with most vehicles a metre. Its spacing, and each RSU's
height and facing, are the best by the plan's own estimate on the same training traffic.
"""

import sys
from contextlib import closing

import numpy as np
import shapely
from scipy import stats

import netsim
from netsim.base.progress import silent
from netsim.planning.area_traffic import for_training
from netsim.planning.fitting import Fitter
from netsim.planning.jobs import Traffic, model_of
from netsim.planning.poles import kerb_poles
from netsim.study.executors.local import LocalExecutor

SPACINGS_M, INSTANTS = (60, 90, 120, 160), 32


def busiest_first(poles, survey):
    """The poles' numbers, by the vehicles a metre on the road beside each."""
    roads = [road for road in survey.built.region.road_map.roads if road.length_m > 10]
    lines = shapely.STRtree([shapely.LineString(road.centre_m) for road in roads])
    on_road = lines.nearest(shapely.points(survey.poses["x_m"], survey.poses["y_m"]))
    densities = np.bincount(on_road, minlength=len(roads)) / [road.length_m for road in roads]
    beside = lines.nearest(shapely.points([pole[:2] for pole in poles]))
    return np.argsort(-densities[beside], kind="stable").tolist()


def spaced(order, poles, spacing_m, count):
    kept = []
    for number in order:
        if all(np.hypot(*np.subtract(poles[number][:2], poles[n][:2])) >= spacing_m for n in kept):
            kept.append(number)
    return kept[:count]


def best_facings(chooser, poles):
    options = [np.flatnonzero(chooser.poles == pole) for pole in poles]
    chosen = [int(own[0]) for own in options]
    for place in [*range(len(poles))] * 3:
        gains = chooser.gains(chosen[:place] + chosen[place + 1 :])
        chosen[place] = int(options[place][gains[options[place]].argmax()])
    return chosen


def evenly_spaced(scenario, count):
    traffic = Traffic.of(for_training(scenario))
    built = model_of(*traffic[:2])
    poles = kerb_poles(
        built.region.road_map, scenario.mobility.road_map(), built.deployment.buildings
    )
    with closing(LocalExecutor(None)) as executor:
        fitter = Fitter(traffic, 0, poles, scenario.rsus[0], [5, 8], executor, silent)
        order = busiest_first(poles, fitter.survey(10 * INSTANTS))
        rivals = {spacing_m: spaced(order, poles, spacing_m, count) for spacing_m in SPACINGS_M}
        chooser, _ = fitter.chooser(sorted({n for own in rivals.values() for n in own}), INSTANTS)
    plans = [best_facings(chooser, own) for own in rivals.values()]
    for spacing_m, plan in zip(rivals, plans, strict=True):
        print(
            f"{len(plan)} RSUs {spacing_m} m apart: an estimated {chooser.service_pct(plan):.1f}%"
        )
    best = max(
        rivals, key=lambda spacing_m: chooser.service_pct(plans[SPACINGS_M.index(spacing_m)])
    )
    kept = dict.fromkeys([best, SPACINGS_M[2]])  # and the spacing that equals the imported reach
    return {m: [chooser.sites[option] for option in plans[SPACINGS_M.index(m)]] for m in kept}


if __name__ == "__main__":
    plan = netsim.load_scenario(sys.argv[1], {"bounds": []})
    rivals = evenly_spaced(plan, round(len(plan.rsus) * 4 / 3))
    shares = {}
    for name, sites in (
        {"the plan": plan.rsus} | {f"{m} m apart": s for m, s in rivals.items()}
    ).items():
        runs = netsim.run(plan, overrides={"rsus": [site.model_dump() for site in sites]}).runs
        shares[name] = runs.pivot(index="replication", columns="policy", values="service_pct")
        lead = shares["the plan"] - shares[name]
        half_widths = lead.sem() * stats.t.ppf(0.975, len(lead) - 1)
        for policy in lead:
            print(
                f"{name}, {len(sites)} RSUs, {policy}: {shares[name][policy].mean():.1f}%; "
                f"the plan leads by {lead[policy].mean():.1f} ± {half_widths[policy]:.1f}"
            )
