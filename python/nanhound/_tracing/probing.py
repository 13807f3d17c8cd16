"""Runs one call alone, to ask the command which elements of its blocks explain its result.

As cropping does for a sum, this leaves in only those NaNs and Infs that the result needs.
"""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .feeds import flat
from .statements import Case, Statement, expression_of
from .trace import FLOATS, Array, Call, Feed, is_bad, is_nan

Key = tuple[int, int]  # a feed, and a flat position in its block

_MOST_NEEDED = 4
_ZEROS_TRIED = 16
_CONSPICUOUS = 2.0**40


class Outcome(NamedTuple):
    value: float
    leads: set[Key]  # on its chain


def are_alike(a: float, b: float) -> bool:
    """Both are NaN, or the same Inf, or zero, or else ordinary numbers."""
    if math.isfinite(a) and math.isfinite(b):
        return (a == 0) == (b == 0)
    return a == b or (math.isnan(a) and math.isnan(b))


def _widened(dtype: str) -> str:
    return "f32" if dtype in FLOATS and dtype != "f64" else dtype


class Probe:
    """Raises Gone; and Refused, if nanhound's op does not take such a call."""

    def __init__(self, call: Call, dtype: str) -> None:
        self._call, self._dtype = call, dtype
        self.blocks = [
            it.tensor.take(it.indices.ravel()).reshape(it.indices.shape) for it in call.feeds
        ]
        self.outcome = self._run(self.blocks)

    def narrow(self, is_lost: Callable[[Feed, int], bool]) -> set[Key]:
        """Puts ones for the bad elements that the outcome can do without, and returns the elements
        worth following."""
        value, leads = self.outcome
        nans = [it for it in leads if is_nan(self._value(it))]
        if is_nan(value) and nans:
            self.blocks = self._with_only(nans[:1])
            return set(nans[:1])
        needed = [it for it in leads if is_bad(self._value(it))]
        others = [
            (k, int(position))
            for k, values in enumerate(self.blocks)
            for position in np.flatnonzero(np.isinf(values))
        ]
        while is_bad(value) and others and not self._suffice(needed):
            if len(needed) >= _MOST_NEEDED:  # as for a row that is wholly masked
                self.blocks = self._with_only(needed + others)
                return set(needed)
            last = self._last_needed(needed, others)
            needed.append(others[last])
            del others[last:]
        # An Inf may also make a finite result, as a mask does.
        self.blocks = self._with_only(needed if is_bad(value) else others)
        if value == 0:
            return self._lost_zeros(is_lost) or leads
        return leads | set(needed) | (set() if needed else self._largest())

    def _lost_zeros(self, is_lost: Callable[[Feed, int], bool]) -> set[Key]:
        """Of each block, a lost value that would count: the chain finds it once it is large."""
        lost = {}
        for k, (feed, values) in enumerate(zip(self._call.feeds, self.blocks)):
            zeros = np.flatnonzero(values == 0) if feed.tensor.dtype in FLOATS else []
            if not feed.tensor.is_suspect_zero:
                zeros = [it for it in zeros[:_ZEROS_TRIED] if is_lost(feed, int(it))]
            if len(zeros):
                lost[k] = zeros
        found = set()
        for sought in lost:
            blocks = [values.copy() for values in self.blocks]
            for k, zeros in lost.items():
                blocks[k].flat[zeros] = _CONSPICUOUS if k == sought else 1
            found |= {it for it in self._run(blocks).leads if it[0] == sought}
        return found

    def _value(self, key: Key) -> float:
        return float(self.blocks[key[0]].flat[key[1]])

    def _largest(self) -> set[Key]:
        """Of each block, since memory that was never set shows as a wild number."""
        return {
            (k, int(np.where(np.isfinite(values), np.abs(values), -1).argmax()))
            for k, values in enumerate(self.blocks)
            if values.size and self._call.feeds[k].tensor.dtype in FLOATS and values.any()
        }

    def _with_only(self, kept: Sequence[Key]) -> list[Array]:
        blocks = [np.where(np.isfinite(values), values, 1.0) for values in self.blocks]
        for k, values in enumerate(blocks):
            positions = [position for feed, position in kept if feed == k]
            values.flat[positions] = self.blocks[k].flat[positions]
        return blocks

    def _suffice(self, kept: Sequence[Key]) -> bool:
        return are_alike(self._run(self._with_only(kept)).value, self.outcome.value)

    def _last_needed(self, needed: list[Key], others: list[Key]) -> int:
        """The end of the shortest run of `others` that suffices with `needed`, by bisection."""
        low, high = 0, len(others) - 1
        while low < high:
            middle = (low + high) // 2
            if self._suffice(needed + others[: middle + 1]):
                high = middle
            else:
                low = middle + 1
        return low

    def _run(self, blocks: list[Array]) -> Outcome:
        operands = [
            Statement(f"block_{k}", _widened(feed.tensor.dtype), terms=values)
            for k, (feed, values) in enumerate(zip(self._call.feeds, blocks))
        ]
        text = expression_of(self._call, [(it.name, it) for it in operands], None, self._dtype)
        case = Case(Statement("probed", self._dtype, expression=text, reads=operands), ())
        with tempfile.TemporaryDirectory(prefix="nanhound-") as folder:
            (answer,) = case.run(Path(folder), "--why=probed")["runs"][0]["why"]
        feeds = {it.name: k for k, it in enumerate(operands) if it.dtype in FLOATS}
        leads = set()
        for link in answer["chain"]:
            k = feeds.get(link["name"])
            if k is not None and tuple(link["shape"]) == blocks[k].shape:
                leads.add((k, int(flat(link["index"], blocks[k].shape))))
        return Outcome(float(answer["value"]), leads)
