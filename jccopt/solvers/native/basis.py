"""An orthonormal basis of the tight constraints' normals, updated as constraints and features come and go.

With `size` constraints, row k of the array is a unit vector q_k of length `width`, followed by its
coefficients t_k in the normals: q_k = Σ_j t_kj·normal_j. Any combination of rows keeps that relation,
so no system of equations is ever solved. Row `size` is free to work in, and unused coefficients are 0.
"""

import math

from jccopt.core.checks import Floats
from jccopt.runtime.compiled import kernel
from jccopt.solvers.native.lanes import LANES
from jccopt.solvers.native.vectors import add_multiple, add_rows, dot, fill, set_multiple


@kernel
def used_length(width: int, size: int) -> int:
    """Of a row, with room for the coefficient of one more normal."""
    return width + (size // LANES + 1) * LANES


@kernel
def orthogonalise(basis: Floats, width: int, size: int, scratch: Floats) -> float:
    """Remove from row `size` its part in the span of the rows before it. Returns the squared length left."""
    row = basis[size, : used_length(width, size)]
    vector = row[:width]
    squared_length = dot(vector, vector)
    for _ in range(2):
        for k in range(size):
            scratch[k] = -dot(vector, basis[k])
        add_rows(row, scratch, basis, range(size))
        before = squared_length
        squared_length = dot(vector, vector)
        # Kahan's test: a second pass restores the digits that cancellation has cost.
        if squared_length > 0.5 * before:
            break
    return squared_length


@kernel
def normalise(basis: Floats, width: int, position: int) -> None:
    row = basis[position, : used_length(width, position)]
    set_multiple(row, 1.0 / math.sqrt(dot(row[:width], row)), row)


@kernel
def _gather_in_last_row(basis: Floats, width: int, size: int, column: Floats) -> float:
    """Reflect the rows so that `column`, one number for each, is 0 in all but the last. Returns that number."""
    squared_length = 0.0
    for k in range(size):
        squared_length += column[k] * column[k]
    if squared_length == 0.0:
        return 0.0
    length = math.copysign(math.sqrt(squared_length), column[size - 1])
    column[size - 1] += length  # now Householder's vector
    scale = -1.0 / (length * column[size - 1])
    reflected = basis[size, : used_length(width, size)]
    fill(reflected, 0.0)
    add_rows(reflected, column, basis, range(size))
    for k in range(size):
        add_multiple(basis[k, : reflected.size], scale * column[k], reflected)
    return -length


@kernel
def remove_constraint(basis: Floats, width: int, size: int, position: int, scratch: Floats) -> None:
    """The last constraint takes the position of the one that goes."""
    for k in range(size):
        scratch[k] = basis[k, width + position]
    _gather_in_last_row(basis, width, size, scratch)
    last = size - 1
    for k in range(last):
        basis[k, width + position] = basis[k, width + last]
        basis[k, width + last] = 0.0


@kernel
def remove_feature(basis: Floats, width: int, size: int, feature: int, scratch: Floats) -> None:
    for k in range(size):
        scratch[k] = basis[k, feature]
    _gather_in_last_row(basis, width, size, scratch)
    for k in range(size):
        basis[k, feature] = 0.0
    orthogonalise(basis, width, size - 1, scratch)
    normalise(basis, width, size - 1)


@kernel
def add_feature(basis: Floats, width: int, size: int, feature: int, scratch: Floats) -> None:
    """Take in a feature whose entries in the normals stand in place of the coefficients of row `size`."""
    entries = basis[size, width : used_length(width, size)]
    for k in range(size):
        scratch[k] = dot(entries, basis[k, width:])
    basis[size - 1, feature] = _gather_in_last_row(basis, width, size, scratch)
    normalise(basis, width, size - 1)
