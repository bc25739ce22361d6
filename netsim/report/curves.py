"""Figures drawn from the long tables, which are summed piece by piece and never held whole."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from netsim.report.data import ReportData
from netsim.report.figures import throughput_label
from netsim.report.layout import WIDE_IN, Chart, legend_entries, panels
from netsim.report.style import Looks

_ROAD_BINS, _CURVE_POINTS = 48, 100
_STRAIGHT_M = 15  # served positions that scatter more than this across their axis are no one road
_NO_SIGNAL_DB, _GAP_SHOWN_DB = -30, -15


def _pieces(data: ReportData, table: str, columns: list[str]) -> Iterator[pd.DataFrame]:
    """Pieces whose `throughput_mbps` is that of the leading direction."""
    rate = f"{data.prefix}throughput_mbps"
    for piece in data.pieces(table, [rate if k == "throughput_mbps" else k for k in columns]):
        yield piece.rename(columns={rate: "throughput_mbps"})


def _summed(
    pieces: Iterable[pd.DataFrame], cells: Callable[[pd.DataFrame], dict[str, pd.Series]]
) -> pd.DataFrame:
    """Served time and megabits for each policy in each cell."""
    total = pd.DataFrame()
    for piece in pieces:
        keys, served_s = {"policy": piece["policy"], **cells(piece)}, piece["served_s"]
        sums = pd.DataFrame(
            keys | {"served_s": served_s, "mbit": served_s * piece["throughput_mbps"]}
        )
        total = pd.concat([total, sums]).groupby(list(keys), sort=False, as_index=False).sum()
    return total


def _three_digits(values: pd.Series) -> pd.Series:
    step = 10 ** (np.floor(np.log10(values.clip(lower=1e-9))) - 2)
    return (values / step).round() * step


def _draw(panel: Axes, x: np.ndarray, y: np.ndarray, looks: Looks, label: str) -> None:
    """A line with a few markers, staggered so that lines that coincide can all be seen."""
    start = 0.02 + 0.16 * list(looks).index(label) / len(looks)
    panel.plot(x, y, linewidth=1.3, markevery=(start, 0.18), **looks[label].line)


def _snr_db(piece: pd.DataFrame, column: str = "snr_db") -> pd.Series:
    return piece[column].fillna(-np.inf).clip(lower=_NO_SIGNAL_DB)


def distributions(data: ReportData, looks: Looks) -> Iterator[Chart]:
    """CDFs of each visit's throughput and, with a time series, of the SNR and its shortfall."""
    base = ["served_s", "throughput_mbps"]
    found = {
        f"{'Uplink' if data.prefix else 'Throughput'} of a visit (Mbit/s)": _summed(
            _pieces(data, "vehicles", base),
            lambda piece: {"value": _three_digits(piece["throughput_mbps"])},
        ),
        "SNR (dB)": _summed(
            _pieces(data, "timeseries", [*base, "snr_db"]),
            lambda piece: {"value": _snr_db(piece).round(1)},
        ),
        "SNR less the best pair's (dB)": _summed(
            _pieces(data, "timeseries", [*base, "snr_db", "best_snr_db"]),
            lambda piece: {"value": (_snr_db(piece) - _snr_db(piece, "best_snr_db")).round(1)},
        ),
    }
    found = {label: sums for label, sums in found.items() if len(sums)}
    if not found:
        return
    legend = legend_entries(looks, data.rows["policy"], "line")
    figure, axes = panels(1, len(found), WIDE_IN, 2.7, legend=legend, gap_in=0.25, sharey=True)
    for panel, (xlabel, sums) in zip(axes, found.items(), strict=True):
        for label, own in sums.sort_values("value").groupby("policy", sort=False):
            shares = np.r_[0, own["served_s"].cumsum() / own["served_s"].sum()]
            values = own["value"].to_numpy()
            _draw(panel, values.repeat(2), shares.repeat(2)[1:-1], looks, str(label))
        panel.set_xlabel(xlabel)
    axes[0].set(ylabel="Share of served time", ylim=(0, 1.01))
    caption = "All replications together, weighted by the time served. Further right is better."
    if len(found) > 1:
        axes[-1].set_xlim(_GAP_SHOWN_DB, max(sums["value"].max(), 0) + 0.5)
        caption += f" A link with no beam, or with less SNR, counts as −{-_NO_SIGNAL_DB} dB."
    yield Chart("cdfs", "Distributions", caption, figure)


