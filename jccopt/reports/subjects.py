"""What each plot can draw, and what to call for anything else.

Models are imported where they are needed: they load scikit-learn, which the plots of a solve do without.
"""

from typing import TYPE_CHECKING, Any

from jccopt.core.errors import InputError
from jccopt.core.result import Result
from jccopt.studies.comparison import METHOD_NAMES, Comparison

if TYPE_CHECKING:
    from jccopt.models.linear.description import LinearDescription


def check_evaluation(plot: str, given: object) -> None:
    from jccopt.studies.results import Evaluation

    if not isinstance(given, Evaluation):
        raise _wrong_kind(plot, "what evaluate(table, outcome, models) returns", given)


def check_study(plot: str, given: object) -> None:
    from jccopt.studies.solver_study import SolverStudy

    if not isinstance(given, SolverStudy):
        raise _wrong_kind(plot, "what solver_study(path) returns", given)


def check_selector(plot: str, given: object) -> None:
    from sklearn.utils.validation import check_is_fitted

    from jccopt.models.hsic.estimator import HSICLasso

    if not isinstance(given, HSICLasso):
        raise _wrong_kind(plot, "what HSICLasso().fit(X, y) returns", given)
    check_is_fitted(given)


def linear_description(plot: str, given: Any) -> "LinearDescription":
    from jccopt.models.base import RiskClassifier
    from jccopt.models.linear.description import LinearDescription
    from jccopt.models.pipeline import RiskPipeline

    model = given.classifier if isinstance(given, RiskPipeline) else given
    description = model.explain() if isinstance(model, RiskClassifier) else model
    if not isinstance(description, LinearDescription):
        raise _wrong_kind(plot, "a linear model, such as make_model('jcc').fit(X, y), or its explain()", model)
    return description


def exact_result(plot: str, given: object) -> Result:
    if isinstance(given, Comparison):
        if "exact" not in given.results:
            raise InputError("This comparison was interrupted before the exact search. Call plot_acc_trace.")
        _check_solved(given)
        return given.results["exact"]
    if not isinstance(given, Result):
        raise _wrong_kind(plot, "what solve_exact, solve_model or compare returns", given)
    _check_solved(given)
    if given.lower_bound is None:
        raise InputError("This result is from ACC, which proves no bound. Call plot_acc_trace.")
    return given


def acc_results(plot: str, given: object) -> dict[str, Result]:
    """By their names in a legend."""
    if isinstance(given, Comparison):
        _check_solved(given)
        return {_label(method, result): result for method, result in given.results.items() if method != "exact"}
    if not isinstance(given, Result):
        raise _wrong_kind(plot, "what solve_acc or compare returns", given)
    _check_solved(given)
    if given.lower_bound is not None:
        raise InputError("This result is from an exact search. Call plot_exact_trace.")
    return {"ACC": given}


def _check_solved(given: Result | Comparison) -> None:
    result = given.best if isinstance(given, Comparison) else given
    if result.status == "infeasible":
        raise InputError("The model is infeasible, so there is no objective to draw.")
    if result.solution is None:
        raise InputError("No solution was found, so there is no objective to draw.")


def _label(method: str, result: Result) -> str:
    leaves_out_cohesion = method == "acc-paper" and result.outline.settings["cohesion"]
    return f"{METHOD_NAMES[method]}, without cohesion" if leaves_out_cohesion else METHOD_NAMES[method]


def _wrong_kind(plot: str, wanted: str, given: object) -> InputError:
    return InputError(f"{plot} draws {wanted}, not {type(given).__name__}.")
