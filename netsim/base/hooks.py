"""Finds the misspelt hooks of users' classes, which would otherwise never be called."""

import inspect
import sys
from collections.abc import Iterator
from difflib import SequenceMatcher
from types import CodeType
from typing import Any

_NEAR = 0.75


def _methods(owner: Any) -> dict[str, Any]:
    """The functions that a class or a module defines, also behind descriptors and decorators."""
    found = {}
    for name, value in vars(owner).items():
        if isinstance(value, property):
            value = value.fget
        if isinstance(value, staticmethod | classmethod):
            value = value.__func__
        if inspect.isfunction(value):
            found[name] = inspect.unwrap(value)
    return found


def _names(code: CodeType) -> Iterator[Any]:
    yield from code.co_names
    for constant in code.co_consts:
        yield from _names(constant) if isinstance(constant, CodeType) else [constant]


def _is_used(name: str, owners: list[type]) -> bool:
    """Whether any function of these classes, or of their modules, mentions `name`."""
    modules = [sys.modules[c.__module__] for c in owners if c.__module__ in sys.modules]
    beside = [c for m in modules for c in vars(m).values() if inspect.isclass(c)]
    beside = [c for c in beside if sys.modules.get(c.__module__) in modules]
    functions = [f for owner in (*owners, *modules, *beside) for f in _methods(owner).values()]
    return any(name in _names(f.__code__) for f in functions if inspect.isfunction(f))


def _likeness(name: str, hook: str) -> float:
    name, hook = (word.lower().replace("_", "") for word in (name, hook))
    return 1.0 if sorted(name) == sorted(hook) else SequenceMatcher(None, name, hook).ratio()


def check_hooks(cls: type, base: type) -> None:
    """Raise ValueError if a method is nearly named as a hook and nothing calls it, or one lacks."""
    family = [c for c in cls.__mro__ if issubclass(c, base)]
    own = [c for c in family if not c.__module__.startswith("netsim.")]
    bases = [c for c in family if c not in own] if own else []
    hooks = sorted({name for c in bases for name in _methods(c) if name[0] != "_"})
    for owner in own if hooks else ():
        for name in _methods(owner):
            likeness, hook = max((_likeness(name, hook), hook) for hook in hooks)
            is_near = likeness >= _NEAR and name[0] != "_" and hook not in vars(owner)
            if is_near and name not in hooks and not _is_used(name, own):
                raise ValueError(
                    f"nothing calls {owner.__name__}.{name}. Did you mean '{hook}'? "
                    "If it is a helper, begin its name with an underscore"
                )
    if lacking := getattr(cls, "__abstractmethods__", None):
        raise ValueError(f"{cls.__name__} must define `{min(lacking)}`")
