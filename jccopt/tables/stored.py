"""Types for fitted models that go into a model file. A change to their fields is a change of its format."""

from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, GetPydanticSchema, conint
from pydantic_core import core_schema

from jccopt.core.checks import Floats, Ints


def _as_array(lists: Any, dtype: type) -> GetPydanticSchema:
    """An array in memory, which is checked and written as the type `lists`."""
    return GetPydanticSchema(
        lambda _, handler: core_schema.no_info_after_validator_function(
            lambda values: np.array(values, dtype),
            handler(lists),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda array: array.tolist()),
        )
    )


STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
type Vector = Annotated[Floats, _as_array(list[float], np.float64)]
type Grid = Annotated[Floats, _as_array(list[list[float]], np.float64)]
# The limits keep a damaged file from overflowing: sums of counts stay within 64 bits, and a code within 16.
type CountGrid = Annotated[Ints, _as_array(list[list[conint(ge=-1, lt=2**40)]], np.intp)]  # type: ignore[misc]
type CodeGrid = Annotated[np.ndarray, _as_array(list[list[conint(ge=0, lt=2**15)]], np.int16)]  # type: ignore[misc]
