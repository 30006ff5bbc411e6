"""From a command's INPUT and flags to a problem."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jccopt.cli.options import given
from jccopt.cli.output import say
from jccopt.cli.tables import TableFlags
from jccopt.core.errors import InputError

if TYPE_CHECKING:
    from jccopt.core.problem import JCCProblem

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".gz", ".bz2", ".xz", ".zip", ".parquet", ".xlsx")


def load_problem(source: str, configured: Mapping[str, Any], flags: Mapping[str, Any]) -> "JCCProblem":
    """`flags` are the command's own; they override the configured settings, which override the instance's."""
    from jccopt.core.problem import SETTINGS
    from jccopt.io.instances import load_instance

    settings = {**configured, **given(**{name: flags[name] for name in SETTINGS})}
    if flags["l1_budget"] and len(flags["l1_budget"]) == 1:
        [settings["l1_budget"]] = flags["l1_budget"]
    table = TableFlags.among(flags)
    is_table = Path(source).suffix.lower() in TABLE_SUFFIXES
    if table.target is not None and (is_table or (Path(source).exists() and not source.lower().endswith(".json"))):
        return _table_problem(source, flags, settings)
    if is_table:
        raise InputError(f"{source}: A table needs --target, the column of its outcome.")
    if (table != TableFlags() or flags["keep"]) and table.target is None:
        raise InputError("--positive, --drop and the other flags of a table belong to one with --target.")
    if table.target is not None and not source.lower().endswith(".json") and Path(source).suffix:
        raise InputError(f"{source}: No such file.")
    if flags["sample"] is not None:
        raise InputError("--sample belongs to a table with --target.")
    if table.target is not None:
        say(f"{source} is an instance, so --target and the other flags of a table do not apply to it.")
    return load_instance(source).replace(**settings)


def _table_problem(path: str, flags: Mapping[str, Any], settings: dict[str, Any]) -> "JCCProblem":
    from dataclasses import replace

    from jccopt.core.files import reading
    from jccopt.tables.problems import StandardisedFeatures, table_problem

    table = TableFlags.among(flags)
    columns, target = table.read(path)
    is_positive, positives = table.positives(target)
    with reading(path):
        rows, preprocessing = StandardisedFeatures.learn(columns, flags["keep"] or ())
    preprocessing = replace(preprocessing, origin=table.origin(columns, target, positives))
    problem = table_problem(rows, is_positive, preprocessing, flags["sample"], flags["random_state"] or 0, settings)
    for line in preprocessing.encoding.report():
        say(line)
    say(f"Standardised the {problem.n_features:,} features; weights are per standard deviation.")
    return problem
