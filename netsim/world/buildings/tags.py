"""What a map's tags say of a structure: whether it stands, and between which heights."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, NamedTuple

from netsim.base.units import FOOT_M

MAX_HEIGHT_M = 1000
CANOPY_M = 0.5  # the thickness of a roof without walls
_MAX_LEVELS = 200
_MAX_BASEMENTS = 20

# Keys as `plain_key` gives them, the most trusted first. Not `maxheight`, a road's clearance.
_FEET = "heightft", "heightfeet", "heightroof"  # the last is New York's
_HEIGHTS = (
    *("height", "buildingheight", "heightm", "buildingheightm", "measuredheight", "bldgheight"),
    *("bldheight", "bheight", "bldghgt", "hgt", "renderheight", "estheight", "buildingh"),
    *("heightmean", "meanheight", "avgheight", "heightmax", "relhmax"),
    *("hoehe", "höhe", "gebaeudehoehe", "hauteur", "altura", "altezza", "hoogte", *_FEET),
)
_LEVELS = (
    *("buildinglevels", "levels", "numlevels", "buildingl", "floors", "numfloors", "nfloors"),
    *("storeys", "stories", "numstoreys", "numstories", "storeysaboveground", "geschosse"),
)
_MIN_HEIGHTS = "minheight", "buildingminheight", "minheightm", "renderminheight"
_MIN_LEVELS = "buildingminlevel", "minlevel", "minfloor"
_CROWNS = "diametercrown", "crowndiameter", "crowndiameterm"
_TYPES = "type", "class", "buildingtype"  # where Geofabrik, Mapbox and Overture put `building`
_HEIGHT_LIKE = re.compile("height|hgt|hoehe|höhe|floor|store?y|stories")
_KNOWN = {*_HEIGHTS, *_LEVELS, *_MIN_HEIGHTS, *_MIN_LEVELS, "roofheight", "maxheight"}

_EMPTY = {"", "nan", "none", "null", "na", "n/a"}  # how exports write a missing tag
_NO = {"no", "false", "0", "demolished", "destroyed", "razed", "proposed", "planned"}
_YES = {"yes", "true", "1"}
_CANOPIES = {"roof", "canopy", "carport"}
_BRIDGES = {"bridge", "skybridge", "skywalk", "bridge_structure"}
_GARAGES = {"garage", "garages", "parking"}
_LENGTH = re.compile(
    r"(-?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?) *"
    r"(?:m\.?|meters?|metres?|(ft\.?|feet|foot|['′’])(?: *(\d+(?:\.\d+)?) *(?:[\"″”]|''|in))?)?"
)


class Omission(Enum):
    """Why something on a map is no obstacle, in words that follow a count."""

    UNDERGROUND = "underground"
    CANOPY = "tagged as a roof or canopy, with no height or min_height"
    BRIDGE = "tagged as a bridge, with no min_height"
    NOT_BUILT = "tagged building=no, demolished or proposed"
    CUT = "with a broken outline, as at the edge of an extract"
    NO_AREA = "with no area"
    UNTAGGED = "with no building tag"
    OTHER_TYPE = "of a type that is not in buildings.types"


# Shapes that never claimed to be buildings.
NO_BUILDINGS = Omission.UNTAGGED, Omission.OTHER_TYPE


class Span(NamedTuple):
    """The heights that a structure fills."""

    min_height_m: float
    height_m: float
    is_assumed: bool  # whether the map gives no height
    is_from_levels: bool = False


def plain_key(key: str) -> str:
    """Exports spell `building:levels` in many ways."""
    return re.sub(r"[\W_]", "", key.lower())


class Tags:
    """A feature's tags. Those that were asked for and make no sense gather in `odd`."""

    def __init__(self, pairs: Iterable[tuple[str, Any]] = ()) -> None:
        self._given: dict[str, tuple[str, str]] = {}
        self.odd: list[str] = []
        for key, value in pairs:
            self.add(key, value)

    def add(self, key: str, value: Any) -> None:
        """A later value replaces an earlier one, unless it is empty."""
        if (text := str(value)[:60].strip().lower()) not in _EMPTY:
            self._given[plain_key(key)] = key, text

    def pairs(self) -> list[tuple[str, str]]:
        return list(self._given.values())

    def __getitem__(self, key: str) -> str:
        return self._given.get(key, ("", ""))[1]

    @property
    def is_part(self) -> bool:
        return self["buildingpart"] not in {"", *_NO}

    @property
    def is_building(self) -> bool:
        return self.is_part or self["building"] not in {"", *_NO}

    @property
    def is_structure(self) -> bool:
        """Whether the tags claim, or deny, that this is a building, a canopy or a bridge."""
        return bool(self["building"] or self.is_part or self["manmade"] in ("canopy", "bridge"))

    @property
    def is_canopy(self) -> bool:
        return self["manmade"] == "canopy" or self._is_one_of(_CANOPIES)

    def _is_one_of(self, types: set[str]) -> bool:
        if self["building"] or self["buildingpart"]:
            return self["building"] in types or self["buildingpart"] in types
        return any(self[key] in types for key in _TYPES)

    def _number(self, key: str, unit: float = 1) -> float | None:
        """Times `unit`, unless it has its own. A tag may list several, for parts of a building."""
        numbers = []
        for text in self[key].split(";"):
            if not (found := _LENGTH.fullmatch(text.strip())):
                return None
            number = float(found[1].replace(",", "."))
            if found[2]:
                numbers.append((number + float(found[3] or 0) / 12) * FOOT_M)
            else:
                numbers.append(number * (unit if found[0] == found[1] else 1))
        return max(numbers)

    def _first(self, keys: Iterable[str], most: float, unit: float = 1) -> float | None:
        """The first usable value above 0, which exports also write for a missing one."""
        for key in filter(self._given.__contains__, keys):
            number = self._number(key, FOOT_M if key in _FEET else unit)
            if number is None or not 0 <= number <= most:
                self.odd.append("{} {!r}".format(*self._given[key]))
            elif number:
                return number
        return None

    def _is_underground(self, has_height: bool) -> bool:
        is_flagged = self["isunderground"] in _YES or self["underground"] in _YES
        if is_flagged or self["location"] == "underground" or self._is_one_of({"underground"}):
            return True
        levels = next((self._number(key) for key in _LEVELS if self[key]), None)
        if levels is not None and -_MAX_BASEMENTS <= levels < 0:
            return not has_height
        if levels == 0 and self._number("buildinglevelsunderground"):
            return not has_height
        # `layer` only orders what overlaps, so a house under a viaduct may have -1 too.
        is_low = any((self._number(key) or 0) < 0 for key in ("layer", "level"))
        is_low |= self["parking"] == "underground"
        return is_low and (not has_height or self._is_one_of(_GARAGES))

    def span(self, rules: "HeightRules") -> Span | Omission:
        """Where the structure is, or why it is left out."""
        is_denied = not self.is_building and self["building"] in _NO
        if is_denied and self["manmade"] not in ("canopy", "bridge"):
            return Omission.NOT_BUILT
        top_m = self._first((*rules.own_keys, *_HEIGHTS), MAX_HEIGHT_M, rules.unit_m)
        levels = None if top_m else self._first(_LEVELS, _MAX_LEVELS)
        base_m = self._first(_MIN_HEIGHTS, MAX_HEIGHT_M, rules.unit_m)
        base_m = base_m or (self._first(_MIN_LEVELS, _MAX_LEVELS) or 0) * rules.level_m
        if not base_m and self._is_underground(bool(top_m or levels)):
            return Omission.UNDERGROUND
        if self.is_canopy:
            if not (top_m or base_m):
                return Omission.CANOPY
            top_m = top_m if top_m and top_m > base_m else base_m + CANOPY_M
            return Span(base_m or max(top_m - CANOPY_M, 0), top_m, False)
        default_m = rules.height_m
        is_bridge = self._is_one_of(_BRIDGES) or self["bridge"] not in {"", *_NO}
        if is_bridge or self["manmade"] == "bridge" or self["location"] == "overhead":
            if not base_m:
                return Omission.BRIDGE
            default_m = base_m + rules.level_m
        top_m = top_m or (levels or 0) * rules.level_m
        if not top_m:
            return Span(base_m, default_m if default_m > base_m else base_m + rules.level_m, True)
        if top_m <= base_m:  # mappers often count only the raised storeys
            self.odd.append(f"a roof at {top_m:g} m and an underside at {base_m:g} m")
            top_m = base_m + (levels or 1) * rules.level_m
        return Span(base_m, top_m, False, bool(levels))

    def tree_size_m(self, rules: "HeightRules") -> tuple[float | None, float | None]:
        """The height and the crown's diameter, where stated."""
        return self._first(_HEIGHTS, 150, rules.unit_m), self._first(_CROWNS, 100, rules.unit_m)

    def unread_heights(self) -> list[str]:
        """Keys that netsim does not know, but which look as if they held a height."""
        return [
            given
            for key, (given, _) in self._given.items()
            if key not in _KNOWN and _HEIGHT_LIKE.search(key) and self._number(key)
        ]


class HeightRules(NamedTuple):
    """The settings that bear on reading heights."""

    height_m: float
    level_m: float
    unit_m: float  # of a bare number
    own_keys: tuple[str, ...]  # tried first for the height


def tags_of(properties: Mapping[str, Any]) -> Tags:
    """GeoJSON's properties, with those that Overpass and GDAL nest inside them."""
    nested, packed = properties.get("tags"), properties.get("other_tags")
    pairs = [pair for pair in properties.items() if not isinstance(pair[1], dict | list)]
    if isinstance(packed, str):
        pairs += re.findall(r'"([^"]*)"=>"((?:[^"\\]|\\.){0,255})"', packed)
    return Tags([*pairs, *(nested.items() if isinstance(nested, dict) else ())])
