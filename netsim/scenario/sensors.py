"""A scenario's sensors: each name with its kind and settings."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from netsim.base.errors import suggest
from netsim.base.settings import refuse
from netsim.network.sensing.base import POSITIONS, SENSORS, Sensor
from netsim.network.sensing.positions import Positioning

MAX_SENSORS = 32
# What else a policy can need, and where a scenario gets it.
_NEEDS = {
    "shared_airtime": "`protocol.airtime: per_rsu`",
    "ssb": "`protocol.airtime: per_rsu`",
    "weights": "an RSU antenna with element weights, such as `planar`",
    "steering": "an RSU antenna that can be steered, such as `planar`",
    "directions": "a channel whose paths have directions",
}


def wanted(need: str, offered: Collection[str]) -> str:
    """What a scenario that lacks one of a policy's `needs` should add."""
    return _NEEDS.get(need) or f"'{need}', which is not under `sensors`. {suggest(need, offered)}"


def unread_notices(sensors: Collection[str], needed: Collection[str]) -> list[str]:
    """A sensor that no policy names changes nothing, which could pass for its being worthless."""
    return [
        f"No policy reads the sensor '{name}'; `situational` would with `sensors: [{name}]`."
        for name in sensors
        if name not in needed
    ]


def _with_kinds(given: Any) -> Any:
    """As with policies, `kind` defaults to the name."""
    if given is None:
        return {}
    if not isinstance(given, dict):
        raise ValueError("expected each sensor's name with its settings, as in `{camera: {}}`")
    if len(given) > MAX_SENSORS:
        raise ValueError(f"a scenario has at most {MAX_SENSORS} sensors")
    found = {}
    for name, entry in given.items():
        if name == POSITIONS:
            refuse((name,), "every scenario has this sensor; set it in the top-level `positions`")
        if not isinstance(name, str) or not name.isidentifier():
            refuse(
                (str(name),), "a name is letters, digits and underscores; a class goes in `kind`"
            )
        if name in _NEEDS:
            refuse((name,), "a policy's `needs` has another meaning for this name; choose another")
        entry = {} if entry is None else entry
        found[name] = {"kind": name, **entry} if isinstance(entry, dict) else entry
    return found


def _of_its_own_kind(block: Positioning) -> Positioning:
    if block.kind != POSITIONS:
        refuse("kind", "another kind of sensor goes under `sensors`")
    return block


PositionsBlock = Annotated[Positioning, AfterValidator(_of_its_own_kind)]
Sensors = Annotated[dict[str, Annotated[Sensor, SENSORS]], BeforeValidator(_with_kinds)]
