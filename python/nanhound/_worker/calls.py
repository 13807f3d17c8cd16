"""A call as lib/backends/python/request.c describes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Union

Array = Any  # of whichever framework is in use
Function = Callable[..., Array]
Number = Union[bool, int, float]

# Operands that are passed by keyword, since they may be left out or come after an option.
_KEYWORDS = ("min", "max", "mask", "value", "index")
_LIST = "tensors"  # every operand in a list has this name


class Unavailable(Exception):
    """The backend cannot run here. The message has the reason and the remedy."""


class Layout(NamedTuple):
    """Strides and the origin count in elements, from the start of the call's memory."""

    dtype: str
    shape: list[int]
    strides: list[int]
    origin: int


class DType(NamedTuple):
    name: str


class Operand(NamedTuple):
    name: str
    promoted: str  # the dtype to which PyTorch's rules convert it
    value: Layout | Number


class Call(NamedTuple):
    name: str
    is_declared: bool
    operands: list[Operand]
    options: dict[str, Any]  # those that differ from their defaults
    result: Layout
    size: int  # of its memory, in bytes

    def arguments(self, values: list[Array]) -> tuple[list[Array], dict[str, Array]]:
        """An op's operands, as those that go by position and those that go by keyword."""
        if self.operands[0].name == _LIST:
            return [values], {}
        named = {operand.name: value for operand, value in zip(self.operands, values)}
        keywords = {name: named.pop(name) for name in _KEYWORDS if name in named}
        return list(named.values()), keywords


def _decode(value: Any) -> Any:
    if isinstance(value, dict) and "integer" in value:
        return int(value["integer"])
    if isinstance(value, dict):
        return Layout(**value) if "shape" in value else DType(value["dtype"])
    if isinstance(value, list):
        return tuple(value)
    return float.fromhex(value) if isinstance(value, str) else value


def decode_call(request: dict[str, Any]) -> Call:
    return Call(
        request["name"],
        request["is_declared"],
        [Operand(it["name"], it["promoted"], _decode(it["value"])) for it in request["operands"]],
        {name: _decode(value) for name, value in request["options"].items()},
        Layout(**request["result"]),
        request["size"],
    )
