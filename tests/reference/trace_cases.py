"""Print netsim's paths for a file of Sionna RT reference cases: trace_cases.py CASES.jsonl"""

import json
import sys
from pathlib import Path

import numpy as np

from netsim.radio.antennas.codebook import Codebook
from netsim.radio.antennas.planar import Planar
from netsim.radio.materials import complex_permittivity
from netsim.radio.paths import MAX_PATHS, angles_rad
from netsim.radio.tracer.tracing import Surfaces, Tracer
from netsim.world.buildings.base import Building
from netsim.world.tracks import POSE


def footprint(box):
    corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * [box["length"], box["width"]] / 2
    cosine, sine = np.cos(box["heading"]), np.sin(box["heading"])
    return corners @ np.array([[cosine, sine], [-sine, cosine]]) + [box["x"], box["y"]]


def trace(scene, max_depth, diffraction):
    """The PATH array of one case, with the receiver's car reflecting and next to no pruning."""
    carrier_hz = scene["frequency_hz"]
    materials = {
        name: complex_permittivity(
            m["relative_permittivity"], m["conductivity_s_per_m"], carrier_hz
        )
        for name, m in scene["materials"].items()
    }
    moving = [b for b in scene["boxes"] if b["kind"] != "building" and b["material"] == "metal"]
    buildings = [
        Building((footprint(box),), box["height"], box["material"])
        for box in scene["boxes"]
        if box not in moving
    ]
    surfaces = Surfaces(materials, materials[scene["ground"]["material"]], materials["metal"])
    tracer = Tracer(
        scene["tx"]["position"],
        buildings,
        surfaces,
        carrier_hz,
        max_depth=max_depth,
        diffraction=diffraction,
        own_body=True,
        max_paths=MAX_PATHS,
        floor_db=100,
    )
    return tracer.trace(
        np.array([[box["length"], box["width"], box["height"]] for box in moving]).reshape(-1, 3),
        np.array([(b["x"], b["y"], b["heading"], 0, True) for b in moving], POSE).reshape(-1, 1),
        np.array([0]),
        np.array([[scene["rx"]["position"]]]),
        np.ones((1, 1), bool),
    ).paths


def incoherent_powers(scene, paths):
    """[rx beam][tx beam] in the cases' numbering, whose rows count downwards."""
    array = Planar(columns=4, rows=2, phase_bits=0)
    codebook = Codebook(array, array)
    row, column = np.mgrid[1:-1:-1, 0:4]
    dft = [np.exp(2j * np.pi * (column * (b // 2) / 4 + row * (b % 2) / 2)) for b in range(8)]

    def gains(end, weights, directions, yaw_rad):
        azimuth_rad, zenith_rad = angles_rad(directions)
        beams = [end.beam(w) for w in weights]
        return np.abs(end.responses(azimuth_rad - yaw_rad, zenith_rad, beams)) ** 2

    tx = gains(codebook.rsu, dft, paths["departure"], scene["tx"]["yaw"])
    rx = gains(codebook.vehicle, np.conj(dft), paths["arrival"], scene["rx"]["yaw"])
    return np.einsum("p,pr,pt->rt", np.abs(paths["gain"]).astype(float) ** 2, rx, tx).tolist()


def describe(path):
    return {
        "types": str(path["events"]).translate(str.maketrans("12", "RD", "0")),
        "delay_s": float(path["delay_s"]),
        "aod": [float(angle) for angle in angles_rad(path["departure"])[::-1]],
        "aoa": [float(angle) for angle in angles_rad(path["arrival"])[::-1]],
        "a": [float(path["gain"].real), float(path["gain"].imag)],
    }


def traced(case):
    paths = trace(case["scene"], case["max_depth"], case["diffraction"])
    line = {"id": case["id"], "paths": [describe(path) for path in paths]}
    if case["group"] == "arrays":
        line["power_incoherent"] = incoherent_powers(case["scene"], paths)
    return line


if __name__ == "__main__":
    for text in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines():
        print(json.dumps(traced(json.loads(text))))
