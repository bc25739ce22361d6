"""Hashes of netsim's own source, as it was when this process imported netsim."""

import re
import sys
from functools import cache
from pathlib import Path

from netsim.base.errors import InputError
from netsim.base.files import file_digest, text_digest

PACKAGE = Path(__file__).parents[2]
# By module name. Their draws, fits and order of events differ between versions.
LIBRARIES = {name: name for name in ("numba", "numpy", "scipy", "simpy")}
LIBRARIES["sklearn"] = "scikit-learn"
_ONLY_SHOWING = str(PACKAGE / "cli"), str(PACKAGE / "report")
_SOURCES = {
    file: file_digest(Path(file))
    for file in sorted(map(str, PACKAGE.rglob("[!.]*.py")))
    if not file.startswith(_ONLY_SHOWING)
}
_IMPORT = re.compile(r"^from (netsim[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def is_own(module: str) -> bool:
    return module.partition(".")[0] == "netsim"


def check_unchanged(file: str) -> None:
    """Refuse to load an edited file beside the older ones that this process holds."""
    if file in _SOURCES and file_digest(Path(file)) != _SOURCES[file]:
        raise InputError(f"{file} changed after netsim was imported; start Python again")


@cache
def simulator_digest() -> str:
    """A hash of all of netsim that can bear on results, and of the libraries that do."""
    from importlib.metadata import version

    return text_digest([*_SOURCES.values(), *map(version, LIBRARIES.values())])


@cache
def _imported(module: str) -> list[str]:
    """Those of netsim's modules that one of them imports as it is loaded."""
    source = Path(sys.modules[module].__file__ or "").read_text(encoding="utf-8")
    names = {
        name
        for home, members in _IMPORT.findall(source)
        for name in (home, *(f"{home}.{member}" for member in re.findall(r"\w+", members)))
    }
    return sorted(names & sys.modules.keys())


@cache
def module_digest(name: str) -> str:
    """A hash of one of netsim's modules, and of those that it imports at any remove."""
    names = [name]
    for one in names:
        names += [other for other in _imported(one) if other not in names]
    files = [sys.modules[one].__file__ or "" for one in names]
    return text_digest([names, [_SOURCES.get(file) or file_digest(Path(file)) for file in files]])
