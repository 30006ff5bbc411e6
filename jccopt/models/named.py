"""The pipeline of each named model."""

from collections.abc import Sequence
from typing import Any

from jccopt.core import checks
from jccopt.models.pipeline import RiskPipeline
from jccopt.models.registry import RECIPES
from jccopt.tables.preprocessing import TablePreprocessor


def make_model(
    name: str = "jcc",
    *,
    threshold: float | None = None,
    false_alarm_rate: float | None = None,
    pos_label: Any = None,
    keep: Sequence[str] = (),
    allow_shift: bool = False,
    missing_indicators: bool = True,
    n_jobs: int | None = None,
    random_state: int | None = None,
    **settings: Any,
) -> RiskPipeline:
    """Make a named model that takes a raw table, with text columns and gaps, as the command line does.

    The names are:

    The models are listed here.

    Parameters
    ----------
    name : str, default "jcc"
        One of the names above.
    threshold : float, optional
        The risk from which `predict` flags a patient. By default 0.5.
    false_alarm_rate : float, optional
        Instead of `threshold`: choose the one that flags this share of the held-out negatives.
    pos_label : optional
        The positive class. By default 1 or True, else the rarer class.
    keep : list of str
        Columns to learn from though they look like identifiers, or have many values that predict nothing.
    allow_shift : bool, default False
        Predict, with a warning, for a table in which a column lies wholly elsewhere than in training. On a loaded
        model, use `set_params(prepare__allow_shift=True)`.
    missing_indicators : bool, default True
        Whether the risk may depend on which values were recorded. If not, a gap is only filled.
    n_jobs : int, optional
        The number of cores, or -1 for all, if the classifier can use several. It never changes a result.
    random_state : int, optional
        The seed, if the classifier has one. By default 0.
    **settings
        Those of the named model's classifier, such as `n_clusters` of `JCCClassifier` for "jcc", or `k` of
        `KLRTClassifier` for "klrt". `make_model(name).classifier.get_params()` lists them, and any other is
        refused. In a grid search they are called `model__n_clusters` and so on.

    Returns
    -------
    RiskPipeline
        An unfitted scikit-learn pipeline with the steps `prepare` and `model`. It adds `predict_risk`,
        `predict_table`, `used_columns_` and `threshold_`, `explain` for a model that `save_model` can write, and
        `coefficients` for a linear one.

    Examples
    --------
    >>> import pandas as pd
    >>> from jccopt import make_model
    >>> table = pd.DataFrame({"age": [71, 80, None, 58, 49, 45] * 5, "smoker": ["yes", "no", "no"] * 10})
    >>> outcome = ["died", "died", "lived", "lived", "lived", "lived"] * 5
    >>> model = make_model("logistic").fit(table, outcome)
    >>> model.predict(pd.DataFrame({"age": [85, 40], "smoker": ["no", "yes"]})).tolist()
    ['died', 'lived']
    """
    recipe = RECIPES[checks.choice("model", name, RECIPES)]
    classifier = recipe.build()
    known_settings = classifier.get_params()
    for setting in settings:
        checks.choice(f"setting of {name}", setting, known_settings)
    general = {"n_jobs": checks.jobs(n_jobs), "random_state": checks.seed(random_state)}
    for setting, value in general.items():
        if value is not None and setting in known_settings:
            settings[setting] = value
    steps = [
        ("prepare", TablePreprocessor(recipe.output, keep, allow_shift, missing_indicators)),
        ("model", classifier.set_params(**settings)),
    ]
    return RiskPipeline(steps, name=name, threshold=threshold, false_alarm_rate=false_alarm_rate, pos_label=pos_label)


if make_model.__doc__:  # absent under python -OO
    _listed = "\n".join(f"- `{name}`: {recipe.summary}." for name, recipe in RECIPES.items())
    make_model.__doc__ = make_model.__doc__.replace("The models are listed here.", _listed)
