"""A call as lib/backends/python/request.c describes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Union

Array = Any  # of whichever framework is in use
Function = Callable[..., Array]
Number = Union[bool, int, float]

_LIST = "tensors"  # every operand in a list has this name


class Unavailable(Exception):
    """The backend cannot run here. The message has the reason and the remedy."""


class Layout(NamedTuple):
    """Strides and the origin count in elements, from the start of the call's memory."""

    dtype: str
    shape: list[int]
    strides: list[int]
    origin: int
    is_complex: bool = False  # the rest is then of its pairs of parts


class DType(NamedTuple):
    name: str


class Operand(NamedTuple):
    name: str
    is_positional: bool
    promoted: str  # the dtype to which PyTorch's rules convert it
    value: Layout | Number


class Call(NamedTuple):
    name: str
    is_declared: bool
    operands: list[Operand]
    options: dict[str, Any]  # those that differ from their defaults
    result: Layout
    place: int | None  # of that result, if the op has several
    size: int  # of its memory, in bytes
    is_on_pairs: bool = False  # it takes or gives complex numbers

    def arguments(self, values: list[Array]) -> tuple[list[Array], dict[str, Array]]:
        """An op's operands, as those that go by position and those that go by keyword."""
        if self.operands[0].name == _LIST:
            return [values], {}
        pairs = list(zip(self.operands, values))
        return (
            [value for it, value in pairs if it.is_positional],
            {it.name: value for it, value in pairs if not it.is_positional},
        )

    def pick(self, returned: Any) -> Array:
        """The result that is asked for, from what the op's function returned."""
        if self.place is None:
            return returned
        if returned[self.place] is None:
            raise NotImplementedError("that result was not asked for")
        return returned[self.place]


def _decode(value: Any) -> Any:
    if isinstance(value, dict) and "integer" in value:
        return int(value["integer"])
    if isinstance(value, dict):
        if "text" in value:
            return value["text"]
        return Layout(**value) if "shape" in value else DType(value["dtype"])
    if isinstance(value, list):
        return tuple(map(_decode, value))
    return float.fromhex(value) if isinstance(value, str) else value


def decode_call(request: dict[str, Any]) -> Call:
    return Call(
        request["name"],
        request["is_declared"],
        [
            Operand(it["name"], it["is_positional"], it["promoted"], _decode(it["value"]))
            for it in request["operands"]
        ],
        {name: _decode(value) for name, value in request["options"].items()},
        Layout(**request["result"]),
        request["place"],
        request["size"],
        request["is_on_pairs"],
    )
