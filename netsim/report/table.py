"""The comparison table, and its Markdown and LaTeX forms."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.base.phrases import counted
from netsim.report.data import ReportData
from netsim.scenario.points import as_text
from netsim.scenario.ranking import WARNINGS
from netsim.study.analysis.statistics import interval_name
from netsim.study.wording import MISSING, decimals, heading, number

MAIN_METRICS = (
    "throughput_mbps", "of_oracle_pct", "throughput_p5_mbps", "overhead_pct", "outage_pct",
    "alignment_pct", "stability_pct", "latency_p95_ms", "deadline_miss_pct",
    "uplink_throughput_mbps", "uplink_of_oracle_pct", "uplink_latency_p95_ms",
    "uplink_deadline_miss_pct", "served_pct", "service_pct",
)  # fmt: skip
_ONE_PAGE_ROWS = 40
RARE = "†"


class Cell(NamedTuple):
    mean: str
    ci95: str  # padded so that means line up; empty where there is no interval

    def __str__(self) -> str:
        return f"{self.mean} ± {self.ci95}" if self.ci95 else self.mean


class Row(NamedTuple):
    point: int  # the sweep point, from 1
    rank: str  # "1=" is a tie; empty for a bound, or with one replication
    policy: str
    is_bound: bool
    score: float  # what it is ranked on
    cells: list[Cell]  # one for each of the table's metrics

    @property
    def is_best(self) -> bool:
        return self.rank in ("1", "1=")


class Table(NamedTuple):
    metrics: list[str]
    rows: list[Row]


def warning_metrics(data: ReportData) -> Sequence[str]:
    """The scores of blockage warnings, if any policy gave one."""
    has_warned = "time_warned_pct" in data.summary and data.summary["time_warned_pct"].max() > 0
    return WARNINGS if has_warned else ()


def tabulate(data: ReportData, summary: pd.DataFrame, metrics: Sequence[str] = ()) -> Table:
    """Rows of `data.summary` as text. Metrics that none of them has are left out."""
    metrics = metrics or list(
        dict.fromkeys([data.ranked_on, *MAIN_METRICS, *warning_metrics(data)])
    )
    metrics = [name for name in metrics if name in summary and summary[name].notna().any()]
    columns, rare_events = [], summary.get("rare_events", [""] * len(summary))
    for name in metrics:
        means = summary[name].to_numpy(float)
        widths = np.asarray(summary.get(interval_name(name), means * np.nan), float)
        places = decimals(means, 2 if name.endswith("_pct") else 6)
        if name == data.ranked_on and data.target:  # a miss must not round to the target
            places = max(places, decimals([data.target]) - 2)
        texts = [
            "" if np.isnan(width) else number(width, places) + RARE * (name in rare.split())
            for width, rare in zip(widths, rare_events, strict=True)
        ]
        longest = max(map(len, texts))
        columns.append(
            [
                Cell(number(mean, places), text and text.rjust(longest))
                for mean, text in zip(means, texts, strict=True)
            ]
        )
    is_tie = summary.duplicated(["point", "rank"], keep=False)
    ranks = [
        "" if pd.isna(rank) or data.replications == 1 else f"{rank:.0f}{'=' * tie}"
        for rank, tie in zip(summary["rank"], is_tie, strict=True)
    ]
    leading = (summary[name].tolist() for name in ("policy", "is_bound", "score"))
    rows = zip(summary["point"].tolist(), ranks, *leading, *columns, strict=True)
    return Table(metrics, [Row(*row[:5], list(row[5:])) for row in rows])  # type: ignore[call-arg]


def footnotes(data: ReportData, shown: Iterable[str]) -> list[str]:
    """How to read a table that has the intervals of some metrics, and what it leaves out."""
    rows, notes = data.rows, []
    place = f" at {data.point_name(data.point)}" if data.keys else ""
    if data.replications > 1:
        most = "up to " * (data.summary["replications"].nunique() > 1)
        note = f"± is a 95% interval over {most}{counted(data.replications, 'replication')}"
        if data.one_batch_points:
            note += " of the same recorded traffic, whose variation it leaves out"
        notes.append(f"{note}.")
        if data.summary.dropna(subset="rank").duplicated(["point", "rank"]).any():
            notes[0] += " A rank with = is a tie: the data do not support that order."
        if set(shown) & set(" ".join(data.summary.get("rare_events", [])).split()):
            notes[0] += f" {RARE} marks one that rests on a few rare events, and may be too narrow."
    if "training_airtime_s" in rows and len(trained := rows.dropna(subset="training_airtime_s")):
        spent = [
            f"{label} {number(time_s, decimals([time_s]))} s"
            for label, time_s in zip(trained["policy"], trained["training_airtime_s"], strict=True)
        ]
        notes.append(f"Airtime spent in training{place}, not counted here: {', '.join(spent)}.")
    if "tuned" in rows and len(tuned := rows[rows["tuned"] != ""]):
        chosen = "; ".join(tuned["policy"] + " has " + tuned["tuned"])
        notes.append(f"Tuned on training seeds{place}: {chosen}.")
    return notes


def flat(data: ReportData, table: Table) -> tuple[list[str], list[list[str]]]:
    """The headings and cells of a flat table, with swept keys as columns."""
    headings = [*data.shown_keys, "Rank", "Policy", *map(heading, table.metrics)]
    lines = [
        [
            *(as_text(data.points[row.point - 1][key]) for key in data.shown_keys),
            "bound" if row.is_bound else row.rank or MISSING,
            row.policy,
            *map(str, row.cells),
        ]
        for row in table.rows
    ]
    return headings, lines


def _in_markdown(text: str) -> str:
    # An underscore between letters is never emphasis, and reads better unescaped.
    marked = re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return " ".join(marked.split())


def markdown(data: ReportData, table: Table) -> str:
    """A GitHub-style table."""
    headings, lines = flat(data, table)
    rule = [":--"] * (len(headings) - len(table.metrics)) + ["--:"] * len(table.metrics)
    head, *body = ([*map(_in_markdown, line)] for line in (headings, *lines))
    grid = [f"| {' | '.join(line)} |" for line in (head, rule, *body)]
    return (
        "\n".join([*grid, "", *map(_in_markdown, footnotes(data, table.metrics))]).rstrip() + "\n"
    )


_LATEX = str.maketrans(
    {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # after \\ they would be its arguments
    | {
        "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
        "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}',
        "`": r"\textasciigrave{}", "±": r"$\pm$", RARE: r"\dag{}", MISSING: "--", "-": "-{}",
    }
)  # fmt: skip


def _in_latex(text: str) -> str:
    return " ".join(text.translate(_LATEX).split())


def latex(data: ReportData, table: Table) -> str:
    """A booktabs `tabular`, or a `longtable` if it would not fit a page."""
    headings, lines = flat(data, table)
    is_long = len(lines) > _ONE_PAGE_ROWS
    kind, packages = ("longtable", "booktabs,longtable") if is_long else ("tabular", "booktabs")
    texts = len(headings) - len(table.metrics)
    # Units go on a line of their own, which keeps the columns narrow.
    titles = [*headings[:texts], *(text.partition(" (")[0] for text in headings[texts:])]
    units = [text.removeprefix(title) for text, title in zip(headings, titles, strict=True)]

    def line(cells: list[str]) -> str:
        return " & ".join(map(_in_latex, cells)) + r" \\"

    out = [
        f"% Needs \\usepackage{{{packages}}}.",
        *(f"% {_in_latex(note)}" for note in footnotes(data, table.metrics)),
        rf"\begin{{{kind}}}{{{'l' * texts}{'r' * len(table.metrics)}}}",
        r"\toprule",
        line(titles),
        line(units),
        r"\midrule" + r"\endhead" * is_long,
    ]
    for at, (row, cells) in enumerate(zip(table.rows, lines, strict=True)):
        if at and row.point != table.rows[at - 1].point:
            out.append(r"\midrule")
        elif at and row.is_bound and not table.rows[at - 1].is_bound:
            out.append(r"\addlinespace")
        out.append(line(cells))
    return "\n".join([*out, r"\bottomrule", rf"\end{{{kind}}}", ""])
