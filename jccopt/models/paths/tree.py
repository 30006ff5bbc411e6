"""The unpruned multiway entropy tree."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import xlogy

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import require
from jccopt.models.fitted import Names
from jccopt.models.levels import MOST_VALUES, Columns, Levels, encode_all
from jccopt.models.paths.base import RuleModel
from jccopt.models.paths.explanation import Explanation, PathsDescription, paths_description, rule_explanation
from jccopt.models.paths.search import TIE
from jccopt.tables.stored import CountGrid

CHUNK_CELLS = 1_000_000
_KEY = 2 * MOST_VALUES  # above any level


@dataclass(frozen=True)
class Tree(RuleModel):
    """Nodes in breadth-first order; the root is node 0."""

    levels: list[Levels]
    nodes: CountGrid  # [0]: each node's parent, [1]: its level of the parent's column, [2]: its own column, or −1
    counts: CountGrid  # [class, node]
    kind: Literal["tree"] = "tree"

    def __post_init__(self) -> None:
        require(
            self.nodes.ndim == self.counts.ndim == 2 and self.nodes.shape == (3, self.counts.shape[1]),
            "nodes and counts",
        )
        parent, level, column = self.nodes
        require(parent.size and self.counts.min() >= 0 and self.counts.sum(axis=0).min() > 0, "counts")
        require(parent[0] == -1 <= column.min() and column.max() < len(self.levels), "nodes and columns")
        require(
            ((parent >= 0) & (parent < np.arange(parent.size)))[1:].all() and (np.diff(self._keys) > 0).all(), "nodes"
        )
        sizes = np.array([*map(len, self.levels), 0])
        require(((level[1:] >= 0) & (level[1:] < sizes[column[parent[1:]]])).all(), "nodes and levels")

    @property
    def n_classes(self) -> int:
        return len(self.counts)

    @property
    def is_used(self) -> np.ndarray:
        return np.isin(np.arange(len(self.levels)), self.nodes[2])

    @cached_property
    def _keys(self) -> Ints:
        return self.nodes[0] * _KEY + self.nodes[1]

    @cached_property
    def _depths(self) -> Floats:
        depths = np.zeros(self.nodes.shape[1])
        for node, parent in enumerate(self.nodes[0].tolist()[1:], 1):
            depths[node] = depths[parent] + 1
        return depths

    def _ends(self, codes: np.ndarray) -> Ints:
        """Each patient's leaf, or the node where no training row had their value."""
        ends, going = np.zeros(codes.shape[1], np.intp), np.arange(codes.shape[1])
        while (going := going[self.nodes[2, ends[going]] >= 0]).size:
            wanted = ends[going] * _KEY + codes[self.nodes[2, ends[going]], going]
            children = np.minimum(self._keys.searchsorted(wanted), self._keys.size - 1)
            exists = self._keys[children] == wanted
            going = going[exists]
            ends[going] = children[exists]
        return ends

    def probabilities(self, rows: Columns, names: Names) -> Floats:
        codes = encode_all(self.levels, rows)
        counts = self.counts.T[self._ends(codes)]
        return counts / counts.sum(axis=1, keepdims=True)

    def lengths(self, codes: np.ndarray) -> Floats:
        return self._depths[self._ends(codes)]

    def explain(self, rows: Columns, names: Names) -> list[Explanation]:
        codes = encode_all(self.levels, rows)
        parent, level, column = self.nodes
        explanations: list[Explanation] = []
        for node in self._ends(codes):
            counts, conditions = self.counts[:, node], list[str]()
            while node:
                conditions.insert(
                    0, self.levels[column[parent[node]]].words(names.features[column[parent[node]]], level[node])
                )
                node = parent[node]
            explanations.append(rule_explanation(conditions, counts, counts / counts.sum(), names))
        return explanations

    def describe(self, names: Names) -> PathsDescription:
        is_leaf = self.nodes[2] < 0
        method = f"An unpruned tree of {is_leaf.sum():,} leaves"
        return paths_description(
            method, self.counts[:, 0], names, self._depths[is_leaf], self.counts[:, is_leaf].sum(axis=0)
        )


def fit_tree(levels: list[Levels], codes: np.ndarray, classes: Ints) -> Tree:
    """Split on the column that lowers the entropy most, until none lowers it."""
    n_classes, offsets = classes.max() + 1, np.cumsum([0, *map(len, levels)])
    by_row, sizes = np.ascontiguousarray(codes.T), np.arange(classes.size + 1.0)
    terms = xlogy(sizes, sizes) / np.log(2)
    nodes, counts, waiting = list[tuple[int, int, int]](), [], deque([(-1, 0, np.arange(classes.size))])
    while waiting:
        parent, level, rows = waiting.popleft()
        own, column = np.bincount(classes[rows], minlength=n_classes), -1
        if own.max() < rows.size:
            table = np.zeros(n_classes * offsets[-1], np.intp)
            for first in range(0, rows.size, step := 1 + CHUNK_CELLS // len(levels)):
                some = rows[first : first + step]
                cells = by_row[some] + offsets[:-1]
                cells += classes[some, None] * offsets[-1]
                table += np.bincount(cells.ravel(), minlength=table.size)
            by_class = table.reshape(n_classes, -1)
            entropies = (
                np.add.reduceat(terms[by_class.sum(axis=0)] - terms[by_class].sum(axis=0), offsets[:-1]) / rows.size
            )
            if entropies.min() < (terms[rows.size] - terms[own].sum()) / rows.size - TIE:
                column = int(np.argmax(entropies <= entropies.min() + TIE))
                values = codes[column, rows]
                waiting.extend((len(nodes), value, rows[values == value]) for value in np.unique(values).tolist())
        nodes.append((parent, level, column))
        counts.append(own)
    return Tree(levels, np.array(nodes).T, np.array(counts).T)
