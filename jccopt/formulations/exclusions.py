"""Rows that rule assignments out of a JCC model."""

import numpy as np
import pyomo.environ as pyo

from jccopt.core.checks import Mask


def exclude(model: pyo.ConcreteModel, places: Mask) -> None:
    """Demand that some positive is in a cluster that its row of `places` does not mark."""
    if model.component("jccopt_found") is None:
        model.jccopt_found = pyo.ConstraintList()
    marked = sum(model.assign[i, cluster] for i, cluster in np.argwhere(places).tolist())
    model.jccopt_found.add(marked <= len(places) - 1)
