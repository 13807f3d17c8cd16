"""Writes a recorded value as a formula.

A reference may work in a wider dtype than the kernel's operands have. Its steps are then written in
the narrow dtype, since a step of a formula may round to its dtype or keep more. Two kinds of step
stay as they are: those after a cast up from the narrow dtype, and those that read no operand of the
kernel, such as a table of positions.
"""

from __future__ import annotations

import enum
from collections import Counter
from typing import NamedTuple

from .._arrays import dtype_name
from .._frames import spell_line
from .values import CAST, PRECISIONS, Value, behind, is_wider


class Narrowing(NamedTuple):
    dtype: str = ""  # of the kernel's operands; empty if the reference works in those
    has_wide_copies: bool = False  # the reference was given them in a wider dtype


class _Descent(enum.IntEnum):
    INDEPENDENT = 0
    OF_OPERANDS = 1
    CAST_UP = 2


def _at_most(dtype: str, narrow: str) -> str:
    return narrow if is_wider(dtype, narrow) else dtype


class Formula:
    def __init__(self, last: Value, dtype: str, narrowing: Narrowing, opens_kinks: bool) -> None:
        """Raises ValueError for an op that nanhound lacks."""
        self.operands: dict[str, object] = {}
        self.statements: list[Value] = []  # by line
        self.has_kinks = False
        self.cast_up: Value | None = None  # the first such step
        self._narrowing = narrowing
        self._names: dict[Value, str] = {}
        self._dtypes: dict[Value, str] = {}
        self._descents: dict[Value, _Descent] = {}
        graph = behind(last, opens_kinks)
        self._readers = Counter(it for inputs in graph.values() for it in inputs)
        lines = [it for value, inputs in graph.items() if (it := self._add(value, inputs))]
        result = self._as(next(reversed(graph)), dtype)
        self.text = "\n".join([*lines, result])

    def _add(self, value: Value, inputs: list[Value]) -> str:
        if value.is_lacking:
            raise ValueError(lacking(value))
        if value.array is not None:
            self._add_operand(value)
            return ""
        name = self._names[value] = f"v{len(self.statements)}"
        self.statements.append(value)
        self.has_kinks |= value.at_kinks is not None
        narrow = self._narrowing.dtype if self._note_descent(value, inputs) else ""
        narrow = value.rounds_to or narrow
        self._dtypes[value] = _at_most(value.dtype, narrow)
        names = [self._as(it, _at_most(it.dtype, narrow)) for it in inputs]
        text = value.text.format(*names, dtype=self._dtypes[value], name=name)
        if value.writes_to_copy:
            is_spare = inputs[0].writes_to_copy and self._readers[inputs[0]] == 1
            text = f"{names[0]}{'' if is_spare else '.clone()'}; {text}"
        place = "".join(c if c.isprintable() else "?" for c in spell_line(value.line))
        return f"{name} = {text}" + (f"  # {place}" if place else "")

    def _add_operand(self, value: Value) -> None:
        self._names[value] = f"x{len(self.operands)}"
        self.operands[self._names[value]] = value.array
        self._dtypes[value] = dtype_name(value.array)
        narrow, has_wide_copies = self._narrowing
        is_kernels = value.dtype == narrow or (has_wide_copies and is_wider(value.dtype, narrow))
        self._descents[value] = _Descent(is_kernels)

    def _note_descent(self, value: Value, inputs: list[Value]) -> bool:
        """Says whether it may work in the dtype of the kernel's operands."""
        floats = [it for it in inputs if it.dtype in PRECISIONS or not it.dtype]
        own = max((self._descents[it] for it in floats), default=_Descent.INDEPENDENT)
        if floats and not value.rounds_to and all(is_wider(value.dtype, it.dtype) for it in floats):
            self.cast_up = self.cast_up or (value if value.text == CAST else None)
            if own and not any(is_wider(it.dtype, self._narrowing.dtype) for it in floats):
                own = _Descent.CAST_UP
        is_wide = not value.dtype or is_wider(value.dtype, self._narrowing.dtype)
        self._descents[value] = own if is_wide else min(own, _Descent.OF_OPERANDS)
        return own == _Descent.OF_OPERANDS

    def _as(self, value: Value, dtype: str) -> str:
        name = self._names[value]
        return name if self._dtypes[value] == dtype else f"{name}.to({dtype})"


def lacking(value: Value, form: str = "") -> str:
    place = f" at {spell_line(value.line)}" if value.line else ""
    what = f"in a form that nanhound lacks: {form}" if form else "and nanhound lacks that op"
    return f"the reference calls {value.op}{place}, {what}"
