"""Choosing where results go, so that earlier ones are never overwritten."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from netsim.base.errors import InputError

DEFAULT_HOME = Path("results")


def default_folders(name: str) -> Iterator[Path]:
    """results/NAME, results/NAME-2 and so on, without end."""
    stem = re.sub(r"[^\w-]+", "_", name)
    # results/reference holds what the docs show.
    first = 2 if stem == "reference" else 1
    return (DEFAULT_HOME / (f"{stem}-{n}" if n > 1 else stem) for n in count(first))


def claim_folder(out: str | Path | None, name: str = "run") -> Path:
    """An empty folder: `out`, or if that is None a new one under results/ called after `name`.

    Raises InputError if `out` holds anything or cannot be made.
    """
    folder = Path(os.path.expanduser(out or ""))
    try:
        if out is None:
            DEFAULT_HOME.mkdir(exist_ok=True)
            for folder in default_folders(name):
                with suppress(FileExistsError):
                    folder.mkdir()
                    return folder
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; choose another --out, or remove it")
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write results to {error.filename}: {reason}") from error
    return folder


def check_is_new(file: Path) -> None:
    if file.exists():
        raise InputError(f"{file} exists; choose another --out, or remove it")
