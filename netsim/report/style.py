"""The look of every figure: readable in grey, with users' labels as plain text.

figure, axes = new_figure(columns=2)
for label, look in looks(labels).items():
    axes[0].plot(x, y[label], label=plain(label), **look.line)
axes[0].legend(frameon=False)
save(figure, folder / "name")  # name.pdf and name.png
"""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netsim.base.files import written_whole

SCREEN_DPI = 100
PNG_DPI = 170
# Neighbours differ in lightness as well as hue. The three lengths share no factor but one, so
# no two of the first hundred series have the same colour, marker and dash.
_COLOURS = (
    "#0b5394", "#e69f00", "#00815f", "#cc79a7", "#56b4e9", "#b03a00", "#5b2a86", "#9bb52a",
    "#6b4a2b", "#ff7f6b", "#006d77", "#8f8fe0", "#a3004d", "#45c4a0", "#38424d", "#c9b458",
)  # fmt: skip
_MARKERS = "os^DvP<X>*hpd"
_DASHES = (
    (),
    (5, 2),
    (1.2, 1.4),
    (6, 1.6, 1.2, 1.6),
    (2.6, 1.4),
    (9, 2.5),
    (4, 1.3, 1, 1.3, 1, 1.3),
)
_HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----", "||||", "oo", "++")


class Look(NamedTuple):
    """How one series is drawn."""

    colour: str
    marker: str
    dash: tuple[float, ...]
    hatch: str
    hollow: bool = False

    @property
    def curve(self) -> dict[str, Any]:
        """Keywords of `plot` for a line without markers."""
        return {"color": self.colour, "linestyle": (0, self.dash) if self.dash else "-"}

    @property
    def point(self) -> dict[str, Any]:
        """Keywords of `plot` or `errorbar` for markers alone."""
        face = "white" if self.hollow else self.colour
        return {"color": self.colour, "marker": self.marker, "mfc": face, "linestyle": ""}

    @property
    def line(self) -> dict[str, Any]:
        """Keywords of `plot` or `errorbar` for a line with markers."""
        return self.point | self.curve | {"markersize": 5}

    @property
    def bar(self) -> dict[str, Any]:
        """Keywords of `bar` or `fill_between`."""
        return {"facecolor": self.colour, "hatch": self.hatch, "edgecolor": "white", "lw": 0.5}


Looks = Mapping[str, Look]  # by label
_BOUND_LOOKS = {
    "oracle": Look("#111111", "*", (), "", hollow=True),
    "ideal_beam": Look("#7a7a7a", "o", (3, 2), "", hollow=True),
}


def look(number: int) -> Look:
    """The look of the series of that number."""
    cycles: tuple[Any, ...] = _COLOURS, _MARKERS, _DASHES, _HATCHES
    return Look(*(cycle[number % len(cycle)] for cycle in cycles))


def looks(labels: Iterable[str]) -> dict[str, Look]:
    """A look for each label, in order. The bounds are always black and grey."""
    unique = list(dict.fromkeys(labels))
    policies = [label for label in unique if label not in _BOUND_LOOKS]
    return {label: _BOUND_LOOKS.get(label) or look(policies.index(label)) for label in unique}


def plain(text: object) -> str:
    """Users' text as matplotlib must be given it to show it unchanged."""
    escaped = str(text).replace("$", r"\$")
    # A legend drops a label that starts with an underscore; a zero-width space hides that.
    return f"\u200b{escaped}" if escaped.startswith("_") else escaped


class _ShownFigure(Figure):
    """A notebook draws it even if pyplot was never imported."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png(self), {"width": round(self.get_figwidth() * SCREEN_DPI)}


def png(figure: Figure) -> bytes:
    """The figure as `save` draws it, whatever the user's matplotlibrc says."""
    with matplotlib.style.context("default"):
        figure.savefig(content := io.BytesIO(), format="png", dpi=PNG_DPI)
    return content.getvalue()


def new_figure(
    rows: int = 1,
    columns: int = 1,
    size_in: tuple[float, float] | None = None,
    *,
    layout: Literal["constrained"] | None = "constrained",
    **subplots: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row. `subplots` go to `Figure.subplots`."""
    figure = _ShownFigure(
        size_in or (2.4 + 3.6 * columns, 0.9 + 2.9 * rows), PNG_DPI, layout=layout
    )
    axes = list(figure.subplots(rows, columns, squeeze=False, **subplots).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e3e3e3", linewidth=0.6)
        panel.set_axisbelow(True)
    return figure, axes


def save(figure: Figure, stem: Path) -> None:
    """Write `stem`.png and `stem`.pdf. The same figure gives the same bytes."""
    with written_whole(stem.with_name(f"{stem.name}.png")) as draft:
        figure.savefig(draft, format="png", dpi=PNG_DPI)
    figure.set_layout_engine("none")
    # Publishers refuse matplotlib's default Type 3 fonts.
    with (
        matplotlib.rc_context({"pdf.fonttype": 42}),
        written_whole(stem.with_name(f"{stem.name}.pdf")) as draft,
    ):
        figure.savefig(draft, format="pdf", metadata={"CreationDate": None})
