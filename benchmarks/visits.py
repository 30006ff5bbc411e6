"""Pure noise with repeated visits, where only a leak can look like skill."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.common import header, row
from jccopt import InputError, evaluate, make_model
from jccopt.models.registry import RECIPES

SEEDS = 30
FALSE_ALARM_RATE = 0.05


def _noise(n_patients, n_visits, seed):
    generator = np.random.default_rng(seed)
    who = np.repeat(np.arange(n_patients), n_visits)
    labs = generator.normal(size=(n_patients, 6))[who] + 0.2 * generator.normal(size=(who.size, 6))
    table = pd.DataFrame(labs.round(2)).add_prefix("lab").assign(Fall=generator.permutation(9000)[who])
    return table, (generator.random(n_patients) < 0.4)[who]


def _auc_and_false_alarms(name, seed):
    table, outcome = _noise(200, 4, seed)
    auc = evaluate(table, outcome, name, test_share=0.5, random_state=seed).models[name].auc
    try:
        model = make_model(name, false_alarm_rate=FALSE_ALARM_RATE).fit(table, outcome)
    except InputError:  # too many risks are 1
        return auc, np.nan, np.nan
    new, _ = _noise(2000, 1, SEEDS + seed)
    return auc, model.predict(new).mean(), not model.used_columns_


def visits(arguments):
    header("Model", "AUC", f"False alarms, of {FALSE_ALARM_RATE:.0%} asked for", "Fits without weights")
    for name in RECIPES:
        runs = Parallel(-1)(delayed(_auc_and_false_alarms)(name, arguments.seed + seed) for seed in range(SEEDS))
        auc, false_alarms, flat = pd.DataFrame(runs, dtype=float).mean()
        rates = ("refused", "") if np.isnan(false_alarms) else (f"{false_alarms:.1%}", f"{flat:.0%}")
        row(f"`{name}`", f"{auc:.3f}", *rates)
