"""Codes grouped into the families that features count."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jccopt.core.files import reading
from jccopt.ehr.records import Events
from jccopt.ehr.spec import Families, Source
from jccopt.tables.labels import fold
from jccopt.tables.reading.reader import read_named_cells, verbatim_columns


class CodeFamilies(NamedTuple):
    of_entry: np.ndarray  # the number of each entry's family
    keys: list[str]  # sorted; the same from one year's data to the next
    names: list[str]  # as features show them


class _Naming(NamedTuple):
    """The least of a family's namings wins, so that a label beats a bare code whatever the order of the events."""

    lacks_label: bool
    name: str


def families_of(events: Events, folder: Path) -> CodeFamilies:
    """By the mapping file, else by prefix, else each code alone. Letter case makes no difference."""
    source = events.source
    mapping = _read_mapping(source.families, folder) if source.families else {}
    entry_keys = []
    namings: dict[str, _Naming] = {}
    for code, label in zip(events.codes, events.labels, strict=True):
        key, name = _key_and_name(code, label, source, mapping)
        entry_keys.append(key)
        naming = _Naming(not label, name)
        namings[key] = min(naming, namings.get(key, naming))
    keys = sorted(namings)
    number_of = {key: number for number, key in enumerate(keys)}
    of_entry = np.array([number_of[key] for key in entry_keys], np.int32)
    return CodeFamilies(of_entry, keys, [namings[key].name for key in keys])


def _read_mapping(spec: Families, folder: Path) -> dict[str, str]:
    """Each folded code's family."""
    path = folder / spec.path
    with reading(path):
        pairs = verbatim_columns(read_named_cells(path, header=True), [spec.code, spec.family])
    stripped = ((code, str(family).strip()) for code, family in pairs.dropna().itertuples(index=False))
    return {fold(code): family for code, family in stripped if family}


def _key_and_name(code: str, label: str, source: Source, mapping: dict[str, str]) -> tuple[str, str]:
    if fold(code) in mapping:
        family = mapping[fold(code)]
        return fold(family), family
    if source.prefix:
        # Of a code made of several columns, only the last is cut.
        start = code.rfind(":") + 1 if len(source.code) > 1 else 0
        prefix = code[: start + source.prefix]
        return fold(prefix), f"{source.name} {prefix}"
    return fold(code), label or f"{source.name} {code}"
