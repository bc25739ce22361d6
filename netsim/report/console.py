"""The verdict and the comparison table on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from netsim.report.digest import Digest
from netsim.report.table import Table, footnotes, tabulate
from netsim.report.verdict import verdict
from netsim.report.wording import title_and_unit
from netsim.study.results import Results

# Short enough that the table fits 80 columns.
_TITLES = {
    "throughput_mbps": "Throughput",
    "of_oracle_pct": "Oracle",
    "throughput_p5_mbps": "5th pc",
    "latency_p95_ms": "Lat.95",
    "overhead_pct": "Overhead",
    "outage_pct": "Outage",
    "alignment_pct": "Aligned",
}
_MOST_ROWS = 48


def show(results: Results, console: Console | None = None) -> None:
    """Print the verdict, then a row for each policy and bound. A long sweep shows its leaders."""
    console, digest = console or Console(), Digest(results)
    headline, details = verdict(digest)
    console.print(Text(f"{headline}.", "bold"))
    if details:
        console.print(Text(" ".join(details)))
    rows, notes = digest.summary, footnotes(digest)
    if len(rows) > _MOST_ROWS and len(digest.points) > 1:
        rows = rows.drop_duplicates("point").head(_MOST_ROWS // 2)
        shown = f"{len(rows)} of {len(digest.points)} points"
        notes.insert(0, f"Only the leader at {shown} is shown; summary.csv has every row.")
    spare = "throughput_p5_mbps" if "latency_p95_ms" in rows else "latency_p95_ms"
    table = tabulate(digest, digest.summary, [name for name in _TITLES if name != spare])
    kept = digest.summary.index.isin(rows.index)
    table = table._replace(rows=[row for row, keep in zip(table.rows, kept, strict=True) if keep])
    _print_rows(console, digest, table)
    for note in notes:
        console.print(Text(note, "dim"))


def _print_rows(console: Console, digest: Digest, table: Table) -> None:
    """One grid for each sweep point, all with the same widths and one header."""
    heads = [("", ""), ("Policy", "")]
    heads += [(_TITLES[name], title_and_unit(name)[1]) for name in table.metrics]
    lines = [
        [row.rank, row.policy, *map(str, row.cells[:1]), *(cell.mean for cell in row.cells[1:])]
        for row in table.rows
    ]
    widths = [
        max(Text(text).cell_len for text in (*head, *cells))
        for head, *cells in zip(heads, *lines, strict=True)
    ]
    widths[1] = min(widths[1], max(console.width - sum(widths[2:], widths[0] + len(widths) + 1), 8))

    def grid(has_header: bool) -> Grid:
        grid = Grid(box=box.SIMPLE_HEAD, show_header=has_header, show_edge=False, padding=0)
        for at, (head, width) in enumerate(zip(heads, widths, strict=True)):
            justify = "left" if at < 2 else "right"
            grid.add_column("\n".join(head), width=width or 1, justify=justify, overflow="fold")  # type: ignore[arg-type]
        return grid

    console.print()
    console.print(grid(has_header=True))
    for point in dict.fromkeys(row.point for row in table.rows):
        if digest.keys:
            console.print(Text(digest.named(point), "cyan"))
        for is_bound in (False, True):
            part = grid(has_header=False)
            for row, line in zip(table.rows, lines, strict=True):
                if (row.point, row.is_bound) == (point, is_bound):
                    style = "bold" if row.is_best else "dim italic" if is_bound else ""
                    part.add_row(*map(Text, line), style=style)
            if part.rows and is_bound:
                console.print(Text("╌╌ bounds ".ljust(sum(widths) + len(widths) - 1, "╌"), "dim"))
            if part.rows:
                console.print(part)
    console.print()
