"""Judges a compiled candidate, once each of its modules has been found right without compiling.

That eager run shows what rounding does to the whole model, at a small part of what replicas of the
whole would cost. A compiled run that errs about as much is right. One that errs more proves
nothing, and so ever larger modules are compiled by themselves and judged, until one is wrong.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import torch

from .. import running
from ..compiled import compiled_like, is_wrapper, uncompiled
from . import elements
from .pairing import is_inside
from .results import Module
from .runs import Runs
from .spool import Spooled
from .traces import WHOLE, Trace

# Each parameter's gradient is judged with all the steps of its unit, so time grows as the square.
_MOST_GRADIENTS = 32


class _End(NamedTuple):
    name: str
    is_gradient: bool


def _ends(trace: Trace) -> dict[_End, Spooled | None]:
    of_arguments = {
        key.name: it
        for key, it in trace.gradients.items()
        if key.call == WHOLE and not key.is_result
    }
    gradients = (trace.parameters | of_arguments).items()
    ends: dict[_End, Spooled | None] = {
        _End(f"the gradient of {name}", True): it for name, it in gradients
    }
    return {_End(f"its {name}", False): it for name, it in trace.results().items()} | ends


def _errors(runs: Runs, trace: Trace, truth: Trace) -> dict[_End, float]:
    """Relative to each tensor's length. Integers count only if they differ, and then wholly."""
    errors, own = {}, _ends(trace)
    for end, spooled in _ends(truth).items():
        if spooled is None or end not in own:
            continue
        true, ours = runs.spool.get(spooled), own[end]
        got = runs.spool.get(ours) if ours else torch.zeros_like(true)
        if got.shape != true.shape or not (running.is_float(got) and running.is_float(true)):
            errors[end] = 0 if torch.equal(got.to(true.dtype), true) else math.inf
        else:
            error = elements.relative(elements.errors_of(got, true), true)
            errors[end] = math.inf if math.isnan(error) else error
    return errors


def _find_excess(runs: Runs, compiled: Trace, eager: Trace) -> str:
    """In words, or empty. A small tensor's error says little of its usual size, so it gets more
    room, and none is held to less than is usual among its kind. So does a gradient, whose error
    comes mostly of the few kinks that rounding has crossed."""
    dtype = torch.float32 if eager.has_halves() else torch.float64
    truth = runs.trace_ends_of_reference(
        eager.parameters, torch.promote_types(dtype, runs.dtype or dtype)
    )
    usual, ends = _errors(runs, eager, truth), _ends(eager)
    ours = dict.fromkeys(usual, math.inf) | _errors(runs, compiled, truth)
    for end, error in ours.items():
        spooled = ends.get(end)
        if spooled is None or end not in usual:
            continue
        alike = [it for other, it in usual.items() if other.is_gradient == end.is_gradient]
        middle = statistics.median_high(it for it in (0, *alike) if math.isfinite(it))
        unit = torch.finfo(spooled.like.dtype).eps / 4 if running.is_float(spooled.like) else 0
        room = (4 if end.is_gradient else 2) + 8 / math.sqrt(max(spooled.like.numel(), 1))
        if error > room * max(usual[end], middle, unit):
            return f"compiled, {end.name} errs by {error:.2g}, and otherwise by {usual[end]:.2g}"
    return ""


def _ever_larger(inside: list[str], eager: Trace) -> Iterator[list[str]]:
    """First the modules that call no other, then those that call only these, and so on."""
    heights = dict.fromkeys(inside, 0)
    for call, caller in reversed(eager.callers.items()):
        while caller and caller.module not in heights:
            caller = eager.callers[caller]
        if caller and call.module in heights:
            heights[caller.module] = max(heights[caller.module], heights[call.module] + 1)
    for height in sorted(set(heights.values())):
        low = [name for name, it in heights.items() if it <= height]
        yield [name for name in low if not any(is_inside(name, it) for it in low)]


def _wrong_among(runs: Runs, trace: Trace, units: list[str]) -> list[Module]:
    counts = (sum(is_inside(name, unit) for name in trace.parameters) for unit in units)
    if max(counts, default=0) > _MOST_GRADIENTS:
        trace.gradients.clear()
        trace.parameters.clear()
    return [it for it in runs.judged(trace).values() if it.failures]


def _narrow_down(runs: Runs, unit: str, modules: dict[str, Module], eager: Trace) -> list[Module]:
    wrapper = runs.pairing.candidates[unit]
    if not is_wrapper(wrapper):
        return []
    for units in _ever_larger([name for name in modules if is_inside(name, unit)], eager):
        parts = [runs.pairing.candidates[name] for name in units]
        with uncompiled(runs.candidate), compiled_like(wrapper, parts):
            trace = runs.trace_candidate(units)
        if wrong := _wrong_among(runs, trace, units):
            return wrong
    return []


def judge_compiled(runs: Runs, units: list[str], modules: dict[str, Module], eager: Trace) -> Trace:
    """Adds to what `modules` has, and returns the compiled run."""
    compiled = runs.trace_candidate(units)
    excess = _find_excess(runs, compiled, eager)
    if not excess:
        return compiled
    wrong = [it for unit in units for it in _narrow_down(runs, unit, modules, eager)]
    for it in wrong or _wrong_among(runs, compiled, units):
        it.failures[0].details.append("it is wrong only when it is compiled")
        modules[it.name].failures = it.failures
    if not any(it.failures for it in modules.values()):
        modules[""].unjudged = f"{excess}; no module could be shown to be wrong"
    return compiled
