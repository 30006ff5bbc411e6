"""Refuses two values for a flag that takes one. Typer alone would keep the last, without a word."""

from copy import copy
from typing import Any

from typer.core import TyperCommand, TyperOption

from jccopt.core.errors import InputError


class CommandWithoutRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's own parser lists every value, for a copy of the command whose flags are all repeatable.
        lenient = copy(self)
        lenient.params = [copy(parameter) for parameter in self.params]
        single_valued = [flag for flag in lenient.params if _takes_one_value(flag)]
        for flag in single_valued:
            flag.multiple = True
        given, _, _ = lenient.make_parser(ctx).parse_args(list(args))
        for flag in single_valued:
            values = list(dict.fromkeys(given.get(flag.name or "", ())))
            if len(values) > 1:
                names = " or ".join(flag.opts)
                raise InputError(f"{names} takes one value, but was given {' and '.join(map(repr, values))}.")
        return super().parse_args(ctx, args)


def _takes_one_value(parameter: object) -> bool:
    return isinstance(parameter, TyperOption) and not (parameter.multiple or parameter.is_flag)
