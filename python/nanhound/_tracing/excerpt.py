"""Writes the part of a trace that lies behind one element, as statements of the case language.

A model's tensors are too large to analyse whole, so each statement is one element. Every NaN and
Inf that could matter is followed to its start. Zeros and ordinary numbers are followed a few ops
back, since a root is often finite, and the rest are typed in as they were recorded.
"""

from __future__ import annotations

import collections
import functools
import math
import re
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from .blocks import TooLarge
from .cropping import Reading
from .probing import Probe, are_alike
from .statements import RANGES, Refused, Statement, expression_of, spell
from .trace import (
    FLOATS,
    Array,
    Call,
    Element,
    Feed,
    Formula,
    Gone,
    Op,
    Origin,
    Spot,
    is_bad,
    is_nan,
)

_PATIENCE = 12  # renewed at each NaN or Inf, and spent on the finite values behind it
_COST_OF_ZERO, _COST_OF_NUMBER = 1, 3
_MOST_FINITE, _MOST_STATEMENTS = 400, 5000
_MOST_TERMS = 1 << 22


class _Request(NamedTuple):
    spot: Spot
    patience: int


# A chain may be thousands of ops long, so these generators stand in for recursion.
_Writing = Generator[_Request, Statement, Statement]


def excerpt(spot: Spot) -> Statement:
    """The statement for that element, which leads to all the others."""
    writer = _Writer()
    stack = [writer.element(_Request(spot, _PATIENCE))]
    answer: Statement | Gone | None = None
    while stack:
        try:
            top = stack[-1]
            if isinstance(answer, Gone):
                request = top.throw(answer)
            else:
                request = next(top) if answer is None else top.send(answer)
            stack.append(writer.element(request))
            answer = None
        except StopIteration as finished:
            stack.pop()
            answer = finished.value
        except Gone as gone:
            stack.pop()
            answer = gone
    assert isinstance(answer, Statement)
    return answer


def _age(spot: Spot) -> int:
    source = spot.tensor.source(spot.at, spot.value)
    return source.op.number if source.op else -1


