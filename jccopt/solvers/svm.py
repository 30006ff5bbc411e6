"""One way to solve and check a sparse SVM, whichever solver does the work."""

import math
from collections.abc import Mapping
from typing import Any

from jccopt.core.errors import InputError, SolverError
from jccopt.core.gap import relative_gap
from jccopt.core.svm import SVMFit, SVMProblem
from jccopt.solvers import registry

ACCEPTED_GAP = 1e-4  # the default gap of an exact solve; a fit with a larger one could spoil a proof
TOO_FEW_DIGITS = (
    "Rounding leaves a gap open: the features and costs span more digits than floating point holds. "
    "Standardise the features, and bring the costs nearer to 1."
)


class SVMSolver:
    """Solves SVMs that share their rows and signs, such as those of one JCC problem."""

    def __init__(self, name: str = "auto", options: Mapping[str, Any] | None = None) -> None:
        self.name = registry.resolve(name, registry.CONVEX)
        self._engine: Any
        if self.name == "native":
            from jccopt.solvers.native.svm import NativeSVM, load

            refuse_native_options(options)
            load()
            self._engine = NativeSVM()
        else:
            from jccopt.solvers.convex import ConvexSVM

            self._engine = ConvexSVM(self.name, options or {})

    def solve(self, problem: SVMProblem, start: SVMFit | None = None, seconds: float = math.inf) -> SVMFit:
        """A fit whose multipliers prove how near the optimum it is.

        A general solver that is not near has failed. The native one ends short only where floating point does,
        so its fit is returned, and the caller reports the gap.
        """
        if not (problem.cost @ (problem.signs > 0) and problem.cost @ (problem.signs < 0)):
            return problem.flat_fit()  # one class: nothing to separate
        fit = self._engine.solve(problem, start, seconds)
        if self.name != "native" and not fit.is_within(ACCEPTED_GAP):
            raise SolverError(
                f"{self.name} left a gap of {relative_gap(fit.objective, fit.lower_bound):.1e} on a sparse SVM. "
                "Use the native solver."
            )
        return fit


def refuse_native_options(options: Mapping[str, Any] | None) -> None:
    if options:
        raise InputError(f"The native solver takes no options, but got: {', '.join(map(str, options))}.")
