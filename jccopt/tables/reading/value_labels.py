"""Columns whose codes have labels, such as 1 for "male"."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jccopt.core.errors import InputError
from jccopt.tables.labels import category_key, fold
from jccopt.tables.reading.notes import ColumnNotes
from jccopt.tables.reading.values import missing_markers, parse_column

# The custom of codebooks for "refused" or "not measured": a negative number, or 77, 88, 97, 99, 99.9, 998 and so on.
_MISSING_CODE = re.compile(r"-.+|(77+|88+|9+[5-9])(\.9+)?")


def value_labels(cells: pa.Table) -> dict[str, dict[str, str]]:
    """For each column that has them, the labels by code."""
    labels = {name: ColumnNotes.of(cells, name).value_labels for name in cells.column_names}
    return {name: by_code for name, by_code in labels.items() if by_code}


def with_value_labels(cells: pa.Table, labels: Mapping[str, Mapping[str, str]], numeric: Collection[str]) -> pa.Table:
    """New cells with what training knew: its labels where they have none, and which columns held numbers."""
    fields = []
    for column in cells.schema:
        notes = ColumnNotes.of(cells, column.name)
        known_labels = notes.value_labels or dict(labels.get(column.name, {}))
        fields.append(replace(notes, value_labels=known_labels, holds_numbers=column.name in numeric).on(column))
    return pa.Table.from_arrays(cells.columns, schema=pa.schema(fields))


def parse_labelled(
    name: str, cells: pa.ChunkedArray, notes: ColumnNotes, missing: Collection[str], as_text: bool
) -> pd.Series:
    """Categories by their labels if at least half of the values have one, else numbers. A cell may hold either."""
    labels = notes.value_labels
    markers = missing_markers(missing)
    code_of = _codes(pc.unique(cells).drop_null().to_pylist(), labels)
    code_of = {text: code for text, code in code_of.items() if not {fold(code), fold(labels.get(code, code))} & markers}
    codes = set(code_of.values())
    is_mostly_labelled = 2 * len(codes & labels.keys()) >= len(codes) > 0
    if as_text or (is_mostly_labelled and not notes.holds_numbers):
        label_of = {text: labels.get(code, code) for text, code in code_of.items()}
        return parse_column(name, _replaced(cells, label_of), missing, as_text=True).astype("category")
    column = parse_column(name, _replaced(cells, code_of), missing, as_text=False)
    if pd.api.types.is_float_dtype(column):
        _refuse_missing_codes(name, column.dropna().unique(), labels)
    return column


def _codes(texts: list[str], labels: Mapping[str, str]) -> dict[str, str]:
    """The labelled code that each text stands for, or else the text itself. 1.0 is 1, but 250.10 is not 250.1."""
    by_key = {category_key(code): code for code in labels if "." not in code}
    by_label = {fold(label): code for code, label in labels.items()}
    return {
        text: text if text in labels else by_key.get(category_key(text)) or by_label.get(fold(text), text)
        for text in texts
    }


def _replaced(cells: pa.ChunkedArray, replacements: Mapping[str, str]) -> pa.ChunkedArray:
    """A cell without a replacement becomes a gap."""
    positions = pc.index_in(cells, pa.array(list(replacements), cells.type))
    return pc.take(pa.array(list(replacements.values()), cells.type), positions)


def _refuse_missing_codes(name: str, numbers: np.ndarray, labels: Mapping[str, str]) -> None:
    """Such as 999 for "not measured", where the file does not declare it missing. The ends of a scale are numbers."""
    codes = [category_key(number) for number in numbers]
    is_suspect = np.array([code in labels and bool(_MISSING_CODE.fullmatch(code)) for code in codes], bool)
    measurements = numbers[~is_suspect]
    for number in numbers[is_suspect]:
        is_apart = (measurements >= 0).all() if number < 0 else (measurements < number).all()
        if is_apart:
            code = category_key(number)
            raise InputError(
                f"Column {name!r} holds numbers, but its {code} is labelled {labels[code]!r}. "
                f"If that is no measurement, pass --missing {labels[code]!r}; otherwise remove the label."
            )
