"""Figures drawn from the summary: the comparison, and why throughput was lost."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netsim.network.setup import ORACLE
from netsim.report import layout
from netsim.report.data import ReportData
from netsim.report.layout import HALF_IN, WIDE_IN, Chart
from netsim.report.style import Looks
from netsim.scenario.ranking import OUTAGE_CAUSES
from netsim.study.analysis.statistics import interval_name
from netsim.study.wording import title_and_unit

Fill = Mapping[str, Any]
# Parts of a bar, in none of the policies' colours.
_DARK, _LIGHT = {"facecolor": "#27364b"}, {"facecolor": "#bccbdb"}
_HATCHED = {"facecolor": "#d9824b", "hatch": "///"}
_PROCEDURES = (  # outage in the cell's own procedures
    {"facecolor": "#6f8f72", "hatch": "..."},
    {"facecolor": "#c9b458", "hatch": "xxx"},
    {"facecolor": "#7d6b91"},
)


def throughput_label(prefix: str) -> str:
    """The axis label of one direction's throughput."""
    return f"{'Uplink' if prefix else 'Throughput'} per vehicle (Mbit/s)"


def comparison(data: ReportData, looks: Looks) -> Iterator[Chart]:
    """Throughput against overhead, the differences to the baseline, and any latencies."""
    for prefix in data.prefixes:
        yield _throughput_overhead(data, looks, prefix)
    if "comparisons" in data.results.tables:
        yield from _differences(data, looks)
    for prefix in data.prefixes:
        if (name := f"{prefix}deadline_miss_pct") in data.rows and data.rows[name].notna().any():
            yield _latency(data, looks, prefix)


def causes(data: ReportData) -> Iterator[Chart]:
    """Where throughput and airtime went."""
    yield _losses(data)
    yield _airtime(data)


def _width_in(data: ReportData) -> float:
    """Half a page, unless the labels need more."""
    fits = len(data.labels) <= 10 and layout.width_in([*map(layout.short, data.labels)]) < 1.8
    return HALF_IN if fits else WIDE_IN


def _throughput_overhead(data: ReportData, looks: Looks, prefix: str) -> Chart:
    rows, rate = data.rows, f"{prefix}throughput_mbps"
    legend = layout.legend_entries(looks, rows["policy"], "point")
    figure, (panel,) = layout.panels(1, 1, _width_in(data), 2.9, legend=legend)
    oracle_mbps = rows[rate][rows["policy"] == ORACLE].max()
    widths_mbps = rows[interval_name(rate)]
    bars = "95% intervals, which include the variation in traffic that all policies share."
    if oracle_mbps > 0:
        widths_mbps = rows[f"{prefix}of_oracle_ci95_pct"] * oracle_mbps / 100
        bars = "95% intervals; the upright ones are of the share of the oracle's throughput."
    for row, width_mbps in zip(rows.to_dict("records"), widths_mbps, strict=True):
        look = looks[row["policy"]]
        if row["is_bound"]:
            panel.axhline(row[rate], linewidth=0.8, **look.curve)
        panel.errorbar(
            row["overhead_pct"], row[rate], width_mbps, row["overhead_ci95_pct"],
            elinewidth=0.8, markersize=8, zorder=3, **look.point,
        )  # fmt: skip
    panel.set(xlabel="Overhead (% of airtime)", ylabel=throughput_label(prefix))
    panel.set_xlim(layout.floored(panel.get_xlim()))
    panel.set_ylim(layout.floored(panel.get_ylim()))
    caption = "Up and to the left is better. Throughput is net of overhead."
    if data.replications > 1:
        caption += f" Bars are {bars}"
    title = f"{title_and_unit(rate)[0]} against overhead"
    return Chart(f"{prefix}throughput_overhead", title, caption, figure)


def _differences(data: ReportData, looks: Looks) -> Iterator[Chart]:
    table, baseline = data.results.comparisons, data.results.baseline
    gaps = data.at(table[table["metric"] == data.ranked_on]).set_index("policy")
    labels = [label for label in data.rows["policy"] if label in gaps.index]
    if not labels:
        return
    figure, (panel,) = layout.policy_panels(
        labels, 1, _width_in(data), height_in=3.3, label_lines=2
    )
    panel.axvline(0, color="black", linewidth=0.8)
    for at, label in enumerate(labels):
        mean, width = gaps.loc[label, ["difference", "joint_ci95"]]
        panel.errorbar(mean, at, xerr=width, capsize=3, markersize=7, **looks[label].point)
    title, unit = title_and_unit(data.ranked_on)
    unit = f" ({'points' if unit == '%' else unit})" if unit else ""
    gain = (
        f"{title} gain{unit} over\n" if title == "Throughput" else f"{title}{unit}\nless that of "
    )
    panel.set_xlabel(gain + layout.short(baseline))
    caption = "One replication gives no interval."
    if data.replications > 1 and data.point in data.one_batch_points:
        caption = "On one sample of traffic. The 95% intervals leave out how that may vary."
    elif data.replications > 1:
        caption = (
            "Differences within each replication, whose traffic all share. The intervals hold "
            "together at 95%; one that misses zero is a real difference."
        )
    yield Chart("differences", f"Paired differences to {baseline}", caption, figure)


