from pathlib import Path
from typing import Annotated

from typer import Option

from jccopt.cli import options
from jccopt.cli.output import say
from jccopt.cli.problems import load_problem
from jccopt.core.errors import InputError


def export(
    *,
    source: options.Input,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.mps", help="The file to write.")],
    formulation: options.Formulation = None,
    break_symmetry: Annotated[bool, Option("--break-symmetry", help="Order clusters of equal budget.")] = False,
    config: options.Config = None,
    random_state: options.RandomState = None,
    problem_flags: options.ProblemFlags,
    table_flags: options.TableFlags,
) -> None:
    """Write the MIP as an MPS file, for any solver of mixed-integer quadratic programs."""
    from jccopt.formulations import jcc_model, write_mps
    from jccopt.io.config import load_config
    from jccopt.io.files import check_output, replacing

    if output.suffix.lower() not in (".mps", ""):
        raise InputError(f"{output}: The model is written as MPS, so the name should end in .mps.")
    configured = load_config(config)
    problem = load_problem(source, configured["problem"], problem_flags, table_flags, random_state)
    check_output(output, source, config)
    formulation = formulation or configured["exact"].get("formulation", "strong")
    break_symmetry = break_symmetry or configured["exact"].get("break_symmetry", False)
    model = jcc_model(problem, formulation, break_symmetry)
    with replacing(output) as scratch:
        write_mps(model, scratch)
    say(f"Wrote {output}: {model.nvariables():,} variables and {model.nconstraints():,} constraints.")
    membership = problem.constraints.membership
    if membership is not None and membership.contradiction:
        say(f"It is infeasible. {membership.contradiction}")
