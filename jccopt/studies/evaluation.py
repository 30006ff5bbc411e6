"""Testing models on patients that they have not seen."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from jccopt.core import checks
from jccopt.core.checks import Ints
from jccopt.core.errors import InputError, JCCError
from jccopt.models.inputs import encode_classes, positive_position
from jccopt.models.pipeline import RiskPipeline, make_model
from jccopt.studies.checkpoints import JobResult, run_jobs
from jccopt.studies.results import Evaluation
from jccopt.studies.scoring import FoldResult, summarise
from jccopt.tables.encoding import as_frame, quietly
from jccopt.tables.identifiers import repeating_patients
from jccopt.tables.labels import find_columns
from jccopt.validation.plans import Plan, codes_of, random_plan, site_plan, time_plan
from jccopt.validation.splits import Split

FALSE_ALARM_RATES = (0.1, 0.3)  # at which detection rates are reported
# One round of folds on a small table is noisy, and more rounds cost little there. Both numbers are judgements.
REPEATED_BELOW = 1000  # rows
SMALL_TABLE_REPEATS = 3
SIZED_ROWS = 1000  # this many tested rows are enough for a mean path length


class _LabelledTable(NamedTuple):
    table: pd.DataFrame
    is_positive: np.ndarray


def evaluate(
    X: Any,
    y: Any,
    models: str | Sequence[str] | Mapping[str, Any] = ("jcc", "logistic"),
    *,
    group: Any = None,
    folds: int = 5,
    repeats: int | None = None,
    test_share: float | None = None,
    split_by: Any = None,
    split_at: Any = None,
    date_order: str | None = None,
    by: Any = None,
    fitted: bool = False,
    false_alarm_rates: Sequence[float] = FALSE_ALARM_RATES,
    pos_label: Any = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    checkpoint: str | Path | None = None,
) -> Evaluation:
    """Compare models by stratified cross-validation, with all their preprocessing and tuning inside the folds.

    Every model is tested on the same splits, so the differences of their AUCs are paired. A model that fails is
    reported, and the others keep their results.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_columns)
        The raw table, without its outcome.
    y : array-like of shape (n_rows,)
        Each row's outcome. It has two classes.
    models : str, list of str or dict, default ("jcc", "logistic")
        Names for `make_model`, or a dict from names to any classifiers that have `predict_proba`.
    group : str or array-like, optional
        The column that names the patient, or each row's patient. A patient's rows stay on one side of every split.
        By default a column named like `patient_id`, if its values repeat.
    folds : int, default 5
        The number of folds.
    repeats : int, optional
        How often the splits are drawn anew. By default 3 for folds of under 1,000 rows, else 1.
    test_share : float, optional
        Instead of folds, hold out this share of the patients.
    split_by : str or array-like, optional
        Instead of folds, leave out each value of this column in turn, such as each hospital.
    split_at : str or number, optional
        With `split_by`, train before this date or number and test from it on.
    date_order : {"dmy", "mdy"}, optional
        How to read a date such as 01/02/2020 in `split_by` or `split_at`.
    by : str or array-like, optional
        Also give the results for each value of this column, or for each quartile of its numbers.
    fitted : bool, default False
        The models are fitted already: test them on all rows, and train nothing.
    false_alarm_rates : list of float, default (0.1, 0.3)
        The rates at which to report the share of positives detected.
    pos_label : optional
        The positive class. By default 1 or True, else the rarer class.
    n_jobs : int, optional
        The number of cores to spread the folds over, or -1 for all.
    random_state : int or None, default 0
        The seed of the splits, of the bootstrap, and of the models given by name.
    checkpoint : str or Path, optional
        A folder that keeps each finished fold, so that an interrupted run goes on from there. Its files hold the
        tested patients' risks.

    Returns
    -------
    Evaluation
        It prints as tables. `models` maps each name to its `auc`, `auc_interval` and other measures, `differences`
        holds the paired tests, `failures` the errors of models that did not run, and `conclusion` one sentence.

    Examples
    --------
    >>> from jccopt import evaluate
    >>> from jccopt.datasets import make_planted
    >>> cohort = make_planted(60, 120, n_features=6, n_clusters=2)
    >>> evaluation = evaluate(cohort.rows, cohort.outcome, ["klrt", "tree"], repeats=1)
    >>> evaluation.design
    '5-fold cross-validation'
    >>> {name: round(score.auc, 2) for name, score in evaluation.models.items()}
    {'klrt': 0.9, 'tree': 0.81}
    """
    table = as_frame(X).reset_index(drop=True)
    classes, outcome = encode_classes(y, len(table), is_binary=True)
    is_positive = outcome == positive_position(classes, outcome, pos_label)
    seed = checks.seed(random_state)
    rates = [checks.share("A false-alarm rate", rate) for rate in false_alarm_rates]
    models = _named_models(models, seed)

    guessed_group = repeating_patients(table) if group is None else None
    group_values = _column(table, group if guessed_group is None else guessed_group, "group")
    split_values = _column(table, split_by, "split_by")
    by_values = _column(table, by, "by")
    patients = np.arange(len(table)) if group_values is None else codes_of(group_values, "patient")
    if fitted:
        plan = Plan("a test of the fitted models on all rows", [[Split(np.arange(0), np.arange(len(table)))]])
    else:
        # No model may learn from a column that the splits are made by.
        split_columns = [given for given in (group, split_by) if isinstance(given, str)]
        if guessed_group is not None:
            split_columns.append(str(guessed_group.name))
        table = table.drop(columns=find_columns(split_columns, list(table.columns)))
        plan = _plan(is_positive, patients, folds, repeats, test_share, split_values, split_at, date_order, seed)

    splits = plan.splits
    jobs = [(model if fitted else clone(model), split) for model in models.values() for split in splits]
    finished = iter(run_jobs(_run_fold, _LabelledTable(table, is_positive), jobs, n_jobs, checkpoint))
    results = {name: [FoldResult(**next(finished)) for _ in splits] for name in models}
    evaluation = summarise(results, plan, is_positive, patients, rates, by_values, seed)
    if guessed_group is not None:
        evaluation.notes.append(f"Took {guessed_group.name!r} as the patient, since its values repeat.")
    return evaluation


def _named_models(models: str | Sequence[str] | Mapping[str, Any], seed: int | None) -> Mapping[str, Any]:
    if isinstance(models, str):
        models = [models]
    if not isinstance(models, Mapping):
        models = {name: make_model(name, random_state=seed) for name in models}
    if not models:
        raise InputError("Name at least one model.")
    return models


def _column(table: pd.DataFrame, given: Any, setting: str) -> pd.Series | None:
    """The values of a setting that is either a column's name or one value for each row."""
    if given is None:
        return None
    if isinstance(given, str):
        [name] = find_columns([given], list(table.columns))
        return table[name]
    if np.shape(given) != (len(table),):
        raise InputError(f"{setting} must be a column's name, or hold one value for each row.")
    return pd.Series(np.asarray(given), name=getattr(given, "name", None) or setting)