class _Writer:
    def __init__(self) -> None:
        self._written: dict[tuple[int, int, int], Statement] = {}
        self._names: collections.Counter[str] = collections.Counter()
        self._finite = 0
        self._rerun_wide = functools.lru_cache(4)(lambda op, result: op.rerun_wide(result))

    def element(self, request: _Request) -> _Writing:
        spot = request.spot._replace(value=request.spot.read())
        source = spot.tensor.source(spot.at, spot.value)
        if isinstance(source, Origin):
            return self._input(spot, source)
        is_whole = source.op.results[source.result].is_suspect_zero
        if is_whole:
            source, spot = self._lost_zero(source), spot._replace(value=0.0)
        key = (source.op.number, source.result, source.at)
        if key in self._written:
            return self._written[key]
        patience = self._patience_for(spot.value, request.patience, is_whole)
        if patience < 0:
            return self._input(spot, _as_recorded(source.op, spot.value))
        self._written[key] = yield from self._computed(source, spot, patience)
        return self._written[key]

    def _patience_for(self, value: float | None, left: int, is_whole: bool) -> int:
        if left < 0 or len(self._written) >= _MOST_STATEMENTS:
            return -1
        if is_bad(value) or is_whole:
            return _PATIENCE
        self._finite += 1
        if self._finite > _MOST_FINITE:
            return -1
        return left - (_COST_OF_NUMBER if value else _COST_OF_ZERO)

    def _computed(self, element: Element, spot: Spot, patience: int) -> _Writing:
        try:
            formula = element.op.formula(element.result, element.at)
            if isinstance(formula, Origin):
                return self._input(spot, formula)
            if isinstance(formula, Spot):
                return (yield _Request(formula._replace(value=spot.value), patience))
            if isinstance(formula, Call):
                probe = Probe(formula, spot.tensor.dtype)
                if _accounts_for(probe, element, spot):
                    return (yield from self._by_call(element, formula, probe, spot, patience))
            elif formula and all(np.size(feed.indices) <= _MOST_TERMS for feed in formula.feeds):
                return (yield from self._by_formula(element.op, formula, spot, patience))
        except Gone:
            return (yield from self._opaque(element, spot, patience, is_gone=True))
        except (TooLarge, Refused):
            pass
        return (yield from self._opaque(element, spot, patience, is_gone=False))

    def _by_formula(self, op: Op, formula: Formula, spot: Spot, patience: int) -> _Writing:
        reading = Reading(formula)
        reading.crop(spot.value, self._is_lost)
        followed = _suspects(reading.candidates(), spot.value)
        is_of_nan = any(is_nan(reading.spots[key].value) for key in followed)
        elements: dict[int, dict[int, Statement]] = collections.defaultdict(dict)
        for (k, position), operand in reading.spots.items():
            if (k, position) in followed or operand.value is None:
                elements[k][position] = yield _Request(operand, patience)
            elif k in reading.vectors:
                continue
            elif is_of_nan and is_nan(operand.value):
                elements[k][position] = self._input(operand._replace(value=1.0), _STAND_IN)
            else:
                elements[k][position] = yield _Request(operand, -1)
        reads, names = [], []
        for k, feed in enumerate(reading.feeds):
            terms = reading.vectors.get(k)
            if terms is None or len(terms) == len(elements[k]) == 1:
                reads.append(elements[k][0])
                names.append(reads[-1].name + ("" if terms is None else "[None]"))
            else:
                reads.append(self._terms(feed, terms, elements[k], is_of_nan))
                names.append(reads[-1].name)
        dtype = spot.tensor.dtype
        text = expression_of(formula, list(zip(names, reads)), reading.at, dtype)
        return Statement(self._name(op.name), dtype, spot.value, text, reads, op)

    def _by_call(
        self, element: Element, call: Call, probe: Probe, spot: Spot, patience: int
    ) -> _Writing:
        writes: dict[int, dict[int, Statement]] = collections.defaultdict(dict)
        for k, position in sorted(probe.narrow(self._is_lost)):
            feed, value = call.feeds[k], float(probe.blocks[k].flat[position])
            operand = Spot(feed.tensor, int(feed.indices.flat[position]), value)
            writes[k][position] = yield _Request(operand, patience)
        op, dtype = element.op, spot.tensor.dtype
        reads = [
            self._terms(feed, terms, writes[k], is_of_nan=False)
            for k, (feed, terms) in enumerate(zip(call.feeds, probe.blocks))
        ]
        text = expression_of(call, [(it.name, it) for it in reads], None, dtype)
        departs = is_bad(spot.value) and not is_bad(probe.outcome.value)
        remark = self._wide_outcome(element, dtype) if departs else ""
        return Statement(self._name(op.name), dtype, spot.value, text, reads, op, remark=remark)

    def _opaque(self, element: Element, spot: Spot, patience: int, is_gone: bool) -> _Writing:
        op, dtype, value = element.op, spot.tensor.dtype, spot.value
        if value is None:
            raise Gone
        culprits = _culprits(element, spot)
        exact = None if culprits or is_gone else self._misfit(element, dtype, value)
        if not culprits and exact is None and (is_gone or not is_bad(value)):
            return self._input(spot, _as_recorded(op, value, is_gone))
        reads = []
        for culprit in culprits:
            reads.append((yield _Request(culprit, patience)))
        reads = reads or [self._input(Spot(spot.tensor, 0, 1.0), _ANY_OPERAND)]
        names = ", ".join(it.name for it in reads)
        text = f"opaque({names}, result={spell(value, dtype)}, dtype={dtype})"
        if exact is not None:
            text = f"cast(opaque({names}, result={exact:.8e}, dtype=f64), {dtype})"
        remark = "" if culprits or exact is not None else self._wide_outcome(element, dtype)
        return Statement(self._name(op.name), dtype, value, text, reads, op, remark=remark)

    def _wide_outcome(self, element: Element, dtype: str) -> str:
        """Tells an overflow inside an opaque op from operands that it has no answer for."""
        wide = self._rerun_wide(element.op, element.result)
        if wide is None or any(it.is_suspect_zero for it in element.op.operands):
            return ""
        if is_bad(wide[element.at]):
            return "its operands are finite, and it does the same in f64"
        return f"in f64 it gives {wide[element.at]:.5g}, so a step inside it is beyond {dtype}"

    def _misfit(self, element: Element, dtype: str, value: float) -> float | None:
        """An opaque op's result in f64, if the dtype's range is what spoilt it."""
        if dtype not in RANGES or (value != 0 and not math.isinf(value)):
            return None
        wide = self._rerun_wide(element.op, element.result)
        exact = math.nan if wide is None else float(wide[element.at])
        largest, smallest = RANGES[dtype]
        fails = 0 < abs(exact) <= smallest / 2 if value == 0 else largest < abs(exact) < math.inf
        return exact if fails else None

    def _lost_zero(self, element: Element) -> Element:
        """Where all are zero, any element can stand for another. Not all need have been lost."""
        wide = self._rerun_wide(element.op, element.result)
        if wide is None or not wide.any():
            return element
        return element._replace(at=int(np.nan_to_num(np.abs(wide)).argmax()))

    def _is_lost(self, feed: Feed, term: int) -> bool:
        if feed.tensor.is_suspect_zero:
            return True
        source = feed.tensor.source(int(feed.indices.flat[term]), 0.0)
        if isinstance(source, Origin):
            return False
        wide = self._rerun_wide(source.op, source.result)
        return wide is not None and bool(wide[source.at] != 0)

    def _terms(
        self, feed: Feed, terms: Array, writes: dict[int, Statement], is_of_nan: bool
    ) -> Statement:
        origin = Origin("no", "an empty selection")
        if terms.size:
            source = feed.tensor.source(int(feed.indices.flat[0]), float(terms.flat[0]))
            origin = source if isinstance(source, Origin) else _as_recorded(source.op, 1.0)
        if is_of_nan:
            terms[np.isnan(terms)] = 1
        terms.flat[list(writes)] = 0  # or the number typed in would be an event of its own
        name = self._name(origin.name + "_terms")
        return Statement(name, feed.tensor.dtype, origin=origin, terms=terms, writes=writes)

    def _input(self, spot: Spot, origin: Origin) -> Statement:
        if spot.value is None:
            raise Gone
        return Statement(self._name(origin.name), spot.tensor.dtype, spot.value, origin=origin)

    def _name(self, wish: str) -> str:
        """The number also keeps it from being a word of the language."""
        stem = re.sub(r"\W+", "_", wish, flags=re.ASCII).strip("_").lower()[-40:]
        stem = stem if stem[:1].isalpha() else "x" + stem
        self._names[stem] += 1
        return f"{stem}_{self._names[stem]}"


