import warnings
from typing import TYPE_CHECKING, Annotated

from typer import Option

from jccopt.cli import options
from jccopt.cli.groups import AllFlags
from jccopt.cli.output import print_json, print_table
from jccopt.cli.reporting import check_report, write_report
from jccopt.cli.settings import estimator_solver, given
from jccopt.cli.status import status_line
from jccopt.cli.tables import LabelledTable, read_labelled, say_notes
from jccopt.core.notices import warn

if TYPE_CHECKING:
    import numpy as np


def select(
    *,
    table: options.Table,
    target: options.RequiredTarget,
    n_features: Annotated[int | None, Option(help="How many to select.  [default: 10]")] = None,
    penalty: Annotated[float | None, Option(help="Select by the lasso's penalty instead.")] = None,
    block_size: Annotated[int | None, Option(help="Use the block estimator, not the full one.")] = None,
    covariates: options.Covariates = None,
    solver: options.Solver = None,
    time_limit: options.TimeLimit = None,
    config: options.Config = None,
    table_flags: options.TableFlags,
    n_jobs: options.NJobs = None,
    random_state: options.RandomState = None,
    report: options.Report = None,
    json: options.Json = False,
    all_flags: AllFlags,
) -> None:
    """Choose the columns that say most about the target and least about each other, by HSIC Lasso."""
    from jccopt.models.hsic.estimator import HSICLasso
    from jccopt.tables.preprocessing import TablePreprocessor

    check_report(report, table)
    selector = HSICLasso(n_features, penalty=penalty, block_size=block_size, covariates=covariates)
    selector.set_params(
        **estimator_solver(config, solver, time_limit), **given(n_jobs=n_jobs, random_state=random_state)
    )
    training = read_labelled(table, target, table_flags)
    outcome = _outcome(training)
    preprocessor = TablePreprocessor("filled columns", table_flags.keep or ())
    with status_line(), warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        features = preprocessor.fit_transform(training.features, outcome, training.patients(outcome))
        selector.fit(features, outcome)

    notes = say_notes(preprocessor.report())
    for warning in caught or ():
        warn(str(warning.message))
    chosen = selector.summary()
    if json:
        print_json({"penalty": selector.penalty_, "selected": chosen, "notes": notes})
    else:
        print_table(selector.table(), left=(0, 3))
        n_columns = training.features.shape[1]
        print(f"\nSelected {len(chosen):,} of {n_columns:,} columns, at a penalty of {selector.penalty_:.3g}.")
    write_report(selector, report, all_flags)


def _outcome(table: LabelledTable) -> "np.ndarray":
    """Two classes with --positive; else the target's numbers if it has one in every row; else its classes."""
    from jccopt.tables.target import class_labels

    if table.flags.positive:
        return table.binary_labels().values
    if table.target.dtype == float and table.target.notna().all():
        return table.target.to_numpy()
    return class_labels(table.target).to_numpy()
