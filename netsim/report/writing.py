"""Writing the page, the figures and the tables of a study."""

import base64
import json
import re
from collections.abc import Iterable
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style

from netsim.base.files import written_whole
from netsim.base.phrases import counted
from netsim.report import curves, figures, style
from netsim.report.data import ReportData
from netsim.report.layout import HALF_IN, Chart
from netsim.report.replay import packed_replay
from netsim.report.sweep_figures import sweeps
from netsim.report.table import Row, Table, footnotes, latex, markdown, tabulate
from netsim.report.verdict import verdict
from netsim.study.results.tables import Results
from netsim.study.wording import title_and_unit

_MOST_PAGE_ROWS = 400


def charts_of(data: ReportData, looks: style.Looks) -> dict[str, Iterable[Chart]]:
    """The figures of each section, each drawn when it is reached."""
    return {
        "sweep": sweeps(data, looks),
        "comparison": figures.comparison(data, looks),
        "causes": figures.causes(data),
        "spread": chain(curves.distributions(data, looks), curves.along_road(data, looks)),
        "learning": curves.learning(data, looks),
    }


def first_rows(data: ReportData, table: Table, most: int = _MOST_PAGE_ROWS) -> list[Row]:
    """The rows of as many whole sweep points as fit."""
    return table.rows[: max(most // len(data.labels), 1) * len(data.labels)]


def template(name: str) -> jinja2.Template:
    """One of the templates, in which all text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("netsim.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def write_report(results: Results, folder: Path, point: int = 1, key: str | None = None) -> Path:
    """Write report.html, table.tex, table.md and figures/ in `folder`; returns the page's path.

    Figures of one sweep point show `point`, and sweep figures follow `key`. Raises InputError.
    """
    folder, data = Path(folder), ReportData(results, point, key)
    looks = style.looks(data.labels)
    charts = charts_of(data, looks)
    # The layout counts on default sizes, whatever the user's matplotlibrc says.
    with matplotlib.style.context("default"):
        saved = {section: _saved(some, folder / "figures") for section, some in charts.items()}

    table = tabulate(data, data.summary)
    shown = first_rows(data, table)
    provenance = {key: fact for key, fact in results.provenance.items() if key != "notices"}
    page = template("report.html").render(
        data=data,
        description=results.scenario["description"],
        facts=_facts(data),
        verdict=verdict(data),
        notices=results.notices,
        table=table,
        groups=[list(rows) for _, rows in groupby(shown, lambda row: row.point)],
        most_score=data.summary["score"].max(),
        notes=footnotes(data, data.metrics),
        all_metrics=tabulate(data, data.rows, data.metrics),
        title_and_unit=title_and_unit,
        looks=looks,
        figures=saved,
        scene=packed_replay(data, looks),
        scenario=json.dumps(results.scenario, indent=2, ensure_ascii=False),
        provenance=json.dumps(provenance, indent=2, ensure_ascii=False),
    )
    texts = {"table.md": markdown(data, table), "table.tex": latex(data, table)}
    for name, text in (texts | {"report.html": page}).items():
        with written_whole(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    return folder / "report.html"


def _saved(charts: Iterable[Chart], folder: Path) -> list[dict[str, Any]]:
    """Save each figure, and give what the page needs to show it."""
    saved = []
    for name, title, caption, figure in charts:
        style.save(figure, folder / name)
        png = base64.b64encode((folder / f"{name}.png").read_bytes()).decode()
        is_wide = figure.get_figwidth() > 1.5 * HALF_IN
        saved.append(
            {"name": name, "title": title, "caption": caption, "png": png, "wide": is_wide}
        )
    return saved


def _facts(data: ReportData) -> list[str]:
    """What was run, in a few words each. A swept setting has no one value, and is left out."""
    scenario, radio = data.results.scenario, data.results.scenario["radio"]
    flows = scenario["traffic"] if isinstance(scenario["traffic"], list) else [scenario["traffic"]]
    kinds = [flow["kind"] + " uplink" * (flow.get("direction") == "up") for flow in flows]
    is_flow_swept = any(re.fullmatch(r"traffic(\.\d+)?(\.kind|\.direction)?", k) for k in data.keys)
    own_dbm = [site.get("tx_power_dbm") for site in scenario["rsus"]]
    powers_dbm = [radio["tx_power_dbm"] if dbm is None else dbm for dbm in own_dbm]
    span_dbm = min(powers_dbm), max(powers_dbm)
    facts = {
        "replications": counted(data.replications, "replication"),
        "duration_s": f"{scenario['duration_s']:g} s each",
        "warmup_s": f"first {scenario['warmup_s']:g} s left out" if scenario["warmup_s"] else "",
        "mode": f"{scenario['mode']} mode",
        "rsus": counted(len(scenario["rsus"]), "RSU"),
        "radio.carrier_ghz": f"{radio['carrier_ghz']:g} GHz",
        "radio.bandwidth_mhz": f"{radio['bandwidth_mhz']:g} MHz",
        "radio.tx_power_dbm": " to ".join(dict.fromkeys(f"{dbm:g}" for dbm in span_dbm)) + " dBm",
        "channel.kind": f"{scenario['channel']['kind']} channel",
        "traffic.kind": "" if is_flow_swept else f"{' and '.join(kinds)} traffic",
        "seed": f"seed {scenario['seed']}",
        "sweep": counted(len(data.points), "sweep point") if data.keys else "",
    }
    swept = set(data.keys)
    return [
        text for key, text in facts.items() if text and not swept & {key, key.partition(".")[0]}
    ]
