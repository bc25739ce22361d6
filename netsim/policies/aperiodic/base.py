"""What all policies that choose a beamwidth and the time of the next alignment have in common."""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from netsim.base.errors import InputError
from netsim.base.settings import Setting
from netsim.network.handles.link import Link
from netsim.network.handles.policy import Policy
from netsim.radio.antennas.codebook import Codebook

_SHORTEST_NS = 20_000_000
_MULTIPLES = 1, 2, 4, 8, 16, 32, 64


class Course(NamedTuple):
    """A vehicle's reported position and motion, seen from its RSU."""

    along_m: float  # past the point of its straight course that is nearest to the RSU
    across_m: float  # that point's distance; positive with the RSU on the left
    speed_mps: float
    heading_rad: float  # from the RSU's facing


UNKNOWN = Course(math.nan, math.nan, math.nan, math.nan)


def course_of(link: Link) -> Course:
    """From the vehicle's last position report; `UNKNOWN` itself if there is none."""
    report, site = link.position(), link.rsu.site
    if report is None:
        return UNKNOWN
    _, x_m, y_m, heading_rad, speed_mps, *_ = report.item()
    x_m, y_m = x_m - site.x_m, y_m - site.y_m
    cosine, sine = math.cos(heading_rad), math.sin(heading_rad)
    facing_rad = math.radians(site.azimuth_deg)
    along_m, across_m = x_m * cosine + y_m * sine, x_m * sine - y_m * cosine
    return Course(along_m, across_m, speed_mps, heading_rad - facing_rad)


class Aperiodic(Policy):
    """Its actions are `levels` × `intervals_s`: a search at a level, and the time to the next."""

    needs: ClassVar[frozenset[str]] = frozenset({"positions"})

    half_widths_deg: list[Annotated[float, Field(gt=0)]] | None = Setting(
        None, "The RSU's half widths to choose from; null for all.", min_length=1
    )
    intervals_ms: list[Annotated[float, Field(ge=1, le=1e6)]] | None = Setting(
        None,
        "The intervals to choose from; null doubles six times from 20 ms or eight searches' time.",
        min_length=1,
        max_length=64,
    )

    def prepare(self) -> None:
        codebook, protocol = self.deployment.codebook, self.deployment.protocol
        known_deg = np.array(codebook.rsu.half_widths_deg)
        self.levels = list(range(codebook.levels))
        if self.half_widths_deg is not None:
            misses_deg = np.abs(np.subtract.outer(self.half_widths_deg, known_deg))
            if misses_deg.min(axis=1).max() > 0.05:
                known = ", ".join(f"{width:.3g}" for width in known_deg)
                raise InputError(f"the RSU's beams have half widths of {known} degrees")
            self.levels = np.unique(misses_deg.argmin(axis=1)).tolist()
        self.widths_deg = known_deg[np.minimum(self.levels, len(known_deg) - 1)]
        self.searches_ns = [_pilots(codebook, level) * protocol.pilot_ns for level in self.levels]
        slots = math.ceil(max(_SHORTEST_NS, 8 * max(self.searches_ns)) / protocol.slot_ns)
        intervals_ms = self.intervals_ms or np.multiply(slots * protocol.slot_us / 1000, _MULTIPLES)
        self.intervals_s = np.unique(intervals_ms) / 1000


def _pilots(codebook: Codebook, level: int) -> int:
    """How many pilots `Link.search` sends."""
    rsu = codebook.rsu
    beams = rsu.antenna.search_pilots(min(level, rsu.levels - 1)) or len(rsu.beams(level))
    return beams * len(codebook.vehicle.beams(level))
