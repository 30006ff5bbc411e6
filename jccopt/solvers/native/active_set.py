"""A dual active-set method for the sparse SVM; formulations/native.md derives each step.

The multipliers stay feasible and the dual value only rises, so a solve may start from any earlier one
and stop at a cutoff. β is at all times the best response to the multipliers.
"""

import math
from typing import NamedTuple

from jccopt.runtime.compiled import inlined, kernel
from jccopt.runtime.linking import linked
from jccopt.solvers.native import basis
from jccopt.solvers.native.lanes import LANES, if_less, lane_numbers, largest, load, spread, store, total
from jccopt.solvers.native.response import allowed_part, respond
from jccopt.solvers.native.state import (
    BUDGET,
    DUAL_VALUE,
    HIGHEST,
    INTERCEPT,
    L1_BUDGET,
    L1_PENALTY,
    LOWEST,
    N_TIGHT,
    Data,
    State,
    Work,
)
from jccopt.solvers.native.vectors import add_multiple, add_rows, dot, fill, set_multiple

MARGIN_TOLERANCE = 1e-10  # a row this near its margin is on it
NOISE = 1e-12  # a rate below this share of its scale is rounding

# What ends a step.
ON_MARGIN, AT_BOUND, FEATURE_LEAVES, FEATURE_ENTERS, BUDGET_BINDS = range(5)


@linked
def ascend(data: Data, state: State, work: Work, cutoff: float, tolerance: float) -> int:
    """Raise the dual value until it reaches `cutoff`, or no margin is off by more than `tolerance`.

    Returns the number of steps, and leaves the margins current and the dual value proved.
    """
    if _n_tight(state) == 0:
        respond(data, state)
        if state.multipliers[BUDGET] > 0.0:
            _tighten(data, state, work, BUDGET)
    steps = 0
    most_steps = 200 * (data.by_row.shape[0] + data.by_row.shape[1])  # reached only by cycling
    while True:
        _refresh_margins(data, state, work)
        if state.scalars[DUAL_VALUE] >= cutoff or steps >= most_steps or work.stop[0]:
            break
        row = _most_violated(data, state, tolerance)
        if row < 0:
            break
        steps += _move_onto_margin(data, state, work, row)
    state.scalars[DUAL_VALUE] = _proved_value(data, state, work)
    return steps


@kernel
def _proved_value(data: Data, state: State, work: Work) -> float:
    """The dual value worked out afresh from the multipliers, so that no error of the steps is in it."""
    labels = data.by_column[INTERCEPT]
    mass = dot(state.multipliers, data.target)
    imbalance = dot(state.multipliers, labels)
    # Shrink the heavier class until both weigh the same.
    balanced_mass = mass - abs(imbalance)
    positive_share = spread(balanced_mass / (mass + imbalance))
    negative_share = spread(balanced_mass / (mass - imbalance))
    balanced = work.scratch[: labels.size]
    for start in range(0, labels.size, LANES):
        share = if_less(load(labels, start), spread(0.0), negative_share, positive_share)
        store(balanced, start, share * load(state.multipliers, start))
    price = state.multipliers[BUDGET]
    value = balanced_mass - (price * state.scalars[L1_BUDGET] if price > 0.0 else 0.0)
    for feature in range(1, data.n_features + 1):
        pull = allowed_part(state, feature, dot(balanced, data.by_column[feature]))
        coef = max(abs(pull) - _threshold(state), 0.0)
        work.proved_coef[feature] = coef
        value -= 0.5 * coef * coef
    return value if value > 0.0 else 0.0  # also for NaN, as when α = 0


@kernel
def _n_tight(state: State) -> int:
    return int(state.scalars[N_TIGHT])


@kernel
def _threshold(state: State) -> float:
    """μ + θ: how hard a feature must be pulled before it gets a weight."""
    return state.scalars[L1_PENALTY] + state.multipliers[BUDGET]


@kernel
def _only_sign(state: State, feature: int) -> float:
    """That which the weight must have, or 0 if it may have both or neither."""
    return 1.0 * (state.bounds[LOWEST, feature] == 0.0) - 1.0 * (state.bounds[HIGHEST, feature] == 0.0)


