"""Gathers, scatters and dynamic slices.

Each reads or writes windows of a tensor. It is written on the flattened tensor, with the row-major
place of each element of each window. As in XLA, a window that would pass an end is moved inside or
left out, so no index is out of range.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..values import spell_constant
from .calls import Call, Rule, Term, Texts, along, ints

_SCATTERS = {
    "scatter": "scatter({})",
    "scatter-add": "scatter_add({})",
    "scatter-sub": "scatter_add({}.neg())",
    "scatter-mul": "scatter_reduce({}, 'prod')",
    "scatter-max": "scatter_reduce({}, 'amax')",
    "scatter-min": "scatter_reduce({}, 'amin')",
}


class _Windows(NamedTuple):
    """The keys are dimensions of the tensor."""

    whole: list[int]  # the shape of the tensor
    shape: list[int]  # of all the windows together
    sizes: Sequence[int]  # of one window, in each dimension of the tensor
    starts: dict[int, str]  # each broadcasts to `shape`
    runs: dict[int, int]  # the dimension of `shape` along which that index counts up

    def _last_start(self, dim: int) -> int:
        return self.whole[dim] - self.sizes[dim]

    def places(self) -> str:
        """Of the windows when each is moved inside."""
        parts = [
            (dim, f"clamp({it}, 0, {self._last_start(dim)})") for dim, it in self.starts.items()
        ]
        for dim, run in self.runs.items():
            parts.append((dim, along(f"arange({self.shape[run]})", run, len(self.shape))))
        total = " + ".join(f"{it} * {math.prod(self.whole[dim + 1 :])}" for dim, it in parts)
        return f"({total or 'tensor(0)'}).expand({self.shape})"

    def is_inside(self) -> str:
        tests = (f"({it} >= 0) & ({it} <= {self._last_start(d)})" for d, it in self.starts.items())
        return " & ".join(tests) or "tensor(True)"


def _indexed(
    x: Term, indices: Term, shape: list[int], sizes: list[int], numbers: Sequence[Sequence[int]]
) -> _Windows:
    """`numbers` are the dimension numbers of a gather or a scatter, which have the same order."""
    inner, collapsed, indexed, batches, index_batches = map(ints, numbers)
    outer = [it for it in range(len(shape)) if it not in inner]
    spread = [size if it in outer else 1 for it, size in enumerate(shape)]
    starts = {dim: f"{indices}[..., {i}].long().reshape({spread})" for i, dim in enumerate(indexed)}
    runs = dict(zip((it for it in range(len(x.shape)) if it not in collapsed + batches), inner))
    sizes = sizes or [shape[runs[it]] if it in runs else 1 for it in range(len(x.shape))]
    runs.update((dim, outer[it]) for dim, it in zip(batches, index_batches))
    return _Windows(x.shape, shape, sizes, starts, runs)


def _read(x: Term, windows: _Windows) -> str:
    return f"gather({x}.flatten(), 0, {windows.places()}.flatten()).reshape({windows.shape})"


def _gather(call: Call) -> Texts:
    x, indices = call.terms
    numbers = call.params["dimension_numbers"]
    windows = _indexed(x, indices, call.shape, call.ints("slice_sizes"), numbers)
    if call.params["mode"].name != "FILL_OR_DROP":
        return _read(x, windows)
    fill = spell_constant(np.asarray(call.params["fill_value"], x.aval.dtype).item())
    return f"where({windows.is_inside()}, {_read(x, windows)}, {fill})"


def _scatter(text: str, call: Call) -> Texts:
    """A window that is left out goes to a spare element after the last."""
    x, indices, updates = call.terms
    if text == _SCATTERS["scatter"] and call.params["update_jaxpr"] is not None:
        jaxpr = call.params["update_jaxpr"]
        if jaxpr.eqns or jaxpr.outvars != jaxpr.invars[1:]:
            return ""  # .at[].apply() has a function of the user's here
    windows = _indexed(x, indices, updates.shape, [], call.params["dimension_numbers"])
    places = windows.places()
    if call.params["mode"].name != "CLIP":
        places = f"where({windows.is_inside()}, {places}, {math.prod(x.shape)})"
    written = text.format(f"pad({x}.flatten(), [0, 1]), 0, {places}.flatten(), {updates}.flatten()")
    return f"{written}[:-1].reshape({x.shape})"


def _one_window(x: Term, starts: Sequence[Term], shape: list[int]) -> _Windows:
    texts = {dim: f"{it}.long()" for dim, it in enumerate(starts)}
    return _Windows(x.shape, shape, shape, texts, {it: it for it in texts})


def _dynamic_slice(call: Call) -> Texts:
    x, *starts = call.terms
    return _read(x, _one_window(x, starts, call.shape))


def _dynamic_update_slice(call: Call) -> Texts:
    x, update, *starts = call.terms
    places = _one_window(x, starts, update.shape).places()
    return f"scatter({x}.flatten(), 0, {places}.flatten(), {update}.flatten()).reshape({x.shape})"


RULES: dict[str, Rule] = {
    "gather": _gather,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    **{name: functools.partial(_scatter, it) for name, it in _SCATTERS.items()},
}
