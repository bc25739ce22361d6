"""The verdict and the comparison table on a terminal."""

from collections.abc import Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from netsim.base.phrases import counted
from netsim.report.data import ReportData
from netsim.report.table import footnotes, tabulate, warning_metrics
from netsim.report.verdict import verdict
from netsim.scenario.points import as_text
from netsim.study.results.tables import Results
from netsim.study.wording import MISSING, title_and_unit

# Short enough that the table fits 80 columns.
_TITLES = {
    "throughput_mbps": "Throughput",
    "of_oracle_pct": "Oracle",
    "throughput_p5_mbps": "5th pc",
    "latency_p95_ms": "Lat.95",
    "overhead_pct": "Overhead",
    "outage_pct": "Outage",
    "alignment_pct": "Aligned",
    "deadline_miss_pct": "Missed",
    "uplink_throughput_mbps": "Uplink",
    "uplink_of_oracle_pct": "UL oracle",
    "uplink_latency_p95_ms": "UL lat.95",
    "uplink_deadline_miss_pct": "UL missed",
    "blockages_foreseen_pct": "Foreseen",
    "false_warnings_pct": "False",
    "warning_time_ms": "Warning",
    "time_warned_pct": "Time warned",
}
_MOST_METRICS = 6
_MOST_ROWS, _MOST_POLICY_COLUMNS = 36, 5


def show(results: Results, console: Console | None = None, *, with_notices: bool = True) -> None:
    """Print the verdict, then a row for each policy and bound, or each point of a long sweep."""
    console, data = console or Console(), ReportData(results)
    headline, details = verdict(data)
    console.print(Text(f"{headline}.", "bold"))
    console.print(Text(" ".join(details) + "\n" * bool(details)))
    if len(data.summary) > _MOST_ROWS and len(data.points) > 1:
        _print_points(console, data)
        title, unit = title_and_unit(data.ranked_on)
        scale = f"{title} in {unit}" if unit else title
        notes = [f"{scale}; * marks a winner. summary.csv has all rows and intervals."]
    else:
        _print_policies(console, data, _columns(data))
        if scores := warning_metrics(data):
            console.print(Text("\nBlockage warnings", "bold"))
            _print_policies(console, data, scores, is_ranked=False)
        notes = footnotes(data, [data.ranked_on])
    console.print()
    for note in notes:
        console.print(Text(note, "dim"))
    if with_notices:
        show_notices(results.notices, console)
    elif results.notices:
        console.print(Text(f"See {counted(len(results.notices), 'notice')} above.", "yellow"))


def show_notices(notices: list[str], console: Console | None = None) -> None:
    """Print what netsim assumed of the inputs."""
    console = console or Console()
    for notice in notices:
        console.print(Text.assemble(("Notice: ", "bold yellow"), notice), soft_wrap=True)


def _grid(has_header: bool = True, padding: int = 0) -> Grid:
    return Grid(
        box=box.SIMPLE_HEAD, show_header=has_header, show_edge=False, padding=(0, padding, 0, 0)
    )


def _print_points(console: Console, data: ReportData) -> None:
    """The scores of the best few policies at the first points."""
    means = data.summary.groupby("policy")[["is_bound", "merit"]].mean()
    means = means.sort_values(["is_bound", "merit"], ascending=[True, False])
    labels, grid = means.index[:_MOST_POLICY_COLUMNS], _grid(padding=1)
    for key in data.shown_keys:
        title = Text(key.replace(".", ".\n"))
        grid.add_column(title, max_width=24, no_wrap=len(data.shown_keys) < 3)
    for label in labels:
        grid.add_column(Text(label), justify="right", overflow="fold")
    first = data.summary[data.summary["point"] <= _MOST_ROWS]
    for point, rows in groupby(tabulate(data, first, ["score"]).rows, lambda r: r.point):
        cells = {
            row.policy: Text("*" * (row.rank == "1") + cell.mean, "bold" if row.is_best else "")
            for row in rows
            for cell in row.cells
        }
        values = (Text(as_text(data.points[point - 1][key])) for key in data.shown_keys)
        grid.add_row(*values, *(cells.get(label, MISSING) for label in labels))
    console.print(grid)
    if len(data.points) > _MOST_ROWS:
        console.print(f"… and {len(data.points) - _MOST_ROWS} more points", highlight=False)


def _columns(data: ReportData) -> list[str]:
    """The ranking's metric, and then as many as fit, of each direction that carries data."""
    known = [name for name in data.summary if data.summary[name].notna().any()]
    down, up = "throughput_mbps", "uplink_throughput_mbps"
    tail = "latency_p95_ms" if "latency_p95_ms" in known else "throughput_p5_mbps"
    wanted = [down, "of_oracle_pct", tail]
    if up in known and down in known:
        wanted = [down, "of_oracle_pct", up, "uplink_of_oracle_pct"]
    elif up in known:
        wanted = [up, "uplink_of_oracle_pct", "uplink_latency_p95_ms"]
    wanted = [data.ranked_on, *wanted, "overhead_pct", "outage_pct", "alignment_pct"]
    return [name for name in dict.fromkeys(wanted) if name in known][:_MOST_METRICS]


def _print_policies(
    console: Console, data: ReportData, metrics: Sequence[str], is_ranked: bool = True
) -> None:
    """A grid for each point's policies and one for its bounds, all with the same widths."""
    table = tabulate(data, data.summary, metrics)
    if not is_ranked:
        table = table._replace(rows=[r._replace(rank="") for r in table.rows if not r.is_bound])
    heads = [("", ""), ("Policy", "")]
    for name in table.metrics:
        title, unit = title_and_unit(name)
        heads.append((_TITLES.get(name, title), unit))
    lines = [
        [row.rank, row.policy, *map(str, row.cells[:1]), *(cell.mean for cell in row.cells[1:])]
        for row in table.rows
    ]
    widths = [
        max(Text(text).cell_len or 1 for text in (*head, *cells))
        for head, *cells in zip(heads, *lines, strict=True)
    ]
    spare_width = console.width - sum(widths) - len(widths)
    widths[1] = max(widths[1] + min(spare_width, 0), 6)

    def grid(has_header: bool) -> Grid:
        grid = _grid(has_header)
        for at, (head, width) in enumerate(zip(heads, widths, strict=True)):
            grid.add_column(
                "\n".join(head), width=width, justify="left" if at < 2 else "right", overflow="fold"
            )
        return grid

    console.print(grid(has_header=True))
    shown = 0
    pairs = zip(table.rows, lines, strict=True)
    for (point, is_bound), group in groupby(pairs, lambda pair: (pair[0].point, pair[0].is_bound)):
        if data.keys and point > shown:
            served_pct = data.at(data.summary, point).get("served_pct")
            share = (
                "" if served_pct is None else f" ({served_pct.max():.3g}% of vehicle time served)"
            )
            console.print(Text("\n" * bool(shown) + data.point_name(point) + share, "cyan"))
        if is_bound:
            console.print(Text("╌╌ bounds ".ljust(sum(widths) + len(widths) - 1, "╌"), "dim"))
        part, shown = grid(has_header=False), point
        for row, line in group:
            part.add_row(*map(Text, line), style="bold" if row.is_best else "dim" * is_bound)
        console.print(part)
