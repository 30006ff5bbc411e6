"""From constraints as users state them to what solvers take."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from jccopt.core import checks
from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError, unknown

Pairs = tuple[tuple[int, int], ...]


def count(name: str, value: Any) -> int | None:
    return None if value is None else checks.integer(name, value, 0, 2**31)


def features(name: str, given: Any, n_features: int, names: Sequence[str] | None) -> tuple[int, ...]:
    """The positions, in order, of features that are given by name or position."""
    if given is None:
        return ()
    known = list(names or ())
    positions = set()
    for feature in _items(name, [given] if isinstance(given, str) else given, "features, by name or position"):
        if not isinstance(feature, str):
            positions.add(checks.integer(f"A feature's position in {name}", feature, 0, n_features - 1))
        elif feature in known:
            positions.add(known.index(feature))
        elif known:
            raise unknown("feature", feature, known)
        else:
            raise InputError(f"The features have no names, so give {feature!r} by position.")
    return tuple(sorted(positions))


def pairs(name: str, given: Any, n_positives: int) -> Pairs:
    if given is None:
        return ()
    checked = []
    for pair in _items(name, given, "pairs of positives, such as [[0, 1]]"):
        if isinstance(pair, str) or not np.iterable(pair) or len(ends := list(pair)) != 2:
            raise InputError(f"{name} must list pairs of positives, such as [[0, 1]], and {pair!r} is no pair.")
        first, second = (checks.integer(f"A positive's position in {name}", end, 0, n_positives - 1) for end in ends)
        if first == second and name == "apart":
            raise InputError(f"apart pairs positive {first} with itself.")
        checked.append((first, second))
    return tuple(checked)


def groups(given: Any, n_features: int) -> tuple[int | str, ...] | None:
    if given is None:
        return None
    wanted = f"a whole number or a name for each of the {n_features:,} features"
    labels = _items("feature_groups", given, wanted)
    if len(labels) != n_features or not all(isinstance(label, str | Integral) for label in labels):
        raise InputError(f"feature_groups must list {wanted}.")
    return tuple(str(label) if isinstance(label, str) else int(label) for label in labels)


def _items(name: str, given: Any, wanted: str) -> list[Any]:
    if isinstance(given, str | Mapping) or not np.iterable(given):
        raise InputError(f"{name} must list {wanted}, not {given!r}.")
    return list(given)


def group_numbers(labels: Sequence[int | str] | None, n_features: int) -> Ints:
    if labels is None:
        return np.arange(n_features)
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.array([numbers[label] for label in labels], np.intp)


def coef_bounds(increasing: Sequence[int], decreasing: Sequence[int], n_features: int) -> Floats | None:
    """As `SVMProblem` takes them. A feature that is in both lists gets no weight."""
    if not (increasing or decreasing):
        return None
    bounds = np.repeat([[-math.inf], [math.inf]], n_features, axis=1)
    bounds[0, list(increasing)] = 0.0
    bounds[1, list(decreasing)] = 0.0
    return bounds


def pair_array(given: Sequence[Sequence[int]]) -> Ints:
    return np.array(given, np.intp).reshape(-1, 2)
