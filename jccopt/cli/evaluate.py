from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from jccopt.cli import options as o
from jccopt.cli.output import as_json, check_report, print_table, say, status_line, write_report
from jccopt.cli.tables import TableFlags, model_settings, read_as_in_training
from jccopt.core.errors import InputError
from jccopt.core.text import printable

if TYPE_CHECKING:
    import pandas as pd


def evaluate(
    tables: Annotated[list[Path], Argument(metavar="TABLE...", help="One table, or several with the same target.")],
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The outcome; with --model-file, by default its own.")
    ] = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help="Repeatable.  [default: jcc, logistic]")
    ] = None,
    model_file: Annotated[Path | None, Option(metavar="MODEL.json", help="Test this saved model on all rows.")] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="The patient, where one has several rows.")] = None,
    folds: Annotated[int | None, Option(help="[default: 5]")] = None,
    repeats: Annotated[int | None, Option(help="[default: 3 below 1,000 rows, else 1]")] = None,
    test_share: Annotated[float | None, Option(help="Hold out this share instead of cross-validating.")] = None,
    split_by: Annotated[str | None, Option(metavar="COLUMN", help="Leave out each site in turn.")] = None,
    split_at: Annotated[str | None, Option(metavar="DATE", help="Test where --split-by is this or later.")] = None,
    date_order: Annotated[str | None, Option(metavar="dmy|mdy", help="For dates such as 01/02/2020.")] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Break the results down.")] = None,
    false_alarm_rates: Annotated[
        list[float] | None, Option("--false-alarm-rate", help="Report detection here; repeatable.  [default: 0.1, 0.3]")
    ] = None,
    settings: o.Set = None,
    positive: o.Positive = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
    report: o.Report = None,
    json: o.Json = False,
    checkpoint: o.Checkpoint = None,
    cluster: o.Cluster = None,
    n_jobs: o.NJobs = None,
    random_state: o.RandomState = None,
) -> None:
    """Compare models on patients that they have not seen."""
    flags = dict(locals())
    from dataclasses import asdict

    import jccopt
    from jccopt.studies.results import across_tables, difference_table

    check_report(report, *tables, model_file)
    design = o.given(
        folds=folds, repeats=repeats, test_share=test_share, split_by=split_by, split_at=split_at, date_order=date_order
    )
    if model_file is not None and (design or models or settings):
        raise InputError("--model-file tests one saved model on all rows, so it takes no models, settings or splits.")
    common = o.given(
        group=group,
        by=by,
        false_alarm_rates=false_alarm_rates,
        n_jobs=n_jobs,
        random_state=random_state,
        checkpoint=checkpoint,
    )
    if model_file is None:
        chosen = _pipelines(models or ["jcc", "logistic"], model_settings(settings), keep or [], random_state)
        loaded = [_read(table, flags) for table in tables]
    else:
        chosen = {model_file.name: jccopt.load_model(model_file)}
        loaded = [_read_for_saved(chosen[model_file.name], table, flags) for table in tables]
    with jccopt.on_cluster(cluster), status_line():
        results = {
            str(table): jccopt.evaluate(
                features, is_positive, chosen, fitted=model_file is not None, **design | common | columns
            )
            for table, (features, is_positive, columns) in zip(tables, loaded, strict=True)
        }
    across = across_tables(list(results.values()))
    if json:
        each_table = [{"table": name, **each.to_dict()} for name, each in results.items()]
        print(
            as_json(each_table[0] if len(tables) == 1 else {"tables": each_table, "across": [*map(asdict, across)]}),
            end="",
        )
    else:
        print(*(f"{printable(name)}: {each}" for name, each in results.items()), sep="\n\n")
        if across:
            print("\nAUC over the tables, by Wilcoxon's signed-rank test:")
            print_table(difference_table(across))
    write_report(results, report, flags)
    for each in results.values() if json else ():
        for remark in each.remarks():
            say(remark)
    if not any(each.models for each in results.values()):
        raise typer.Exit(1)


def _pipelines(names: list[str], settings: dict[str, Any], keep: list[str], seed: int | None) -> dict[str, Any]:
    """A setting goes to each model that has it."""
    from jccopt.core.checks import choice
    from jccopt.models.pipeline import make_model

    pipelines = {name: make_model(name, keep=keep, random_state=seed) for name in names}
    for setting in settings:
        choice(
            "setting of these models",
            setting,
            {name for each in pipelines.values() for name in each.classifier.get_params()},
        )
    for each in pipelines.values():
        each.classifier.set_params(**{name: settings[name] for name in settings.keys() & each.classifier.get_params()})
    return pipelines


def _read(path: Path, flags: dict[str, Any], with_features: bool = True) -> tuple["pd.DataFrame", Any, dict[str, Any]]:
    if flags["target"] is None:
        raise InputError("Name the table's outcome with --target.")
    table, aside = TableFlags.among(flags), {name: flags[name] for name in ("group", "split_by", "by") if flags[name]}
    features, target, columns = table.read_with(path, aside, with_features)
    return features, table.positives(target)[0], columns


def _read_for_saved(model: Any, path: Path, flags: dict[str, Any]) -> tuple["pd.DataFrame", Any, dict[str, Any]]:
    from jccopt.core.files import reading

    origin = model.origin_
    if len(model.classes_) > 2:
        raise InputError("Only a model of two classes can be evaluated.")
    own = {
        "target": flags["target"] or (origin and origin.target),
        "positive": flags["positive"] or (origin.positive if origin else [str(model.pos_label_)]),
        "no_header": flags["no_header"] or bool(origin and origin.n_unnamed_columns),
        "missing": [*(flags["missing"] or ()), *(origin.missing if origin else ())],
    }
    features, _ = read_as_in_training(model.encoding_, origin, path, flags["missing"], flags["no_header"])
    with reading(path):
        model.preprocessor.transform(features)  # to refuse a bad table as bad input, and to count unseen categories
    return features, *_read(path, flags | own, with_features=False)[1:]
