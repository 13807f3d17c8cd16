"""The operands, dtypes and sizes of a declaration, and a few calls that it allows.

lib/backends/declared/parse.c has the grammar, and explains any mistake in these texts.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ...._worker.framework import SPELLINGS

_OPERAND = re.compile(r"(\w+)(?:\[([\w,]*)\](?::(\w+))?)?")
_SIZE_LIMIT = re.compile(r"(\w+)(>=|<=|%)(\w+)(?:==0)?")
_SIZE_WITH_OFFSET = re.compile(r"([A-Za-z_]\w*)([-+]\w+)?")
# The case language's spellings that PyTorch lacks, or has for another dtype.
_SPELLINGS = SPELLINGS | {
    "float": "float64",
    "int": "int64",
    "single": "float32",
    "bool_": "bool",
    "csingle": "complex64",
    "complex": "complex128",
}


class Malformed(Exception):
    """The texts do not follow the grammar."""


@dataclass
class Axis:
    least: int = 1
    most: int = 2**31 - 1
    multiple: int = 1

    def size(self, steps: int) -> int:
        """So many allowed sizes above the least, or else the largest."""
        first, last = -(-self.least // self.multiple), self.most // self.multiple
        return min(first + steps, last) * self.multiple


class Bound(NamedTuple):
    offset: float
    is_strict: bool = False
    axis: str = ""  # whose size is added


@dataclass
class Operand:
    name: str
    axes: list[str] | None  # each a name or digits; None for a number
    dtype: Any = None  # None if it has the call's
    low: Bound = Bound(-math.inf)
    high: Bound = Bound(math.inf)


class Signature:
    def __init__(self, operands: str, dtypes: str, sizes: str) -> None:
        self.axes: dict[str, Axis] = {}
        self.operands: dict[str, Operand] = {}
        try:
            for text in _items(operands):
                self._read_operand(text)
            self.dtypes = list(dict.fromkeys(map(_dtype_named, _items(dtypes))))
            for text in _items(sizes) if sizes else ():
                self._read_limit(text)
        except (ValueError, KeyError) as error:
            raise Malformed from error
        if any(not it.multiple or it.size(0) < it.least for it in self.axes.values()):
            raise Malformed

    def _read_operand(self, text: str) -> None:
        found = _OPERAND.fullmatch(text)
        if not found or found[1] in self.operands:
            raise Malformed
        name, axes, dtype = found.groups()
        names = None if axes is None else _items(axes) if axes else []
        for axis in names or ():
            if axis.isidentifier():
                self.axes.setdefault(axis, Axis())
        names = names and [it if it in self.axes else str(int(it, 0)) for it in names]
        self.operands[name] = Operand(name, names, dtype and _dtype_named(dtype))

    def _read_limit(self, text: str) -> None:
        found = _SIZE_LIMIT.fullmatch(text)
        if found and found[1] in self.axes and found[3] not in self.operands:
            field = {">=": "least", "<=": "most", "%": "multiple"}[found[2]]
            setattr(self.axes[found[1]], field, int(found[3], 0))
            return
        parts = re.split(r"([<>]=?)", text)
        if len(parts) not in (3, 5):
            raise Malformed
        for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2]):
            lesser, greater = (left, right) if "<" in sign else (right, left)
            if lesser in self.operands and lesser not in self.axes:
                self.operands[lesser].high = self._bound(greater, "=" not in sign)
            else:
                self.operands[greater].low = self._bound(lesser, "=" not in sign)

    def _bound(self, text: str, is_strict: bool) -> Bound:
        if (found := _SIZE_WITH_OFFSET.fullmatch(text)) and found[1] in self.axes:
            return Bound(int(found[2] or "0", 0), is_strict, found[1])
        return Bound(float.fromhex(text) if "0x" in text.lower() else float(text), is_strict)

    def sample_sizes(self) -> list[dict[str, int]]:
        """Two sets of sizes that differ from axis to axis, and then the least ones, at which
        broadcasting and squeeze() change their meaning. An axis that may be empty is also 1."""
        usual, other = (
            {name: it.size(start + i) for i, (name, it) in enumerate(self.axes.items())}
            for start in (1, 2)
        )
        least = {name: it.size(0) for name, it in self.axes.items()}
        ones = {name: it.size(0) or it.size(1) for name, it in self.axes.items()}
        edges = [usual | {name: sizes[name]} for sizes in (ones, least) for name in self.axes]
        samples = [usual, other, *edges, ones]
        return list({tuple(it.values()): it for it in samples}.values())

    def draw(self, sizes: dict[str, int], dtype: Any, device: str, generator: Any) -> list[Any]:
        """Operands of moderate size, within their limits."""
        return [_draw(it, sizes, dtype, device, generator) for it in self.operands.values()]


def _items(text: str) -> list[str]:
    return re.split(r",(?![^\[]*\])", "".join(text.split()))


def _dtype_named(name: str) -> Any:
    """PyTorch has fp4 only in pairs, whose shapes are not the declared ones."""
    if name == "e2m1" or name.startswith("float4"):
        raise NotImplementedError(f"a reference cannot take {name}; write the formula as text")
    dtype = getattr(torch, _SPELLINGS.get(name, name), None)
    if not isinstance(dtype, torch.dtype):
        raise Malformed
    return dtype


def _draw(operand: Operand, sizes: dict[str, int], dtype: Any, device: str, generator: Any) -> Any:
    dtype = torch.float64 if operand.axes is None else operand.dtype or dtype
    shape = [sizes[it] if it in sizes else int(it) for it in operand.axes or ()]
    is_whole = not (dtype.is_floating_point or dtype.is_complex)
    low, high = (it.offset + sizes.get(it.axis, 0) for it in (operand.low, operand.high))
    if low == -math.inf:
        # Integers without limits may be indices, and only 0 is sure to be a valid one.
        low = min(0 if is_whole or operand.axes is None else -2, high - 1)
    if high == math.inf:
        high = max(low, 0) + (1 if dtype == torch.bool else 0 if is_whole else 2)
        high += is_whole and operand.low.is_strict
    shares = torch.rand(shape, generator=generator, dtype=torch.float64, device="cpu")
    if is_whole:
        low = math.floor(low) + 1 if operand.low.is_strict else math.ceil(low)
        high = math.ceil(high) - 1 if operand.high.is_strict else math.floor(high)
        values = (low + shares * (high - low + 1)).floor()
    else:
        start = min(max(low, -2), max(high - 4, low))
        values = start + (0.1 + 0.8 * shares) * (min(high, start + 4) - start)
    return values.item() if operand.axes is None else values.to(dtype).to(device)
