import time

import pyomo.environ as pyo
import pytest
from pyomo.opt import SolverResults
from reference import OPTIMA, ROOT

from jccopt import InputError, SolverError, cli, load_instance, solve_exact
from jccopt.solvers.pyomo_solvers import create


@pytest.mark.parametrize("solver", ["cbc", "glpk", "xpress"])
@pytest.mark.parametrize("warm_start", [True, False])
def test_a_solver_that_only_pyomo_knows_proves_the_tiny_optima(solver, warm_start):
    if create(solver) is None:
        pytest.skip(f"{solver} is not installed")
    for name in [name for name in OPTIMA if name.startswith("tiny-")] if warm_start else ["tiny-plain"]:
        result = solve_exact(load_instance(ROOT / f"instances/{name}.json"), solver, warm_start=warm_start)
        assert (name, result.status) == (name, "optimal")
        assert result.objective == pytest.approx(OPTIMA[name], rel=1e-4, abs=1e-6)


@pytest.fixture(params=[True, False], ids=["quadratic", "linear"])
def made_up(request):
    """Registers a solver that sets every variable to 0, and says what it is told to."""

    def register(bound=None, ending="optimal", seconds=0.0):
        class MadeUp:
            def available(self, exception_flag=False):
                return True

            def has_capability(self, name):
                return name == "integer" or request.param

            def solve(self, model, **_):
                time.sleep(seconds)
                for variable in model.component_data_objects(pyo.Var):
                    variable.set_value(0, skip_validation=True)
                results = SolverResults()
                results.solver.termination_condition = getattr(pyo.TerminationCondition, ending)
                if bound is not None:
                    results.problem.lower_bound = bound
                return results

        pyo.SolverFactory.register("made_up")(MadeUp)

    yield register
    pyo.SolverFactory.unregister("made_up")


@pytest.mark.parametrize("claim", [{"bound": 1e4}, {"ending": "infeasible"}])
@pytest.mark.parametrize("warm_start", [True, False])
def test_a_wrong_answer_is_not_believed(made_up, claim, warm_start):
    made_up(**claim)
    with pytest.raises(SolverError, match="claims a bound"):
        solve_exact(load_instance("tiny-plain"), "made_up", warm_start=warm_start)


def test_a_solver_without_a_bound_proves_nothing(made_up):
    made_up()
    result = solve_exact(load_instance("tiny-plain"), "made_up")
    assert (result.status, result.lower_bound) == ("iteration_limit", 0.0)
    assert "gave no bound" in result.remarks[0]


def test_a_solver_that_ignores_the_time_limit_is_ended(made_up):
    made_up(seconds=3600)
    assert solve_exact(load_instance("tiny-plain"), "made_up", time_limit=0.5).status == "time_limit"


def test_only_a_solver_is_run_by_its_name():
    for name in ("ls", "_neos"):
        with pytest.raises(InputError, match="solver"):
            solve_exact(load_instance("tiny-plain"), name)


def test_the_solvers_that_are_found_are_listed(capsys):
    assert cli.run(["solvers"]) == 0
    assert ("glpk" in capsys.readouterr().out) == (create("glpk") is not None)
