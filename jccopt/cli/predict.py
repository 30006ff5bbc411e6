from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from jccopt.cli import options
from jccopt.cli.new_tables import NewTable
from jccopt.cli.output import say
from jccopt.core.errors import InputError
from jccopt.core.text import counted

if TYPE_CHECKING:
    import pandas as pd


class _Predictions(NamedTuple):
    table: "pd.DataFrame"
    carried: "pd.DataFrame"  # the input's columns that --id names
    tally: str  # ends the sentence that says what was written


def predict(
    *,
    model: Annotated[Path, Argument(metavar="MODEL.json", help="A model from `jccopt fit`, or a result from `solve`.")],
    table: options.Table,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.csv", help="The table to write.  [default: print CSV]")
    ] = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="COLUMN", help="A column to copy to the output; repeatable.")
    ] = None,
    threshold: Annotated[float | None, Option(help="Flag at this risk, not at the model's.")] = None,
    allow_shift: options.AllowShift = False,
    file_flags: options.FileFlags,
) -> None:
    """Give each row of a table its risk, or its score under the result of a solve, in order."""
    import pandas as pd

    from jccopt.core.files import reading
    from jccopt.io.files import check_output, is_result, read_json_object
    from jccopt.io.table_writer import check_table_name, inert_table, write_table

    with reading(model):
        apply = _apply_result if is_result(read_json_object(model)) else _apply_model
    if output:
        check_table_name(output)
        check_output(output, model, table)
    predictions = apply(model, NewTable(table, file_flags, carried=ids or ()), threshold, allow_shift)
    carried = predictions.carried.rename(columns={name: f"{name} (input)" for name in predictions.table.columns})
    written = pd.concat([carried, predictions.table], axis=1)
    if output is None:
        print(inert_table(written).to_csv(index=False), end="")
        return
    write_table(written, output)
    say(f"Wrote {output}: {counted(len(written), 'row')}{predictions.tally}.")


def _apply_model(path: Path, table: NewTable, threshold: float | None, allow_shift: bool) -> _Predictions:
    from jccopt.core.files import reading
    from jccopt.io.models import load_model

    pipeline = load_model(path).set_params(prepare__allow_shift=allow_shift)
    if threshold is not None:
        pipeline.threshold = threshold
        pipeline.check_threshold()
        pipeline.threshold_ = threshold
        if len(pipeline.classes_) > 2:
            raise InputError("A threshold applies to a model of two classes.")
    rows, carried = table.read_as_in_training(pipeline.encoding_, pipeline.origin_, pipeline.needed_columns_)
    with reading(table.path):
        predictions = pipeline.predict_table(rows)
    if "risk" not in predictions:  # there are more than two classes
        return _Predictions(predictions, carried, "")
    n_flagged = (predictions["risk"] >= pipeline.threshold_).sum()
    return _Predictions(predictions, carried, f", {n_flagged:,} flagged")


def _apply_result(path: Path, table: NewTable, threshold: float | None, allow_shift: bool) -> _Predictions:
    import numpy as np
    import pandas as pd

    from jccopt.core.files import reading
    from jccopt.io.results import load_result
    from jccopt.tables.columns import NumberColumn
    from jccopt.tables.encoding import TableEncoding

    if threshold is not None:
        raise InputError("--threshold is a risk, and the result of a solve gives scores; `jccopt fit` gives risks.")
    result = load_result(path)
    if result.coef is None:  # before the table is read, and blamed
        raise InputError(f"{path}: This result has no solution to predict with: its status is {result.status}.")
    preprocessing: Any = result.outline.preprocessing
    wild = np.zeros(0)
    if preprocessing is None:
        # An instance's features are read as they are, under the names that `solve` shows.
        names = result.outline.shown_names
        if table.flags.no_header:
            names = [str(position) for position in range(len(names))]
        encoding = TableEncoding([NumberColumn(name, 0.0, 0, varies=True, marks_missing=False) for name in names])
        features, carried = table.read_as_in_training(encoding, None, names)
    else:
        used = result.coef.any(axis=0)
        needed = preprocessing.columns_of(used)
        rows, carried = table.read_as_in_training(preprocessing.encoding, preprocessing.origin, needed)
        with reading(table.path):
            features = preprocessing.features(rows, used, allow_shift)
        wild = preprocessing.encoding.wild_columns(rows, needed)
    with reading(table.path):
        clusters, scores = result.classify(features)
    predictions = pd.DataFrame({"score": scores, "prediction": (scores > 0).astype(int), "cluster": clusters})
    if wild.any():
        predictions["wild"] = wild
    return _Predictions(predictions, carried, f", {predictions['prediction'].sum():,} called positive")
