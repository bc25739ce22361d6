"""Making room when a cell is run again. What was there is moved aside, and never removed."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from netsim.base.progress import in_notebook

EARLIER = "earlier"
INPUTS = "inputs"  # a study's copies of the DataFrames that it was given
_TABLES = (
    "summary", "comparisons", "runs", "weights", "latencies", "uplink_latencies", "vehicles",
    "timeseries", "training", "tuning", "decisions", "events", "records", "failures",
)  # fmt: skip
_OTHERS = "scenario.yaml", "report.html", "table.md", "table.tex", "figures"
_written: set[Path] = set()  # by this process


def holds_results(folder: Path) -> bool:
    """Whether `netsim.run` finished a study here, or moved one aside."""
    marks = "summary.parquet", "unfinished.sqlite"
    is_aside = any((folder / EARLIER / "1" / name).is_file() for name in marks)
    return is_aside or all((folder / name).is_file() for name in ("provenance.json", marks[0]))


def move_results_aside(folder: Path, *more: str) -> None:
    """Move a study's files to earlier/N. Any others, such as the user's own plots, stay."""
    aside = next(one for n in count(1) if not (one := folder / EARLIER / str(n)).exists())
    aside.mkdir(parents=True)
    if (folder / INPUTS).is_dir():  # the next study may read them
        shutil.copytree(folder / INPUTS, aside / INPUTS)
    stems = {*_TABLES, *(file.stem for file in folder.glob("*.parquet") if _is_table(file))}
    tables = [f"{stem}.{suffix}" for stem in stems for suffix in ("csv", "parquet")]
    for name in (*tables, *_OTHERS, *more, "provenance.json"):
        if (folder / name).exists():
            (folder / name).rename(aside / name)
    print(f"What {folder} held is now in {aside}", file=sys.stderr)


def _is_table(file: Path) -> bool:
    provenance = file.with_name("provenance.json")
    return provenance.is_file() and f'"{file.stem}"'.encode() in provenance.read_bytes()


@contextmanager
def making_room(path: Path | None, rerun: bool, mark: str = "") -> Iterator[None]:
    """While a file, or a folder with the file `mark`, is made again: the old one is renamed.

    That is done if this process wrote it, or in a notebook. It is undone if nothing is made.
    """
    if path is None or not rerun:
        yield
        return
    path, aside = path.resolve(), None
    is_ours = path in _written or (in_notebook() and (path / mark).is_file())
    if is_ours and path.exists() and not Path.cwd().is_relative_to(path):
        names = (path.with_name(f"{path.stem}.{EARLIER}-{n}{path.suffix}") for n in count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
    is_new = not path.exists() or (path.is_dir() and not any(path.iterdir()))
    try:
        yield
    finally:
        if aside and path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        if aside and not path.exists():
            aside.rename(path)
        elif aside:
            print(f"What {path} held is now in {aside}", file=sys.stderr)
        if is_new and path.exists():
            _written.add(path)
