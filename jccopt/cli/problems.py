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
        return _table_problem(source, table, settings)
    if is_table:
        raise InputError(f"{source}: A table needs --target, the column of its outcome.")
    if table != TableFlags() and table.target is None:
        raise InputError("--positive, --drop, --missing and --no-header belong to a table with --target.")
    if table.target is not None and not source.lower().endswith(".json") and Path(source).suffix:
        raise InputError(f"{source}: No such file.")
    if table.target is not None:
        say(f"{source} is an instance, so --target and the other flags of a table do not apply to it.")
    return load_instance(source).replace(**settings)


def _table_problem(path: str, flags: TableFlags, settings: dict[str, Any]) -> "JCCProblem":
    from jccopt.core import checks
    from jccopt.core.problem import JCCProblem
    from jccopt.core.scaling import standardised

    features, target = flags.read(path)
    for name, column in features.items():
        if column.dtype != float:
            raise InputError(f"{path}: Column {name!r} holds text, and this command takes numbers only; --drop it.")
        is_bad = ~(column.abs() <= checks.LARGEST_VALUE)
        if is_bad.any():
            raise InputError(
                f"{path}: Column {name!r} is missing (NaN) or infinite in {is_bad.sum()} rows, "
                f"first in data row {is_bad.argmax() + 1}; fill them in or --drop it."
            )
    is_positive, _ = flags.positives(target)
    rows = standardised(features.to_numpy())
    say(f"Standardised the {rows.shape[1]} features to mean 0 and standard deviation 1; weights are in those units.")
    n_clusters = checks.integer("n_clusters", settings.get("n_clusters", JCCProblem.n_clusters), 1)
    settings = {"negative_weight": 1 / n_clusters} | settings  # every cluster pays for the negatives
    return JCCProblem(rows[is_positive], rows[~is_positive], feature_names=list(features.columns), **settings)
