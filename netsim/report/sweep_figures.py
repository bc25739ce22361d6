"""Each metric against a swept key."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from netsim.base.phrases import listed
from netsim.report import layout
from netsim.report.data import ReportData
from netsim.report.layout import WIDE_IN, Chart, short
from netsim.report.style import Looks, plain
from netsim.report.table import MAIN_METRICS
from netsim.scenario.points import as_text, described
from netsim.scenario.schema import POINT_NAME
from netsim.study.analysis.statistics import interval_name
from netsim.study.wording import heading, title_and_unit

_COLUMNS, _PANELS, _MOST_FACETS, _MOST_TICKS = 3, 9, 12, 12


def sweeps(data: ReportData, looks: Looks) -> Iterator[Chart]:
    """The ranking's metric for each value of the other keys, then every metric that varies."""
    if data.key is None or len(data.points) == 1:
        return
    summary, key = data.summary, data.key
    others = [other for other in data.keys if other != key and POINT_NAME not in (key, other)]
    held = {other: data.points[data.point - 1][other] for other in others}
    line = summary[(summary[others] == pd.Series(held, dtype=object)).all(axis=1)]
    if line["point"].nunique() == 1:
        # A list of points whose keys move together.
        key = POINT_NAME if POINT_NAME in data.keys else "point"
        others, held, line = [], {}, summary

    facets = list(summary.groupby(others, sort=False)) if others else [((), summary)]
    shown = facets[:_MOST_FACETS]
    figure, axes = _panel_grid(data, looks, summary[key], len(shown), bool(others))
    for panel, (values, rows) in zip(axes, shown, strict=True):
        _plot_against(panel, data, looks, rows, key, data.ranked_on)
        title = "\n".join(short(described({k: v})) for k, v in zip(others, values, strict=True))
        panel.set_title(title, fontsize=9, y=1)
    ranges = np.array([panel.get_ylim() for panel in axes])
    for panel in axes:
        panel.set_ylim(ranges.min(), ranges.max())
    bars = "Bars are 95% intervals." if data.replications > 1 else "One replication each."
    cut = f" The first {len(shown)} of {len(facets)} cases." if len(facets) > len(shown) else ""
    versus = "each sweep point" if key in ("point", POINT_NAME) else key
    title = f"{title_and_unit(data.ranked_on)[0]} against {versus}"
    yield Chart("sweep_throughput", title, bars + cut, figure)

    ordered = sorted(data.metrics, key=lambda name: name not in MAIN_METRICS)
    varying = [name for name in ordered if name != data.ranked_on and line[name].nunique() > 1]
    for number, first in enumerate(range(0, len(varying), _PANELS), 1):
        metrics = varying[first : first + _PANELS]
        figure, axes = _panel_grid(data, looks, line[key], len(metrics), False)
        for panel, metric in zip(axes, metrics, strict=True):
            _plot_against(panel, data, looks, line, key, metric)
        names = listed([title_and_unit(name)[0].lower() for name in metrics], 3)
        caption = bars + (f" With {described(held)}." if held else "")
        title = f"{names[:1].upper()}{names[1:]} against {versus}"
        yield Chart(f"sweep_metrics_{number}", title, caption, figure)


def _is_numeric(values: pd.Series) -> bool:
    return values.name != "point" and values.dtype.kind in "if"


def _slant_in(values: pd.Series, columns: int) -> float:
    """The height that slanted tick labels need, or 0 if level ones fit."""
    if _is_numeric(values):
        return 0
    names = [short(as_text(value)) for value in values.drop_duplicates().tolist()]
    widest_in = layout.width_in(names[:_MOST_TICKS])
    fits = (widest_in + 0.1) * min(len(names), _MOST_TICKS) < WIDE_IN / columns - 1
    return 0 if fits else 0.5 * widest_in


def _panel_grid(
    data: ReportData, looks: Looks, values: pd.Series, count: int, has_titles: bool
) -> tuple[Figure, Sequence[Axes]]:
    columns = 2 if count == 4 else min(count, _COLUMNS)
    slant_in, form = _slant_in(values, columns), "line" if _is_numeric(values) else "point"
    figure, axes = layout.panels(
        math.ceil(count / columns), columns, WIDE_IN, 2.9 if count == 1 else 1.95,
        legend=layout.legend_entries(looks, data.labels, form),
        above_in=0.12 + 0.17 * (len(data.keys) - 1) * has_titles,
        ticks_in=slant_in,
    )  # fmt: skip
    for panel in axes[count:]:
        panel.remove()
    for panel in axes[:count]:
        panel.tick_params(axis="x", labelrotation=30 if slant_in else 0)
    return figure, axes[:count]


def _plot_against(
    panel: Axes, data: ReportData, looks: Looks, rows: pd.DataFrame, key: str, metric: str
) -> None:
    policies, is_numeric = rows["policy"].to_numpy(), _is_numeric(rows[key])
    means, widths = (rows[name].to_numpy(float) for name in (metric, interval_name(metric)))
    if is_numeric:
        places = rows[key].to_numpy(float)
        values = np.unique(places)
        if len(values) > 2 and values[0] > 0 and values[-1] >= 16 * values[0]:
            steps = np.diff(values)
            if steps[-1] > 3 * steps[0]:
                panel.set_xscale("log")
                panel.xaxis.set_minor_locator(NullLocator())
                panel.set_xticks(values[:: math.ceil(len(values) / 6)])
                panel.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    else:
        places, names = pd.factorize(rows[key])
        every = math.ceil(len(names) / _MOST_TICKS)
        labels = [short(as_text(name)) for name in names.tolist()[::every]]
        panel.set_xticks(range(0, len(names), every), labels)
        panel.set_xlim(-0.5, len(names) - 0.5)
        for tick in panel.get_xticklabels():
            tick.set(ha="right" if tick.get_rotation() else "center", rotation_mode="anchor")
    for number, (label, look) in enumerate(looks.items()):
        own = np.flatnonzero(policies == label)
        own = own[np.argsort(places[own], kind="stable")]
        # Names have no order to join, so their markers stand side by side.
        x = places[own] + (0 if is_numeric else 0.6 * ((number + 0.5) / len(looks) - 0.5))
        y, width = means[own], widths[own]
        ends = np.column_stack([y - width, y + width, y * np.nan]).ravel()
        panel.plot(x.repeat(3), ends, color=look.colour, linewidth=0.8, alpha=0.7)
        panel.plot(x, y, linewidth=1.3, **(look.line if is_numeric else look.point))
    if not (means < 0).any():
        panel.set_ylim(layout.floored(panel.get_ylim()))
    panel.set_xlabel("Sweep point" if key in ("point", POINT_NAME) else short(key), fontsize=9)
    panel.set_ylabel(plain(heading(metric)), fontsize=9)
