"""The graph of a recorded reference, in which nothing is written in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

Line = Optional[tuple[str, int]]

# The significant bits of the dtypes in which kernels compute.
PRECISIONS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
CAST = "{0}.to({dtype})"


@dataclass(eq=False)
class Value:
    """One statement, or an operand.

    `text` is in the case language, with {0}, {1} and so on for its inputs, {dtype} for the dtype
    that it is given, and {name} for itself.
    """

    text: str
    inputs: Sequence[Value]
    dtype: str  # as NumPy and PyTorch name it; empty for a list of results
    op: str = ""
    line: Line = None
    array: object = None  # of an operand; it may have another float dtype
    is_lacking: bool = False  # nanhound has no such op
    writes_to_copy: bool = False  # it starts as a copy of its first input, and `text` changes that
    rounds_to: str = ""  # a half dtype, inside an op that has that and is written in wider steps
    is_of_backward: bool = False  # autograd made it
    at_kinks: Value | None = None  # the same, but with either answer where a comparison is a tie


def operand(array: object, dtype: str) -> Value:
    return Value("", (), dtype, array=array)


def is_wider(dtype: str, other: str) -> bool:
    return PRECISIONS.get(dtype, 0) > PRECISIONS.get(other, 99)


def behind(last: Value, opens_kinks: bool = False) -> dict[Value, list[Value]]:
    """The value and all that it needs, each after its inputs, and with those."""

    def inputs_of(value: Value) -> list[Value]:
        return [it.at_kinks or it if opens_kinks else it for it in value.inputs]

    last = last.at_kinks or last if opens_kinks else last
    ordered: dict[Value, list[Value]] = {}
    stack = [(last, iter(inputs_of(last)))]
    while stack:
        needed = next((it for it in stack[-1][1] if it not in ordered), None)
        if needed:
            stack.append((needed, iter(inputs_of(needed))))
        else:
            value = stack.pop()[0]
            ordered[value] = inputs_of(value)
    return ordered


def spell_constant(value: object) -> str:
    """A number, a word or None, as the text of a value has it."""
    if isinstance(value, complex):
        return f"complex({value.real!r}, {value.imag!r})"
    return repr(value).replace("{", "{{").replace("}", "}}")
