"""The figures of `netsim reproduce validation`."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netsim.experiments.validation.findings import BLOCKAGE_DB, DEEPSENSE, UMI, tolerated
from netsim.experiments.validation.propagation import RSU, STREETS, TRACERS
from netsim.report.style import look, new_figure, save

_LOOKS = {"default": look(0), "smooth": look(1)._replace(hollow=True)}
_BAND, _INK, _NO_PATH_DB = "#d9dde1", "#111111", 40
_SHOWN = "20 m wide", "12 m, brick", "far corner"


def _finish(figure: Figure, axes: list[Axes], stem: Path) -> None:
    pairs = [zip(*panel.get_legend_handles_labels(), strict=True) for panel in axes]
    handles = {label: handle for panel in pairs for handle, label in panel}
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=4, frameon=False)
    save(figure, stem)


def blockage(links: pd.DataFrame, stem: Path) -> None:
    """The median and range of the loss in each geometry."""
    figure, axes = new_figure(2, 4, (12, 6), sharex=True, sharey=True)
    names = list(dict.fromkeys(links["geometry"]))
    rows, (means_db, sds_db) = (
        np.arange(len(names)),
        np.array([BLOCKAGE_DB[n == RSU] for n in names]).T,
    )
    cases = product(("open", "canyon"), (28, 60), ("van", "bus"))
    groups = links.groupby(["place", "carrier_ghz", "kind", "tracer"])
    for panel, case in zip(axes, cases, strict=True):
        panel.barh(names, 2 * sds_db, 0.9, means_db - sds_db, color=_BAND, label="TR 37.885 ± σ")
        for tracer, shift in zip(TRACERS, (-0.18, 0.18), strict=True):
            own = groups.get_group((*case, tracer))
            losses_db = own["loss_db"].replace(np.inf, _NO_PATH_DB).groupby(own["geometry"])
            least, middle, most = losses_db.quantile([0.1, 0.5, 0.9]).unstack().loc[names].T.values
            spans, style = [middle - least, most - middle], _LOOKS[tracer].point
            panel.errorbar(middle, rows + shift, xerr=spans, label=tracer, **style)
        panel.set_title("{2}, {0}, {1} GHz".format(*case), fontsize="medium")
    axes[0].set_xticks([0, 10, 20, 30, _NO_PATH_DB], ["0", "10", "20", "30", "no path"])
    axes[0].invert_yaxis()
    for panel in axes[4:]:
        panel.set_xlabel("Loss, dB (median, 10 to 90%)")
    _finish(figure, axes, stem)


def corners(links: pd.DataFrame, stem: Path) -> None:
    """Loss against distance in three of the streets, and along a walk round their corners."""
    figure, axes = new_figure(2, 3, (12, 7), sharey=True)
    for name, cloud, walk in zip(_SHOWN, axes[:3], axes[3:], strict=True):
        street = links[links["street"] == name]
        for tracer, own in street.groupby("tracer"):
            near, style = own[own["part"].isin(["along", "corner"])], _LOOKS[str(tracer)]
            cloud.plot(near["distance_m"], near["loss_db"], ms=3, label=tracer, **style.point)
            walk.plot(own.loc[own["part"] == "walk 0", "loss_db"].to_numpy(), **style.curve)
        for _, own in near.sort_values("distance_m").groupby("in_sight"):
            cloud.plot(own["distance_m"], own["umi_db"], color=_INK, label="TR 38.901 UMi")
        walked = street[(street["part"] == "walk 0") & (street["tracer"] == "default")]
        walk.plot(walked["umi_db"].to_numpy(), color=_INK)
        cloud.set(title=name, xlabel="From the base, in sight and round the corner, m")
        walk.set_xlabel("Into the side street, m")
    for panel in axes[::3]:
        panel.set_ylabel("Path loss, dB")
    _finish(figure, axes, stem)


def streets(table: pd.DataFrame, prefixes: tuple[str, ...], stem: Path) -> None:
    """Each statistic of each street, over the range that agrees with TR 38.901."""
    keys = [key for key in UMI if key.startswith(prefixes)]
    names = list(table.loc["default", keys].dropna(how="all").index)
    figure, axes = new_figure(2, 4, (12, 6), sharey=True)
    for key, panel in zip(keys, axes, strict=False):
        words, reference, least, most = UMI[key]
        panel.axvspan(least, most, color=_BAND, label="counts as agreeing", zorder=0)
        panel.axvline(reference, color=_INK, label="TR 38.901 UMi, 28 GHz")
        for tracer in reversed(TRACERS):
            values = table.loc[tracer].loc[names, key]
            panel.plot(values, names, label=tracer, **_LOOKS[tracer].point)
        place = "" if key.startswith("in_sight") else f"{key.partition('_')[0]}: "
        panel.set_xlabel(place + words.replace(" where", "\nwhere"))
        if len(names) > len(STREETS):
            panel.axhline(len(STREETS) - 0.5, color=_INK, linewidth=0.5, linestyle=":")
    for panel in axes[len(keys) :]:
        panel.set_visible(False)
    axes[0].invert_yaxis()
    _finish(figure, axes, stem)


def twins(table: pd.DataFrame, stem: Path) -> None:
    """Each statistic of each scenario, over the range that agrees with the measured one."""
    figure, axes = new_figure(1, 4, (12, 4), sharey=True)
    measured = table.xs("measured", level="source")
    rows = np.arange(len(measured))
    sources = [name for name in table.index.unique("source") if name != "measured"]
    for (key, words), panel in zip(DEEPSENSE.items(), axes, strict=True):
        least, most = np.array([tolerated(key, value) for value in measured[key]]).T
        panel.barh(rows, most - least, 0.85, left=least, color=_BAND, label="counts as agreeing")
        panel.vlines(measured[key], rows - 0.42, rows + 0.42, color=_INK, label="measured")
        for number, source in enumerate(sources):
            values = table.xs(source, level="source")[key]
            panel.plot(values, rows + 0.14 * (number - 2), label=source, **look(number).point)
        panel.use_sticky_edges = False
        panel.set_xlabel(words)
    roles = ("fitted", "check") * 2
    axes[0].set_yticks(
        rows, [f"{n}, {role}" for n, role in zip(measured.index, roles, strict=True)]
    )
    axes[0].set_ylabel("DeepSense scenario")
    axes[0].invert_yaxis()
    _finish(figure, axes, stem)
