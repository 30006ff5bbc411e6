"""Growing the unpruned entropy tree."""

from collections import deque

import numpy as np

from jccopt.core.checks import Ints
from jccopt.models.levels import Levels
from jccopt.models.paths.criteria import entropy_terms
from jccopt.models.paths.search import TIE
from jccopt.models.paths.tree import NO_PARENT, NO_SPLIT, Tree

CHUNK_CELLS = 1_000_000  # counted at once: a judgement that keeps the temporary array at 8 MB


def fit_tree(levels: list[Levels], codes: np.ndarray, classes: Ints) -> Tree:
    """Split on the column that lowers the entropy most, until none lowers it."""
    splitter = _Splitter(levels, codes, classes)
    nodes: list[tuple[int, int, int]] = []
    counts = []
    waiting = deque([(NO_PARENT, 0, np.arange(classes.size))])
    while waiting:
        parent, level, rows = waiting.popleft()
        class_counts = np.bincount(classes[rows], minlength=splitter.n_classes)
        column = splitter.best_column(rows, class_counts)
        if column != NO_SPLIT:
            node = len(nodes)
            row_levels = codes[column, rows]
            waiting.extend((node, branch, rows[row_levels == branch]) for branch in np.unique(row_levels).tolist())
        nodes.append((parent, level, column))
        counts.append(class_counts)
    return Tree(levels, np.array(nodes).T, np.array(counts).T)


class _Splitter:
    """Numbers the levels of all columns in one sequence, so that one count serves every column."""

    def __init__(self, levels: list[Levels], codes: np.ndarray, classes: Ints) -> None:
        n_levels = np.array([len(column) for column in levels])
        self.n_classes = classes.max() + 1
        self._first_levels = n_levels.cumsum() - n_levels
        self._total_levels = n_levels.sum()
        self._codes_by_row = np.ascontiguousarray(codes.T)
        self._classes = classes
        self._terms = entropy_terms(classes.size)

    def best_column(self, rows: Ints, class_counts: Ints) -> int:
        """The first of the columns that leave the least entropy in `rows`, or NO_SPLIT if none lowers it."""
        if class_counts.max() == rows.size:
            return NO_SPLIT
        # N rows have an entropy of (N·log₂N − Σ N_k·log₂N_k) / N.
        terms = self._terms
        before = (terms[rows.size] - terms[class_counts].sum()) / rows.size
        table = self._contingency_table(rows)
        by_level = terms[table.sum(axis=0)] - terms[table].sum(axis=0)
        after = np.add.reduceat(by_level, self._first_levels) / rows.size
        if after.min() >= before - TIE:
            return NO_SPLIT
        return int(np.argmax(after <= after.min() + TIE))

    def _contingency_table(self, rows: Ints) -> Ints:
        """[class, level]: how many of `rows` there are."""
        table = np.zeros(self.n_classes * self._total_levels, np.intp)
        chunk_size = 1 + CHUNK_CELLS // self._first_levels.size
        for start in range(0, rows.size, chunk_size):
            chunk = rows[start : start + chunk_size]
            cells = self._codes_by_row[chunk] + self._first_levels
            cells += self._classes[chunk, None] * self._total_levels
            table += np.bincount(cells.ravel(), minlength=table.size)
        return table.reshape(self.n_classes, -1)
