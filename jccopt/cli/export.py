from pathlib import Path
from typing import Annotated

from typer import Option

from jccopt.cli import options as o
from jccopt.cli.output import say
from jccopt.cli.problems import load_problem
from jccopt.core.errors import InputError


def export(
    source: o.Input,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.mps", help="The file to write.")],
    formulation: o.Formulation = None,
    break_symmetry: Annotated[bool, Option("--break-symmetry", help="Order clusters of equal budget.")] = False,
    config: o.Config = None,
    random_state: o.RandomState = None,
    n_clusters: o.NClusters = None,
    l1_budget: o.L1Budget = None,
    positive_weight: o.PositiveWeight = None,
    negative_weight: o.NegativeWeight = None,
    cohesion: o.Cohesion = None,
    target: o.Target = None,
    positive: o.Positive = None,
    sample: o.Sample = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
) -> None:
    """Write the MIP as an MPS file, for any solver of mixed-integer quadratic programs."""
    flags = dict(locals())
    from jccopt.formulations import jcc_model, write_mps
    from jccopt.io.config import load_config
    from jccopt.io.files import check_output, replacing

    if output.suffix.lower() not in (".mps", ""):
        raise InputError(f"{output}: The model is written as MPS, so the name should end in .mps.")
    configured = load_config(config)
    problem = load_problem(source, configured["problem"], flags)
    check_output(output, source, config)
    formulation = formulation or configured["exact"].get("formulation", "strong")
    model = jcc_model(problem, formulation, break_symmetry or configured["exact"].get("break_symmetry", False))
    with replacing(output) as scratch:
        write_mps(model, scratch)
    say(f"Wrote {output}: {model.nvariables():,} variables and {model.nconstraints():,} constraints.")
