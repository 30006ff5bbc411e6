"""Whether the subgroups of a default fit are real: none where there are none, and all that were planted."""

from collections import Counter
from itertools import cycle, islice

import numpy as np
from joblib import Parallel, delayed
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.common import header, row
from benchmarks.tables import chosen_tables
from jccopt import JCCClassifier, make_model
from jccopt.datasets import make_planted
from jccopt.tables.surprises import quietly

N_NULL_FITS = 200
N_SEEDS = 10


def subgroups(arguments):
    header("Digits 3, 5 and 8, three clusters", "Test AUC", "Adjusted Rand index of test positives")
    for rule in ("likelihood", "softmax", "paper"):
        figures = Parallel(-1)(delayed(_on_digits)(rule, arguments.seed + at) for at in range(10))
        row(f'`risk_score="{rule}"`', *(f"{figure:.4f}" for figure in np.mean(figures, axis=0)))
    found = Parallel(-1)(delayed(_finds_planted)(arguments.seed + at) for at in range(50))
    print(f"\nThe planted number of clusters is found on {sum(found)} of 50 cohorts.")


def _on_digits(rule, seed):
    pixels, digit = load_digits(return_X_y=True)
    is_positive = np.isin(digit, (3, 5, 8))
    train, test = train_test_split(np.arange(digit.size), test_size=0.4, stratify=is_positive, random_state=seed)
    model = JCCClassifier(3, risk_score=rule).fit(pixels[train], is_positive[train])
    cases = test[is_positive[test]]
    auc = roc_auc_score(is_positive[test], model.decision_function(pixels[test]))
    return auc, adjusted_rand_score(digit[cases], model.predict_cluster(pixels[cases]))


def _finds_planted(seed):
    cohort = make_planted(300, 1000, 20, 1 + seed % 4, shift=4.0, random_state=seed)
    return JCCClassifier().fit(cohort.rows, cohort.outcome).n_clusters_ == 1 + seed % 4


def nulls(arguments):
    """Real rows, with labels drawn from one classifier: in turn a straight one and a curved one."""
    truths = []
    for name, table in chosen_tables(arguments):
        for kind, model in {"straight": make_model("logistic"), "curved": make_model("jcc", n_clusters=1)}.items():
            with quietly():
                risks = model.fit(table.features, table.outcome, groups=table.patients).predict_risk(table.features)
            truths.append((f"{name}, {kind}", table, risks))
    draws = list(enumerate(islice(cycle(truths), N_NULL_FITS), arguments.seed))
    counts = Parallel(-1)(delayed(_on_drawn_labels)(table, risks, seed) for seed, (_, table, risks) in draws)
    false_reports = [name for (_, (name, *_)), count in zip(draws, counts, strict=True) if count > 1]
    print(f"{len(false_reports)} of {len(draws)} default fits report subgroups: {false_reports}.")


def _on_drawn_labels(table, risks, seed):
    labels = np.random.default_rng(seed).random(risks.size) < risks
    return _n_subgroups(table._replace(outcome=labels), seed)


def _n_subgroups(table, seed):
    with quietly():
        model = make_model("jcc", random_state=seed).fit(table.features, table.outcome, groups=table.patients)
    return model[-1].n_clusters_


def seeds(arguments):
    header("Table", "Subgroups, and how many seeds give them")
    shares = []
    for name, table in chosen_tables(arguments):
        counts = Counter(Parallel(-1)(delayed(_n_subgroups)(table, arguments.seed + at) for at in range(N_SEEDS)))
        shares.append(max(counts.values()) / N_SEEDS)
        row(name, ", ".join(f"{count} ({n_seeds})" for count, n_seeds in counts.most_common()))
    if shares:
        print(f"\n{np.mean(shares):.1%} of the seeds give their table's commonest answer.")
