"""Stored results, arranged as every part of the report reads them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netsim.base.errors import InputError, suggest
from netsim.network.setup import BOUNDS, ORACLE
from netsim.scenario.points import point_title
from netsim.scenario.ranking import UPLINK_PREFIX, goal_of
from netsim.scenario.schema import POINT_NAME
from netsim.study.analysis.pooling import Pool, pooled_ratio
from netsim.study.analysis.statistics import estimate, interval_name
from netsim.study.analysis.summary import pooled_metrics
from netsim.study.results.tables import Results


class ReportData:
    """`summary` gains `point` (numbered from 1) and `is_bound`, and always has `of_oracle_pct`.

    It also gains the `score` that each point is ranked on, with `score_ci95`, and as `merit`,
    which is better when higher.

    Within each point the best policy comes first and the bounds last. Figures that show one point
    show `point`, and those that follow one swept key follow `key`. Raises InputError.
    """

    def __init__(self, results: Results, point: int = 1, key: str | None = None) -> None:
        self.results, self.keys, self.point = results, results.sweep_keys, point
        # The columns that tell people which point a row is of.
        self.shown_keys = [POINT_NAME] if POINT_NAME in self.keys else self.keys
        summary = results.summary
        self.labels: list[str] = summary["policy"].unique().tolist()
        self.metrics = [name for name in summary.columns if interval_name(name) in summary]
        self.points: list[dict[Any, Any]] = [{}]
        numbers = np.ones(len(summary), int)
        if self.keys:
            numbers += summary.groupby(self.keys, sort=False).ngroup().to_numpy()
            self.points = summary[self.keys].drop_duplicates().to_dict("records")
        if not 1 <= point <= len(self.points):
            raise InputError(f"there is no sweep point {point}; the last is {len(self.points)}")
        if key is not None and key not in self.keys:
            raise InputError(f"'{key}' was not swept. {suggest(key, self.keys)}")
        self.key = key or max(self.keys, key=lambda k: summary[k].nunique(), default=None)

        ranking = results.scenario.get("ranking", {})
        names = list(summary.get("ranked_on", ["throughput_mbps"] * len(summary)))
        self.ranked_on, self.target = names[numbers.tolist().index(point)], ranking.get("target")
        self.sign = 1 if goal_of(self.ranked_on, ranking.get("goal")) == "max" else -1
        scores, widths = np.full((2, len(summary)), np.nan)
        for name in set(names) & set(self.metrics):
            own = np.equal(names, name)
            scores[own], widths[own] = summary[name][own], summary[interval_name(name)][own]
        unranked = summary["rank"].isna() & ~np.isnan(scores)
        extra = {
            "score": scores,
            "score_ci95": widths,
            "merit": self.sign * scores,
            "point": numbers,
            "is_bound": summary["policy"].isin(BOUNDS) | unranked,
            **self._shares_of_oracle(numbers),
        }
        self.summary = pd.concat([summary, pd.DataFrame(extra)], axis=1).sort_values(
            ["point", "is_bound", "merit"], ascending=[True, True, False], kind="stable"
        )
        self.rows = self.summary[self.summary["point"] == point]
        # The directions that carry data at the chosen point, as the prefixes of their columns.
        rates = {one: self.rows.get(f"{one}throughput_mbps") for one in ("", UPLINK_PREFIX)}
        self.prefixes = [k for k, r in rates.items() if r is not None and r.notna().any()] or [""]
        is_up = self.ranked_on.startswith(UPLINK_PREFIX)
        self.prefix = UPLINK_PREFIX if is_up else self.prefixes[0]  # the one that leads
        self.replications = int(summary["replications"].max())  # of those that served anybody
        # The points whose replications all share one sample of recorded traffic.
        is_one_batch = self.summary.get("batches", np.nan * numbers) == 1
        self.one_batch_points = set(self.summary["point"][is_one_batch])

    @property
    def is_pooled(self) -> bool:
        """False for results of format 1, whose summary gives each replication the same weight."""
        return "weights" in self.results.tables

    def pool(self, point: int) -> Pool:
        """One point's runs, weighted as its summary's throughput was."""
        runs = self.at(self.results.runs, point)
        return Pool(runs if self.is_pooled else runs.assign(served_s=runs["served_s"] > 0))

    def scores(self, point: int) -> np.ndarray:
        """The samples of the ranking's metric, as [sample, label] in the order of `pool`."""
        if self.ranked_on == "throughput_mbps":
            return self.pool(point).ratio(self.ranked_on).samples
        names = "runs", "weights", "vehicles", "latencies", "uplink_latencies"
        stored = self.results.tables
        tables = {
            k: self.at(stored[k], point).drop(columns=self.keys) for k in names if k in stored
        }
        pool = Pool(tables["runs"], tables["weights"])
        return pooled_metrics(tables, pool)[self.ranked_on].samples

    def _shares_of_oracle(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """`of_oracle_pct` and its interval, for a summary that lacks them."""
        if "of_oracle_pct" in self.results.summary:
            return {}
        found = np.full((2, len(points)), np.nan)
        for point in range(1, len(self.points) + 1) if ORACLE in self.labels else ():
            runs = self.at(self.results.runs, point)
            rates = runs.pivot(index="replication", columns="policy", values="throughput_mbps")
            own, oracle = (rates[k].fillna(0).to_numpy() for k in (self.labels, [ORACLE]))
            shares = pooled_ratio(100 * own, np.broadcast_to(oracle, own.shape))
            found[:, points == point] = shares.value, estimate(shares.samples).ci95
        return {"of_oracle_pct": found[0], "of_oracle_ci95_pct": found[1]}

    @property
    def policy_rows(self) -> pd.DataFrame:
        """The chosen point's rows without the bounds, unless there is nothing else."""
        policies = self.rows[~self.rows["is_bound"]]
        return policies if len(policies) else self.rows

    def point_name(self, point: int) -> str:
        """A point's name, or its keys and values; empty if nothing is swept."""
        return point_title(self.points[point - 1])

    def at(self, table: pd.DataFrame, point: int | None = None) -> pd.DataFrame:
        """A table's rows at one point, by default the chosen one."""
        for key, value in self.points[(point or self.point) - 1].items():
            table = table[table[key] == value]
        return table

    def pieces(self, name: str, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        """A long table's rows at the chosen point, piece by piece; none if it was not recorded."""
        if name in self.results.tables:
            for piece in self.results.tables.pieces(name, ["policy", *self.keys, *columns]):
                if len(rows := self.at(piece)):
                    yield rows
