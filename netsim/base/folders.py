"""Where netsim keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """The home of compiled kernels and trained models; `NETSIM_CACHE` moves it."""
    return Path(os.environ.get("NETSIM_CACHE") or user_cache_path("netsim-v2i"))


def models_folder() -> Path:
    """The cache of trained models; `NETSIM_MODELS` moves it alone."""
    return Path(os.environ.get("NETSIM_MODELS") or cache_folder() / "models")
