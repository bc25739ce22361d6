"""Who wins, by how much and how surely, in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.base.phrases import counted, listed
from netsim.report.data import ReportData
from netsim.study.analysis.statistics import ALPHA, holm, paired
from netsim.study.wording import decimals, number, with_interval

_CAUSES = {
    "loss_overhead_mbps": "overhead",
    "loss_beam_mbps": "the wrong beam",
    "loss_rate_mbps": "the wrong rate",
}
_ONE_REPLICATION = (
    "One replication gives no interval and cannot rank policies; use --replications 5 or more."
)
_ONE_BATCH = (
    "The recording is too short to give the replications traffic of their own. The intervals "
    "leave out the variation in traffic, and with other vehicles the order may differ."
)
_NOT_POOLED = (
    "These results are from netsim 0.1, which counted a nearly empty replication like a busy one "
    "and gave every replication the same recorded traffic. Run the scenario again to correct that."
)


class Verdict(NamedTuple):
    headline: str
    details: list[str]


def verdict(data: ReportData) -> Verdict:
    """The verdict on throughput, over the whole sweep if there is one."""
    rows = data.summary.dropna(subset="throughput_mbps")
    if not len(rows):
        return Verdict("No vehicle was served", ["Check `rsus`, `served` and `duration_s`."])
    if not rows["is_bound"].all():
        rows = rows[~rows["is_bound"]]
    has_rivals = rows["policy"].nunique() > 1 and not rows["is_bound"].all()
    best = rows.iloc[rows["throughput_mbps"].argmax()]
    if len(data.points) == 1:
        headline, details = (
            _winner_at_one_point(data, rows)
            if has_rivals
            else (f"{best['policy']} delivers {_throughput(best)} per vehicle", [])
        )
        details += _against_oracle(best) + _latency(rows)
    elif has_rivals:
        headline, details = _winners_over_sweep(data, rows)
        for label, own in rows.groupby("policy", sort=False):
            if all(key.startswith(f"policies.{label}.") for key in data.keys):
                details.append(". ".join(_best_point(data, own)))
    else:
        headline, sentence = _best_point(data, rows[rows["policy"] == best["policy"]])
        details = [sentence]
    return Verdict(headline, [*details, *_caveats(data)])


def _span(values: pd.Series, form: str = ",.0f") -> str:
    return " to ".join(dict.fromkeys(format(end, form) for end in (values.min(), values.max())))


def _caveats(data: ReportData) -> Iterator[str]:
    """What the figures rest on, and what they leave out."""
    rows = data.summary
    if not data.is_pooled:
        yield _NOT_POOLED
        rows = rows.assign(empty_replications=0)
    elif rows["served_pct"].notna().any():
        yield (
            f"The RSUs reach {_span(rows['served_pct'], '.3g')}% of the vehicles' time on the "
            "road, and these figures are of that time alone."
        )
    if rows["empty_replications"].any():
        place = " at a point" * bool(data.keys)
        total = rows["replications"] + rows["empty_replications"]
        empty = f"{_span(rows['empty_replications'])} of {_span(total)} replications{place}"
        yield f"No vehicle was served in {empty}."
    if data.replications == 1:
        yield _ONE_REPLICATION
    elif data.one_batch_points:
        yield _ONE_BATCH
    elif "batches" in rows and len(few := rows[rows["batches"] < rows["replications"]]):
        yield (
            f"Some replications share recorded vehicles, so the intervals rest on "
            f"{_span(few['batches'])} batches of them; a longer recording would give more."
        )
    if failed := data.results.provenance["failed_runs"]:
        yield f"This leaves out {counted(failed, 'failed run')}; see failures.csv."


def _amount(value: float, ci95: float = np.nan) -> str:
    places = decimals([value, ci95])
    return with_interval(value, ci95, places - (places > 1))


def _throughput(row: pd.Series) -> str:
    return f"{_amount(row['throughput_mbps'], row['throughput_ci95_mbps'])} Mbit/s"


def _against_oracle(row: pd.Series) -> list[str]:
    if row["is_bound"] or not np.isfinite(row["of_oracle_pct"]):
        return []
    cause = max(_CAUSES, key=lambda name: row[name])
    loss = number(row[cause], decimals([row["throughput_mbps"]]))
    share = with_interval(row["of_oracle_pct"], row["of_oracle_ci95_pct"], 1)
    blame = f", and loses most to {_CAUSES[cause]} ({loss} Mbit/s)" if float(loss) > 0 else ""
    said = [f"{row['policy']} reaches {share}% of the oracle{blame}."]
    if row["of_oracle_pct"] > 100 and row["loss_beam_mbps"] < 0:
        said.append(
            "It passes the oracle with beams outside the codebook, to which the oracle keeps."
        )
    return said


def _latency(rows: pd.DataFrame) -> list[str]:
    """The range of latencies, which tells policies apart when all deliver the offered load."""
    if "latency_p95_ms" not in rows or rows["latency_p95_ms"].count() < 2:
        return []
    ordered = rows.dropna(subset="latency_p95_ms").sort_values("latency_p95_ms", kind="stable")
    least, most = (
        f"{_amount(row['latency_p95_ms'], row['latency_p95_ci95_ms'])} ms for {row['policy']}"
        for row in (ordered.iloc[0], ordered.iloc[-1])
    )
    return [f"The 95th percentile of latency runs from {least} to {most}."]


def _winner_at_one_point(data: ReportData, rows: pd.DataFrame) -> Verdict:
    best, second = rows.iloc[0], rows.iloc[1]
    name, rival = best["policy"], second["policy"]
    pool = data.pool(1)
    samples = pool.ratio("throughput_mbps").samples[:, pool.labels.get_indexer(rows["policy"])]
    # The same family as the ranking's; the leader's pairs come first.
    upper, lower = np.triu_indices(len(rows), 1)
    gaps = paired(samples[:, upper], samples[:, lower])
    p_values = holm(gaps.p_value)
    lead_mbps = best["throughput_mbps"] - second["throughput_mbps"]
    margin = lead = f"{_amount(lead_mbps, gaps.ci95[0])} Mbit/s"
    if second["throughput_mbps"]:
        margin_pct = 100 * (best["throughput_mbps"] / second["throughput_mbps"] - 1)
        margin = f"{margin_pct:.1f}%" if margin_pct >= 0.1 else f"{margin_pct:.1g}%"
    sentence = f"{name} delivers {_throughput(best)} per vehicle, {lead} more than {rival}"
    if np.isfinite(p_values[0]) and not data.one_batch_points:
        p = "p < 0.001" if p_values[0] < 0.001 else f"p = {p_values[0]:.2g}"
        correction = f" after Holm's correction for {len(upper)} pairs" if len(upper) > 1 else ""
        units = "batches" if 1 < (pool.batches or 0) < pool.replications else "replications"
        sentence += f" (paired over {gaps.samples[0]} {units}; {p}{correction})"
    details = [f"{sentence}."]
    tied = rows["policy"][rows["rank"] == 1].tolist()
    if data.replications == 1 and best["throughput_mbps"] > second["throughput_mbps"]:
        return Verdict(f"{name} leads {rival} by {margin} in a single replication", details)
    if len(tied) == 1 and data.one_batch_points:
        return Verdict(f"{name} leads {rival} by {margin} on one sample of traffic", details)
    if len(tied) == 1:
        return Verdict(f"{name} wins, with {margin} more throughput than {rival}", details)
    beaten = rows["policy"].iloc[1:][p_values[: len(rows) - 1] < ALPHA].tolist()
    if beaten and not data.one_batch_points:
        details.append(f"Taken pair by pair, {name} does beat {listed(beaten)}.")
    return Verdict(f"No clear winner: {listed(tied)} tie", details)


def _best_point(data: ReportData, own: pd.DataFrame) -> tuple[str, str]:
    rates_mbps = own["throughput_mbps"]
    best, worst = own.iloc[rates_mbps.argmax()], own.iloc[rates_mbps.argmin()]
    return (
        f"{best['policy']} has its highest throughput at {data.point_name(best['point'])}",
        f"It delivers {_throughput(best)} per vehicle there, "
        f"and least, {_throughput(worst)}, at {data.point_name(worst['point'])}.",
    )


def _winners_over_sweep(data: ReportData, rows: pd.DataFrame) -> Verdict:
    place = rows.groupby("point").cumcount()
    firsts = rows[place == 0].set_index("point")
    seconds = rows[place == 1].set_index("point").reindex(firsts.index)
    leads_mbps = firsts["throughput_mbps"] - seconds["throughput_mbps"]
    is_single, total = data.replications == 1, len(data.points)
    winners = firsts["policy"][leads_mbps > 0 if is_single else seconds["rank"].fillna(1) > 1]
    if not len(winners):
        lead = firsts["policy"].value_counts()
        return Verdict(
            f"No clear winner at any of the {total} sweep points",
            [
                f"{lead.index[0]} has the highest throughput at {counted(lead.iloc[0], 'point')}, "
                "but the data do not set it apart from all others."
            ],
        )
    is_sure = not is_single and not data.one_batch_points
    verb, wins, details = "wins" if is_sure else "leads", winners.value_counts(), []
    for name, count in wins.items():
        points = winners.index[winners == name]
        own_mbps = leads_mbps[points]
        ends = " to ".join(dict.fromkeys(map(_amount, (own_mbps.min(), own_mbps.max()))))
        where = counted(count, "point")
        if count == 1 or (len(data.keys) == 1 and count <= min(3, total - 1)):
            where = listed([data.point_name(point) for point in points])
        details.append(f"{name} {verb} at {where}, by {ends} Mbit/s over the next best.")
    if ties := len(firsts) - len(winners):
        details.append(f"The best policies tie at {counted(ties, 'point')}.")
    if is_sure:
        details.append(
            f"A winner beats every other policy over {_span(rows['replications'])} paired "
            "replications, at the 5% level after Holm's correction within its point."
        )
    if wins.iloc[0] == total:
        return Verdict(f"{wins.index[0]} {verb} at all {total} sweep points", details)
    shares = [f"{name} at {count}" for name, count in wins.iloc[1:3].items()]
    headline = f"{wins.index[0]} {verb} at {wins.iloc[0]} of {total} sweep points"
    return Verdict(", ".join([headline, *shares]), details)
