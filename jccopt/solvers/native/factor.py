"""A thin QR factorisation of the tight constraints, updated as constraints and features come and go.

With `size` constraints, normal j is Σ_k r[k, j]·q[k]. The rows of q are orthonormal, and zero on features
that are out. Row `size` of both arrays is free for the updates to work in.
"""

import math

from jccopt.core.checks import Floats
from jccopt.solvers.native.compiled import kernel


@kernel
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for index in range(left.size):
        total += left[index] * right[index]
    return total


@kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for index in range(target.size):
        target[index] += factor * source[index]


@kernel
def fill(target: Floats, value: float) -> None:
    for index in range(target.size):
        target[index] = value


@kernel
def copy(target: Floats, source: Floats) -> None:
    for index in range(source.size):
        target[index] = source[index]


@kernel
def split_off(q: Floats, size: int, coordinates: Floats) -> float:
    """Remove from q[size] its part in the span of the others, whose coordinates are written out.

    Returns the squared length that is left. A second pass restores the digits lost to cancellation.
    """
    rest = q[size]
    fill(coordinates, 0.0)
    length = dot(rest, rest)
    for _ in range(2):
        for k in range(size):
            along = dot(q[k], rest)
            coordinates[k] += along
            add_multiple(rest, -along, q[k])
        before, length = length, dot(rest, rest)
        if length > 0.5 * before:  # with a laxer test, errors grow from update to update
            break
    return length


@kernel
def _normalise(vector: Floats, length: float) -> None:
    for index in range(vector.size):
        vector[index] /= length


@kernel
def append_constraint(q: Floats, r: Floats, size: int, coordinates: Floats) -> None:
    """Take in the normal that was placed in q[size]."""
    length = math.sqrt(split_off(q, size, coordinates))
    _normalise(q[size], length)
    for k in range(size):
        r[k, size] = coordinates[k]
        r[size, k] = 0.0
    r[size, size] = length


@kernel
def _rotate(q: Floats, r: Floats, size: int, upper: int, lower: int, keep: float, clear: float) -> None:
    """Turn two rows so that the pair of entries (keep, clear) becomes (its length, 0)."""
    if clear == 0.0:
        return
    length = math.sqrt(keep * keep + clear * clear)
    cos, sin = keep / length, clear / length
    for first, second in ((q[upper], q[lower]), (r[upper, :size], r[lower, :size])):
        for index in range(first.size):
            a, b = first[index], second[index]
            first[index], second[index] = cos * a + sin * b, cos * b - sin * a


@kernel
def remove_constraint(q: Floats, r: Floats, size: int, position: int) -> None:
    for k in range(size):
        for j in range(position, size - 1):
            r[k, j] = r[k, j + 1]
    for k in range(position, size - 1):
        _rotate(q, r, size - 1, k, k + 1, r[k, k], r[k + 1, k])


@kernel
def add_feature(q: Floats, r: Floats, size: int, feature: int) -> None:
    """Take in a feature whose entries in the normals were placed in r[size]."""
    fill(q[size], 0.0)
    q[size, feature] = 1.0
    for k in range(size):
        _rotate(q, r, size, k, size, r[k, k], r[size, k])


@kernel
def remove_feature(q: Floats, r: Floats, size: int, feature: int, coordinates: Floats) -> None:
    """Rotate all of a feature into the free row, which is then forgotten."""
    fill(q[size], 0.0)
    fill(r[size], 0.0)
    q[size, feature] = 1.0
    _normalise(q[size], math.sqrt(split_off(q, size, coordinates)))
    for k in range(size - 1, -1, -1):
        _rotate(q, r, size, size, k, q[size, feature], q[k, feature])
        q[k, feature] = 0.0
