"""Loading users' modules with a `Record` each, and again once what they rest on has changed."""

import builtins
import os
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakSet

from netsim.base.files import text_digest
from netsim.base.provenance import own_code, session
from netsim.base.provenance.inputs import (
    MISSING,
    MODULE,
    UNKNOWN,
    Inputs,
    find_spec,
    is_installed,
    merge,
    plugins,
)
from netsim.base.provenance.own_code import is_own
from netsim.base.provenance.records import PRIVATE, Record, acting, record_of

# Under the name and role of each class that was asked for, a record that imports its module.
_asked: dict[tuple[str, str], Record] = {}
# The classes of users' modules, those of earlier loads included.
_top_level = WeakSet[type]()


def install() -> None:
    """Start following imports. A module that is loaded already stays unknown."""
    # After the finders of built-in modules, and any that a tool has put first.
    frozen = next(n for n, one in enumerate(sys.meta_path) if "FrozenImporter" in repr(one))
    sys.meta_path.insert(frozen + 1, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec, top = find_spec(name, path, after=self), name.partition(".")[0]
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            if is_own(name):
                own_code.check_unchanged(spec.origin)
            elif top in plugins or top.startswith(PRIVATE) or not is_installed(spec.origin):
                spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(Record):
    def exec_module(self, module: ModuleType) -> None:
        # No hook tells of importing a module that is already loaded, so this one gets its own
        # `__import__`. Other modules keep Python's.
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        super().exec_module(module)
        self.watch_globals(module)
        _top_level.update(
            one
            for name, one in vars(module).items()
            if isinstance(one, type) and (one.__module__, one.__qualname__) == (self.name, name)
        )

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        home = _sibling_package(self, name) if self.name.startswith(PRIVATE) and not level else ""
        full = home + resolve_name("." * level + name, (globals or {}).get("__package__"))
        names = [full, *(f"{full}.{member}" for member in fromlist or ())]
        is_new = not self.imports.keys() >= set(names)
        if is_new and acting(sys._getframe(1))[1]:
            _forget_stale(names)
        try:
            module = builtins.__import__(home + name, globals, locals, fromlist, level)
            return sys.modules[home + name.partition(".")[0]] if home and not fromlist else module
        finally:
            for one in names if is_new else ():
                if one == full or one in sys.modules:
                    self.note_import(one)
                else:  # a member that is no module
                    self.imports.setdefault(one, None)


def _sibling_package(record: Record, name: str) -> str:
    """What to put before `name` if it lies beside a `file.py:Class`. Each folder has its own."""
    package, top = record.name.partition(".")[0], name.partition(".")[0]
    if top in sys.stdlib_module_names or is_own(top):
        return ""
    stem = os.path.join(sys.modules[package].__path__[0], top)
    files = f"{stem}.py", os.path.join(stem, "__init__.py")
    if any(map(os.path.isfile, files)):
        return f"{package}."
    merge(record.inputs, dict.fromkeys(files, MISSING))
    return ""


def _forget_stale(names: Sequence[str]) -> None:
    """Have the next import load these modules anew, and those they import, if they are stale."""
    if names[0] not in sys.modules:
        invalidate_caches()  # its file may be new
        names = [names[0].rpartition(".")[0]]
    stale = [record for record in map(record_of, names) if record and record.is_stale()]
    for old in [one for record in stale for one in record.reach() if one.is_stale()]:
        if record_of(old.name) is old:
            package, _, member = old.name.rpartition(".")
            getattr(sys.modules.get(package), "__dict__", {}).pop(member, None)
            for name in [n for n in list(sys.modules) if f"{n}.".startswith(f"{old.name}.")]:
                del sys.modules[name]


def load(home: str | Path, asked_as: tuple[str, str]) -> ModuleType:
    """A module by its name or its file, as that is now. `asked_as` is a class's name and role."""
    name = str(home)
    if isinstance(home, Path):
        package = PRIVATE + text_digest(str(home.parent))[:16]
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(home.parent)]
        name = f"{package}.{home.stem.replace('.', '-')}"
    elif is_own(name):
        return import_module(name)
    plugins.add(name.partition(".")[0])
    _forget_stale([name])
    if isinstance(home, Path) and name not in sys.modules:
        loader = _Loader(name, str(home))
        spec: Any = spec_from_file_location(name, home, loader=loader)
        sys.modules[name] = module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    module = import_module(name)
    _asked[asked_as] = Record()
    _asked[asked_as].note_import(name)
    return module


def class_name(cls: type) -> str:
    """The name by which `load`, or else only this Python process, finds a class."""
    module = sys.modules.get(cls.__module__)
    if cls not in _top_level and getattr(module, cls.__name__, None) is not cls:
        return session.hold(cls)
    is_in_file = cls.__module__.startswith(PRIVATE)
    return f"{getattr(module, '__file__', '') if is_in_file else cls.__module__}:{cls.__name__}"


def inputs_of(names: Iterable[str]) -> Inputs:
    """All that users' classes of these names have loaded and opened in this process."""
    wanted, inputs = set(names), Inputs()
    for (name, _), record in list(_asked.items()):
        if name in wanted:
            merge(inputs, record.all_inputs())
    return inputs | {MODULE + k.rpartition(":")[0]: UNKNOWN for k in wanted & session.held.keys()}
