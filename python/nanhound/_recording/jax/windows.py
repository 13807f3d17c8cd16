"""Padding, and the primitives that reduce a sliding window."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import jax.numpy as jnp

from .calls import DTYPE, Call, Rule, Term, Texts, ints, is_inexact, listed

# For each primitive that may join the elements of a window: the op that joins the last dimension,
# and the one that joins two tensors.
_JOINS = {
    "add": (f"sum(-1, dtype={DTYPE})", "add"),
    "max": ("amax(-1)", "maximum"),
    "min": ("amin(-1)", "minimum"),
}


def padded(text: str, shape: list[int], config: Sequence[Sequence[int]], fill: object = 0) -> str:
    """`config` has what goes before, after and between the elements of each dimension. A negative
    end removes elements."""
    shape = list(shape)
    for dim, (_, _, gap) in enumerate(config):
        if gap and shape[dim] > 1:
            after = [0, 0] * (len(shape) - dim - 1) + [0, gap]
            text = f"pad({text}.unsqueeze({dim + 1}), {after}, value={fill})"
            shape[dim] += (shape[dim] - 1) * gap
            text += f".flatten({dim}, {dim + 1}).narrow({dim}, 0, {shape[dim]})"
    ends = [it for low, high, _ in reversed(config) for it in (low, high)]
    if max(ends, default=0) > 0:
        text = f"pad({text}, {[max(it, 0) for it in ends]}, value={fill})"
    if min(ends, default=0) < 0:
        text += listed(f"{max(-low, 0)}:{high if high < 0 else ''}" for low, high, _ in config)
    return text


def _pad(call: Call) -> Texts:
    """The fill is a tensor here, and the case language pads with a number."""
    x, fill = call.terms
    config = [ints(it) for it in call.params["padding_config"]]
    is_inside = padded(f"ones({x.shape}, bool)", x.shape, config)
    return f"where({is_inside}, {padded(str(x), x.shape, config)}, {fill})"


def _identity(join: str, term: Term) -> object:
    dtype = term.aval.dtype
    if join == "add":
        return 0
    if is_inexact(dtype):
        return -math.inf if join == "max" else math.inf
    if dtype.name == "bool":
        return join == "min"
    return int(getattr(jnp.iinfo(dtype), "min" if join == "max" else "max"))


def _windows(text: str, shape: list[int], call: Call, fill: object) -> str:
    """It has one more dimension, along which lie the elements of each window."""
    rank = len(shape)
    gaps, dilations = (
        ints(call.params.get(it, [1] * rank)) for it in ("base_dilation", "window_dilation")
    )
    config = [(*ints(ends), gap - 1) for ends, gap in zip(call.params["padding"], gaps)]
    text = padded(text, shape, config, fill) + "[..., None]"
    sizes = zip(call.ints("window_dimensions"), call.ints("window_strides"), dilations)
    for dim, (size, stride, dilation) in enumerate(sizes):
        if size > 1 or stride > 1:
            span = (size - 1) * dilation + 1
            text += f".unfold({dim}, {span}, {stride})[..., ::{dilation}].flatten(-2)"
    return text


def _pool(join: str, call: Call) -> str:
    x = call.terms[0]
    return f"{_windows(str(x), x.shape, call, _identity(join, x))}.{_JOINS[join][0]}"


def _reduce_window(call: Call) -> Texts:
    """The general form. XLA may join the initial value any number of times, so a program has to
    give one that changes nothing."""
    jaxpr = call.params["jaxpr"]
    if len(call.terms) != 2 or len(jaxpr.eqns) != 1:
        return ""
    [step] = jaxpr.eqns
    joins_both = set(map(id, step.invars)) == set(map(id, jaxpr.invars))
    if step.primitive.name not in _JOINS or not joins_both or step.outvars != jaxpr.outvars:
        return ""
    return f"{_JOINS[step.primitive.name][1]}({_pool(step.primitive.name, call)}, {{1}})"


def _pool_gradient(call: Call) -> Texts:
    """Each gradient goes to the first best element of its window. The padding has the place one
    past the last."""
    gradient, x = call.terms
    join, size = {"ge": "max", "le": "min"}[call.params["select_prim"].name], math.prod(x.shape)
    best = f"{_windows(str(x), x.shape, call, _identity(join, x))}.arg{join}(-1, keepdim=True)"
    places = _windows(f"arange({size}).reshape({x.shape})", x.shape, call, size)
    chosen = f"gather({places}, -1, {best}).flatten()"
    total = f"scatter_add(zeros([{size + 1}], {DTYPE}), 0, {chosen}, {gradient}.flatten())"
    return f"{total}[:-1].reshape({x.shape})"


def _running(join: str, call: Call) -> Texts:
    [x], dim = call.terms, int(call.params["axis"])
    size = x.shape[dim]
    ends = (0, size - 1, 0) if call.params["reverse"] else (size - 1, 0, 0)
    config = [ends if it == dim else (0, 0, 0) for it in range(len(x.shape))]
    text = padded(str(x), x.shape, config, _identity(join, x))
    return f"{text}.unfold({dim}, {size}, 1).{_JOINS[join][0]}"


RULES: dict[str, Rule] = {
    "pad": _pad,
    "reduce_window": _reduce_window,
    "reduce_window_sum": functools.partial(_pool, "add"),
    "reduce_window_max": functools.partial(_pool, "max"),
    "reduce_window_min": functools.partial(_pool, "min"),
    "select_and_scatter_add": _pool_gradient,
    "cummax": functools.partial(_running, "max"),
    "cummin": functools.partial(_running, "min"),
}
