"""Finished runs, kept until their study ends.

SQLite makes each run's storing atomic, and its lock, which keeps two commands from sharing a
folder, ends with the process however that ends.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa

from netsim.base.errors import InputError
from netsim.base.provenance.inputs import Inputs, outdated
from netsim.io.csv_out import arrow_table
from netsim.study.recording.columns import PlainTables
from netsim.study.replication import Run
from netsim.study.results.earlier import holds_results, move_results_aside
from netsim.study.results.folders import DEFAULT_HOME, claim_folder, default_folders
from netsim.study.results.tables import UNFINISHED

_PIECE_ROWS = 1 << 16
_SCHEMA = """
CREATE TABLE IF NOT EXISTS study (identity TEXT);
CREATE TABLE IF NOT EXISTS inputs (name TEXT PRIMARY KEY, state TEXT);
CREATE TABLE IF NOT EXISTS pieces (
    name TEXT, point INTEGER, replication INTEGER, first_row INTEGER, content BLOB,
    PRIMARY KEY (name, point, replication, first_row)
);
"""

# A hash of each thing that results depend on, under the words that name it in a refusal.
Identity = Mapping[str, str]


class _OtherStudy(InputError):
    """A folder holds runs that this study cannot take up."""


class Store:
    """The tables of each finished run: in `folder`, or in memory if that is None."""

    def __init__(self, folder: Path | None, identity: Identity) -> None:
        """Raises InputError if the folder is in use, or holds runs of another study."""
        self.folder = folder
        place = folder / UNFINISHED if folder else ":memory:"
        # An executor's threads use it, one at a time.
        self._db = sqlite3.connect(place, timeout=0, check_same_thread=False)
        try:
            self._db.executescript(f"PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; {_SCHEMA}")
            with self._db:
                self._check_resumable(identity)
        except (InputError, sqlite3.Error) as error:
            self.close()
            reason = getattr(error, "sqlite_errorcode", None)
            if reason == sqlite3.SQLITE_BUSY:
                raise InputError(f"another netsim is writing to {folder}") from None
            if reason in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise InputError(
                    f"{folder}/{UNFINISHED} is damaged; choose another --out"
                ) from None
            raise

    def _check_resumable(self, identity: Identity) -> None:
        stored = self._db.execute("SELECT identity FROM study").fetchone()
        earlier = json.loads(stored[0]) if stored else {}
        changes = [what for what in identity if earlier.get(what) != identity[what]]
        if not self.finished():
            self._db.execute("DELETE FROM inputs")
        self.inputs: Inputs = dict(self._db.execute("SELECT name, state FROM inputs"))
        changes += outdated(self.inputs)
        if changes and self.finished():
            raise _OtherStudy(
                f"{self.folder} holds an unfinished study, and {changes[0]} has changed since; "
                "undo that to resume it, or choose another --out"
            )
        self._db.execute("DELETE FROM study")
        self._db.execute("INSERT INTO study VALUES (?)", [json.dumps(identity)])

    def finished(self) -> set[Run]:
        found = self._db.execute("SELECT point, replication FROM pieces WHERE name = 'runs'")
        return {Run(*row) for row in found}

    def add_inputs(self, inputs: Inputs) -> None:
        """Record what the runs have used. It is committed with the next run."""
        added = inputs.items() - self.inputs.items()
        self._db.executemany("INSERT OR REPLACE INTO inputs VALUES (?, ?)", added)
        self.inputs |= inputs

    def add(self, run: Run, tables: PlainTables) -> None:
        """Keep all of a run's tables, or none."""
        with self._db:
            for name, plain in tables.items():
                table = arrow_table(pd.DataFrame(plain))
                for first in range(0, len(table) or 1, _PIECE_ROWS):
                    row = name, *run, first, _packed(table.slice(first, _PIECE_ROWS))
                    self._db.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?)", row)

    def names(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT DISTINCT name FROM pieces ORDER BY 1")]

    def pieces(
        self, name: str, point: int | None = None
    ) -> Iterator[tuple[Run, pa.RecordBatchStreamReader]]:
        """A table's pieces at one point or all, in the order of their runs."""
        points = (0, 1 << 31) if point is None else (point, point)
        query = (
            "SELECT point, replication, content FROM pieces "
            "WHERE name = ? AND point BETWEEN ? AND ? ORDER BY 1, 2, first_row"
        )
        options = pa.ipc.IpcReadOptions(use_threads=False)
        for *run, content in self._db.execute(query, [name, *points]):
            yield Run(*run), pa.ipc.open_stream(content, options=options)

    def close(self) -> None:
        self._db.close()

    def discard(self) -> None:
        """Remove the store, which marks the folder as finished."""
        self.close()
        if self.folder:
            (self.folder / UNFINISHED).unlink()


def _packed(table: pa.Table) -> memoryview:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue())


def _resumable(name: str, identity: Identity) -> Store | None:
    """The store of an unfinished study with this identity among the default folders."""
    first = next(default_folders(name))
    names = first.name, f"{first.name}-[0-9]*"
    for file in sorted(f for name in names for f in first.parent.glob(f"{name}/{UNFINISHED}")):
        with suppress(InputError):
            return Store(file.parent, identity)
    return None


def _store_in_used(out: Path, identity: Identity, gives_up_unfinished: bool) -> Store:
    try:
        store = Store(out, identity)  # which locks the folder
    except _OtherStudy:
        if not gives_up_unfinished:
            raise
        move_results_aside(out, UNFINISHED)
        store = Store(out, identity)
    if not store.finished() and (out / "provenance.json").exists():
        move_results_aside(out)
    return store


@contextmanager
def open_store(
    out: Path | None,
    identity: Identity,
    name: str | None = None,
    *,
    rerun: bool = False,
    gives_up_unfinished: bool = False,
) -> Iterator[Store]:
    """The store in `out`; else, given a `name`, one under results/; else one in memory.

    The options allow finished results, and another study's unfinished ones, to be moved aside.
    """
    place = out or DEFAULT_HOME
    was_there = out is not None and out.exists()
    try:
        if out is None and name is None:
            store = Store(None, identity)
        elif out is not None and ((out / UNFINISHED).is_file() or (rerun and holds_results(out))):
            store = _store_in_used(out, identity, gives_up_unfinished)
        else:
            earlier = _resumable(name, identity) if out is None and name else None
            store = earlier or Store(claim_folder(out, name or ""), identity)
        place = store.folder or place
        with closing(store):
            for draft in store.folder.glob(".*.draft") if store.folder else ():
                draft.unlink()
            try:
                yield store
            except BaseException:
                if store.folder and not store.finished():  # nothing to resume, so leave no trace
                    store.discard()
                    if not was_there:
                        store.folder.rmdir()
                raise
    except sqlite3.OperationalError as error:
        reason = f"cannot write {place / UNFINISHED}: {error}"
        raise OSError(f"{reason}; the same command resumes") from error
