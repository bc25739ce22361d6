"""Numba decorators with netsim's options, and a kernel cache addressed by content."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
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


def _is_interpreted(function: Callable[..., Any]) -> bool:
    """With NETSIM_INTERPRET=1 the network's kernels run as Python, for a debugger."""
    return bool(os.environ.get("NETSIM_INTERPRET")) and "netsim.network" in function.__module__


def _with_attributes(value: Any) -> Any:
    """Arrays of records whose fields read as attributes, as they do in compiled code."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(_with_attributes, value))
    return value.view(np.recarray) if isinstance(value, np.ndarray) and value.dtype.names else value


def kernel(function: F, nogil: bool = False) -> F:
    """Compile an entry point that allocates nothing, and so needs no reference counting."""
    if _is_interpreted(function):
        return cast(F, wraps(function)(lambda *given: function(*map(_with_attributes, given))))
    return cast(F, _cached(numba.njit(nogil=nogil, **_OPTIONS)(function), function))


def long_kernel(function: F) -> F:
    """A `kernel` that lets other threads run meanwhile. A short one would wait to get back in."""
    return kernel(function, nogil=True)


def fixed_kernel(function: F) -> F:
    """A `kernel` for Python alone to call, many times, and always with the same types.

    Numba's look at the argument types costs more than a short kernel, so it is taken only once.
    """
    dispatcher: Any = kernel(function)
    if _is_interpreted(function):
        return dispatcher

    def first_call(*arguments: Any) -> Any:
        aim(call, dispatcher.compile(tuple(map(numba.typeof, arguments))))
        return call(*arguments)

    call: Any = wraps(function)(partial(first_call))  # unlike a lambda, it costs no Python frame
    call.dispatcher = dispatcher
    return cast(F, call)


def aim(call: Any, entry: Callable[..., Any]) -> None:
    """Have a `fixed_kernel` call `entry` from now on."""
    call.__setstate__((entry, (), None, vars(call)))


def helper(function: F) -> F:
    """Let kernels call `function`, which allocates nothing. From Python it runs uncompiled."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """A `helper` for inner loops, where passing arrays would cost more than the work."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: `typer` returns a signature and the function that emits its code."""
    return cast(Callable[..., Any], extending.intrinsic(typer))


@intrinsic
def _call(_: Any, address: Any, inputs: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * len(inputs))
        values = [builder.extract_value(args[1], index) for index in range(len(inputs))]
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return numba.float64(numba.int64, numba.types.UniTuple(numba.float64, len(inputs))), build


@kernel
def call_address(address: int, inputs: tuple[float, ...]) -> float:
    """Call a `callback`. Passing the function itself to a kernel would defeat the cache."""
    return _call(address, inputs)
