"""Codes grouped into the families that features count."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jccopt.core.files import reading
from jccopt.ehr.records import Events
from jccopt.tables.labels import fold
from jccopt.tables.reading.reader import read_named_cells, verbatim_columns


class Families(NamedTuple):
    of_entry: np.ndarray
    keys: list[str]  # the same from one year's data to the next, in order
    words: list[str]


def families_of(events: Events, folder: Path) -> Families:
    """By the mapping file, else by prefix, else each code alone. Letter case makes no difference."""
    source, mapped = events.source, dict[str, str]()
    if source.families:
        with reading(path := folder / source.families.path):
            pairs = verbatim_columns(
                read_named_cells(path, header=True), [source.families.code, source.families.family]
            )
        mapped = {
            fold(code): str(family).strip()
            for code, family in pairs.dropna().itertuples(index=False)
            if str(family).strip()
        }
    keys, spellings = [], dict[str, tuple[bool, str]]()
    for code, label in zip(events.codes, events.labels, strict=True):
        if fold(code) in mapped:
            key = words = mapped[fold(code)]
        elif source.prefix:  # of a code made of several columns, the last is cut
            head, colon, tail = code.rpartition(":") if len(source.code) > 1 else ("", "", code)
            key = head + colon + tail[: source.prefix]
            words = f"{source.name} {key}"
        else:
            key, words = code, label or f"{source.name} {code}"
        keys.append(fold(key))
        spellings[keys[-1]] = min((not label, words), spellings.get(keys[-1], (not label, words)))
    position = {key: at for at, key in enumerate(sorted(spellings))}
    return Families(
        np.array([position[key] for key in keys], np.int32), list(position), [spellings[key][1] for key in position]
    )
