"""The three figures of `netsim reproduce prediction`."""

from pathlib import Path

import numpy as np
import pandas as pd

from netsim.experiments.prediction.trials import LEARNED, POLICIES, SPACE, STREETS, TIME
from netsim.report.style import look, looks, new_figure, save

LEAST_WITHIN_3DB_PCT = 75.0
RSRP_LIMITS_DB = {"subset": 7.5, "ssb": 8.0}
_LOOKS = looks([LEARNED, "best_of_set_b", "hold_best", "exhaustive"])
_WITHIN = "First beam within 3 dB of the best (%)"


def draw_space(accuracy: pd.DataFrame, stem: Path) -> None:
    figure, axes = new_figure(columns=2, size_in=(10, 3.9))
    rows = (
        accuracy.query("links == 'heard'").set_index(["predictor", "task", "street"]).sort_index()
    )
    cases = [(task, street) for task in SPACE for street in STREETS]
    places = np.arange(len(cases))
    for number, name in enumerate((LEARNED, "best_of_set_b", "exhaustive")):
        own, at = rows.loc[[(name, *case) for case in cases]], places + 0.27 * (number - 1)
        errors = own["within_3db_ci95_pct"]
        axes[0].bar(at, own["within_3db_pct"], 0.27, yerr=errors, label=name, **_LOOKS[name].bar)
        axes[1].bar(at, own["rsrp_error_p90_db"], 0.27, **_LOOKS[name].bar)
    limits = [LEAST_WITHIN_3DB_PCT] * len(cases), [RSRP_LIMITS_DB[task] for task, _ in cases]
    titles = _WITHIN, "RSRP error, 90th percentile (dB)"
    for panel, levels, title in zip(axes, limits, titles, strict=True):
        label = "TS 38.133" if panel is axes[0] else ""
        panel.hlines(levels, places - 0.5, places + 0.5, "black", "--", label=label)
        panel.set_xticks(places, [f"{task}\n{street}\nstreet" for task, street in cases])
        panel.set_ylabel(title)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    save(figure, stem)


def draw_time(accuracy: pd.DataFrame, stem: Path) -> None:
    figure, axes = new_figure(len(STREETS), len(TIME.ahead_ms), (10, 6), sharex=True, sharey=True)
    rows = accuracy.query("links == 'heard' and task == 'time'")
    cases = [(street, ahead_ms) for street in STREETS for ahead_ms in TIME.ahead_ms]
    for panel, (street, ahead_ms) in zip(axes, cases, strict=True):
        shown = rows[(rows["street"] == street) & (rows["ahead_ms"] == ahead_ms)]
        for name, own in shown.groupby("predictor", sort=False):
            panel.errorbar(
                own["speed_kmh"], own["within_3db_pct"], own["within_3db_ci95_pct"],
                label=name if panel is axes[0] else None, **_LOOKS[str(name)].line,
            )  # fmt: skip
        panel.set_title(f"{street} street, {ahead_ms:g} ms ahead", fontsize=10)
        panel.set(ylim=(0, 102), xticks=rows["speed_kmh"].unique())
    figure.supxlabel("Speed (km/h)", fontsize=10)
    figure.supylabel(_WITHIN, fontsize=10)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    save(figure, stem)


def draw_throughput(rates: pd.DataFrame, stem: Path) -> None:
    figure, axes = new_figure(1, rates["case"].nunique(), (10, 4.6), sharex=True, sharey=True)
    # A model's bar has the first look, and those that sweep for themselves the third.
    kinds = [
        2 if "set_b" not in entry else int("estimator" in entry) for entry in POLICIES.values()
    ]
    names = "with a model", "best of Set B", "other policies"
    for panel, (case, rows) in zip(axes, rates.groupby("case", sort=False), strict=True):
        own = rows.set_index("policy")
        for kind, name in enumerate(names):
            places = np.flatnonzero(np.equal(kinds, kind))
            bars = own.loc[np.array(list(POLICIES))[places]]
            panel.barh(
                places, bars["throughput_mbps"], xerr=bars["throughput_ci95_mbps"],
                label=name if panel is axes[0] else None, **look(kind).bar,
            )  # fmt: skip
        label = "oracle" if panel is axes[0] else None
        panel.axvline(own.at["oracle", "throughput_mbps"], color="black", ls="--", label=label)
        title = f"{case} street" if case in STREETS else f"training street, {str(case)[:-4]} km/h"
        panel.set_title(title, fontsize=10)
        panel.set_xlabel("Throughput (Mbit/s)")
    axes[0].set_yticks(range(len(POLICIES)), list(POLICIES))
    axes[0].invert_yaxis()
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    save(figure, stem)
