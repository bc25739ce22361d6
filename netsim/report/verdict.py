"""Who wins, by how much and how surely, in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.base.phrases import counted, listed
from netsim.report.data import ReportData
from netsim.scenario.ranking import UPLINK_PREFIX
from netsim.scenario.schema import POINT_NAME
from netsim.study.analysis.statistics import ALPHA, holm, interval_name, paired
from netsim.study.wording import decimals, number, title_and_unit, with_interval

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
_NOTABLE_UNLINKED_PCT = 5
_NOT_POOLED = (
    "These results are from netsim 0.1, which counted a nearly empty replication like a busy one "
    "and gave every replication the same recorded traffic. Run the scenario again to correct that."
)


class Verdict(NamedTuple):
    headline: str
    details: list[str]


def verdict(data: ReportData) -> Verdict:
    """The verdict on the ranking's metric, over the whole sweep if there is one."""
    rows = data.summary.dropna(subset="score")
    if not len(rows) and data.replications:
        return Verdict(f"No policy has a value of {data.ranked_on}", ["Check `ranking.metric`."])
    if not len(rows):
        return Verdict("No vehicle was served", ["Check `rsus`, `served` and `duration_s`."])
    if not rows["is_bound"].all():
        rows = rows[~rows["is_bound"]]
    has_rivals = rows["policy"].nunique() > 1 and not rows["is_bound"].all()
    best = rows.iloc[rows["merit"].argmax()]
    if len(data.points) == 1:
        headline, details = (
            _winner_at_one_point(data, rows)
            if has_rivals
            else (f"{best['policy']} {_achieves(data, best)}", [])
        )
        details += _against_oracle(best) + _other_throughputs(data, best)
        details += [said for prefix in data.prefixes for said in _latency(rows, prefix)]
    elif has_rivals:
        headline, details = _winners_over_sweep(data, rows)
        for label, own in rows.groupby("policy", sort=False):
            if all(key.startswith(f"policies.{label}.") for key in data.keys if key != POINT_NAME):
                details.append(". ".join(_best_point(data, own)))
    else:
        headline, sentence = _best_point(data, rows[rows["policy"] == best["policy"]])
        details = [sentence]
    return Verdict(headline, [*_against_target(data), *details, *_caveats(data)])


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
            + " Only the area served counts the time out of reach too."
            * ("service_pct" in rows)
        )
    unlinked_pct = rows.filter(regex="^outage_(access|handover|recovery)_pct$").sum(axis=1)
    if unlinked_pct.max() >= _NOTABLE_UNLINKED_PCT:
        yield (
            f"Vehicles that a beam could serve have no link for up to {unlinked_pct.max():.2g}% "
            "of the time. Their airtime goes to the others, which can lift the mean throughput, "
            "even past the oracle's: compare the outage and the 5th percentile too."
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


def _with_unit(amount: str, metric: str) -> str:
    unit = title_and_unit(metric)[1]
    return amount + " " * (unit not in ("", "%")) + unit


def _gap(data: ReportData, amount: str) -> str:
    """A difference in the ranking's metric."""
    is_share = data.ranked_on.endswith("_pct")
    return f"{amount} points" if is_share else _with_unit(amount, data.ranked_on)


def _subject(data: ReportData) -> str:
    """The ranking's metric in words. A sweep may rank on each point's own direction."""
    if "ranked_on" in data.summary and data.summary["ranked_on"].nunique() > 1:
        return "throughput"
    title = title_and_unit(data.ranked_on)[0]
    return title[:1].lower() + title[1:]


def _best_end(data: ReportData) -> str:
    return f"{'highest' if data.sign > 0 else 'lowest'} {_subject(data)}"


def _score(data: ReportData, row: pd.Series) -> str:
    return _with_unit(_amount(row["score"], row["score_ci95"]), data.ranked_on)


def _achieves(data: ReportData, row: pd.Series) -> str:
    if data.ranked_on == "throughput_mbps":
        return f"delivers {_score(data, row)} per vehicle"
    return f"has {_score(data, row)} {_subject(data)}"


def _against_target(data: ReportData) -> list[str]:
    """Who meets `ranking.target` at the chosen point."""
    if data.target is None:
        return []
    rows = data.rows
    meets = rows["merit"] >= data.sign * data.target
    is_sure = rows["merit"] - rows["score_ci95"] >= data.sign * data.target
    # An interval of few events or none shows nothing.
    is_sure &= rows["rare_events"].map(lambda names: data.ranked_on not in names.split())
    target = _with_unit(f"{data.target:g}", data.ranked_on)
    place = f" at {data.point_name(data.point)}" if data.keys else ""
    said = f"The target is at {'least' if data.sign > 0 else 'most'} {target} {_subject(data)}. "
    able = rows["policy"][meets & ~rows["is_bound"]].tolist()
    said += f"It is met{place} by {listed(able) if able else 'no policy'}"
    if rows["is_bound"].any():
        bounds = rows["policy"][meets & rows["is_bound"]].tolist()
        said += f", and of the bounds by {listed(bounds) if bounds else 'none'}"
    if unsure := rows["policy"][meets & ~is_sure].tolist():
        said += f"; these runs are too few to be sure of {listed(unsure)}"
    return [f"{said}."]


def _other_throughputs(data: ReportData, row: pd.Series) -> list[str]:
    """What the best policy delivers in each direction that the ranking does not tell."""
    said = []
    for prefix in data.prefixes:
        if (name := f"{prefix}throughput_mbps") != data.ranked_on:
            rate = _amount(row[name], row[interval_name(name)])
            link = "uplink" if prefix == UPLINK_PREFIX else "downlink"
            said.append(f"On the {link}, {row['policy']} delivers {rate} Mbit/s per vehicle.")
    return said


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


def _latency(rows: pd.DataFrame, prefix: str) -> list[str]:
    """The range of latencies, which tells policies apart when all deliver the offered load."""
    if (name := f"{prefix}latency_p95_ms") not in rows or rows[name].count() < 2:
        return []
    ordered = rows.dropna(subset=name).sort_values(name, kind="stable")
    least, most = (
        f"{_amount(row[name], row[interval_name(name)])} ms for {row['policy']}"
        for row in (ordered.iloc[0], ordered.iloc[-1])
    )
    latency = "uplink latency" if prefix else "latency"
    return [f"The 95th percentile of {latency} runs from {least} to {most}."]


def _winner_at_one_point(data: ReportData, rows: pd.DataFrame) -> Verdict:
    best, second = rows.iloc[0], rows.iloc[1]
    name, rival = best["policy"], second["policy"]
    pool, more = data.pool(1), "more" if data.sign > 0 else "less"
    samples = data.scores(1)[:, pool.labels.get_indexer(rows["policy"])]
    # The same family as the ranking's; the leader's pairs come first.
    upper, lower = np.triu_indices(len(rows), 1)
    gaps = paired(samples[:, upper], samples[:, lower])
    p_values = holm(gaps.p_value)
    margin = lead = _gap(data, _amount(best["merit"] - second["merit"], gaps.ci95[0]))
    if second["score"] and data.ranked_on.endswith("throughput_mbps"):
        margin_pct = 100 * abs(best["score"] / second["score"] - 1)
        margin = f"{margin_pct:.1f}%" if margin_pct >= 0.1 else f"{margin_pct:.1g}%"
    sentence = f"{name} {_achieves(data, best)}, {lead} {more} than {rival}"
    if np.isfinite(p_values[0]) and not data.one_batch_points:
        p = "p < 0.001" if p_values[0] < 0.001 else f"p = {p_values[0]:.2g}"
        correction = f" after Holm's correction for {len(upper)} pairs" if len(upper) > 1 else ""
        units = "batches" if 1 < (pool.batches or 0) < pool.replications else "replications"
        sentence += f" (paired over {gaps.samples[0]} {units}; {p}{correction})"
    details = [f"{sentence}."]
    tied = rows["policy"][rows["rank"] == 1].tolist()
    if data.replications == 1 and best["merit"] > second["merit"]:
        return Verdict(f"{name} leads {rival} by {margin} in a single replication", details)
    if len(tied) == 1 and data.one_batch_points:
        return Verdict(f"{name} leads {rival} by {margin} on one sample of traffic", details)
    if len(tied) == 1:
        return Verdict(f"{name} wins, with {margin} {more} {_subject(data)} than {rival}", details)
    beaten = rows["policy"].iloc[1:][p_values[: len(rows) - 1] < ALPHA].tolist()
    if beaten and not data.one_batch_points:
        details.append(f"Taken pair by pair, {name} does beat {listed(beaten)}.")
    return Verdict(f"No clear winner: {listed(tied)} tie", details)


def _best_point(data: ReportData, own: pd.DataFrame) -> tuple[str, str]:
    best, worst = own.iloc[own["merit"].argmax()], own.iloc[own["merit"].argmin()]
    last = "least" if data.sign > 0 else "most"
    return (
        f"{best['policy']} has its {_best_end(data)} at {data.point_name(best['point'])}",
        f"It {_achieves(data, best)} there, "
        f"and {last}, {_score(data, worst)}, at {data.point_name(worst['point'])}.",
    )


def _winners_over_sweep(data: ReportData, rows: pd.DataFrame) -> Verdict:
    place = rows.groupby("point").cumcount()
    firsts = rows[place == 0].set_index("point")
    seconds = rows[place == 1].set_index("point").reindex(firsts.index)
    leads = firsts["merit"] - seconds["merit"]
    is_single, total = data.replications == 1, len(data.points)
    winners = firsts["policy"][leads > 0 if is_single else seconds["rank"].fillna(1) > 1]
    if not len(winners):
        lead = firsts["policy"].value_counts()
        return Verdict(
            f"No clear winner at any of the {total} sweep points",
            [
                f"{lead.index[0]} has the {_best_end(data)} at {counted(lead.iloc[0], 'point')}, "
                "but the data do not set it apart from all others."
            ],
        )
    is_sure = not is_single and not data.one_batch_points
    verb, wins, details = "wins" if is_sure else "leads", winners.value_counts(), []
    for name, count in wins.items():
        points = winners.index[winners == name]
        own = leads[points]
        ends = " to ".join(dict.fromkeys(map(_amount, (own.min(), own.max()))))
        where = counted(count, "point")
        if count == 1 or (len(data.shown_keys) == 1 and count <= min(3, total - 1)):
            where = listed([data.point_name(point) for point in points])
        details.append(f"{name} {verb} at {where}, by {_gap(data, ends)} over the next best.")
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
