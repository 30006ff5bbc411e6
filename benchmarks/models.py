"""Default risk models on public tables, digits and planted cohorts."""

import tempfile
import time
from argparse import Namespace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import load_digits
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import header, in_own_process, row, timed
from benchmarks.tables import chosen_tables
from jccopt import JCCClassifier, evaluate, make_model
from jccopt.datasets import make_counts, make_planted
from jccopt.models.registry import RECIPES
from jccopt.tables.surprises import quietly


def folds(table, seed):
    """Five folds, by patient where patients repeat, and three times over below 1,000 rows."""
    if table.patients is not None:
        return list(StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(*table))
    repeats = 3 if len(table.outcome) < 1000 else 1
    return list(RepeatedStratifiedKFold(n_repeats=repeats, random_state=seed).split(*table[:2]))


def cross_validated(name, table, splits, **settings):
    """The mean test AUC and risk, the mean seconds for a fold, and the folds' models."""
    *figures, models = zip(
        *Parallel(-1)(delayed(_fold)(name, table, *split, settings) for split in splits), strict=True
    )
    return *np.mean(figures, axis=1), models


def _fold(name, table, train, test, settings):
    started, model = time.perf_counter(), make_model(name, **settings)
    with quietly():
        risk = model.fit(table.features.iloc[train], table.outcome[train]).predict_risk(table.features.iloc[test])
    return (
        roc_auc_score(table.outcome[test], risk),
        risk.mean(),
        time.perf_counter() - started,
        model if name == "jcc" else None,
    )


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
    header("Digits 3, 5 and 8, three clusters", "Test AUC", "Adjusted Rand index of test positives")
    for rule in ("likelihood", "softmax", "paper"):
        figures = Parallel(-1)(delayed(_on_digits)(rule, arguments.seed + at) for at in range(10))
        row(f'`risk_score="{rule}"`', *(f"{each:.4f}" for each in np.mean(figures, axis=0)))
    found = Parallel(-1)(delayed(_finds_planted)(arguments.seed + at) for at in range(50))
    print(f"\nThe planted number of clusters is found on {sum(found)} of 50 cohorts.")


def _on_digits(rule, seed):
    pixels, digit = load_digits(return_X_y=True)
    is_positive = np.isin(digit, (3, 5, 8))
    train, test = train_test_split(np.arange(digit.size), test_size=0.4, stratify=is_positive, random_state=seed)
    model, cases = JCCClassifier(3, risk_score=rule).fit(pixels[train], is_positive[train]), test[is_positive[test]]
    auc = roc_auc_score(is_positive[test], model.decision_function(pixels[test]))
    return auc, adjusted_rand_score(digit[cases], model.predict_cluster(pixels[cases]))


def _finds_planted(seed):
    cohort = make_planted(300, 1000, 20, 1 + seed % 4, shift=4.0, random_state=seed)
    return JCCClassifier().fit(cohort.rows, cohort.outcome).n_clusters_ == 1 + seed % 4


def large(arguments):
    problem = make_counts(random_state=arguments.seed).problem()
    rows, model = np.array(problem.rows), JCCClassifier()
    seconds = timed(model.fit, rows, problem.signs)[1]
    print(
        f"Count cohort: a default fit takes {seconds:.1f} s, "
        f"and finds {model.n_clusters_} clusters on {model.coef_.any(axis=0).sum()} features."
    )
    print(
        f"Predicting takes "
        f"{timed(model.predict_proba, rows)[1] / timed(np.matmul, rows, model.coef_.T)[1]:.1f} matrix products."
    )
    if arguments.data:
        with tempfile.TemporaryDirectory() as folder:
            table = arguments.data / "diabetes_130/dataset_diabetes.zip/diabetic_data.csv"
            figures = in_own_process(
                "fit", table, "--target", "readmitted", "--positive", "<30", "-o", f"{folder}/m.json"
            )
        print("`jccopt fit` on the diabetes table: {:.0f} s and {:.1f} GB.".format(*figures))


def shuffles(arguments):
    """Mean AUC over 30 shuffles of the labels, each with one split. Anything far from 0.5 is a leak."""
    selecting = ["jcc", "slsvm", "sparse-logistic", "klrt", "path", "moment-logistic", "moment-mlp", "moment-rusboost"]
    for (title, table), names in zip(
        chosen_tables(Namespace(data=arguments.data, tables=["heart_failure", "colon"])),
        (RECIPES, selecting),
        strict=False,
    ):
        seeds = range(arguments.seed, arguments.seed + 30)
        aucs = pd.DataFrame(Parallel(-1)(delayed(_shuffled_aucs)(table, list(names), seed) for seed in seeds)).mean()
        leaky = aucs.pop("leaky")
        print(
            (
                f"{title}: {aucs.size} pipelines from {aucs.min():.3f} ({aucs.idxmin()}) "
                f"to {aucs.max():.3f} ({aucs.idxmax()}); leaky {leaky:.3f}."
            ),
            flush=True,
        )


def _shuffled_aucs(table, names, seed):
    labels = np.random.default_rng(seed).permutation(table.outcome)
    # It chooses its features with the test rows' labels in view.
    leaky = make_pipeline(
        FrozenEstimator(SelectKBest(k=3).fit(table.features, labels)), StandardScaler(), LogisticRegression()
    )
    models = {name: make_model(name) for name in names} | {"leaky": leaky}
    result = evaluate(table.features, labels, models, test_share=0.5, random_state=seed)
    if result.failures:
        raise SystemExit(result.failures)
    return {name: score.auc for name, score in result.models.items()}
