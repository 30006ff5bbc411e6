import math
import signal
import threading
import time
from functools import cache

import numpy as np
import pytest
from reference import (
    OPTIMA,
    TINY,
    enumerated_optimum,
    instance,
    near,
    overlapping,
    plain_objective,
    random_problem,
    solvers_for,
)
from scipy import sparse

from jccopt import InputError, JCCProblem, SolverError, solve_acc, solve_exact
from jccopt.datasets import make_planted
from jccopt.optimize import exact, native_exact
from jccopt.optimize.acc.starts import run_start
from jccopt.solvers import registry
from jccopt.solvers.native import search

GENERAL = solvers_for(registry.MODEL)
EXACT = solvers_for(registry.JCC)


def assert_certified(result, optimum):
    assert result.status == "optimal"
    assert result.objective == near(optimum)
    assert result.objective == pytest.approx(plain_objective(result.problem, *result.solution))
    assert result.lower_bound <= optimum * (1 + 2e-5) + 1e-6
    assert result.gap <= 1e-4
    assert (np.abs(result.coef).sum(axis=1) <= result.problem.budgets + 1e-9).all()


@pytest.mark.parametrize("name", [name for name in OPTIMA if not name.startswith("open-")])
def test_native_certifies_the_library(name):
    result = solve_exact(instance(name))
    assert (result.status, result.solver) == ("optimal", "native")
    assert result.objective == near(OPTIMA[name])


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize("formulation", ["strong", "printed"])
@pytest.mark.parametrize("solver", GENERAL)
def test_general_solvers_certify_the_tiny_instances(name, formulation, solver):
    result = solve_exact(instance(name), solver, formulation=formulation, warm_start=formulation == "strong")
    assert_certified(result, OPTIMA[name])


@cache
def enumerated(seed):
    problem = random_problem(seed)
    return problem, enumerated_optimum(problem)


@pytest.mark.parametrize("seed", range(28))
def test_exact_is_enumeration_and_acc_is_no_lower(seed):
    problem, optimum = enumerated(seed)
    assert_certified(solve_exact(problem, warm_start=False), optimum)
    assert_certified(solve_exact(problem, "highs", warm_start=False), optimum)
    for search_name in ("paper", "improved"):
        assert solve_acc(problem, search=search_name, n_starts=2).objective >= optimum * (1 - 1e-6) - 1e-7


@pytest.mark.parametrize("name", ["small-cohesion-20x30-l2", "small-45x60-l3", "tiny-unequal-budgets"])
def test_a_search_cut_into_tiny_tasks_agrees_on_any_number_of_threads(name, monkeypatch):
    monkeypatch.setattr(search, "TASK_CELLS", 0)
    monkeypatch.setattr(search, "TREE_BYTES", 0)
    monkeypatch.setattr(native_exact, "HEAD_START", math.inf)
    one, two = (solve_exact(instance(name), threads=threads, warm_start=False) for threads in (1, 2))
    assert_certified(one, OPTIMA[name])
    assert (one.labels.tolist(), one.nodes, one.lower_bound) == (two.labels.tolist(), two.nodes, two.lower_bound)


def test_sparse_rows_give_the_same_optimum():
    problem = instance("tiny-cohesion")
    for solver in ("native", "highs"):
        result = solve_exact(problem.replace(positives=sparse.csr_array(problem.positives)), solver)
        assert result.objective == near(OPTIMA["tiny-cohesion"])


@pytest.mark.parametrize("solver", GENERAL)
def test_a_leaking_big_m_gives_no_false_optimum(solver):
    loose = {
        "highs": {"mip_feasibility_tolerance": 1e-3},
        "scip": {"numerics/feastol": 1e-6},
        "gurobi": {"IntFeasTol": 1e-3},
        "cplex": {"mip.tolerances.integrality": 1e-3},
    }
    base = instance("tiny-plain")
    problem = JCCProblem(base.positives[:4], base.negatives, l1_budget=1e4)
    result = solve_exact(problem, solver, formulation="printed", warm_start=False, options=loose[solver])
    assert_certified(result, enumerated_optimum(problem))


def assert_stopped_truthfully(result, status, name):
    assert result.status == status
    assert 0 <= result.lower_bound <= OPTIMA[name] <= result.objective * (1 + 2e-4)
    assert result.objective == pytest.approx(plain_objective(result.problem, *result.solution))


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("time_limit", [0, 0.7])
def test_a_time_limit_returns_the_best_solution_and_a_true_bound(solver, time_limit):
    name = "open-wdbc" if solver == "native" else "hard-overlap-40x60-l2"
    problem = instance(name)
    if solver == "gurobi":
        problem = problem.replace(negatives=problem.negatives[:20])
        assert solve_exact(problem, solver, time_limit=0).status == "time_limit"
    else:
        assert_stopped_truthfully(solve_exact(problem, solver, time_limit=time_limit), "time_limit", name)


@pytest.mark.parametrize("solver", [each for each in EXACT if each.values[0] != "gurobi"])
def test_ctrl_c_returns_the_best_solution_and_a_true_bound(solver):
    name = "open-wdbc" if solver == "native" else "hard-overlap-40x60-l2"
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])

    def press_once_searching(progress):
        if progress.lower_bound and timer.ident is None:
            timer.start()

    result = solve_exact(instance(name), solver, time_limit=60, progress=press_once_searching)
    assert_stopped_truthfully(result, "interrupted", name)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_the_bound_rises_in_steps_long_before_the_proof():
    result = solve_exact(instance("hard-overlap-40x60-l2"))
    bounds = [point.lower_bound for point in result.trace if point.lower_bound is not None]
    assert bounds == sorted(bounds)
    assert any(0.6 < bound / result.objective < 0.99 for bound in bounds)


