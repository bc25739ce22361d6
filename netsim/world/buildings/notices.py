"""Sentences on what netsim assumed of a map, and what it left out."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from netsim.base.phrases import counted
from netsim.world.buildings.base import are_near
from netsim.world.buildings.survey import Survey
from netsim.world.buildings.tags import NO_BUILDINGS, HeightRules


def map_notices(found: Survey, rules: HeightRules, circles_m: np.ndarray | None) -> Iterator[str]:
    """With no `circles_m`, all of the map counts as near."""
    place = "on the map" if circles_m is None else "near the RSUs"
    is_near = are_near([solid.rings_m[0] for solid in found.solids], circles_m)
    near = [solid for solid, close in zip(found.solids, is_near, strict=True) if close]
    if assumed := [solid for solid in near if solid.span.is_assumed]:
        unread = Counter(key for solid in assumed for key in solid.tags.unread_heights())
        yield (
            f"The map gives no height for {len(assumed):,} of {counted(len(near), 'building')} "
            f"{place}, so the default of {rules.height_m:g} m applies (buildings.height_m)."
            + "".join(
                f" If the property '{key}' is the height, name it in buildings.height_property."
                for key, _ in unread.most_common(1)
            )
        )
    if levelled := sum(solid.span.is_from_levels for solid in near):
        yield (
            f"The map gives only storeys for {counted(levelled, 'building')} {place}; "
            f"a storey is taken as {rules.level_m:g} m (buildings.level_m)."
        )
    if remainders := len({id(solid.tags) for solid in near if solid.is_remainder}):
        yield (
            f"Building parts cover only some of {counted(remainders, 'outline')} {place}; "
            "the rest stands at the outline's height."
        )

    def share(count: int) -> str:
        return "" if circles_m is None else f" ({count or 'none'} near the RSUs)"

    is_near = are_near([corners_m for _, corners_m in found.omitted], circles_m)
    reasons = [reason for reason, _ in found.omitted]
    nearby = Counter(reason for reason, close in zip(reasons, is_near, strict=True) if close)
    left_out = [
        f"{count:,} {reason.value}{share(nearby[reason])}"
        for reason, count in Counter(reasons).most_common()
        if nearby[reason] or reason not in NO_BUILDINGS
    ]
    if left_out:
        yield f"These shapes of the map are left out: {'; '.join(left_out)}."
    if found.odd:
        is_near = are_near([corners_m for _, corners_m in found.odd], circles_m)
        yield (
            f"A height tag makes no sense on {counted(len(found.odd), 'building')}"
            f"{share(is_near.sum())}, such as {found.odd[is_near.argmax()][0]}; "
            "the other tags or the defaults apply there."
        )
    if found.trees:
        is_near = are_near([np.array([tree[:2]]) for tree in found.trees], circles_m)
        yield (
            f"The map has {counted(len(found.trees), 'tree')}{share(is_near.sum())}; "
            "`trees` sets the size of those that it gives none for."
        )
