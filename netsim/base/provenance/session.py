"""Classes that only this Python session has: a notebook's, a script's, or a function's own.

No file says what they are, so nothing that rests on them is reused. Workers get them by value.
"""

import dis
import inspect
import io
import pickle
import re
import sys
import uuid
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from netsim.base.provenance.inputs import UNKNOWN
from netsim.base.provenance.records import Record

# By name: those that their module's name does not lead to, and in a worker all that were sent.
held: dict[str, type] = {}


def hold(cls: type) -> str:
    """A name for a class that cannot be imported. It means nothing in any other session."""
    name = next((name for name, known in held.items() if known is cls), None)
    name = name or f"{cls.__module__}.<{uuid.uuid4().hex[:8]}>:{cls.__name__}"
    held[name] = cls
    return name


def is_session_only(module: str) -> bool:
    """Whether this, the part of a class's name before the colon, is no other process's too."""
    return module == "__main__" or module.endswith(">")


def classes_named(names: Iterable[str]) -> dict[str, type]:
    """Those of the names that stand for a class held in this Python process."""
    found = {}
    for name in sorted(names):
        home, _, attribute = name.rpartition(":")
        cls = held.get(name) or (home == "__main__" and getattr(sys.modules[home], attribute, None))
        if isinstance(cls, type):
            found[name] = cls
    return found


def packed(classes: dict[str, type]) -> bytes:
    """The classes, with the globals that they use, as they are now.

    Raises an exception if another process could not have the same.
    """
    import cloudpickle

    imported = Record()

    class Packer(cloudpickle.Pickler):
        def reducer_override(self, thing: Any) -> Any:
            reduced = super().reducer_override(thing)
            for name in _modules_needed(thing, is_by_name=reduced is NotImplemented):
                imported.note_import(name)
            return reduced

    Packer(file := io.BytesIO()).dump((classes, _named_in_annotations(classes)))
    if unknown := [name for name, now in imported.all_inputs().items() if now == UNKNOWN]:
        raise pickle.PicklingError(f"netsim did not see {unknown[0]} being made")
    if imported.is_stale():
        raise pickle.PicklingError("a module was edited after it was imported")
    return file.getvalue()


def _named_in_annotations(classes: dict[str, type]) -> dict[str, Any]:
    """The globals that annotations written as text will be looked up in `__main__` for."""
    own = [c for cls in classes.values() for c in cls.__mro__ if c.__module__ == "__main__"]
    hints = [hint for c in own for hint in inspect.get_annotations(c).values()]
    words = re.findall(r"\w+", " ".join(hint for hint in hints if isinstance(hint, str)))
    names = vars(sys.modules["__main__"])
    return {word: names[word] for word in words if word in names}


def _modules_needed(thing: Any, is_by_name: bool) -> list[str]:
    """The loaded modules that a worker would import for itself, to have `thing`."""
    if isinstance(thing, ModuleType):
        if sys.modules.get(thing.__name__, thing) is not thing:
            raise pickle.PicklingError(f"{thing.__name__} was edited after it was imported")
        return [thing.__name__]
    if isinstance(thing, CodeType):
        names = [one.argval for one in dis.get_instructions(thing) if one.opname == "IMPORT_NAME"]
        return [name for name in names if name in sys.modules]
    return [thing.__module__] if is_by_name and isinstance(thing, type | FunctionType) else []


def unpack(content: bytes) -> dict[str, type]:
    """In a worker: take up what its own parent `packed`, in place of all that came before."""
    classes, names = pickle.loads(content)
    vars(sys.modules["__main__"]).update(names)
    held.clear()
    held.update(classes)
    return dict(held)
