"""Two corrections to what mkdocstrings reads from the source."""

import inspect
from typing import Any

import griffe

import jccopt


class Corrections(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        """The list of models enters `make_model`'s docstring only at import."""
        if func.name == "make_model" and func.docstring:
            func.docstring.value = inspect.getdoc(jccopt.make_model)

    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        take_types_from_signature(func)

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        take_types_from_signature(cls)


def take_types_from_signature(public: griffe.Function | griffe.Class) -> None:
    """Parameters that share a line of a docstring would all get the type and default of the first."""
    if not public.docstring:
        return
    for section in public.docstring.parsed:
        if section.kind is not griffe.DocstringSectionKind.parameters:
            continue
        for documented in section.value:
            if documented.name not in public.parameters:
                continue
            declared = public.parameters[documented.name]
            is_typed_in_docstring = all(documented.annotation is not other.annotation for other in public.parameters)
            if not is_typed_in_docstring:
                documented.annotation = declared.annotation
                documented.value = declared.default
