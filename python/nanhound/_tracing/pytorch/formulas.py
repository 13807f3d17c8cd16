"""PyTorch's elementwise ops, sums and ops of rows in the case language, one element at a time.

calls.py has the ops that read blocks, and any other is opaque. Each function takes an op's
arguments in the order of its schema.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import feeds
from ..feeds import literal
from ..trace import Feed, Formula
from .calls import CALLS, GRADIENTS
from .memory import View

_MOVERS = frozenset(
    """cat stack clone repeat flip roll tril triu index index_select gather take embedding
    masked_select masked_scatter constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d
    replication_pad2d slice_backward select_backward slice_scatter select_scatter diagonal_backward
    diag_embed index_copy index_fill upsample_nearest1d upsample_nearest2d pixel_shuffle im2col
    _unsafe_index""".split()
)
# Elementwise ops that nanhound has, with the same arguments in the same order. Its maps compute in
# their own dtype, and its composites take their steps in a wider one.
_MAPS = """neg abs reciprocal sqrt rsqrt relu exp exp2 expm1 log log2 log10 log1p sin cos tan asin
    acos atan atan2 sinh cosh tanh asinh acosh hypot sigmoid erf erfc erfinv lgamma digamma
    polygamma special_zeta i0 special_i1 floor ceil trunc frac sign sgn copysign fmod remainder
    maximum minimum fmax fmin silu gelu hardtanh""".split()
_COMPOSITES = """addcmul addcdiv xlogy logaddexp nan_to_num leaky_relu elu celu softplus
    mish hardsigmoid hardswish softshrink hardshrink threshold _prelu_kernel
    log_sigmoid_forward""".split()
_OTHER_NAMES = {"_prelu_kernel": "prelu", "log_sigmoid_forward": "logsigmoid"}


def _scaled(operator: str) -> Callable[..., str]:
    def write(a: str, b: str, alpha: str = "1") -> str:
        if alpha == "1":
            return f"{a} {operator} {b}"
        return f"add({a}, {b}, alpha={'-' if operator == '-' else ''}{alpha})"

    return write


def _clamp(x: str, low: str | None = None, high: str | None = None) -> str:
    bounds = [f"{name}={it}" for name, it in (("min", low), ("max", high)) if it is not None]
    return f"clamp({x}, {', '.join(bounds)})"


def _logit(x: str, eps: str | None) -> str:
    held = x if eps is None else _clamp(x, eps, f"1 - {eps}")
    return f"log({held} / (1 - {held}))"


_ONE_STEP: dict[str, Callable[..., str]] = {
    "add": _scaled("+"),
    "sub": _scaled("-"),
    "rsub": lambda a, b, alpha="1": _scaled("-")(b, a, alpha),
    "mul": lambda a, b: f"{a} * {b}",
    "div": lambda a, b: f"{a} / {b}",
    "pow": lambda a, b: f"{a} ** {b}",
    "round": lambda x: f"round({x})",
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, None, high),
    "threshold_backward": lambda grad, x, edge: f"where({x} <= {edge}, 0.0, {grad})",
}
_SEVERAL_STEPS: dict[str, Callable[..., str]] = {
    # nanhound's own ops would hide these differences, where a 1 - p cancels or a kernel overflows.
    "logit": _logit,
    "atanh": lambda x: f"log((1 + {x}) / (1 - {x})) / 2",
    "lerp": lambda start, end, weight: f"{start} + {weight} * ({end} - {start})",
    # It lacks these.
    "tanh_backward": lambda grad, y: f"{grad} * (1 - {y} * {y})",
    "sigmoid_backward": lambda grad, y: f"{grad} * (1 - {y}) * {y}",
    "native_dropout_backward": lambda grad, mask, scale: f"{grad} * {mask} * {scale}",
}


class _At(NamedTuple):
    """The result's element."""

    flat: int
    place: tuple[int, ...]


def only_moves(stem: str, arguments: list[Any]) -> bool:
    if stem in ("index_put", "_index_put_impl"):
        return not arguments[3]  # which accumulates
    return stem in _MOVERS or (stem == "scatter" and len(arguments) == 4)


def formula_of(
    stem: str, arguments: list[Any], result: View, number: int, index: int
) -> Formula | None:
    """`number` is that of the result, among those in the op's schema."""
    at = _At(index, feeds.coordinates(index, result.shape))
    if any(map(_is_foreign, arguments)):
        return None
    if stem in GRADIENTS:
        return GRADIENTS[stem](at.place, number, *arguments[:-1])
    if number > 0:
        return None
    if stem in CALLS:
        given = [at.place, *arguments]
        return CALLS[stem](*given) if _accepts(CALLS[stem], given) else None
    if stem in _MAPS or stem in _COMPOSITES:
        name = _OTHER_NAMES.get(stem, stem.removeprefix("special_"))
        return replace(feeds.mapped(name, arguments, at.place), is_wide=stem in _COMPOSITES)
    write = _ONE_STEP.get(stem) or _SEVERAL_STEPS.get(stem)
    if write and _accepts(write, arguments):
        formula = feeds.elementwise(write, arguments, at.place)
        return replace(formula, is_wide=stem in _SEVERAL_STEPS)
    rule = _RULES.get(stem)
    return rule(at, *arguments) if rule and _accepts(rule, [at, *arguments]) else None


