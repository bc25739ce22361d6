"""The part of a search that tries poles, rough walls and launched chains of reflections."""

import math

from netsim.base.jit import helper
from netsim.radio.lanes import WIDTH, bits_less, head, lowest_bit, splat
from netsim.radio.tracer.evaluation import Lighting, Options
from netsim.radio.tracer.horizon import is_behind
from netsim.radio.tracer.images import point_of
from netsim.radio.tracer.launching import CHAIN, legs_near
from netsim.radio.tracer.poles import mark_poles, may_share, pole_promise
from netsim.radio.tracer.rough_walls import tile_centre, tile_promise
from netsim.radio.tracer.routes import (
    LAUNCHED,
    TILE,
)
from netsim.radio.tracer.scene import CORNER, Scene
from netsim.radio.tracer.workspace import Workspace, bar, offer


@helper
def join_at_poles(
    scene: Scene,
    options: Options,
    lighting: Lighting,
    work: Workspace,
    sources: int,
    targets: int,
    reflections: int,
    left_out: int,
) -> None:
    """Offer the routes by way of a pole that have at most so many `reflections` besides."""
    poles, per_power = (
        len(scene.walls) - scene.first_pole,
        (4 * math.pi / options.wavelength_m) ** 2,
    )
    mark_poles(lighting.poles, poles, work.targets, targets if reflections else 1)
    for index in range(sources if reflections else 1):
        image = work.sources[index]
        for other_index in range(targets):
            other = work.targets[other_index]
            if image.depth + other.depth > reflections:
                break
            for base in range(0, poles if image.poles & other.poles else 0, WIDTH):
                if not may_share(image, other, base):
                    continue
                promise = head(pole_promise(lighting.poles, base, image, other), poles - base)
                hits = bits_less(splat(bar(options, work.powers) * per_power), promise)
                while hits:
                    pole = scene.first_pole + base + lowest_bit(hits)
                    hits &= hits - 1
                    top = scene.walls[pole].x, scene.walls[pole].y, scene.walls[pole].height
                    if (not index and is_behind(work.horizons[0], point_of(image), top)) or (
                        not other_index and is_behind(work.horizons[1], point_of(other), top)
                    ):
                        continue
                    onward = 4 * pole + CORNER | other.route << options.bits
                    route = image.route | onward << options.bits * image.depth
                    offer(scene, options, lighting, work, route, left_out)


@helper
def try_tiles(
    scene: Scene, options: Options, lighting: Lighting, work: Workspace, left_out: int
) -> None:
    per_power = (4 * math.pi / options.wavelength_m) ** 2
    target = point_of(work.targets[0])
    for base in range(0, lighting.tile_count, WIDTH):
        promise = tile_promise(lighting.tiles, base, target)
        hits = bits_less(splat(bar(options, work.powers) * per_power), promise)
        while hits:
            tile = base + lowest_bit(hits)
            hits &= hits - 1
            if not is_behind(work.horizons[1], target, tile_centre(lighting.tiles, tile)):
                offer(scene, options, lighting, work, TILE + tile, left_out)


@helper
def try_launched(
    scene: Scene, options: Options, lighting: Lighting, work: Workspace, left_out: int
) -> None:
    legs, tried = lighting.launch.legs, -1
    for base in range(0, lighting.launch.leg_count, WIDTH):
        hits = legs_near(legs, base, point_of(work.targets[0]))
        while hits:
            route = LAUNCHED + int(legs[CHAIN, base + lowest_bit(hits)])
            hits &= hits - 1
            if route != tried:  # only neighbouring rays can pass one point by the same chain
                offer(scene, options, lighting, work, route, left_out)
            tried = route
