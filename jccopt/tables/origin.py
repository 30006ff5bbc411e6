"""How a training table was read from its file, so that later files are read alike."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class TableOrigin:
    target: str
    positive: list[str] = field(default_factory=list)  # the target's positive values; none where its classes were kept
    missing: list[str] = field(default_factory=list)  # the user's own markers
    n_unnamed_columns: int | None = None  # of a table without a header
    value_labels: dict[str, dict[str, str]] = field(
        default_factory=dict
    )  # of an SPSS or Stata file: by column and code
