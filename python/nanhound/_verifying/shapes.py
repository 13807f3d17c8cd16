"""The shapes and values that `operands` and `sizes` allow."""

from __future__ import annotations

import ast
import bisect
import math
import re
from random import Random
from typing import Any, NamedTuple

import torch

from .arguments import Arguments

Sizes = dict[str, int]

_OPERAND = re.compile(r"\s*(\w+)\s*(?:\[([\w\s,]*)\])?\s*(?::\s*\w+\s*)?(?:,|$)")
_ARITHMETIC = (
    *(ast.Compare, ast.cmpop, ast.Name, ast.Load, ast.Constant, ast.BinOp, ast.UnaryOp, ast.USub),
    *(ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.BitAnd, ast.BoolOp, ast.boolop),
)
_LONGEST_AXIS = 4100  # or twice the one that is given


class Limits(NamedTuple):
    """Both ends are included."""

    low: float = -math.inf
    high: float = math.inf


def _names_in(node: ast.AST) -> set[str]:
    return {it.id for it in ast.walk(node) if isinstance(it, ast.Name)}


def _compiled(node: ast.expr) -> Any:
    return compile(ast.Expression(node), "sizes", "eval")


def _value(code: Any, sizes: Sizes) -> Any:
    try:
        return eval(code, {"__builtins__": {}}, sizes)
    except ZeroDivisionError:
        return False


def _conditions(sizes: str) -> list[ast.expr]:
    try:
        conditions = ast.parse(f"[{sizes}]", mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"sizes={sizes!r} cannot be read: {error.msg}") from None
    for it in getattr(conditions, "elts", [conditions]):
        is_arithmetic = all(isinstance(node, _ARITHMETIC) for node in ast.walk(it))
        if not (is_arithmetic and isinstance(it, (ast.Compare, ast.BoolOp))):
            raise ValueError(
                f"sizes has {ast.unparse(it)!r}, and takes comparisons such as n % 8 == 0"
            )
    return list(getattr(conditions, "elts", []))


