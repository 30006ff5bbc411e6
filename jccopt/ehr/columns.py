"""The list of feature columns: choosing it, saving it, and laying summaries out by it."""

import json
from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from jccopt.core.errors import InputError
from jccopt.core.files import reading
from jccopt.ehr.summaries import BLOCKS, Summarised
from jccopt.io.files import read_json_object, validated, write_text
from jccopt.tables.stored import STRICT

MOST_FEATURES = 100_000
_WORDING = {
    "count": "{}, {}",
    "mean": "mean {}, {}",
    "days": "days of {}, {}",
    "current": "{}, current",
    "ever": "{}, ever",
    "static": "{}",
}


class Column(NamedTuple):
    name: str
    source: str
    code: str  # of the family
    summary: str
    block: str


class _ColumnFile(BaseModel):
    model_config = STRICT
    format: Literal[1]
    earlier: Literal["sum", "mean"]
    columns: list[Column]


def save_columns(columns: list[Column], earlier: str, path: str | Path) -> None:
    lines = ",\n".join("  " + json.dumps(each._asdict(), ensure_ascii=False) for each in columns)
    write_text(path, f'{{"format": 1, "earlier": "{earlier}", "columns": [\n{lines}\n]}}\n')


def load_columns(path: str | Path, earlier: str) -> list[Column]:
    with reading(path):
        content = validated(_ColumnFile, read_json_object(path))
        if content.earlier != earlier:
            raise InputError(f"These columns were made with earlier = {content.earlier!r}; set that in the spec.")
        if any(
            len(set(each)) < len(content.columns)
            for each in ([c.name for c in content.columns], [c[1:] for c in content.columns])
        ):
            raise InputError("A column is listed twice.")
    return content.columns


def informative_columns(part: Summarised, n_patients: int, min_share: float) -> tuple[list[Column], int]:
    """Those that vary and that enough patients have, and how many others anyone has."""
    values, history, width = part.values, part.history, len(part.blocks)
    n_seen = np.bincount(values.indices, minlength=values.shape[1])
    is_kept = n_seen >= max(min_share * n_patients, 1)
    could_be_constant = is_kept & ((n_seen == n_patients) | (part.summary == "mean"))
    if could_be_constant.any():
        lowest, highest = np.full(n_seen.size, np.inf), np.full(n_seen.size, -np.inf)
        amounts = values.data.astype(float, copy=False)
        np.minimum.at(lowest, values.indices, amounts)
        np.maximum.at(highest, values.indices, amounts)
        is_kept &= ~(could_be_constant & (lowest == highest))
    columns = []
    for family, at in (divmod(each, width) for each in np.flatnonzero(is_kept).tolist()):
        name = _WORDING[part.summary].format(history.words[family], part.blocks[at])
        columns.append(Column(name, history.source, history.keys[family], part.summary, part.blocks[at]))
    return columns, int(np.count_nonzero(n_seen)) - len(columns)


def with_distinct_names(columns: list[Column], reserved: set[str]) -> list[Column]:
    if len(columns) > MOST_FEATURES:
        raise InputError(
            f"There are {len(columns):,} features, "
            f"over the limit of {MOST_FEATURES:,}; raise min_share or group the codes."
        )
    counts = Counter([*(each.name.casefold() for each in columns), *reserved])
    return [
        each if counts[each.name.casefold()] == 1 else each._replace(name=f"{each.name} ({each.source} {each.code})")
        for each in columns
    ]


def laid_out(part: Summarised, columns: list[Column]) -> tuple[list[Column], sparse.csr_array]:
    """This summary's share of `columns`, and their values. A code that nobody has this time gets an empty column."""
    family = {key: at for at, key in enumerate(part.history.keys)}
    own = [
        each
        for each in columns
        if (each.source, each.summary) == (part.history.source, part.summary) and each.block in part.blocks
    ]
    values, width = part.values, part.values.shape[1]
    positions = [
        family[each.code] * len(part.blocks) + part.blocks.index(each.block) if each.code in family else width
        for each in own
    ]
    padded = sparse.csr_array((values.data, values.indices, values.indptr), (values.shape[0], width + 1))
    return own, padded[:, np.array(positions, np.int32)]


def is_averaged(column: Column, earlier: str) -> bool:
    return earlier == "mean" and column.block == BLOCKS[-1] and column.summary != "mean"
