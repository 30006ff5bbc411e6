"""The paper's three classifiers. Their settings are fixed and are judgements; only the order of moments is tuned."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from jccopt.core.checks import Floats

HEADS = ("logistic", "mlp", "rusboost")
PRIOR_VARIANCE = 3  # of the logistic weights together, so that more inputs get a stronger ridge
LEAST_ROWS_FOR_ADAM = 1000  # fewer leave too little for early stopping's validation set


def fit_head(name: str, values: Floats, is_positive: np.ndarray, seed: int) -> BaseEstimator:
    """Each meets the imbalance as in the paper: by class weights, by error weights, by undersampling."""
    if name == "rusboost":
        return _fit_rusboost(values, is_positive, seed)
    n_rows, n_inputs = values.shape
    head = _network(n_rows, seed) if name == "mlp" else LogisticRegression(C=min(1.0, PRIOR_VARIANCE / n_inputs))
    return head.fit(values, is_positive, sample_weight=compute_sample_weight("balanced", is_positive))


def _network(n_rows: int, seed: int) -> MLPClassifier:
    """A strong penalty holds back overfitting on a small table, and early stopping on a large one."""
    network = MLPClassifier(
        hidden_layer_sizes=(32,), max_iter=60, learning_rate_init=0.005, n_iter_no_change=4, random_state=seed
    )
    if n_rows < LEAST_ROWS_FOR_ADAM:
        return network.set_params(solver="lbfgs", alpha=10.0)
    return network.set_params(solver="adam", alpha=0.1, early_stopping=True)


def _fit_rusboost(values: Floats, is_positive: np.ndarray, seed: int) -> BaseEstimator:
    from imblearn.ensemble import RUSBoostClassifier  # loaded only by the models that need it

    tree = DecisionTreeClassifier(max_depth=2)
    boosting = RUSBoostClassifier(tree, n_estimators=40, learning_rate=0.2, random_state=seed)
    try:
        return boosting.fit(values, is_positive)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return DummyClassifier().fit(values, is_positive)  # boosting refuses to start where nothing predicts
