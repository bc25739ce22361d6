"""What each of the user's modules has opened and imported since it was loaded.

The record is the module's and not a run's, since a module may keep what it read for later runs.
"""

import hashlib
import os
import re
import sys
from functools import cache, wraps
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from importlib.util import source_from_cache
from types import CodeType, FrameType, ModuleType
from typing import Any

from netsim.base.provenance.inputs import (
    MODULE,
    UNKNOWN,
    WRITTEN,
    Inputs,
    is_installed,
    merge,
    outdated,
    state,
)
from netsim.base.provenance.own_code import LIBRARIES, PACKAGE, is_own

PRIVATE = "netsim_user_"  # begins the name of a package that stands for a user's folder
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "os.rename"})
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_NO_INPUTS = "/dev/", "/proc/", "/sys/", f"{PACKAGE}{os.sep}"
# These look at files for their own ends.
_MACHINERY = __name__, "importlib.metadata", "importlib_metadata", "linecache", "numba."
_state_when_loaded = cache(state)


class Record(SourceFileLoader):
    """A module's loader, which its code's frames lead to as `__loader__`."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, name: str = "", path: str = "") -> None:
        super().__init__(name, path)
        self.inputs: Inputs = {}
        self.imports: dict[str, Record | None] = {}
        self._globals: dict[str, Any] = {}

    def get_code(self, fullname: str) -> CodeType:
        """Never from a `.pyc`, which misses a second edit within one second."""
        _listen()
        source = self.get_data(self.path)
        name = self.path if self.name.startswith(PRIVATE) else MODULE + self.name
        self.inputs[name] = hashlib.sha256(source).hexdigest()
        self.note_import(self.name.rpartition(".")[0])
        return compile(source, self.path, "exec", dont_inherit=True)

    def note_import(self, name: str) -> None:
        """After an attempt to import a module, whether it was loaded then, earlier or never."""
        if not name or name in self.imports:
            return
        self.imports[name] = record_of(name)
        self.note_import(name.rpartition(".")[0])
        top, module = name.partition(".")[0], sys.modules.get(name)
        if top in ("pandas", "pyarrow"):
            _listen_to_parquet()
        is_covered = top in sys.stdlib_module_names or top in LIBRARIES or is_own(name)
        if self.imports[name] or is_covered or top.startswith(PRIVATE):
            return
        file, key = getattr(module, "__file__", None), MODULE + name
        if isinstance(getattr(module, "__loader__", None), ExtensionFileLoader):
            self.inputs[key] = _state_when_loaded(key)
        elif name == "__main__" or (file and not is_installed(file)):
            self.inputs[key] = UNKNOWN
        else:
            self.inputs[key] = state(key)

    def reach(self) -> list["Record"]:
        """This record, and those of the modules that it imports at any remove."""
        found = [self]
        for one in found:
            others = [*one.imports.values(), *map(record_of, list(one.imports))]  # then and now
            if "importlib" in one.imports:  # which hands out loaded modules unseen
                others += [record_of(n) for n in list(sys.modules) if not n.startswith(PRIVATE)]
            found += [other for other in dict.fromkeys(others) if other and other not in found]
        return found

    def all_inputs(self) -> Inputs:
        inputs: Inputs = {}
        for one in self.reach():
            merge(inputs, dict(one.inputs))
            now = getattr(sys.modules.get(one.name), "__dict__", {})
            if any(now.get(name) is not then for name, then in one._globals.items()):
                inputs[f"a global of module {one.name}"] = UNKNOWN
        return inputs

    def is_stale(self) -> bool:
        return bool(outdated({k: v for k, v in self.all_inputs().items() if v != UNKNOWN}))

    def watch_globals(self, module: ModuleType) -> None:
        """Remember what a module's names were once it had run, as a script may assign to them."""
        own = b" ".join(re.findall(rb"\bglobal (.*)", self.get_data(self.path)))
        changing = re.findall(r"\w+", own.decode(errors="ignore"))
        names = vars(module).items()
        self._globals = {k: value for k, value in names if k[0] != "_" and k not in changing}


def record_of(module: str) -> Record | None:
    loader = getattr(getattr(sys.modules.get(module), "__spec__", None), "loader", None)
    return loader if isinstance(loader, Record) and module != "__main__" else None


def acting(frame: FrameType | None) -> tuple[Record | None, bool]:
    """The user's module that a frame works for, if any, and whether netsim called that."""
    record, is_netsims_work = None, False
    while frame:
        home, function = frame.f_globals.get("__name__") or "", frame.f_code.co_name
        if not record and (home.startswith(_MACHINERY) or function == "_find_and_load"):
            return None, False
        if is_own(home) and function not in ("_import", "exec_module"):
            if record:
                return record, True
            is_netsims_work = True
        elif not record and isinstance(frame.f_globals.get("__loader__"), Record):
            record = frame.f_globals["__loader__"]
        frame = frame.f_back
    return None if is_netsims_work else record, False


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


@cache
def _listen_to_parquet() -> None:
    """Arrow opens files in C++, which raises no event; `pandas.read_parquet` ends up here too."""
    from pyarrow import parquet

    def announcing(begin: Any) -> Any:
        def __init__(*arguments: Any, **options: Any) -> None:
            source = arguments[1] if arguments[1:] else None
            for path in source if isinstance(source, list) else [source]:
                if isinstance(path, str | os.PathLike):
                    _announce(os.path.expanduser(path), sys._getframe(1))
            begin(*arguments, **options)

        return wraps(begin)(__init__)

    for reader in parquet.ParquetDataset, parquet.ParquetFile:
        reader.__init__ = announcing(reader.__init__)


def _announce(path: str, frame: FrameType) -> None:
    _note("open", (path, "r", os.O_RDONLY), frame)
    for folder, _, files in os.walk(path):
        _note("os.listdir", (folder,), frame)
        for file in files:
            _note("open", (os.path.join(folder, file), "r", os.O_RDONLY), frame)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and not isinstance(arguments[0], int):
        _note(event, arguments, sys._getframe().f_back)


def _note(event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
    record, is_called_by_netsim = acting(frame)
    if not record:
        return
    # A relative path stays so: from another working folder it is another file.
    name = os.path.join(os.curdir, os.fsdecode(arguments[event == "os.rename"] or ""))
    if is_installed(name) or name.startswith(_NO_INPUTS) or "\0" in name:
        return
    if event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
        if is_called_by_netsim:  # else the user is making an input
            record.inputs[name] = WRITTEN
    elif record.inputs.get(name) != WRITTEN:
        if event != "open":
            name = os.path.join(name, "")
        elif re.search(r"__pycache__.[^.]+\.[^.]+\.pyc$", name):  # a module loaded by its path
            name = source_from_cache(name)
        merge(record.inputs, {name: state(name)})
