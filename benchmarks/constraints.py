"""Problems with constraints: the exact solver against CPLEX, ACC's quality and cost, and the best-subset SVM."""

from itertools import count

import numpy as np

from benchmarks import tables
from benchmarks.common import OPTIMA, check_agreement, header, library, row, timed
from benchmarks.exact import GAP, native, peer, summary
from benchmarks.fresh import KINDS, fresh_constrained
from benchmarks.heuristic import print_quality
from jccopt import JCCProblem, problem_from_table, solve_acc, solve_exact
from jccopt.datasets import make_counts
from jccopt.formulations import jcc_model

FREE_CPLEX_ROWS = 1000
FRESH_INSTANCES = 3 * len(KINDS)
SUBSET_SECONDS = 60


def _cplex(problem):
    """On the printed MIP, or on the strong one where the free edition refuses that. None if it refuses both."""
    for formulation in ("printed", "strong"):
        if jcc_model(problem, formulation).nconstraints() <= FREE_CPLEX_ROWS:
            return formulation, peer("cplex", problem, formulation=formulation)
    return None, None


def constrained(arguments):
    """The library's instances, and fresh ones that take CPLEX 0.5 to 60 s."""
    header("Instance", "MIP", "native, s", "CPLEX, s", "Ratio")
    ratios = []

    def compare(name, problem, formulation, cplex, *optima):
        _, seconds = native(name, problem, cplex.objective, *optima)
        ratios.append(cplex.seconds / seconds)
        row(name, formulation, seconds, cplex.seconds, ratios[-1])

    problems = library("constrained-")
    for name, problem in problems.items():
        compare(f"`{name}`", problem, *_cplex(problem), OPTIMA[name])
    for seed in count(arguments.seed):
        kind, problem = fresh_constrained(seed)
        formulation, cplex = _cplex(problem)
        if formulation == "printed" and cplex.objective is not None and cplex.seconds >= 0.5:
            compare(f"Seed {seed}, {kind}", problem, formulation, cplex)
        if len(ratios) == len(problems) + FRESH_INSTANCES:
            break
    summary("CPLEX", ratios)


def constrained_quality(arguments):
    print_quality(lambda seed: fresh_constrained(seed)[1], arguments.seed, ["improved"])


def _with_every_constraint(problem, seed):
    generator = np.random.default_rng(seed)
    signed = generator.permutation(problem.n_features)[:10]
    pairs = generator.permutation(problem.n_positives)[:200].reshape(-1, 2)
    return problem.replace(
        max_features=5,
        increasing=signed[:5],
        decreasing=signed[5:],
        together=pairs[:50],
        apart=pairs[50:],
        min_cluster_size=int(0.8 * problem.n_positives / problem.n_clusters),
    )


def constrained_scale(arguments):
    problems = {"Count cohort, three clusters": make_counts(random_state=arguments.seed).problem()}
    if arguments.data is not None:
        features, outcome, _ = tables.support2(arguments.data)
        for n_clusters in (2, 3):
            problems[f"SUPPORT2, {n_clusters} clusters"] = problem_from_table(features, outcome, n_clusters=n_clusters)
    header("Table", "Without constraints, s", "With them, s", "Ratio", "Rise of the objective")
    for name, problem in problems.items():
        plain, plain_seconds = timed(solve_acc, problem)
        kept, seconds = timed(solve_acc, _with_every_constraint(problem, arguments.seed))
        row(name, plain_seconds, seconds, seconds / plain_seconds, f"{kept.objective / plain.objective - 1:+.1%}")


def _subset_problem(rows, is_positive, size):
    return JCCProblem(rows[is_positive], rows[~is_positive], 1, negative_weight=1.0, max_features=size)


def _correlated(n_rows, n_features, size, seed):
    """Neighbouring features correlate by 0.5. Twice as many matter as may be kept, with falling effects."""
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(n_rows, n_features))
    for feature in range(1, n_features):
        rows[:, feature] = 0.5 * rows[:, feature - 1] + np.sqrt(0.75) * rows[:, feature]
    effects = np.zeros(n_features)
    effects[generator.permutation(n_features)[: 2 * size]] = np.linspace(1.0, 0.2, 2 * size)
    return _subset_problem(rows, rows @ effects + generator.logistic(size=n_rows) > 0, size)


def _support2(data, seed):
    """2,000 patients, and the 30 features that correlate most with death."""
    features, outcome, _ = tables.support2(data)
    problem = problem_from_table(features, outcome, sample=2000, random_state=seed)
    strength = np.abs(problem.positives.mean(axis=0) - problem.negatives.mean(axis=0))
    return _subset_problem(problem.rows[:, np.argsort(-strength)[:30]], problem.signs > 0, 5)


def subsets(arguments):
    problems = {"Correlated": _correlated(2000, 30, 5, arguments.seed)}
    if arguments.data is not None:
        problems["SUPPORT2"] = _support2(arguments.data, arguments.seed)
    header("5 of 30 features on 2,000 rows", "native, s", "SCIP, s", "Ratio")
    for name, problem in problems.items():
        result, seconds = native(name, problem)
        scip = peer("scip", problem, limit=SUBSET_SECONDS, formulation="strong")
        if scip.objective is not None:
            check_agreement(name, result.objective, scip.objective, 2 * GAP)
        over = "over " if scip.objective is None else ""
        row(name, seconds, f"{over}{scip.seconds:.0f}", f"{over}{scip.seconds / seconds:,.0f}")


def subset_reach(arguments):
    header("Rows", "Features", "Kept", "Seconds", f"Gap after {SUBSET_SECONDS} s")
    for shape in (
        (20_000, 30, 5),
        (200_000, 30, 5),
        (2000, 100, 5),
        (2000, 300, 5),
        (2000, 1000, 5),
        (20_000, 200, 5),
        (2000, 100, 10),
        (2000, 100, 20),
    ):
        result = solve_exact(_correlated(*shape, arguments.seed), time_limit=SUBSET_SECONDS)
        row(*(f"{size:,}" for size in shape), result.seconds, "" if result.status == "optimal" else f"{result.gap:.1%}")
