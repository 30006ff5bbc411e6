"""The greedy search for decision paths, on packed bits.

A set of training rows is a string of bits, and each 64-bit word holds rows of one class. Patients whose
paths have begun alike form a group, so each condition is counted once for all of them.

The kernels' speed is sensitive to the order of their statements: equivalent orders were measured to differ by a
quarter in an ensemble's search. Time one after any change.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numba.extending import intrinsic

from jccopt.core.checks import Floats, Ints
from jccopt.runtime.compiled import entry_point, inlined

TIE = 1e-12  # scores are of order 1, so a smaller difference is taken for rounding

# The fields of a group on the stack.
FIRST_PATIENT = 0
DEPTH = 1
LAST_CONDITION = 2


class Scoring(NamedTuple):
    """The training rows, and the evidence of a subset: Σ class_term[N_k] − size_term[N].

    A condition's score is the evidence of the rows that it keeps, per row. With `weighs_rest`, it is their
    evidence plus that of the rows that it sets aside, per row of both.
    """

    members: np.ndarray  # of each condition, as bits
    class_of_word: Ints
    class_term: Floats
    size_term: Floats
    weighs_rest: bool
    least_size: int  # of the rows that a condition keeps


class SearchSpace(NamedTuple):
    """What one path may be made of."""

    rows: np.ndarray  # the training rows that it begins with, as bits
    columns: Ints
    conditions: Ints  # [i, level]: what a patient at that level of columns[i] satisfies, or −1


class PatientPaths(NamedTuple):
    """One path for each patient."""

    counts: Ints  # of each class at the end of the path
    lengths: Ints
    steps: Ints  # the path's conditions, as many as there is room for


class _Workspace(NamedTuple):
    """The kernels allocate nothing. At each depth they hold the subset of rows that the current path keeps."""

    words: Ints  # [depth]: the positions of the subset's non-empty words
    bits: np.ndarray  # [depth]: those words
    class_ends: Ints  # [depth]: where each class's words end among them
    groups: Ints  # a stack of those that are still to be extended
    following: Ints  # each patient's successor in their group, or −1
    leaders: Ints  # the first patient of the group that is forming for each condition, or −1
    scores: Floats  # of each condition
    scored_at: Ints  # the visit for which each condition's score holds


def find_paths(
    scoring: Scoring, space: SearchSpace, codes: np.ndarray, n_classes: int, keep_steps: bool
) -> PatientPaths:
    """The path of each patient, whose levels are a row of `codes`."""
    n_patients = len(codes)
    n_conditions = len(scoring.members)
    n_depths = space.columns.size + 2
    n_words = int(np.count_nonzero(space.rows))
    paths = PatientPaths(
        counts=np.empty((n_patients, n_classes), np.intp),
        lengths=np.empty(n_patients, np.intp),
        steps=np.empty((n_patients, n_depths if keep_steps else 0), np.intp),
    )
    work = _Workspace(
        words=np.empty((n_depths, n_words), np.intp),
        bits=np.empty((n_depths, n_words), np.uint64),
        class_ends=np.empty((n_depths, n_classes), np.intp),
        groups=np.empty((n_patients + 1, 3), np.intp),
        following=np.append(np.arange(1, n_patients), -1),  # everyone begins in one group
        leaders=np.full(n_conditions, -1),
        scores=np.empty(n_conditions),
        scored_at=np.full(n_conditions, -1),
    )
    _search(scoring, space, codes, paths, work)
    return paths


def _population_count(_: Any, word: Any) -> Any:
    """LLVM's instruction for the number of set bits, which Numba does not expose."""
    return int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


_count_bits: Any = intrinsic(_population_count)


@inlined
def _begin(scoring: Scoring, rows: np.ndarray, work: _Workspace) -> None:
    """The subset at depth 0 is `rows`."""
    n_words = 0
    work.class_ends[0, :] = 0
    for word in range(rows.size):
        bits = rows[word]
        if bits:
            work.words[0, n_words] = word
            work.bits[0, n_words] = bits
            n_words += 1
        work.class_ends[0, scoring.class_of_word[word]] = n_words


@inlined
def _narrow(members: np.ndarray, depth: int, work: _Workspace) -> None:
    """The subset at `depth` is the one above it, less the rows that are not `members`."""
    n_words = 0
    start = 0
    for label in range(work.class_ends.shape[1]):
        for at in range(start, work.class_ends[depth - 1, label]):
            word = work.words[depth - 1, at]
            kept = work.bits[depth - 1, at] & members[word]
            if kept:
                work.words[depth, n_words] = word
                work.bits[depth, n_words] = kept
                n_words += 1
        start = work.class_ends[depth - 1, label]
        work.class_ends[depth, label] = n_words


