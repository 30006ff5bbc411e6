"""Default risk models on public tables, beside their peers."""

import json
import warnings
from argparse import Namespace
from functools import cache, partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import header, row, timed
from benchmarks.greedy import GreedyCurves
from benchmarks.release import HERE, run_in
from benchmarks.tables import chosen_tables
from jccopt import evaluate, make_model
from jccopt.datasets import make_planted
from jccopt.models.pipeline import RiskPipeline
from jccopt.models.registry import RECIPES
from jccopt.tables.surprises import quietly

N_BEDSIDE_COLUMNS = 5
# It uses only what both this checkout and the release have.
FIT_SCRIPT = """
import json, sys, time
import numpy as np
from jccopt import JCCClassifier
from jccopt.datasets import make_counts, make_planted

def cohort(size, seed):
    if size == "counts":
        problem = make_counts(random_state=seed).problem()
        return np.array(problem.rows), problem.signs
    planted = make_planted(*size, random_state=seed)
    return planted.rows, planted.outcome

JCCClassifier().fit(*cohort((300, 1000, 10, 2), 0))
rows, outcome = cohort(json.loads(sys.argv[1]), int(sys.argv[2]))
times = []
while len(times) < 5 and sum(times) < 5:
    started = time.perf_counter()
    model = JCCClassifier().fit(rows, outcome)
    times.append(time.perf_counter() - started)
print(json.dumps([model.n_clusters_, np.median(times)]))
"""


def folds(table, seed):
    """Five folds, by patient where patients repeat, and three times over below 1,000 rows."""
    if table.patients is not None:
        return list(StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(*table))
    repeats = 3 if len(table.outcome) < 1000 else 1
    return list(RepeatedStratifiedKFold(n_repeats=repeats, random_state=seed).split(*table[:2]))


def cross_validated(model, table, splits):
    """The mean test AUC, the mean seconds for a fit, and our models' numbers of clusters and of columns."""
    *figures, sizes = zip(*Parallel(-1)(delayed(_fold)(model, table, *split) for split in splits), strict=True)
    return *np.mean(figures, axis=1), pd.DataFrame(sizes)


def _fold(model, table, train, test):
    model = clone(model)
    is_ours = isinstance(model, RiskPipeline)
    patients = {"groups": table.patients.iloc[train]} if is_ours and table.patients is not None else {}
    tested = table.features.iloc[test]
    with quietly(), warnings.catch_warnings(action="ignore"):
        _load_solvers()
        seconds = timed(partial(model.fit, **patients), table.features.iloc[train], table.outcome[train])[1]
        auc = roc_auc_score(table.outcome[test], model.predict_proba(tested)[:, 1])
        return auc, seconds, model.sizes(tested) if is_ours else {}


@cache
def _load_solvers():
    cohort = make_planted(n_features=4)
    make_model("jcc").fit(cohort.rows, cohort.outcome)


def _print_with_means(rows):
    for name, figures in rows.items():
        row(name, *(f"{figure:.3f}" for figure in figures))
    if rows:
        row("Mean", *(f"{figure:.4f}" for figure in np.mean(list(rows.values()), axis=0)))


def defaults(arguments):
    header("Table", "`logistic`", "`sparse-logistic`", "`jcc`", "Its clusters", "Its columns", "Its seconds")
    rows = {}
    for name, table in chosen_tables(arguments):
        splits = folds(table, arguments.seed)
        peers = [cross_validated(make_model(peer), table, splits)[0] for peer in ("logistic", "sparse-logistic")]
        auc, seconds, sizes = cross_validated(make_model("jcc"), table, splits)
        rows[name] = [*peers, auc, sizes["n_clusters"].mean(), sizes["features_used"].mean(), seconds]
    _print_with_means(rows)


def boosting(arguments):
    """Beside InterpretML's Explainable Boosting Machine, which is so slow that `--folds` may be needed."""
    from interpret.glassbox import ExplainableBoostingClassifier

    header("Table", "EBM", "`jcc`", "EBM, s", "`jcc`, s")
    rows = {}
    for name, table in chosen_tables(arguments):
        splits = folds(table, arguments.seed)[: arguments.folds]
        peer_auc, peer_seconds, _ = cross_validated(ExplainableBoostingClassifier(), table, splits)
        auc, seconds, _ = cross_validated(make_model("jcc"), table, splits)
        rows[name] = [peer_auc, auc, peer_seconds, seconds]
    _print_with_means(rows)


def bedside(arguments):
    header("Table", "Greedy forward selection", "`logistic`", "`jcc`", "`jcc`, s")
    rows = {}
    for name, table in chosen_tables(arguments):
        splits = folds(table, arguments.seed)[: arguments.folds]
        greedy = cross_validated(GreedyCurves(N_BEDSIDE_COLUMNS), table, splits)[0]
        logistic = cross_validated(make_model("logistic", max_columns=N_BEDSIDE_COLUMNS), table, splits)[0]
        auc, seconds, _ = cross_validated(make_model("jcc", max_columns=N_BEDSIDE_COLUMNS), table, splits)
        rows[name] = [greedy, logistic, auc, seconds]
    _print_with_means(rows)


def large(arguments):
    if arguments.release is None:
        print("This suite needs --release.")
        return
    header("Cohort", "Clusters found", "Now, s", "0.1.0, s", "Ratio")
    cohorts = {
        "10,000 × 50, one cluster": [2000, 8000, 50, 1],
        "10,000 × 50, three clusters": [2000, 8000, 50, 3],
        "27,000 × 212 counts": "counts",
    }
    for name, size in cohorts.items():
        n_clusters, seconds = run_in(HERE, FIT_SCRIPT, json.dumps(size), arguments.seed)
        _, released_seconds = run_in(arguments.release, FIT_SCRIPT, json.dumps(size), arguments.seed)
        row(name, n_clusters, seconds, released_seconds, released_seconds / seconds)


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
