"""Inner products of centred kernels of unit norm, by the full estimator or by blocks."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from scipy import sparse

from jccopt.core.checks import Floats, Ints
from jccopt.models.hsic import gaussian
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import on_threads

DROPPED_NORM = 3e-6  # the share of a kernel's norm that its factor may lose
PIECE_CELLS = 300_000


class Features(NamedTuple):
    """A categorical feature holds codes from 0."""

    rows: Floats
    is_categorical: np.ndarray

    def factor(self, feature: int) -> Floats:
        return unit_factor(raw_factor(self.rows[:, feature], self.is_categorical[feature]))


class Kernels(Protocol):
    relevance: Floats  # each feature's product with the target
    batch: int  # how many columns of products cost little more than one
    precision: float  # kernels whose product is this near 1 are the same

    def products(self, features: Ints, others: Ints) -> Floats: ...


def _class_factor(codes: Floats) -> sparse.csr_array:
    """Of the delta kernel divided by class size."""
    classes = codes.astype(np.intp)
    return sparse.csr_array((np.bincount(classes)[classes] ** -0.5, classes, np.arange(classes.size + 1)))


def raw_factor(values: Floats, is_categorical: bool) -> Floats:
    return _class_factor(values).toarray() if is_categorical else gaussian.factor(values)


def unit_factor(factor: Floats) -> Floats:
    """The narrowest factor of the same kernel, centred and of norm 1; of a constant, one column of zeros."""
    centred = factor - factor.mean(axis=0)
    spectrum, directions = np.linalg.eigh(centred.T @ centred)
    if spectrum[-1] < 1e-18:
        return np.zeros((len(factor), 1))
    norms = np.sqrt(np.cumsum(spectrum**2))
    return centred @ directions[:, norms > DROPPED_NORM * norms[-1]] / np.sqrt(norms[-1])


def adjusted(target: Floats, covariates: list[Floats]) -> Floats:
    """The target's factor, less whatever smooth functions of the covariates predict of it."""
    design = np.hstack(covariates)
    gram = design.T @ design
    return unit_factor(target - design @ np.linalg.solve(gram + 1e-4 * np.eye(len(gram)), design.T @ target))


def _in_pieces(work: Callable[[Ints], Floats], features: Ints, size: int, n_threads: int) -> Floats:
    return np.concatenate(on_threads(work, np.array_split(features, -(-features.size // size)), n_threads))


class FullKernels:
    batch, precision = 1, 1e-7

    def __init__(self, features: Features, target: Floats, n_threads: int) -> None:
        self._features, self._n_threads = features, n_threads
        n_rows, n_features = features.rows.shape
        self._piece, self._sizes = max(16, PIECE_CELLS // n_rows), np.full(n_features, np.nan)
        self._factors: dict[int, Floats] = {}
        self.relevance = self._against(np.arange(n_features), [target])[:, 0]

    def products(self, features: Ints, others: Ints) -> Floats:
        self._factors = {
            each: self._factors[each] if each in self._factors else self._features.factor(each) for each in others
        }
        return self._against(features, list(self._factors.values()))

    def _against(self, features: Ints, factors: list[Floats]) -> Floats:
        weights, starts = np.hstack(factors), np.cumsum([0, *(each.shape[1] for each in factors[:-1])])

        def work(piece: Ints) -> Floats:
            is_run = (np.diff(piece) == 1).all()
            columns = np.array(self._features.rows[:, slice(piece[0], piece[-1] + 1) if is_run else piece].T, order="C")
            if is_new := np.isnan(self._sizes[piece]).any():
                self._sizes[piece] = gaussian.sizes(columns)
            energies = gaussian.energies(columns, weights)
            for at in np.flatnonzero(self._features.is_categorical[piece]):
                energies[at] = np.square(_class_factor(columns[at]).T @ weights).sum(axis=0)
                if is_new:
                    self._sizes[piece[at]] = np.sqrt(np.unique(columns[at]).size - 1)  # it is a projection
            sizes = self._sizes[piece]
            return np.add.reduceat(energies, starts, axis=1) / np.where(sizes > 0, sizes, np.inf)[:, None]

        return _in_pieces(work, features, self._piece, self._n_threads)


class BlockKernels:
    """The mean over blocks of rows. Blocks are as equal as can be, so that every row is used."""

    batch, precision = 24, 1e-5

    def __init__(
        self,
        features: Features,
        target: Floats,
        n_threads: int,
        block_size: int,
        n_permutations: int,
        generator: Generator,
    ) -> None:
        self._features, self._n_threads = features, n_threads
        n_rows, n_features = features.rows.shape
        n_blocks = max(1, n_rows // block_size)
        blocks = [
            each for _ in range(n_permutations) for each in np.array_split(generator.permutation(n_rows), n_blocks)
        ]
        # [row of the block, block], for each size of block
        self._blocks = [
            np.column_stack([each for each in blocks if each.size == size]) for size in sorted({*map(len, blocks)})
        ]
        of_target = [np.einsum("ibk,jbk->ijb", target[rows], target[rows]).astype(np.float32) for rows in self._blocks]
        self.relevance = self._against(np.arange(n_features), _unit_vector(of_target)[None])[:, 0]

    def products(self, features: Ints, others: Ints) -> Floats:
        return self._against(features, np.array([self._vector(each) for each in others]))

    def _against(self, features: Ints, vectors: Floats) -> Floats:
        def work(piece: Ints) -> Floats:
            log_progress("Comparing the kernels of blocks")
            return np.array([self._vector(each) for each in piece]) @ vectors.T

        return _in_pieces(work, features, int(np.clip(5_000_000 // vectors.shape[1], 1, 64)), self._n_threads).astype(
            float
        )

    def _vector(self, feature: int) -> Floats:
        values, kernels = self._features.rows[:, feature].copy(), []
        if self._features.is_categorical[feature]:
            shares = (len(values) / np.bincount(values.astype(np.intp))[values.astype(np.intp)]).astype(np.float32)
            return _unit_vector([(values[rows][:, None] == values[rows]) * shares[rows] for rows in self._blocks])
        standard = ((values - values.mean()) / (np.sqrt(2) * values.std() or 1.0)).astype(np.float32)
        for rows in self._blocks:
            kernel = standard[rows][:, None] - standard[rows]
            kernel *= kernel
            kernels.append(np.exp(np.negative(kernel, out=kernel), out=kernel))
        return _unit_vector(kernels)


def _unit_vector(kernels: list[Floats]) -> Floats:
    """Centre and scale each block's kernel in place, and string them together. A constant block counts as zero."""
    norms = []
    for kernel in kernels:
        least = 1e-10 * np.square(np.einsum("iib->b", kernel))
        means = kernel.mean(axis=0)
        means -= means.mean(axis=0) / 2
        kernel -= means
        kernel -= means[:, None]
        squares = np.einsum("ijb,ijb->b", kernel, kernel)
        norms.append(np.sqrt(np.where(squares > least, squares, np.inf)))
    n_used = max(1, sum(np.isfinite(each).sum() for each in norms))
    for kernel, norm in zip(kernels, norms, strict=True):
        kernel *= 1 / (norm * np.float32(np.sqrt(n_used)))
    return kernels[0].ravel() if len(kernels) == 1 else np.concatenate([each.ravel() for each in kernels])
