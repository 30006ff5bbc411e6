"""Tiny constrained problems, and answers to them that owe nothing to the package."""

import math
from functools import cache
from itertools import combinations, product

import numpy as np
from reference import OPTIMA, svm_optimum

from jccopt import JCCProblem

CONSTRAINED = [name for name in OPTIMA if name.startswith("constrained-")]
ALONE = (
    "max_features",
    "max_total_features",
    "increasing",
    "decreasing",
    "min_cluster_size",
    "together",
    "apart",
    "row weights",
    "feature_groups",
)
KINDS = (*ALONE, "both limits", "mixture", "mixture", "mixture", "mixture", "crowded")  # seed % 15 chooses


@cache
def random_constrained(seed):
    """3 to 6 positives, 2 to 4 features and 1 to 3 clusters. Its description is its kind.

    A crowded problem has so many links and so large a least size that it is often infeasible.
    """
    generator = np.random.default_rng([15, seed])
    kind = KINDS[seed % len(KINDS)]
    is_mixture = kind == "mixture"
    n_clusters = int(generator.choice([2, 2, 3] if kind in ALONE[4:7] else [1, 2, 2, 2, 3]))
    n_positives = int(generator.integers(3, 7))
    n_negatives = int(generator.integers(3, 9))
    n_features = int(generator.integers(3 if kind in ("both limits", "feature_groups") else 2, 5))
    rows = generator.normal(size=(n_positives + n_negatives, n_features))
    rows[:n_positives] *= 2

    def sometimes(chance=0.35):
        return is_mixture and generator.random() < chance

    def some_features():
        return generator.choice(n_features, generator.integers(1, n_features + 1), replace=False).tolist()

    def some_pairs(most):
        count = generator.integers(1, most + 1)
        return [generator.choice(n_positives, 2, replace=False).tolist() for _ in range(count)]

    if sometimes():
        rows = np.round(rows)  # ties
    settings = {
        "l1_budget": generator.uniform(0.4, 4, n_clusters if sometimes() else None),
        "positive_weight": generator.choice([0.5, 1, 3]),
        "negative_weight": generator.choice([0.3, 0.5, 1]),
        "cohesion": generator.uniform(0.005, 0.05) if sometimes() else 0.0,
    }
    n_groups = n_features
    if kind == "feature_groups" or sometimes():
        n_groups = max(2, n_features - 1)
        settings["feature_groups"] = generator.permutation(np.arange(n_features) % n_groups).tolist()
    if kind in ("max_features", "feature_groups") or sometimes(0.5):
        settings["max_features"] = 0 if sometimes(0.1) else int(generator.integers(1, n_groups))
    if kind == "max_total_features" or sometimes():
        settings["max_total_features"] = int(generator.integers(1, n_groups))
    if kind == "both limits":  # each of them binds
        n_clusters = 3 if n_features == 3 else 2
        settings["max_features"] = n_features - 2
        settings["max_total_features"] = n_features - 1
    for sign in ("increasing", "decreasing"):  # drawn apart, so a feature may be both
        if kind == sign or sometimes(0.45):
            settings[sign] = some_features()
    if kind == "min_cluster_size" or sometimes():
        settings["min_cluster_size"] = n_positives // n_clusters + sometimes(0.15)
    for link in ("together", "apart"):
        if kind == link or sometimes():
            settings[link] = some_pairs(2)
    if kind == "crowded":
        settings["together"] = some_pairs(1)
        settings["apart"] = some_pairs(4)
        settings["min_cluster_size"] = int(generator.integers(1, 3))
    if kind == "row weights" or sometimes():
        settings["positive_weight"] = generator.uniform(0.2, 3, n_positives)
        settings["negative_weight"] = generator.uniform(0.1, 1.5, n_negatives)
    return JCCProblem(rows[:n_positives], rows[n_positives:], n_clusters, description=kind, **settings)


def _groups(problem):
    return problem.feature_groups or range(problem.n_features)


def _budgets(problem):
    return np.broadcast_to(problem.l1_budget, problem.n_clusters).tolist()


def _is_within(count, limit):
    return limit is None or count <= limit


def labels_are_feasible(problem, labels):
    sizes = [list(labels).count(cluster) for cluster in range(problem.n_clusters)]
    return (
        sum(sizes) == problem.n_positives
        and min(sizes) >= (problem.min_cluster_size or 0)
        and all(labels[i] == labels[k] for i, k in problem.together)
        and all(labels[i] != labels[k] for i, k in problem.apart)
    )


def is_feasible(problem, labels, coef):
    """Zeros and signs must be exact."""
    coef = np.asarray(coef)
    supports = [{group for group, weight in zip(_groups(problem), beta, strict=True) if weight} for beta in coef]
    return bool(
        labels_are_feasible(problem, labels)
        and (np.abs(coef).sum(axis=1) <= np.add(_budgets(problem), 1e-8)).all()
        and all(_is_within(len(support), problem.max_features) for support in supports)
        and _is_within(len(set().union(*supports)), problem.max_total_features)
        and (coef[:, list(problem.increasing)] >= 0).all()
        and (coef[:, list(problem.decreasing)] <= 0).all()
    )


def _largest_subsets(groups, limit):
    """A smaller subset allows nothing that these do not."""
    return combinations(groups, len(groups) if limit is None else min(limit, len(groups)))


def _cluster_cost(problem, members, budget, support):
    if not members:
        return 0.0
    points = problem.positives[list(members)]
    positive_cost = np.broadcast_to(problem.positive_weight, problem.n_positives)[list(members)]
    cost = np.append(positive_cost, np.broadcast_to(problem.negative_weight, problem.n_negatives))
    signs = np.repeat([1, -1], [len(members), problem.n_negatives])
    # Zeroing a column is the same as forbidding its weight, which then only costs.
    rows = np.vstack([points, problem.negatives]) * [group in support for group in _groups(problem)]

    def restrict(coef, intercept):
        rising = [coef[list(problem.increasing)] >= 0] if problem.increasing else []
        falling = [coef[list(problem.decreasing)] <= 0] if problem.decreasing else []
        return rising + falling

    distances = sum(((x - z) ** 2).sum() for x in points for z in points)
    return svm_optimum(rows, signs, cost, 0.0, budget, restrict) + problem.cohesion * distances


@cache
def enumerated(problem):
    """The optimum over all labels and supports, or infinity if no labels are feasible."""
    groups = tuple(dict.fromkeys(_groups(problem)))
    budgets = _budgets(problem)
    cluster_cost = cache(lambda *cluster: _cluster_cost(problem, *cluster))

    def cost_within(clusters, shared, limit):
        return sum(
            min(cluster_cost(members, budget, support) for support in _largest_subsets(shared, limit))
            for members, budget in zip(clusters, budgets, strict=True)
        )

    partitions = [
        [tuple(i for i, label in enumerate(labels) if label == cluster) for cluster in range(problem.n_clusters)]
        for labels in product(range(problem.n_clusters), repeat=problem.n_positives)
        if labels_are_feasible(problem, labels)
    ]
    best = math.inf
    # The only short cut: a limit on features never lowers a cost.
    for unlimited, clusters in sorted((cost_within(clusters, groups, None), clusters) for clusters in partitions):
        if unlimited >= best:
            break
        for shared in _largest_subsets(groups, problem.max_total_features):
            best = min(best, cost_within(clusters, shared, problem.max_features))
    return best
