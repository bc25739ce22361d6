"""Where the RSUs stand, and the world that surrounds them."""

from dataclasses import dataclass, field

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import Setting, Settings, refuse
from netsim.world.buildings.base import Building
from netsim.world.mobility.base import Mobility
from netsim.world.tracks import Tracks

# Buildings and vehicles this far beyond an RSU's reach still reflect and block.
SURROUNDINGS_M = 40.0


class Site(Settings):
    """The pose and reach of one RSU."""

    x_m: float = Setting(0, "Position.", ge=-1e8, le=1e8)
    y_m: float = Setting(-5, "Position.", ge=-1e8, le=1e8)
    lon_deg: float | None = Setting(None, "With lat_deg, replaces x_m and y_m.", ge=-180, le=180)
    lat_deg: float | None = Setting(None, "Needs traffic with a projection.", ge=-90, le=90)
    height_m: float = Setting(5, "Height of the antenna.", gt=0, le=1000)
    azimuth_deg: float = Setting(90, "Facing, anticlockwise from +x.", ge=-360, le=360)
    downtilt_deg: float = Setting(0, "Of each panel, below the horizon.", ge=-90, le=90)
    reach_m: float = Setting(80, "It serves and disturbs vehicles this near.", gt=0, le=5000)

    @property
    def position_m(self) -> np.ndarray:
        """(x, y, z) of the antenna."""
        return np.array([self.x_m, self.y_m, self.height_m])

    @property
    def axes(self) -> np.ndarray:
        """Rows are the antenna's forward, left and up directions in the world."""
        return self.panel_axes(0)

    def panel_axes(self, facing_deg: float) -> np.ndarray:
        """`axes` as a panel has them that faces `facing_deg` from forward, and leans that way."""
        facing = np.radians(facing_deg)
        azimuth, tilt = np.radians([self.azimuth_deg + facing_deg, self.downtilt_deg])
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
