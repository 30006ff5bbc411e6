import pytest

from jccopt import InputError, compare, load_instance, solve_acc, solve_exact, solve_model
from jccopt.formulations import jcc_model


@pytest.mark.parametrize("solve", [solve_exact, solve_acc, compare])
def test_a_solve_that_takes_a_problem_says_what_to_call_for_anything_else(solve):
    model = jcc_model(load_instance("tiny-plain"))
    with pytest.raises(InputError, match=r"solve_model\(model\).*model\.declaration\.problem"):
        solve(model)
    assert solve(model.declaration.problem)
    with pytest.raises(InputError, match="load_instance"):
        solve("tiny-plain")


def test_solve_model_says_what_to_call_for_a_problem():
    with pytest.raises(InputError, match=r"solve_exact\(problem\)"):
        solve_model(load_instance("tiny-plain"))
