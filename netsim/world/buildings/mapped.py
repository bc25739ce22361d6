"""What all maps from files share: their settings, and reading them once."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import numpy as np

from netsim.base.errors import InputError
from netsim.base.settings import InputFile, Setting
from netsim.base.units import FOOT_M
from netsim.io.streams import version
from netsim.world.buildings.base import Building, Buildings, Material, Tree
from netsim.world.buildings.features import Footprint, Planting
from netsim.world.buildings.notices import map_notices
from netsim.world.buildings.survey import Survey, UntiedError, survey
from netsim.world.buildings.tags import MAX_HEIGHT_M, HeightRules, plain_key
from netsim.world.mobility.base import Mobility
from netsim.world.projection import Projection


class Mapped(Buildings):
    """Buildings from a file, with the heights that its tags give."""

    file: InputFile = Setting(..., "The map.")
    height_m: float = Setting(15, "Of buildings that state none.", gt=0, le=MAX_HEIGHT_M)
    level_m: float = Setting(3, "Height of a storey, where only levels are stated.", gt=0, le=100)
    height_property: str | None = Setting(None, "The tag with the height, if not a usual one.")
    height_unit: Literal["m", "ft"] = Setting("m", "Of the map's heights that state no unit.")
    material: Material = Setting("concrete", "Of every building.")
    origin_deg: tuple[float, float] | None = Setting(
        None, "[longitude, latitude] of (0, 0), to put the map around a generated road."
    )

    @abstractmethod
    def features(self) -> Iterator[Footprint | Planting]:
        """The file's buildings and trees."""

    @property
    def rules(self) -> HeightRules:
        own_keys = (plain_key(self.height_property),) if self.height_property else ()
        unit_m = FOOT_M if self.height_unit == "ft" else 1
        return HeightRules(self.height_m, self.level_m, unit_m, own_keys)

    def build(self, mobility: Mobility) -> list[Building]:
        return [
            Building(solid.rings_m, solid.span.height_m, self.material, solid.span.min_height_m)
            for solid in self._survey(mobility).solids
        ]

    def build_trees(self, mobility: Mobility) -> list[Tree]:
        return list(self._survey(mobility).trees)

    def notices(self, circles_m: np.ndarray, mobility: Mobility | None = None) -> list[str]:
        try:
            return list(map_notices(self._survey(mobility), self.rules, circles_m))
        except UntiedError:  # any projection will do to count over the whole map
            first = next(one for one in self.features() if one.lonlat and one.corners.size)
            found = _survey(self, version(self.file), Projection.around(*first.corners[0]))
            return list(map_notices(found, self.rules, None))

    def _survey(self, mobility: Mobility | None) -> Survey:
        if self.origin_deg:
            return _survey(self, version(self.file), Projection.around(*self.origin_deg))
        return _survey(self, version(self.file), mobility.projection() if mobility else None)


@lru_cache(maxsize=2)
def _survey(source: Mapped, _: object, frame: Projection | None) -> Survey:
    found = survey(source.file, source.features(), source.rules, frame)
    for key in source.rules.own_keys:
        if not any(solid.tags[key] for solid in found.solids):
            raise InputError(
                f"buildings.height_property: no building in {source.file} "
                f"has '{source.height_property}'"
            )
    return found