def _latency(data: ReportData, looks: Looks, prefix: str) -> Chart:
    rows = data.rows
    figure, axes = layout.policy_panels(rows["policy"].tolist(), 4, WIDE_IN)
    names = {f"{prefix}latency_p{p}_ms": f"{p}th percentile (ms)" for p in (50, 95, 99)}
    names[f"{prefix}deadline_miss_pct"] = "Deadline missed (%)"
    for panel, (name, label) in zip(axes, names.items(), strict=True):
        for at, row in enumerate(rows.to_dict("records")):
            width = row[interval_name(name)]
            panel.errorbar(row[name], at, xerr=width, capsize=2, **looks[row["policy"]].point)
        panel.set_xlabel(label)
        most = 1.1 * (rows[name] + rows[interval_name(name)].fillna(0)).max()
        panel.set_xlim(layout.floored((-np.inf, most if most > 0 else 1)))
    caption = "Latency is from a packet's arrival to its delivery, over the packets delivered."
    return Chart(
        f"{prefix}latency", "Uplink latency" if prefix else "Packet latency", caption, figure
    )


def _stack(
    panel: Axes, parts: pd.DataFrame, label: str, fills: Sequence[Fill] = (_DARK, _HATCHED, _LIGHT)
) -> None:
    """A bar for each row, cut into the columns. A negative part goes left of zero."""
    ends = np.zeros((2, len(parts)))
    places = np.arange(len(parts))
    for (name, column), fill in zip(parts.items(), fills, strict=False):
        values = np.nan_to_num(column.to_numpy(float))
        side = (values < 0).astype(int)
        panel.barh(
            places, values, 0.68, ends[side, places], label=name, edgecolor="white", lw=0.5, **fill
        )
        ends[side, places] += values
    panel.set_xlim(1.05 * ends[1].min(), 1.05 * ends[0].max() or 1)
    panel.set_xlabel(label)
    panel.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=9,
        borderaxespad=0, borderpad=0.2, columnspacing=1, handlelength=1.6, handletextpad=0.5,
    )  # fmt: skip


def _parts(rows: pd.DataFrame, **names: str) -> pd.DataFrame:
    return rows.filter(names).rename(columns=names)  # older results lack some


def _losses(data: ReportData) -> Chart:
    rows = data.policy_rows
    has_downlink = "" in data.prefixes
    figure, axes = layout.policy_panels(
        rows["policy"].tolist(), 1 + has_downlink, WIDE_IN, above_in=0.55
    )
    outages = _parts(rows, **{f"outage_{cause}_pct": cause for cause in OUTAGE_CAUSES})
    _stack(axes[-1], outages, "Outage (% of served time)", (_DARK, _HATCHED, _LIGHT, *_PROCEDURES))
    of_outage = (
        "An outage is blockage if even the best pair fails; else access, handover or recovery "
        "while the link waits for one; interference if the beam in use would do without other "
        "RSUs; and misalignment otherwise."
    )
    if not has_downlink:
        return Chart("losses", "Why links were out", of_outage, figure)
    has_oracle = ORACLE in data.labels
    losses = _parts(
        rows,
        loss_overhead_mbps="overhead",
        loss_beam_mbps="wrong beam",
        loss_rate_mbps="wrong rate",
    )
    _stack(axes[0], losses, f"Throughput lost{' to the oracle' * has_oracle} (Mbit/s)")
    caption = (
        "Overhead is what the airtime spent on control would have carried. Wrong beam is what the "
        "best pair would have added in the policy's own data slots, and wrong rate what the exact "
        f"rate would have added, all on the downlink. {of_outage}"
    )
    if "offered_mbps" in rows and rows["offered_mbps"].notna().any():
        caption += (
            " With packets, only capacity that was missed counts: the gap to the oracle is divided "
            "in proportion to what each cause cost while packets were being dropped."
            if has_oracle
            else " With packets, lost throughput is known only beside the oracle bound."
        )
    if data.results.scenario["mode"] == "shared":
        caption += " Here a policy's overhead includes the others', for which its vehicles wait."
    return Chart("losses", "Why throughput was lost", caption, figure)


def _airtime(data: ReportData) -> Chart:
    rows = data.policy_rows
    figure, (whole, control) = layout.policy_panels(
        rows["policy"].tolist(), 2, WIDE_IN, above_in=0.35
    )
    uses = _parts(rows, overhead_pct="overhead", data_airtime_pct="data")
    is_shared = data.results.scenario["mode"] == "shared"
    uses["idle or others'" if is_shared else "idle"] = 100 - uses.sum(axis=1, skipna=False)
    _stack(whole, uses, "All airtime (%)", (_DARK, _LIGHT, _HATCHED))
    whole.set_xlim(0, 100)
    parts = {f"overhead_{use}_pct": use for use in ("pilot", "feedback", "other")}
    _stack(control, _parts(rows, **parts), "Overhead alone (% of airtime)")
    caption = (
        "Pilots are sweeps, SSBs and CQI pilots, and feedback is their reports. Other control is "
        "requests, beam orders, position reports and handovers."
    )
    return Chart("airtime", "Where the airtime went", caption, figure)