_STAND_IN = Origin("spare", "in place of a second NaN, since one is enough", is_stand_in=True)
_ANY_OPERAND = Origin(
    "operands", "in place of its operands, which are all finite", is_stand_in=True
)


def _as_recorded(op: Op, value: float | None, is_gone: bool = False) -> Origin:
    is_cut = is_bad(value) or (is_gone and value == 0)
    return Origin(op.name, f"a result of {op.name}", op, is_cut=is_cut)


def _accounts_for(probe: Probe, element: Element, spot: Spot) -> bool:
    """A kernel may also overflow on its way. But where it spreads a NaN further than nanhound's op
    does, or has another rule for a masked row, the call would mislead."""
    if spot.value is None or are_alike(probe.outcome.value, spot.value):
        return True
    return (is_bad(spot.value) or not is_bad(probe.outcome.value)) and not _culprits(element, spot)


def _suspects(spots: dict[tuple[int, int], Spot], result: float | None) -> set[tuple[int, int]]:
    """The operands to follow: those that are as the result is, or all where none is."""
    floats = {key: it for key, it in spots.items() if it.tensor.dtype in FLOATS}
    nans = [key for key, it in floats.items() if is_nan(it.value)]
    if nans and is_nan(result):
        return {min(nans, key=lambda key: _age(floats[key]))}
    alike = set()
    if result == 0:
        whole = [key for key, it in floats.items() if it.tensor.is_suspect_zero]
        alike = set(whole) or {key for key, it in floats.items() if it.value == 0}
        alike |= {key for key, it in floats.items() if alike and is_bad(it.value)}
    elif is_bad(result) and not is_nan(result):
        alike = {key for key, it in floats.items() if is_bad(it.value)}
    return alike or set(floats)


def _culprits(element: Element, spot: Spot) -> list[Spot]:
    """The bad operands of an opaque op, gravest first. An operand of the result's shape is taken to
    feed it element for element."""
    floats = [it for it in element.op.operands if it.dtype in FLOATS and 0 not in it.shape]
    if spot.value == 0:
        return [Spot(it, 0, 0.0) for it in floats if it.is_suspect_zero][:1]
    if not is_bad(spot.value):
        return []
    found = []
    for operand in floats:
        worst = operand.worst()
        if worst and operand.shape == element.op.results[element.result].shape:
            aligned = Spot(operand, element.at).read()
            worst = Spot(operand, element.at, aligned) if is_bad(aligned) else worst
        if worst:
            found.append(worst)
    found.sort(key=lambda it: (not is_nan(it.value), it.value == -math.inf, _age(it)))
    return found[: 1 if found and is_nan(found[0].value) else 2]
