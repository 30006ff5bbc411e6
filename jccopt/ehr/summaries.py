"""Each patient's events before their target date, summarised by family and block of time.

Nothing here reads an event on or after that date: `history_of` has removed them, and cut every stay there.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from jccopt.ehr.families import Families
from jccopt.ehr.records import ALWAYS, Events
from jccopt.ehr.windows import shifted

BLOCKS = ("1 year before", "2 years before", "3 years before", "earlier")


class History(NamedTuple):
    source: str
    summaries: list[str]
    keys: list[str]  # of the families
    words: list[str]
    patient: np.ndarray
    day: np.ndarray
    family: np.ndarray
    end: np.ndarray | None = None  # the target day, if it was going on then
    value: np.ndarray | None = None


class Summarised(NamedTuple):
    """Column family·len(blocks) + block of `values`. An absent entry is 0, or missing in a mean."""

    history: History
    summary: str
    blocks: tuple[str, ...]
    values: sparse.csr_array


def is_past(events: Events, target: np.ndarray) -> np.ndarray:
    return events.day < target.take(events.patient)


def history_of(events: Events, families: Families, target: np.ndarray, is_feature: np.ndarray) -> Iterator[History]:
    """The dated events, and the static facts if there are any. `is_feature` says which entries count."""
    is_used = is_past(events, target) if is_feature.all() else is_past(events, target) & is_feature.take(events.entry)
    kinds: list[tuple[np.ndarray, list[str]]] = [(is_used & (events.day != ALWAYS), [*events.source.chosen_summaries])]
    if events.source.undated == "static":
        kinds.append((is_used & (events.day == ALWAYS), ["static"]))
    for is_of_kind, summaries in kinds:
        patient, day, entry = (each.compress(is_of_kind) for each in (events.patient, events.day, events.entry))
        end = None if events.end is None else np.minimum(events.end[is_of_kind], target.take(patient))
        value = None if events.value is None else events.value[is_of_kind]
        yield History(events.source.name, summaries, *families[1:], patient, day, families.of_entry[entry], end, value)


def block_edges(target: np.ndarray) -> np.ndarray:
    """[k, patient]: the day k years before the target. Block k runs from edge k + 1 up to but not including edge k."""
    return np.array([shifted(target, "1 year", -years) for years in range(len(BLOCKS))], np.int32)


def summarise(history: History, edges: np.ndarray) -> Iterator[Summarised]:
    patient, day, family, n_patients = history.patient, history.day, history.family, edges.shape[1]
    block = sum((day < edge.take(patient)).view(np.int8) for edge in edges[1:])

    def totals(amounts: np.ndarray, rows: np.ndarray | slice, columns: np.ndarray, width: int) -> sparse.csr_array:
        return sparse.csr_array((amounts, (patient[rows], columns[rows])), (n_patients, len(history.keys) * width))

    def flags(rows: np.ndarray | slice) -> sparse.csr_array:
        return totals(np.ones(patient[rows].size, bool), rows, family, 1).astype(np.int32)

    by_block, everyone = family * len(BLOCKS) + block, slice(None)
    for summary in history.summaries:
        if summary == "count":
            yield Summarised(
                history, summary, BLOCKS, totals(np.ones(day.size, np.int32), everyone, by_block, len(BLOCKS))
            )
        elif summary == "mean" and history.value is not None:
            is_known = ~np.isnan(history.value)
            both = totals(history.value[is_known] + 1j, is_known, by_block, len(BLOCKS))  # sums and counts at once
            means = sparse.csr_array((both.data.real / both.data.imag, both.indices, both.indptr), both.shape)
            yield Summarised(history, summary, BLOCKS, means)
        elif summary == "days" and history.end is not None:
            end, parts = np.maximum(history.end, day + 1), []
            for at, later in enumerate(edges):
                begin = np.maximum(day, edges[at + 1][patient]) if at + 1 < len(edges) else day
                nights = np.minimum(end, later[patient]) - begin
                parts.append(totals(nights[nights > 0], nights > 0, family * len(BLOCKS) + at, len(BLOCKS)))
            yield Summarised(history, summary, BLOCKS, sum(parts[1:], parts[0]))
        elif summary == "current":
            is_current: Any = block == 0 if history.end is None else history.end == edges[0][patient]
            yield Summarised(history, summary, ("",), flags(is_current))
        else:
            yield Summarised(history, summary, ("",), flags(everyone))