@kernel
def _refresh_margins(data: Data, state: State, work: Work) -> None:
    n_used = 0
    for feature in range(data.n_features + 1):
        work.indices[n_used] = feature
        work.scratch[n_used] = state.weights[feature]
        n_used += state.weights[feature] != 0.0
    fill(state.margins, 0.0)
    add_rows(state.margins, work.scratch, data.by_column, work.indices[:n_used])


@kernel
def _most_violated(data: Data, state: State, tolerance: float) -> int:
    """The row whose multiplier is furthest from agreeing with its margin, or −1."""
    zero = spread(0.0)
    worst = spread(tolerance)
    worst_start = spread(-1.0)
    for start in range(0, state.margins.size, LANES):
        multipliers = load(state.multipliers, start)
        shortfall = load(data.target, start) - load(state.margins, start)
        should_rise = if_less(multipliers, load(state.cost, start), shortfall, zero)
        should_fall = if_less(zero, multipliers, zero - shortfall, zero)
        violation = if_less(should_rise, should_fall, should_fall, should_rise)
        worst_start = if_less(worst, violation, spread(start), worst_start)
        worst = if_less(worst, violation, violation, worst)
    if largest(worst) <= tolerance:
        return -1
    rows = worst_start + lane_numbers()
    return int(largest(if_less(worst, spread(largest(worst)), spread(-1.0), rows)))


@inlined
def _move_onto_margin(data: Data, state: State, work: Work, row: int) -> int:
    """Change one row's multiplier until the row is on its margin or the multiplier at a bound."""
    for position in range(_n_tight(state)):
        if state.tight[position] == row:  # rounding let it drift off
            _release(state, work, position)
            break
    way = 1.0 if state.margins[row] < 1.0 else -1.0
    shortfall = way * (1.0 - state.margins[row])
    steps = 0
    while steps < 20 * (state.weights.size + state.tight.size):  # reached only by cycling
        steps += 1
        size = _n_tight(state)
        if size == 0 or (size == 1 and state.tight[0] == BUDGET):
            # No other multiplier can balance this one, but then nothing holds the intercept either.
            state.weights[INTERCEPT] += way * shortfall * data.by_row[row, INTERCEPT]
            _tighten(data, state, work, row)
            break
        curvature = _find_direction(data, state, work, row, way)
        length, event, index = _longest_step(data, state, work, shortfall, curvature)
        _take_step(state, work, length)
        state.scalars[DUAL_VALUE] += length * (shortfall - 0.5 * length * curvature)
        shortfall = max(0.0, shortfall - length * curvature)
        if event == ON_MARGIN:
            _admit(state)
            break
        if event == AT_BOUND:
            constraint = state.tight[index]
            has_risen = work.direction[state.weights.size + index] > 0.0
            state.multipliers[constraint] = state.cost[constraint] if has_risen else 0.0
            if index == size:  # the row's own multiplier
                break
            _release(state, work, index)
        else:
            _change_features(data, state, work, event, index)
    return steps


@kernel
def _place_normal(data: Data, state: State, work: Work, constraint: int) -> float:
    """Put a constraint after the tight ones, less its part in their span. Returns its whole squared length."""
    width = state.weights.size
    size = _n_tight(state)
    row = state.basis[size]
    fill(row, 0.0)
    if constraint == BUDGET:
        set_multiple(row[:width], -1.0, state.signs)
        row[INTERCEPT] = 0.0
    else:
        for start in range(0, width, LANES):
            signs = load(state.signs, start)
            store(row, start, signs * signs * load(data.by_row[constraint], start))
    row[width + size] = 1.0
    state.tight[size] = constraint
    whole = dot(row[:width], row)
    basis.orthogonalise(state.basis, width, size, work.scratch)
    return whole


