"""Eight numbers as one value of a compiled kernel, which the processor handles in one instruction or a few.

The solver's vectors are often a dozen numbers long. At that length the loops that Numba vectorises by itself
run their scalar remainder only, and take about three times as long as these.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from jccopt.core.checks import Floats

intrinsic: Any = extending.intrinsic  # its own type hints do not know that callers leave out the first argument

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def padded(size: int) -> int:
    """The next multiple of LANES."""
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES)
    start = -memory.__array_interface__["data"][0] // memory.itemsize % LANES
    return memory[start : start + size].reshape(shape)


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    first = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [start], inbounds=True), _VECTOR.as_pointer())


def _is_vector(array: Any) -> bool:
    return array.ndim == 1 and array.is_contig and array.dtype == types.float64


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + LANES], unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=8)

    return (_LANES(array, types.intp), generate) if _is_vector(array) else None


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array[start : start + LANES] = lanes, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=8)

    return (types.void(array, types.intp, _LANES), generate) if _is_vector(array) else None


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_lane = builder.insert_element(_VECTOR(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(_INDEX, LANES)(None))

    return _LANES(types.float64), generate


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2 and so on."""
    return _LANES(), lambda *_: _VECTOR([float(lane) for lane in range(LANES)])


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if left < right else otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


def _reduce(builder: Any, operation: str, arguments: list[Any], flags: tuple[str, ...]) -> Any:
    kind = ir.FunctionType(ir.DoubleType(), [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.{operation}.v{LANES}f64")
    return builder.call(function, arguments, fastmath=flags)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, "fadd", [ir.DoubleType()(-0.0), arguments[0]], ("reassoc",))

    return types.float64(_LANES), generate


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes, none of which may be NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, "fmax", [arguments[0]], ("nnan",))

    return types.float64(_LANES), generate


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: _LANES if left == right == _LANES else None

    @lower_builtin(operation, _LanesType, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
