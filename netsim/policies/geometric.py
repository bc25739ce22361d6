"""Points both ends along the straight line between them."""

import math
from functools import cache

import numpy as np

from netsim import InputError, Link, Pair, Process, Setting
from netsim.network.messages import reported_antenna_m
from netsim.policies.toolkit import with_current
from netsim.policies.tracking import Tracking
from netsim.radio.antennas.codebook import BeamSet

# Directions this close share one ranking of the beams.
_AZIMUTH_STEP_RAD, _ZENITH_STEP_RAD = math.radians(0.25), math.radians(2)


class Geometric(Tracking):
    """Aims at the reported position, extrapolated. A vehicle that reports none is tracked."""

    needs = frozenset({"positions", "directions"})

    loss_db = 3
    probes: int = Setting(
        6, "Pairs nearest the line of sight that a sweep confirms; 0 points blind.", ge=0, le=256
    )
    off_grid: bool = Setting(False, "Steer exactly along the line, instead of using the codebook.")

    def prepare(self) -> None:
        super().prepare()
        ends = self.deployment.codebook.rsu, self.deployment.codebook.vehicle
        if self.off_grid and any("steering" not in end.antenna.provides for end in ends):
            raise InputError("off_grid needs antennas that can be steered, such as `planar`")
        self._is_tilted = any(site.is_tilted for site in self.deployment.sites)
        self._strongest = cache(self._strongest_beams)
        self._pointed: dict[Link, Pair] = {}

    def probe(self, link: Link) -> Process:
        # A sweep measures now, while a blind choice has to last for the period.
        position = link.position(ahead_ms=0 if self.probes else self.period_ms / 2)
        if position is None:
            return None
        pairs = self._along(*_line_of_sight_rad(link, position))
        link.predict(pairs)
        trusted, cqi_db = link.pair == self._pointed.get(link), link.cqi_db
        self._pointed[link] = pairs[0]
        if trusted and cqi_db is not None and not self.probes:
            link.use(pairs[0])
            return cqi_db + link.interference_db
        return self.adopt(link, (yield link.sweep(with_current(link, pairs))))

    def close(self, link: Link) -> None:
        self._pointed.pop(link, None)

    def _along(self, *directions_rad: tuple[float, float]) -> list[Pair]:
        """The pairs with most gain, best first, given the direction at each end."""
        ends = self.deployment.codebook.rsu, self.deployment.codebook.vehicle
        aims = list(zip(ends, directions_rad, strict=True))
        if self.off_grid:
            return [Pair(*(end.steer(*direction_rad) for end, direction_rad in aims))]
        (rsu_beams, rsu_db), (vehicle_beams, vehicle_db) = (
            self._strongest(end, round(az / _AZIMUTH_STEP_RAD), round(zen / _ZENITH_STEP_RAD))
            for end, (az, zen) in aims
        )
        order = np.argsort(-np.add.outer(rsu_db, vehicle_db), axis=None, kind="stable")
        places = (divmod(at, len(vehicle_beams)) for at in order[: self.probes or 1].tolist())
        return [Pair(rsu_beams[row], vehicle_beams[column]) for row, column in places]

    def _strongest_beams(
        self, end: BeamSet, azimuth_steps: int, zenith_steps: int
    ) -> tuple[list[int], np.ndarray]:
        beams, azimuth_rad = end.beams(), azimuth_steps * _AZIMUTH_STEP_RAD
        if self._is_tilted and end is self.deployment.codebook.rsu:
            # The direction holds only for the panel that faces it; the others lean other ways.
            beams = beams[end.panel[beams] == end.antenna.panel_towards(azimuth_rad)]
        gains_db = end.gains_db(azimuth_rad, zenith_steps * _ZENITH_STEP_RAD)
        best = beams[np.argsort(-gains_db[0, beams], kind="stable")[: self.probes or 1]]
        return best.tolist(), gains_db[0, best]


def _line_of_sight_rad(link: Link, position: np.void) -> list[tuple[float, float]]:
    """(azimuth, zenith) of the other end, in the RSU's frame and in the vehicle's."""
    site, (x_m, y_m), z_m = link.rsu.site, reported_antenna_m(position), position["antenna_m"]
    east_m, north_m = site.x_m - x_m, site.y_m - y_m
    azimuth_rad = math.remainder(math.atan2(north_m, east_m) - position["heading_rad"], math.tau)
    zenith_rad = math.atan2(math.hypot(east_m, north_m), site.height_m - z_m)
    return [link.rsu.bearing_rad(x_m, y_m, z_m), (azimuth_rad, zenith_rad)]
