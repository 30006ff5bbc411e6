"""The named models. A new one needs a folder beside this file, and one line in RECIPES."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sklearn.base import BaseEstimator

from jccopt.models.baselines.estimator import RBFClassifier, forest
from jccopt.models.fitted import FittedModel
from jccopt.models.jcc.estimator import JCCClassifier
from jccopt.models.klrt.estimator import KLRTClassifier
from jccopt.models.klrt.fitted import KLRTRisk
from jccopt.models.linear.estimator import TunedLinearClassifier as Linear
from jccopt.models.linear.fitted import LinearRisk
from jccopt.models.moments.estimator import MomentClassifier as Moments
from jccopt.models.moments.fitted import MomentRisk
from jccopt.models.paths.estimator import DecisionPathClassifier as Path
from jccopt.models.paths.estimator import EntropyTreeClassifier
from jccopt.models.paths.fitted import Paths
from jccopt.models.paths.tree import Tree


class Recipe(NamedTuple):
    """All that the pipelines, the model files and the command line know about one named model."""

    summary: str  # its line in the help
    build: Callable[[], BaseEstimator]  # makes the unfitted classifier
    fitted: type[FittedModel] | None = None  # what its file holds; without one it cannot be saved or explained
    output: str = "numbers"  # of the preprocessing


RECIPES = {
    "jcc": Recipe("Subgroups of the cases, each with a sparse classifier", JCCClassifier, LinearRisk),
    "slsvm": Recipe("One sparse linear SVM", partial(Linear, "slsvm"), LinearRisk),
    "klrt": Recipe("The K strongest findings", partial(KLRTClassifier, allow_missing=True), KLRTRisk, "columns"),
    "path": Recipe("One rule for each patient", Path, Paths, "columns"),
    "path-entropy": Recipe("One rule for each patient, by entropy", partial(Path, "entropy"), Paths, "columns"),
    "path-ensemble": Recipe("The average of 200 rules for each patient", partial(Path, n_paths=200), Paths, "columns"),
    "tree": Recipe("An unpruned entropy tree", EntropyTreeClassifier, Tree, "columns"),
    "moment-logistic": Recipe("Logistic regression on the moment kernel", Moments, MomentRisk),
    "moment-mlp": Recipe("A neural network on the moment kernel", partial(Moments, "mlp")),
    "moment-rusboost": Recipe("RUSBoost on the moment kernel", partial(Moments, "rusboost")),
    "logistic": Recipe("Logistic regression with a ridge penalty", partial(Linear, "logistic"), LinearRisk),
    "sparse-logistic": Recipe("Logistic regression with a lasso", partial(Linear, "sparse-logistic"), LinearRisk),
    "linear-svm": Recipe("A linear SVM", partial(Linear, "linear-svm"), LinearRisk),
    "cluster-then-svm": Recipe("k-means, then a sparse SVM each", partial(Linear, "slsvm", n_clusters=3), LinearRisk),
    "rbf-svm": Recipe("An SVM with a Gaussian kernel", RBFClassifier),
    "forest": Recipe("A random forest", forest),
    "mlp": Recipe("A neural network", partial(Moments, "mlp", "all")),
    "rusboost": Recipe("RUSBoost", partial(Moments, "rusboost", "all")),
}


def fitted_kinds() -> list[type[FittedModel]]:
    """The records that a model file can hold."""
    return list(dict.fromkeys(recipe.fitted for recipe in RECIPES.values() if recipe.fitted is not None))
