"""What all maps from files share: heights, clean footprints and limits."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import InputFile, Setting
from netsim.base.units import FOOT_M
from netsim.io.streams import version
from netsim.world.buildings.base import Building, Buildings, Material, cleaned_ring
from netsim.world.mobility.base import Mobility
from netsim.world.projection import Projection
from netsim.world.tracks import MAX_COORDINATE_M

MAX_CORNERS = 2_000_000
MAX_BUILDINGS = 200_000
MAX_HEIGHT_M = 1000
_NUMBER = re.compile(r"(\d+(?:[.,]\d+)?) *(m|meters?|metres?|ft|feet|')?(?: *(\d+)\")?")


class Footprint(NamedTuple):
    """A building as its file has it."""

    where: str  # its line or feature, for messages
    rings: list[np.ndarray]  # [corner, (x, y)] each: the outline, then any courtyards
    lonlat: bool  # whether the corners are in degrees
    tags: dict[str, Any]  # OpenStreetMap's


class Mapped(Buildings):
    """Buildings from a file, with OpenStreetMap's `height` and `building:levels` if it has them."""

    file: InputFile = Setting(..., "The map.")
    height_m: float = Setting(15, "Of buildings that state none.", gt=0, le=MAX_HEIGHT_M)
    level_m: float = Setting(3, "Height of a storey, where only levels are stated.", gt=0, le=100)
    material: Material = Setting("concrete", "Of every building.")
    origin_deg: tuple[float, float] | None = Setting(
        None, "[longitude, latitude] of (0, 0), to put the map around a generated road."
    )

    @abstractmethod
    def footprints(self) -> Iterator[Footprint]:
        """The file's buildings."""

    def build(self, mobility: Mobility) -> list[Building]:
        frame = Projection.around(*self.origin_deg) if self.origin_deg else mobility.projection()
        return list(_buildings(self, version(self.file), frame))

    def height_of(self, tags: Mapping[str, Any]) -> float:
        """Raises InputError for a height that is stated but cannot be one."""
        for key in ("height", "building:height", "building:levels", "building_levels", "levels"):
            text = str(tags.get(key) or "").strip().lower()
            if text in ("", "0", "nan"):  # how exports write a missing tag
                continue
            # A tag may list several values, for parts of one building.
            parts = [_NUMBER.fullmatch(part.strip()) for part in text.split(";")]
            if all(parts):
                height_m = max(_metres(*part.groups()) for part in parts if part)
                height_m *= self.level_m if key.endswith("levels") else 1
                if 0 < height_m <= MAX_HEIGHT_M:
                    return height_m
            raise InputError(f"{key} {text[:40]!r} gives no height up to {MAX_HEIGHT_M} m")
        return self.height_m


def _metres(number: str, unit: str | None, inches: str | None) -> float:
    value = float(number.replace(",", "."))
    return (value + float(inches or 0) / 12) * FOOT_M if unit in ("ft", "feet", "'") else value


def _ring_m(ring: np.ndarray, lonlat: bool, frame: Projection | None) -> np.ndarray | None:
    """Without repeated corners; None if it encloses nothing."""
    if not (np.abs(ring) <= MAX_COORDINATE_M).all():
        raise InputError(f"a corner is not a finite number of at most {MAX_COORDINATE_M:g}")
    if lonlat and frame is None:
        raise InputError(
            "the map is in longitude and latitude, and the traffic in metres; tie them together "
            "with mobility.net, mobility.crs or buildings.origin_deg"
        )
    return cleaned_ring(np.column_stack(frame.metres(*ring.T)) if lonlat and frame else ring)


@lru_cache(maxsize=2)
def _buildings(source: Mapped, _: object, frame: Projection | None) -> list[Building]:
    buildings, corners = [], 0
    for number, (where, rings, lonlat, tags) in enumerate(source.footprints()):
        corners += sum(max(len(ring), 4) for ring in rings)
        if corners > MAX_CORNERS or number >= MAX_BUILDINGS:
            raise InputError(
                f"{source.file}: a map has at most {MAX_BUILDINGS:,} buildings and "
                f"{MAX_CORNERS:,} corners; cut it to the area around the RSUs"
            )
        try:
            cleaned = [_ring_m(ring, lonlat, frame) for ring in rings]
            if cleaned and cleaned[0] is not None:
                rings_m = tuple(ring for ring in cleaned if ring is not None)
                buildings.append(Building(rings_m, source.height_of(tags), source.material))
        except InputError as error:
            raise InputError(f"{source.file}, {where}: {error}") from None
    if not buildings:
        raise InputError(f"{source.file} holds no building with an area")
    return buildings
