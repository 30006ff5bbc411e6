"""Compiled functions that kernels call by address.

Numba compiles all that a kernel calls into it, and again into each kernel above. For a large function with several
callers that takes a minute. A *linked* function is compiled once, and only if a problem needs it.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast, get_args, get_origin

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core.typing import templates
from numba.extending import lower_builtin

from jccopt.core.checks import Ints
from jccopt.runtime.compiled import cached

# Caller and callee both take their types from the annotations, so that they agree. Any other one names a record.
_TYPES = {int: types.intp, float: types.float64, bool: types.boolean, None: types.void, Ints: types.intp[::1]}


class _Link:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.dispatcher: Any = cached(function, no_cpython_wrapper=True)
        *self.parameters, returned = function.__annotations__.values()
        is_tuple = get_origin(returned) is tuple
        self.returned = types.Tuple([_TYPES[part] for part in get_args(returned)]) if is_tuple else _TYPES[returned]
        self.address = np.zeros(1, np.uintp)
        self.symbol = f"{function.__module__}.{function.__name__}.address"
        binding.add_symbol(self.symbol, self.address.ctypes.data)

    def signature(self, given: list[Any]) -> Any:
        """`given` holds the types of the arguments, of which only the records' count."""
        return self.returned(
            *(_TYPES.get(annotation, own) for annotation, own in zip(self.parameters, given, strict=True))
        )

    def generate_call(self, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(signature.return_type, signature.args).as_pointer()
        cell = builder.module.globals.get(self.symbol) or ir.GlobalVariable(builder.module, pointer, self.symbol)
        _, value = convention.call_function(
            builder, builder.load(cell), signature.return_type, signature.args, arguments
        )
        return value


_LINKS: dict[Callable[..., Any], _Link] = {}


def linked[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call the function, which raises nothing. `link` must have seen it before one of them does."""
    own_link = _Link(function)

    @wraps(function)
    def name_for_kernels(*_: Any) -> None:
        raise TypeError(f"Only a kernel can call {function.__name__}.")

    class Typing(templates.AbstractTemplate):
        key = name_for_kernels

        def generic(self, arguments: list[Any], _: Any) -> Any:
            return own_link.signature(arguments)

    templates.infer_global(name_for_kernels, types.Function(Typing))
    lower_builtin(name_for_kernels, types.VarArg(types.Any))(own_link.generate_call)
    _LINKS[name_for_kernels] = own_link
    return cast(Function, name_for_kernels)


def link(function: Callable[..., Any], *records: object) -> None:
    """Compile a linked function or read it from the cache. `records` are examples of its first arguments."""
    own_link = _LINKS[function]
    if own_link.address[0]:
        return
    given = [numba.typeof(record) for record in records]
    signature = own_link.signature(given + [None] * (len(own_link.parameters) - len(given)))
    own_link.dispatcher.compile(signature)
    compiled = own_link.dispatcher.overloads[signature.args]
    own_link.address[0] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
