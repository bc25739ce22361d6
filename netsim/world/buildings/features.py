"""What readers of maps give, before heights are settled and corners projected."""

from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from netsim.base.errors import InputError
from netsim.world.buildings.tags import Omission, Tags

MAX_CORNERS = 2_000_000
MAX_BUILDINGS = 200_000
MAX_TREES = 500_000


class Footprint(NamedTuple):
    """A building as its file has it."""

    where: str  # its line or feature, for messages
    rings: list[np.ndarray]  # [corner, (x, y)] each: the outline, then any courtyards
    lonlat: bool  # whether the corners are in degrees
    tags: Tags
    omission: Omission | None = None  # if the reader already knows of one

    @property
    def corners(self) -> np.ndarray:
        """Of the outline."""
        return self.rings[0] if self.rings else np.empty((0, 2))


class Planting(NamedTuple):
    """A tree, or a row of them, as its file has it."""

    where: str
    corners: np.ndarray  # [point, (x, y)]: one for a tree, else the line of a row
    lonlat: bool
    tags: Tags


def refuse_size(file: Path) -> NoReturn:
    raise InputError(
        f"{file}: a map has at most {MAX_BUILDINGS:,} buildings, {MAX_CORNERS:,} corners and "
        f"{MAX_TREES:,} trees; cut it to the area around the RSUs"
    )
