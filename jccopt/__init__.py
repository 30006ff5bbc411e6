"""Joint clustering and classification for interpretable patient-risk models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from jccopt.algorithms.acc import solve_acc as solve_acc
    from jccopt.algorithms.exact import solve_exact as solve_exact
    from jccopt.algorithms.exact import solve_model as solve_model
    from jccopt.algorithms.svm import solve_svm as solve_svm
    from jccopt.algorithms.workers import on_cluster as on_cluster
    from jccopt.core.errors import InputError as InputError
    from jccopt.core.errors import JCCError as JCCError
    from jccopt.core.errors import SolverError as SolverError
    from jccopt.core.problem import JCCProblem as JCCProblem
    from jccopt.core.result import Result as Result
    from jccopt.ehr.build import build_features as build_features
    from jccopt.estimators.hsic import HSICLasso as HSICLasso
    from jccopt.estimators.jcc import JCCClassifier as JCCClassifier
    from jccopt.estimators.klrt import KLRTClassifier as KLRTClassifier
    from jccopt.estimators.moments import MomentKernel as MomentKernel
    from jccopt.estimators.paths import DecisionPathClassifier as DecisionPathClassifier
    from jccopt.estimators.paths import EntropyTreeClassifier as EntropyTreeClassifier
    from jccopt.estimators.pipelines import make_model as make_model
    from jccopt.estimators.preprocessing import TablePreprocessor as TablePreprocessor
    from jccopt.estimators.svm import SparseLinearSVM as SparseLinearSVM
    from jccopt.io.instances import load_instance as load_instance
    from jccopt.io.instances import save_instance as save_instance
    from jccopt.io.models import load_model as load_model
    from jccopt.io.models import save_model as save_model
    from jccopt.io.results import load_result as load_result
    from jccopt.io.results import save_result as save_result
    from jccopt.io.tables import read_table as read_table
    from jccopt.studies.comparison import compare as compare
    from jccopt.studies.evaluation import evaluate as evaluate
    from jccopt.tables.problems import problem_from_table as problem_from_table

# Names load on first use, so that importing the package pays for no solver or modelling language.
_HOMES = {
    "DecisionPathClassifier": "estimators.paths",
    "EntropyTreeClassifier": "estimators.paths",
    "HSICLasso": "estimators.hsic",
    "MomentKernel": "estimators.moments",
    "InputError": "core.errors",
    "JCCError": "core.errors",
    "JCCProblem": "core.problem",
    "JCCClassifier": "estimators.jcc",
    "KLRTClassifier": "estimators.klrt",
    "SparseLinearSVM": "estimators.svm",
    "TablePreprocessor": "estimators.preprocessing",
    "load_model": "io.models",
    "load_result": "io.results",
    "save_result": "io.results",
    "problem_from_table": "tables.problems",
    "make_model": "estimators.pipelines",
    "read_table": "io.tables",
    "save_model": "io.models",
    "Result": "core.result",
    "SolverError": "core.errors",
    "build_features": "ehr.build",
    "evaluate": "studies.evaluation",
    "on_cluster": "algorithms.workers",
    "compare": "studies.comparison",
    "load_instance": "io.instances",
    "save_instance": "io.instances",
    "solve_acc": "algorithms.acc",
    "solve_exact": "algorithms.exact",
    "solve_model": "algorithms.exact",
    "solve_svm": "algorithms.svm",
}
_SUBMODULES = ("bounds", "datasets", "formulations", "reports")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"jccopt.{name}")
    if name in _HOMES:
        return getattr(import_module(f"jccopt.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'jccopt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
