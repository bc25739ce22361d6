"""One replay from what one or several simulations of a run recorded, each of its own policies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

MOST_PATTERNS = 200
_BY_FRAME = "links", "poses", "rays", "events"


def replay_tables(
    parts: Sequence[dict[str, pd.DataFrame]], labels: list[str], most_rows: int
) -> dict[str, pd.DataFrame]:
    """The `replay_*` tables that have rows. They end with the frame that makes `most_rows`."""
    if not parts[0]:
        return {}
    tables = dict(parts[0])  # the scene is the same in all
    if len(parts) > 1:
        tables |= _united(parts, labels)
    frames = min(len(part["frames"]) for part in parts)
    numbers = np.concatenate([tables[n]["frame"].to_numpy(int) for n in _BY_FRAME if n in tables])
    frames = min(frames, 1 + int(np.bincount(numbers).cumsum().searchsorted(most_rows)))
    tables |= {name: t[t["frame"] < frames] for name, t in tables.items() if name in _BY_FRAME}
    tables["frames"], tables["events"] = (
        tables["frames"][:frames],
        tables["events"].drop(columns="frame"),
    )
    bodies, links, patterns = tables["bodies"], tables["links"], tables["patterns"]
    if not len(links):
        return {}
    tables["bodies"] = bodies[bodies["vehicle"].isin(tables["poses"]["vehicle"])]
    if len(patterns):
        used = pd.concat([links["beam"], links["best_beam"]])
        commonest = used[used >= 0].value_counts().index[:MOST_PATTERNS]
        tables["patterns"] = patterns[patterns["beam"].isin(commonest)]
    return {f"replay_{n}": t.reset_index(drop=True) for n, t in tables.items() if len(t)}


def _united(parts: Sequence[dict[str, pd.DataFrame]], labels: list[str]) -> dict[str, pd.DataFrame]:
    """The tables that depend on the policies, in the order that one simulation gives."""
    tables = {}
    for name, keys, order in (
        ("links", [], ["frame", "policy"]),
        ("events", [], ["frame", "policy"]),
        ("rays", ["frame", "rsu", "vehicle"], ["frame", "rsu", "vehicle"]),
        ("patterns", ["beam"], ["beam"]),
    ):
        if not (filled := [part[name] for part in parts if len(part.get(name, ()))]):
            continue
        table = pd.concat(filled, ignore_index=True)
        if keys:  # several may have the same link or beam
            sources = pd.Series(np.repeat(range(len(filled)), list(map(len, filled))))
            table = table[sources == sources.groupby([table[key] for key in keys]).transform("min")]
        ranks = [
            pd.Index(labels).get_indexer(table[k]) if k == "policy" else table[k] for k in order
        ]
        tables[name] = table.iloc[np.lexsort(ranks[::-1])]
    return tables
