"""Default risk models on public tables, digits and planted cohorts."""

import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold, train_test_split

from benchmarks.common import header, row
from benchmarks.tables import chosen_tables
from jccopt import JCCClassifier, make_model
from jccopt.datasets import make_planted
from jccopt.estimators.preprocessing import quietly


def folds(table, seed):
    """Five folds, by patient where patients repeat, and three times over below 1,000 rows."""
    if table.patients is not None:
        return list(StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(*table))
    repeats = 3 if len(table.outcome) < 1000 else 1
    return list(RepeatedStratifiedKFold(n_repeats=repeats, random_state=seed).split(*table[:2]))


def cross_validated(name, table, splits, **settings):
    """The mean test AUC and risk, the mean seconds for a fold, and the folds' models."""
    figures, models = [], []
    for train, test in splits:
        started = time.perf_counter()
        models.append(make_model(name, **settings).fit(table.features.iloc[train], table.outcome[train]))
        with quietly():
            risk = models[-1].predict_risk(table.features.iloc[test])
        figures.append((roc_auc_score(table.outcome[test], risk), risk.mean(), time.perf_counter() - started))
    return *np.mean(figures, axis=0), models


def defaults(arguments):
    header("Table", "`logistic`", "`jcc`", "Clusters", "Columns used", "Mean risk", "Prevalence", "`jcc`, s")
    for name, table in chosen_tables(arguments):
        splits = folds(table, arguments.seed)
        logistic, *_ = cross_validated("logistic", table, splits)
        auc, risk, seconds, models = cross_validated("jcc", table, splits)
        clusters, used = [each[-1].n_clusters_ for each in models], [len(each.used_columns_) for each in models]
        row(
            name,
            f"{logistic:.3f}",
            f"{auc:.3f}",
            " to ".join(map(str, sorted({min(clusters), max(clusters)}))),
            f"{min(used)} to {max(used)} of {table.features.shape[1]}",
            f"{risk:.3f}",
            f"{table.outcome.mean():.3f}",
            seconds,
        )


def subgroups(arguments):
    pixels, digit = load_digits(return_X_y=True)
    is_positive = np.isin(digit, (3, 5, 8))
    header("Digits 3, 5 and 8, three clusters", "Test AUC", "Adjusted Rand index of test positives")
    for rule in ("likelihood", "softmax", "paper"):
        figures = []
        for seed in range(arguments.seed, arguments.seed + 10):
            train, test = train_test_split(
                np.arange(digit.size), test_size=0.4, stratify=is_positive, random_state=seed
            )
            model = JCCClassifier(3, risk_score=rule).fit(pixels[train], is_positive[train])
            cases = test[is_positive[test]]
            auc = roc_auc_score(is_positive[test], model.decision_function(pixels[test]))
            figures.append((auc, adjusted_rand_score(digit[cases], model.predict_cluster(pixels[cases]))))
        row(f'`risk_score="{rule}"`', *(f"{each:.4f}" for each in np.mean(figures, axis=0)))
    missed = []
    for seed in range(arguments.seed, arguments.seed + 50):
        problem = make_planted(300, 1000, 20, 1 + seed % 4, shift=4.0, random_state=seed).problem()
        found = JCCClassifier().fit(problem.rows, problem.signs).n_clusters_
        missed += [f"{found} for {problem.n_clusters}"] * (found != problem.n_clusters)
    print(f"\nThe planted number of clusters is found on {50 - len(missed)} of 50 cohorts.", *missed, sep=" ")
