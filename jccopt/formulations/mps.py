"""A Pyomo model as an MPS file, which every general solver reads."""

from pathlib import Path
from typing import Any

import pyomo.environ as pyo


def write_mps(model: pyo.ConcreteModel, path: str | Path) -> dict[str, Any]:
    """Write the model with readable names, and return its variables by the names in the file."""
    options = {"symbolic_solver_labels": True, "skip_objective_sense": True}
    _, key = model.write(str(path), format="mps", io_options=options, int_marker=True)
    symbols = model.solutions.symbol_map.pop(key).bySymbol
    return {name: each for name, each in symbols.items() if each.is_variable_type()}
