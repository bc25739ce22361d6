"""The uniform quantiser that turns a measured level into a report."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import model_validator

from netsim.base.jit import inlined
from netsim.base.settings import Setting, Settings, refuse


class Grid(NamedTuple):
    low_db: float
    high_db: float
    step_db: float
    bias_db: float


@inlined
def quantised_db(grid: Grid, level_db: Any) -> Any:
    """The level that the RSU reads from the report of `level_db`, a number or an array."""
    clipped_db = np.minimum(np.maximum(level_db, grid.low_db), grid.high_db)
    if grid.step_db == 0:
        return clipped_db
    index = np.ceil((clipped_db - grid.low_db) / grid.step_db)
    return grid.low_db + grid.step_db * index - grid.bias_db


class Cqi(Settings):
    """How SNRs are reported, in sweeps and in periodic feedback."""

    period_ms: float | None = Setting(
        10, "Between reports on the beam in use; null for none.", ge=0.1, le=1e6
    )
    step_db: float = Setting(1, "Granularity; 0 reports exact values in 32 bits.", ge=0, le=100)
    low_db: float = Setting(-12, "Lower SNRs are reported as this.", ge=-200, le=200)
    high_db: float = Setting(51, "Higher SNRs are reported as this.", ge=-200, le=200)
    recovery: Literal["midpoint", "ceiling"] = Setting(
        "midpoint", "Read a report as the middle of its bin, or as its top."
    )

    @model_validator(mode="after")
    def _has_range(self) -> "Cqi":
        if self.high_db <= self.low_db:
            refuse("high_db", "must be above low_db")
        return self

    @property
    def grid(self) -> Grid:
        bias_db = self.step_db / 2 if self.recovery == "midpoint" else 0.0
        return Grid(float(self.low_db), float(self.high_db), float(self.step_db), bias_db)

    @property
    def value_bits(self) -> int:
        """The size of one reported level."""
        if not self.step_db:
            return 32
        return min(math.ceil((self.high_db - self.low_db) / self.step_db).bit_length(), 32)
