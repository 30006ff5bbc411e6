"""Small made-up tables."""

import numpy as np
import pandas as pd


def clinic(n_rows=240, seed=0):
    """Two ways to fall ill, with text columns and gaps."""
    generator = np.random.default_rng(seed)
    is_ill = generator.random(n_rows) < 0.3
    is_renal = is_ill & (generator.random(n_rows) < 0.5)
    table = pd.DataFrame(
        {
            "age": generator.normal(65, 10, n_rows).round(),
            "creatinine": generator.normal(1 + is_renal, 0.3).round(2),
            "sodium": generator.normal(139 - 9 * (is_ill & ~is_renal), 3).round(1),
            "smoker": np.where(generator.random(n_rows) < 0.2 + 0.4 * is_ill, "yes", "no"),
            "ward": generator.choice(["north", "south", "east"], n_rows),
        }
    )
    table.loc[generator.random(n_rows) < 0.08, "age"] = np.nan
    return table, is_ill.astype(int)


def numbers(n_rows=160, seed=0):
    """Four columns of numbers, of which `a` raises the risk and `b` lowers it."""
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(n_rows, 4)).round(3)
    is_ill = rows[:, 0] - rows[:, 1] + generator.normal(size=n_rows) > 1
    return pd.DataFrame(rows, columns=list("abcd")), is_ill.astype(int)


def visits(n_patients=100, n_visits=4, seed=0):
    """Pure noise. A patient's labs change little between visits. Returns the table, the outcome and the patients."""
    generator = np.random.default_rng(seed)
    who = np.repeat(np.arange(n_patients), n_visits)
    labs = generator.normal(size=(n_patients, 6))[who] + 0.2 * generator.normal(size=(who.size, 6))
    died = (generator.random(n_patients) < 0.4)[who].astype(int)
    return pd.DataFrame(labs.round(2)).add_prefix("lab"), died, 1000 + generator.permutation(9000)[who]


def vitals(n_rows=600, seed=0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "pulse": generator.normal(85, 14, n_rows).round(),
            "age": generator.integers(30, 95, n_rows),
            "creatinine": generator.lognormal(0, 0.35, n_rows).round(2),
        }
    )
    log_odds = (table["pulse"] - 85) / 10 + (table["age"] - 62) / 25 + 2 * (table["creatinine"] - 1) - 1.5
    return table, (generator.logistic(size=n_rows) < log_odds).to_numpy(int)
