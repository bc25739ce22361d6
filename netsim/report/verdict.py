"""Who wins, by how much and how surely, in words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.report.digest import Digest
from netsim.report.wording import counted, decimals, listed, number, with_interval
from netsim.study.statistics import ALPHA, holm, paired

_CAUSES = {
    "loss_overhead_mbps": "overhead",
    "loss_beam_mbps": "the wrong beam",
    "loss_rate_mbps": "the wrong rate",
}
_ONE_REPLICATION = (
    "One replication gives no interval and cannot rank policies; add --replications 5 or more."
)


class Verdict(NamedTuple):
    headline: str
    details: list[str]


def verdict(digest: Digest) -> Verdict:
    """The verdict on throughput, over the whole sweep if there is one."""
    rows = digest.summary.dropna(subset="throughput_mbps")
    if not len(rows):
        return Verdict("No vehicle was served", ["Check `rsus`, `served` and `duration_s`."])
    if not rows["is_bound"].all():
        rows = rows[~rows["is_bound"]]
    if len(digest.points) == 1:
        found = _at_one_point(digest, rows)
    elif rows["policy"].nunique() == 1 or rows["is_bound"].all():
        found = _best_point(digest, rows)
    else:
        found = _over_points(digest, rows)
    if digest.replications == 1:
        found.details.append(_ONE_REPLICATION)
    if failed := digest.results.provenance["failed_runs"]:
        found.details.append(f"This leaves out {counted(failed, 'failed run')}; see failures.csv.")
    return found


def _throughput(row: pd.Series) -> str:
    mbps = row["throughput_mbps"]
    return f"{with_interval(mbps, row['throughput_ci95_mbps'], decimals([mbps]))} Mbit/s"


def _against_oracle(row: pd.Series) -> list[str]:
    if row["is_bound"] or not np.isfinite(row["of_oracle_pct"]):
        return []
    cause = max(_CAUSES, key=lambda name: row[name])
    loss = number(row[cause], decimals([row["throughput_mbps"]]))
    share = with_interval(row["of_oracle_pct"], row["of_oracle_ci95_pct"], 1)
    return [
        f"{row['policy']} reaches {share}% of the oracle, "
        f"and loses most to {_CAUSES[cause]} ({loss} Mbit/s)."
    ]


def _at_one_point(digest: Digest, rows: pd.DataFrame) -> Verdict:
    best = rows.iloc[0]
    name = best["policy"]
    if len(rows) == 1 or best["is_bound"]:
        return Verdict(f"{name} delivers {_throughput(best)} per vehicle", _against_oracle(best))
    second, places = rows.iloc[1], decimals(rows["throughput_mbps"])
    runs = digest.results.runs.pivot(
        index="replication", columns="policy", values="throughput_mbps"
    )
    samples = runs[rows["policy"]].to_numpy(float)
    # The same family as the ranking's; the leader's pairs come first.
    upper, lower = np.triu_indices(len(rows), 1)
    gaps = paired(samples[:, upper], samples[:, lower])
    p_values = holm(gaps.p_value)
    lead = f"{with_interval(gaps.mean[0], gaps.ci95[0], places)} Mbit/s"
    margin = (
        f"{100 * (best['throughput_mbps'] / second['throughput_mbps'] - 1):.1f}%"
        if second["throughput_mbps"]
        else lead
    )
    sentence = (
        f"{name} delivers {_throughput(best)} per vehicle, {lead} more than {second['policy']}"
    )
    if np.isfinite(p_values[0]):
        p = "p < 0.001" if p_values[0] < 0.001 else f"p = {p_values[0]:.2g}"
        correction = f" after Holm's correction for {len(upper)} pairs" if len(upper) > 1 else ""
        sentence += f" (paired over {gaps.samples[0]} replications; {p}{correction})"
    details = [f"{sentence}."]
    tied = rows["policy"][rows["rank"] == 1].tolist()
    if digest.replications == 1:
        headline = f"{name} leads {second['policy']} by {margin} in a single replication"
    elif len(tied) == 1:
        headline = f"{name} wins, with {margin} more throughput than {second['policy']}"
    else:
        headline = f"No clear winner: {listed(tied)} tie"
        if beaten := rows["policy"].iloc[1:][p_values[: len(rows) - 1] < ALPHA].tolist():
            details.append(f"Taken pair by pair, {name} does beat {listed(beaten)}.")
    return Verdict(headline, details + _against_oracle(best))


def _best_point(digest: Digest, rows: pd.DataFrame) -> Verdict:
    ordered = rows.sort_values("throughput_mbps", kind="stable")
    best = ordered.iloc[-1]
    worst = ordered[ordered["policy"] == best["policy"]].iloc[0]
    return Verdict(
        f"{best['policy']} has its highest mean throughput at {digest.named(best['point'])}",
        [
            f"It delivers {_throughput(best)} per vehicle there, "
            f"and least, {_throughput(worst)}, at {digest.named(worst['point'])}."
        ],
    )


def _over_points(digest: Digest, rows: pd.DataFrame) -> Verdict:
    place = rows.groupby("point").cumcount()
    firsts, seconds = (rows[place == n].set_index("point") for n in (0, 1))
    is_tie = (seconds["rank"] == 1).reindex(firsts.index, fill_value=False).astype(bool)
    is_single = digest.replications == 1
    won = firsts if is_single else firsts[~is_tie]
    verb, total = "leads" if is_single else "wins", len(digest.points)
    if not len(won):
        lead = firsts["policy"].value_counts()
        return Verdict(
            f"No clear winner at any of the {total} sweep points",
            [
                f"{lead.index[0]} has the highest mean at {lead.iloc[0]} of them, but "
                f"{digest.replications} replications do not set it apart from all others."
            ],
        )
    wins, details = won["policy"].value_counts(), []
    for name, count in wins.items():
        points = won.index[won["policy"] == name]
        leads_mbps = (won["throughput_mbps"] - seconds["throughput_mbps"])[points]
        places = decimals(rows["throughput_mbps"])
        ends = dict.fromkeys(number(mbps, places) for mbps in (leads_mbps.min(), leads_mbps.max()))
        where = counted(count, "point")
        if count * len(digest.keys) <= 3 and count < total:
            where = listed([digest.named(point) for point in points])
        details.append(
            f"{name} {verb} at {where}, by {' to '.join(ends)} Mbit/s over the next best."
        )
    if not is_single:
        ties = len(firsts) - len(won)
        details.append(
            f"A win beats every other policy over {digest.replications} paired replications, at "
            "the 5% level after Holm's correction within its point."
            + (f" The best policies tie at {counted(ties, 'point')}." if ties else "")
        )
    if wins.iloc[0] == total:
        return Verdict(f"{wins.index[0]} {verb} at all {total} sweep points", details)
    shares = [f"{name} at {count}" for name, count in wins.iloc[1:3].items()]
    headline = f"{wins.index[0]} {verb} at {wins.iloc[0]} of {total} sweep points"
    return Verdict(", ".join([headline, *shares]), details)
