"""`netsim reproduce validation`: netsim beside published models and measured sweeps."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from netsim.base.files import written_whole
from netsim.base.progress import Progress, silent
from netsim.experiments.validation import figures, findings, propagation
from netsim.experiments.validation.deepsense import SISTERS, read_logs, sisters
from netsim.experiments.validation.findings import Finding
from netsim.experiments.validation.propagation import BUSY, STREETS, TRACERS
from netsim.io.csv_out import write_csv
from netsim.study.results.folders import claim_folder

_NEEDS_DATA = "needs `--deepsense FOLDER`"
_HEAD = """# netsim beside measurements

Blockage is set beside TR 37.885, and streets beside TR 38.901's UMi street canyon. Both are fits
to measurements elsewhere, with a spread. The DeepSense 6G rows are measured, at 60 GHz; their twins
were fitted on scenarios 1 and 6. They are given each drive's noise floor and position error, which
largely set the gap and top-1. The ranges that count as agreeing are netsim's own choice.
`Smooth` is the tracer without screens, rough walls, poles and extra depth. netsim's
docs/validation.md has the method."""


def reproduce(
    out: str | Path | None = None, deepsense: str | Path | None = None, progress: Progress = silent
) -> tuple[Path, pd.DataFrame]:
    """Write the tables, figures and README.md to a new folder. Returns it, and figures.csv.

    `deepsense` is a folder with the arrays of DeepSense 6G's scenarios 1, 2, 6 and 7.
    """
    logs = None if deepsense is None else read_logs(Path(deepsense).expanduser())
    folder = claim_folder(out, "validation")
    blocked = pd.concat(map(propagation.blockage, TRACERS), ignore_index=True)
    cases = [*product(TRACERS, [*STREETS, *BUSY])]
    parts: dict[tuple[str, str], pd.DataFrame] = {}
    for tracer, name in cases:
        progress("Streets", len(parts), len(cases))
        trace = propagation.canyon if name in STREETS else propagation.busy_street
        parts[tracer, name] = trace(name, tracer)
    progress("Streets", len(cases), len(cases))
    streets = pd.DataFrame({case: propagation.street_statistics(parts[case]) for case in cases}).T
    streets = streets.rename_axis(["tracer", "street"])
    figures.blockage(blocked, folder / "blockage")
    figures.corners(pd.concat(parts.values(), ignore_index=True), folder / "corners")
    figures.streets(streets, ("in_sight",), folder / "in_sight")
    figures.streets(streets, ("corner", "parallel"), folder / "out_of_sight")
    geometries = blocked.groupby([*blocked.columns.drop("loss_db")], sort=False)
    tables, twins = {"streets": streets, "blockage": geometries.median()}, None
    if logs is not None:
        fitted: list[pd.DataFrame] = []
        for number in SISTERS:
            progress("Twins", len(fitted), len(SISTERS))
            fitted.append(sisters(logs, number))
        progress("Twins", len(SISTERS), len(SISTERS))
        tables["twins"] = twins = pd.concat(fitted)
        figures.twins(twins, folder / "twins")
    found = [*findings.of_blockage(blocked), *findings.of_streets(streets)]
    found += findings.of_twins(twins)
    table = pd.DataFrame(found)[["name", "reference", "ours"]].round(2)
    write_csv(folder / "figures.csv", table)
    for name, more in tables.items():
        write_csv(folder / f"{name}.csv", more.round(2).reset_index())
    pictures = [f"![{file.stem}]({file.name})" for file in sorted(folder.glob("*.png"))]
    with written_whole(folder / "README.md") as draft:
        text = "\n\n".join([_HEAD, *_sections(found), "## Figures", *pictures])
        draft.write_text(text + "\n", encoding="utf-8")
    return folder, table


def _number(value: float) -> str:
    if not np.isfinite(value):
        return "" if np.isnan(value) else "no path"
    return f"{value:z.2f}".rstrip("0").rstrip(".") if abs(value) < 5 else f"{value:z.1f}"


def _sections(found: list[Finding]) -> Iterator[str]:
    topics = {one.topic: [other for other in found if other.topic == one.topic] for one in found}
    judged = [one for one in found if not np.isnan(one.ours)]
    yield f"{sum(one.agrees for one in judged)} of {len(judged)} figures agree."
    if len(judged) < len(found):
        yield f"The other {len(found) - len(judged)} are DeepSense's, and each {_NEEDS_DATA}."
    for title, agrees in ("What still disagrees", False), ("What agrees", True):
        lines = []
        for topic, own in topics.items():
            chosen = [one for one in own if one in judged and one.agrees == agrees]
            said = (f"{c.words}: {_number(c.ours)} against {_number(c.reference)}" for c in chosen)
            lines += [f"- {topic}", *(f"  - {one}" for one in said)] if chosen else []
        yield f"## {title}\n\n" + ("\n".join(lines) or "Nothing.")
    rows = [["Figure", "Reference", "Range", "Ours", "Smooth", "Agrees"], ["---"] * 6]
    for topic, own in topics.items():
        rows.append([f"**{topic}**", *[""] * 5])
        for one in own:
            span, verdict = f"{_number(one.least)} to {_number(one.most)}", "**no**"
            cells = [_number(one.reference), span, _number(one.ours), _number(one.smooth)]
            if one not in judged:
                cells, verdict = [""] * 4, _NEEDS_DATA
            rows.append([one.words, *cells, "yes" if one.agrees else verdict])
    yield "## All figures\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)