class Shapes:
    def __init__(self, operands: str, sizes: str, arguments: Arguments) -> None:
        self.axes: dict[str, list[str]] = {}  # by argument; a fixed size is its digits
        self.given: Sizes = {}
        self._arguments: dict[str, str] = {}  # by their names in `operands`
        self._conditions: list[Any] = []
        self._limits: list[tuple[str, ast.cmpop, Any]] = []  # argument < limit, and the like
        self._choices: dict[str, list[int]] = {}
        self._declare(operands, arguments)
        on_axes = [it for it in _conditions(sizes) if not self._take_limits(it)]
        self._conditions = [_compiled(it) for it in on_axes]
        for axis, given in self.given.items():
            own = [_compiled(it) for it in on_axes if _names_in(it) == {axis}]
            first = 0 if re.search(rf"\b{axis}\s*>=\s*0\b|\b0\s*<=\s*{axis}\b", sizes) else 1
            candidates = range(first, max(_LONGEST_AXIS, 2 * given))
            self._choices[axis] = [
                n for n in candidates if all(_value(it, {axis: n}) for it in own)
            ]
            if not self._choices[axis]:
                raise ValueError(f"sizes={sizes!r} allows no {axis} below {candidates.stop}")

    def _declare(self, operands: str, arguments: Arguments) -> None:
        """An operand is the argument of its name, or else the next that is a tensor or a number."""
        if _OPERAND.sub("", operands).strip():
            raise ValueError(f"operands={operands!r} is not of the form 'x[m, n], w[n], eps'")
        declared = [(it[1], it[2]) for it in _OPERAND.finditer(operands)]
        names = [name for name, _ in declared]
        spare = [name for name in [*arguments.tensors(), *arguments.by_name] if name not in names]
        for name, axes in declared:
            found = arguments.by_name | arguments.tensors()
            fitting = (it for it in spare if torch.is_tensor(found[it]) == (axes is not None))
            argument = name if name in found else next(fitting, None)
            if argument is None or torch.is_tensor(found[argument]) != (axes is not None):
                kind = "number" if axes is None else "tensor"
                raise ValueError(f"operands has {name}, and no argument is such a {kind}")
            spare = [it for it in spare if it != argument]
            self._arguments[name] = argument
            if axes is not None:
                self._declare_axes(name, re.findall(r"\w+", axes), found[argument].shape)

    def _declare_axes(self, name: str, axes: list[str], shape: Any) -> None:
        sizes = [
            int(it) if it.isdigit() else self.given.setdefault(it, n) for it, n in zip(axes, shape)
        ]
        if len(axes) != len(shape) or sizes != list(shape):
            raise ValueError(
                f"{name}[{', '.join(axes)}] does not fit its argument, of shape {list(shape)}"
            )
        self.axes[self._arguments[name]] = axes

    def _take_limits(self, condition: ast.expr) -> bool:
        if unknown := _names_in(condition) - self.given.keys() - self._arguments.keys():
            raise ValueError(f"sizes has {min(unknown)}, which operands does not")
        operands = _names_in(condition) - self.given.keys()
        if not operands:
            return False
        flipped = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
        parts = (
            [condition.left, *condition.comparators] if isinstance(condition, ast.Compare) else []
        )
        for left, op, right in zip(parts, getattr(condition, "ops", []), parts[1:]):
            if type(op) in flipped and _names_in(right) & operands:
                left, op, right = right, flipped[type(op)](), left
            if (
                type(op) not in flipped
                or getattr(left, "id", "") not in operands
                or _names_in(right) & operands
            ):
                parts = []
                break
            self._limits.append((self._arguments[ast.unparse(left)], op, _compiled(right)))
        if not parts:
            raise ValueError(f"sizes has {ast.unparse(condition)!r}; limit values as in 0 <= t < n")
        return True

    def shape_of(self, name: str, sizes: Sizes) -> list[int]:
        return [int(it) if it.isdigit() else sizes[it] for it in self.axes[name]]

    def limits_of(self, name: str, sizes: Sizes, dtype: Any) -> Limits | None:
        """The nearest values of that dtype."""
        limits = None
        for argument, op, code in self._limits:
            if argument == name:
                is_low = isinstance(op, (ast.Gt, ast.GtE))
                end = _inside(
                    _value(code, sizes),
                    1 if is_low else -1,
                    isinstance(op, (ast.Lt, ast.Gt)),
                    dtype,
                )
                limits = (limits or Limits())._replace(**{"low" if is_low else "high": end})
        return limits

    def numbers(self) -> list[str]:
        return [it for it in self._arguments.values() if it not in self.axes]

    def allows(self, sizes: Sizes) -> bool:
        return all(_value(it, sizes) for it in self._conditions)

    def elements(self, sizes: Sizes) -> int:
        return sum(math.prod(self.shape_of(name, sizes)) for name in self.axes)

    def smaller(self, axis: str, size: int) -> list[int]:
        """Some sizes below that one, the least first."""
        choices = self._choices[axis]
        end = bisect.bisect_left(choices, size)
        return sorted({choices[i] for i in (0, 1, end // 4, end // 2, end - 1) if 0 <= i < end})

    def draw(self, random: Random, most_elements: float, kept: set[str]) -> Sizes:
        """Sizes lie near powers of two, where blocks end, or anywhere. If no sizes within the count
        are found, they are the smallest that were."""
        best = self.given
        for _ in range(200):
            sizes = {
                it: self.given[it] if it in kept else self._draw_one(random, it, most_elements)
                for it in self.given
            }
            if self.allows(sizes):
                if self.elements(sizes) <= most_elements:
                    return sizes
                best = min(best, sizes, key=self.elements)
        return best

    def _draw_one(self, random: Random, axis: str, most: float) -> int:
        choices = self._choices[axis]
        bits = random.uniform(0, math.log2(max(min(choices[-1], most), 1)))
        near_power = 2 ** round(bits) + random.choice((-1, 0, 1))
        wanted = random.choice((near_power, near_power, 2**bits, 2**bits, self.given[axis]))
        return choices[min(bisect.bisect_left(choices, int(wanted)), len(choices) - 1)]


def _inside(end: float, inward: int, is_open: bool, dtype: Any) -> float:
    if not dtype.is_floating_point:
        whole = inward * math.ceil(inward * end)
        return whole + inward * (is_open and whole == end)
    near = torch.tensor(end, dtype=torch.float64).to(dtype if dtype.itemsize > 1 else torch.float32)
    if inward * (near.item() - end) < 0 or (is_open and near.item() == end):
        near = near.nextafter(near.new_tensor(inward * math.inf))
    return float(near.item())
