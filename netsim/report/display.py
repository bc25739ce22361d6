"""A study's verdict, table and figures as Python objects, which a notebook shows."""

import base64
import os
from functools import cached_property
from itertools import islice
from pathlib import Path

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from netsim.report import style
from netsim.report.data import ReportData
from netsim.report.layout import Chart
from netsim.report.table import flat, footnotes, tabulate
from netsim.report.verdict import verdict
from netsim.report.writing import charts_of, first_rows, template, write_report
from netsim.study.results.earlier import making_room
from netsim.study.results.folders import claim_folder
from netsim.study.results.tables import Results, load_results

_MOST_ROWS = 60


class Report:
    """What `netsim.report` returns. `page` is the written report.html, if there is one."""

    def __init__(self, results: Results, point: int = 1, key: str | None = None) -> None:
        self.results, self._data = results, ReportData(results, point, key)
        self.page: Path | None = None

    @property
    def verdict(self) -> str:
        headline, details = verdict(self._data)
        return " ".join([f"{headline}.", *details])

    @property
    def table(self) -> pd.DataFrame:
        """The comparison table as text. `results.summary` has its numbers."""
        headings, lines = flat(self._data, tabulate(self._data, self._data.summary))
        return pd.DataFrame(lines, columns=headings)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """By the names of their files."""
        return {chart.name: chart.figure for chart in self._charts(brief=False)}

    def _charts(self, brief: bool) -> list[Chart]:
        # The layout counts on default sizes, whatever the user's matplotlibrc says.
        with matplotlib.style.context("default"):
            sections = charts_of(self._data, style.looks(self._data.labels))
            if brief:
                return [c for k in ("sweep", "comparison") for c in islice(sections[k], 1)]
            return [chart for charts in sections.values() for chart in charts]

    def html(self, brief: bool = False) -> str:
        """A piece of a page, with every figure or only the main ones. It needs no script."""
        data = self._data
        table = tabulate(data, data.summary)
        rows = first_rows(data, table, _MOST_ROWS)
        headings, lines = flat(data, table._replace(rows=rows))
        notes = footnotes(data, table.metrics)
        if len(rows) < len(table.rows):
            notes.append(
                f"These are the first {len(rows)} of the summary's {len(table.rows)} rows."
            )
        figures = [
            (
                chart,
                round(chart.figure.get_figwidth() * style.SCREEN_DPI),
                base64.b64encode(style.png(chart.figure)).decode(),
            )
            for chart in self._charts(brief)
        ]
        return template("notebook.html").render(
            verdict=verdict(data),
            headings=headings,
            texts=len(headings) - len(table.metrics),
            rows=zip(rows, lines, strict=True),
            notes=notes,
            results=self.results,
            figures=figures,
            point=data.point_name(data.point),
        )

    def _repr_html_(self) -> str:
        return self.html()

    def __repr__(self) -> str:
        return f"{self.verdict}\n{self.table.to_string(index=False)}"


def report(
    results: Results | str | Path,
    out: str | Path | None = None,
    *,
    point: int = 1,
    key: str | None = None,
) -> Report:
    """The verdict, table and figures of results, or of a folder of them. Raises InputError.

    With `out`, the page and the figures are written: to a new folder, or over those that the
    results' own folder has. The detailed figures show sweep point `point`, from 1, and the sweep's
    follow `key`.
    """
    found = results if isinstance(results, Results) else load_results(results)
    made = Report(found, point, key)
    if out is not None:
        folder = Path(os.path.expanduser(out))
        has_study = (folder / "provenance.json").is_file()
        there = load_results(folder) if has_study else None
        is_own = there and (there.scenario, there.provenance) == (found.scenario, found.provenance)
        with making_room(folder, not has_study, "report.html"):
            made.page = write_report(found, folder if is_own else claim_folder(folder), point, key)
    return made
