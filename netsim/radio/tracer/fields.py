"""The complex gain of a laid route: polarised Fresnel reflection and UTD diffraction.

Diffraction is Kouyoumjian and Pathak's, with each face's term weighted by its Fresnel dyad
(Luebbers), so that the total field is continuous across shadow and reflection boundaries.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from netsim.base.jit import inlined
from netsim.radio.paths import Event
from netsim.radio.tracer.routes import TRAVELLED, leg_of
from netsim.radio.tracer.scene import Scene, is_edge, is_pole, plane, wedge
from netsim.radio.tracer.vectors import Vector, cross, dot, minus, norm, plus, times

_KNOTS = 512
_STEEL = 1 - 1e7j


@cache
def transition_table() -> np.ndarray:
    """(1 + z)(f + jg) of Fresnel's auxiliary functions, evenly spaced in z / (1 + z).

    The UTD transition function is F(X) = πz(f + jg) with z = √(2X/π).
    """
    from scipy.special import wofz

    share = np.arange(_KNOTS) / _KNOTS
    z = share / (1 - share)
    auxiliary = (1 + 1j) / 2 * np.conj(wofz((1 + 1j) / 2 * np.sqrt(np.pi) * z))
    return np.append((1 + z) * auxiliary, [1 / np.pi] * 2)


@inlined
def _ratio(top: complex, bottom: complex) -> complex:
    scale = 1 / (bottom.real**2 + bottom.imag**2)
    return top * complex(bottom.real * scale, -bottom.imag * scale)


@inlined
def _fresnel(permittivity: complex, cosine: float) -> tuple[complex, complex]:
    """(TE, TM) coefficients of a half-space; a perfect conductor gives (−1, +1)."""
    under = permittivity - (1 - cosine**2)
    real = math.sqrt((math.sqrt(under.real**2 + under.imag**2) + under.real) / 2)
    root = complex(real, under.imag / (2 * real))
    weighted = complex(permittivity.real * cosine, permittivity.imag * cosine)
    return _ratio(cosine - root, cosine + root), _ratio(weighted - root, weighted + root)


@inlined
def _across(a: Vector, b: Vector) -> Vector:
    """The unit vector along a × b; for parallel ones, any that is square to them."""
    both = cross(a, b)
    if dot(both, both) < 1e-18:
        both = cross(a, (0.36, 0.48, 0.8))
    return times(both, 1 / norm(both))


@inlined
def _zenith_axis(direction: Vector) -> Vector:
    return cross(_across((0.0, 0.0, 1.0), direction), direction)


@inlined
def _reflected(
    field: Vector, heading: Vector, normal: Vector, cosine: float, permittivity: complex
) -> tuple[Vector, Vector]:
    """The field and its heading after a mirror, with the coefficients for incidence `cosine`."""
    te, tm = _fresnel(permittivity, cosine)
    onward = minus(heading, times(normal, 2 * dot(heading, normal)))
    side = _across(heading, normal)
    in_plane = tm * dot(field, cross(side, heading))
    return plus(times(side, te * dot(field, side)), times(cross(side, onward), in_plane)), onward


@inlined
def _sine(x: float) -> float:
    """sin x from 0 to π, within 4e-6. The library's takes several times as long."""
    x = min(x, math.pi - x)
    y = x * x
    return x * (1 - y / 6 * (1 - y / 20 * (1 - y / 42 * (1 - y / 72))))


@inlined
def _cotangent(x: float) -> float:
    """cot x from −π/2 to π/2, within 3e-5: a Padé approximant."""
    y = x * x
    return (945 - y * (420 - 15 * y)) / (x * (945 - y * (105 - y)))


@inlined
def _term(angle: float, openness: float, scale: float, table: np.ndarray) -> complex:
    """cot(angle / 2n) F(kLa): one of UTD's four, with `scale` = 2√(kL/π)."""
    period = 2 * math.pi * openness
    off = angle - period * math.floor(angle / period + 0.5)  # from the nearest boundary
    if abs(off) < 1e-9:
        off = 1e-9
    z = scale * abs(_sine(abs(off) / 2))
    share = z / (1 + z)
    knot = int(share * _KNOTS)
    value = table[knot] + (share * _KNOTS - knot) * (table[knot + 1] - table[knot])
    return value * (math.pi * share * _cotangent(off / (2 * openness)))


@inlined
def _from_face(direction: Vector, tangent: Vector, normal: Vector, inner: float) -> float:
    """The angle round the edge from face 0, with its cut in the middle of the solid."""
    angle = math.atan2(dot(direction, normal), dot(direction, tangent))
    return angle + 2 * math.pi if angle < -inner / 2 else angle


