"""A quick screen of all poles at once. Their table has the rows x, y, height and radius."""

from typing import Any

import numpy as np

from netsim.base.jit import helper, inlined
from netsim.radio.lanes import WIDTH, bits_less, least, load, root, splat, where_less
from netsim.radio.tracer.images import depth_inside, lanes_of, may_enter, reflectance
from netsim.radio.tracer.scene import SLACK_M

_BITS = 64


@helper
def mark_poles(poles: np.ndarray, count: int, images: np.ndarray, stop: int) -> None:
    """Set in each image's `poles` the bit n modulo 64 for each pole n that its beam may light."""
    for index in range(stop):
        image = images[index]
        image.poles = 0
        for base in range(0, count, WIDTH):
            x, y = load(poles, 0, base), load(poles, 1, base)
            lit = may_enter(image, (x, y, splat(0)), (x, y, load(poles, 2, base)))
            image.poles |= (lit & (1 << min(count - base, WIDTH)) - 1) << base % _BITS


@inlined
def may_share(source: Any, target: Any, base: int) -> bool:
    """Whether two marked images may both light one of the poles from `base` on."""
    return (source.poles & target.poles) >> base % _BITS & (1 << WIDTH) - 1 != 0


@inlined
def pole_promise(poles: np.ndarray, base: int, source: Any, target: Any) -> Any:
    """For the poles from `base` on, the most power × (4π/λ)²."""
    x, y = load(poles, 0, base), load(poles, 1, base)
    source_x, source_y, source_z = lanes_of(source)
    target_x, target_y, target_z = lanes_of(target)
    source_off = root((x - source_x) * (x - source_x) + (y - source_y) * (y - source_y))
    target_off = root((x - target_x) * (x - target_x) + (y - target_y) * (y - target_y))
    off = source_off + target_off
    z = (source_z * target_off + target_z * source_off) / off
    room = least(z, load(poles, 2, base) - z) + splat(SLACK_M)
    room = least(room, least(depth_inside(source, (x, y, z)), depth_inside(target, (x, y, z))))
    if not bits_less(splat(0), room):
        return splat(0)
    kept = reflectance(source, (x, y, z)) * reflectance(target, (x, y, z))
    power = load(poles, 3, base) * kept / (splat(2) * source_off * target_off * off)
    return where_less(splat(0), room, power, splat(0))
