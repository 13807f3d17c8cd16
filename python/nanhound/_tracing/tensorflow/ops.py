"""TensorFlow's tensors and ops, as a trace. Tensors never change, so each is simply kept."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute

from ..._error import Place
from ..._frames import Lines, spell_line
from ..feeds import Marks
from ..trace import DTYPES, FLOATS, Array, Element, Formula, Origin, Spot, is_bad
from .formulas import CONVERSION, MOVERS, formula_of

_TYPE_ATTRIBUTES = ("T", "Tparams", "SrcT", "DstT")
_TYPED = ("Fill", "ZerosLike", "OnesLike")


class Tensor:
    def __init__(
        self,
        tensor: Any,
        source: tuple[Op, int] | Origin,
        original_of: Callable[[Tensor], Tensor | None],
    ) -> None:
        self._original_of = original_of
        self.tensor = tensor
        self.dtype = DTYPES[tensor.dtype.name]
        self.shape = tuple(tensor.shape)
        self._source = source

    def values(self) -> Array:
        return np.asarray(self.tensor.numpy())

    @property
    def is_suspect_zero(self) -> bool:
        if isinstance(self._source, Origin) or self.dtype not in FLOATS or 0 in self.shape:
            return False
        return self._source[0].origin() is None and not self.values().any()

    def take(self, indices: Array) -> Array:
        return self.values().reshape(-1)[indices].astype(np.float64)

    def worst(self) -> Spot | None:
        if self.dtype not in FLOATS:
            return None
        values = self.values().reshape(-1)
        for found in (np.isnan(values), values == math.inf, values == -math.inf):
            if found.any():
                return Spot(self, int(found.argmax()), float(values[found.argmax()]))
        return None

    def source(self, index: int, value: float | None) -> Element | Origin:
        if isinstance(self._source, Origin):
            original = self._original_of(self) if is_bad(value) else None
            return original.source(index, value) if original else self._source
        op, result = self._source
        return op.origin() or Element(op, result, index)


class Op:
    def __init__(self, number: int, name: str, attributes: dict[str, Any], lines: Lines) -> None:
        self.number = number
        self.name = name
        self.inputs: list[Tensor | None] = []  # None for one of another dtype, such as a resource
        self.results: list[Tensor] = []
        self._attributes = attributes
        self._lines = lines

    @property
    def operands(self) -> list[Tensor]:
        return [it for it in self.inputs if it]

    def place(self) -> Place:
        return Place(*map(spell_line, self._lines))

    def origin(self) -> Origin | None:
        """None for an op that computed its result."""
        if self.name == "ReadVariableOp":
            return Origin("variable", "in a variable", self)
        if self.name in _TYPED or not (self.operands or self.name == CONVERSION):
            return Origin(self.name, f"made by {self.name}", self, is_typed=self.name in _TYPED)
        return None

    def formula(self, result: int, index: int) -> Formula | Spot | Origin | None:
        if None in self.inputs:
            return None
        if self.name not in MOVERS:
            if result > 0:
                return None
            shape = self.results[result].shape
            return formula_of(self.name, self.operands, self._attributes, shape, index)
        marks = Marks()
        moved = self._rerun(result, marks.of)
        if moved is None:
            return None
        filled = Origin(self.name, f"filled in by {self.name}", self, is_typed=True)
        return marks.find(moved[index]) or filled

    def rerun_wide(self, result: int) -> Array | None:
        if self.name == CONVERSION:
            return np.full(math.prod(self.results[result].shape), self._attributes["value"])
        return self._rerun(
            result,
            lambda it: np.ones(it.shape) if it.is_suspect_zero else it.values().astype(np.float64),
        )

    def _rerun(self, result: int, stand_in: Callable[[Tensor], Array]) -> Array | None:
        """An op with a seed or a resource has effects, and a Python function may have any."""
        if None in self.inputs or {"seed", "token", "f"} & self._attributes.keys():
            return None
        attributes: list[Any] = []
        for name, value in self._attributes.items():
            widens = name in _TYPE_ATTRIBUTES and _is_float_type(value)
            attributes += [name, tf.float64.as_datatype_enum if widens else value]
        inputs = [
            tf.constant(stand_in(it)) if it.dtype in FLOATS else it.tensor for it in self.operands
        ]
        try:
            outputs = execute.quick_execute(
                self.name.encode(), len(self.results), inputs, tuple(attributes), context.context()
            )
        except (tf.errors.OpError, TypeError, ValueError):  # it has no kernel for f64
            return None
        return np.asarray(outputs[result].numpy(), np.float64).reshape(-1)


def _is_float_type(value: Any) -> bool:
    return not isinstance(value, (list, tuple)) and bool(tf.as_dtype(value).is_floating)
