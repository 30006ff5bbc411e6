"""From the risks of tested rows to an evaluation's figures. None of them is about one patient."""

from collections.abc import Mapping
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.text import counted
from jccopt.models.levels import equal_count_levels, is_discrete
from jccopt.studies.pieces import Piece
from jccopt.studies.results import Difference, Evaluation, Part, Score
from jccopt.tables.labels import category_key
from jccopt.validation import measures as metrics
from jccopt.validation.auc import Estimate, estimate_auc
from jccopt.validation.plans import Plan

SMALLEST_PART, MOST_PARTS = 10, 30  # patients in one part of a breakdown, and parts


def score(
    pieces: Mapping[str, list[Piece]],
    plan: Plan,
    is_positive: np.ndarray,
    patients: Ints,
    false_alarm_rates: list[float],
    by: pd.Series | None,
    seed: int | None,
) -> Evaluation:
    tests = [split.test for repeat in plan.repeats for split in repeat]
    tested, repeat_ends = (
        np.concatenate(tests),
        np.cumsum([sum(split.test.size for split in each) for each in plan.repeats]),
    )
    n_tested, drawn = np.unique(patients[tested]).size, int(np.random.default_rng(seed).integers(2**31))
    resampled = patients if n_tested < tested.size else None
    parts = {} if by is None else _parts(by, patients, np.unique(tested))
    failures = {
        name: errors[0]
        for name, own in pieces.items()
        if (errors := [each["error"] for each in own if "error" in each])
    }
    models, aucs = {}, dict[str, Estimate]()
    for name, own in ((name, own) for name, own in pieces.items() if name not in failures):
        risks = [np.array(each["risk"]) for each in own]
        aucs[name], risk = estimate_auc(is_positive, tests, risks, resampled, drawn), np.concatenate(risks)
        passes = zip(*(np.split(each, repeat_ends[:-1]) for each in (is_positive[tested], risk)), strict=True)
        measured = [metrics.measures(classes, own_risk, false_alarm_rates) for classes, own_risk in passes]
        sizes: dict[str, Any] = {
            key: fmean(each[key] for each in own) if key in own[0] else None
            for key in ("features_used", "path_length", "n_clusters")
        }
        models[name] = Score(
            auc=aucs[name].value,
            auc_interval=aucs[name].interval(),
            seconds=fmean(each["seconds"] for each in own),
            breakdown=[
                _part(title, is_member, is_positive, tests, risks, resampled, drawn)
                for title, is_member in parts.items()
            ],
            calibration=metrics.calibration_curve(is_positive[tested], risk, n_tested),
            **{key: np.mean([each[key] for each in measured], axis=0).tolist() for key in measured[0]},
            **sizes,
        )
    gaps = {pair: aucs[pair[0]].minus(aucs[pair[1]]) for pair in combinations(aucs, 2)}
    identifiers = dict.fromkeys(name for own in pieces.values() for each in own for name in each.get("left_out", ()))
    notes = [f"Left out {counted(len(identifiers), 'identifier')}: {', '.join(identifiers)}."] if identifiers else []
    rarer = min(np.unique(patients[tested[is_positive[tested] == each]]).size for each in (False, True))
    if rarer < 20:
        notes.append(f"The rarer class has only {counted(rarer, 'tested patient')}, too few to trust the intervals.")
    if n_unused := max(patients.size - split.train.size - split.test.size for each in plan.repeats for split in each):
        notes.append(f"Up to {counted(n_unused, 'row')} were kept out of training, since their patients were tested.")
    return Evaluation(
        models,
        failures,
        [Difference(*pair, gap.value, gap.interval(-1.0), gap.p_value) for pair, gap in gaps.items()],
        plan.description,
        "DeLong's" if resampled is None else "by a bootstrap of patients",
        patients.size,
        int(patients.max()) + 1,
        float(is_positive[tested].mean()),
        false_alarm_rates,
        None if by is None else str(by.name),
        notes,
        seed,
    )


def _parts(by: pd.Series, patients: Ints, tested: Ints) -> dict[str, np.ndarray]:
    """Which rows are in each part. Parts of a few patients are pooled, or else left out."""
    if pd.api.types.is_numeric_dtype(by) and not is_discrete(values := by.to_numpy(float, na_value=np.nan), 12):
        levels = equal_count_levels(values, 4)
        codes, names = levels.encode(values, ""), [levels.words("", each).strip() for each in range(len(levels))]
    else:
        spelt = {
            category_key(each): each if isinstance(each, str) else category_key(each) for each in by.dropna().unique()
        }
        codes, found = pd.factorize(
            by.astype(object).map(lambda each: spelt.get(category_key(each), "(missing)")), sort=True
        )
        names = list(found)
    sizes = pd.Series(patients[tested]).groupby(codes[tested]).nunique()
    shown = sorted(sizes[sizes >= SMALLEST_PART].nlargest(MOST_PARTS).index)
    parts = {names[each]: codes == each for each in shown}
    if sizes.drop(shown).sum() >= SMALLEST_PART:
        parts["(other)"] = ~np.isin(codes, shown)
    return parts


def _part(
    name: str,
    is_member: np.ndarray,
    is_positive: np.ndarray,
    tests: list[Ints],
    risks: list[Floats],
    patients: Ints | None,
    seed: int,
) -> Part:
    own = [
        (rows[is_member[rows]], risk[is_member[rows]])
        for rows, risk in zip(tests, risks, strict=True)
        if is_member[rows].any()
    ]
    own_tests, own_risks = zip(*own, strict=True)
    rows = np.concatenate(own_tests)
    figures = name, np.unique(rows).size, float(is_positive[rows].mean()), float(np.concatenate(own_risks).mean())
    try:
        auc = estimate_auc(is_positive, own_tests, own_risks, patients, seed)
    except InputError:  # the part has one class
        return Part(*figures, None, None)
    return Part(*figures, auc.value, auc.interval())
