"""Where a vehicle carries its antenna."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import model_validator

from netsim.base.errors import InputError
from netsim.base.jit import inlined
from netsim.base.settings import Setting, Settings, refuse
from netsim.world.mobility.drops import RECEIVER
from netsim.world.tracks import Tracks

_STANDOFF_M = 0.05  # an antenna on a face stands this far off it


class Mounting(Settings):
    """One kind's antenna. Its place is in shares of the body, whose size may vary."""

    ahead_pct: float = Setting(0, "From -100 at the rear to 100 at the front.", ge=-100, le=100)
    left_pct: float = Setting(0, "From -100 at the right to 100 at the left.", ge=-100, le=100)
    height_m: float | None = Setting(
        None, "Over the ground; below the roof only at ±100. Null to follow the roof.", gt=0, le=20
    )
    above_roof_m: float | None = Setting(None, "Null for `antenna_above_roof_m`.", ge=0, le=10)

    @model_validator(mode="after")
    def _one_height(self) -> "Mounting":
        if self.height_m is not None and self.above_roof_m is not None:
            refuse("height_m", "give this or above_roof_m, not both")
        return self


@inlined
def antenna_place_m(
    x_m: Any, y_m: Any, heading_rad: Any, ahead_m: Any, left_m: Any
) -> tuple[Any, Any]:
    """(x, y) of an antenna, from the centre of its vehicle. Takes numbers or arrays."""
    cosine, sine = np.cos(heading_rad), np.sin(heading_rad)
    return x_m + ahead_m * cosine - left_m * sine, y_m + ahead_m * sine + left_m * cosine


def mounted(
    tracks: Tracks, mountings: Mapping[str, Mounting], above_roof_m: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """`World.antenna_heights_m` and `antenna_offsets_m`. Raises InputError for one in a body."""
    roofs_m = tracks.bodies_m[:, 2]
    heights_m, offsets_m = roofs_m + above_roof_m, np.zeros((len(tracks), 2))
    # The receiver of a drop is a car.
    kinds = ["car" if kind == RECEIVER and kind not in mountings else kind for kind in tracks.kinds]
    for kind, mounting in mountings.items():
        own = np.flatnonzero([one == kind for one in kinds])
        shares = np.array([mounting.ahead_pct, mounting.left_pct]) / 100
        offsets_m[own] = shares * tracks.bodies_m[own, :2] / 2
        if mounting.above_roof_m is not None:
            heights_m[own] = roofs_m[own] + mounting.above_roof_m
        if mounting.height_m is None:
            continue
        heights_m[own], faces = mounting.height_m, np.trunc(shares)
        below = own[roofs_m[own] > mounting.height_m]
        offsets_m[below] += _STANDOFF_M * faces
        if len(below) and not faces.any():
            raise InputError(
                f"served.mountings.{kind}.height_m: {mounting.height_m:g} m is inside "
                f"{tracks.names[below[0]][:40]!r}, which is {roofs_m[below[0]]:g} m high. Give "
                "above_roof_m instead, or put it on a face, with ahead_pct or left_pct at ±100"
            )
    return heights_m, offsets_m if offsets_m.any() else None
