"""Tiny scenes for the ray tracer."""

import numpy as np

from netsim.base.units import LIGHT_MPS
from netsim.radio.materials import permittivity
from netsim.radio.tracer.tracing import Clutter, Surfaces, Tracer
from netsim.world.buildings.base import Building
from netsim.world.tracks import POSE

CARRIER_HZ = 28e9
WAVELENGTH_M = LIGHT_MPS / CARRIER_HZ
K = 2 * np.pi / WAVELENGTH_M
CONCRETE, METAL = permittivity("concrete", CARRIER_HZ), permittivity("metal", CARRIER_HZ)
SURFACES = Surfaces(
    {"concrete": CONCRETE, "metal": 1 - 1e16j}, CONCRETE, METAL
)  # a perfect conductor


def block(x0, y0, x1, y1, height_m=30.0, material="concrete"):
    return Building(
        (np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float),), height_m, material
    )


def trace(source, targets, buildings=(), boxes=(), clutter=None, **options):
    """The paths to each target. `boxes` are (x, y, heading, length, width, height)."""
    options = {"max_paths": 256, "floor_db": 150, "own_body": True} | options
    boxes, targets = np.array(boxes, float).reshape(-1, 6), np.array(targets, float).reshape(-1, 3)
    poses = np.array([(*box[:3], 0, True) for box in boxes], POSE).reshape(-1, 1)
    tracer = Tracer(source, buildings, SURFACES, CARRIER_HZ, Clutter(**clutter or {}), **options)
    rows, wanted = np.zeros(len(targets), int), np.ones((len(targets), 1), bool)
    paths = tracer.trace(boxes[:, 3:], poses, rows, targets[:, None], wanted).paths
    return [paths[paths["link"] == row] for row in range(len(targets))]


def field(paths):
    return np.sum(paths["gain"] * np.exp(-2j * np.pi * CARRIER_HZ * paths["delay_s"]))
