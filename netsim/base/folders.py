"""Where netsim keeps what it can make again."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """The home of compiled kernels and trained models; `NETSIM_CACHE` moves it."""
    return Path(os.environ.get("NETSIM_CACHE") or user_cache_path("netsim-v2i"))


def models_folder() -> Path:
    """The cache of trained models; `NETSIM_MODELS` moves it alone."""
    return _writable(Path(os.environ.get("NETSIM_MODELS") or cache_folder() / "models").absolute())


def frames_folder() -> Path:
    """Where DataFrames that stand for files are written."""
    return _writable((cache_folder() / "frames").absolute(), "DataFrames")


@cache
def _writable(folder: Path, what: str = "Models") -> Path:
    """`folder`, or else one that lasts as long as this process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        print(f"{what} are not cached: cannot write {folder}: {error.strerror}", file=sys.stderr)
        folder = Path(tempfile.mkdtemp(prefix="netsim-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