def along_road(data: ReportData, looks: Looks) -> Iterator[Chart]:
    """Throughput against position, or against distance to an RSU where roads cross or bend."""
    sums = _summed(
        _pieces(data, "timeseries", ["served_s", "throughput_mbps", "x_m", "y_m"]),
        lambda piece: {axis: piece[axis].round() for axis in ("x_m", "y_m")},
    )
    if not len(sums):
        return
    sites_m = np.array([(site["x_m"], site["y_m"]) for site in data.results.scenario["rsus"]])
    points_m, sites_m = sums[["x_m", "y_m"]].to_numpy() - sites_m[0], sites_m - sites_m[0]
    spread_m2, axes = np.linalg.eigh(np.cov(points_m.T, aweights=sums["served_s"], ddof=0))
    legend = legend_entries(looks, data.rows["policy"], "line")
    figure, (panel,) = panels(1, 1, WIDE_IN, 2.6, legend=legend)
    caption = "Mean throughput of the vehicles at each place, over all replications."
    rsus_move = any(key.partition(".")[0] == "rsus" for key in data.keys)
    if spread_m2[0] < _STRAIGHT_M**2 or rsus_move:
        road = axes[:, 1] * np.sign(axes[np.abs(axes[:, 1]).argmax(), 1])
        places_m = points_m @ road
        panel.set_xlabel("Position along the road (m)")
        if not rsus_move:
            panel.plot(
                sites_m @ road, np.zeros(len(sites_m)), "^", color="black", markersize=8,
                transform=panel.get_xaxis_transform(), clip_on=False,
            )  # fmt: skip
            caption += " Triangles on the axis are RSUs."
    else:
        places_m = np.full(len(points_m), np.inf)
        for site_m in sites_m:
            places_m = np.minimum(places_m, np.hypot(*(points_m - site_m).T))
        panel.set_xlabel("Distance to the nearest RSU (m)")
        caption += " The served vehicles are not on one straight road, so the axis is distance."
    bin_m = max(np.ceil(np.ptp(places_m) / _ROAD_BINS / min(len(sites_m), 3)), 1)
    bins = np.floor(places_m / bin_m + 0.5).astype(int)
    binned = sums.groupby([bins, "policy"])[["served_s", "mbit"]].sum()
    rates_mbps = (binned["mbit"] / binned["served_s"]).unstack()
    rates_mbps = rates_mbps.reindex(range(bins.min(), bins.max() + 1))
    for label, own in rates_mbps.items():
        _draw(panel, bin_m * own.index.to_numpy(), own.to_numpy(), looks, str(label))
    panel.set_ylabel(throughput_label(data.prefix))
    panel.set_ylim(bottom=0)
    yield Chart("road", "Throughput along the road", caption, figure)


def learning(data: ReportData, looks: Looks) -> Iterator[Chart]:
    """Throughput during each training episode."""
    if "training" not in data.results.tables:
        return
    table = data.at(data.results.training).dropna(subset="throughput_mbps")
    if not len(table):
        return
    legend = legend_entries(looks, table["policy"].unique(), "line")
    figure, (panel,) = panels(1, 1, WIDE_IN, 2.2, legend=legend)
    for label, own in table.groupby("policy", sort=False):
        groups = np.arange(len(own)) // -(-len(own) // _CURVE_POINTS)
        means = own[["episode", "throughput_mbps"]].groupby(groups).mean()
        every = max(len(means) // 12, 1)
        panel.plot(
            means["episode"], means["throughput_mbps"], markevery=every, **looks[str(label)].line
        )
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.set(xlabel="Training episode", ylabel="Throughput (Mbit/s)")
    panel.set_ylim(bottom=0)
    caption = (
        "Throughput while training, exploration included, on seeds that no evaluation uses. Each "
        "episode has its own traffic. A policy that fits once at the end shows no rise."
    )
    yield Chart("learning", "Learning curves", caption, figure)
