"""Sizes and number operands that carry their spelling in the case language.

They are no subclasses of int or float, so Python cannot read their values unseen. Whatever needs a
plain value is answered only if the declaration makes that answer the same in every call.
"""

from __future__ import annotations

import math
import operator
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from ...._frames import LineFinder, spell_line
from ...values import Line

NARROW = "narrow its sizes=, or use nanhound.verify(fuzz=), which records each call anew"
VERIFY = "use nanhound.verify(fuzz=), which records each call anew"

_LINES = LineFinder(os.path.dirname(torch.__file__))
_OF_MATH = ("sqrt", "exp", "log", "log2", "log10", "pow", "floor", "ceil")

ARITHMETIC = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "lshift": "<<",
    "rshift": ">>",
    "and": "&",
    "or": "|",
    "xor": "^",
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class NotGeneral(BaseException):
    """No one formula says what the reference does. An `except Exception` there must not hide it."""


def refusal(what: str, advice: str, line: Line) -> NotGeneral:
    place = f" at {spell_line(line)}" if line else ""
    return NotGeneral(f"the reference {what}{place}; {advice}")


def line_of(error: BaseException) -> Line:
    """The last one outside PyTorch and nanhound."""
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        line = _LINES.lines(frame).innermost
        if line and line[0] == frame.f_code.co_filename:
            return line[0], number
    return None


def line_here() -> Line:
    return _LINES.lines(sys._getframe(1)).innermost


class Range(NamedTuple):
    """All the values that a symbol may have. Both ends are included."""

    low: float = -math.inf
    high: float = math.inf
    multiple: int = 1  # of an integer


class Symbol:
    def __init__(self, value: Any, text: str, known: Range) -> None:
        self.value, self.text, self.known = value, text, known

    def __repr__(self) -> str:
        return self.text

    def __format__(self, specification: str) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(_compare("ne", self, 0))

    def __neg__(self) -> Any:
        return symbol(-self.value, f"(-{self.text})")

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return symbol(abs(self.value), f"abs({self.text})")

    def sqrt(self) -> Any:
        """np.sqrt calls it."""
        return symbol(math.sqrt(self.value), f"math.sqrt({self.text})")

    def _plain(self, *_: object) -> Any:
        what = f"needs {self.text} as a plain number, as range(), int() and float() do,"
        advice = f"use operators and math.sqrt() on it, give it one value in sizes=, or {VERIFY}"
        raise refusal(what, advice, line_here())

    __index__ = __int__ = __float__ = __hash__ = __round__ = _plain
    __trunc__ = __floor__ = __ceil__ = bit_length = _plain


# PyTorch's functions take instances of these two bases wherever they take a number, and hand them
# to a mode untouched.
class _Integer(Symbol, torch.SymInt):  # type: ignore[misc]
    pass


class _Real(Symbol, torch.SymFloat):  # type: ignore[misc]
    pass


def symbol(value: Any, text: str, known: Range = Range()) -> Any:  # noqa: B008
    """A plain number, if it can have only one value."""
    if known.low == known.high:
        return type(value)(known.low)
    return (_Integer if isinstance(value, int) else _Real)(value, text, known)


def value_of(it: Any) -> Any:
    return it.value if isinstance(it, Symbol) else it


def spell_number(number: Any) -> str:
    """It may stand on either side of any operator."""
    if isinstance(number, Symbol):
        return number.text
    if isinstance(number, complex):
        return f"complex({number.real!r}, {number.imag!r})"
    text = repr(float(number) if isinstance(number, float) else number)
    return f"({text})" if text.startswith("-") else text


def _calculate(name: str, a: Any, b: Any) -> Any:
    if not all(isinstance(it, (Symbol, int, float)) for it in (a, b)):
        return NotImplemented
    value = getattr(operator, f"__{name}__")(value_of(a), value_of(b))
    if name == "mod" and isinstance(a, _Integer) and type(b) is int and a.known.multiple % b == 0:
        return 0
    return symbol(value, f"({spell_number(a)} {ARITHMETIC[name]} {spell_number(b)})")


def _compare(name: str, a: Symbol, b: Any) -> Any:
    if not isinstance(b, (Symbol, int, float)):
        return NotImplemented
    holds = getattr(operator, name)
    ours, theirs = a.known, b.known if isinstance(b, Symbol) else Range(b, b)
    if name in ("eq", "ne"):
        is_settled = ours.high < theirs.low or theirs.high < ours.low
    else:
        is_settled = holds(ours.low, theirs.high) == holds(ours.high, theirs.low)
    is_same_size = isinstance(a, _Integer) and a.text == spell_number(b)
    if not (is_settled or is_same_size):
        what = f"branches on {a.text} {COMPARISONS[name]} {spell_number(b)}"
        raise refusal(what, NARROW, line_here())
    return holds(a.value, value_of(b))


def _define_operators() -> None:
    for name in ARITHMETIC:
        setattr(Symbol, f"__{name}__", lambda a, b, name=name: _calculate(name, a, b))
        setattr(Symbol, f"__r{name}__", lambda a, b, name=name: _calculate(name, b, a))
    for name in COMPARISONS:
        setattr(Symbol, f"__{name}__", lambda a, b, name=name: _compare(name, a, b))


_define_operators()


def _taking_symbols(function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*args: Any) -> Any:
        value = function(*map(value_of, args))
        if not any(isinstance(it, Symbol) for it in args):
            return value
        return symbol(value, f"math.{function.__name__}({', '.join(map(spell_number, args))})")

    return wrapper


@contextmanager
def symbolic_math(reference: Callable[..., Any]) -> Iterator[None]:
    """The functions of `math` take symbols meanwhile, also where the reference's file has imported
    them by name."""
    functions = [getattr(math, it) for it in _OF_MATH]
    scopes = vars(math), getattr(getattr(reference, "forward", reference), "__globals__", {})
    places = [
        (scope, name, value)
        for scope in scopes
        for name, value in scope.items()
        if any(value is it for it in functions)
    ]
    try:
        for scope, name, function in places:
            scope[name] = _taking_symbols(function)
        yield
    finally:
        for scope, name, function in places:
            scope[name] = function
