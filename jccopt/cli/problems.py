"""From a command's INPUT and flags to a problem."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jccopt.cli.options import ProblemFlags, TableFlags
from jccopt.cli.output import say
from jccopt.cli.problem_settings import problem_settings
from jccopt.cli.tables import LabelledTable, read_labelled, say_notes
from jccopt.core.errors import InputError
from jccopt.core.text import counted

if TYPE_CHECKING:
    from jccopt.core.problem import JCCProblem

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".gz", ".bz2", ".xz", ".zip")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".xlsx", ".sav", ".zsav", ".dta", ".xpt", ".sas7bdat")


def load_problem(
    source: str, configured: Mapping[str, Any], flags: ProblemFlags, table_flags: TableFlags, random_state: int | None
) -> "JCCProblem":
    """Flags override the configured settings, which override the instance's."""
    from jccopt.io.instances import load_instance

    if flags.target is not None and _is_table(source):
        table = read_labelled(source, flags.target, table_flags, weight=flags.weight)
        # Without a header, a number is the name of a column, even of one that is no feature.
        names = map(str, range(table.n_columns)) if table_flags.no_header else table.features
        flagged = problem_settings(flags, {name: name for name in names})
        return _table_problem(source, table, flags.sample, random_state or 0, {**configured, **flagged})
    _check_instance_flags(source, flags, table_flags)
    problem = load_instance(source)
    positions = {name: position for position, name in enumerate(problem.outline.shown_names)}
    return problem.replace(**{**configured, **problem_settings(flags, positions)})


def _has_table_suffix(source: str) -> bool:
    return Path(source).suffix.lower() in TABLE_SUFFIXES


def _is_json(source: str) -> bool:
    return source.lower().endswith(".json")


def _is_table(source: str) -> bool:
    """With --target, any file but JSON is taken for a table."""
    return _has_table_suffix(source) or (Path(source).exists() and not _is_json(source))


def _check_instance_flags(source: str, flags: ProblemFlags, table_flags: TableFlags) -> None:
    """`source` is about to be read as an instance. Say so if a table seems to have been meant."""
    if _has_table_suffix(source):
        raise InputError(f"{source}: A table needs --target, the column of its outcome.")
    if flags.target is None and table_flags != TableFlags():
        raise InputError("--positive, --drop and the other flags of a table belong to one with --target.")
    if flags.target is None and flags.weight is not None:
        raise InputError("--weight belongs to a table with --target.")
    if flags.target is not None and Path(source).suffix and not _is_json(source):
        raise InputError(f"{source}: No such file.")
    if flags.sample is not None:
        raise InputError("--sample belongs to a table with --target.")
    if flags.target is not None:
        say(f"{source} is an instance, so --target and the other flags of a table do not apply to it.")


def _table_problem(
    path: str, table: LabelledTable, sample: int | None, random_state: int, settings: dict[str, Any]
) -> "JCCProblem":
    from jccopt.core.files import reading
    from jccopt.tables.problems import PreparedTable
    from jccopt.tables.weights import weighted_classes

    labels = table.binary_labels()
    classes = weighted_classes(labels.values, settings, table.weights)
    with reading(path):
        prepared = PreparedTable.of(table.features, classes, table.patients(labels.values), table.flags.keep or ())
    preprocessing = replace(prepared.preprocessing, origin=table.origin(labels, prepared.preprocessing.encoding))
    problem = replace(prepared, preprocessing=preprocessing).problem(sample, random_state, settings)
    if n_left_out := labels.values.size - prepared.table_rows.size:
        say(f"Left out {counted(n_left_out, 'row')} of weight 0.")
    say_notes(preprocessing.encoding.report())
    say(f"Standardised the {problem.n_features:,} features; weights are per standard deviation.")
    return problem
