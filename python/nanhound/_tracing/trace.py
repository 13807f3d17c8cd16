"""What a recorder offers, whatever the framework. Every index is flat, in row-major order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._error import Place

Array = Any  # of NumPy

# The case language's names, by those of the frameworks.
DTYPES = {
    "bool": "bool",
    "int8": "i8",
    "uint8": "u8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "float4_e2m1fn": "e2m1",
    "float8_e8m0fnu": "e8m0",
    "float8_e4m3fnuz": "e4m3fnuz",
    "float8_e5m2fnuz": "e5m2fnuz",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
}
# The case language computes on these only after a cast.
STORED_FLOATS = frozenset(("e2m1", "e8m0", "e4m3fnuz", "e5m2fnuz", "e4m3", "e5m2"))
FLOATS = STORED_FLOATS | {"f16", "bf16", "f32", "f64"}


def is_bad(value: float | None) -> bool:
    return value is not None and not math.isfinite(value)


def is_nan(value: float | None) -> bool:
    return value is not None and math.isnan(value)


class Gone(Exception):
    """History no longer holds the values that were asked for."""


class Tensor(Protocol):
    """A tensor as it was when an op read or made it."""

    @property
    def dtype(self) -> str: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def is_suspect_zero(self) -> bool:
        """Whether it is all zeros that an op computed, so that they may be lost values."""

    def take(self, indices: Array) -> Array:
        """Those elements, in f64. Raises Gone."""

    def worst(self) -> Spot | None:
        """A NaN, or else an Inf, if it has one. This outlasts its values."""

    def source(self, index: int, value: float | None) -> Element | Origin: ...


class Op(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def number(self) -> int:
        """Ops are numbered in the order that they ran."""

    @property
    def operands(self) -> Sequence[Tensor]: ...

    @property
    def results(self) -> Sequence[Tensor]: ...

    def __hash__(self) -> int: ...

    def place(self) -> Place: ...

    def formula(self, result: int, index: int) -> Formula | Spot | Origin | None:
        """How the element was computed, or from where it was moved. None makes the op opaque."""

    def rerun_wide(self, result: int) -> Array | None:
        """The result in f64, with ones for each operand of suspect zeros; None if it cannot be."""


class Spot(NamedTuple):
    tensor: Tensor
    at: int
    value: float | None = None

    def read(self) -> float | None:
        """None if history no longer has it."""
        if self.value is not None:
            return self.value
        try:
            return float(self.tensor.take(np.array([self.at]))[0])
        except Gone:
            return None


class Element(NamedTuple):
    op: Op
    result: int
    at: int


@dataclass(frozen=True)
class Origin:
    """Where a value comes from that no op in the trace computed."""

    name: str
    remark: str  # completes "this value is ..."
    op: Op | None = None
    is_typed: bool = False  # the program asked for this very number
    is_held: bool = False  # by the model, under `name`
    is_stand_in: bool = False  # the excerpt made it up, and the program has no such value
    is_cut: bool = False  # an op did compute it, but the trace does not reach so far


@dataclass(frozen=True)
class Feed:
    """The elements of an operand that one element of a result reads."""

    tensor: Tensor
    indices: Array  # one index; a vector of them with one for each term; or a Call's block
    is_passed_over: bool = False  # as the branch is that a `where` did not choose
    view: str = ""  # what follows its name to give it the rank that the op takes, as "[None]"


@dataclass(frozen=True)
class Formula:
    """One element of a result, as an expression of the case language.

    The text has {0}, {1} and so on for the feeds. Their vectors are of one length, and unless `at`
    is set the formula sums or picks their products. With `at`, it is that position of a function of
    whole rows, such as softmax, and the text has {at} for it.
    """

    text: str
    feeds: list[Feed] = field(default_factory=list)
    at: int | None = None
    is_wide: bool = False  # it has several steps, which kernels take in f32 for narrower types


class Call(Formula):
    """One element of a result, as an op of nanhound on blocks of the operands, of any shapes. Not
    all of a block need feed the element, so the command is asked which elements do."""
