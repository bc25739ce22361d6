"""Hashes of everything that a result depends on: settings, input files and code."""

import ast
import hashlib
import json
import os
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from netsim.base.files import file_digest
from netsim.base.registry import python_file
from netsim.network.policy import Policy

_PACKAGE = Path(__file__).parent.parent
_SIMULATOR = (
    "base",
    "world",
    "radio",
    "network",
    "scenario/stage.py",
    "study/training.py",
    "study/metrics.py",
    "study/columns.py",
    "study/replication.py",
)
_LIBRARIES = "numpy", "scikit-learn"  # their random draws and fits differ between versions
_LEARNERS = "netsim.learning.", "netsim.policies."
_INSTALLED = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
_policy_digests: dict[type[Policy], str] = {}


@cache
def simulator_digest() -> str:
    """A hash of the code that turns a scenario into a timeline and runs it."""
    homes = [_PACKAGE / name for name in _SIMULATOR]
    files = [file for home in homes for file in (sorted(home.rglob("*.py")) or [home])]
    facts = [*map(file_digest, files), *map(version, _LIBRARIES)]
    return hashlib.sha256(" ".join(facts).encode()).hexdigest()


def _imported(file: Path) -> Iterator[Path]:
    """What a file imports of netsim's policies and learners, and of the user's own modules."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for path in base, *(base / alias.name for alias in node.names):
                yield from (path.with_name(f"{path.name}.py"), path / "__init__.py")
            continue
        elif isinstance(node, ast.ImportFrom) and node.module:
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            continue
        for name in names:
            if name.startswith(_LEARNERS):
                yield _PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py")
            elif name.partition(".")[0] != "netsim":
                home = getattr(sys.modules.get(name), "__file__", None) or ""
                if home.endswith(".py") and not home.startswith(_INSTALLED):
                    yield Path(home)


def policy_digest(policy: type[Policy]) -> str:
    """A hash of the files that define a policy class, and of the code that they rest on."""
    if policy not in _policy_digests:  # the class stays as it was loaded, whatever its file does
        _policy_digests[policy] = _read_policy_digest(policy)
    return _policy_digests[policy]


def _read_policy_digest(policy: type[Policy]) -> str:
    classes = [c for c in policy.__mro__ if c not in Policy.__mro__]
    homes = [getattr(sys.modules.get(c.__module__), "__file__", None) for c in classes]
    files = [Path(home or "") for home in dict.fromkeys(homes)]
    if not all(file.is_file() for file in files):
        return uuid.uuid4().hex  # typed at a prompt, so nothing earlier is known to match it
    for file in files:
        files += [
            one for one in dict.fromkeys(_imported(file)) if one.is_file() and one not in files
        ]
    return hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()


def files_in(value: Any) -> Iterator[Path]:
    """The data and Python files in settings as `model_dump()` gives them."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from files_in(item)
    elif isinstance(value, Path) and value.is_file():
        yield value
    elif isinstance(value, str) and (file := python_file(value)) and os.path.isfile(file):
        yield file


def content_digest(file: Path) -> str:
    """A file's hash. A large trace is read once, however many sweep points name it."""
    status = file.stat()
    if status.st_size < 1 << 20:
        return file_digest(file)
    return _remembered_digest(file, status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@cache
def _remembered_digest(file: Path, *stamp: int) -> str:
    return file_digest(file)


def _by_content(value: Any) -> Any:
    """Plain values, with each file standing as its content's hash wherever it lies."""
    if isinstance(value, dict):
        return {key: _by_content(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_by_content(item) for item in value]
    if isinstance(value, Path) and value.is_file():
        return content_digest(value)
    if isinstance(value, str) and (file := python_file(value)) and os.path.isfile(file):
        return [file_digest(file), value.rpartition(":")[2]]
    # 5 and 5.0 are one setting.
    return float(value) if type(value) is int and abs(value) < 2**53 else value


def digest(*facts: Any) -> str:
    """A hash of settings as `model_dump()` gives them."""
    text = json.dumps(_by_content(facts), sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()