@inlined
def _find_direction(data: Data, state: State, work: Work, row: int, way: float) -> float:
    """Fill `work` with the rates that keep the tight constraints tight and the classes balanced.

    Returns the rate at which the row's margin moves: 0 if its normal depends on the tight ones.
    """
    width = state.weights.size
    size = _n_tight(state)
    whole = _place_normal(data, state, work, row)
    direction = work.direction[: basis.used_length(width, size)]
    set_multiple(direction, way, state.basis[size])
    curvature = dot(direction[:width], direction)
    if curvature > NOISE * NOISE * whole:
        # The projection treats the intercept as a coefficient; this much of its unit vector frees it.
        held = 0.0
        for k in range(size):
            held += state.basis[k, INTERCEPT] ** 2
        intercept_rate = direction[INTERCEPT] / held
        curvature += intercept_rate * direction[INTERCEPT]
        for k in range(size):
            work.scratch[k] = -intercept_rate * state.basis[k, INTERCEPT]
        add_rows(direction, work.scratch, state.basis, range(size))
        direction[INTERCEPT] = intercept_rate
    else:
        fill(direction[:width], 0.0)
        curvature = 0.0
    fill(work.pull_rate, 0.0)
    add_rows(work.pull_rate, direction[width:], data.by_row, state.tight[: size + 1])
    return curvature


class Step(NamedTuple):
    length: float
    event: int  # that ends it
    which: int  # the constraint's position, or the feature


@kernel
def _longest_step(data: Data, state: State, work: Work, shortfall: float, curvature: float) -> Step:
    """The step to the first event, in the order of the table in formulations/native.md."""
    step = Step(shortfall / curvature if curvature > 0.0 else math.inf, ON_MARGIN, 0)
    step = _until_multiplier_at_bound(state, work, step)

    # A rate of the weights below this, or of a feature's pull below its share of `total_rate`, is rounding.
    weight_rates = work.direction[: state.weights.size]
    least_rate = NOISE * math.sqrt(dot(weight_rates, weight_rates))
    total_rate = 0.0
    price_rate = 0.0
    budget_is_tight = False
    for position in range(_n_tight(state), -1, -1):
        rate = work.direction[state.weights.size + position]
        is_budget = state.tight[position] == BUDGET
        budget_is_tight |= is_budget
        price_rate += rate if is_budget else 0.0
        total_rate += 0.0 if is_budget else abs(rate)

    # Without a threshold, a weight that may have either sign passes through zero with no kink.
    signs_matter = budget_is_tight or _threshold(state) > 0.0
    for feature in range(1, data.n_features + 1):
        if state.signs[feature] == 0.0:
            least_pull_rate = NOISE * total_rate * data.column_size[feature]
            step = _until_feature_enters(state, work, step, feature, price_rate, least_pull_rate)
        elif signs_matter or _only_sign(state, feature) != 0.0:
            step = _until_feature_leaves(state, work, step, feature, least_rate)

    if not budget_is_tight and curvature > 0.0:
        length = _length_within_budget(state, work, step.length, least_rate)
        if length < step.length:
            step = Step(length, BUDGET_BINDS, step.which)
    return step


@kernel
def _until_multiplier_at_bound(state: State, work: Work, step: Step) -> Step:
    """Of the moving row, which stands after the tight constraints, or of one of those."""
    length, event, index = step
    for position in range(_n_tight(state), -1, -1):
        constraint = state.tight[position]
        rate = work.direction[state.weights.size + position]
        room_below = state.multipliers[constraint]
        room_above = state.cost[constraint] - room_below
        reach = (room_below if rate < 0.0 else room_above) / abs(rate)
        # Written without branches, which the processor would guess wrongly.
        is_first = (abs(rate) > NOISE) & (reach < length)
        length = reach if is_first else length
        event = AT_BOUND if is_first else event
        index = position if is_first else index
    return Step(length, event, index)


@kernel
def _until_feature_leaves(state: State, work: Work, step: Step, feature: int, least_rate: float) -> Step:
    sign = state.signs[feature]
    rate = -sign * work.direction[feature]  # toward zero
    room = max(0.0, sign * state.weights[feature])
    if (rate > least_rate) & (room < step.length * rate):
        return Step(room / rate, FEATURE_LEAVES, feature)
    return step


