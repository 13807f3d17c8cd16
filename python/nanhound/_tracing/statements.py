"""The statements of an excerpt, and the case that they make."""

from __future__ import annotations

import json
import math
import re
import subprocess
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import _safetensors as safetensors
from .._command import find_command
from .feeds import coordinates
from .trace import FLOATS, STORED_FLOATS, Array, Call, Formula, Op, Origin

_BAD_INPUT = 2
_MOST_TYPED = 16
_DATA_FILE = "repro.safetensors"
# The largest finite number and the smallest above zero.
RANGES = {
    "e2m1": (6.0, 0.5),
    "e8m0": (2.0**127, 2.0**-127),
    "e4m3fnuz": (240.0, 2.0**-10),
    "e5m2fnuz": (57344.0, 2.0**-17),
    "e4m3": (448.0, 2.0**-9),
    "e5m2": (57344.0, 2.0**-16),
    "f16": (65504.0, 2.0**-24),
    "bf16": (2.0**128 - 2.0**120, 2.0**-133),
    "f32": (2.0**128 - 2.0**104, 2.0**-149),
}
# In f64 the largest integers round up, out of their dtypes.
_LARGEST = {"i64": 2**63 - 1, "u64": 2**64 - 1}


class Refused(RuntimeError):
    """The command did not take a case."""


@dataclass(eq=False)
class Statement:
    """Binds one name: to an element, or to a tensor of terms with some of them written in."""

    name: str
    dtype: str
    value: float | None = None  # as recorded
    expression: str = ""  # empty for an input
    reads: list[Statement] = field(default_factory=list)
    op: Op | None = None
    origin: Origin | None = None
    terms: Array | None = None
    writes: dict[int, Statement] = field(default_factory=dict)  # by flat position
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
        whole = min(int(value), _LARGEST.get(dtype, int(value)))
        return str(bool(value) if dtype == "bool" else whole)
    digits = {"f64": 17, "f32": 9}.get(dtype, 5)
    short = f"{value:.{digits}g}"
    if not math.isfinite(value) or dtype == "f64":
        return repr(float(value))
    return short if re.search("[.e]", short) else short + ".0"


def expression_of(
    formula: Formula, operands: list[tuple[str, Statement]], at: int | None, dtype: str
) -> str:
    """Steps are taken in the dtypes that a kernel would use, and the last in the result's."""
    has_f64 = any(it.dtype == "f64" for _, it in operands)
    wide, widen = ("f64", ".double()") if has_f64 and formula.is_wide else ("f32", ".float()")
    names = []
    is_converted = not operands
    for (name, it), feed in zip(operands, formula.feeds):
        is_index = isinstance(formula, Call) and it.dtype not in FLOATS
        widens = formula.is_wide and it.dtype != wide and not is_index
        widens |= it.dtype in STORED_FLOATS
        names.append(name + (widen if widens else "") + feed.view)
        is_converted |= widens or (it.dtype != dtype and not is_index)
    text = formula.text.format(*names, at=at)
    if not is_converted:
        return text
    return f"{text}.to({dtype})" if text.isidentifier() else f"({text}).to({dtype})"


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

    def run(self, folder: Path, *options: str) -> Any:
        """The command's record of the case, which is saved in `folder`. It runs there, so that what
        it writes names no folder of this machine."""
        done = subprocess.run(
            [find_command(), "run", self.save(folder).name, "--backend=ref", "--json=-", *options],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if not 0 <= done.returncode < _BAD_INPUT:
            failure = Refused if done.returncode == _BAD_INPUT else RuntimeError
            raise failure(f"nanhound ended with status {done.returncode}: {done.stderr.strip()}")
        return json.loads(done.stdout)["cases"][0]

    def _add_statement(self, it: Statement, is_pinned: bool) -> None:
        op = it.maker()
        remarks = [it.origin.remark] if it.origin else [op.name] if op else []
        if op:
            remarks.append(str(op.place()))
        self.add(_comment(", at ".join(remarks)))
        self.add(f"{it.name} = {self._right_side(it, is_pinned)}", it)
        for position, element in it.writes.items():
            assert it.terms is not None
            place = list(coordinates(position, it.terms.shape)) or "[...]"
            self.add(f"{it.name}{place} = {element.name}", it)

    def _right_side(self, it: Statement, is_pinned: bool) -> str:
        if it.terms is not None:
            return self._terms(it, it.terms)
        if it.value is None or (it.expression and not is_pinned):
            return it.expression
        value = spell(it.value, it.dtype)
        if it.expression:
            return f"recorded({it.expression}, result={value})"
        return f"tensor({value}, {it.dtype})"

    def _terms(self, it: Statement, terms: Array) -> str:
        if terms.size == 0:
            return f"zeros({list(terms.shape)}, {it.dtype})"
        if terms.size <= _MOST_TYPED:
            return f"tensor({_nested(terms, it.dtype)}, {it.dtype})"
        # NumPy lacks the narrow floats, and a cast back from a wider type is exact.
        stored, width = ("F64", "<f8") if it.dtype not in RANGES else ("F32", "<f4")
        self._data[it.name] = safetensors.Tensor(stored, terms.shape, terms.astype(width).tobytes())
        loaded = f'load("{_DATA_FILE}", "{it.name}")'
        return loaded if it.dtype == stored.lower() else f"cast({loaded}, {it.dtype})"


def _nested(terms: Array, dtype: str) -> str:
    if terms.ndim == 0:
        return spell(float(terms), dtype)
    return f"[{', '.join(_nested(part, dtype) for part in terms)}]"


def _comment(text: str) -> str:
    """Names of files and modules are the user's, and must not end the comment."""
    return "# " + "".join(c if c.isprintable() else "?" for c in text)
