"""Which types of admission a disease causes: section 5.2 of the JCC paper."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from jccopt.core.errors import InputError


def attribution_table(types: pd.Series, has_disease: np.ndarray, alpha: float) -> pd.DataFrame:
    """A one-sided test of two proportions for each type, from every admission's type and its patient's group."""
    n_diseased = has_disease.sum()
    n_others = (~has_disease).sum()
    if not (n_diseased and n_others):
        raise InputError("Attribution needs admissions of patients with the disease and of patients without it.")
    counts = pd.crosstab(types.to_numpy(), has_disease)
    diseased = counts[True]
    others = counts[False]
    pooled_share = (diseased + others) / (n_diseased + n_others)
    standard_error = np.sqrt(pooled_share * (1 - pooled_share) * (1 / n_diseased + 1 / n_others))
    z = ((diseased / n_diseased - others / n_others) / standard_error).fillna(0.0)  # 0 / 0 if there is only one type
    p = ndtr(-z)
    table = pd.DataFrame({"with the disease": diseased, "without": others, "z": z, "p": p, "attributed": p < alpha})
    return table.sort_values("z", ascending=False, kind="stable").rename_axis("type").reset_index()
