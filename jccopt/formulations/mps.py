"""A Pyomo model as an MPS file, which every general solver reads."""

from pathlib import Path
from typing import Any

import pyomo.environ as pyo
from pyomo.core.base.label import TextLabeler

LONGEST_LABEL = 200  # CPLEX takes 255 characters, and Pyomo adds a few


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
    options = {"labeler": _Labels(), "skip_objective_sense": True}
    _, key = model.write(str(path), format="mps", io_options=options, int_marker=True)
    symbols = model.solutions.symbol_map.pop(key).bySymbol
    if next(model.component_data_objects(pyo.SOSConstraint, active=True), None) is not None:
        _join_sos_sections(Path(path))
    return {name: component for name, component in symbols.items() if component.is_variable_type()}


class _Labels:
    """Pyomo's own, made ASCII, short enough for every solver, and distinct."""

    def __init__(self) -> None:
        self._plain = TextLabeler()
        self._taken: set[str] = set()

    def __call__(self, component: Any) -> str:
        label = self._plain(component).encode("ascii", "replace").decode().replace("?", "_")[:LONGEST_LABEL]
        while label in self._taken:
            label += f"_{len(self._taken)}"
        self._taken.add(label)
        return label


def _join_sos_sections(path: Path) -> None:
    """Pyomo repeats the section's header for each set, and no solver reads that."""
    before, header, sets = path.read_text("ascii").partition("\nSOS\n")
    path.write_text(before + header + sets.replace("\nSOS\n", "\n"), "ascii")
