"""Inner products of centred kernels of unit norm, by the full estimator or by blocks."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.random import Generator

from jccopt.core.checks import Floats, Ints
from jccopt.models.hsic import gaussian
from jccopt.models.hsic.factors import Features, class_factor
from jccopt.runtime.monitor import log_progress
from jccopt.runtime.threads import on_threads

# A thread takes a chunk of features at a time. The sizes are judgements, which trade memory against calls.
FULL_CHUNK_CELLS = 300_000  # 2.4 MB of the table
LEAST_FULL_CHUNK = 16  # features; the table is stored by rows, so a narrower strip wastes what is read
BLOCK_CHUNK_VALUES = 5_000_000  # 20 MB of the blocks' kernels
MOST_BLOCK_CHUNK = 64  # features, so that a small table still has work for every thread

CONSTANT_BLOCK = 1e-10  # a judgement: a squared norm below this share of the squared trace is float32's rounding


class Kernels(Protocol):
    """What the lasso needs to know of the kernels."""

    relevance: Floats  # each feature's product with the target
    batch: int  # how many columns of products cost little more than one
    precision: float  # kernels whose product is this near 1 are the same

    def products(self, features: Ints, others: Ints) -> Floats:
        """⟨K_j, K_k⟩, with a row for each of `features` and a column for each of `others`."""


def _in_chunks(work: Callable[[Ints], Floats], features: Ints, chunk_size: int, n_threads: int) -> Floats:
    chunks = np.array_split(features, math.ceil(features.size / chunk_size))
    return np.concatenate(on_threads(work, chunks, n_threads))


class FullKernels:
    """The kernels of all rows. Only the target and the `others` of a product are held, as factors."""

    batch = 1  # every further column needs its own factor and its own sums
    precision = 1e-7  # a judgement

    def __init__(self, features: Features, target: Floats, n_threads: int) -> None:
        n_rows, n_features = features.rows.shape
        self._features = features
        self._n_threads = n_threads
        self._chunk_size = max(LEAST_FULL_CHUNK, FULL_CHUNK_CELLS // n_rows)
        self._norms = np.full(n_features, np.nan)  # found on the first pass, while each column is at hand
        self._factors: dict[int, Floats] = {}  # of the latest `others`, which the next call often repeats
        self.relevance = self._against(np.arange(n_features), [target])[:, 0]

    def products(self, features: Ints, others: Ints) -> Floats:
        known = self._factors
        self._factors = {other: known[other] if other in known else self._features.factor(other) for other in others}
        return self._against(features, list(self._factors.values()))

    def _against(self, features: Ints, factors: list[Floats]) -> Floats:
        vectors = np.hstack(factors)
        widths = np.array([factor.shape[1] for factor in factors])
        first_vectors = widths.cumsum() - widths

        def chunk_products(chunk: Ints) -> Floats:
            columns = self._columns(chunk)
            projections = gaussian.squared_projections(columns, vectors)
            for at in np.flatnonzero(self._features.is_categorical[chunk]):
                projections[at] = np.square(class_factor(columns[at]).T @ vectors).sum(axis=0)
            norms = self._norms_of(chunk, columns)
            divisors = np.where(norms > 0, norms, np.inf)  # a constant's products are 0
            return np.add.reduceat(projections, first_vectors, axis=1) / divisors[:, None]

        return _in_chunks(chunk_products, features, self._chunk_size, self._n_threads)

    def _columns(self, chunk: Ints) -> Floats:
        """One contiguous row for each feature. Slicing a run of features spares a second copy."""
        is_run = (np.diff(chunk) == 1).all()
        wanted = slice(chunk.min(), chunk.max() + 1) if is_run else chunk
        return np.array(self._features.rows[:, wanted].T, order="C")

    def _norms_of(self, chunk: Ints, columns: Floats) -> Floats:
        if np.isnan(self._norms[chunk]).any():
            self._norms[chunk] = gaussian.norms(columns)
            for at in np.flatnonzero(self._features.is_categorical[chunk]):
                # The centred kernel of c classes is a projection of rank c − 1.
                self._norms[chunk[at]] = np.sqrt(np.unique(columns[at]).size - 1)
        return self._norms[chunk]


class BlockKernels:
    """The mean over blocks of rows. A feature is one vector, which strings together the kernels of its blocks."""

    batch = 24  # a judgement: making the features' vectors costs far more than multiplying them
    precision = 1e-5  # a judgement, looser than the full estimator's since the vectors are float32

    def __init__(
        self,
        features: Features,
        target: Floats,
        n_threads: int,
        block_size: int,
        n_permutations: int,
        generator: Generator,
    ) -> None:
        n_rows, n_features = features.rows.shape
        self._features = features
        self._n_threads = n_threads
        self._blocks = _draw_blocks(n_rows, block_size, n_permutations, generator)
        of_target = [np.einsum("ibk,jbk->ijb", target[rows], target[rows]).astype(np.float32) for rows in self._blocks]
        self.relevance = self._against(np.arange(n_features), _unit_vector(of_target)[None])[:, 0]

    def products(self, features: Ints, others: Ints) -> Floats:
        return self._against(features, self._vectors(others))

    def _against(self, features: Ints, vectors: Floats) -> Floats:
        def chunk_products(chunk: Ints) -> Floats:
            log_progress("Comparing the kernels of blocks")
            return self._vectors(chunk) @ vectors.T

        chunk_size = int(np.clip(BLOCK_CHUNK_VALUES // vectors.shape[1], 1, MOST_BLOCK_CHUNK))
        return _in_chunks(chunk_products, features, chunk_size, self._n_threads).astype(float)

    def _vectors(self, features: Ints) -> Floats:
        return np.array([self._vector(feature) for feature in features])

    def _vector(self, feature: int) -> Floats:
        values = self._features.rows[:, feature].copy()  # contiguous, for the gathers that follow
        block_kernels = _delta_kernels if self._features.is_categorical[feature] else _gaussian_kernels
        return _unit_vector(block_kernels(values, self._blocks))


def _draw_blocks(n_rows: int, block_size: int, n_permutations: int, generator: Generator) -> list[Ints]:
    """[row of the block, block], for each size of block. They are as equal as can be, so that every row is used."""
    n_blocks = max(1, n_rows // block_size)
    blocks = []
    for _ in range(n_permutations):
        blocks += np.array_split(generator.permutation(n_rows), n_blocks)
    sizes = sorted({block.size for block in blocks})
    return [np.column_stack([block for block in blocks if block.size == size]) for size in sizes]


def _delta_kernels(codes: Floats, blocks: list[Ints]) -> list[Floats]:
    """[row, row, block], for each size of block."""
    classes = codes.astype(np.intp)
    inverse_shares = (classes.size / np.bincount(classes)[classes]).astype(np.float32)
    return [(codes[rows][:, None] == codes[rows]) * inverse_shares[rows] for rows in blocks]


def _gaussian_kernels(values: Floats, blocks: list[Ints]) -> list[Floats]:
    """[row, row, block], for each size of block."""
    scale = np.sqrt(2) * values.std() or 1.0  # the √2 is the ½ in exp(−d²/2)
    scaled = ((values - values.mean()) / scale).astype(np.float32)
    kernels = []
    for rows in blocks:
        kernel = scaled[rows][:, None] - scaled[rows]
        kernel *= kernel
        np.negative(kernel, out=kernel)
        kernels.append(np.exp(kernel, out=kernel))
    return kernels


def _unit_vector(kernels: list[Floats]) -> Floats:
    """Centre and scale each block's kernel in place, and string them together. A constant block counts as zero."""
    norms = [_centre(kernel) for kernel in kernels]
    n_varying = max(1, sum(np.isfinite(norm).sum() for norm in norms))
    for kernel, norm in zip(kernels, norms, strict=True):
        kernel *= 1 / (norm * np.float32(np.sqrt(n_varying)))
    if len(kernels) == 1:
        return kernels[0].ravel()  # without a copy
    return np.concatenate([kernel.ravel() for kernel in kernels])


def _centre(kernel: Floats) -> Floats:
    """Centre each block's kernel in place, and return their norms; ∞ for a constant block."""
    traces = np.einsum("iib->b", kernel)
    least_squares = CONSTANT_BLOCK * np.square(traces)
    means = kernel.mean(axis=0)
    means -= means.mean(axis=0) / 2  # so that the two subtractions add the grand mean back
    kernel -= means
    kernel -= means[:, None]
    squares = np.einsum("ijb,ijb->b", kernel, kernel)
    return np.sqrt(np.where(squares > least_squares, squares, np.inf))
