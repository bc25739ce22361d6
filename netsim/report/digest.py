"""Stored results, arranged as every part of the report reads them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netsim.base.errors import InputError, suggest
from netsim.network.setup import BOUNDS, ORACLE
from netsim.scenario.sweeps import described
from netsim.study.metrics import ratio
from netsim.study.results import Results
from netsim.study.statistics import estimate, interval_name


class Digest:
    """`summary` gains `point` (numbered from 1), `is_bound`, and `of_oracle_pct` with its interval.

    Within each point the best policy comes first and the bounds last. Figures that show one point
    show `point`, and those that follow one swept key follow `key`. Raises InputError.
    """

    def __init__(self, results: Results, point: int = 1, key: str | None = None) -> None:
        self.results, self.keys, self.point = results, results.sweep_keys, point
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

        unranked = summary["rank"].isna() & summary["throughput_mbps"].notna()
        extra = {
            "point": numbers,
            "is_bound": summary["policy"].isin(BOUNDS) | unranked,
            **self._shares_of_oracle(),
        }
        self.summary = pd.concat([summary, pd.DataFrame(extra)], axis=1).sort_values(
            ["point", "is_bound", "throughput_mbps"], ascending=[True, True, False], kind="stable"
        )
        self.rows = self.summary[self.summary["point"] == point]
        self.replications = int(summary["replications"].max())

    def _shares_of_oracle(self) -> dict[str, np.ndarray]:
        """The ratio of mean throughputs for each row of the summary, and its interval.

        The interval is a ratio estimator's, from y − ratio × x, in which shared traffic cancels.
        """
        rows, names = self.results.summary, [*self.keys, "policy"]
        table = self.results.runs.pivot(
            index="replication", columns=names, values="throughput_mbps"
        )
        own_mbps, oracle_mbps = (
            table.reindex(columns=some.set_index(names).index).to_numpy(float)
            for some in (rows[names], rows[names].assign(policy=ORACLE))
        )
        scale_mbps = estimate(oracle_mbps).mean
        shares = ratio(rows["throughput_mbps"].to_numpy(), scale_mbps)
        widths = ratio(estimate(own_mbps - shares * oracle_mbps).ci95, scale_mbps)
        return {"of_oracle_pct": 100 * shares, "of_oracle_ci95_pct": 100 * widths}

    @property
    def policy_rows(self) -> pd.DataFrame:
        """The chosen point's rows without the bounds, unless there is nothing else."""
        policies = self.rows[~self.rows["is_bound"]]
        return policies if len(policies) else self.rows

    def named(self, point: int) -> str:
        """A point's keys and values; empty if nothing is swept."""
        return described(self.points[point - 1])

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
