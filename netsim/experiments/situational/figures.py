"""Figures 3 to 5 of the situational-awareness paper, and that of learning in service.

`figures` is indexed by name. Bars are standard deviations over the seeds.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsim.experiments.situational.trials import NEIGHBOURS, QUANTILES, Plan
from netsim.report.style import look, new_figure, save

_PAPER: dict[str, Any] = {
    "color": "#111111",
    "marker": "x",
    "linestyle": "",
    "markersize": 8,
    "zorder": 5,
}
_RMSE = "RMSE of the strongest power (dB)"


def awareness(figures: pd.DataFrame, plan: Plan, folder: Path) -> None:
    figure, (axes,) = new_figure()
    part = figures.loc[[f"rmse_db_vehicles_{count}" for count in plan.vehicles]]
    axes.errorbar(plan.vehicles, part["ours"], part["sd"], label="ours ± SD", **look(0).line)
    axes.plot(plan.vehicles, part["paper"], label="paper, from its text", **_PAPER)
    groups = "lane 1 trucks", "lane 2 trucks", "lane 1 cars", "lane 2 cars"
    for number, group in enumerate(groups):
        axes.text((number + 0.5) * NEIGHBOURS, 0.15, group, ha="center", color="#555555")
    axes.set(xlabel="Neighbours known, in the order of the features", ylabel=_RMSE, ylim=(0, None))
    axes.set(xticks=NEIGHBOURS * np.arange(5), title="Figure 3: levels of awareness")
    axes.legend(frameon=False)
    save(figure, folder / "figure_3")


def quantisation(figures: pd.DataFrame, plan: Plan, folder: Path) -> None:
    figure, (axes,) = new_figure(size_in=(7.6, 3.8))
    for number, (high, low) in enumerate(plan.limits_dbm):
        part = figures.loc[[f"rmse_db_cqi_{high}_{low}_{step:g}" for step in plan.steps_db]]
        label = f"$P_u$ = {high}, $P_l$ = {low}".replace("-", "\N{MINUS SIGN}")
        axes.errorbar(plan.steps_db, part["ours"], part["sd"], label=label, **look(number).line)
    paper_db = figures["paper"]["rmse_db_forest"]
    axes.axhline(paper_db, color="#111111", linewidth=0.8, label="paper, unquantised")
    axes.set(xscale="log", xlabel="CQI step (dB)", ylabel=_RMSE, ylim=(0, None))
    axes.set_xticks(plan.steps_db, [f"{step:g}" for step in plan.steps_db])
    axes.set_title("Figure 4: CQI quantisation")
    figure.legend(frameon=False, loc="outside right center", title="dBm, on the paper's scale")
    save(figure, folder / "figure_4")


def errors(figures: pd.DataFrame, errors_db: Mapping[str, np.ndarray], folder: Path) -> None:
    figure, (axes,) = new_figure()
    for number, (name, quantiles_db) in enumerate(errors_db.items()):
        case = name.removeprefix("errors_")
        within_pct = figures["ours"][f"within_1db_pct_{case}"]
        label = "unquantised" if case == "exact" else f"{case} dB steps"
        label += f": {within_pct:.0f}% under 1 dB"
        axes.plot(quantiles_db, 100 * QUANTILES, label=label, **look(number).curve)
        axes.plot(1, within_pct, **look(number).point)
    axes.plot(1, 50, label="paper: over 50% with 1 and 2 dB", **_PAPER)
    axes.set(xlabel="Error of the strongest power (dB)", ylabel="Drops with a smaller error (%)")
    axes.set(xlim=(0, 8), ylim=(0, 100), title="Figure 5: distribution of the error")
    axes.legend(frameon=False, loc="lower right")
    save(figure, folder / "figure_5")


def in_service(leads_mbit: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """The lead over each rival: the mean of the replications, and their range."""
    figure, panels = new_figure(columns=len(leads_mbit), size_in=(10, 3.4))
    for axes, (rival, lead_mbit) in zip(panels, leads_mbit.items(), strict=True):
        lead = lead_mbit / 1000
        axes.fill_between(lead.index, lead.min(axis=1), lead.max(axis=1), alpha=0.2, linewidth=0)
        axes.plot(lead.index, lead.mean(axis=1), **look(0).curve)
        axes.axhline(0, color="#111111", linewidth=0.8)
        axes.set(xlabel="Time in service (s)", title=f"against {rival}")
    panels[0].set_ylabel("Lead in data delivered (Gbit)")
    figure.suptitle("Starting with no model: mean and range of the replications")
    save(figure, folder / "in_service")
