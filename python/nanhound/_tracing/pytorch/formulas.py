"""PyTorch's ops in the case language, one result element at a time. Any other op is opaque.

Each function takes an op's arguments in the order of its schema.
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
from .memory import View

_MOVERS = frozenset(
    """cat stack clone repeat flip roll tril triu index index_select gather take embedding
    masked_select masked_scatter constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d
    replication_pad2d slice_backward select_backward slice_scatter select_scatter diagonal_backward
    diag_embed index_copy index_fill upsample_nearest1d upsample_nearest2d pixel_shuffle im2col
    _unsafe_index""".split()
)
_SAME_NAMES = """neg abs reciprocal sqrt rsqrt relu exp expm1 log log1p sin cos tanh erf sigmoid
    silu floor""".split()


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


def _function(name: str) -> Callable[..., str]:
    return lambda x: f"{name}({x})"


_ONE_STEP: dict[str, Callable[..., str]] = {
    **{name: _function(name) for name in _SAME_NAMES},
    "add": _scaled("+"),
    "sub": _scaled("-"),
    "rsub": lambda a, b, alpha="1": _scaled("-")(b, a, alpha),
    "mul": lambda a, b: f"{a} * {b}",
    "div": lambda a, b: f"{a} / {b}",
    "pow": lambda a, b: f"{a} ** {b}",
    "remainder": lambda a, b: f"{a} % {b}",
    "fmod": lambda a, b: f"fmod({a}, {b})",
    "maximum": lambda a, b: f"maximum({a}, {b})",
    "minimum": lambda a, b: f"minimum({a}, {b})",
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, None, high),
    "hardtanh": _clamp,
    "threshold_backward": lambda grad, x, edge: f"where({x} <= {edge}, 0.0, {grad})",
}
_SEVERAL_STEPS: dict[str, Callable[..., str]] = {
    "addcmul": lambda x, a, b, value="1": f"{x} + {value} * {a} * {b}",
    "addcdiv": lambda x, a, b, value="1": f"{x} + {value} * ({a} / {b})",
    "lerp": lambda start, end, weight: f"{start} + {weight} * ({end} - {start})",
    "log2": lambda x: f"log({x}) / {math.log(2)}",
    "log10": lambda x: f"log({x}) / {math.log(10)}",
    "exp2": lambda x: f"2 ** {x}",
    "logit": _logit,
    "atanh": lambda x: f"log((1 + {x}) / (1 - {x})) / 2",
    "xlogy": lambda x, y: f"where({x} == 0, 0.0, {x} * log({y}))",
    "leaky_relu": lambda x, slope: f"where({x} > 0, {x}, {x} * {slope})",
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


def formula_of(stem: str, arguments: list[Any], result: View, index: int) -> Formula | None:
    at = _At(index, feeds.coordinates(index, result.shape))
    if any(map(_is_foreign, arguments)):
        return None
    write = _ONE_STEP.get(stem) or _SEVERAL_STEPS.get(stem)
    if write and _accepts(write, arguments):
        formula = feeds.elementwise(write, arguments, at.place)
        return replace(formula, is_wide=stem in _SEVERAL_STEPS)
    rule = _RULES.get(stem)
    return rule(at, *arguments) if rule and _accepts(rule, [at, *arguments]) else None


def _is_foreign(argument: Any) -> bool:
    """A complex number, or a tensor that the recorder does not follow."""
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


def _gelu(at: _At, x: View, approximate: str = "none") -> Formula | None:
    return Formula("gelu({0})", [feeds.broadcast(x, at.place)]) if approximate == "none" else None


def _product(at: _At, a: View, b: View) -> Formula:
    return Formula("{0} @ {1}", feeds.factors(a, b, at.place))


def _added_product(at: _At, c: View, a: View, b: View, beta: Any = 1, alpha: Any = 1) -> Formula:
    text = "{0} @ {1}" if alpha == 1 else f"{literal(alpha)} * ({{0}} @ {{1}})"
    factors = feeds.factors(a, b, at.place)
    if beta == 0:
        return Formula(text, factors, is_wide=True)
    addend = "{2}" if beta == 1 else f"{literal(beta)} * {{2}}"
    return Formula(f"{text} + {addend}", [*factors, feeds.broadcast(c, at.place)], is_wide=True)


def _convolution(at: _At, x: View, weight: View, bias: View | None, *how: Any) -> Formula | None:
    stride, padding, dilation, is_transposed, _, groups = how
    if is_transposed or len(x.shape) != len(weight.shape):
        return None
    batch, channel, *position = at.place
    inner, *taps = np.indices(weight.shape[1:]).reshape(len(weight.shape) - 1, -1)
    read = [
        position[axis] * stride[axis % len(stride)]
        - padding[axis % len(padding)]
        + taps[axis] * dilation[axis % len(dilation)]
        for axis in range(len(position))
    ]
    is_inside = np.all([(it >= 0) & (it < size) for it, size in zip(read, x.shape[2:])], axis=0)
    first = channel // (weight.shape[0] // groups) * weight.shape[1]
    factors = [
        Feed(x, feeds.flat([batch, first + inner, *read], x.shape)[is_inside]),
        Feed(weight, feeds.flat([channel, inner, *taps], weight.shape)[is_inside]),
    ]
    if bias is None:
        return Formula("{0} @ {1}", factors)
    return Formula("{0} @ {1} + {2}", [*factors, Feed(bias, channel)], is_wide=True)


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
    name = {1: "asum", 2: "norm"}.get(order)
    return _reduction(name)(at, x, dims, *rest) if name else None


def _variance(text: str) -> Callable[..., Formula]:
    def rule(at: _At, x: View, dims: Any, correction: Any, _: bool) -> Formula:
        variance = f"var({{0}}, correction={1 if correction is None else correction + 0})"
        terms = [feeds.reduced(x, _dims(dims), at.flat)]
        return Formula(text.format(variance), terms, at=0, is_wide=text != "{}")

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


def _affine(formula: Formula, weight: View | None, bias: View | None, index: int) -> Formula:
    for operator, it in (("*", weight), ("+", bias)):
        if it is not None:
            text = f"{formula.text} {operator} {{{len(formula.feeds)}}}"
            formula = replace(formula, text=text, feeds=[*formula.feeds, Feed(it, index)])
    return replace(formula, is_wide=True)


def _normalised(x: View, dims: list[int], at: _At, eps: float) -> Formula:
    feed, position = feeds.row(x, dims, at.flat)
    return Formula(f"layer_norm({{0}}, eps={eps!r})[{{at}}]", [feed], at=position)


def _layer_norm(at: _At, x: View, shape: list[int], weight: Any, bias: Any, eps: float) -> Formula:
    formula = _normalised(x, list(range(-len(shape), 0)), at, eps)
    return _affine(formula, weight, bias, at.flat % math.prod(shape))


def _group_norm(at: _At, x: View, weight: Any, bias: Any, *rest: Any) -> Formula:
    _, channels, area, groups, eps = rest
    size = channels // groups * area
    group = Feed(x, at.flat // size * size + np.arange(size))
    formula = Formula(f"layer_norm({{0}}, eps={eps!r})[{{at}}]", [group], at=at.flat % size)
    return _affine(formula, weight, bias, at.place[1])


def _batch_norm(at: _At, x: View, weight: Any, bias: Any, *rest: Any) -> Formula:
    mean, variance, is_training, _, eps = rest
    channel = at.place[1]
    if is_training:
        formula = _normalised(x, [0, *range(2, len(x.shape))], at, eps)
    else:
        read = [Feed(x, at.flat), Feed(mean, channel), Feed(variance, channel)]
        formula = Formula(f"({{0}} - {{1}}) / sqrt({{2}} + {eps!r})", read)
    return _affine(formula, weight, bias, channel)


_REDUCTIONS = ("sum", "mean", "sum")  # by a loss's setting: none, mean, sum


def _mse_loss(at: _At, x: View, target: View, how: int = 1) -> Formula | None:
    if x.shape != target.shape:
        return None
    terms = np.arange(math.prod(x.shape)) if how else np.array([at.flat])
    text = _REDUCTIONS[how] + "(({0} - {1}) ** 2)"
    return Formula(text, [Feed(x, terms), Feed(target, terms)], is_wide=True)


def _nll_loss(at: _At, x: View, target: View, weight: Any, how: int, skip: int) -> Formula | None:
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
    "gelu": _gelu,
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), _product),
    **dict.fromkeys(("addmm", "baddbmm", "addmv"), _added_product),
    "convolution": _convolution,
    **{name: _reduction(name) for name in ("sum", "mean", "prod", "amax", "amin", "logsumexp")},
    "max": _reduction("amax"),
    "min": _reduction("amin"),
    "norm": _norm,
    "linalg_vector_norm": _norm,
    "var": _variance("{}"),
    "std": _variance("sqrt({})"),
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
    "mse_loss": _mse_loss,
    "nll_loss_forward": _nll_loss,
}
