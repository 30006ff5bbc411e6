"""From a command's TABLE to the columns that a saved model or result takes."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from jccopt.cli.options import FileFlags
from jccopt.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from jccopt.tables.encoding import TableEncoding
    from jccopt.tables.origin import TableOrigin


@dataclass(frozen=True)
class NewTable:
    """A table to which a saved model or result is applied."""

    path: Path
    flags: FileFlags
    carried: Sequence[str] = ()  # columns to copy to the output

    def read_as_in_training(
        self, encoding: "TableEncoding", origin: "TableOrigin | None", needed: Collection[str]
    ) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """The model's columns, read as they were in training, and the carried ones as they are written."""
        from jccopt.core.files import reading
        from jccopt.tables.reading.reader import verbatim_columns

        with reading(self.path):
            cells = self.cells(encoding, origin)
            return self.model_columns(cells, encoding, origin, needed), verbatim_columns(cells, self.carried)

    def model_columns(
        self, cells: "pa.Table", encoding: "TableEncoding", origin: "TableOrigin | None", needed: Collection[str]
    ) -> "pd.DataFrame":
        """Typed as they were in training. A column that is not `needed` may be absent or unreadable."""
        import pandas as pd

        from jccopt.tables.labels import present_columns
        from jccopt.tables.reading.reader import typed_columns

        markers = [*(origin.missing if origin else ()), *(self.flags.missing or ())]
        known = {column.name: column for column in encoding.used_columns}
        columns = {}
        for name, spelling in present_columns(known, cells.column_names, set(needed)).items():
            with nullcontext() if name in needed else suppress(InputError):
                as_text = [spelling] if known[name].kind == "category" else []
                columns[spelling] = typed_columns(cells, [spelling], markers, as_text)[spelling]
        # A model without weights needs no column, and still has a risk for each row.
        return pd.DataFrame(columns, range(len(cells)), copy=False)

    def cells(self, encoding: "TableEncoding", origin: "TableOrigin | None") -> "pa.Table":
        """With the value labels of the training table, where the file has none of its own."""
        from jccopt.tables.labels import present_columns
        from jccopt.tables.reading.value_labels import with_value_labels

        cells = self._named_cells(origin)
        stored = origin.value_labels if origin else {}
        labels = {spelling: stored[name] for name, spelling in present_columns(stored, cells.column_names).items()}
        numeric = [column.name for column in encoding.columns if column.kind == "number"]
        return with_value_labels(cells, labels, set(present_columns(numeric, cells.column_names).values()))

    def _named_cells(self, origin: "TableOrigin | None") -> "pa.Table":
        """Columns without names are numbered as they were in training."""
        from jccopt.tables.reading.reader import read_named_cells

        flags = self.flags
        if origin is None or not origin.n_unnamed_columns:
            return read_named_cells(self.path, not flags.no_header, flags.sheet, flags.encoding)
        width = origin.n_unnamed_columns
        cells = read_named_cells(self.path, False, flags.sheet, flags.encoding)
        if cells.num_columns == width - 1:  # the target is absent, so later columns have moved up
            return cells.rename_columns([name for name in map(str, range(width)) if name != origin.target])
        if cells.num_columns != width:
            raise InputError(
                f"The model's columns have no names, so it needs the same {width}, with or without the target; "
                f"this table has {cells.num_columns}."
            )
        return cells
