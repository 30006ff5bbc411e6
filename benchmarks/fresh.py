"""Instances drawn from a seed, across sizes, overlap, clusters, cohesion and class weights."""

import numpy as np

from jccopt import JCCProblem
from jccopt.datasets import make_planted


def fresh_instance(seed: int) -> JCCProblem:
    """Its printed MIP has at most 1,000 constraints, so that CPLEX's free edition takes it."""
    generator = np.random.default_rng(seed)
    n_clusters = int(generator.integers(2, 6))
    has_cohesion = generator.random() < 0.2
    if has_cohesion:
        n_positives = int(np.sqrt(generator.uniform(350, 600) / n_clusters))
    else:
        n_positives = int(generator.uniform(40, 150) / n_clusters)
    cohort = make_planted(
        n_positives,
        n_negatives=int(n_positives * generator.uniform(1.0, 2.0)),
        n_features=2 * n_clusters + int(generator.integers(0, 7)),
        n_clusters=n_clusters,
        shift=generator.uniform(2.0, 4.5),
        random_state=seed,
    )
    budgets = generator.uniform(1.5, 5.0, n_clusters)
    return cohort.problem(
        l1_budget=budgets.tolist() if generator.random() < 0.15 else budgets[0],
        positive_weight=generator.choice([0.5, 1.0, 1.0, 2.0]),
        negative_weight=generator.choice([0.5, 1.0, 2.0]) / n_clusters,
        cohesion=10 ** generator.uniform(-3, -2) if has_cohesion else 0.0,
    )
