"""Where the RSUs stand, and the world that surrounds them."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from netsim.base.errors import InputError
from netsim.base.settings import Setting, Settings, refuse
from netsim.world.buildings.base import Building
from netsim.world.mobility.base import Mobility
from netsim.world.mounting import antenna_place_m
from netsim.world.tracks import Tracks

# Buildings and vehicles this far beyond an RSU's reach still reflect and block.
SURROUNDINGS_M = 40.0

Tilt = Annotated[float, Field(ge=-90, le=90)]


class Site(Settings):
    """The pose, reach and power of one RSU."""

    x_m: float = Setting(0, "Position.", ge=-1e8, le=1e8)
    y_m: float = Setting(-5, "Position.", ge=-1e8, le=1e8)
    lon_deg: float | None = Setting(None, "With lat_deg, replaces x_m and y_m.", ge=-180, le=180)
    lat_deg: float | None = Setting(None, "Needs traffic with a projection.", ge=-90, le=90)
    height_m: float = Setting(5, "Height of the antenna.", gt=0, le=1000)
    azimuth_deg: float = Setting(90, "Facing, anticlockwise from +x.", ge=-360, le=360)
    downtilt_deg: Tilt | list[Tilt] = Setting(
        0, "Below the horizon: one for all panels, or a list with one for each."
    )
    reach_m: float = Setting(80, "It serves and disturbs vehicles this near.", gt=0, le=5000)
    tx_power_dbm: float | None = Setting(None, "Null for `radio.tx_power_dbm`.", ge=-60, le=80)

    @field_validator("downtilt_deg", mode="wrap")
    @classmethod
    def _one_or_many(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """As a union, a fault would be told once for each form."""
        try:
            return validate(given)
        except ValidationError:
            raise ValueError("should be a number from -90 to 90, or a list of them") from None

    @property
    def is_tilted(self) -> bool:
        return bool(np.any(self.downtilt_deg))

    def panel_downtilt_deg(self, panel: int) -> float:
        tilts_deg = self.downtilt_deg
        return tilts_deg[panel] if isinstance(tilts_deg, list) else tilts_deg

    @property
    def position_m(self) -> np.ndarray:
        """(x, y, z) of the antenna."""
        return np.array([self.x_m, self.y_m, self.height_m])

    @property
    def axes(self) -> np.ndarray:
        """Rows are the antenna's forward, left and up directions in the world."""
        return self.panel_axes(0)

    def panel_axes(self, facing_deg: float, panel: int = 0) -> np.ndarray:
        """`axes` as a panel has them that faces `facing_deg` from forward, and leans that way."""
        facing = np.radians(facing_deg)
        azimuth, tilt = np.radians([self.azimuth_deg + facing_deg, self.panel_downtilt_deg(panel)])
        level = np.array([np.cos(azimuth), np.sin(azimuth), 0])
        forward = np.cos(tilt) * level - [0, 0, np.sin(tilt)]
        up = np.sin(tilt) * level + [0, 0, np.cos(tilt)]
        left, cosine, sine = np.array([-level[1], level[0], 0]), np.cos(facing), np.sin(facing)
        return np.array([cosine * forward - sine * left, sine * forward + cosine * left, up])

    @property
    def circle_m(self) -> tuple[float, float, float]:
        """(x, y, radius) of everything that can matter to this RSU."""
        return self.x_m, self.y_m, self.reach_m + SURROUNDINGS_M

    def in_metres(self, number: int, mobility: Mobility) -> "Site":
        """For the validator of the list of RSUs: this one with degrees turned into x_m and y_m."""
        if self.lon_deg is None and self.lat_deg is None:
            return self
        if self.lon_deg is None or self.lat_deg is None:
            refuse((number,), "give both lon_deg and lat_deg")
        try:
            if (projection := mobility.projection()) is None:
                raise InputError("the traffic is in metres; give mobility.net or mobility.crs")
            (x_m,), (y_m,) = projection.metres(self.lon_deg, self.lat_deg)
        except InputError as error:
            refuse((number, "lon_deg"), str(error))
        place = {"x_m": round(float(x_m), 3), "y_m": round(float(y_m), 3)}
        return self.model_copy(update={**place, "lon_deg": None, "lat_deg": None})


@dataclass(frozen=True)
class World:
    """Everything physical in one replication. No policy can change it."""

    sites: list[Site]  # [RSU]
    buildings: list[Building]  # the whole map
    tracks: Tracks  # of all vehicles, served or not
    served: np.ndarray  # [vehicle]: whether it wants a link
    antenna_heights_m: np.ndarray  # [vehicle]
    poles_m: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))  # see `Poles.build`
    crowns_m: np.ndarray = field(default_factory=lambda: np.empty((0, 5)))  # see `Trees.build`
    # [vehicle, (ahead, left)] of the footprint's centre; None if all are over it
    antenna_offsets_m: np.ndarray | None = field(default=None, kw_only=True)

    def offsets_m(self, vehicles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far these vehicles' antennas are ahead, and to the left, of their centres."""
        if self.antenna_offsets_m is None:
            return np.zeros(vehicles.shape), np.zeros(vehicles.shape)
        return self.antenna_offsets_m[vehicles, 0], self.antenna_offsets_m[vehicles, 1]

    def antennas_m(self, vehicles: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """`[..., (x, y, z)]` of the antennas of `vehicles`, which broadcast against their POSEs."""
        places_m = np.empty((*poses.shape, 3))
        x_m, y_m = poses["x_m"], poses["y_m"]
        if self.antenna_offsets_m is not None:
            x_m, y_m = antenna_place_m(x_m, y_m, poses["heading_rad"], *self.offsets_m(vehicles))
        places_m[..., 0], places_m[..., 1] = x_m, y_m
        places_m[..., 2] = self.antenna_heights_m[vehicles]
        return places_m
