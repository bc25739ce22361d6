"""The kind and size of a recorded vehicle, by SUMO's vehicle classes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from netsim.world.mobility.base import BODIES
from netsim.world.tracks import Body

MAX_SIZE_M = 1000.0  # trains are long
NOT_VEHICLES = "pedestrian", "container"


class VehicleType(NamedTuple):
    """What `served.kinds` matches, and the box."""

    kind: str
    body: Body


CAR = VehicleType("car", BODIES["car"])
# SUMO's default sizes by vClass. Any other class has those of a passenger car.
CLASSES = {
    "passenger": CAR,
    "delivery": VehicleType("van", Body(6.5, 2.16, 2.86)),
    "emergency": VehicleType("van", Body(6.5, 2.16, 2.86)),
    "truck": VehicleType("truck", Body(7.1, 2.4, 2.4)),
    "trailer": VehicleType("truck", Body(16.5, 2.55, 4.0)),
    "bus": VehicleType("bus", Body(12.0, 2.5, 3.4)),
    "coach": VehicleType("bus", Body(14.0, 2.6, 4.0)),
    "motorcycle": VehicleType("motorcycle", Body(2.2, 0.9, 1.5)),
    "moped": VehicleType("motorcycle", Body(2.1, 0.78, 1.7)),
    "bicycle": VehicleType("bicycle", Body(1.6, 0.65, 1.7)),
    "scooter": VehicleType("bicycle", Body(1.2, 0.5, 1.7)),
    "tram": VehicleType("tram", Body(22.0, 2.4, 3.2)),
    "rail_urban": VehicleType("train", Body(109.5, 3.0, 3.6)),
    "subway": VehicleType("train", Body(109.5, 3.0, 3.6)),
    "rail": VehicleType("train", Body(135.0, 2.84, 3.75)),
    "rail_electric": VehicleType("train", Body(200.0, 2.95, 3.89)),
    "rail_fast": VehicleType("train", Body(200.0, 2.95, 3.89)),
    "pedestrian": VehicleType("pedestrian", Body(0.215, 0.478, 1.719)),
    "container": VehicleType("container", Body(6.096, 2.438, 2.591)),
}


def by_name(name: str) -> VehicleType | None:
    """The type that a word such as `Truck`, `coach` or `van` stands for."""
    name = name.lower()
    return CLASSES.get(name) or (VehicleType(name, BODIES[name]) if name in BODIES else None)


def resolved(
    labels: Iterable[str], type_of: Callable[[str, int], VehicleType]
) -> tuple[np.ndarray, np.ndarray]:
    """The kind and body of each row. `type_of` is asked once a label, with its first row."""
    numbers: dict[str, int] = {}
    codes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    kinds, bodies = zip(*map(type_of, numbers, np.unique(codes, return_index=True)[1]), strict=True)
    return np.array(kinds, object)[codes], np.array(bodies)[codes]