def _is_foreign(argument: Any) -> bool:
    """A complex number, or a tensor that the recorder does not follow."""
    if isinstance(argument, list):
        return any(map(_is_foreign, argument))
    return isinstance(argument, complex) or argument is NotImplemented


def _accepts(function: Callable[..., Any], arguments: list[Any]) -> bool:
    """An overload that a function does not know, such as div's with a rounding mode, is opaque."""
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


def _cast(at: _At, x: View, *_: Any) -> Formula:
    return Formula("{0}", [feeds.broadcast(x, at.place)])


def _product(at: _At, a: View, b: View) -> Formula:
    return Formula("{0} @ {1}", feeds.factors(a, b, at.place))


def _added_product(at: _At, c: View, a: View, b: View, beta: Any = 1, alpha: Any = 1) -> Formula:
    text = "{0} @ {1}" if alpha == 1 else f"{literal(alpha)} * ({{0}} @ {{1}})"
    factors = feeds.factors(a, b, at.place)
    if beta == 0:
        return Formula(text, factors, is_wide=True)
    addend = "{2}" if beta == 1 else f"{literal(beta)} * {{2}}"
    return Formula(f"{text} + {addend}", [*factors, feeds.broadcast(c, at.place)], is_wide=True)


def _dims(dims: Any) -> list[int] | None:
    """An overload without them has a dtype, or nothing, in their place."""
    return dims if isinstance(dims, list) else [dims] if isinstance(dims, int) else None


def _reduction(name: str) -> Callable[..., Formula | None]:
    def rule(at: _At, x: View, dims: Any = None, *rest: Any) -> Formula | None:
        if isinstance(dims, View):
            return None
        widens = any(getattr(it, "is_floating_point", False) for it in (dims, *rest))
        return Formula(f"{name}({{0}})", [feeds.reduced(x, _dims(dims), at.flat)], is_wide=widens)

    return rule


def _norm(at: _At, x: View, order: Any = 2, dims: Any = None, *rest: Any) -> Formula | None:
    order = 2 if order is None else order
    if order in (1, 2):
        return _reduction("asum" if order == 1 else "norm")(at, x, dims, *rest)
    return feeds.spelt("vector_norm", feeds.reduced(x, _dims(dims), at.flat), order)


def _spread(name: str) -> Callable[..., Formula]:
    def rule(at: _At, x: View, dims: Any, correction: Any, _: bool) -> Formula:
        terms = feeds.reduced(x, _dims(dims), at.flat)
        return replace(feeds.spelt(name, terms, correction=correction), at=0, is_wide=False)

    return rule


def _cumsum(at: _At, x: View, dim: int, *_: Any) -> Formula:
    feed, position = feeds.row(x, [dim], at.flat)
    return Formula("sum({0})", [replace(feed, indices=feed.indices[: position + 1])])


def _of_rows(text: str, count: int = 1) -> Callable[..., Formula]:
    """For an op of `count` tensors and then a dimension."""

    def rule(at: _At, *arguments: Any) -> Formula:
        rows = [feeds.row(x, [arguments[count]], at.flat) for x in arguments[:count]]
        return Formula(text, [feed for feed, _ in rows], at=rows[0][1], is_wide=True)

    return rule


def _single(tensor: View | None, index: int) -> Feed | None:
    return Feed(tensor, index, view="[None]") if tensor else None


def _picked(formula: Formula, index: str, position: int) -> Formula:
    return replace(formula, text=formula.text + index, at=position)


def _layer_norm(at: _At, x: View, shape: list[int], weight: Any, bias: Any, eps: float) -> Formula:
    """The row's other elements have no use for their own weights."""
    row, position = feeds.row(x, range(-len(shape), 0), at.flat)
    read = [row, *(Feed(it, position) for it in (weight, bias) if it)]
    names = [name for name, it in (("weight", weight), ("bias", bias)) if it]
    affine = "".join(f", {name}={{{k}}}.expand({{0}}.shape)" for k, name in enumerate(names, 1))
    text = f"layer_norm({{0}}, {{0}}.shape{affine}, eps={eps!r})[{{at}}]"
    return Formula(text, read, at=position, is_wide=True)


