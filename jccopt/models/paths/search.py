"""The greedy search for decision paths, on packed bits.

A set of training rows is a string of bits, and each 64-bit word holds rows of one class. Patients whose
paths have begun alike are handled together, so each condition is counted once for all of them.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numba.extending import intrinsic

from jccopt.core.checks import Floats, Ints
from jccopt.runtime.compiled import entry_point, inlined

TIE = 1e-12


class Rows(NamedTuple):
    """The training rows, and the evidence of a subset: Σ class_term[N_k] − size_term[N].

    A condition's score is the evidence of the rows that it keeps, per row. With `weighs_rest`, it is their
    evidence plus that of the rows that it sets aside, per row of both.
    """

    members: np.ndarray  # of each condition, as bits
    class_of_word: Ints
    class_term: Floats
    size_term: Floats
    weighs_rest: bool
    least_size: int


class Offer(NamedTuple):
    """What one path may be made of."""

    start: np.ndarray  # the rows that it begins with, as bits
    columns: Ints
    conditions: Ints  # [i, level]: what a patient at that level of columns[i] satisfies, or −1


class Found(NamedTuple):
    counts: Ints  # of each class at the end of each patient's path
    lengths: Ints
    steps: Ints  # the conditions of each path, as many as there is room for


class Work(NamedTuple):
    words: Ints  # [depth]: the positions of the subset's non-empty words
    bits: np.ndarray  # [depth]: those words
    class_ends: Ints  # [depth]: where each class's words end among them
    groups: Ints  # a stack of (first patient, depth, last condition)
    following: Ints  # each patient's successor in their group, or −1
    leaders: Ints  # of the group that is forming for each condition
    scores: Floats
    scored_at: Ints  # the group for which each condition's score holds


def find_paths(rows: Rows, offer: Offer, codes: np.ndarray, n_classes: int, keep_steps: bool) -> Found:
    """The path of each patient, whose levels are a row of `codes`."""
    n_patients, n_conditions, depth = len(codes), len(rows.members), offer.columns.size + 2
    width = int(np.count_nonzero(offer.start))
    found = Found(
        np.empty((n_patients, n_classes), np.intp),
        np.empty(n_patients, np.intp),
        np.empty((n_patients, depth if keep_steps else 0), np.intp),
    )
    work = Work(
        np.empty((depth, width), np.intp),
        np.empty((depth, width), np.uint64),
        np.empty((depth, n_classes), np.intp),
        np.empty((n_patients + 1, 3), np.intp),
        np.append(np.arange(1, n_patients), -1),
        np.full(n_conditions, -1),
        np.empty(n_conditions),
        np.full(n_conditions, -1),
    )
    _search(rows, offer, codes, found, work)
    return found


def _population_count(_: Any, word: Any) -> Any:
    return int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


_count_bits: Any = intrinsic(_population_count)


@inlined
def _begin(rows: Rows, start: np.ndarray, work: Work) -> None:
    size = 0
    work.class_ends[0, :] = 0
    for word in range(start.size):
        if start[word]:
            work.words[0, size], work.bits[0, size] = word, start[word]
            size += 1
        work.class_ends[0, rows.class_of_word[word]] = size


@inlined
def _narrow(members: np.ndarray, depth: int, work: Work) -> None:
    """The subset at `depth`: the one above it, less the rows that are not `members`."""
    size, first = 0, 0
    for group in range(work.class_ends.shape[1]):
        for at in range(first, work.class_ends[depth - 1, group]):
            word = work.words[depth - 1, at]
            both = work.bits[depth - 1, at] & members[word]
            if both:
                work.words[depth, size], work.bits[depth, size] = word, both
                size += 1
        first = work.class_ends[depth - 1, group]
        work.class_ends[depth, group] = size


@inlined
def _score(rows: Rows, members: np.ndarray, depth: int, work: Work, counts: Ints) -> float:
    words, bits = work.words[depth], work.bits[depth]
    size, rest, total, rest_total, first = 0, 0, 0.0, 0.0, 0
    for group in range(counts.size):
        count, last = 0, work.class_ends[depth, group]
        for at in range(np.uintp(first), np.uintp(last)):  # unsigned indices need no test for wrapping
            count += _count_bits(bits[at] & members[np.uintp(words[at])])
        size, total, first = size + count, total + rows.class_term[count], last
        rest, rest_total = rest + counts[group] - count, rest_total + rows.class_term[counts[group] - count]
    if size < rows.least_size:
        return -np.inf
    if rows.weighs_rest:
        return (total - rows.size_term[size] + rest_total - rows.size_term[rest]) / (size + rest)
    return (total - rows.size_term[size]) / size


@inlined
def _tally(rows: Rows, depth: int, work: Work, counts: Ints) -> float:
    """Write the subset's class counts, and return the score that a longer path must beat."""
    size, total, first, largest = 0, 0.0, 0, 0
    for group in range(counts.size):
        count = 0
        for at in range(first, work.class_ends[depth, group]):
            count += _count_bits(work.bits[depth, at])
        counts[group], first = count, work.class_ends[depth, group]
        size, total, largest = size + count, total + rows.class_term[count], max(largest, count)
    return np.inf if largest == size else (total - rows.size_term[size]) / size


@entry_point
def _search(rows: Rows, offer: Offer, codes: np.ndarray, found: Found, work: Work) -> None:
    _begin(rows, offer.start, work)
    work.groups[0, 0], work.groups[0, 1] = 0, 0
    n_groups, n_visited = 1, 0
    while n_groups:
        n_groups, n_visited = n_groups - 1, n_visited + 1
        first, depth = work.groups[n_groups, 0], work.groups[n_groups, 1]
        if depth:
            _narrow(rows.members[work.groups[n_groups, 2]], depth, work)
        current = _tally(rows, depth, work, found.counts[first])
        patient, n_older = first, n_groups
        while patient >= 0:
            best, chosen = current, -1
            for at in range(offer.columns.size if current < np.inf else 0):
                level = codes[patient, offer.columns[at]]
                condition = offer.conditions[at, level] if level >= 0 else -1
                if condition >= 0:
                    if work.scored_at[condition] != n_visited:
                        work.scores[condition] = _score(rows, rows.members[condition], depth, work, found.counts[first])
                        work.scored_at[condition] = n_visited
                    if work.scores[condition] > best + TIE:
                        best, chosen = work.scores[condition], condition
            successor = work.following[patient]
            if chosen < 0:
                found.lengths[patient] = depth
                for group in range(found.counts.shape[1]):
                    found.counts[patient, group] = found.counts[first, group]
            else:
                if depth < found.steps.shape[1]:
                    found.steps[patient, depth] = chosen
                if work.leaders[chosen] < 0:
                    work.groups[n_groups, 1], work.groups[n_groups, 2] = depth + 1, chosen
                    n_groups += 1
                work.following[patient], work.leaders[chosen] = work.leaders[chosen], patient
            patient = successor
        for group in range(n_older, n_groups):
            work.groups[group, 0] = work.leaders[work.groups[group, 2]]
            work.leaders[work.groups[group, 2]] = -1
