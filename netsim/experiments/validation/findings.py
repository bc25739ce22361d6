"""Each reference beside netsim's figure, and whether the two agree."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.experiments.validation.deepsense import SISTERS
from netsim.experiments.validation.propagation import BUSY, RSU, STREETS

BLOCKAGE_DB = {False: (9, 4.5), True: (5, 4)}  # TR 37.885, by whether one antenna tops the blocker
# TR 38.901's UMi street canyon at 28 GHz: the words, the figure and the range that agrees.
UMI = {
    "in_sight_exponent": ("path-loss exponent", 2.1, 1.7, 2.2),
    "in_sight_excess_db": ("loss over TR's, dB", 0, -4, 4),
    "in_sight_shadowing_db": ("shadowing, dB", 4, 4 / 1.5, 6),
    "in_sight_k_db": ("K factor, dB", 9, 4, 14),
    "in_sight_delay_spread_ns": ("delay spread, ns", 32, 16, 64),
    "in_sight_base_spread_deg": ("azimuth spread at the base, °", 14, 7, 28),
    "in_sight_car_spread_deg": ("azimuth spread at the car, °", 41, 20.5, 82),
    "corner_excess_db": ("loss over TR's, dB", 0, -8, 8),
    "corner_slope": ("slope", 3.53, 3.53 / 1.25, 3.53 * 1.25),
    "corner_spread_db": ("shadowing, dB", 7.82, 7.82 / 1.5, 7.82 * 1.5),
    "corner_delay_spread_ns": ("delay spread, ns", 66, 33, 132),
    "corner_no_path_pct": ("no path, %", 0, 0, 1),
    "parallel_no_path_pct": ("no path, %", 0, 0, 1),
    "parallel_excess_db": ("loss over TR's where there is a path, dB", 0, -8, 8),
}
DEEPSENSE = {
    "peak_side_lobe_db": "peak side lobe, dB",
    "gap_to_median_beam_db": "gap to the median beam, dB",
    "median_step_db": "median step, dB",
    "top1_pct": "top-1, %",
}
_PLACES = {"in": "In sight, bare grid", "corner": "Round a corner", "parallel": "Parallel street"}
_SIDE_LOBE_DB, _GAP_DB, _STEP_RATIO, _TOP1_PCT, _CLIFF_DB = 3, 1.5, 1.5, 8, 15


class Finding(NamedTuple):
    name: str
    topic: str
    words: str
    reference: float
    ours: float  # NaN without the measured data
    least: float
    most: float
    smooth: float = np.nan  # the same from the smooth tracer

    @property
    def agrees(self) -> bool:
        return bool(self.least <= self.ours <= self.most)


def of_blockage(links: pd.DataFrame) -> Iterator[Finding]:
    """Against TR 37.885's mean and standard deviation."""
    for place, words in ("open", "open ground"), ("canyon", "canyon"):
        topic, here = f"Blockage, {words}", links[links["place"] == place]
        for is_rsu, ghz, kind in product((False, True), (28, 60), ("van", "bus")):
            if is_rsu and ghz == 60:
                continue
            own = here[(here["kind"] == kind) & (here["carrier_ghz"] == ghz)]
            ours = own[(own["geometry"] == RSU) == is_rsu].groupby("tracer")["loss_db"].median()
            (mean_db, sd_db), ends = BLOCKAGE_DB[is_rsu], RSU if is_rsu else "low antennas"
            yield Finding(
                f"blockage_{place}_{'rsu' if is_rsu else 'low'}_{kind}_{ghz}ghz_db", topic,
                f"{kind}, {ends}, {ghz} GHz, dB", mean_db, ours["default"], mean_db - sd_db,
                mean_db + sd_db, ours["smooth"],
            )  # fmt: skip
        lost_pct = 100 * (here["loss_db"] == np.inf).groupby(here["tracer"]).mean()
        name = f"blockage_{place}_no_path_pct"
        yield Finding(name, topic, "no path, %", 0, lost_pct["default"], 0, 1, lost_pct["smooth"])


def of_streets(streets: pd.DataFrame) -> Iterator[Finding]:
    """Medians over the bare streets at 28 GHz, the worst steps of all, and the busy street."""
    at_28 = [name for name, (_, _, carrier_ghz) in STREETS.items() if carrier_ghz == 28]
    tracers = streets.loc["default"], streets.loc["smooth"]
    for key, (words, reference, least, most) in UMI.items():
        ours, smooth = (tracer.loc[at_28, key].median() for tracer in tracers)
        topic = _PLACES[key.partition("_")[0]]
        yield Finding(key, topic, words, reference, ours, least, most, smooth)
    for key, words in ("hidden", "once out of sight"), ("losing_sight", "as sight is lost"):
        ours, smooth = (tracer[f"step_{key}_db"].max() for tracer in tracers)
        reference = tracers[0][f"umi_step_{key}_db"].max()
        yield Finding(
            f"corner_worst_step_{key}_db", _PLACES["corner"], f"worst step in 10 m {words}, dB",
            reference, ours, 0, max(reference, _CLIFF_DB), smooth,
        )  # fmt: skip
    for street, key in product(BUSY, [key for key in UMI if key.startswith("in_sight")]):
        (words, reference, least, most), tag = UMI[key], street.replace(", ", "_")
        ours, smooth = (tracer.at[street, key] for tracer in tracers)
        name, topic = key.replace("in_sight", f"in_sight_{tag}"), f"In sight, {street}"
        yield Finding(name, topic, words, reference, ours, least, most, smooth)


def of_twins(twins: pd.DataFrame | None) -> Iterator[Finding]:
    """Of the scenarios that were not fitted."""
    cases = [(key, "twin", "", words) for key, words in DEEPSENSE.items()]
    cases[-1] = "top1_pct", "twin", "", "top-1 with netsim's position error, %"
    cases += [
        ("top1_pct", "twin, real fixes", "real_fixes_", "top-1 with the real fixes, %"),
        ("gap_to_median_beam_db", "twin, sister's level", "sister_level_",
         "gap at the fitted scenario's signal level, dB"),
        ("peak_side_lobe_db", "default array", "default_array_",
         "peak side lobe of netsim's default array, dB"),
    ]  # fmt: skip
    for number, (key, source, tag, words) in product(SISTERS.values(), cases):
        measured = ours = np.nan
        if twins is not None:
            measured, ours = (twins.at[(number, name), key] for name in ("measured", source))
        name, topic = f"deepsense_{number}_{tag}{key}", f"DeepSense {number}"
        yield Finding(name, topic, words, measured, ours, *tolerated(key, measured))


def tolerated(key: str, measured: float) -> tuple[float, float]:
    """The range in which a twin's statistic agrees with the measured one."""
    if key == "median_step_db":
        return measured / _STEP_RATIO, measured * _STEP_RATIO
    off = {"peak_side_lobe_db": _SIDE_LOBE_DB, "top1_pct": _TOP1_PCT}.get(key, _GAP_DB)
    return measured - off, measured + off
