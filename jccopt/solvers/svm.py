"""One way to solve and check a sparse SVM, whichever solver does the work."""

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from jccopt.core.checks import Ints
from jccopt.core.errors import InputError, SolverError
from jccopt.core.gap import relative_gap
from jccopt.core.settings import Settings
from jccopt.core.svm import SVMFit, SVMProblem
from jccopt.solvers import registry

ACCEPTED_GAP = 1e-4  # the default gap of an exact solve; a fit with a larger one could spoil a proof
TOO_FEW_DIGITS = (
    "Rounding leaves a gap open: the features and costs span more digits than floating point holds. "
    "Standardise the features, and bring the costs nearer to 1."
)


class SVMSolver:
    """Solves SVMs that share their rows and signs, such as those of one JCC problem."""

    def __init__(
        self, name: str = "auto", options: Mapping[str, Any] | None = None, time_limit: float | None = None
    ) -> None:
        """`time_limit` holds for each solve of a general solver."""
        self._seconds = Settings(time_limit=time_limit).seconds_allowed
        self.name = registry.resolve(name, registry.CONVEX)
        self._options = options or {}
        if self.name == "native":
            from jccopt.solvers.native.svm import load

            refuse_native_options(options)
            load()
        self._engine = self._new_engine()

    def _new_engine(self) -> Any:
        if self.name == "native":
            from jccopt.solvers.native.svm import NativeSVM

            return NativeSVM()
        from jccopt.solvers.convex import ConvexSVM

        return ConvexSVM(self.name, self._options)

    def fresh(self) -> "SVMSolver":
        """The same solver, for other rows."""
        other = copy(self)
        other._engine = self._new_engine()
        return other

    def solve(self, problem: SVMProblem, start: SVMFit | None = None, seconds: float = math.inf) -> SVMFit:
        """A fit whose multipliers prove how near the optimum it is.

        A general solver that is not near has failed. The native one ends short only where floating point does,
        so its fit is returned, and the caller reports the gap.
        """
        return self._solve_with(self._engine, problem, start, seconds)

    def solve_on(
        self, features: Ints, problem: SVMProblem, start: SVMFit | None = None, seconds: float = math.inf
    ) -> SVMFit:
        """The best fit that weighs only these features. Its bound holds for them alone."""
        n_features = problem.rows.shape[1]
        if features.size == n_features:
            return self.solve(problem, start, seconds)
        if not features.size:  # the solvers need a feature, even one that may not have a weight
            features = np.zeros(1, np.intp)
            problem = replace(problem, coef_bounds=np.zeros((2, n_features)))
        narrow = problem.on_features(features)
        if start is not None:
            kept = start.coef[features]
            is_whole = np.count_nonzero(kept) == np.count_nonzero(start.coef)
            start = replace(start, coef=kept) if is_whole else narrow.certify(kept, start.multipliers)
        fit = self._solve_with(self._new_engine(), narrow, start, seconds)
        coef = np.zeros(n_features)
        coef[features] = fit.coef
        return replace(fit, coef=coef)

    def _solve_with(self, engine: Any, problem: SVMProblem, start: SVMFit | None, seconds: float) -> SVMFit:
        if not (problem.cost @ (problem.signs > 0) and problem.cost @ (problem.signs < 0)):
            return problem.flat_fit()  # one class: nothing to separate
        fit = engine.solve(problem, start, min(seconds, self._seconds))
        if self.name != "native" and not fit.is_within(ACCEPTED_GAP):
            raise SolverError(
                f"{self.name} left a gap of {relative_gap(fit.objective, fit.lower_bound):.1e} on a sparse SVM. "
                "Give it more time if it had a limit, or use the native solver."
            )
        return fit


def refuse_native_options(options: Mapping[str, Any] | None) -> None:
    if options:
        raise InputError(f"The native solver takes no options, but got: {', '.join(map(str, options))}.")
