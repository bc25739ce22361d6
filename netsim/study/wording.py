"""How metrics and numbers are written for people."""

import math
from collections.abc import Iterable

import numpy as np

from netsim.scenario.ranking import OUTAGE_CAUSES, UPLINK_PREFIX

MISSING = "–"
_UNITS = {
    "_per_s": "1/s", "_mbps": "Mbit/s", "_pct": "%", "_dbm": "dBm", "_db": "dB", "_ms": "ms",
    "_us": "µs", "_s": "s", "_m": "m", "_deg": "°", "_bits": "bit",
}  # fmt: skip
# Titles that do not follow from the column's name.
_TITLES = {
    "of_oracle_pct": "Of oracle",
    "throughput_p5_mbps": "5th percentile",
    "overhead_pilot_pct": "Pilot overhead",
    "overhead_feedback_pct": "Feedback overhead",
    "overhead_other_pct": "Other overhead",
    "rsrp_gap_db": "Gap to the best pair",
    **{f"outage_{cause}_pct": f"Outage by {cause}" for cause in OUTAGE_CAUSES},
    "first_data_ms": "Time to first data",
    "recoveries_per_s": "Link recoveries",
    "recovery_ms": "Time to recover",
    "link_failures": "Radio link failures",
    "control_loss_pct": "Control messages lost",
    "residual_error_pct": "Blocks lost after HARQ",
    "loss_overhead_mbps": "Lost to overhead",
    "loss_beam_mbps": "Lost to the wrong beam",
    "loss_rate_mbps": "Lost to the wrong rate",
    "top1_pct": "Top-1 accuracy",
    "topk_pct": "Top-k accuracy",
    "served_s": "Time served",
    "service_pct": "Area served",
    "served_pct": "Vehicle time served",
}


def unit_suffix(metric: str) -> str:
    """The end of a column's name that gives its unit, as in "_mbps"; empty if it has none."""
    return next((suffix for suffix in _UNITS if metric.endswith(suffix)), "")


def title_and_unit(metric: str) -> tuple[str, str]:
    """A column's name in words, and its unit or nothing."""
    if metric.startswith(UPLINK_PREFIX):
        title, unit = title_and_unit(metric.removeprefix(UPLINK_PREFIX))
        return f"Uplink {title[:1].lower()}{title[1:]}", unit
    suffix = unit_suffix(metric)
    words = metric.removesuffix(suffix).replace("_", " ")
    return _TITLES.get(metric, words[:1].upper() + words[1:]), _UNITS.get(suffix, "")


def heading(metric: str) -> str:
    """As in "Throughput (Mbit/s)"."""
    title, unit = title_and_unit(metric)
    return f"{title} ({unit})" if unit else title


def decimals(values: Iterable[float], most: int = 6) -> int:
    """The places that give the largest of `values` three or four digits."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if largest >= 100 or not largest:
        return int(largest < 1000)
    return min(2 - math.floor(math.log10(largest)), most)


def number(value: float, places: int) -> str:
    """A number to fixed places, or a dash for none."""
    return MISSING if np.isnan(value) else f"{value:z.{places}f}"


def with_interval(value: float, ci95: float, places: int) -> str:
    """As in "3.0 ± 0.2", or without the interval where there is none."""
    return number(value, places) + ("" if np.isnan(ci95) else f" ± {number(ci95, places)}")
