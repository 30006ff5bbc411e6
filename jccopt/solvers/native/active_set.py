"""A dual active-set method for the sparse SVM; formulations/native.md derives each step.

The multipliers stay feasible and the dual value only rises, so a solve may start from any earlier one
and stop at a cutoff. β is at all times the best response to the multipliers.
"""

import math

from jccopt.solvers.native import factor
from jccopt.solvers.native.compiled import entry_point, inlined, kernel
from jccopt.solvers.native.factor import add_multiple, dot, fill
from jccopt.solvers.native.state import BUDGET, LIMIT, PENALTY, PRICE, VALUE, Data, State, Work

MARGIN_TOLERANCE = 1e-10
NOISE = 1e-12  # a rate below this share of its scale is rounding

# What ends a step.
ON_MARGIN, AT_BOUND, CONSTRAINT_LEAVES, FEATURE_LEAVES, FEATURE_ENTERS, BUDGET_BINDS = range(6)


@entry_point
def ascend(data: Data, state: State, work: Work, cutoff: float) -> int:
    """Raise the dual value until it is optimal or reaches `cutoff`. Returns the number of steps."""
    if state.totals[PRICE] > 0.0 and state.tight[-1] == 0:
        _tighten(data, state, work, BUDGET)
    steps = 0
    most_steps = 200 * (data.by_row.shape[0] + data.by_row.shape[1])  # reached only by cycling
    while state.totals[VALUE] < cutoff and steps < most_steps and not work.stop[0]:
        row = _most_violated(data, state)
        if row < 0:
            break
        steps += _move_onto_margin(data, state, work, row)
    return steps


@kernel
def proved_value(data: Data, state: State, work: Work) -> float:
    """The dual value worked out afresh from the multipliers, so that no error of the steps is in it."""
    positive = negative = 0.0
    for row in range(state.multipliers.size):
        weighted = state.multipliers[row] * data.by_row[row, -1]
        positive += max(weighted, 0.0)
        negative -= min(weighted, 0.0)
    balanced = min(positive, negative)
    if balanced <= 0.0:
        return 0.0
    fill(work.pull, 0.0)
    for row in range(state.multipliers.size):
        if state.multipliers[row] > 0.0:
            share = balanced / (positive if data.by_row[row, -1] > 0.0 else negative)
            add_multiple(work.pull, share * state.multipliers[row], data.by_row[row])
    price = state.totals[PRICE]
    value = 2.0 * balanced - (price * state.totals[LIMIT] if price > 0.0 else 0.0)
    for feature in range(work.pull.size - 1):
        coef = max(0.0, abs(work.pull[feature]) - state.totals[PENALTY] - price)
        value -= 0.5 * coef * coef
    return value


@kernel
def _most_violated(data: Data, state: State) -> int:
    """Refresh the margins, and find the row whose multiplier is furthest from agreeing with its margin."""
    margins = state.margins
    fill(margins, 0.0)
    for feature in range(state.weights.size):
        if state.weights[feature] != 0.0:
            add_multiple(margins, state.weights[feature], data.by_column[feature])
    worst, worst_row = MARGIN_TOLERANCE, -1
    for row in range(margins.size):
        shortfall = 1.0 - margins[row]
        may_rise = shortfall if state.multipliers[row] < state.cost[row] else 0.0
        may_fall = -shortfall if state.multipliers[row] > 0.0 else 0.0
        if max(may_rise, may_fall) > worst:
            worst, worst_row = max(may_rise, may_fall), row
    return worst_row


