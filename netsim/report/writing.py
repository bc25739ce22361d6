"""Writing the page, the figures and the tables of a study."""

import base64
import json
from collections.abc import Iterable
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style

from netsim.base.files import written_whole
from netsim.report import curves, figures, style
from netsim.report.digest import Digest
from netsim.report.layout import HALF_IN, Plate
from netsim.report.scene import scene
from netsim.report.sweep_figures import sweeps
from netsim.report.table import footnotes, latex, markdown, tabulate
from netsim.report.verdict import verdict
from netsim.report.wording import counted, title_and_unit
from netsim.study.results.tables import Results

_MOST_PAGE_ROWS = 400


def write_report(results: Results, folder: Path, point: int = 1, key: str | None = None) -> Path:
    """Write report.html, table.tex, table.md and figures/ in `folder`; returns the page's path.

    Figures of one sweep point show `point`, and sweep figures follow `key`. Raises InputError.
    """
    folder, digest = Path(folder), Digest(results, point, key)
    looks = style.looks(digest.labels)
    plates = {
        "sweep": sweeps(digest, looks),
        "comparison": figures.comparison(digest, looks),
        "causes": figures.causes(digest),
        "spread": chain(curves.distributions(digest, looks), curves.along_road(digest, looks)),
        "learning": curves.learning(digest, looks),
    }
    # The layout counts on default sizes, whatever the user's matplotlibrc says.
    with matplotlib.style.context("default"):
        saved = {section: _saved(some, folder / "figures") for section, some in plates.items()}

    table = tabulate(digest, digest.summary)
    shown = table.rows[: max(_MOST_PAGE_ROWS // len(digest.labels), 1) * len(digest.labels)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("netsim.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        digest=digest,
        description=results.scenario["description"],
        facts=_facts(digest),
        verdict=verdict(digest),
        table=table,
        groups=[list(rows) for _, rows in groupby(shown, lambda row: row.point)],
        most_mbps=digest.summary["throughput_mbps"].max(),
        notes=footnotes(digest, digest.metrics),
        all_metrics=tabulate(digest, digest.rows, digest.metrics),
        title_and_unit=title_and_unit,
        looks=looks,
        figures=saved,
        scene=scene(digest, looks),
        scenario=json.dumps(results.scenario, indent=2, ensure_ascii=False),
        provenance=json.dumps(results.provenance, indent=2, ensure_ascii=False),
    )
    texts = {"table.md": markdown(digest, table), "table.tex": latex(digest, table)}
    for name, text in (texts | {"report.html": page}).items():
        with written_whole(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    return folder / "report.html"


def _saved(plates: Iterable[Plate], folder: Path) -> list[dict[str, Any]]:
    """Save each figure, and give what the page needs to show it."""
    saved = []
    for name, title, caption, figure in plates:
        style.save(figure, folder / name)
        png = base64.b64encode((folder / f"{name}.png").read_bytes()).decode()
        is_wide = figure.get_figwidth() > 1.5 * HALF_IN
        saved.append(
            {"name": name, "title": title, "caption": caption, "png": png, "wide": is_wide}
        )
    return saved


def _facts(digest: Digest) -> list[str]:
    """What was run, in a few words each. A swept setting has no one value, and is left out."""
    scenario, radio = digest.results.scenario, digest.results.scenario["radio"]
    facts = {
        "replications": counted(digest.replications, "replication"),
        "duration_s": f"{scenario['duration_s']:g} s each",
        "warmup_s": f"first {scenario['warmup_s']:g} s left out" if scenario["warmup_s"] else "",
        "mode": f"{scenario['mode']} mode",
        "rsus": counted(len(scenario["rsus"]), "RSU"),
        "radio.carrier_ghz": f"{radio['carrier_ghz']:g} GHz",
        "radio.bandwidth_mhz": f"{radio['bandwidth_mhz']:g} MHz",
        "radio.tx_power_dbm": f"{radio['tx_power_dbm']:g} dBm",
        "channel.kind": f"{scenario['channel']['kind']} channel",
        "traffic.kind": f"{scenario['traffic']['kind']} traffic",
        "seed": f"seed {scenario['seed']}",
        "sweep": counted(len(digest.points), "sweep point") if digest.keys else "",
    }
    swept = set(digest.keys)
    return [
        text for key, text in facts.items() if text and not swept & {key, key.partition(".")[0]}
    ]
