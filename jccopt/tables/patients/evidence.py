"""How alike the rows are that share a column's value; see docs/patients.md.

Rows of one patient agree in other columns, and the next number in order is somebody else, who does not.
Rows with the same measurement may agree too, but then so do those with the next value.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints
from jccopt.tables.patients.candidate import Candidate
from jccopt.tables.patients.names import names_sex_or_age

# The distance between rows with the same value, as a share of that between rows with neighbouring values.
EXACT = 0.05  # allows for slips
CONSTANT = 0.25  # allows for an age that rises over the visits; it is a correlation of 0.94
ALIKE = 0.75  # a correlation of 0.44
SMOOTH = 0.5  # if neighbours are this much nearer than strangers, the column just follows the values' order

# These bound the work, and leave a ratio's standard error near 0.05.
MOST_PAIRS = 600
MOST_PAIRS_PER_VALUE = 10  # so that a filler such as "unknown" does not decide
MOST_WITNESSES = 60


class Evidence(NamedTuple):
    """What the other columns do among the rows that share a value."""

    constant: Sequence[Candidate] = ()  # the outcome is not among them
    holds_something_exactly: bool = False
    are_most_alike: bool = False
    is_outcome_constant: bool = False
    is_outcome_alike: bool = False
    sex_or_age_varies: bool = False  # as much as between strangers

    @property
    def is_sex_or_age_constant(self) -> bool:
        return any(names_sex_or_age(column.name) for column in self.constant)

    @property
    def is_strong(self) -> bool:
        """Whether a model could recognise the rows of one value, and be flattered by that."""
        return self.is_outcome_constant or self.are_most_alike


class Witnesses:
    """The columns that testify on each candidate, with the outcome last. Only their `rows` are heard."""

    def __init__(self, columns: Sequence[Candidate], outcome: Candidate | None, rows: Ints, n_candidates: int) -> None:
        varying = [column for column in columns if column.n_values > 1]
        # A wide table mostly begins with what describes the person.
        n_first = MOST_WITNESSES // 2
        stride = 1 + len(varying) // n_first
        self._columns = [*varying[:n_first], *varying[n_first::stride]]
        self._outcome = outcome
        if outcome is not None:
            self._columns.append(outcome)
        self._is_text = np.array([column.is_text for column in self._columns], bool)
        self._is_sex_or_age = np.array([names_sex_or_age(column.name) for column in self._columns], bool)
        cells = {position: column.values[rows] for position, column in enumerate(self._columns)}
        self._ranks = np.ascontiguousarray(pd.DataFrame(cells).rank())
        # By chance, a standardised sum of signed terms passes this in about one table of 100.
        self._least_z = np.sqrt(2 * np.log(10 * n_candidates * max(1, len(self._columns))))

    def evidence(self, key: Candidate, generator: Generator) -> Evidence:
        if not self._columns:
            return Evidence()
        rows, *others = _pairs(key, generator)
        distances = np.array([self._distances(rows, other) for other in others])
        distances[:, np.isnan(distances).any(axis=0)] = 0.0
        to_mates, to_neighbours, to_strangers = distances.sum(axis=1)
        gains = distances[1] - distances[0]
        is_significant = gains.sum(axis=0) > self._least_z * np.linalg.norm(gains, axis=0)
        is_telling = is_significant & (to_neighbours >= SMOOTH * to_strangers)
        is_constant = is_telling & (to_mates <= CONSTANT * to_neighbours)
        is_alike = is_telling & (to_mates <= ALIKE * to_neighbours)

        # A code's description, or the key itself, is constant whatever the key stands for.
        is_synonym = is_constant & [column.is_label and column.n_values == key.n_values for column in self._columns]
        is_heard = (
            (~is_synonym | self._is_sex_or_age)
            & (to_strangers > 0)
            & [column.name != key.name for column in self._columns]
        )
        constant = [self._columns[position] for position in np.flatnonzero(is_constant & is_heard)]
        is_trait = self._is_sex_or_age & is_heard
        has_outcome = self._outcome is not None
        return Evidence(
            constant=[column for column in constant if column is not self._outcome],
            holds_something_exactly=bool((is_constant & is_heard & (to_mates <= EXACT * to_neighbours)).any()),
            are_most_alike=bool(2 * (is_alike & is_heard).sum() > max(is_heard.sum(), 2)),
            is_outcome_constant=has_outcome and bool(is_constant[-1]),
            is_outcome_alike=has_outcome and bool(is_alike[-1]),
            sex_or_age_varies=bool(is_trait.any() and (to_mates > ALIKE * to_strangers)[is_trait].all()),
        )

    def _distances(self, rows: Ints, others: Ints) -> Floats:
        """[pair, column]: between numbers the difference of their ranks, and between texts 0 or 1."""
        distances = np.abs(self._ranks[rows] - self._ranks[others])
        return np.where(self._is_text, np.sign(distances), distances)


def _pairs(key: Candidate, generator: Generator) -> tuple[Ints, Ints, Ints, Ints]:
    """Some rows, and for each a mate with its value, a neighbour with the next value, and a stranger."""
    sizes = key.sizes
    order = np.argsort(key.values, kind="stable")[: sizes.sum()]  # gaps come last
    starts = sizes.cumsum() - sizes
    n_pairs = np.minimum(sizes // 2, MOST_PAIRS_PER_VALUE)
    value = np.repeat(np.arange(sizes.size), n_pairs)
    places = starts[value] + 2 * (np.arange(value.size) - (n_pairs.cumsum() - n_pairs)[value])
    chosen = generator.permutation(value.size)[:MOST_PAIRS]
    places = places[chosen]
    following = np.where(value[chosen] + 1 < sizes.size, value[chosen] + 1, sizes.size - 2)
    neighbours = starts[following] + generator.integers(sizes[following])
    return order[places], order[places + 1], order[neighbours], generator.choice(order, places.size)
