"""Lets a command take a dataclass of flags as one parameter, which Typer alone cannot."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any, NewType

# A parameter of this type gets every flag and argument of its command, by name.
AllFlags = NewType("AllFlags", dict[str, Any])


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter in its place, and call `command` with them gathered again."""
    declared = signature(command)
    expanded = [flag for parameter in declared.parameters.values() for flag in _flags_of(parameter)]

    @wraps(command)
    def gathering(**values: Any) -> None:
        flags = AllFlags({flag.name: values[flag.name] for flag in expanded})
        command(**{name: _value_of(parameter, flags) for name, parameter in declared.parameters.items()})

    # Typer reads both of these.
    gathering.__signature__ = declared.replace(parameters=expanded)  # type: ignore[attr-defined]
    gathering.__annotations__ = {flag.name: flag.annotation for flag in expanded}
    return gathering


def _flags_of(parameter: Parameter) -> Iterator[Parameter]:
    if is_dataclass(parameter.annotation):
        for field in fields(parameter.annotation):
            yield Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
    elif parameter.annotation is not AllFlags:
        yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _value_of(parameter: Parameter, flags: AllFlags) -> Any:
    if parameter.annotation is AllFlags:
        return flags
    if is_dataclass(parameter.annotation):
        group: Any = parameter.annotation
        return group(**{flag.name: flags[flag.name] for flag in _flags_of(parameter)})
    return flags[parameter.name]
