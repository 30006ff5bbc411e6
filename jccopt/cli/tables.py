"""From a command's TABLE and flags to features and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jccopt.cli.options import TableFlags
from jccopt.cli.output import say
from jccopt.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    from jccopt.tables.encoding import TableEncoding
    from jccopt.tables.origin import TableOrigin

MOST_CLASSES = 100  # a judgement: a target with more values is likelier a measurement or the wrong column


class Labels(NamedTuple):
    values: "np.ndarray"
    pos_label: int | str | None  # None where there are more than two classes
    positive_values: list[str]  # those of the target that `pos_label` stands for


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """A table with its outcome, and the flags by which it was read."""

    features: "pd.DataFrame"
    target: "pd.Series"
    by_role: dict[str, "pd.Series"]
    flags: TableFlags

    def binary_labels(self) -> Labels:
        """Whether each row is positive. The user is told which values those are."""
        from jccopt.tables.target import binary_target

        is_positive, positive_values = binary_target(self.target, self.flags.positive or ())
        share = f"{is_positive.sum():,} of {len(self.target):,} rows"
        say(f"Positive: {self.target.name} = {' or '.join(positive_values)} ({share}).")
        return Labels(is_positive, True, positive_values)

    def labels(self, allow_many: bool) -> Labels:
        """The target's own classes, so that predictions name them. Merged classes become 1 and 0."""
        from jccopt.tables.target import class_labels

        labels = class_labels(self.target)
        n_classes = labels.nunique()
        if allow_many and 2 < n_classes <= MOST_CLASSES and not self.flags.positive:
            say(f"Classes of {self.target.name}: {', '.join(sorted(labels.unique()))}.")
            return Labels(labels.to_numpy(object), None, [])
        is_positive, _, positive_values = self.binary_labels()
        if n_classes > 2:
            return Labels(is_positive.astype(int), 1, positive_values)
        pos_label = positive_values[0]
        if set(labels.unique()) == {"0", "1"}:
            return Labels(labels.to_numpy(int), int(pos_label), positive_values)
        return Labels(labels.to_numpy(object), pos_label, positive_values)

    def origin(self, labels: Labels) -> "TableOrigin":
        """What a saved file needs in order to read later tables in the same way."""
        from jccopt.tables.origin import TableOrigin

        n_columns = self.features.shape[1] + 1 + len(set(self.flags.drop or ()))  # with the target and the dropped
        n_unnamed_columns = n_columns if self.flags.no_header else None
        return TableOrigin(str(self.target.name), labels.positive_values, self.flags.missing or [], n_unnamed_columns)


def read_labelled(
    path: str | Path, target: str, flags: TableFlags, roles: Mapping[str, str] | None = None, with_features: bool = True
) -> LabelledTable:
    """`roles` names the columns of `group`, `split_by` and `by`. Only that of `by` may be a feature as well."""
    from jccopt.core.files import reading
    from jccopt.tables.labels import find_columns
    from jccopt.tables.reading.reader import read_named_cells, typed_columns

    asked = {"target": target, **(roles or {})}
    markers = flags.missing or ()
    with reading(path):
        cells = read_named_cells(Path(path), header=not flags.no_header)
        names = cells.column_names
        role_columns = dict(zip(asked, find_columns(list(asked.values()), names), strict=True))
        left_out = set(find_columns(flags.drop or (), names))
        left_out.update(name for role, name in role_columns.items() if role != "by")
        as_text = set(find_columns(flags.categorical or (), names))
        if "group" in role_columns:
            as_text.add(role_columns["group"])  # 007 and 7 may be two patients
        kept = [name for name in names if name not in left_out] if with_features else []
        if with_features and not kept:
            raise InputError("The table has no column besides the target.")
        by_role = {role: typed_columns(cells, [name], markers, as_text)[name] for role, name in role_columns.items()}
        features = typed_columns(cells, kept, markers, as_text)
    outcome = by_role.pop("target")
    return LabelledTable(features, outcome, by_role, flags)


@dataclass(frozen=True)
class NewTable:
    """A table to which a saved model or result is applied."""

    path: Path
    missing: Sequence[str] | None
    no_header: bool
    carried: Sequence[str] = ()  # columns to copy to the output

    def read_as_in_training(
        self, encoding: "TableEncoding", origin: "TableOrigin | None"
    ) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """The model's columns, read as they were in training, and the carried ones as they are written."""
        from jccopt.core.files import reading
        from jccopt.tables.labels import find_columns
        from jccopt.tables.reading.reader import typed_columns, verbatim_columns

        used = encoding.used_columns
        markers = [*(origin.missing if origin else ()), *(self.missing or ())]
        with reading(self.path):
            cells = self._cells(origin)
            wanted = [column.name for column in used]
            names = find_columns(wanted, cells.column_names, "The table lacks the model's column")
            categorical = {name for name, column in zip(names, used, strict=True) if column.kind == "category"}
            return typed_columns(cells, names, markers, categorical), verbatim_columns(cells, self.carried)

    def _cells(self, origin: "TableOrigin | None") -> "pa.Table":
        """Columns without names are numbered as they were in training."""
        from jccopt.tables.reading.reader import read_named_cells

        if origin is None or not origin.n_unnamed_columns:
            return read_named_cells(self.path, header=not self.no_header)
        width = origin.n_unnamed_columns
        cells = read_named_cells(self.path, header=False)
        if cells.num_columns == width - 1:  # the target is absent, so later columns have moved up
            return cells.rename_columns([name for name in map(str, range(width)) if name != origin.target])
        if cells.num_columns != width:
            raise InputError(
                f"The model's columns have no names, so it needs the same {width}, with or without the target; "
                f"this table has {cells.num_columns}."
            )
        return cells
