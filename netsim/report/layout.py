"""The report's figures are laid out from their labels' lengths, which saves drawing each twice."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from netsim.report.style import Looks, new_figure, plain

HALF_IN, WIDE_IN = 4.9, 9.8
_LABEL_PT, _LEGEND_ROW_IN, _LONGEST_LABEL = 9, 0.19, 34


class Chart(NamedTuple):
    """A figure as the report shows it."""

    name: str  # of its files, without the suffix
    title: str
    caption: str
    figure: Figure


def short(label: object) -> str:
    """A label for a legend or an axis, on one line and with a long one's middle left out."""
    text, half = " ".join(str(label).split()), _LONGEST_LABEL // 2
    return plain(text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}")


def width_in(labels: Sequence[str]) -> float:
    """The width of the widest of some labels."""
    font = FontProperties(size=_LABEL_PT)
    sizes = (text_to_path.get_text_width_height_descent(label, font, False) for label in labels)
    return max((size[0] for size in sizes), default=0) / 72


def floored(limits: tuple[float, float]) -> tuple[float, float]:
    """The limits of an axis whose quantity is never negative, though its intervals may be."""
    return max(limits[0], -0.04 * limits[1]), limits[1]


def panels(
    rows: int,
    columns: int,
    width: float,
    panel_height_in: float,
    *,
    legend: Mapping[str, Artist] | None = None,
    left_in: float = 0.75,
    gap_in: float = 0.85,
    above_in: float = 0.12,
    ticks_in: float = 0,
    label_lines: int = 1,
    **subplots: Any,
) -> tuple[Figure, list[Axes]]:
    """Axes with room around each for its labels, under one legend. `ticks_in` is for tall ones."""
    labels = [short(label) for label in legend or {}]
    below_in = 0.37 + ticks_in + 0.17 * label_lines
    entry_in = width_in(labels) + 0.65
    lines = math.ceil(len(labels) / max(int(width / entry_in), 1))
    top_in, between_in = lines * _LEGEND_ROW_IN + 0.08 * bool(lines) + above_in, above_in + below_in
    height = top_in + rows * (panel_height_in + between_in) - above_in
    panel_width_in = (width - left_in - 0.2 - (columns - 1) * gap_in) / columns
    grid = {
        "left": left_in / width,
        "right": 1 - 0.2 / width,
        "top": 1 - top_in / height,
        "bottom": below_in / height,
        "wspace": gap_in / panel_width_in,
        "hspace": between_in / panel_height_in,
    }
    figure, axes = new_figure(
        rows, columns, (width, height), layout=None, gridspec_kw=grid, **subplots
    )
    for panel in axes:
        panel.locator_params("x", nbins=max(round(1.4 * panel_width_in), 4))
        panel.locator_params("y", nbins=6)
        panel.set_title("", y=1)
        panel.tick_params(labelsize=_LABEL_PT)
        panel.ticklabel_format(useOffset=False)
        # Left to matplotlib, each label's place would cost a measuring of all ticks.
        panel.xaxis.set_label_coords(0.5, -(0.29 + ticks_in) / panel_height_in)
        panel.yaxis.set_label_coords(-0.52 / panel_width_in, 0.5)
    if legend:
        figure.legend(
            legend.values(), labels, loc="upper center", ncols=math.ceil(len(labels) / lines),
            frameon=False, fontsize=_LABEL_PT, handlelength=2.8, columnspacing=1.2,
            borderaxespad=0.2,
        )  # fmt: skip
    return figure, axes


def policy_panels(
    labels: Sequence[str], columns: int, width: float, height_in: float = 1.3, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Panels side by side with a row for each policy, the first on top."""
    names = [short(label) for label in labels]
    left_in = width_in(names) + 0.25
    figure, axes = panels(
        1, columns, max(width, left_in + 3), max(0.3 * len(names), height_in),
        left_in=left_in, gap_in=0.35, **options,
    )  # fmt: skip
    for panel in axes:
        panel.set_yticks([])
        panel.set_ylim(len(names) - 0.4, -0.6)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].grid(False, axis="y")
    return figure, axes


def legend_entries(looks: Looks, labels: Iterable[str], form: str) -> dict[str, Artist]:
    """A legend's entries for `labels`, each as its look's `curve`, `point` or `line`."""
    return {label: Line2D([], [], **getattr(looks[label], form)) for label in labels}