def test_a_large_problem_gets_a_bounded_run_and_a_pointer(monkeypatch, caplog):
    monkeypatch.setattr(exact, "LARGE_SECONDS", 0.5)
    problem = make_planted(3000, 3000, shift=1.0).problem()
    result = solve_exact(problem)
    assert result.status == "time_limit"
    assert "ACC" in result.notes[-1]
    assert "stops with a bound" in caplog.text
    with pytest.raises(InputError, match="Use ACC"):
        solve_exact(problem.replace(cohesion=0.1), "highs")


@pytest.mark.parametrize("solver", GENERAL)
def test_unknown_options_are_refused(solver):
    with pytest.raises(InputError, match="no_such"):
        solve_exact(instance("tiny-plain"), solver, options={"no_such": 1})


def test_options_reach_the_solver_and_its_own_limit_is_not_optimal():
    result = solve_exact(instance("small-overlap-30x40-l2"), "highs", options={"mip_max_nodes": 1})
    assert result.status == "iteration_limit"
    assert "HiGHS" in result.log


def test_highs_takes_a_new_number_of_threads():
    assert [solve_exact(instance("tiny-plain"), "highs", threads=n).status for n in (1, 2)] == ["optimal"] * 2


@pytest.mark.parametrize("solver", [each for each in GENERAL if each.values[0] in ("gurobi", "cplex")])
def test_a_licence_limit_is_explained(solver):
    try:
        result = solve_exact(instance("hard-500x500-l2"), solver, time_limit=3, warm_start=False)
    except InputError as error:
        assert "free edition" in str(error)  # noqa: PT017
    else:
        pytest.skip(f"a full licence ran to {result.status}")


@pytest.mark.parametrize("seed", range(8))
def test_several_passes_end_at_the_enumerated_optimum(seed, monkeypatch):
    monkeypatch.setattr(search, "TASK_CELLS", 0)  # so that the first dive cannot finish
    ceilings = []
    begin_pass = search.Search.begin_pass
    monkeypatch.setattr(search.Search, "begin_pass", lambda self, at: ceilings.append(at) or begin_pass(self, at))
    problem, optimum = overlapping(seed)
    assert_certified(solve_exact(problem, warm_start=False), optimum)
    assert len(ceilings) >= 3  # the dive, and passes


def test_a_bound_above_a_solution_is_a_solver_failure(monkeypatch):
    monkeypatch.setattr(native_exact._Run, "lower_bound", 3.1)
    with pytest.raises(SolverError, match="above a solution"):
        solve_exact(instance("tiny-plain"))


@pytest.mark.parametrize("solver", ["native", "highs"])
def test_a_start_is_the_first_incumbent(solver):
    problem = instance("small-45x60-l3")
    best = solve_exact(problem)
    for start in (best, best.labels, best.labels.tolist()):
        result = solve_exact(problem, solver, start=start, time_limit=0, warm_start=False)
        assert result.objective == pytest.approx(best.objective)
    assert solve_exact(problem, solver, time_limit=0, warm_start=False).objective != near(best.objective)


def test_a_start_may_have_other_rows_and_fewer_clusters():
    problem = instance("small-100x150-l2")
    sample = solve_exact(problem.replace(positives=problem.positives[:60]))
    labels = (problem.positives @ sample.coef.T + sample.intercept).argmax(axis=1)
    carried_over = plain_objective(problem, labels, sample.coef, sample.intercept)
    assert solve_exact(problem.replace(n_clusters=3), start=sample, time_limit=0).objective <= carried_over
    assert solve_acc(problem, search="paper", start=sample).trace[0].objective <= carried_over
    with pytest.raises(InputError, match="2 clusters"):
        solve_exact(problem.replace(n_clusters=1), start=sample)
    with pytest.raises(InputError, match="features"):
        solve_exact(instance("tiny-plain"), start=sample)


def test_a_stopped_solve_has_run_the_starts_of_default_acc(monkeypatch):
    problem = make_planted(150, 200, shift=1.0).problem()
    acc = solve_acc(problem)
    seen = []

    def stop_at_its_objective(progress):
        seen.append(progress.objective)
        if progress.objective is not None and progress.objective <= acc.objective * (1 + 1e-9):
            raise KeyboardInterrupt

    monkeypatch.setattr(native_exact, "MINOR_SHARE", 1e-9)  # as with a time limit that leaves little to spare
    assert solve_exact(problem, time_limit=60, progress=stop_at_its_objective).objective <= acc.objective * (1 + 1e-9)
    assert seen == sorted(seen, key=lambda objective: -(objective or math.inf))


def test_starts_that_cannot_all_end_in_time_leave_it_to_the_bound(monkeypatch):
    def slow_start(problem, settings, solver, monitor, *arguments):
        ending = run_start(problem, settings, solver, monitor, *arguments)
        while not monitor.stop_reason:
            time.sleep(0.01)
        return ending

    monkeypatch.setattr(native_exact, "run_start", slow_start)
    monkeypatch.setattr(native_exact, "TREE_CELLS", 0)
    assert solve_exact(instance("open-cleveland"), time_limit=1).lower_bound > 0


def test_sparse_rows_far_from_the_origin_keep_their_cohesion():
    problem = instance("tiny-cohesion")
    moved = problem.replace(positives=sparse.csr_array(problem.positives + 1e6), negatives=problem.negatives + 1e6)
    assert moved.cohesion_term(np.arange(8) % 2) == pytest.approx(problem.cohesion_term(np.arange(8) % 2), rel=1e-8)
