"""Which types of admission a disease causes: section 5.2 of the JCC paper."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from jccopt.core.errors import InputError


def attribution_table(types: pd.Series, has_disease: np.ndarray, alpha: float) -> pd.DataFrame:
    """A one-sided test of two proportions for each type, from every admission's type and its patient's group."""
    sizes = has_disease.sum(), (~has_disease).sum()
    if not all(sizes):
        raise InputError("Attribution needs admissions of patients with the disease and of patients without it.")
    counts = pd.crosstab(types.to_numpy(), has_disease)
    diseased, others = counts[True], counts[False]
    pooled = (diseased + others) / sum(sizes)
    error = np.sqrt(pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))
    z = ((diseased / sizes[0] - others / sizes[1]) / error).fillna(0.0)
    table = pd.DataFrame(
        {"with the disease": diseased, "without": others, "z": z, "p": ndtr(-z), "attributed": ndtr(-z) < alpha}
    )
    return table.sort_values("z", ascending=False, kind="stable").rename_axis("type").reset_index()
