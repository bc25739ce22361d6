"""A camera and a radar at each RSU, as lists of detections. Every default is an assumption."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import ClassVar

import numpy as np

from netsim.base.arrays import frozen
from netsim.base.draws import normal, uniform
from netsim.base.jit import kernel
from netsim.base.seeds import derive
from netsim.base.settings import Setting
from netsim.base.units import NS_PER_S
from netsim.network.sensing.base import Sensor
from netsim.network.sensing.detections import DETECTION, Detections
from netsim.radio.tracer.sightlines import Sightlines
from netsim.world.buildings.base import buildings_within
from netsim.world.mobility.base import BODIES
from netsim.world.sites import World

_SIZES = "length_m", "width_m", "height_m"
_ERRORS = _RANGE, _BEARING, _EAST, _NORTH, _AXIS, _RADIAL, _FIRST_SIZE, *_ = range(9)
_USUAL_BODIES_M = np.array(list(BODIES.values()))
_FALSE_SPEED_MPS = 20  # a false alarm's speed is uniform up to this
_OVERHANG_M = 20  # beyond the range, where a vehicle's centre may be while its body hides another


class Detector(Sensor):
    """What a camera and a radar share. It sits at the RSU's antenna, and costs no airtime."""

    unmeasured: ClassVar[tuple[str, ...]] = ()  # fields of DETECTION

    period_ms: float = Setting(50, "Between frames.", ge=1, le=1e6)
    delay_ms: float = Setting(50, "From a frame to its detections.", ge=0, le=1e5)
    facing_deg: float = Setting(0, "Anticlockwise from the RSU's own facing.", ge=-360, le=360)
    field_deg: float = Setting(180, "The width of its field of view.", gt=0, le=360)
    range_m: float = Setting(100, "It sees vehicles this near, over the ground.", gt=0, le=1000)
    detection_pct: float = Setting(95, "Of a vehicle in full view, in each frame.", ge=0, le=100)
    false_alarms: float = Setting(0.1, "Their mean number in a frame.", ge=0, le=100)
    foliage_m: float = Setting(1, "This much of a tree's crown hides 63%.", ge=0.01, le=1e4)
    range_error_m: float = Setting(0, "Standard deviation, at any range.", ge=0, le=100)
    range_error_pct: float = Setting(4, "And the part that grows with range.", ge=0, le=50)
    bearing_error_deg: float = Setting(0.2, "Standard deviation.", ge=0, le=45)
    centre_error_m: float = Setting(0.3, "In finding a body's centre, on each axis.", ge=0, le=100)
    size_error_pct: float = Setting(10, "Standard deviation of a size's logarithm.", ge=0, le=100)
    steady_pct: float = Setting(
        50, "The share of each error's variance that stays with a vehicle.", ge=0, le=100
    )

    def motion_errors(self) -> tuple[float, float]:
        """The standard deviations of the axis in rad, and of the radial speed in m/s."""
        return 0.0, 0.0

    def open(self, world: World, seed: int) -> Callable[[int, int], Detections]:
        return _Frames(self, world, seed).read


class Camera(Detector):
    """Boxes found in a camera's images: good in bearing, and poor in range."""

    unmeasured = "radial_mps", "radial_error_mps"

    axis_error_deg: float = Setting(3, "Standard deviation of a box's direction.", ge=0, le=90)

    def motion_errors(self) -> tuple[float, float]:
        return math.radians(self.axis_error_deg), 0.0


