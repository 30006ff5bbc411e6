"""The declared programs: data in, an unsolved Pyomo or CVXPY model out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jccopt.formulations.hsic_lasso import hsic_lasso_model as hsic_lasso_model
    from jccopt.formulations.jcc import jcc_model as jcc_model
    from jccopt.formulations.mps import write_mps as write_mps
    from jccopt.formulations.sparse_svm import sparse_svm_model as sparse_svm_model

# Whoever uses one modelling language does not wait for the other to load.
_HOMES = {"hsic_lasso_model": "hsic_lasso", "jcc_model": "jcc", "sparse_svm_model": "sparse_svm", "write_mps": "mps"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