@inlined
def _diffracted(
    field: Vector,
    heading: Vector,
    onward: Vector,
    edge: tuple[Vector, Vector, float, Vector, Vector],
    prism: Any,
    wavenumber: float,
    reduced_m: float,
    table: np.ndarray,
) -> Vector:
    """The field times UTD's dyad, where `reduced_m` is s s′ / (s + s′)."""
    _, axis, _, normal_0, normal_n = edge
    tangent = cross(normal_0, axis)
    facing = dot(normal_0, normal_n)
    inner = math.pi / 2 if abs(facing) < 1e-9 else math.pi - math.acos(min(max(facing, -1.0), 1.0))
    openness = 2 - inner / math.pi
    source = _from_face(times(heading, -1.0), tangent, normal_0, inner)
    target = _from_face(onward, tangent, normal_0, inner)
    sine = norm(cross(axis, heading))
    scale = 2 * sine * math.sqrt(wavenumber * reduced_m / math.pi)

    # Components along the edge-fixed axes carry over between rays on one Keller cone.
    weight = _term(math.pi + target - source, openness, scale, table)
    weight += _term(math.pi - target + source, openness, scale, table)
    round_axis = times(cross(axis, heading), 1 / sine)
    hard = weight * dot(field, round_axis)
    soft = weight * dot(field, cross(round_axis, heading))
    for normal, sign in ((normal_0, -1.0), (normal_n, 1.0)):
        # The mean of the two incidences is reciprocal, and exact on the reflection boundary.
        cosine = (abs(dot(heading, normal)) + abs(dot(onward, normal))) / 2
        image, image_heading = _reflected(field, heading, normal, cosine, prism.permittivity)
        weight = prism.specular * _term(math.pi + sign * (target + source), openness, scale, table)
        round_axis = times(cross(axis, image_heading), 1 / sine)
        hard += weight * dot(image, round_axis)
        soft += weight * dot(image, cross(round_axis, image_heading))
    factor = complex(-1, 1) * (1 / (4 * openness * sine * math.sqrt(math.pi * wavenumber)))
    round_axis = times(cross(axis, onward), 1 / sine)
    return plus(times(round_axis, factor * hard), times(cross(round_axis, onward), factor * soft))


@inlined
def _off_pole(field: Vector, heading: Vector, onward: Vector, radius_m: float) -> Vector:
    """The field that a metal cylinder mirrors, times the root of the wavefront's new radius."""
    turn = minus(onward, heading)
    cosine = max(norm(turn) / 2, 1e-9)
    field, _ = _reflected(field, heading, times(turn, 0.5 / cosine), cosine, _STEEL)
    return times(field, math.sqrt(radius_m * cosine / 2 / (1 - heading[2] ** 2)))


@inlined
def route_gain(
    scene: Scene,
    features: np.ndarray,
    depth: int,
    points: np.ndarray,
    wavelength_m: float,
    table: np.ndarray,
) -> tuple[complex, int]:
    """The gain of a laid and measured route, and its `events`."""
    length_m, (heading, _) = points[depth + 1, TRAVELLED], leg_of(points, 0)
    field = times(_zenith_axis(heading), 1 + 0j)
    spreading, events = 1 / length_m, 0
    for i in range(depth):
        feature = features[i]
        wall, event = scene.walls[feature >> 2], Event.REFLECTION.value
        prism = scene.prisms[wall.prism]
        if is_edge(feature):
            travelled_m, (onward, _) = points[i + 1, TRAVELLED], leg_of(points, i + 1)
            reduced_m = travelled_m * (length_m - travelled_m) / length_m
            if is_pole(scene, feature):
                field, event = _off_pole(field, heading, onward, wall.length), Event.POLE.value
            else:
                edge, wavenumber = wedge(scene.walls, feature), 2 * math.pi / wavelength_m
                field = _diffracted(
                    field, heading, onward, edge, prism, wavenumber, reduced_m, table
                )
                event = Event.DIFFRACTION.value
            spreading /= math.sqrt(reduced_m)
            heading = onward
        else:
            normal, _ = plane(scene.walls, feature)
            cosine = -dot(heading, normal)
            field, heading = _reflected(field, heading, normal, cosine, prism.permittivity)
            spreading *= prism.specular
        events = 10 * events + event
    gain = dot(field, _zenith_axis(times(heading, -1.0)))
    return gain * (wavelength_m / (4 * math.pi) * spreading), events


@inlined
def reflected_share(heading: Vector, normal: Vector, permittivity: complex) -> float:
    """The share of a vertically polarised wave's power that a smooth surface reflects."""
    field = times(_zenith_axis(heading), 1 + 0j)
    (x, y, z), _ = _reflected(field, heading, normal, -dot(heading, normal), permittivity)
    return abs(x) ** 2 + abs(y) ** 2 + abs(z) ** 2
