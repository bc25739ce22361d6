"""Running SUMO for the traces that a scenario is judged and trained on."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.seeds import derive, stream
from netsim.io.xml_elements import elements
from netsim.planning import sumo
from netsim.planning.demand import Demand
from netsim.world.sumo_net import SumoNet

STEP_S = 0.5
WARMUP_S = 200
TRAINING_S = 300
_MOST_SAMPLES = 1_500_000  # so that a whole trace can be held in memory
_LEAST_S = 10
# Each run of SUMO has jams of its own, so a plan is fitted on many short ones.
_PLACING_S, _MOST_PLACING, _LEAST_PLACING, _PLACING_VEHICLES = 60, 16, 4, 12_000
_PROBE_S, _MOST_SPAN_S = 900, 600
_GENERATED = {
    "step-length": STEP_S,
    "max-depart-delay": 3,
    "lanechange.duration": 2,
    "ignore-route-errors": True,
    # On fixed routes a constant fleet gathers at the bottlenecks, and never settles.
    "device.rerouting.probability": 1,
    "device.rerouting.period": 30,
    "device.rerouting.pre-period": 0,
    "device.rerouting.adaptation-steps": 30,
    "device.rerouting.adaptation-interval": 2,
    "time-to-impatience": 30,
    # Vehicles that block each other for good leave, and never jump.
    "time-to-teleport": 100,
    "time-to-teleport.remove": True,
    "ignore-junction-blocker": 30,
    "collision.action": "remove",
}


class Take(NamedTuple):
    """One run of SUMO, and the part of it that is recorded."""

    name: str
    from_s: float
    length_s: float
    options: Mapping[str, object]

    @property
    def file(self) -> str:
        return f"{self.name}.fcd.xml.gz"


def _names(replications: int) -> list[str]:
    return ["training", *(f"judging-{n + 1}" for n in range(replications))]


def _fitting_s(wanted_s: float, vehicles: float) -> float:
    return min(wanted_s, int(_MOST_SAMPLES * STEP_S / vehicles))


def generated_takes(
    net: SumoNet, work: Path, vehicles: int, replications: int, judged_s: float, seed: int
) -> Iterator[Take]:
    """Training, each replication, and then those for placement, all with trips of their own."""
    demand, runs = (
        Demand(net),
        np.clip(_PLACING_VEHICLES // vehicles, _LEAST_PLACING, _MOST_PLACING),
    )
    lengths_s = dict.fromkeys(_names(replications), judged_s) | {"training": TRAINING_S}
    for name, wanted_s in (
        lengths_s | {f"placing-{n + 1}": _PLACING_S for n in range(runs)}
    ).items():
        length_s = _fitting_s(wanted_s, vehicles)
        routes = f"{name}.rou.xml"
        demand.write(work / routes, stream(seed, "trips", name), vehicles, WARMUP_S + length_s)
        own = {"route-files": routes, "max-num-vehicles": vehicles}
        yield Take(name, WARMUP_S, length_s, {**_GENERATED, **own})


def configured_takes(
    options: Mapping[str, object],
    departs: list[str],
    work: Path,
    replications: int,
    judged_s: float,
) -> list[Take]:
    """Separate stretches of a configuration's busy time, soon after the first of its `departs`.

    Its vehicles and routes are the same under every seed, so the same stretch would be no new
    traffic.
    """
    begin_s, end_s = _seconds(options.get("begin", 0)), _seconds(options.get("end", -1))
    begin_s = max(begin_s, min(map(_seconds, departs), default=0))
    end_s = min(end_s if end_s >= 0 else np.inf, begin_s + _PROBE_S)
    sumo.run("sumo", work, {**options, "end": end_s, "summary-output": "probe.xml"})
    times_s, running = _summary(work / "probe.xml", "running")
    if not running.any():
        raise InputError(
            f"no vehicle drives from {begin_s:g} to {end_s:g} s; set the configuration's `begin`, "
            "or give --density for random trips"
        )
    from_s, to_s = np.ceil(times_s[running >= 0.5 * running.max()][[0, -1]])
    span_s = min(to_s - from_s, _MOST_SPAN_S)
    training_s = _fitting_s(min(TRAINING_S, int(0.4 * span_s)), running.max())
    each_s = int((span_s - training_s) / replications)
    if min(each_s, training_s) < _LEAST_S:
        raise InputError(
            f"the configuration's traffic lasts {span_s:g} s, too short for training and "
            f"{replications} replications; lower --replications, or give --density for random trips"
        )
    judged_s = _fitting_s(min(judged_s, each_s), running.max())
    first_s = from_s + training_s + (each_s - judged_s) // 2
    starts_s = [first_s + n * each_s for n in range(replications)]
    spans_s = [(from_s, training_s), *((start_s, judged_s) for start_s in starts_s)]
    return [
        Take(name, float(start_s), length_s, options)
        for name, (start_s, length_s) in zip(_names(replications), spans_s, strict=True)
    ]


def record(take: Take, work: Path, common: Mapping[str, object], seed: int) -> int:
    """Write a take's file. Returns how often SUMO took a stuck or crashed vehicle off its lane."""
    step_s = _seconds(take.options.get("step-length", 1))
    output = {
        "seed": derive(seed, "sumo", take.name) % 2**31,
        "end": take.from_s + take.length_s,
        "fcd-output": take.file,
        "fcd-output.attributes": "x,y,angle,speed,type",
        "device.fcd.begin": take.from_s,
        "device.fcd.period": f"{step_s * max(int(STEP_S / step_s + 1e-9), 1):.3f}",
        "summary-output": f"{take.name}.summary.xml",
    }
    sumo.run("sumo", work, {**take.options, **common, **output})
    times_s, teleports = _summary(work / f"{take.name}.summary.xml", "teleports")
    return int(teleports[-1] - teleports[times_s < take.from_s].max(initial=0))


def _summary(file: Path, column: str) -> np.ndarray:
    parts = elements(file, {"step"}, ("time", column))
    return np.hstack([np.empty((2, 0)), *([r.numbers("time"), r.numbers(column)] for r in parts)])


def _seconds(given: object) -> float:
    """SUMO also takes times as [day:]hour:minute:second."""
    try:
        parts = [float(part) for part in str(given).split(":")[::-1]]
        return float(np.dot(parts, [1, 60, 3600, 86_400][: len(parts)]))
    except ValueError:
        raise InputError(f"the configuration has '{str(given)[:40]}' for a time") from None
