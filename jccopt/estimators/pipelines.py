"""The named pipelines: a raw table in, a risk out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from jccopt.algorithms.held_out import inner_splits
from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.estimators import baselines
from jccopt.estimators.inputs import encode_classes, positive_position
from jccopt.estimators.jcc import JCCClassifier
from jccopt.estimators.klrt import KLRTClassifier
from jccopt.estimators.moments import MomentClassifier
from jccopt.estimators.paths import DecisionPathClassifier, EntropyTreeClassifier
from jccopt.estimators.preprocessing import TablePreprocessor
from jccopt.estimators.tuned_linear import TunedLinearClassifier
from jccopt.tables.encoding import as_frame, quietly


class Recipe(NamedTuple):
    build: Callable[[], BaseEstimator]
    kind: str | None = "linear"  # of its model file, if it can have one
    output: str = "numbers"  # of the preprocessing

    @property
    def can_be_saved(self) -> bool:
        return self.kind is not None

    @property
    def holds_rows(self) -> bool:
        return self.kind == "paths"

    @property
    def is_private(self) -> bool:
        """An unpruned tree holds no rows, but some of its leaves describe one patient."""
        return self.kind in ("paths", "tree")


RECIPES = {
    "jcc": Recipe(JCCClassifier),
    "slsvm": Recipe(lambda: TunedLinearClassifier("slsvm")),
    "klrt": Recipe(lambda: KLRTClassifier(allow_missing=True), "klrt", "columns"),
    "path": Recipe(DecisionPathClassifier, "paths", "columns"),
    "path-entropy": Recipe(lambda: DecisionPathClassifier("entropy"), "paths", "columns"),
    "path-ensemble": Recipe(lambda: DecisionPathClassifier(n_paths=200), "paths", "columns"),
    "tree": Recipe(EntropyTreeClassifier, "tree", "columns"),
    "moment-logistic": Recipe(MomentClassifier, "moments"),
    "moment-mlp": Recipe(lambda: MomentClassifier("mlp"), None),
    "moment-rusboost": Recipe(lambda: MomentClassifier("rusboost"), None),
    "logistic": Recipe(lambda: TunedLinearClassifier("logistic")),
    "sparse-logistic": Recipe(lambda: TunedLinearClassifier("sparse-logistic")),
    "linear-svm": Recipe(lambda: TunedLinearClassifier("linear-svm")),
    "cluster-then-svm": Recipe(lambda: TunedLinearClassifier("slsvm", n_clusters=3)),
    "rbf-svm": Recipe(baselines.RBFClassifier, None),
    "forest": Recipe(baselines.forest, None),
    "mlp": Recipe(lambda: MomentClassifier("mlp", "all"), None),
    "rusboost": Recipe(lambda: MomentClassifier("rusboost", "all"), None),
}


class RiskPipeline(Pipeline):
    """Preprocessing and a classifier, with the risk at which `predict` flags a patient.

    That is `threshold`; or with `false_alarm_rate`, the risk that this share of held-out negatives exceeds.
    """

    origin_: Any = None  # how the command line read the training table

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        name: str | None = None,
        threshold: float | None = None,
        false_alarm_rate: float | None = None,
        pos_label: Any = None,
        transform_input: Any = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.name = name
        self.threshold = threshold
        self.false_alarm_rate = false_alarm_rate
        self.pos_label = pos_label

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        if not hasattr(self[-1], "predict_proba"):  # a slice without its classifier
            return super().fit(X, y, **params)
        self.check_threshold()
        classes, codes = encode_classes(y, len(as_frame(X)), not self.takes_many_classes)
        if self.pos_label is not None and hasattr(self[-1], "pos_label"):
            self[-1].set_params(pos_label=self.pos_label)
        positive = positive_position(classes, codes, getattr(self[-1], "pos_label", self.pos_label))
        super().fit(X, classes[codes], **params)
        self.pos_label_, self.threshold_ = classes[positive], 0.5 if self.threshold is None else self.threshold
        if self.false_alarm_rate is not None:
            risks = self._negative_risks(X, classes[codes])
            flagged = int(self.false_alarm_rate * risks.size)
            self.threshold_ = float(risks[-flagged - 1]) + 1e-9  # above any tie
            if self.threshold_ > 1:
                raise InputError(
                    f"No threshold gives a false-alarm rate of {self.false_alarm_rate:g}: "
                    f"this model gives {np.mean(risks >= 1 - 1e-9):.0%} of the negatives a risk of 1."
                )
        return self

    @property
    def takes_many_classes(self) -> bool:
        has_threshold = (self.threshold, self.false_alarm_rate) != (None, None)
        return self[-1].__sklearn_tags__().classifier_tags.multi_class and not has_threshold

    def check_threshold(self) -> None:
        given = {
            name: getattr(self, name) for name in ("threshold", "false_alarm_rate") if getattr(self, name) is not None
        }
        if len(given) > 1:
            raise InputError("Give a threshold or a false-alarm rate, not both.")
        for name, value in given.items():
            checks.share(name, value, positive=True)

    def _negative_risks(self, X: Any, y: np.ndarray) -> Floats:
        """Of negatives that the model had not seen, in rising order."""
        if hasattr(self[-1], "negative_risks_"):
            return self[-1].negative_risks_
        is_positive, plain = y == self.pos_label_, clone(self).set_params(false_alarm_rate=None)
        splits = inner_splits(is_positive, np.random.default_rng(0), repeats=1)
        with quietly():
            risks = cross_val_predict(plain, X, y, cv=splits, method="predict_proba")
        return np.sort(risks[~is_positive, self._positive])

    @property
    def _positive(self) -> int:
        return list(self.classes_).index(self.pos_label_)

    def predict_risk(self, X: Any) -> Floats:
        """The probability of `pos_label_`."""
        return self.predict_proba(X)[:, self._positive]

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        return self._decide(self.predict_proba(X, **params))

    def predict_table(self, X: Any) -> pd.DataFrame:
        """`risk`, `prediction` and, where there are subgroups, `cluster`. Of more classes, each one's probability."""
        features = self[0].transform(X)
        probabilities = self[-1].predict_proba(features)
        table = {"risk": probabilities[:, self._positive]} if len(self.classes_) == 2 else {}
        table["prediction"] = self._decide(probabilities)
        if len(self.classes_) > 2:
            table |= {f"probability of {each}": probabilities[:, at] for at, each in enumerate(self.classes_)}
        if hasattr(self[-1], "predict_cluster") and self[-1].n_clusters != 1:
            table["cluster"] = self[-1].predict_cluster(features)
        return pd.DataFrame(table, index=features.index)

    def _decide(self, probabilities: Floats) -> np.ndarray:
        if len(self.classes_) > 2:
            return self.classes_[probabilities.argmax(axis=1)]
        return self.classes_[
            np.where(probabilities[:, self._positive] >= self.threshold_, self._positive, 1 - self._positive)
        ]

    @available_if(lambda self: hasattr(self[-1], "predict_cluster"))
    def predict_cluster(self, X: Any) -> Ints:
        return self[-1].predict_cluster(self[:-1].transform(X))

    @available_if(lambda self: hasattr(self[-1], "explain") and (self.name is None or RECIPES[self.name].can_be_saved))
    def explain(self, X: Any = None) -> Any:
        """One explanation for each row of `X`; without `X`, a description of the model."""
        check_is_fitted(self)
        if X is None:
            return self[-1].explain()
        explanations, filled = self[-1].explain(self[:-1].transform(X)), self[0].encoding_.filled(X)
        for row, explanation in enumerate(explanations):
            for at, each in enumerate(getattr(explanation, "contributions", ())):
                if each.feature in filled and filled[each.feature][row]:
                    explanation.contributions[at] = replace(each, is_filled=True)
        return explanations

    @property
    def used_columns_(self) -> list[str]:
        """The table columns that can change a prediction."""
        sources = list(self[0].encoding_.sources.values())
        is_used = getattr(getattr(self[-1], "model_", None), "is_used", np.ones(len(sources), bool))
        return list(dict.fromkeys(source for source, used in zip(sources, is_used, strict=True) if used))


def make_model(
    name: str = "jcc",
    *,
    threshold: float | None = None,
    false_alarm_rate: float | None = None,
    pos_label: Any = None,
    keep: Sequence[str] = (),
    n_jobs: int | None = None,
    random_state: int | None = None,
    **settings: Any,
) -> RiskPipeline:
    """The pipeline that the command line uses for `name`. It takes a raw table, with text columns and gaps.

    `settings` go to the classifier, the step `model`, as do `n_jobs` and `random_state` (0) where it has
    them. `keep` names columns that only look like identifiers.
    """
    recipe = RECIPES[checks.choice("model", name, RECIPES)]
    classifier = recipe.build()
    for setting in settings:
        checks.choice(f"setting of {name}", setting, classifier.get_params())
    general = {"n_jobs": checks.jobs(n_jobs), "random_state": checks.seed(random_state)}
    settings |= {key: value for key, value in general.items() if value is not None and key in classifier.get_params()}
    steps = [("prepare", TablePreprocessor(recipe.output, keep)), ("model", classifier.set_params(**settings))]
    return RiskPipeline(steps, name=name, threshold=threshold, false_alarm_rate=false_alarm_rate, pos_label=pos_label)