@inlined
def _score(scoring: Scoring, members: np.ndarray, depth: int, work: _Workspace, counts: Ints) -> float:
    """The score of the condition with these `members`, within the subset at `depth`, which has these `counts`."""
    words = work.words[depth]
    bits = work.bits[depth]
    n_kept = 0
    n_rest = 0
    kept_terms = 0.0
    rest_terms = 0.0
    start = 0
    for label in range(counts.size):
        count = 0
        end = work.class_ends[depth, label]
        for at in range(np.uintp(start), np.uintp(end)):  # unsigned indices need no test for wrapping
            count += _count_bits(bits[at] & members[np.uintp(words[at])])
        n_kept += count
        kept_terms += scoring.class_term[count]
        start = end
        n_rest += counts[label] - count
        rest_terms += scoring.class_term[counts[label] - count]
    if n_kept < scoring.least_size:
        return -np.inf
    if scoring.weighs_rest:
        return (kept_terms - scoring.size_term[n_kept] + rest_terms - scoring.size_term[n_rest]) / (n_kept + n_rest)
    return (kept_terms - scoring.size_term[n_kept]) / n_kept


@inlined
def _tally(scoring: Scoring, depth: int, work: _Workspace, counts: Ints) -> float:
    """Write the subset's class counts, and return the score that a longer path must beat: ∞ if it is pure."""
    size = 0
    terms = 0.0
    start = 0
    largest = 0
    for label in range(counts.size):
        count = 0
        for at in range(start, work.class_ends[depth, label]):
            count += _count_bits(work.bits[depth, at])
        start = work.class_ends[depth, label]
        counts[label] = count
        size += count
        terms += scoring.class_term[count]
        largest = max(largest, count)
    return np.inf if largest == size else (terms - scoring.size_term[size]) / size


@entry_point
def _search(scoring: Scoring, space: SearchSpace, codes: np.ndarray, paths: PatientPaths, work: _Workspace) -> None:
    """Visit the groups depth first, so that the subsets above a group's depth are still those of its path."""
    _begin(scoring, space.rows, work)
    work.groups[0, FIRST_PATIENT] = 0
    work.groups[0, DEPTH] = 0
    n_groups = 1
    visit = 0
    while n_groups:
        n_groups -= 1
        visit += 1
        patient = work.groups[n_groups, FIRST_PATIENT]
        depth = work.groups[n_groups, DEPTH]
        if depth:
            _narrow(scoring.members[work.groups[n_groups, LAST_CONDITION]], depth, work)
        counts = paths.counts[patient]  # the first patient's row serves the whole group
        to_beat = _tally(scoring, depth, work, counts)

        first_new_group = n_groups
        while patient >= 0:
            # Choose the first of the best conditions that the patient meets, if any is an improvement.
            best = to_beat
            chosen = -1
            for at in range(space.columns.size if to_beat < np.inf else 0):
                level = codes[patient, space.columns[at]]
                condition = space.conditions[at, level] if level >= 0 else -1
                if condition >= 0:
                    if work.scored_at[condition] != visit:
                        work.scores[condition] = _score(scoring, scoring.members[condition], depth, work, counts)
                        work.scored_at[condition] = visit
                    if work.scores[condition] > best + TIE:
                        best = work.scores[condition]
                        chosen = condition
            successor = work.following[patient]
            if chosen < 0:
                paths.lengths[patient] = depth
                for label in range(counts.size):
                    paths.counts[patient, label] = counts[label]
            else:
                if depth < paths.steps.shape[1]:
                    paths.steps[patient, depth] = chosen
                # Put the patient first in the group that chose this condition, which is stacked if it is new.
                if work.leaders[chosen] < 0:
                    work.groups[n_groups, DEPTH] = depth + 1
                    work.groups[n_groups, LAST_CONDITION] = chosen
                    n_groups += 1
                work.following[patient] = work.leaders[chosen]
                work.leaders[chosen] = patient
            patient = successor

        for group in range(first_new_group, n_groups):
            condition = work.groups[group, LAST_CONDITION]
            work.groups[group, FIRST_PATIENT] = work.leaders[condition]
            work.leaders[condition] = -1
