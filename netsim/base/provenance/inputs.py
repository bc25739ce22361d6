"""What code and files are now, to compare with what they were when something was made."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from netsim.base.files import file_digest, text_digest

# The state of each file, of each folder's listing (`folder/`), and of each `module NAME`.
Inputs = dict[str, str]
MODULE = "module "
MISSING = "missing"
UNKNOWN = "unknown"  # netsim did not see it being made
CHANGED = "changed"  # it was seen in two states
WRITTEN = "written"  # the code's own output, such as a log

# Packages that a scenario names. They are followed file by file even if installed.
plugins: set[str] = set()


def is_installed(file: str) -> bool:
    is_standard = file.startswith(os.path.dirname(os.__file__) + os.sep)
    return is_standard or "site-packages" in file or "dist-packages" in file


def environment() -> dict[str, str]:
    """The variables, but for those that loky and threadpoolctl set as they load."""
    return {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}


def is_listing(name: str) -> bool:
    return name.endswith(os.sep)


def merge(inputs: Inputs, more: Mapping[str, str]) -> None:
    for name, now in more.items():
        if (before := inputs.setdefault(name, now)) != now:
            inputs[name] = WRITTEN if WRITTEN in (before, now) else CHANGED


def state(name: str) -> str:
    """The hash of a file, a listing or a user's module, or a library's version."""
    with suppress(OSError):
        if name.startswith(MODULE):
            return _module_state(name.removeprefix(MODULE))
        if is_listing(name):
            return text_digest(sorted(set(os.listdir(name)) - {"__pycache__"}))
        if os.path.isfile(name):
            return file_digest(Path(name))
    return MISSING


def outdated(inputs: Inputs) -> list[str]:
    """Those that cannot be shown to be as they were."""
    return [name for name, then in inputs.items() if then != WRITTEN and then != state(name)]


def find_spec(name: str, path: Sequence[str] | None, after: Any = None) -> ModuleSpec | None:
    """Where `import` would find a module, by the finders that come `after` one."""
    finders = sys.meta_path[sys.meta_path.index(after) + 1 if after else 0 :]
    specs = (finder.find_spec(name, path) for finder in finders if hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


def _module_state(name: str) -> str:
    parts = name.split(".")
    path: list[str] | None = None
    for depth in range(len(parts)):  # without running its packages
        try:
            spec = find_spec(".".join(parts[: depth + 1]), path)
        except KeyError:  # a namespace package within a package that is not loaded
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [os.path.join(p, parts[depth]) for p in path or ()]
        if spec is None:
            return MISSING
        path = list(spec.submodule_search_locations or ())
    file = spec and spec.origin
    if file and is_installed(file) and parts[0] not in plugins:
        return _versions(parts[0]) or state(file)
    return state(file) if file else MISSING


@cache
def _distributions() -> Mapping[str, list[str]]:
    from importlib.metadata import packages_distributions

    return packages_distributions()


@cache
def _versions(package: str) -> str:
    """Of a library and all that it requires. Kept, since an upgrade does not reload it."""
    from importlib.metadata import PackageNotFoundError, distribution

    names, found = list(_distributions().get(package, ())), set()
    for name in names:
        with suppress(PackageNotFoundError):
            one = distribution(name)
            found.add(f"{one.name} {one.version}")
            needs = [need for need in one.requires or () if "extra" not in need.partition(";")[2]]
            names += {re.split(r"[^\w.-]", need)[0] for need in needs}.difference(names)
    return ", ".join(sorted(found))