class Radar(Detector):
    """A radar's objects: good in range and radial speed, poor in bearing, and with no height."""

    unmeasured = "axis_rad", "width_m", "height_m"

    delay_ms: float = Setting(20, "From a frame to its detections.", ge=0, le=1e5)
    range_m: float = Setting(150, "It sees vehicles this near, over the ground.", gt=0, le=1000)
    detection_pct: float = Setting(90, "Of a vehicle in full view, in each frame.", ge=0, le=100)
    false_alarms: float = Setting(1, "Their mean number in a frame.", ge=0, le=100)
    range_error_m: float = Setting(0.2, "Standard deviation, at any range.", ge=0, le=100)
    range_error_pct: float = Setting(0, "And the part that grows with range.", ge=0, le=50)
    bearing_error_deg: float = Setting(1.5, "Standard deviation.", ge=0, le=45)
    size_error_pct: float = Setting(20, "Standard deviation of a size's logarithm.", ge=0, le=100)
    speed_error_mps: float = Setting(0.2, "Standard deviation of the radial speed.", ge=0, le=100)

    def motion_errors(self) -> tuple[float, float]:
        return 0.0, self.speed_error_mps


class _Frames:
    """One kind of detector at all the RSUs of a world."""

    def __init__(self, settings: Detector, world: World, seed: int) -> None:
        self._settings, self._world = settings, world
        self._keys = [derive(seed, "detections", rsu) for rsu in range(len(world.sites))]
        self._centres_m = np.array([(site.x_m, site.y_m) for site in world.sites])
        self._half_rad = math.radians(settings.field_deg) / 2
        self._traffic = lru_cache(maxsize=1)(self._traffic_at)
        self._sightlines = cache(self._sightlines_of)

    def read(self, time_ns: int, rsu: int) -> Detections:
        settings, key = self._settings, self._keys[rsu]
        facing_rad = math.radians(self._world.sites[rsu].azimuth_deg + settings.facing_deg)
        seen = self._seen(time_ns, rsu, facing_rad)
        false = self._false(np.random.default_rng([key, time_ns]), facing_rad)
        rows = self._measured(*map(np.concatenate, zip(seen, false, strict=True)))
        rows["x_m"] += self._centres_m[rsu, 0]
        rows["y_m"] += self._centres_m[rsu, 1]
        rows = frozen(rows[np.argsort(rows["bearing_rad"])])
        return Detections(rows, time_ns / NS_PER_S, settings.period_ms / 1000)

    def _traffic_at(self, time_ns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All vehicles, their poses, and for each RSU the rows of those near it."""
        from scipy.spatial import KDTree

        vehicles = self._world.tracks.during(time_ns, time_ns)
        poses = self._world.tracks.poses(vehicles, np.array([time_ns]))[:, 0]
        tree = KDTree(np.column_stack([poses["x_m"], poses["y_m"]]))
        near = tree.query_ball_point(self._centres_m, self._settings.range_m + _OVERHANG_M)
        return vehicles, poses, near

    def _sightlines_of(self, rsu: int) -> Sightlines:
        world, radius_m = self._world, self._settings.range_m + _OVERHANG_M
        site, crowns_m = world.sites[rsu], world.crowns_m
        is_near = np.hypot(*(crowns_m[:, :2] - self._centres_m[rsu]).T) <= radius_m + crowns_m[:, 4]
        buildings = buildings_within(world.buildings, site.x_m, site.y_m, radius_m)
        return Sightlines(site.position_m, buildings, crowns_m[is_near], self._settings.foliage_m)

    def _seen(self, time_ns: int, rsu: int, facing_rad: float) -> tuple[np.ndarray, ...]:
        """The arguments of `_measured`, for the vehicles that this frame does not miss."""
        settings, (vehicles, poses, near) = self._settings, self._traffic(time_ns)
        vehicles, poses = vehicles[near[rsu]], poses[near[rsu]]
        bodies_m = self._world.tracks.bodies_m[vehicles]
        places_m = poses["x_m"] + 1j * poses["y_m"] - complex(*self._centres_m[rsu])
        off_axis_rad = np.abs(np.angle(places_m * np.exp(-1j * facing_rad)))
        rows = np.flatnonzero(
            (abs(places_m) <= settings.range_m) & (off_axis_rad <= self._half_rad)
        )
        shares = self._sightlines(rsu).visible_shares(bodies_m, poses, rows)
        chances, errors = np.empty(len(rows)), np.empty((len(rows), len(_ERRORS)))
        _draw(self._keys[rsu], vehicles[rows], time_ns, settings.steady_pct / 100, chances, errors)
        is_seen = chances < shares * settings.detection_pct / 100
        rows = rows[is_seen]
        motion = poses["heading_rad"][rows], poses["speed_mps"][rows]
        return places_m[rows], *motion, bodies_m[rows], errors[is_seen]

    def _false(self, rng: np.random.Generator, facing_rad: float) -> tuple[np.ndarray, ...]:
        """The same for false alarms: usual vehicles, spread evenly over the field of view."""
        count = rng.poisson(self._settings.false_alarms)
        area, side, turn, pace, kind = rng.random((5, count))
        bearings_rad = facing_rad + (2 * side - 1) * self._half_rad
        places_m = self._settings.range_m * np.sqrt(area) * np.exp(1j * bearings_rad)
        bodies_m = _USUAL_BODIES_M[(kind * len(_USUAL_BODIES_M)).astype(int)]
        errors = rng.standard_normal((count, len(_ERRORS)))
        return places_m, 2 * np.pi * turn, _FALSE_SPEED_MPS * pace, bodies_m, errors

    def _measured(
        self,
        places_m: np.ndarray,
        headings_rad: np.ndarray,
        speeds_mps: np.ndarray,
        bodies_m: np.ndarray,
        errors: np.ndarray,
    ) -> np.ndarray:
        """DETECTIONs about the sensor's foot, from the truth and errors of variance one."""
        own, rows = self._settings, np.empty(len(places_m), DETECTION)
        axis_error_rad, speed_error_mps = own.motion_errors()
        bearing_error_rad = math.radians(own.bearing_error_deg)

        def range_error_m(ranges_m: np.ndarray) -> np.ndarray:
            return np.hypot(own.range_error_m, own.range_error_pct / 100 * ranges_m)

        radial_mps = speeds_mps * np.cos(headings_rad - np.angle(places_m))
        places_m = places_m + own.centre_error_m * (errors[:, _EAST] + 1j * errors[:, _NORTH])
        ranges_m = abs(abs(places_m) + range_error_m(abs(places_m)) * errors[:, _RANGE])
        turns = np.exp(1j * (np.angle(places_m) + bearing_error_rad * errors[:, _BEARING]))
        rows["x_m"], rows["y_m"] = ranges_m * turns.real, ranges_m * turns.imag
        rows["range_m"], rows["bearing_rad"] = ranges_m, np.angle(turns)
        rows["radial_mps"] = radial_mps + speed_error_mps * errors[:, _RADIAL]
        rows["axis_rad"] = (headings_rad + axis_error_rad * errors[:, _AXIS]) % np.pi
        sizes_m = bodies_m * np.exp(own.size_error_pct / 100 * errors[:, _FIRST_SIZE:])
        for name, size_m in zip(_SIZES, sizes_m.T, strict=True):
            rows[name] = size_m
        # From the measured range, or they would betray the true one.
        rows["range_error_m"] = np.hypot(range_error_m(ranges_m), own.centre_error_m)
        rows["across_error_m"] = np.hypot(bearing_error_rad * ranges_m, own.centre_error_m)
        rows["radial_error_mps"] = speed_error_mps
        for name in own.unmeasured:
            rows[name] = np.nan
        return rows


@kernel
def _draw(
    key: int,
    vehicles: np.ndarray,
    time_ns: int,
    steady: float,
    chances: np.ndarray,
    errors: np.ndarray,
) -> None:
    """For each vehicle a uniform draw, and normal ones of which a `steady` share never changes."""
    count = errors.shape[1]
    for row, vehicle in enumerate(vehicles):
        chances[row] = uniform(key, vehicle, time_ns, 2 * count)
        for index in range(count):
            own, fresh = (
                normal(key, vehicle, 0, count + index),
                normal(key, vehicle, time_ns, index),
            )
            errors[row, index] = math.sqrt(steady) * own + math.sqrt(1 - steady) * fresh