def _group_norm(at: _At, x: View, weight: Any, bias: Any, *rest: Any) -> Formula:
    """As a group of one channel, which has the element's weight and bias."""
    _, channels, area, groups, eps = rest
    size = channels // groups * area
    group = Feed(x, at.flat // size * size + np.arange(size), view="[None, None]")
    affine = (_single(it, at.place[1]) for it in (weight, bias))
    return _picked(
        feeds.spelt("group_norm", group, 1, *affine, eps), "[0, 0, {at}]", at.flat % size
    )


def _batch_norm(at: _At, x: View, weight: Any, bias: Any, *rest: Any) -> Formula:
    mean, variance, is_training, _, eps = rest
    read, position = Feed(x, at.flat, view="[None, None]"), 0
    if is_training:
        read, position = feeds.row(x, [0, *range(2, len(x.shape))], at.flat)
        read, mean, variance = replace(read, view="[:, None]"), None, None
    by_channel = (_single(it, at.place[1]) for it in (mean, variance, weight, bias))
    formula = feeds.spelt("batch_norm", read, *by_channel, is_training, eps=eps)
    return _picked(formula, "[{at}, 0]", position)


_REDUCTIONS = ("sum", "mean", "sum")  # by a loss's setting: none, mean, sum


def _loss(name: str, *parameters: str) -> Callable[..., Formula | None]:
    """`parameters` names the schema's arguments after the target. A kernel rounds the losses before
    it adds them, so that one of them may overflow though their mean would not."""

    def rule(at: _At, x: View, target: View, *rest: Any) -> Formula | None:
        if x.shape != target.shape:
            return None
        named = dict(zip(parameters, rest))
        how = named.pop("reduction")
        terms = np.arange(math.prod(x.shape)) if how else np.array([at.flat])
        for key, it in named.items():
            if isinstance(it, View):
                place = np.unravel_index(terms, x.shape or (1,))
                named[key] = Feed(it, feeds.flat(place, it.shape) + 0 * terms)
        each = feeds.spelt(name, Feed(x, terms), Feed(target, terms), reduction="none", **named)
        return replace(each, text=f"{_REDUCTIONS[how]}({each.text})")

    return rule


def _nll_loss(at: _At, x: View, target: View, weight: Any, how: int, skip: int) -> Formula | None:
    """Only the scores that the labels pick are read, out of a whole vocabulary for each."""
    if weight is not None:
        return None
    rows = np.arange(math.prod(target.shape)) if how else np.array([at.flat])
    classes = target.take(rows).astype(np.int64)
    picked = (rows * x.shape[-1] + classes)[classes != skip]
    return Formula(f"-{_REDUCTIONS[how]}({{0}})", [Feed(x, picked)])


_RULES: dict[str, Callable[..., Formula | None]] = {
    "_to_copy": _cast,
    "copy": lambda at, _, source, *__: _cast(at, source),
    "fill": lambda at, _, value: _cast(at, value),
    "where": lambda at, condition, a, b: feeds.choice(condition, a, b, at.place),
    "masked_fill": lambda at, x, mask, value: feeds.choice(mask, value, x, at.place),
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), _product),
    **dict.fromkeys(("addmm", "baddbmm", "addmv"), _added_product),
    **{name: _reduction(name) for name in ("sum", "mean", "prod", "amax", "amin", "logsumexp")},
    "max": _reduction("amax"),
    "min": _reduction("amin"),
    "norm": _norm,
    "linalg_vector_norm": _norm,
    "var": _spread("var"),
    "std": _spread("std"),
    "cumsum": _cumsum,
    "_softmax": _of_rows("softmax({0}, 0)[{at}]"),
    "_safe_softmax": _of_rows("softmax({0}, 0)[{at}]"),
    "_log_softmax": _of_rows("log_softmax({0}, 0)[{at}]"),
    "_softmax_backward_data": _of_rows("{1}[{at}] * ({0}[{at}] - {0} @ {1})", 2),
    "_log_softmax_backward_data": _of_rows("{0}[{at}] - exp({1}[{at}]) * sum({0})", 2),
    "native_layer_norm": _layer_norm,
    "native_group_norm": _group_norm,
    "native_batch_norm": _batch_norm,
    "cudnn_batch_norm": _batch_norm,
    "mse_loss": _loss("mse_loss", "reduction"),
    "smooth_l1_loss": _loss("smooth_l1_loss", "reduction", "beta"),
    "huber_loss": _loss("huber_loss", "reduction", "delta"),
    "binary_cross_entropy": _loss("binary_cross_entropy", "weight", "reduction"),
    "binary_cross_entropy_with_logits": _loss(
        "binary_cross_entropy_with_logits", "weight", "pos_weight", "reduction"
    ),
    "nll_loss_forward": _nll_loss,
}
