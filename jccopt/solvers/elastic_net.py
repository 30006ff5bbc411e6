"""A convex quadratic with an L1 penalty and bounds, minimised by coordinate descent."""

from jccopt.core.checks import Floats
from jccopt.runtime.compiled import entry_point

MOST_SWEEPS = 1000
SLIGHT_SHARE = 1e-3  # of the gain so far. The quadratic is only a model, so its last digits are not worth sweeps


@entry_point
def descend_coordinates(
    hessian: Floats, gradient: Floats, weights: Floats, lasso: Floats, bounds: Floats, tolerance: float
) -> None:
    """Move `weights` to the minimum, and `gradient`, which is the quadratic's, along with them.

    The rows of `bounds` hold the lowest and the highest weights. It ends when a sweep gains under `tolerance`,
    or only a slight share of what all have gained.
    """
    total_gain = 0.0
    for _ in range(MOST_SWEEPS):
        gain = 0.0
        for term in range(weights.size):
            curvature = hessian[term, term]
            pull = curvature * weights[term] - gradient[term]
            shrunk = pull - min(max(pull, -lasso[term]), lasso[term])
            moved = min(max(shrunk / curvature, bounds[0, term]), bounds[1, term])
            step = moved - weights[term]
            if step != 0.0:
                weights[term] = moved
                gain += 0.5 * curvature * step * step
                for other in range(weights.size):
                    gradient[other] += hessian[term, other] * step
        total_gain += gain
        if gain < max(tolerance, SLIGHT_SHARE * total_gain):
            return
