import pytest
import typer

from jccopt.cli import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_two_values_for_a_flag_that_takes_one_are_refused(jccopt, name):
    flags = [parameter for parameter in COMMANDS[name].params if parameter.param_type_name == "option"]
    for flag in flags:
        if not (flag.multiple or flag.is_flag):
            assert jccopt(f"{name} {flag.opts[0]}=11 {flag.opts[-1]} 12").refused(flag.opts[0], "'11' and '12'")


def test_the_same_value_twice_and_repeatable_flags_pass(jccopt):
    assert jccopt("generate --seed 1 --random-state 1").out == jccopt("generate --seed 1").out != ""
    assert jccopt("export tiny-plain --l1-budget 1 --l1-budget 2 --break-symmetry --break-symmetry -o a.mps").code == 0
