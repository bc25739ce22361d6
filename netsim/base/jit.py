"""Numba decorators with netsim's options, and a kernel cache addressed by content."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserWideCacheLocator
from numba.core.ccallback import CFunc
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from netsim.base.folders import cache_folder
from netsim.base.provenance.own_code import is_own, module_digest

F = TypeVar("F", bound=Callable[..., Any])

# NaN and infinity keep their meaning; only the order of operations is free.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "nsz", "arcp", "reassoc"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


class ContentLocator(UserWideCacheLocator):
    """Numba watches only a kernel's own file, so would keep stale code from those it calls."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._stamp = module_digest(function.__module__)[:20]

    @classmethod
    def from_function(cls, function: Any, file: str) -> "ContentLocator":
        return cls(function, file)  # Numba's own refuses a cache that it cannot write

    def get_cache_path(self) -> str:
        return str(cache_folder() / "kernels" / self._stamp)

    def get_source_stamp(self) -> str:
        return self._stamp


class _Storage(CompileResultCacheImpl):
    _locator_classes = (ContentLocator,)  # type: ignore[assignment]


class _Cache(FunctionCache):
    _impl_class = _Storage

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own first imports its whole compiler, which loaded code has no need of.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # the cache is unwritable, and may be damaged too
            self._save_overload(sig, data)


def _cached(compiled: Any, function: Callable[..., Any]) -> Any:
    if is_own(function.__module__):  # a user's may have any value compiled into it
        compiled._cache = _Cache(function)
    return compiled


def callback(function: Callable[..., float], inputs: int) -> Any:
    """Compile a function of floats, for kernels to call by its `address`."""
    signature = (numba.float64,) * inputs, numba.float64
    compiled = _cached(CFunc(function, signature, {}, {"error_model": "numpy"}), function)
    compiled.compile()
    return compiled


def kernel(function: F) -> F:
    """Compile an entry point that allocates nothing, and so needs no reference counting."""
    return cast(F, _cached(numba.njit(**_OPTIONS)(function), function))


def fixed_kernel(function: F) -> F:
    """A `kernel` for Python alone to call, many times, and always with the same types.

    Numba's look at the argument types costs more than a short kernel, so it is taken only once.
    """
    dispatcher: Any = kernel(function)

    def first_call(*arguments: Any) -> Any:
        call.entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return call.entry(*arguments)

    call: Any = wraps(function)(lambda *arguments: call.entry(*arguments))
    call.entry, call.dispatcher = first_call, dispatcher
    return cast(F, call)


def helper(function: F) -> F:
    """Let kernels call `function`, which allocates nothing. From Python it runs uncompiled."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """A `helper` for inner loops, where passing arrays would cost more than the work."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: `typer` returns a signature and the function that emits its code."""
    return cast(Callable[..., Any], extending.intrinsic(typer))
