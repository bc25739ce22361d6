"""Values that a scenario holds now and sets later: a sweep's, and training's overrides."""

import os
from typing import Any

from pydantic import ValidationInfo

from netsim.base.registry import anchored
from netsim.base.settings import scenario_folder


def with_files_anchored(value: Any, info: ValidationInfo) -> Any:
    """Values that are set later, with the names of files among them made absolute now."""
    if isinstance(value, dict):
        return {key: with_files_anchored(item, info) for key, item in value.items()}
    if isinstance(value, list):
        return [with_files_anchored(item, info) for item in value]
    if not isinstance(value, str):
        return value
    file = scenario_folder(info) / os.path.expanduser(value)
    is_file = file.suffix and os.path.isfile(file)
    return str(file.resolve()) if is_file else anchored(value, scenario_folder(info))
