"""The best response to given multipliers, from which the active-set method starts."""

import math

from jccopt.runtime.compiled import kernel
from jccopt.solvers.native.state import (
    BUDGET,
    DUAL_VALUE,
    HIGHEST,
    INTERCEPT,
    L1_BUDGET,
    L1_PENALTY,
    LOWEST,
    Data,
    State,
)
from jccopt.solvers.native.vectors import dot


@kernel
def allowed_part(state: State, feature: int, pull: float) -> float:
    """A pull toward a sign that the weight may not have counts for nothing."""
    return min(max(pull, state.bounds[LOWEST, feature]), state.bounds[HIGHEST, feature])


@kernel
def respond(data: Data, state: State) -> None:
    """Set the pull, the budget's price, β, its signs and the dual value from α."""
    for feature in range(1, data.n_features + 1):
        state.pull[feature] = dot(state.multipliers, data.by_column[feature])
    price = _price(data, state)
    threshold = state.scalars[L1_PENALTY] + price
    value = dot(state.multipliers, data.target) - (price * state.scalars[L1_BUDGET] if price > 0.0 else 0.0)
    hardest = INTERCEPT
    hardest_pull = 0.0
    for feature in range(1, data.n_features + 1):
        pull = allowed_part(state, feature, state.pull[feature])
        size = max(abs(pull) - threshold, 0.0)
        is_free = state.bounds[LOWEST, feature] < 0.0 < state.bounds[HIGHEST, feature]
        is_in = size > 0.0 or (is_free and threshold == 0.0)
        state.signs[feature] = math.copysign(1.0, pull) if is_in else 0.0
        state.weights[feature] = state.signs[feature] * size
        value -= 0.5 * size * size
        if abs(pull) > abs(hardest_pull):
            hardest = feature
            hardest_pull = pull
    if price > 0.0:  # even a budget of 0 needs one feature to hold it
        state.signs[hardest] = math.copysign(1.0, hardest_pull)
    state.signs[INTERCEPT] = 1.0
    state.multipliers[BUDGET] = price
    state.scalars[DUAL_VALUE] = value


@kernel
def _price(data: Data, state: State) -> float:
    """The least θ at which β fits the budget, by Newton's method: ‖β‖₁ is convex and piecewise linear in θ."""
    price = 0.0
    n_before = data.n_features + 1
    while True:
        norm = 0.0
        n_in = 0
        for feature in range(1, data.n_features + 1):
            size = abs(allowed_part(state, feature, state.pull[feature])) - state.scalars[L1_PENALTY] - price
            norm += max(size, 0.0)
            n_in += size > 0.0
        if norm <= state.scalars[L1_BUDGET] or not 0 < n_in < n_before:
            return price
        price += (norm - state.scalars[L1_BUDGET]) / n_in
        n_before = n_in
