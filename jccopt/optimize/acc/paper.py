"""ACC as published: Algorithms 1 and 2 of Brisimi et al. (2018)."""

import numpy as np

from jccopt.core.checks import Ints
from jccopt.core.constraints import SIGNS
from jccopt.core.errors import SolverError
from jccopt.core.problem import JCCProblem
from jccopt.core.routing import own_scores, projection_weights
from jccopt.optimize.acc.run import Run
from jccopt.solvers.clusters import Clustering

HONOURED = SIGNS  # its rule moves each positive alone, and its proof of descent needs optimal classifiers
TIE = 1e-6  # scores this close are equal, so that the path does not depend on a solver's rounding


def alternate(run: Run, labels: Ints, routing_features: Ints, stopping: str) -> None:
    """Fit and re-cluster in turn, until no label changes or the objective without cohesion stops falling."""
    current = run.fitter.fit(labels)
    run.adopt(current, current.loss)
    for _ in range(run.max_rounds):
        labels = recluster(run.problem, current, routing_features)
        if np.array_equal(labels, current.labels):
            return  # under either rule, since the same labels give the same objective
        previous = current
        current = run.fitter.fit(labels, previous.fits)
        _check_descent(run.problem, previous, current)
        run.adopt(current, current.loss)
        if stopping == "objective" and current.loss >= previous.loss * (1 - TIE):
            return
    run.status = "iteration_limit"


def recluster(problem: JCCProblem, fitted: Clustering, routing_features: Ints) -> Ints:
    """Each positive takes the largest projection among the clusters that score it no lower (guard 5)."""
    scores = fitted.scores
    projected = problem.positives @ projection_weights(fitted.coef, routing_features).T
    allowed = np.where(scores >= own_scores(scores, fitted.labels)[:, None] - TIE, projected, -np.inf)
    is_best = allowed >= allowed.max(axis=1, keepdims=True) - TIE
    return np.where(own_scores(is_best, fitted.labels), fitted.labels, is_best.argmax(axis=1))


def _check_descent(problem: JCCProblem, previous: Clustering, current: Clustering) -> None:
    """Theorem 4.3. The new fits may be off by their proved gaps, and each moved positive by a tie."""
    moved_cost = problem.positive_costs @ (previous.labels != current.labels)
    allowance = sum(fit.objective - fit.lower_bound for fit in current.fits) + TIE * moved_cost
    if current.loss > previous.loss * (1 + TIE) + allowance:
        raise SolverError(f"ACC's objective rose from {previous.loss:.9g} to {current.loss:.9g}; try another solver.")
