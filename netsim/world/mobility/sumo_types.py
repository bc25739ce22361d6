"""The vehicle types that SUMO's route and additional files define."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError, suggest
from netsim.io.xml_elements import elements
from netsim.world.mobility import vehicle_types
from netsim.world.mobility.vehicle_types import CAR, CLASSES, MAX_SIZE_M, VehicleType
from netsim.world.tracks import Body

_SIZES = "length", "width", "height"
_BUILT_IN = {
    "DEFAULT_VEHTYPE": "passenger",
    "DEFAULT_TAXITYPE": "taxi",
    "DEFAULT_BIKETYPE": "bicycle",
    "DEFAULT_RAILTYPE": "rail",
    "DEFAULT_PEDTYPE": "pedestrian",
    "DEFAULT_CONTAINERTYPE": "container",
}
_OPEN_CLASSES = "", "ignoring", "custom1", "custom2"  # they say nothing of the body
_PERSON_TAGS = "person", "personFlow", "container", "containerFlow"


class _Stated(NamedTuple):
    vclass: str = ""
    shape: str = ""
    size_m: Body = Body(np.nan, np.nan, np.nan)
    parent: str = ""  # the type that it takes the rest from


def read_vtypes(files: Iterable[Path]) -> dict[str, VehicleType]:
    """SUMO's built-in types and those of the files, by id."""
    stated = {name: _Stated(vclass) for name, vclass in _BUILT_IN.items()}
    for file in files:
        for rows in elements(file, {"vType"}, ("id", "vClass", "guiShape", "refId", *_SIZES)):
            sizes_m = np.column_stack([rows.numbers(name, blank=True) for name in _SIZES])
            wrong = np.logical_or.reduce((sizes_m <= 0) | (sizes_m > MAX_SIZE_M), axis=1)
            rows.refuse_any(wrong, f"a size must be above 0 and at most {MAX_SIZE_M:g} m")
            texts = (rows.texts(name, blank=True) for name in ("vClass", "guiShape", "refId"))
            for name, size_m, *own in zip(rows.texts("id"), sizes_m.tolist(), *texts, strict=True):
                stated[name] = _Stated(own[0].lower(), own[1], Body(*size_m), own[2])
    for name in stated:
        _inherit(name, stated)
    return {name: _type_of(name, own) for name, own in stated.items()}


def read_persons(files: Iterable[Path]) -> set[str]:
    """The ids of the persons and containers, and of their flows."""
    parts = (rows for file in files for rows in elements(file, _PERSON_TAGS, ["id"]))
    return {name for rows in parts for name in rows.texts("id")}


def _inherit(name: str, stated: dict[str, _Stated]) -> None:
    """Fill in a type, and its ancestors, from their parents."""
    chain: dict[str, str] = {}
    while parent := stated[name].parent:
        if parent not in stated:
            raise InputError(
                f"mobility.vtypes: vType '{name}' has refId '{parent}', which these files lack. "
                f"{suggest(parent, stated)}"
            )
        if name in chain:
            raise InputError(f"mobility.vtypes: vType '{name}' inherits from itself")
        chain[name], name = parent, parent
    for name, parent in reversed(chain.items()):
        own, base = stated[name], stated[parent]
        # SUMO keeps the parent's default sizes, even under another class.
        base_m = _type_of(parent, base).body if base.vclass else base.size_m
        size_m = Body(*np.where(np.isnan(own.size_m), base_m, own.size_m).tolist())
        stated[name] = _Stated(own.vclass or base.vclass, own.shape or base.shape, size_m)


def _type_of(name: str, stated: _Stated) -> VehicleType:
    usual = CLASSES.get(stated.vclass) or CAR._replace(guess=f"unknown:of vClass {stated.vclass}")
    if stated.vclass in _OPEN_CLASSES:
        usual = _unclassed(name, stated)
    size_m = np.array(stated.size_m)
    wrong = vehicle_types.impossible(size_m[None], np.array([usual.kind], object))[0]
    body = Body(*np.where(np.isnan(size_m) | wrong, usual.body, size_m).tolist())
    return usual._replace(body=body, resized=bool(wrong.any()))


def _unclassed(name: str, stated: _Stated) -> VehicleType:
    """SUMO drives such a type as a car, even if it is drawn as a bus and is as long as one."""
    drawn = vehicle_types.by_name(stated.shape) or CLASSES.get(stated.shape.partition("/")[0], CAR)
    if drawn.kind in ("car", *vehicle_types.NOT_VEHICLES):
        if not stated.size_m.length_m > vehicle_types.LONGEST_CAR_M:
            return CAR
        named = vehicle_types.by_words(name) or CAR
        drawn = named if named.body.length_m > CAR.body.length_m else CLASSES["trailer"]
        drawn = drawn._replace(guess=f"long:'{name[:40]}' as {drawn.kind}")
    # Its front is where the trace says, and the next vehicle may stand a car's length behind.
    return drawn._replace(body=drawn.body._replace(length_m=min(drawn.body[0], CAR.body[0])))
