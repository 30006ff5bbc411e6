"""Vector arithmetic for the kernels. The first argument sets the length, which is a multiple of LANES."""

from typing import Any

from jccopt.core.checks import Floats
from jccopt.runtime.compiled import kernel
from jccopt.solvers.native.lanes import LANES, load, spread, store, total


@kernel
def dot(left: Floats, right: Floats) -> float:
    products = spread(0.0)
    for start in range(0, left.size, LANES):
        products = products + load(left, start) * load(right, start)
    return total(products)


@kernel
def fill(target: Floats, value: float) -> None:
    for start in range(0, target.size, LANES):
        store(target, start, spread(value))


@kernel
def set_multiple(target: Floats, factor: float, source: Floats) -> None:
    """target = factor·source."""
    for start in range(0, target.size, LANES):
        store(target, start, spread(factor) * load(source, start))


@kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """target += factor·source."""
    for start in range(0, target.size, LANES):
        store(target, start, load(target, start) + spread(factor) * load(source, start))


@kernel
def add_rows(target: Floats, factors: Floats, matrix: Floats, rows: Any) -> None:
    """target += Σ_k factors[k]·matrix[rows[k]], where `rows` is a range or an array."""
    # On a long vector, four sums at a time keep the processor busy and read whole cache lines in a row.
    long_part = target.size - target.size % (4 * LANES)
    for start in range(0, long_part, 4 * LANES):
        first = load(target, start)
        second = load(target, start + LANES)
        third = load(target, start + 2 * LANES)
        fourth = load(target, start + 3 * LANES)
        for k, row in enumerate(rows):
            factor = spread(factors[k])
            first = first + factor * load(matrix[row], start)
            second = second + factor * load(matrix[row], start + LANES)
            third = third + factor * load(matrix[row], start + 2 * LANES)
            fourth = fourth + factor * load(matrix[row], start + 3 * LANES)
        store(target, start, first)
        store(target, start + LANES, second)
        store(target, start + 2 * LANES, third)
        store(target, start + 3 * LANES, fourth)
    for start in range(long_part, target.size, LANES):
        sums = load(target, start)
        for k, row in enumerate(rows):
            sums = sums + spread(factors[k]) * load(matrix[row], start)
        store(target, start, sums)
