"""Longitude and latitude (WGS 84) to a scenario's metres."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from netsim.base.errors import InputError

if TYPE_CHECKING:
    from pyproj import Transformer


@cache
def _transformer(crs: str) -> "Transformer":
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        target = CRS(crs)
        if not target.is_projected or target.axis_info[0].unit_conversion_factor != 1:
            raise InputError(f"'{crs}' is not a projection in metres, such as EPSG:32632")
        return Transformer.from_crs("EPSG:4326", target, always_xy=True)
    except ProjError as error:
        raise InputError(f"'{crs}' is not a known projection, such as EPSG:32632") from error


@dataclass(frozen=True)
class Projection:
    """A map projection, and an offset that is added after it, as in a SUMO network."""

    crs: str
    offset_m: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def utm(cls, lon_deg: float, lat_deg: float) -> "Projection":
        """The UTM zone of a point, which is also SUMO's default."""
        zone = int((lon_deg + 180) // 6) % 60 + 1
        return cls(f"EPSG:{(32600 if lat_deg >= 0 else 32700) + zone}")

    @classmethod
    def around(cls, lon_deg: float, lat_deg: float) -> "Projection":
        """Metres east and north of a point."""
        return cls(f"+proj=tmerc +lon_0={lon_deg:.10f} +lat_0={lat_deg:.10f} +datum=WGS84")

    def metres(self, lon_deg: Any, lat_deg: Any) -> tuple[np.ndarray, np.ndarray]:
        """(x, y) of points. Raises InputError for one that is not on the globe."""
        lon_deg, lat_deg = np.atleast_1d(lon_deg, lat_deg)
        x_m, y_m = map(
            np.array, _transformer(self.crs).transform(lon_deg.tolist(), lat_deg.tolist())
        )
        wrong = ~((np.abs(lon_deg) <= 180) & (np.abs(lat_deg) <= 90) & np.isfinite(x_m + y_m))
        if wrong.any():
            at = np.argmax(wrong)
            raise InputError(
                f"({lon_deg[at]:g}, {lat_deg[at]:g}) is not a longitude and latitude in {self.crs}"
            )
        return x_m + self.offset_m[0], y_m + self.offset_m[1]

    def degrees(self, x_m: Any, y_m: Any) -> tuple[np.ndarray, np.ndarray]:
        """The reverse of `metres`."""
        east_m, north_m = np.array(x_m) - self.offset_m[0], np.array(y_m) - self.offset_m[1]
        return _transformer(self.crs).transform(east_m, north_m, direction="INVERSE")

    def north_rad(self, lon_deg: float, lat_deg: float) -> float:
        """The direction of true north at a point, anticlockwise from +x."""
        x_m, y_m = self.metres([lon_deg, lon_deg], [lat_deg - 1e-5, lat_deg])
        return float(np.arctan2(y_m[1] - y_m[0], x_m[1] - x_m[0]))