@kernel
def _until_feature_enters(
    state: State, work: Work, step: Step, feature: int, price_rate: float, least_rate: float
) -> Step:
    for bound, side in enumerate((-1.0, 1.0)):
        rate = side * work.pull_rate[feature] - price_rate  # of the pull toward the threshold, on this side
        room = max(0.0, _threshold(state) - side * state.pull[feature])
        if (rate > least_rate) & (room < step.length * rate) & (state.bounds[bound, feature] != 0.0):
            step = Step(room / rate, FEATURE_ENTERS, feature)
    return step


@kernel
def _length_within_budget(state: State, work: Work, length: float, least_rate: float) -> float:
    """‖β‖₁ is convex along the step, so Newton's method from its end finds where it meets the budget."""
    zero = spread(0.0)
    for _ in range(state.weights.size):
        norms = slopes = zero
        for start in range(0, state.weights.size, LANES):
            is_feature = if_less(zero, spread(start) + lane_numbers(), spread(1.0), zero)
            rates = load(work.direction, start)
            coef = load(state.weights, start) + spread(length) * rates
            signs = if_less(zero, coef, is_feature, zero - is_feature)
            norms = norms + signs * coef
            slopes = slopes + signs * rates
        excess = total(norms) - state.scalars[L1_BUDGET]
        slope = total(slopes)
        if excess <= NOISE * state.scalars[L1_BUDGET] or slope <= least_rate or length == 0.0:
            break
        length = max(0.0, length - excess / slope)
    return length


@kernel
def _take_step(state: State, work: Work, length: float) -> None:
    add_multiple(state.weights, length, work.direction)
    add_multiple(state.pull, length, work.pull_rate)
    for position in range(_n_tight(state) + 1):
        constraint = state.tight[position]
        moved = state.multipliers[constraint] + length * work.direction[state.weights.size + position]
        state.multipliers[constraint] = min(max(moved, 0.0), state.cost[constraint])


@inlined
def _change_features(data: Data, state: State, work: Work, event: int, feature: int) -> None:
    width = state.weights.size
    size = _n_tight(state)
    if event == FEATURE_LEAVES:
        state.pull[feature] = state.signs[feature] * _threshold(state)
        state.weights[feature] = state.signs[feature] = 0.0
        basis.remove_feature(state.basis, width, size, feature, work.scratch)
    elif event == FEATURE_ENTERS:
        sign = math.copysign(1.0, state.pull[feature] if _threshold(state) > 0.0 else work.pull_rate[feature])
        if _only_sign(state, feature) != 0.0:  # rounding must not decide
            sign = _only_sign(state, feature)
        state.signs[feature] = sign
        fill(state.basis[size], 0.0)
        for position in range(size):
            constraint = state.tight[position]
            state.basis[size, width + position] = -sign if constraint == BUDGET else data.by_row[constraint, feature]
        basis.add_feature(state.basis, width, size, feature, work.scratch)
    else:
        # Without a threshold, coefficients crossed zero unobserved.
        for other in range(1, data.n_features + 1):
            if state.signs[other] != 0.0 and state.scalars[L1_PENALTY] == 0.0 and _only_sign(state, other) == 0.0:
                coef = state.weights[other]
                is_at_zero = abs(coef) <= NOISE * state.scalars[L1_BUDGET]
                state.signs[other] = math.copysign(1.0, work.direction[other] if is_at_zero else coef)
        _tighten(data, state, work, BUDGET)


@inlined
def _tighten(data: Data, state: State, work: Work, constraint: int) -> None:
    _place_normal(data, state, work, constraint)
    _admit(state)


@kernel
def _admit(state: State) -> None:
    """Hold the constraint that was placed last at equality."""
    size = _n_tight(state)
    # Only rounding could let in one too many, which depends on the others; the caller's check sees the gap.
    if size < state.tight.size - 1:
        basis.normalise(state.basis, state.weights.size, size)
        state.scalars[N_TIGHT] = size + 1


@inlined
def _release(state: State, work: Work, position: int) -> None:
    size = _n_tight(state)
    basis.remove_constraint(state.basis, state.weights.size, size, position, work.scratch)
    state.tight[position] = state.tight[size - 1]
    state.scalars[N_TIGHT] = size - 1
