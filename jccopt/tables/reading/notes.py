"""What a file says about a column beside its cells. It travels with the cells, as the metadata of their field."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

import pyarrow as pa

_KEY = b"jccopt"


@dataclass(frozen=True)
class ColumnNotes:
    value_labels: dict[str, str] = field(default_factory=dict)  # by code
    holds_numbers: bool = False  # known from training; otherwise the labels and cells decide
    error_cells: dict[str, str] = field(default_factory=dict)  # where each error, such as #REF!, first stands
    uncalculated_cell: str | None = None  # where the first formula without a stored value stands

    @classmethod
    def of(cls, cells: pa.Table, name: str) -> Self:
        metadata = cells.field(name).metadata or {}
        return cls(**json.loads(metadata.get(_KEY, "{}")))

    def on(self, column: pa.Field) -> pa.Field:
        return column.with_metadata({_KEY: json.dumps(asdict(self))})


def noted_table(names: list[str], columns: list[pa.Array], notes: list[ColumnNotes]) -> pa.Table:
    fields = [note.on(pa.field(name, column.type)) for name, column, note in zip(names, columns, notes, strict=True)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))
