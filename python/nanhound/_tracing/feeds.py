"""Which operand elements feed a result's element, for the forms of op that frameworks share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .trace import Array, Feed, Formula, Spot, Tensor

Shape = tuple[int, ...]

# Marks lie above any number that a padding op would be given, and are exact in f64.
_FIRST_MARK = 2**45


def literal(number: Any) -> str:
    return f"({number!r})" if number < 0 else repr(number)


def spelt(name: str, *arguments: Any, **named: Any) -> Formula:
    """A call of one of nanhound's ops. Each argument is a Feed, or a value that the case language
    writes as Python does. A named one that is None is left out."""
    feeds: list[Feed] = []

    def spell(argument: Any) -> str:
        if not isinstance(argument, Feed):
            return repr(argument)
        feeds.append(argument)
        return f"{{{len(feeds) - 1}}}"

    parts = [spell(it) for it in arguments]
    parts += [f"{key}={spell(it)}" for key, it in named.items() if it is not None]
    return Formula(f"{name}({', '.join(parts)})", feeds, is_wide=True)


def coordinates(index: int, shape: Shape) -> Shape:
    return tuple(int(at) for at in np.unravel_index(index, shape)) if shape else ()


def flat(place: Sequence[Any], shape: Shape) -> Array:
    """The indices of coordinates, which may be arrays. They broadcast, as from the right."""
    indices = np.int64(0)
    for at, size in zip(place[len(place) - len(shape) :], shape):
        indices = indices * size + (at if size != 1 else at * 0)
    return indices


def broadcast(tensor: Tensor, place: Shape) -> Feed:
    return Feed(tensor, flat((0,) * len(tensor.shape) + place, tensor.shape))


def elementwise(write: Callable[..., str], arguments: Sequence[Any], place: Shape) -> Formula:
    """`write` gets a placeholder for each tensor, and any other argument as it is."""
    feeds: list[Feed] = []
    parts = []
    for argument in arguments:
        if hasattr(argument, "take"):
            parts.append(f"{{{len(feeds)}}}")
            feeds.append(broadcast(argument, place))
        else:
            parts.append(literal(argument) if isinstance(argument, (int, float)) else argument)
    return Formula(write(*parts), feeds)


def mapped(name: str, arguments: Sequence[Any], place: Shape) -> Formula:
    """An elementwise op of nanhound's, with the arguments in its own order."""
    return spelt(name, *(broadcast(it, place) if hasattr(it, "take") else it for it in arguments))


def choice(condition: Tensor, if_true: Any, if_false: Any, place: Shape) -> Formula:
    """A `where`. Either branch may be a number."""
    formula = elementwise("where({}, {}, {})".format, [condition, if_true, if_false], place)
    holds = condition.take(np.atleast_1d(formula.feeds[0].indices))[0]
    if hasattr(if_false if holds else if_true, "take"):
        unchosen = -1 if holds else 1
        formula.feeds[unchosen] = replace(formula.feeds[unchosen], is_passed_over=True)
    return formula


def _axes(dims: Sequence[int], rank: int) -> list[int]:
    return sorted(dim % rank for dim in dims) if rank else []


def _spanning(tensor: Tensor, axes: list[int], others: Sequence[int]) -> Feed:
    sizes = [tensor.shape[axis] for axis in axes]
    terms = iter(np.indices(sizes).reshape(len(sizes), math.prod(sizes)))
    fixed = iter(others)
    place = [next(terms if axis in axes else fixed) for axis in range(len(tensor.shape))]
    return Feed(tensor, np.atleast_1d(flat(place, tensor.shape)))


def reduced(tensor: Tensor, dims: Sequence[int] | None, index: int) -> Feed:
    """The terms of a reduction's element. No `dims` means all."""
    rank = len(tensor.shape)
    axes = _axes(dims or range(rank), rank)
    rest = tuple(size for axis, size in enumerate(tensor.shape) if axis not in axes)
    return _spanning(tensor, axes, coordinates(index, rest))


def row(tensor: Tensor, dims: Sequence[int], index: int) -> tuple[Feed, int]:
    """The row that holds an element, and the element's position in it."""
    axes = _axes(dims, len(tensor.shape))
    place = coordinates(index, tensor.shape)
    feed = _spanning(tensor, axes, [at for axis, at in enumerate(place) if axis not in axes])
    return feed, int(flat([place[a] for a in axes], tuple(tensor.shape[a] for a in axes)))


def factors(
    a: Tensor, b: Tensor, place: Shape, transposed: tuple[bool, bool] = (False, False)
) -> list[Feed]:
    """The row and the column behind an element of a product of vectors, matrices or batches."""
    terms = np.arange(a.shape[-2 if transposed[0] else -1])
    rest = list(place)
    column = [terms, rest.pop()] if len(b.shape) > 1 else [terms]
    line = [rest.pop(), terms] if len(a.shape) > 1 else [terms]
    return [
        Feed(tensor, flat(rest + (last[::-1] if is_transposed else last), tensor.shape))
        for tensor, last, is_transposed in zip((a, b), (line, column), transposed)
    ]


class Marks:
    """Finds where an op that only moves elements took one from, by running it on their numbers."""

    def __init__(self) -> None:
        self._starts: list[tuple[int, Tensor]] = []
        self._next = _FIRST_MARK

    def of(self, tensor: Tensor) -> Array:
        start = self._next
        self._starts.append((start, tensor))
        self._next += math.prod(tensor.shape)
        return np.arange(start, self._next, dtype=np.float64).reshape(tensor.shape)

    def find(self, mark: float) -> Spot | None:
        """None for an element that the op filled in."""
        for start, tensor in self._starts:
            if start <= mark < start + math.prod(tensor.shape):
                return Spot(tensor, int(mark) - start)
        return None
