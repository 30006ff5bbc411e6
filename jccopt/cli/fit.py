from pathlib import Path
from typing import Annotated

from typer import Option

from jccopt.cli import options as o
from jccopt.cli.output import as_json, check_report, say, status_line, write_report
from jccopt.cli.tables import TableFlags, model_settings
from jccopt.core.text import counted


def fit(
    table: o.Table,
    target: o.RequiredTarget,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.json", help="The file to write.")],
    model: Annotated[str, Option(metavar="NAME", help="jcc, slsvm, klrt, logistic, path and more.")] = "jcc",
    threshold: Annotated[float | None, Option(help="The risk at which a patient is flagged.  [default: 0.5]")] = None,
    false_alarm_rate: Annotated[float | None, Option(help="Set the threshold to flag this share of negatives.")] = None,
    n_clusters: o.NClusters = None,
    covariates: o.Covariates = None,
    routing_features: Annotated[
        list[str] | None,
        Option("--routing-feature", metavar="COLUMN", help="A column that picks the cluster; repeatable."),
    ] = None,
    settings: o.Set = None,
    include_training_data: Annotated[
        bool, Option("--include-training-data", help="Allow a path model's file, which holds patient data.")
    ] = False,
    positive: o.Positive = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
    n_jobs: o.NJobs = None,
    random_state: o.RandomState = None,
    cluster: o.Cluster = None,
    report: o.Report = None,
    json: o.Json = False,
) -> None:
    """Fit a risk model to a table, save it and describe it."""
    given = dict(locals())
    from dataclasses import asdict

    from jccopt.io.files import check_output
    from jccopt.io.models import check_can_be_saved, save_model
    from jccopt.models.pipeline import make_model
    from jccopt.runtime.workers import on_cluster

    check_can_be_saved(model, include_training_data)
    chosen = model_settings(settings) | o.given(
        n_clusters=n_clusters, covariates=covariates, routing_features=routing_features
    )
    pipeline = make_model(
        model,
        threshold=threshold,
        false_alarm_rate=false_alarm_rate,
        keep=keep or (),
        n_jobs=n_jobs,
        random_state=random_state,
        **chosen,
    )
    pipeline.check_threshold()
    check_output(output, table)
    check_report(report, table, output)
    flags = TableFlags.among(given)
    features, outcome = flags.read(table)
    labels, pipeline.pos_label, positives = flags.labels(outcome, pipeline.takes_many_classes)
    with on_cluster(cluster), status_line():
        pipeline.fit(features, labels)
    pipeline.origin_ = flags.origin(features, outcome, positives)
    save_model(pipeline, output, include_training_data)

    for line in pipeline.preprocessor.report():
        say(line)
    description = pipeline.explain()
    if json:
        summary = {"model": model, "threshold": pipeline.threshold_, "used_columns": pipeline.used_columns_}
        print(as_json(summary | asdict(description)), end="")
    else:
        print(description)
    say(f"Wrote {output}, which uses {len(pipeline.used_columns_):,} of {counted(features.shape[1], 'column')}.")
    if len(pipeline.classes_) == 2:
        hint = "; --threshold or --false-alarm-rate changes that" * (threshold is None and false_alarm_rate is None)
        say(f"It flags a risk of {pipeline.threshold_:.3g} or more{hint}.")
    write_report(pipeline, report, given)
