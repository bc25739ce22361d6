"""What a study would do, in a few lines for people."""

from collections import Counter
from collections.abc import Iterator

from netsim.base.phrases import counted
from netsim.scenario.checks import first_world
from netsim.scenario.model import ScenarioModel
from netsim.scenario.schema import POINT_NAME
from netsim.scenario.workload import load_of
from netsim.study.runner import Study
from netsim.world.mobility.recorded import Recorded

_CONTROL = {"nr": "NR's procedures", "wigig": "802.11ad's control PHY", "ideal": "ideal"}


def outline(study: Study) -> Iterator[tuple[str, str]]:
    """(topic, text) rows. The world is that of the first replication of the first sweep point."""
    scenario = study.points[0].scenario
    built = ScenarioModel(scenario)
    world, mobility = first_world(built), scenario.mobility
    if scenario.description:
        yield "scenario", scenario.description
    runs = f"{counted(scenario.replications, 'replication')} of {scenario.duration_s:g} s"
    if keys := [key for key in study.points[0].keys if key != POINT_NAME]:
        runs += f" at each of {counted(len(study.points), 'point')} of {', '.join(keys)}"
    yield "runs", f"{runs}, {scenario.mode}"
    if POINT_NAME in study.points[0].keys:
        yield "points", ", ".join(point.keys[POINT_NAME] for point in study.points)

    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(world.tracks.kinds).most_common())
    load = load_of(world, scenario.duration_s)
    yield "traffic", f"{mobility.kind}: {kinds}; about {load.links:.1f} links at a time"
    if isinstance(mobility, Recorded) and (frame := mobility.projection()):
        source = "longitude and latitude projected to" if mobility.is_lonlat else "metres in"
        yield "frame", f"{source} {frame.crs}"
    yield "map", f"{counted(len(world.sites), 'RSU')}, {counted(len(world.buildings), 'building')}"
    codebook = built.deployment.codebook
    beams = f"{len(codebook.rsu.beams())} x {len(codebook.vehicle.beams())} narrow beams"
    yield "radio", f"{scenario.channel.kind} at {scenario.radio.carrier_ghz:g} GHz, {beams}"
    frame_name = f", {scenario.protocol.tdd}" if scenario.protocol.tdd else ""
    harq = "with" if built.deployment.coding else "without"
    yield "control", f"{_CONTROL[built.deployment.control]}{frame_name}; data {harq} HARQ"
    yield "flows", ", ".join(f"{flow.kind} {flow.direction}" for flow in scenario.flows)
    metric, goal = scenario.ranked_on
    yield "ranking", f"{'highest' if goal == 'max' else 'lowest'} {metric}"

    for number, (label, entry) in enumerate(scenario.policies.items()):
        notes = [] if entry.kind == label else [entry.kind]
        notes += _preparation(study, label)
        yield "policies" * (number == 0), ": ".join(filter(None, [label, "; ".join(notes)]))
    if scenario.bounds:
        yield "bounds", ", ".join(scenario.bounds)
    for notice in study.notices.sentences:
        yield "notice", notice


def _preparation(study: Study, label: str) -> Iterator[str]:
    entry = study.points[0].scenario.policies[label]
    if entry.model:
        yield f"uses the model {entry.model}"
    if entry.tune:
        yield f"{' and '.join(entry.tune)} tuned first, unless that is cached"
    trainings = {t.key: t for plan in study.plans if (t := plan.trainings.get(label))}.values()
    uncached = [plan for plan in trainings if not study.manifest.can_reuse(plan.file)]
    for plan in uncached:
        if isinstance(plan.scenario.mobility, Recorded):
            first_world(ScenarioModel(plan.scenario))  # refuses a damaged or short training trace
    if trainings and entry.tune:
        yield "trains for each candidate"
    elif uncached:
        total_s = sum(plan.episodes * plan.scenario.duration_s for plan in uncached)
        yield f"needs training: {counted(len(uncached), 'model')}, {total_s:g} simulated s"
    elif trainings:
        yield "its trained model is cached"
