"""A Pyomo model as an MPS file, which every general solver reads."""

from pathlib import Path
from typing import Any

import pyomo.environ as pyo


def write_mps(model: pyo.ConcreteModel, path: str | Path) -> dict[str, Any]:
    """Write a Pyomo model as an MPS file with readable names. The file holds every row of the data.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        From `jcc_model`, edited or not.
    path : str or Path
        The file to write.

    Returns
    -------
    dict
        The model's variables, by their names in the file.

    Examples
    --------
    >>> from jccopt import load_instance
    >>> from jccopt.formulations import jcc_model, write_mps
    >>> variables = write_mps(jcc_model(load_instance("tiny-plain")), "tiny.mps")
    >>> variables["assign(0_1)"].name
    'assign[0,1]'
    """
    options = {"symbolic_solver_labels": True, "skip_objective_sense": True}
    _, key = model.write(str(path), format="mps", io_options=options, int_marker=True)
    symbols = model.solutions.symbol_map.pop(key).bySymbol
    return {name: component for name, component in symbols.items() if component.is_variable_type()}
