"""How Numba's kernels are compiled and cached."""

import hashlib
import inspect
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

# The kernels allocate nothing, so reference counting (_nrt) can go: it costs more than a small pivot.
# Sums may be reordered, which lets them vectorise; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function that other kernels call. No call remains: passing a record costs more than a pivot."""
    return cast(Function, numba.njit(**dict[str, Any](_OPTIONS, no_cpython_wrapper=True, forceinline=True))(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Paste a large function into its callers uncompiled. Numba optimises a kernel again for every level above it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and cache it with every kernel under it."""
    return cached(function)


def cached[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a function by itself, and keep the result on the disk."""
    # Numba's cache watches only the file of the cached function. The name makes it follow the whole folder.
    function.__qualname__ += "_" + _digest_of_kernels(Path(inspect.getfile(function)).parent)
    dispatcher: Any = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # Numba finds no folder that it can write to
        dispatcher._cache = _OptionalCache(function)
    return cast(Function, dispatcher)


class _OptionalCache(FunctionCache):
    """What `cache=True` gives, except that a full disk or another user's file costs only time."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


@cache
def _digest_of_kernels(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    compiled = [
        source for source in sources if re.search(rb"(?m)^@(entry_point|inlined|intrinsic|kernel|linked)", source)
    ]
    return hashlib.sha256(b"".join(compiled) + Path(__file__).read_bytes()).hexdigest()[:12]


class _CompilationNotice(event.Listener):
    def __init__(self) -> None:
        self.given = False

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if self.given or not dispatcher.py_func.__module__.startswith("jccopt."):
            return
        self.given = True
        if isinstance(dispatcher._cache, _OptionalCache):
            notice = "Compiling a numerical kernel; this happens once, for some seconds."
        else:
            notice = "Compiling a numerical kernel. To keep it for later runs, name a folder in NUMBA_CACHE_DIR."
        logging.getLogger("jccopt").warning(notice)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