def _plan(
    is_positive: np.ndarray,
    patients: Ints,
    folds: int,
    repeats: int | None,
    test_share: float | None,
    split_values: pd.Series | None,
    split_at: Any,
    date_order: str | None,
    seed: int | None,
) -> Plan:
    if split_values is None:
        if split_at is not None:
            raise InputError("split_at needs split_by, the column to split on.")
        if repeats is None:
            repeats = SMALL_TABLE_REPEATS if is_positive.size < REPEATED_BELOW and test_share is None else 1
        return random_plan(is_positive, patients, folds, repeats, test_share, seed)
    if repeats is not None or test_share is not None:
        raise InputError("split_by fixes the splits, so repeats and test_share do not apply.")
    if date_order is not None:
        checks.choice("date order", date_order, ("dmy", "mdy"))
    if split_at is None:
        return site_plan(split_values, patients)
    return time_plan(split_values, split_at, patients, date_order)


def _run_fold(data: _LabelledTable, model: Any, split: Split) -> JobResult:
    """One model's failure is recorded, not raised, since it must not lose the others' results."""
    try:
        with quietly():
            result = _fit_and_test(data, model, split)
    except JCCError as error:
        result = FoldResult.failed(str(error))
    except Exception as error:
        result = FoldResult.failed(f"{type(error).__name__}: {error}")
    return result._asdict()


def _fit_and_test(data: _LabelledTable, model: Any, split: Split) -> FoldResult:
    started = time.perf_counter()
    if split.train.size:
        model = clone(model)
        # The outcome is 0 or 1 by now, so the model's own name for the positive class no longer applies.
        model.set_params(**{name: None for name in model.get_params() if name.endswith("pos_label")})
        model.fit(data.table.iloc[split.train], data.is_positive[split.train].astype(int))
    tested = data.table.iloc[split.test]
    is_ours = isinstance(model, RiskPipeline)
    risk = model.predict_risk(tested) if is_ours else model.predict_proba(tested)[:, 1]
    risks = checks.matrix("risks", risk[:, None]).ravel().tolist()
    seconds = time.perf_counter() - started
    if not is_ours:
        return FoldResult(risks, seconds, sizes={}, identifiers=[])
    stride = 1 + len(tested) // SIZED_ROWS
    return FoldResult(risks, seconds, model.sizes(tested[::stride]), model.encoding_.identifiers)
