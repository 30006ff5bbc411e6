"""A fitted entropy tree, which has a branch for each level of a column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import require
from jccopt.models.levels import MOST_VALUES, Columns, Levels, encode_all
from jccopt.models.names import Names
from jccopt.models.paths.base import RuleModel
from jccopt.models.paths.criteria import estimate
from jccopt.models.paths.explanation import PathsDescription, RuleExplanation, paths_description, rule_explanation
from jccopt.tables.stored import CountGrid

ROOT = 0
NO_PARENT = -1
NO_SPLIT = -1
_KEY_BASE = 2 * MOST_VALUES  # above any level, so that parent·base + level names one branch


@dataclass(frozen=True)
class Tree(RuleModel):
    """Nodes in breadth-first order, from the root."""

    levels: list[Levels]
    nodes: CountGrid  # its three rows are `parents`, `branch_levels` and `split_columns`
    counts: CountGrid  # [class, node]
    kind: Literal["tree"] = "tree"

    def __post_init__(self) -> None:
        require(self.counts.ndim == 2 and self.nodes.shape == (3, self.n_nodes), "nodes and counts")
        require(self.n_nodes and self.counts.min() >= 0 and self.counts.sum(axis=0).min() > 0, "counts")
        columns = self.split_columns
        are_columns_known = columns.min() >= NO_SPLIT and columns.max() < len(self.levels)
        require(self.parents[ROOT] == NO_PARENT and are_columns_known, "nodes and columns")

        children = np.arange(ROOT + 1, self.n_nodes)
        parents = self.parents[children]
        require(((parents >= 0) & (parents < children)).all() and (np.diff(self._keys) > 0).all(), "nodes")
        n_levels = np.array([*map(len, self.levels), 0])  # NO_SPLIT picks the 0: a leaf has no branches
        branches = self.branch_levels[children]
        require(((branches >= 0) & (branches < n_levels[columns[parents]])).all(), "nodes and levels")

    @property
    def parents(self) -> Ints:
        return self.nodes[0]

    @property
    def branch_levels(self) -> Ints:
        """The level of its parent's column that leads to each node."""
        return self.nodes[1]

    @property
    def split_columns(self) -> Ints:
        """The column on which each node splits, or NO_SPLIT."""
        return self.nodes[2]

    @property
    def n_nodes(self) -> int:
        return self.counts.shape[1]

    @property
    def n_classes(self) -> int:
        return len(self.counts)

    @property
    def is_used(self) -> np.ndarray:
        return np.isin(np.arange(len(self.levels)), self.split_columns)

    @cached_property
    def _keys(self) -> Ints:
        """They rise from node to node, so a binary search finds a branch."""
        return self.parents * _KEY_BASE + self.branch_levels

    @cached_property
    def _depths(self) -> Floats:
        depths = np.zeros(self.n_nodes)
        for node, parent in enumerate(self.parents.tolist()):
            if node != ROOT:
                depths[node] = depths[parent] + 1
        return depths

    def _end_nodes(self, codes: np.ndarray) -> Ints:
        """Each patient's leaf, or the node where no training row had their value."""
        n_patients = codes.shape[1]
        nodes = np.full(n_patients, ROOT)
        descending = np.arange(n_patients)
        while descending.size:
            descending = descending[self.split_columns[nodes[descending]] != NO_SPLIT]
            parents = nodes[descending]
            wanted = parents * _KEY_BASE + codes[self.split_columns[parents], descending]
            children = np.minimum(self._keys.searchsorted(wanted), self.n_nodes - 1)
            has_branch = self._keys[children] == wanted
            descending = descending[has_branch]
            nodes[descending] = children[has_branch]
        return nodes

    def probabilities(self, rows: Columns, names: Names) -> Floats:
        nodes = self._end_nodes(encode_all(self.levels, rows))
        return estimate("entropy", self.counts.T[nodes])

    def lengths(self, codes: np.ndarray) -> Floats:
        return self._depths[self._end_nodes(codes)]

    def explain(self, rows: Columns, names: Names) -> list[RuleExplanation]:
        explanations = []
        for node in self._end_nodes(encode_all(self.levels, rows)):
            counts = self.counts[:, node]
            explanations.append(rule_explanation(self._rule(node, names), counts, estimate("entropy", counts), names))
        return explanations

    def _rule(self, node: int, names: Names) -> list[str]:
        """The conditions from the root to `node`."""
        parents, branch_levels, split_columns = self.nodes
        upward = []
        while node != ROOT:
            column = split_columns[parents[node]]
            upward.append(self.levels[column].words(names.features[column], branch_levels[node]))
            node = parents[node]
        return upward[::-1]

    def describe(self, names: Names) -> PathsDescription:
        is_leaf = self.split_columns == NO_SPLIT
        method = f"An unpruned tree of {is_leaf.sum():,} leaves"
        leaf_sizes = self.counts[:, is_leaf].sum(axis=0, dtype=float)
        return paths_description(method, self.counts[:, ROOT], names, self._depths[is_leaf], leaf_sizes)
