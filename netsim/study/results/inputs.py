"""The DataFrames that a study was given, stored beside its results so that it can be run again."""

import os
import shutil
from pathlib import Path
from typing import Any

from netsim.base.files import written_whole
from netsim.base.frames import FRAME_NAME
from netsim.study.results.earlier import INPUTS
from netsim.study.reuse.digests import map_leaves


def _is_frame(value: Any) -> bool:
    return isinstance(value, str) and bool(FRAME_NAME.fullmatch(os.path.basename(value)))


def with_frames_copied(scenario: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The scenario, naming copies in `folder` by relative paths, so that the folder can move."""

    def copied(value: Any) -> Any:
        if not (_is_frame(value) and os.path.isfile(value)):
            return value
        name = f"{INPUTS}/{os.path.basename(value)}"
        with written_whole(folder / name) as draft:
            shutil.copyfile(value, draft)
        return name

    return map_leaves(scenario, copied)


def with_frames_found(scenario: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A stored scenario, with its copies named in full."""
    return map_leaves(scenario, lambda v: str(folder.resolve() / v) if _is_frame(v) else v)
