"""A study's tables, in memory or on disk."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from netsim.base.errors import InputError, suggest
from netsim.base.files import written_whole
from netsim.io.csv_out import write_csv
from netsim.scenario import yaml_tree
from netsim.study.results.earlier import EARLIER
from netsim.study.results.inputs import with_frames_copied, with_frames_found

# Format 1 has no `weights`: its summary is the plain mean of its runs.
FORMAT_VERSION = 2
UNFINISHED = "unfinished.sqlite"
REPLAY = "replay_"  # how the names of its tables begin
_PIECE_ROWS = 1 << 15


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


class Tables(Mapping[str, pd.DataFrame]):
    """Frames by name, each read when first asked for."""

    def __init__(self, sources: Mapping[str, Path | pa.Table]) -> None:
        self._sources, self._frames = dict(sources), dict[str, pd.DataFrame]()
        self._stamps = {k: _stamp(file) for k, file in sources.items() if isinstance(file, Path)}

    def _source(self, name: str) -> Path | pa.Table:
        """A table, wherever it lies now: a later study may have taken the folder."""
        source = self._sources[name]
        if not isinstance(source, Path):
            return source
        for file in chain([source], source.parent.glob(f"{EARLIER}/*/{source.name}")):
            if file.is_file() and _stamp(file) == self._stamps[name]:
                return file
        raise InputError(f"{source} changed after these results were opened; load them again")

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            source = self._source(name)
            table = pq.ParquetFile(source).read() if isinstance(source, Path) else source
            self._frames[name] = table.to_pandas()
        return self._frames[name]

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def pieces(self, name: str, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """A long table in pieces, so that it need not fit in memory."""
        source = self._source(name)
        if isinstance(source, Path):
            batches = _row_groups(source, columns)
        else:
            batches = source.select(columns or source.column_names).to_batches(_PIECE_ROWS)
        return (batch.to_pandas(use_threads=False) for batch in batches)


@dataclass(frozen=True, repr=False)
class Results:
    """Each table is also an attribute: `results.summary`, `results.vehicles` and so on."""

    tables: Tables
    scenario: dict[str, Any]  # every key, defaults included
    provenance: dict[str, Any]
    folder: Path | None = None

    @property
    def sweep_keys(self) -> list[str]:
        """The swept dotted keys, which are columns of the tables."""
        return list(self.provenance["sweep_keys"])

    @property
    def baseline(self) -> str:
        """The label that `comparisons` are made against."""
        return str(self.provenance["baseline"])

    @property
    def notices(self) -> list[str]:
        """What netsim assumed about the inputs, or found odd in them."""
        return list(self.provenance.get("notices", []))

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"these results have no table '{name}'. {suggest(name, tables)}")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        place = f" in {self.folder}" if self.folder else ""
        notices = "".join(f"\nNotice: {notice}" for notice in self.notices)
        return f"<Results{place}: {', '.join(self.tables)}>{notices}"

    def _repr_html_(self) -> str:
        """For a notebook. The report lies in a higher layer, and is loaded only now."""
        return str(import_module("netsim.report.display").Report(self).html(brief=True))


def write_table(folder: Path, name: str, pieces: Iterable[pa.Table]) -> None:
    """Store pieces that share one schema as NAME.parquet."""
    file = folder / f"{name}.parquet"
    groups = _regrouped(pieces)
    first = next(groups)
    with written_whole(file) as draft, pq.ParquetWriter(draft, first.schema) as writer:
        writer.write_table(first, _PIECE_ROWS)
        for group in groups:
            writer.write_table(group, _PIECE_ROWS)


def write_csv_copies(folder: Path, names: Iterable[str]) -> None:
    """Give stored tables their NAME.csv, but for those that only the replay reads."""
    for name in names:
        if not name.startswith(REPLAY):
            write_csv(folder / f"{name}.csv", _row_groups(folder / f"{name}.parquet"))


def _row_groups(file: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(file) as stored:
        for number in range(stored.num_row_groups):
            yield stored.read_row_group(number, columns, use_threads=False)


def _regrouped(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small pieces joined, since Parquet pays for each."""
    held: list[pa.Table] = []
    rows = 0
    for piece in pieces:
        if rows + len(piece) > _PIECE_ROWS and held:
            yield pa.concat_tables(held)
            held, rows = [], 0
        held.append(piece.combine_chunks())
        rows += len(piece)
    yield pa.concat_tables(held)


def write_metadata(folder: Path, scenario: dict[str, Any], provenance: dict[str, Any]) -> None:
    """Store what was run. The provenance comes last, and marks the tables as whole."""
    with written_whole(folder / "scenario.yaml") as draft:
        yaml_tree.write(draft, with_frames_copied(scenario, folder))
    with written_whole(folder / "provenance.json") as draft:
        draft.write_text(json.dumps(provenance, indent=2) + "\n", encoding="utf-8")


def load_results(folder: str | Path) -> Results:
    """Open what a run stored. Raises InputError."""
    folder = Path(os.path.expanduser(folder))
    if not (folder / "provenance.json").is_file():
        if (folder / UNFINISHED).is_file():
            raise InputError(f"the study in {folder} is unfinished; run its command again")
        raise InputError(f"{folder} holds no netsim results")
    try:
        provenance = json.loads((folder / "provenance.json").read_bytes())
        if (version := provenance["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{folder} has results of format {version}; upgrade netsim")
        files = {name: (folder / f"{name}.parquet").absolute() for name in provenance["tables"]}
        for file in files.values():
            pq.read_schema(file)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"the results in {folder} are damaged: {error}") from error
    scenario = with_frames_found(yaml_tree.read(folder / "scenario.yaml")[0], folder)
    return Results(Tables(files), scenario, provenance, folder)
