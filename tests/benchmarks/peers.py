"""netsim beside ns-3 and Sionna RT, where those and the outside programs are installed."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import SHARED, cpu_s, netsim, show

from netsim import InputError, load_scenario
from netsim.radio.block import ChannelSampler
from netsim.radio.channels.ray_traced import RayTraced
from netsim.radio.materials import permittivity
from netsim.radio.tracer.tracing import Surfaces, Tracer
from netsim.scenario.model import ScenarioModel, run_seed
from netsim.study.replication import build_simulation
from netsim.world.buildings.base import Building
from netsim.world.sites import World
from netsim.world.tracks import POSE

sys.path.append(str(Path(__file__).parents[1] / "reference"))
from trace_cases import footprint

_NS3_LIBRARIES = "spectrum", "propagation", "antenna", "mobility", "network", "core"
_STREET = (
    "import dataclasses, json, time_sionna\n"
    "print(json.dumps([dataclasses.asdict(box) for box in time_sionna.timing_street()]))"
)


def _output(*command, **options):
    """What a peer prints, or None if it cannot run here."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def ns3():
    """`bench_street`, per simulated second, start-up aside."""

    def through_cli_s(duration_s):
        arguments = (
            "run",
            "bench_street",
            "--jobs",
            1,
            "--seed",
            77,
            "--set",
            f"duration_s={duration_s}",
        )
        return cpu_s(lambda: netsim(*arguments), 3)

    def timeline_s(*bounds):
        values = {"duration_s": 30, "seed": 77, "bounds": bounds}
        built = ScenarioModel(load_scenario("bench_street", values))
        return cpu_s(lambda: build_simulation(built, 0, {}).run(), 3) / 30

    ours_s = {
        "the timeline": timeline_s(),
        "the timeline with both bounds added": timeline_s("oracle", "ideal_beam"),
        "netsim run, with all its output": (through_cli_s(120) - through_cli_s(20)) / 100,
    }
    with tempfile.TemporaryDirectory() as folder:
        source, program = SHARED / "peers/ns3/channel_sweep.cc", Path(folder, "channel_sweep")
        _output(
            "g++",
            "-O2",
            "-std=c++17",
            source,
            "-o",
            program,
            *(f"-lns3-{n}" for n in _NS3_LIBRARIES),
        )
        printed = [_output(program) for _ in range(3)]
    for name, spent_s in ours_s.items():
        show(f"bench_street: {name}", 1000 * spent_s, "ms per simulated s")
    if None in printed:
        print("  ns-3 skipped: needs ../shared, g++, libns3-dev and libgsl-dev")
        return
    theirs_s = min(float(re.search(r"cpu_per_sim_s=(\S+)", text)[1]) for text in printed)
    show("ns-3 channel_sweep", 1000 * theirs_s, "ms per simulated s")
    for name, spent_s in ours_s.items():
        show(f"ns-3 over {name}", theirs_s / spent_s, "times")


def _street_link_s(boxes, step_s, stride):
    """The peers' street with its vehicles at 12 m/s and ten receivers, over 1.6 s."""
    carrier_hz, steps = 28e9, 160
    walls = [
        Building((footprint(b),), b["height"], b["material"])
        for b in boxes
        if b["kind"] == "building"
    ]
    moving = [box for box in boxes if box["kind"] != "building"]
    materials = {
        name: permittivity(name, carrier_hz) for name in ("concrete", "brick", "glass", "metal")
    }
    tracer = Tracer(
        (0, -4, 5),
        walls,
        Surfaces(materials, materials["concrete"], materials["metal"]),
        carrier_hz,
        own_body=True,
    )
    poses = np.array(
        [[(b["x"], b["y"], b["heading"], 12, True)] * (steps + 1) for b in moving], POSE
    )
    poses["x_m"] -= np.sign(poses["y_m"]) * 12 * (np.arange(steps + 1) * step_s % 1.61)
    bodies_m = np.array([[box["length"], box["width"], box["height"]] for box in moving])
    cars = np.flatnonzero([box["kind"] == "car" for box in moving])
    cars = cars[np.linspace(0, len(cars) - 1, 10).astype(int)]
    antennas_m = np.stack(
        [poses["x_m"][cars], poses["y_m"][cars], np.full((10, steps + 1), 1.6)], axis=-1
    )
    wanted = np.ones((10, steps), bool)
    return (
        cpu_s(lambda: tracer.trace(bodies_m, poses, cars, antennas_m, wanted, stride), 5)
        / wanted.size
    )


def _erlangen_link_s(site):
    """Ten seconds of the trace with every vehicle served, at the same step and search period."""
    file = Path(__file__).parents[1] / "reference" / "erlangen.yaml"
    overrides = {
        "rsus.0": site,
        "channel.step_ms": 10,
        "channel.own_body": True,
        "served.kinds": None,
    }
    built = ScenarioModel(load_scenario(file, overrides, ["exhaustive"]))
    world: World = built.world(0)
    channel: RayTraced = built.scenario.channel
    setup, deployment = built.setup(run_seed(built.scenario, 0)), built.deployment
    sampler = ChannelSampler(setup.world, channel, deployment.radio, deployment.codebook, 0)
    stretches = [sampler.stretches(first, 200)[0] for first in range(0, 6000, 200)]
    stretches = [stretch for stretch in stretches if len(stretch.receivers)]
    propagate = channel.open(world, 0, 28e9, 0)
    return cpu_s(lambda: [*map(propagate, stretches)], 3) / sum(s.wanted.sum() for s in stretches)


def sionna():
    """One traced link: two interactions, with diffraction. SIONNA_PYTHON names Sionna's Python."""
    python, folder = os.environ.get("SIONNA_PYTHON", sys.executable), SHARED / "peers/sionna"
    street, street_s = _output(python, "-B", "-c", _STREET, cwd=folder), None
    if street is None:
        print("  Sionna RT skipped: needs ../shared, sionna-rt and DRJIT_LIBLLVM_PATH")
    else:
        arguments = "--diffraction", "--samples", "100000"
        row = json.loads(
            _output(python, "-B", "time_sionna.py", *arguments, cwd=folder).splitlines()[-1]
        )
        theirs_s, boxes = row["cpu_s"] / row["receivers"], json.loads(street.splitlines()[-1])
        street_s, alone_s = _street_link_s(boxes, 0.01, 10), _street_link_s(boxes, 0.4, 1)
        show("Sionna RT, 1e5 samples", 1e6 * theirs_s, "µs per link")
        show("netsim along the trajectories, 10 ms steps", 1e6 * street_s, "µs per link")
        show("netsim on unrelated snapshots", 1e6 * alone_s, "µs per link")
        show("Sionna RT over netsim along the trajectories", theirs_s / street_s, "times")
        show("Sionna RT over netsim on unrelated snapshots", theirs_s / alone_s, "times")
    for name, site in (
        ("street", {"x_m": 646400, "y_m": 5493709}),
        ("junction", {"x_m": 646292, "y_m": 5493842}),
    ):
        try:
            link_s = _erlangen_link_s(site)
        except InputError:
            print("  Erlangen skipped: needs ../shared")
            return
        show(f"netsim at Erlangen's {name}", 1e6 * link_s, "µs per link")
        if street_s:
            show(f"Erlangen's {name} over the peers' street", link_s / street_s, "times")
