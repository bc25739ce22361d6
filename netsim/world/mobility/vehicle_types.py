"""The kind and size of a recorded vehicle, by SUMO's vehicle classes and data sets' words."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netsim.world.mobility.base import BODIES
from netsim.world.tracks import Body

MAX_SIZE_M = 1000.0  # trains are long
LONGEST_CAR_M = 7.0
NOT_VEHICLES = "pedestrian", "container", "object"
_SMALLEST_M, _LARGEST_M = Body(0.5, 0.2, 0.4), Body(60.0, 4.0, 5.5)  # of road vehicles
_OFF_ROAD = "tram", "train", "ship"


class VehicleType(NamedTuple):
    """What `served.kinds` matches, the box, and how sure they are."""

    kind: str
    body: Body
    guess: str = ""  # `topic:label` of the notice, if the file does not settle the kind
    resized: bool = False  # whether a size that no vehicle has was replaced


CAR = VehicleType("car", BODIES["car"])
UNTYPED = CAR._replace(guess="untyped:")
# SUMO's default sizes by vClass.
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
    "ship": VehicleType("ship", Body(17.0, 4.0, 4.0)),
    "pedestrian": VehicleType("pedestrian", Body(0.215, 0.478, 1.719)),
    "container": VehicleType("container", Body(6.096, 2.438, 2.591)),
    "object": VehicleType("object", Body(0.5, 0.5, 1.0)),  # no vClass, but in perception data
}
# Further classes, and the old names that SUMO still accepts.
_ALIASES = {
    "passenger": "private vip hov taxi evehicle authority army public_authority public_army",
    "emergency": "public_emergency",
    "truck": "transport",
    "bus": "public_transport",
    "tram": "lightrail",
    "rail_urban": "cityrail",
    "rail": "rail_slow",
    "pedestrian": "wheelchair",
}
CLASSES |= {alias: CLASSES[name] for name, some in _ALIASES.items() for alias in some.split()}
_SYNONYMS = {
    "passenger": "car vehicle veh auto automobile sedan hatchback suv pickup pickuptruck pkw",
    "delivery": "van minibus lcv ambulance mediumvehicle",
    "truck": "lorry hgv lkw firetruck heavyvehicle largevehicle heavyduty firebrigade",
    "trailer": "semitrailer trucktrailer trucksemitrailer",
    "bus": "trolleybus schoolbus citybus omnibus",
    "motorcycle": "motorbike motorrad moto motorcyclist",
    "bicycle": "bike ebike biker fahrrad cyclist bicyclist tricycle",
    "tram": "streetcar",
    "rail": "train",
    "ship": "ferry",
    "pedestrian": "ped person people human walker rider stroller skater",
    "object": "cone trafficcone barrier bollard trafficlight trafficsign dontcare movableobject "
    "staticobject",
}
_WORDS = {name.replace("_", ""): known for name, known in CLASSES.items()}
_WORDS |= {word: CLASSES[name] for name, some in _SYNONYMS.items() for word in some.split()}
# Beside another word these give way to it, as in `human_car` and `container_truck`.
_WEAK = {"human", "people", "rider", "container", "object", "transport", "emergency", "delivery"}


def by_name(name: str) -> VehicleType | None:
    """The type that a whole name such as `Truck`, `coach` or `heavy vehicle` stands for."""
    word = re.sub(r"[\W_]+", "", name.lower())
    return _WORDS.get(word) or _WORDS.get(word.removesuffix("s"))


def by_words(name: str) -> VehicleType | None:
    """As `by_name`, or by a word within it, as in `veh_passenger`, `pt_bus` or `cityBus2`."""
    if known := by_name(name):
        return known
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])]
    known_words = [w for w in (*map("".join, pairwise(words)), *words) if w in _WORDS]
    found = [_WORDS[word] for word in known_words if word not in _WEAK]
    # Alone, they may as well describe a driver or a load.
    found = found or [_WORDS[w] for w in known_words if _WORDS[w].kind not in NOT_VEHICLES]
    found = [one for one in found if one.kind != "object"] or found  # as in `cone_truck`
    return next((one for one in found if one != CAR), found[0] if found else None)


def are_vehicles(kinds: np.ndarray) -> np.ndarray:
    """False for persons, containers and other objects."""
    return np.logical_and.reduce([kinds != kind for kind in NOT_VEHICLES])


def impossible(sizes_m: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """[row, (length, width, height)]: whether no vehicle of the row's kind has that size."""
    wrong = (sizes_m < _SMALLEST_M) | (sizes_m > _LARGEST_M)
    wrong[:, :2] |= (sizes_m[:, 1:2] > 1.2 * sizes_m[:, :1]) & ~wrong[:, :2].any(1, keepdims=True)
    if wrong.any():
        off_road = np.logical_or.reduce([kinds == kind for kind in _OFF_ROAD])
        wrong[off_road, 0] = sizes_m[off_road, 0] > MAX_SIZE_M
        wrong[~are_vehicles(kinds) | (kinds == "ship")] = False
    return wrong


def resolved(
    labels: Iterable[str], type_of: Callable[[str, int], VehicleType]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """VehicleType's fields for each row. `type_of` is asked once a label, with its first row."""
    numbers: dict[str, int] = {}
    codes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    types = map(type_of, numbers, np.unique(codes, return_index=True)[1])
    kinds, bodies_m, guesses, resized = zip(*types, strict=True)
    return (
        np.array(kinds, object)[codes],
        np.array(bodies_m)[codes],
        np.array(guesses, object)[codes],
        np.array(resized)[codes],
    )
