from dataclasses import dataclass
from typing import Annotated

import pytest
import typer

from jccopt.cli import app
from jccopt.cli.groups import AllFlags, expand_groups

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_and_argument_says_what_it_is_for(name):
    for parameter in COMMANDS[name].params:
        description, _, _ = (parameter.help or "").partition("[default")
        assert description.strip(), parameter.name


def test_a_group_is_expanded_in_place_and_gathered_again():
    @dataclass
    class Size:
        width: int = 1
        height: Annotated[int, typer.Option("--tall")] = 2

    calls = []

    def draw(*, shape: str, size: Size, filled: bool = False, all_flags: AllFlags):
        calls.append((shape, size, filled, list(all_flags.items())))

    program = typer.Typer(add_completion=False)
    program.command()(expand_groups(draw))
    program(["--tall", "5", "box"], standalone_mode=False)
    assert calls == [("box", Size(1, 5), False, [("shape", "box"), ("width", 1), ("height", 5), ("filled", False)])]
