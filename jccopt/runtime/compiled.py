"""How Numba's kernels are compiled and cached."""

import hashlib
import inspect
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# The kernels allocate nothing, so reference counting (_nrt) can go: it costs more than a small pivot.
# Sums may be reordered, which lets them vectorise; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def kernel(function: Function) -> Function:
    """Compile a small function that other kernels call. No call remains: passing a record costs more than a pivot."""
    return cast(Function, numba.njit(**dict[str, Any](_OPTIONS, no_cpython_wrapper=True, forceinline=True))(function))


def inlined(function: Function) -> Function:
    """Paste a large function into its callers uncompiled. Numba optimises a kernel again for every level above it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and cache it with every kernel under it."""
    # Numba's cache watches only the file of the cached function. The name makes it follow the whole folder.
    function.__qualname__ += "_" + _digest_of_kernels(Path(inspect.getfile(function)).parent)
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


@cache
def _digest_of_kernels(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    compiled = [source for source in sources if re.search(rb"(?m)^@(entry_point|inlined|intrinsic|kernel)", source)]
    return hashlib.sha256(b"".join(compiled) + Path(__file__).read_bytes()).hexdigest()[:12]


class _CompilationNotice(event.Listener):
    def __init__(self) -> None:
        self.given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("jccopt."):
            self.given = True
            logging.getLogger("jccopt").warning("Compiling a numerical kernel; this happens once, for some seconds.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
