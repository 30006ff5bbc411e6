"""Instances drawn from a seed, across sizes, overlap, clusters, cohesion and class weights."""

import numpy as np

from benchmarks.common import INSTANCES
from jccopt import JCCProblem, load_instance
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


KINDS = ("features", "total features", "signs", "size", "links", "weights", "mixture")
CLINICAL = ("open-cleveland", "overlap-heart-failure-110", "overlap-pima-120")


def fresh_constrained(seed: int) -> tuple[str, JCCProblem]:
    """The name of a constraint or a mixture, and a problem with it: planted, or a sample of a clinical table."""
    generator = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    problem = _small_problem(generator)
    n_positives, n_features = problem.n_positives, problem.n_features
    signed = generator.permutation(n_features)[: generator.integers(3, n_features)]
    n_increasing = generator.integers(signed.size + 1)
    pairs = generator.permutation(n_positives)[: 2 * min(generator.integers(2, 8), n_positives // 2)].reshape(-1, 2)
    n_together = generator.integers(len(pairs) + 1)
    settings = {
        "features": {"max_features": int(generator.integers(1, 5))},
        "total features": {"max_total_features": int(generator.integers(2, 6))},
        "signs": {"increasing": signed[:n_increasing], "decreasing": signed[n_increasing:]},
        "size": {"min_cluster_size": int(generator.uniform(0.6, 1.0) * n_positives / problem.n_clusters)},
        "links": {"together": pairs[:n_together], "apart": pairs[n_together:]},
        "weights": {
            "positive_weight": generator.uniform(0.2, 3.0, n_positives),
            "negative_weight": problem.negative_weight * generator.uniform(0.2, 2.5, problem.n_negatives),
        },
    }
    mixed = generator.choice(list(settings), generator.integers(2, 6), replace=False)
    for name in mixed if kind == "mixture" else [kind]:
        problem = problem.replace(**settings[name])
    return kind, problem


def _small_problem(generator) -> JCCProblem:
    n_clusters = 3 if generator.random() < 0.25 else 2
    n_positives = int(generator.uniform(36, 72) / n_clusters)
    n_negatives = int(n_positives * generator.uniform(1.2, 1.8))
    settings = {
        "n_clusters": n_clusters,
        "l1_budget": generator.uniform(2.0, 4.0),
        "negative_weight": 1 / n_clusters,
        "cohesion": 0.002 if n_positives * n_clusters < 48 and generator.random() < 0.3 else 0.0,
    }
    if generator.random() < 0.5:
        table = load_instance(INSTANCES / f"{generator.choice(CLINICAL)}.json")
        positives = generator.permutation(table.positives)[:n_positives]
        return JCCProblem(positives, generator.permutation(table.negatives)[:n_negatives], **settings)
    n_features = int(generator.integers(7, 15))
    shift = generator.uniform(2.0, 4.0)
    seed = int(generator.integers(2**31))
    return make_planted(n_positives, n_negatives, n_features, n_clusters, shift, seed).problem(**settings)
