"""Answers that owe nothing to the package: the formulas transcribed, and enumeration with Clarabel."""

import json
from functools import cache
from itertools import product
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

from jccopt import JCCProblem, load_instance, solve_svm
from jccopt.solvers.registry import SOLVERS

ROOT = Path(__file__).parent.parent
OPTIMA = json.loads((ROOT / "instances/optima.json").read_text())
TINY = [name for name in OPTIMA if name.startswith("tiny-")]


def instance(name):
    return load_instance(ROOT / "instances" / f"{name}.json")


def solvers_for(program):
    return [
        pytest.param(name, marks=pytest.mark.skipif(not solver.is_installed, reason=f"{name} is absent"))
        for name, solver in SOLVERS.items()
        if program in solver.programs
    ]


def near(optimum):
    return pytest.approx(optimum, rel=2e-4, abs=2e-6)


def plain_objective(problem, labels, coef, intercept):
    total = 0.0
    for cluster, (beta, b) in enumerate(zip(coef, intercept, strict=True)):
        members = [x for x, label in zip(problem.positives, labels, strict=True) if label == cluster]
        total += beta @ beta / 2
        total += problem.positive_weight * sum(max(0, 1 - (beta @ x + b)) for x in members)
        total += problem.negative_weight * sum(max(0, 1 + (beta @ x + b)) for x in problem.negatives)
        total += problem.cohesion * sum(((x - z) ** 2).sum() for x in members for z in members)
    return total


def svm_optimum(X, signs, cost, l1_penalty=0.0, l1_budget=None, restrict=lambda coef, intercept: []):
    # Solved in standardised variables, where Clarabel is accurate whatever the features' scales.
    centre, scale = X.mean(axis=0), np.maximum(X.std(axis=0), 1.0)
    scaled, shifted, slack = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(X), nonneg=True)
    coef = cp.multiply(scaled, 1 / scale)
    constraints = [cp.multiply(signs, (X - centre) / scale @ scaled + shifted) >= 1 - slack]
    constraints += restrict(coef, shifted - centre @ coef)
    if l1_budget is not None:
        constraints.append(cp.norm1(coef) <= l1_budget)
    objective = cp.sum_squares(coef) / 2 + l1_penalty * cp.norm1(coef) + cost @ slack
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")


def enumerated_optimum(problem, allowed=lambda labels: True, restrict=lambda coef, intercept: []):
    @cache
    def cluster_cost(members, budget):
        points = problem.positives[list(members)]
        sizes = [len(members), problem.n_negatives]
        cost = np.repeat([problem.positive_weight, problem.negative_weight], sizes)
        X, signs = np.vstack([points, problem.negatives]), np.repeat([1, -1], sizes)
        distances = sum(((x - z) ** 2).sum() for x in points for z in points)
        return svm_optimum(X, signs, cost, 0.0, budget, restrict) + problem.cohesion * distances

    return min(
        sum(
            cluster_cost(tuple(i for i, label in enumerate(labels) if label == cluster), budget)
            for cluster, budget in enumerate(problem.budgets)
        )
        for labels in product(range(problem.n_clusters), repeat=problem.n_positives)
        if allowed(labels)
    )


KINDS = ("plain", "cohesion", "unequal budgets", "badly scaled", "ties", "large", "offset")


def random_problem(seed):
    generator = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    n_positives, n_negatives, n_features = generator.integers([2, 2, 1], [7, 10, 5])
    n_clusters = int(generator.integers(2, 4))
    rows = generator.normal(size=(n_positives + n_negatives, n_features))
    rows[:n_positives] *= 2
    if kind == "badly scaled":
        rows = (rows + generator.normal(size=n_features)) * 10 ** generator.uniform(-2, 4, n_features)
    rows = {"ties": np.round(rows), "large": rows * 1e3, "offset": rows + 1e4}.get(kind, rows)
    return JCCProblem(
        rows[:n_positives],
        rows[n_positives:],
        n_clusters=n_clusters,
        l1_budget=generator.uniform(0.2, 4, n_clusters if kind == "unequal budgets" else None),
        positive_weight=generator.choice([0.5, 1, 3]),
        negative_weight=generator.choice([0.2, 0.5, 1]),
        cohesion=generator.uniform(0.005, 0.1) if kind == "cohesion" else 0.0,
    )


@cache
def overlapping(seed):
    """A problem that takes a real search, and its optimum by enumeration.

    It has thousands of clusters, so their SVMs are solved natively; test_svm.py holds those to Clarabel.
    """
    generator = np.random.default_rng(seed)
    n_clusters = 3 if seed % 4 == 3 else 2
    rows = generator.normal(size=(31, 4)) + np.repeat([[0.4], [0.0]], [11, 20], axis=0)
    rows = np.round(rows) if seed % 5 == 4 else rows
    problem = JCCProblem(
        rows[:11],
        rows[11:],
        n_clusters=n_clusters,
        l1_budget=generator.uniform(0.5, 4, n_clusters if seed % 4 == 2 else None),
        negative_weight=generator.uniform(0.4, 1.2) / n_clusters,
        cohesion=generator.uniform(0.002, 0.03) if seed % 2 else 0.0,
    )
    subsets = (np.arange(2**11)[:, None] >> np.arange(11)) & 1
    distances = np.square(rows[:11, None] - rows[:11]).sum(axis=2)
    cohesion = problem.cohesion * ((subsets @ distances) * subsets).sum(axis=1)

    @cache
    def costs(budget):
        every_cost = np.hstack([subsets, np.full((2**11, 20), problem.negative_weight)])
        return cohesion + [solve_svm(rows, problem.signs, cost, l1_budget=budget).objective for cost in every_cost]

    labels = np.array(list(product(range(n_clusters), repeat=11)))
    totals = sum(costs(budget)[(labels == at) @ 2 ** np.arange(11)] for at, budget in enumerate(problem.budgets))
    return problem, totals.min()
