"""The beamwidth paper's Figures 5 to 11, the learning curve and the learned actions."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netsim.experiments.beamwidth.runs import (
    BETAS,
    DEFAULT,
    MAIN_DBM,
    MAIN_KMH,
    OPTIMAL,
    PROPOSED,
    SCHEMES,
    TRIP_KMH,
)
from netsim.report.style import looks, new_figure, save
from netsim.study.analysis.statistics import estimate

_NAMES = {
    "random": "Random",
    "beamwidth_only": "Beamwidth only (2 s)",
    "interval_only": "Interval only (7°)",
    **{label: f"Joint, β = {beta:g}" for label, beta in BETAS.items()},
    DEFAULT: "Default learner",
    OPTIMAL: "Optimum",
}
_LOOKS = looks([*SCHEMES, *BETAS]) | {OPTIMAL: looks(["oracle"])["oracle"]}
_AXES = {
    "throughput_mbps": "Throughput (Mbit/s)",
    "stability_pct": "Link stability (%)",
    "speed_kmh": "Speed (km/h)",
    "power_dbm": "Transmit power (dBm)",
    "time_s": "Time (s)",
    "episodes": "Training episodes",
    "delivered_mbit": "Data received (Mbit)",
    "stable_s": "Time in the main lobe (s)",
}
_CURVE_BINS = 25
_ROAD_BIN_M = 50


def draw_all(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """Bands and bars are 95% intervals over seeds."""
    speeds, powers, trips = tables["speeds"], tables["powers"], tables["trips"]
    main = speeds.query(f"speed_kmh == {MAIN_KMH}")
    optimum_mbps = main[main["scheme"] == OPTIMAL].groupby("seed")["throughput_mbps"].mean()
    trip = trips.query(f"speed_kmh == {TRIP_KMH}")
    trip = trip[trip["time_s"] <= trip.groupby("seed")["time_s"].max().min()]
    lane, at_power = f"nearest lane, {TRIP_KMH} km/h", f"{MAIN_DBM} dBm"
    mixed = f"80 to 110 km/h, trained at {at_power}"
    figures = {
        "fig05_convergence": _convergence(tables["training"], optimum_mbps),
        "fig06_received_data": _compared(trip, "time_s", "delivered_mbit", lane),
        "fig07_stable_time": _compared(trip, "time_s", "stable_s", lane),
        "fig08_throughput_by_speed": _compared(speeds, "speed_kmh", "throughput_mbps", at_power),
        "fig09_stability_by_speed": _compared(speeds, "speed_kmh", "stability_pct", at_power),
        "fig10_throughput_by_power": _compared(powers, "power_dbm", "throughput_mbps", mixed),
        "fig11_stability_by_power": _compared(powers, "power_dbm", "stability_pct", mixed),
        "learning_curve": _learning_curve(tables["curve"], optimum_mbps),
        "along_the_road": _along_the_road(trips.query(f"speed_kmh == {MAIN_KMH}")),
    }
    for name, figure in figures.items():
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False
        )
        save(figure, folder / name)


def _lines(axes: Axes, table: pd.DataFrame, x: str, y: str, schemes: Iterable[str]) -> None:
    for scheme in schemes:
        means = table[table["scheme"] == scheme].pivot_table(y, "seed", x)
        found, look = estimate(means), _LOOKS[scheme]
        style = look.line if means.shape[1] < _CURVE_BINS / 2 else look.curve
        axes.plot(means.columns, found.mean, label=_NAMES[scheme], **style)
        low, high = found.mean - found.ci95, found.mean + found.ci95
        axes.fill_between(means.columns, low, high, color=look.colour, alpha=0.15, lw=0)
    axes.set(xlabel=_AXES.get(x), ylabel=_AXES.get(y))


def _compared(table: pd.DataFrame, x: str, y: str, case: str) -> Figure:
    """As in the paper and, since the lines nearly coincide, as a difference from the optimum."""
    figure, (plain, apart) = new_figure(columns=2, size_in=(10.5, 3.9))
    _lines(plain, table, x, y, SCHEMES)
    best = table[y].where(table["scheme"] == OPTIMAL).groupby([table["seed"], table[x]])
    _lines(apart, table.assign(**{y: table[y] - best.transform("mean")}), x, y, SCHEMES)
    plain.set_title(case[0].upper() + case[1:])
    apart.set_title("Less the optimum's")
    return figure


def _share_pct(table: pd.DataFrame, optimum_mbps: pd.Series) -> pd.Series:
    return 100 * table["throughput_mbps"] / table["seed"].map(optimum_mbps)


def _convergence(training: pd.DataFrame, optimum_mbps: pd.Series) -> Figure:
    figure, (axes,) = new_figure(size_in=(7.5, 3.9))
    most = training.groupby("scheme")["episodes"].max().min()
    training, width = training[training["episodes"] <= most], -(-most // _CURVE_BINS)
    episodes = np.ceil(training["episodes"] / width) * width
    shares = training.assign(episodes=episodes, share=_share_pct(training, optimum_mbps))
    _lines(axes, shares, "episodes", "share", BETAS)
    axes.set(ylabel="Data received (% of the optimum)", title=f"While exploring, {MAIN_KMH} km/h")
    return figure


def _learning_curve(curve: pd.DataFrame, optimum_mbps: pd.Series) -> Figure:
    figure, (axes,) = new_figure(size_in=(7.5, 3.9))
    gaps = curve.assign(gap=100 - _share_pct(curve, optimum_mbps))
    _lines(axes, gaps, "episodes", "gap", (PROPOSED, DEFAULT))
    axes.set(xscale="log", ylabel="Gap to the optimum (%)", ylim=(0, None))
    axes.set_title(f"On unseen seeds, {MAIN_KMH} km/h")
    return figure


def _along_the_road(trips: pd.DataFrame) -> Figure:
    figure, (widths, intervals) = new_figure(rows=2, size_in=(8.5, 5.4), sharex=True)
    lengths_s = trips.groupby(["seed", "scheme", "search"])["time_s"].transform("size")
    places_m = (trips["x_m"] // _ROAD_BIN_M + 0.5) * _ROAD_BIN_M
    binned = trips.assign(interval_s=lengths_s, x_m=places_m)
    for axes, name in ((widths, "half_width_deg"), (intervals, "interval_s")):
        for scheme in (PROPOSED, DEFAULT, OPTIMAL):
            means = binned[binned["scheme"] == scheme].groupby("x_m")[name].mean()
            axes.plot(means, label=_NAMES[scheme], **_LOOKS[scheme].curve)
    widths.set(ylabel="Half width (°)", title=f"Nearest lane, {MAIN_KMH} km/h, mean of the seeds")
    intervals.set(ylabel="Interval (s)", xlabel="Place on the road (m); the RSU is at 1,000")
    return figure