@inlined
def _move_onto_margin(data: Data, state: State, work: Work, row: int) -> int:
    """Change one row's multiplier until the row is on its margin or the multiplier at a bound."""
    for position in range(state.tight[-1]):
        if state.tight[position] == row:  # rounding let it drift off
            _release(state, position)
            break
    way = 1.0 if state.margins[row] < 1.0 else -1.0
    shortfall = way * (1.0 - state.margins[row])
    steps = 0
    while steps < 20 * (state.weights.size + state.tight.size):
        steps += 1
        size = state.tight[-1]
        if size == 0 or (size == 1 and state.tight[0] == BUDGET):
            # No other multiplier can balance this one, but then nothing holds the intercept either.
            state.weights[-1] += way * shortfall * data.by_row[row, -1]
            _tighten(data, state, work, row)
            break
        curvature = _find_direction(data, state, work, row, way)
        length, event, index = _longest_step(data, state, work, row, way, shortfall, curvature)
        _take_step(state, work, row, way, length)
        state.totals[VALUE] += length * (shortfall - 0.5 * length * curvature)
        shortfall = max(0.0, shortfall - length * curvature)
        if event == ON_MARGIN:
            _tighten(data, state, work, row)
            break
        if event == AT_BOUND:
            state.multipliers[row] = state.cost[row] if way > 0.0 else 0.0
            break
        _change_sets(data, state, work, event, index)
    return steps


@kernel
def _place_normal(data: Data, state: State, constraint: int, way: float) -> None:
    normal = state.q[state.tight[-1]]
    if constraint == BUDGET:
        fill(normal, 0.0)
        add_multiple(normal, -1.0, state.signs)
        normal[-1] = 0.0
    else:
        row = data.by_row[constraint]
        for feature in range(normal.size):
            normal[feature] = way * row[feature] * abs(state.signs[feature])


@kernel
def _find_direction(data: Data, state: State, work: Work, row: int, way: float) -> float:
    """Fill `work` with the rates that keep the tight constraints tight and the classes balanced.

    Returns the rate at which the row's margin moves: 0 if its normal depends on the tight ones.
    """
    q, r, size = state.q, state.r, state.tight[-1]
    _place_normal(data, state, row, way)
    rest, rates = q[size], work.multipliers
    whole = dot(rest, rest)
    curvature = factor.split_off(q, size, rates)
    fill(work.weights, 0.0)
    if curvature > NOISE * NOISE * whole:
        # The projection treats the intercept as a coefficient; this much of its unit vector frees it.
        held = 0.0
        for k in range(size):
            held += q[k, -1] * q[k, -1]
        lift = rest[-1] / held
        curvature += lift * rest[-1]
        factor.copy(work.weights, rest)
        for k in range(size):
            rates[k] += lift * q[k, -1]
            add_multiple(work.weights, -lift * q[k, -1], q[k])
        work.weights[-1] = lift
    else:
        curvature = 0.0
    for k in range(size - 1, -1, -1):
        rates[k] = -(rates[k] + dot(r[k, k + 1 : size], rates[k + 1 : size])) / r[k, k]
    fill(work.pull, 0.0)
    add_multiple(work.pull, way, data.by_row[row])
    for k in range(size):
        if state.tight[k] != BUDGET:
            add_multiple(work.pull, rates[k], data.by_row[state.tight[k]])
    return curvature


@kernel
def _longest_step(
    data: Data, state: State, work: Work, row: int, way: float, shortfall: float, curvature: float
) -> tuple[float, int, int]:
    """The length of the step, the event that ends it, and the constraint's position or the feature."""
    length = state.cost[row] - state.multipliers[row] if way > 0.0 else state.multipliers[row]
    event, index = AT_BOUND, 0
    if shortfall < length * curvature:
        length, event = shortfall / curvature, ON_MARGIN

    price_rate, total_rate, budget_is_tight = 0.0, 1.0, False
    for position in range(state.tight[-1]):
        constraint, rate = state.tight[position], work.multipliers[position]
        if constraint == BUDGET:
            price_rate, budget_is_tight = rate, True
            room = state.totals[PRICE] if rate < 0.0 else math.inf
        else:
            total_rate += abs(rate)
            multiplier = state.multipliers[constraint]
            room = multiplier if rate < 0.0 else state.cost[constraint] - multiplier
        if abs(rate) > NOISE and room < length * abs(rate):
            length, event, index = room / abs(rate), CONSTRAINT_LEAVES, position

    threshold = state.totals[PENALTY] + state.totals[PRICE]
    signs_matter = budget_is_tight or threshold > 0.0
    least_rate = NOISE * math.sqrt(dot(work.weights, work.weights))
    for feature in range(state.weights.size - 1):
        sign = state.signs[feature]
        if sign != 0.0:
            rate, room = -sign * work.weights[feature], max(0.0, sign * state.weights[feature])
            if signs_matter and rate > least_rate and room < length * rate:
                length, event, index = room / rate, FEATURE_LEAVES, feature
            continue
        for side in (-1.0, 1.0):
            rate = side * work.pull[feature] - price_rate
            room = max(0.0, threshold - side * state.pull[feature])
            if room < length * rate and rate > NOISE * total_rate * data.column_size[feature]:
                length, event, index = room / rate, FEATURE_ENTERS, feature

    if not budget_is_tight and curvature > 0.0:
        # ‖β‖₁ is convex along the step, so Newton's method from its end finds where it meets the budget.
        for _ in range(state.weights.size):
            norm = slope = 0.0
            for feature in range(state.weights.size - 1):
                coef = state.weights[feature] + length * work.weights[feature]
                norm += abs(coef)
                slope += work.weights[feature] if coef > 0.0 else -work.weights[feature]
            if norm <= state.totals[LIMIT] * (1.0 + NOISE) or slope <= least_rate or length == 0.0:
                break
            length, event = max(0.0, length - (norm - state.totals[LIMIT]) / slope), BUDGET_BINDS
    return length, event, index


