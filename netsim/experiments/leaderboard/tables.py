"""The leaderboard's tables and figure. Loss is a bound's throughput less a policy's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from netsim.network.setup import BOUNDS, IDEAL_BEAM
from netsim.report.style import look, new_figure, plain, save
from netsim.study.analysis.pooling import Pool
from netsim.study.analysis.statistics import Estimate, estimate, paired

OURS, STEERED, IDEAL_STEERED = "adaptive", "geometric_steered", "ideal_steered"
ABLATION = "predict", "refine", "pace", "search", "learn"
_BOUNDS = *BOUNDS, IDEAL_STEERED

Row = dict[str, Any]


def without(part: str) -> str:
    """The label of ours with one part switched off."""
    return f"{OURS}_without_{part}"


def _with_interval(name: str, unit: str, found: Estimate, scale: float = 1) -> Row:
    return {f"{name}_{unit}": scale * found.mean, f"{name}_ci95_{unit}": scale * found.ci95}


def leaderboard_tables(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`leaderboard`, `verdicts` and `ablation`, from a `runs` table with a `case` column."""
    rows: dict[str, list[Row]] = {"leaderboard": [], "verdicts": [], "ablation": []}
    for case, own in runs.groupby("case", sort=False):
        pool = Pool(own.dropna(axis=1, how="all"))
        rates = pd.DataFrame(pool.ratio("throughput_mbps").samples, columns=pool.labels)
        rates = rates[rates.mean().sort_values(ascending=False).index]
        for name, found in (
            ("leaderboard", _losses(rates, own.groupby("policy")["overhead_pct"].mean())),
            ("verdicts", _verdicts(rates)),
            ("ablation", _ablation(rates)),
        ):
            rows[name] += [{"case": case, **row} for row in found]
    return {name: pd.DataFrame(table) for name, table in rows.items()}


def _losses(rates: pd.DataFrame, overheads_pct: pd.Series) -> Iterator[Row]:
    for policy in rates.columns.difference([*map(without, ABLATION)], sort=False):
        loss = paired(rates[IDEAL_BEAM], rates[policy])
        yield {
            "policy": policy,
            **_with_interval("throughput", "mbps", estimate(rates[policy])),
            **_with_interval("loss", "mbps", loss),
            **_with_interval("loss", "pct", loss, 100 / rates[IDEAL_BEAM].mean()),
            "overhead_pct": overheads_pct[policy],
        }


def _verdicts(rates: pd.DataFrame) -> Iterator[Row]:
    """Ours against the best baseline: as it is, and on the two footings that are like for like."""
    rivals = [name for name in rates.columns if name not in _BOUNDS and not name.startswith(OURS)]
    on_grid = [name for name in rivals if name != STEERED]
    for ours, best, bound in (
        (OURS, rivals[0], IDEAL_BEAM),
        (OURS, rivals[0], IDEAL_STEERED),
        (without("refine"), on_grid[0], IDEAL_BEAM),
    ):
        if ours in rates and bound in rates:
            loss, their_loss = rates[bound] - rates[ours], rates[bound] - rates[best]
            lead = paired(rates[ours], rates[best])
            yield {
                "policy": ours,
                "best_baseline": best,
                "bound": bound,
                "loss_mbps": loss.mean(),
                "baseline_loss_mbps": their_loss.mean(),
                # Below zero by more than its interval, this shows that the loss is at most half.
                **_with_interval("over_half", "mbps", paired(loss, their_loss / 2)),
                **_with_interval("lead", "pct", lead, 100 / rates[best].mean()),
            }


def _ablation(rates: pd.DataFrame) -> Iterator[Row]:
    for part in ABLATION:
        if without(part) in rates:
            gain = paired(rates[OURS], rates[without(part)])
            yield {
                "part": part,
                **_with_interval("gain", "pct", gain, 100 / rates[IDEAL_BEAM].mean()),
            }


def draw(board: pd.DataFrame, stem: Path) -> None:
    """Each case's losses, with one order of policies throughout."""
    board = board[board["policy"] != IDEAL_BEAM]
    names = list(dict.fromkeys(board["case"]))
    order = board.groupby("policy")["loss_pct"].mean().sort_values(ascending=False).index
    rows = -(-len(names) // 4)
    figure, axes = new_figure(rows, 4, (12, 0.4 + 3.4 * rows), sharey=True)
    colours = [
        look(0).colour if p == OURS else "#ffffff" if p in _BOUNDS else "#a9b1ba" for p in order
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
