"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Input = Annotated[
    str, Argument(metavar="INPUT", help="An instance file, a bundled instance's name, or a table with --target.")
]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings; flags override them.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
RandomState = Annotated[int | None, Option("--random-state", "--seed", help="The seed.  [default: 0]")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page that can be sent on.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS|local", help="Work on a Dask cluster, which gets the data.")]
Checkpoint = Annotated[Path | None, Option(metavar="FOLDER", help="Keep finished pieces here, and go on from them.")]
NJobs = Annotated[int | None, Option(help="Cores to use; -1 for all.")]

NClusters = Annotated[int | None, Option(help="Clusters of positives.")]
L1Budget = Annotated[list[float] | None, Option(help="Limit on each classifier's L1 norm; repeat for one per cluster.")]
PositiveWeight = Annotated[float | None, Option(help="Cost of a positive's hinge loss.")]
NegativeWeight = Annotated[float | None, Option(help="Cost of a negative's hinge loss, in every cluster.")]
Cohesion = Annotated[float | None, Option(help="Cost of squared distances within a cluster.")]

TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Stop with the best solution so far.")]
Gap = Annotated[float | None, Option(help="Relative gap that counts as optimal.  [default: 1e-4]")]
Threads = Annotated[int | None, Option(help="Threads of the exact solver.")]
Formulation = Annotated[str | None, Option(metavar="strong|printed", help="The MIP that a general solver gets.")]
NStarts = Annotated[int | None, Option(help="Starts of ACC.  [default: 10]")]

Table = Annotated[Path, Argument(metavar="TABLE", help="CSV, TSV, Parquet or xlsx, with one row per patient.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL.json", help="A file from `jccopt fit`.")]
RequiredTarget = Annotated[str, Option(metavar="COLUMN", help="The table's outcome.")]
Sample = Annotated[int | None, Option(metavar="ROWS", help="Use a sample of the table, with its share of positives.")]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The table's outcome.")]
Positive = Annotated[list[str] | None, Option(metavar="VALUE", help="A positive value of the target; repeatable.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to leave out; repeatable.")]
Missing = Annotated[list[str] | None, Option(metavar="MARKER", help="One more marker of a missing value; repeatable.")]
Keep = Annotated[list[str] | None, Option(metavar="COLUMN", help="Learn from it, though it looks like an identifier.")]
Categorical = Annotated[list[str] | None, Option(metavar="COLUMN", help="A column of numeric codes; repeatable.")]
Covariates = Annotated[
    list[str] | None, Option("--covariate", metavar="COLUMN", help="A column whose effect is removed; repeatable.")
]
Set = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any setting of the model; repeatable.")]
NoHeader = Annotated[bool, Option("--no-header", help="The table has no header; its columns are 0, 1, 2...")]


def given(**flags: Any) -> dict[str, Any]:
    """The flags that the user set."""
    return {name: value for name, value in flags.items() if value is not None}


def overridden(configured: dict[str, Any], flagged: dict[str, Any]) -> dict[str, Any]:
    """Flags win. A file's options belong to the solver that it names, so another solver does not get them."""
    settings = configured | flagged
    if "solver" in configured and settings["solver"].lower() != configured["solver"].lower():
        settings.pop("options", None)
    return settings
