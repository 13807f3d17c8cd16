"""The statements of an excerpt, and the case that they make."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from . import safetensors
from .trace import FLOATS, Array, Op, Origin

_MOST_TYPED = 16
_DATA_FILE = "repro.safetensors"
# The largest finite number and the smallest above zero.
RANGES = {
    "e4m3": (448.0, 2.0**-9),
    "e5m2": (57344.0, 2.0**-16),
    "f16": (65504.0, 2.0**-24),
    "bf16": (2.0**128 - 2.0**120, 2.0**-133),
    "f32": (2.0**128 - 2.0**104, 2.0**-149),
}


@dataclass(eq=False)
class Statement:
    """Binds one name: to an element, or to a vector of terms with some of them written in."""

    name: str
    dtype: str
    value: float | None = None  # as recorded
    expression: str = ""  # empty for an input
    reads: list[Statement] = field(default_factory=list)
    op: Op | None = None
    origin: Origin | None = None
    terms: Array | None = None
    writes: dict[int, Statement] = field(default_factory=dict)
    remark: str = ""  # what a rerun of an opaque op showed

    def maker(self) -> Op | None:
        return self.origin.op if self.origin else self.op

    def is_stand_in(self) -> bool:
        return self.origin is not None and self.origin.is_stand_in

    def is_cut(self) -> bool:
        return self.origin is not None and self.origin.is_cut

    def needs(self) -> list[Statement]:
        return [*self.reads, *self.writes.values()]


def spell(value: float, dtype: str) -> str:
    """Seventeen digits would hide that a narrow float is a round number."""
    if dtype not in FLOATS:
        return str(bool(value) if dtype == "bool" else int(value))
    digits = {"f64": 17, "f32": 9}.get(dtype, 5)
    short = f"{value:.{digits}g}"
    if not math.isfinite(value) or dtype == "f64":
        return repr(float(value))
    return short if re.search("[.e]", short) else short + ".0"


def behind(last: Statement) -> list[Statement]:
    """The statement and all that it needs, each after what it reads."""
    ordered: dict[Statement, None] = {}
    stack = [(last, iter(last.needs()))]
    while stack:
        needed = next((it for it in stack[-1][1] if it not in ordered), None)
        if needed:
            stack.append((needed, iter(needed.needs())))
        else:
            ordered[stack.pop()[0]] = None
    return list(ordered)


class Case:
    """The text that ends in one statement. Those in `pinned` give their recorded values."""

    def __init__(self, last: Statement, pinned: Collection[Statement], heading: str = "") -> None:
        self.statements = behind(last)
        self._lines: list[tuple[str, Statement | None]] = []
        self._data: dict[str, safetensors.Tensor] = {}
        if heading:
            self.add(_comment(heading))
        for statement in self.statements:
            self._add_statement(statement, statement in pinned)

    def add(self, line: str, about: Statement | None = None) -> None:
        self._lines.append((line, about))

    def statement_at(self, line: int) -> Statement | None:
        return self._lines[line - 1][1]

    def save(self, folder: Path) -> Path:
        if self._data:
            safetensors.save_tensors(folder / _DATA_FILE, self._data)
        path = folder / "repro.case"
        path.write_text("".join(line + "\n" for line, _ in self._lines), encoding="utf-8")
        return path

    def _add_statement(self, it: Statement, is_pinned: bool) -> None:
        op = it.maker()
        remarks = [it.origin.remark] if it.origin else [op.name] if op else []
        if op:
            remarks.append(str(op.place()))
        self.add(_comment(", at ".join(remarks)))
        self.add(f"{it.name} = {self._right_side(it, is_pinned)}", it)
        for position, element in it.writes.items():
            self.add(f"{it.name}[{position}] = {element.name}", it)

    def _right_side(self, it: Statement, is_pinned: bool) -> str:
        if it.terms is not None:
            return self._vector(it, it.terms)
        if it.value is None or (it.expression and not is_pinned):
            return it.expression
        value = spell(it.value, it.dtype)
        if it.expression:
            return f"recorded({it.expression}, result={value})"
        return f"tensor({value}, {it.dtype})"

    def _vector(self, it: Statement, terms: Array) -> str:
        if len(terms) <= _MOST_TYPED:
            return f"tensor([{', '.join(spell(term, it.dtype) for term in terms)}], {it.dtype})"
        # NumPy lacks the narrow floats, and a cast back from a wider type is exact.
        stored, width = ("F64", "<f8") if it.dtype not in RANGES else ("F32", "<f4")
        self._data[it.name] = safetensors.Tensor(stored, terms.shape, terms.astype(width).tobytes())
        loaded = f'load("{_DATA_FILE}", "{it.name}")'
        return loaded if it.dtype == stored.lower() else f"cast({loaded}, {it.dtype})"


def _comment(text: str) -> str:
    """Names of files and modules are the user's, and must not end the comment."""
    return "# " + "".join(c if c.isprintable() else "?" for c in text)
