"""Chooses the terms of a long sum or row that an excerpt keeps, and those that it follows back.

This decides only what the command is shown. Where a NaN, an Inf or a zero came in, a few terms give
the same result as all of them. Where none did, all are kept.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .trace import Array, Feed, Formula, Gone, Spot, is_bad

_ZEROS_TRIED = 16


class Reading:
    """The values that a formula reads. Raises Gone."""

    def __init__(self, formula: Formula) -> None:
        self.feeds = list(formula.feeds)
        self.at = formula.at
        self.vectors: dict[int, Array] = {}  # by feed
        self.spots: dict[tuple[int, int], Spot] = {}  # single elements, by feed and position
        for k, feed in enumerate(self.feeds):
            if np.ndim(feed.indices):
                self.vectors[k] = feed.tensor.take(feed.indices)
                continue
            # An ordinary value that was overwritten can be computed again from its own operands.
            spot = Spot(feed.tensor, int(feed.indices))
            self.spots[k, 0] = spot._replace(value=spot.read())
            if self.spots[k, 0].value is None and feed.tensor.worst():
                raise Gone

    def crop(self, result: float | None, is_lost: Callable[[Feed, int], bool]) -> None:
        """Drops terms, and adds to `spots` those worth following."""
        if not self.vectors:
            return
        summed = [self.feeds[k] for k in self.vectors]
        kept, followed = _choose_terms(
            list(self.vectors.values()),
            self.at,
            result,
            any(is_bad(spot.value) for spot in self.spots.values()),
            lambda k, term: is_lost(summed[k], term),
        )
        self.at = None if self.at is None else int(np.searchsorted(kept, self.at))
        for (k, values), feed in zip(self.vectors.items(), summed):
            for term in followed:
                spot = Spot(feed.tensor, int(feed.indices[term]), float(values[term]))
                self.spots[k, int(np.searchsorted(kept, term))] = spot
            self.vectors[k] = values[kept]
            self.feeds[k] = replace(feed, indices=feed.indices[kept])

    def candidates(self) -> dict[tuple[int, int], Spot]:
        return {key: it for key, it in self.spots.items() if not self.feeds[key[0]].is_passed_over}


def _choose_terms(
    vectors: Sequence[Array],
    at: int | None,
    result: float | None,
    has_bad_addend: bool,
    is_lost: Callable[[int, int], bool],
) -> tuple[Array, set[int]]:
    """The positions to keep, in order, and those to follow."""
    everything = np.arange(len(vectors[0]))
    if len(everything) == 0:
        return everything, set()
    with np.errstate(all="ignore"):
        products = np.prod(vectors, axis=0)
    largest = int(np.argmax(np.where(np.isfinite(products), np.abs(products), -1)))
    own = [] if at is None else [at]
    # A row of one element would have no variance.
    company = [] if at is None else [largest if largest != at else (at + 1) % len(everything)]
    if is_bad(result):
        bad = _not_finite(vectors, products, at)
        if bad or has_bad_addend:
            return np.unique(bad + own + company or [largest]), set(bad + own)
    is_of_zeros = not products.any() if at is None else any(not v.any() for v in vectors)
    if result == 0 and is_of_zeros:
        chosen = own or [_telling_zero(vectors, is_lost)]
        return np.unique(chosen + company), set(chosen)
    return everything, {largest, *own}


def _not_finite(vectors: Sequence[Array], products: Array, at: int | None) -> list[int]:
    """One NaN if there is any, and otherwise one of each thing that an Inf can make of a term."""
    has_nan = np.isnan(vectors).any(axis=0)
    if has_nan.any():
        return [at if at is not None and has_nan[at] else int(has_nan.argmax())]
    classes = (np.isnan(products), products == math.inf, products == -math.inf)
    return [int(members.argmax()) for members in classes if members.any()]


def _telling_zero(vectors: Sequence[Array], is_lost: Callable[[int, int], bool]) -> int:
    """A term that would not be zero but for a lost value, or else the one that comes nearest."""
    sizes = np.abs(vectors)
    by_promise = np.lexsort((-sizes.max(axis=0), (sizes == 0).sum(axis=0)))[:_ZEROS_TRIED]
    for position in map(int, by_promise):
        if all(v[position] != 0 or is_lost(k, position) for k, v in enumerate(vectors)):
            return position
    return int(by_promise[0])
