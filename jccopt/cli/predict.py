from pathlib import Path
from typing import Annotated

from typer import Option

from jccopt.cli import options as o
from jccopt.cli.output import say
from jccopt.cli.tables import read_for_model
from jccopt.core.errors import InputError
from jccopt.core.text import counted


def predict(
    model: o.ModelFile,
    table: o.Table,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.csv", help="The table to write.  [default: print CSV]")
    ] = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="COLUMN", help="A column to copy to the output; repeatable.")
    ] = None,
    threshold: Annotated[float | None, Option(help="Flag at this risk, not at the model's.")] = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
) -> None:
    """Give each row of a table its risk, in order."""
    import pandas as pd

    from jccopt.io.files import check_output, reading
    from jccopt.io.models import load_model
    from jccopt.io.table_writer import check_table_name, inert_table, write_table

    pipeline = load_model(model)
    if threshold is not None:
        pipeline.threshold = pipeline.threshold_ = threshold
        pipeline.check_threshold()
        if len(pipeline.classes_) > 2:
            raise InputError("A threshold applies to a model of two classes.")
    if output:
        check_table_name(output)
        check_output(output, model, table)
    rows, carried = read_for_model(pipeline, table, missing, no_header, ids or ())
    with reading(table):
        predictions = pipeline.predict_table(rows)
    carried = carried.rename(columns={name: f"{name} (input)" for name in predictions.columns})
    result = pd.concat([carried, predictions], axis=1)
    if output is None:
        print(inert_table(result).to_csv(index=False), end="")
        return
    write_table(result, output)
    flagged = f", {(predictions['risk'] >= pipeline.threshold_).sum():,} flagged" if "risk" in predictions else ""
    say(f"Wrote {output}: {counted(len(result), 'row')}{flagged}.")