@kernel
def _take_step(state: State, work: Work, row: int, way: float, length: float) -> None:
    add_multiple(state.weights, length, work.weights)
    add_multiple(state.pull, length, work.pull)
    state.multipliers[row] = min(max(state.multipliers[row] + way * length, 0.0), state.cost[row])
    for position in range(state.tight[-1]):
        constraint, change = state.tight[position], length * work.multipliers[position]
        if constraint == BUDGET:
            state.totals[PRICE] = max(0.0, state.totals[PRICE] + change)
        else:
            moved = state.multipliers[constraint] + change
            state.multipliers[constraint] = min(max(moved, 0.0), state.cost[constraint])


@kernel
def _change_sets(data: Data, state: State, work: Work, event: int, index: int) -> None:
    size = state.tight[-1]
    if event == CONSTRAINT_LEAVES:
        constraint = state.tight[index]
        if constraint == BUDGET:
            state.totals[PRICE] = 0.0
        else:
            state.multipliers[constraint] = state.cost[constraint] if work.multipliers[index] > 0.0 else 0.0
        _release(state, index)
    elif event == FEATURE_LEAVES:
        state.pull[index] = state.signs[index] * (state.totals[PENALTY] + state.totals[PRICE])
        state.weights[index] = state.signs[index] = 0.0
        factor.remove_feature(state.q, state.r, size, index, work.multipliers)
    elif event == FEATURE_ENTERS:
        threshold = state.totals[PENALTY] + state.totals[PRICE]
        sign = math.copysign(1.0, state.pull[index] if threshold > 0.0 else work.pull[index])
        state.signs[index] = sign
        for position in range(size):
            constraint = state.tight[position]
            state.r[size, position] = -sign if constraint == BUDGET else data.by_row[constraint, index]
        factor.add_feature(state.q, state.r, size, index)
    else:
        # Without a threshold, coefficients crossed zero unobserved.
        for feature in range(state.weights.size - 1):
            if state.signs[feature] != 0.0 and state.totals[PENALTY] == 0.0:
                coef = state.weights[feature]
                at_zero = abs(coef) <= NOISE * state.totals[LIMIT]
                state.signs[feature] = math.copysign(1.0, work.weights[feature] if at_zero else coef)
        _tighten(data, state, work, BUDGET)


@kernel
def _tighten(data: Data, state: State, work: Work, constraint: int) -> None:
    size = state.tight[-1]
    if size == state.tight.size - 1:  # only rounding could let a dependent one in; the caller's check sees the gap
        return
    _place_normal(data, state, constraint, 1.0)
    factor.append_constraint(state.q, state.r, size, work.multipliers)
    state.tight[size], state.tight[-1] = constraint, size + 1


@kernel
def _release(state: State, position: int) -> None:
    size = state.tight[-1]
    factor.remove_constraint(state.q, state.r, size, position)
    for k in range(position, size - 1):
        state.tight[k] = state.tight[k + 1]
    state.tight[-1] = size - 1
