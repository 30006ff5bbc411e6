"""Telling the user what a table holds that training had not seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

import numpy as np

from jccopt.core.checks import Floats, Ints
from jccopt.core.errors import InputError
from jccopt.core.notices import warn
from jccopt.core.privacy import shown_count
from jccopt.core.text import counted, listed
from jccopt.tables.columns import NumberColumn
from jccopt.tables.labels import MOST_NUMERIC_CODES
from jccopt.tables.ranges import Range

MOST_SHOWN = 12  # a judgement of how many columns a message can name
# A batch lies elsewhere if this share of it is past one end of the usual range, which few training patients pass.
# It is below 1 since pounds overlap kilograms.
ELSEWHERE_SHARE = 0.8
FEWEST_SHIFTED_VALUES = 5  # distinct ones; fewer may be a few unusual patients
# A skewed column in other units still overlaps its usual range, but nearly all of it is on one side of the median.
ONE_SIDED_SHARE = 0.98
FEWEST_ONE_SIDED_ROWS = 30  # by chance, so many lie on one side in one batch of 500 million

_voice: ContextVar[Literal["all", "shifts", "none"]] = ContextVar("voice", default="all")


@contextmanager
def quietly(but_shifts: bool = False) -> Iterator[None]:
    """Neither warn nor refuse, as for the folds of a table. With `but_shifts`, warn of a batch that lies elsewhere."""
    token = _voice.set("shifts" if but_shifts else "none")
    try:
        yield
    finally:
        _voice.reset(token)


def _is_quiet() -> bool:
    return _voice.get() != "all"


def warn_of_rows(surprise: str, rows_by_column: dict[str, int]) -> None:
    def sentence(count_text: Callable[[int], str]) -> str:
        counts = [f"{count_text(n_rows)} in {name!r}" for name, n_rows in rows_by_column.items() if n_rows]
        return f"Rows with {surprise}: {listed(counts, MOST_SHOWN)}."

    if any(rows_by_column.values()) and not _is_quiet():
        warn(sentence(shown_count), in_full=sentence("{:,}".format))


def warn_of_wild(wild: Mapping[str, tuple[Floats, np.ndarray]], table_rows: Ints | None = None) -> None:
    """`wild` holds, by column, its values and which of them are wild. `table_rows` are those of a part."""
    if _is_quiet():
        return
    places = []
    first_cells = []
    for name, (values, is_wild) in wild.items():
        rows = np.flatnonzero(is_wild)
        if rows.size:
            others = f" and {counted(rows.size - 1, 'other')}" if rows.size > 1 else ""
            row = rows[0] if table_rows is None else table_rows[rows[0]]
            places.append(f"{name!r} in data row {row + 1}{others}")
            first_cells.append(f"{values[rows[0]]:.10g}")
    if places:
        sentence = f"Wild values were taken as their column's limit: {listed(places, MOST_SHOWN)}."
        warn(sentence, in_full=f"{sentence} The table has {listed(first_cells, MOST_SHOWN)}.")


def warn_of_gap_codes(columns: Sequence[NumberColumn]) -> None:
    found = [f"{code:.10g} in {column.name!r}" for column in columns for code in column.gap_codes]
    if found and not _is_quiet():
        warn(
            f"Numbers that many patients have, far beyond all others, were taken as gaps: {listed(found, MOST_SHOWN)}."
        )


def check_units(name: str, usual: Range, values: Floats, remedy: str | None) -> None:
    """Refuse a batch that lies wholly elsewhere than the training rows did, or without a `remedy` only warn."""
    side = None if _voice.get() == "none" else _side_elsewhere(usual, values[~np.isnan(values)])
    if side is None:
        return
    finding = f"Column {name!r} lies {side} its usual range in training in most rows."
    if remedy is not None and not _is_quiet():
        raise InputError(
            f"{finding} That was {usual.low:.6g} to {usual.high:.6g}. Is it in other units or codes? {remedy}"
        )
    warn(f"{finding} These risks cannot be trusted.")


def _side_elsewhere(usual: Range, values: Floats) -> str | None:
    for side, excess in (("below", usual.low - values), ("above", values - usual.high)):
        is_past = excess > 0
        if is_past.sum() < FEWEST_SHIFTED_VALUES:
            continue
        distinct = np.unique(excess[is_past])
        is_elsewhere = is_past.mean() >= ELSEWHERE_SHARE and distinct.size >= FEWEST_SHIFTED_VALUES
        is_recoded = excess.min() == 0 and distinct.tolist() == [usual.high - usual.low]  # 1 and 2 for 0 and 1
        if is_elsewhere or is_recoded:
            return side
    return None


def warn_if_one_sided(column: NumberColumn, values: Floats) -> None:
    n_present = np.count_nonzero(~np.isnan(values))
    if column.usual is None or n_present < FEWEST_ONE_SIDED_ROWS or _voice.get() == "none":
        return
    for side, is_past in (("below", values < column.median), ("above", values > column.median)):
        if is_past.sum() >= ONE_SIDED_SHARE * n_present and np.unique(values[is_past]).size > MOST_NUMERIC_CODES:
            warn(f"Column {column.name!r} lies {side} its training median in nearly every row. Check its units.")
