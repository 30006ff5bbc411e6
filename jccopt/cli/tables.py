"""From a command's TABLE and flags to features and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jccopt.cli.output import say
from jccopt.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from jccopt.tables.encoding import TableEncoding
    from jccopt.tables.origin import TableOrigin

MOST_CLASSES = 100


@dataclass(frozen=True)
class TableFlags:
    target: str | None = None
    positive: list[str] | None = None
    drop: list[str] | None = None
    missing: list[str] | None = None
    categorical: list[str] | None = None
    no_header: bool = False

    @classmethod
    def among(cls, flags: Mapping[str, Any]) -> Self:
        return cls(**{each.name: flags[each.name] for each in fields(cls) if each.name in flags})

    def read(self, path: str | Path) -> tuple["pd.DataFrame", "pd.Series"]:
        """The features and the target."""
        return self.read_with(path, {})[:2]

    def read_with(
        self, path: str | Path, roles: Mapping[str, str], with_features: bool = True
    ) -> tuple["pd.DataFrame", "pd.Series", dict[str, "pd.Series"]]:
        """Also the column of each role, dropped or not. Only that of `by` may be a feature as well."""
        from jccopt.core.files import reading
        from jccopt.tables.labels import find_columns
        from jccopt.tables.reading.reader import read_named_cells, typed_columns

        with reading(path):
            cells = read_named_cells(Path(path), header=not self.no_header)
            names, missing = cells.column_names, self.missing or ()
            named = dict(
                zip(["target", *roles], find_columns([self.target or "", *roles.values()], names), strict=True)
            )
            left_out = {*find_columns(self.drop or (), names), *(name for role, name in named.items() if role != "by")}
            as_text = {*find_columns(self.categorical or (), names), named.get("group", "")}  # 007 and 7 may be two
            kept = [name for name in names if with_features and name not in left_out]
            if with_features and not kept:
                raise InputError("The table has no column besides the target.")
            columns = {role: typed_columns(cells, [name], missing, as_text)[name] for role, name in named.items()}
            return typed_columns(cells, kept, missing, as_text), columns.pop("target"), columns

    def positives(self, target: "pd.Series") -> tuple["np.ndarray", list[str]]:
        from jccopt.tables.target import binary_target

        is_positive, classes = binary_target(target, self.positive or ())
        say(f"Positive: {target.name} = {' or '.join(classes)} ({is_positive.sum():,} of {len(target):,} rows).")
        return is_positive, classes

    def origin(self, features: "pd.DataFrame", target: "pd.Series", positives: list[str]) -> "TableOrigin":
        from jccopt.tables.origin import TableOrigin

        n_unnamed = features.shape[1] + 1 + len(set(self.drop or ())) if self.no_header else None
        return TableOrigin(str(target.name), positives, self.missing or [], n_unnamed)

    def labels(self, target: "pd.Series", allow_many: bool) -> tuple["np.ndarray", Any, list[str]]:
        """Labels to fit to, the positive one, and the target's values behind it. Merged classes become 1 and 0."""
        from jccopt.tables.target import class_labels

        labels = class_labels(target)
        n_classes = labels.nunique()
        if allow_many and 2 < n_classes <= MOST_CLASSES and not self.positive:
            say(f"Classes of {target.name}: {', '.join(sorted(labels.unique()))}.")
            return labels.to_numpy(object), None, []
        is_positive, classes = self.positives(target)
        if n_classes > 2:
            return is_positive.astype(int), 1, classes
        if set(labels.unique()) == {"0", "1"}:
            return labels.to_numpy(int), int(classes[0]), classes
        return labels.to_numpy(object), classes[0], classes


def model_settings(assignments: Sequence[str] | None) -> dict[str, Any]:
    """Each NAME=VALUE, with the value read as TOML, or else as text."""
    import tomllib

    settings = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}.")
        try:
            settings[name.strip().replace("-", "_")] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name.strip().replace("-", "_")] = value.strip()
    return settings


def read_as_in_training(
    encoding: "TableEncoding",
    origin: "TableOrigin | None",
    path: Path,
    missing: Sequence[str] | None,
    no_header: bool,
    carried: Sequence[str] = (),
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """The model's columns, read as they were in training, and the `carried` ones as they are written."""
    from jccopt.core.files import reading
    from jccopt.tables.labels import find_columns
    from jccopt.tables.reading.reader import read_named_cells, typed_columns, verbatim_columns

    used = encoding.used_columns
    width = origin and origin.n_unnamed_columns
    with reading(path):
        cells = read_named_cells(path, header=not (no_header or width))
        if origin and width and cells.num_columns == width - 1:  # the target is absent, so later columns have moved up
            cells = cells.rename_columns([str(at) for at in range(width) if str(at) != origin.target])
        elif width and cells.num_columns != width:
            raise InputError(
                f"The model's columns have no names, so it needs the same {width}, with or without the target; "
                f"this table has {cells.num_columns}."
            )
        names = find_columns([each.name for each in used], cells.column_names, "The table lacks the model's column")
        categorical = {name for name, each in zip(names, used, strict=True) if each.kind == "category"}
        markers = [*(origin.missing if origin else ()), *(missing or ())]
        return typed_columns(cells, names, markers, categorical), verbatim_columns(cells, carried)
