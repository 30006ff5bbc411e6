from typing import Annotated

from typer import Option

from jccopt.cli import options as o
from jccopt.cli.output import as_json, check_report, print_table, say, status_line, write_report
from jccopt.cli.tables import TableFlags


def select(
    table: o.Table,
    target: o.RequiredTarget,
    n_features: Annotated[int | None, Option(help="How many to select.  [default: 10]")] = None,
    penalty: Annotated[float | None, Option(help="Select by the lasso's penalty instead.")] = None,
    block_size: Annotated[int | None, Option(help="Use the block estimator, not the full one.")] = None,
    covariates: o.Covariates = None,
    solver: Annotated[str | None, Option(metavar="NAME", help="See `jccopt solvers`.  [default: auto]")] = None,
    positive: o.Positive = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
    n_jobs: o.NJobs = None,
    random_state: o.RandomState = None,
    report: o.Report = None,
    json: o.Json = False,
) -> None:
    """Choose the columns that say most about the target and least about each other, by HSIC Lasso."""
    given = dict(locals())
    import warnings

    from jccopt.models.hsic.estimator import HSICLasso
    from jccopt.tables.preprocessing import TablePreprocessor
    from jccopt.tables.target import class_labels

    check_report(report, table)
    flags = TableFlags.among(given)
    selector = HSICLasso(n_features, penalty=penalty, block_size=block_size, covariates=covariates)
    selector.set_params(**o.given(solver=solver, n_jobs=n_jobs, random_state=random_state))
    features, outcome = flags.read(table)
    if positive:
        labels = flags.positives(outcome)[0]
    else:
        labels = (outcome if outcome.dtype == float and outcome.notna().all() else class_labels(outcome)).to_numpy()
    prepare = TablePreprocessor("filled columns", keep or ())
    with status_line(), warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        selector.fit(prepare.fit_transform(features), labels, sources=prepare.encoding_.sources)
    for line in [*prepare.report(), *(str(each.message) for each in remarks or ())]:
        say(line)
    chosen = selector.summary()
    if json:
        print(as_json({"penalty": selector.penalty_, "selected": chosen}), end="")
    else:
        print_table(selector.table(), left=(0, 3))
        print(f"\nSelected {len(chosen):,} of {features.shape[1]:,} columns, at a penalty of {selector.penalty_:.3g}.")
    write_report(selector, report, given)
