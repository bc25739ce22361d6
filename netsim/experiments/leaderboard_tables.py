"""The leaderboard's tables and figure. Loss is `ideal_beam`'s throughput less a policy's."""

from pathlib import Path
from typing import Any

import pandas as pd

from netsim.network.setup import BOUNDS, IDEAL_BEAM
from netsim.report.style import look, new_figure, plain, save
from netsim.study.statistics import estimate, paired

OURS = "adaptive"
ABLATION = "predict", "refine", "pace", "search", "learn"


def _with_interval(name: str, unit: str, found: Any, scale: float = 1) -> dict[str, float]:
    return {f"{name}_{unit}": scale * found.mean, f"{name}_ci95_{unit}": scale * found.ci95}


def tables_of(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`leaderboard`, `verdicts` and `ablation`, from a `runs` table with a `case` column."""
    board, verdicts, ablation = [], [], []
    for case, own in runs.groupby("case", sort=False):
        rates = own.pivot(index="replication", columns="policy", values="throughput_mbps")
        overheads_pct = own.groupby("policy")["overhead_pct"].mean()
        means, ideal = rates.mean().sort_values(ascending=False), rates[IDEAL_BEAM]
        for policy in map(str, means.index):
            loss = paired(ideal, rates[policy])
            row = {
                "case": case,
                "policy": policy,
                **_with_interval("throughput", "mbps", estimate(rates[policy])),
                **_with_interval("loss", "mbps", loss),
                **_with_interval("loss", "pct", loss, 100 / ideal.mean()),
                "overhead_pct": overheads_pct[policy],
            }
            if policy.startswith(f"{OURS}_without_"):
                worth = paired(rates[OURS], rates[policy])
                ablation.append(
                    row | _with_interval("part_gives", "pct", worth, 100 / ideal.mean())
                )
            else:
                board.append(row)
        rivals = [p for p in means.index if p not in BOUNDS and not p.startswith(OURS)]
        best, losses = rivals[0], rates.rsub(ideal, axis=0)
        lead = paired(rates[OURS], rates[best])
        verdicts.append(
            {
                "case": case,
                "best_baseline": best,
                "baseline_loss_mbps": losses[best].mean(),
                "adaptive_loss_mbps": losses[OURS].mean(),
                # Below zero by more than its interval, this shows that the loss is at most half.
                **_with_interval("over_half_loss", "mbps", paired(losses[OURS], losses[best] / 2)),
                **_with_interval("lead", "pct", lead, 100 / means[best]),
            }
        )
    tables = {"leaderboard": board, "verdicts": verdicts, "ablation": ablation}
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def draw(board: pd.DataFrame, stem: Path) -> None:
    """Each case's losses, with one order of policies throughout."""
    board = board[board["policy"] != IDEAL_BEAM]
    names = list(dict.fromkeys(board["case"]))
    order = board.groupby("policy")["loss_pct"].mean().sort_values(ascending=False).index
    rows = -(-len(names) // 4)
    figure, axes = new_figure(rows, 4, (12, 0.4 + 3.4 * rows), sharey=True)
    colours = [
        look(0).colour if p == OURS else "#ffffff" if p in BOUNDS else "#a9b1ba" for p in order
    ]
    for name, panel in zip(names, axes, strict=False):
        own = board[board["case"] == name].set_index("policy").reindex(order)
        panel.barh(
            order, own["loss_pct"], xerr=own["loss_ci95_pct"], color=colours, ec="#38424d", lw=0.5
        )
        panel.axvline(0, color="#111111", linewidth=0.8)
        panel.set_title(plain(name), fontsize="medium")
    for panel in axes[len(names) :]:
        panel.set_visible(False)
    figure.supxlabel(
        "Loss against ideal_beam, % (lower is better; paired 95% intervals)", fontsize="medium"
    )
    save(figure, stem)
