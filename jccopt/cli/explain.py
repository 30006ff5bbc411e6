from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jccopt.cli import options as o
from jccopt.cli.output import as_json
from jccopt.cli.tables import read_as_in_training
from jccopt.core.errors import InputError

SHOWN_ROWS = 3


def explain(
    model: o.ModelFile,
    table: Annotated[Path | None, Argument(metavar="[TABLE]", help="Patients to explain.")] = None,
    rows: Annotated[
        list[int] | None, Option("--row", metavar="N", help="A patient's row, counting from 0; repeatable.")
    ] = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
    json: o.Json = False,
) -> None:
    """Explain the chosen rows. Without --row, describe the model and explain the table's highest risks."""
    from dataclasses import asdict

    from jccopt.core.checks import integer
    from jccopt.core.files import reading
    from jccopt.io.models import load_model
    from jccopt.tables.encoding import quietly

    if rows and table is None:
        raise InputError("--row needs a table.")
    pipeline, explanations = load_model(model), {}
    description = None if rows else pipeline.explain()
    if table is not None:
        patients, _ = read_as_in_training(pipeline.encoding_, pipeline.origin_, table, missing, no_header)
        with reading(table):
            if rows:
                chosen = [integer("--row, which counts from 0,", row, 0, len(patients) - 1) for row in rows]
            else:
                with quietly():
                    chosen = (-pipeline.predict_risk(patients)).argsort(kind="stable")[:SHOWN_ROWS].tolist()
            explanations = dict(zip(chosen, pipeline.explain(patients.iloc[chosen]), strict=True))
    if json:
        patients = [{"row": row, **asdict(each)} for row, each in explanations.items()]
        print(as_json({"model": description and asdict(description), "patients": patients}), end="")
    else:
        parts = [f"Row {row}. {each}" for row, each in explanations.items()]
        print(*([] if description is None else [description]), *parts, sep="\n\n")
