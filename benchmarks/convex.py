"""The sparse SVM against CVXPY's solvers, and ACC at the paper's size."""

import warnings

import cvxpy as cp
import numpy as np
from scipy import sparse

from benchmarks.common import check_agreement, header, peak_bytes, row, timed
from jccopt import solve_acc, solve_svm
from jccopt.core.svm import checked_svm
from jccopt.datasets import make_counts, make_planted
from jccopt.formulations import sparse_svm_model


def _svm_of(problem, rows=None):
    svm = problem.cluster_svm(0, 1.0)
    return problem.rows if rows is None else rows, svm.signs, svm.cost, 0.0, svm.l1_budget


def peer_svm(solver, svm, **options):
    """The solver's own time, and the objective of its answer once that is made feasible."""
    model = sparse_svm_model(*svm)
    with warnings.catch_warnings(action="ignore"):
        model.problem.solve(solver=solver, ignore_dpp=True, **options)
    fit = checked_svm(*svm).certify(model.coef.value, model.margins.dual_value)
    return model.problem.solver_stats.solve_time, fit.objective


def svm(arguments):
    seed = arguments.seed
    middling = make_planted(600, 1400, 40, shift=2.0, random_state=seed).problem()
    rows = middling.rows
    shapes = {
        "Counts, 27,000 × 212": _svm_of(make_counts(random_state=seed).problem()),
        "60 × 2,000": _svm_of(make_planted(20, 40, 2000, random_state=seed).problem()),
        "200 × 5": _svm_of(make_planted(70, 130, 5, random_state=seed).problem()),
        "Unscaled, 2,000 × 40": _svm_of(middling, (rows + 5) * np.geomspace(0.01, 1000, 40)),
        "Duplicated, 2,000 × 40": _svm_of(middling, rows[np.arange(2000) // 4 * 4][:, np.arange(40) // 2]),
        "Separable, 2,000 × 40": _svm_of(make_planted(600, 1400, 40, shift=14.0, random_state=seed).problem()),
    }
    header("Data", "native, s", "Clarabel, s", "Ratio", "OSQP, s", "OSQP's excess")
    for name, arrays in shapes.items():
        fit, seconds = timed(solve_svm, *arrays)
        clarabel, optimum = peer_svm(cp.CLARABEL, arrays)
        check_agreement(name, fit.objective, optimum, 1e-6)
        osqp, reached = peer_svm(cp.OSQP, arrays, time_limit=30.0)
        row(name, seconds, clarabel, clarabel / seconds, osqp, f"{reached / fit.objective - 1:.0e}")


def scale(arguments):
    """Memory is what the call allocates, as a multiple of the data's size."""
    header("Count cohort", "One SVM, s", "Its memory", "One start of ACC, s", "Its memory")
    for name, factor, standardise in (
        ("27,000 rows", 1, True),
        ("270,000 rows", 10, True),
        ("27,000, sparse", 1, False),
    ):
        problem = make_counts(
            1890 * factor, 25110 * factor, standardise=standardise, random_state=arguments.seed
        ).problem()
        size = problem.rows.nbytes
        if not standardise:
            problem = problem.replace(positives=sparse.csr_array(problem.positives))
            size = problem.rows.data.nbytes + problem.rows.indices.nbytes
        row(
            name,
            timed(solve_svm, *_svm_of(problem))[1],
            peak_bytes(solve_svm, *_svm_of(problem)) / size,
            timed(solve_acc, problem, n_starts=1)[1],
            peak_bytes(solve_acc, problem, n_starts=1, time_limit=15) / size,
        )
