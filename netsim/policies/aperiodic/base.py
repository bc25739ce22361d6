"""What all policies that choose a beamwidth and the time of the next alignment have in common."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from netsim import Link, Policy, Setting
from netsim.learning.ageing import Motion
from netsim.policies.toolkit import level_of_width

_SHORTEST_NS = 20_000_000
_MULTIPLES = 1, 2, 4, 8, 16, 32, 64
UNKNOWN = Motion(math.nan, math.nan, math.nan, math.nan)


def motion_of(link: Link) -> Motion:
    """From the vehicle's last position report; `UNKNOWN` itself if there is none."""
    report, site = link.position(), link.rsu.site
    if report is None:
        return UNKNOWN
    _, x_m, y_m, heading_rad, speed_mps, *_ = report.item()
    x_m, y_m = x_m - site.x_m, y_m - site.y_m
    cosine, sine = math.cos(heading_rad), math.sin(heading_rad)
    facing_rad = math.radians(site.azimuth_deg)
    along_m, across_m = x_m * cosine + y_m * sine, x_m * sine - y_m * cosine
    return Motion(along_m, across_m, speed_mps, heading_rad - facing_rad)


class Aperiodic(Policy):
    """Its actions are `levels` × `intervals_s`: a search at a level, and the time to the next."""

    needs = frozenset({"positions"})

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
            self.levels = sorted({level_of_width(codebook, deg) for deg in self.half_widths_deg})
        self.widths_deg = known_deg[np.minimum(self.levels, len(known_deg) - 1)]
        self.searches_ns = [codebook.search_pilots(n) * protocol.pilot_ns for n in self.levels]
        slots = math.ceil(max(_SHORTEST_NS, 8 * max(self.searches_ns)) / protocol.slot_ns)
        intervals_ms = self.intervals_ms or np.multiply(slots * protocol.slot_us / 1000, _MULTIPLES)
        self.intervals_s = np.unique(intervals_ms) / 1000
