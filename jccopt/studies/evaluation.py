"""Testing models on patients that they have not seen."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from jccopt.core import checks
from jccopt.core.checks import Ints
from jccopt.core.errors import InputError, JCCError
from jccopt.models.inputs import encode_classes, positive_position
from jccopt.models.pipeline import RiskPipeline, make_model
from jccopt.studies.pieces import Piece, run_pieces
from jccopt.studies.results import Evaluation
from jccopt.studies.scoring import score
from jccopt.tables.encoding import as_frame, quietly
from jccopt.tables.identifiers import repeating_patients
from jccopt.tables.labels import find_columns
from jccopt.validation.plans import Plan, codes_of, random_plan, site_plan, time_plan
from jccopt.validation.splits import Split

FALSE_ALARM_RATES = (0.1, 0.3)
REPEATED_BELOW = 1000  # rows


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

    `models` are names for `make_model`, or map names to any classifiers. `group`, `split_by` and `by` are
    column names, or one value for each row. `group` keeps each patient on one side. `test_share` asks for
    hold-out splits. `split_by` leaves out each site in turn, or with `split_at` tests from that date on.
    `by` breaks the results down. With `fitted`, the models are not trained but tested on all rows.
    `checkpoint` is a folder that keeps each finished fold, so that an interrupted run goes on from there.
    """
    table = as_frame(X).reset_index(drop=True)
    classes, codes = encode_classes(y, len(table), is_binary=True)
    is_positive, seed = codes == positive_position(classes, codes, pos_label), checks.seed(random_state)
    rates = [checks.share("A false-alarm rate", each) for each in false_alarm_rates]
    if not isinstance(models, Mapping):
        models = {
            name: make_model(name, random_state=seed) for name in ([models] if isinstance(models, str) else models)
        }
    if not models:
        raise InputError("Name at least one model.")
    found = repeating_patients(table) if group is None else None
    group = group if found is None else found
    groups, splitter, parts = (
        _column(table, each, name) for name, each in (("group", group), ("split_by", split_by), ("by", by))
    )
    patients = np.arange(len(table)) if groups is None else codes_of(groups, "patient")
    if fitted:
        plan = Plan("a test of the fitted models on all rows", [[Split(np.arange(0), np.arange(len(table)))]])
    else:
        unused = [each for each in (group, split_by, found is not None and str(found.name)) if isinstance(each, str)]
        table = table.drop(columns=find_columns(unused, list(table.columns)))
        plan = _plan(is_positive, patients, folds, repeats, test_share, splitter, split_at, date_order, seed)
    splits = [split for repeat in plan.repeats for split in repeat]
    jobs = [(model if fitted else clone(model), split) for model in models.values() for split in splits]
    pieces = run_pieces(_fit_and_test, (table, is_positive), jobs, n_jobs, checkpoint)
    by_model = {name: pieces[at * len(splits) : (at + 1) * len(splits)] for at, name in enumerate(models)}
    evaluation = score(by_model, plan, is_positive, patients, rates, parts, seed)
    if found is not None:
        evaluation.notes.append(f"Took {found.name!r} as the patient, since its values repeat.")
    return evaluation


def _column(table: pd.DataFrame, given: Any, setting: str) -> pd.Series | None:
    if given is None:
        return None
    if isinstance(given, str):
        return table[find_columns([given], list(table.columns))[0]]
    if np.shape(given) != (len(table),):
        raise InputError(f"{setting} must be a column's name, or hold one value for each row.")
    return pd.Series(np.asarray(given), name=getattr(given, "name", None) or setting)


def _plan(
    is_positive: np.ndarray,
    patients: Ints,
    folds: int,
    repeats: int | None,
    test_share: float | None,
    splitter: pd.Series | None,
    split_at: Any,
    date_order: str | None,
    seed: int | None,
) -> Plan:
    if splitter is None:
        if split_at is not None:
            raise InputError("split_at needs split_by, the column to split on.")
        if repeats is None:
            repeats = 3 if is_positive.size < REPEATED_BELOW and test_share is None else 1
        return random_plan(is_positive, patients, folds, repeats, test_share, seed)
    if (repeats, test_share) != (None, None):
        raise InputError("split_by fixes the splits, so repeats and test_share do not apply.")
    if date_order is not None:
        checks.choice("date order", date_order, ("dmy", "mdy"))
    return site_plan(splitter, patients) if split_at is None else time_plan(splitter, split_at, patients, date_order)


def _fit_and_test(data: tuple[pd.DataFrame, np.ndarray], model: Any, split: Split) -> Piece:
    (table, is_positive), started = data, time.perf_counter()
    try:
        with quietly():
            if split.train.size:
                model = clone(model)
                model.set_params(**{name: None for name in model.get_params() if name.endswith("pos_label")})
                model.fit(table.iloc[split.train], is_positive[split.train].astype(int))
            patients = table.iloc[split.test]
            risk = (
                model.predict_risk(patients) if isinstance(model, RiskPipeline) else model.predict_proba(patients)[:, 1]
            )
            piece: Piece = {
                "risk": checks.matrix("risks", risk[:, None])[:, 0].tolist(),
                "seconds": time.perf_counter() - started,
            }
            return piece | (_sizes(model, patients) if isinstance(model, RiskPipeline) else {})
    except Exception as error:  # one model's failure must not lose the others' results
        return {"error": str(error) if isinstance(error, JCCError) else f"{type(error).__name__}: {error}"}


def _sizes(model: RiskPipeline, patients: pd.DataFrame) -> Piece:
    some = patients[:: 1 + len(patients) // 1000]  # a thousand give a mean path length
    return {**model.sizes(some), "left_out": model.encoding_.identifiers}
