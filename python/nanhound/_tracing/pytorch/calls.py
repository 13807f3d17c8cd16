"""PyTorch's ops as nanhound's own, on the blocks of their operands that one element can depend on.

Each function takes the element's place, and then an op's arguments in the order of its schema.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import blocks, feeds
from ..blocks import Image, Sliding, block, call
from ..feeds import Shape
from ..trace import Call, Formula
from .memory import View

_Rule = Callable[..., "Formula | None"]


def _sliding(rank: int, stride: Any, padding: Any, dilation: Any, groups: int) -> Sliding:
    lists = ([it[axis % len(it)] for axis in range(rank)] for it in (stride, padding, dilation))
    return Sliding(next(lists), next(lists), next(lists), groups)


def _convolution(place: Shape, x: View, weight: View, bias: Any, *rest: Any) -> Call | None:
    stride, padding, dilation, is_transposed, _, groups = rest
    if len(x.shape) != len(weight.shape):
        return None
    how = _sliding(len(place) - 2, stride, padding, dilation, groups)
    convolve = blocks.transposed_convolution if is_transposed else blocks.convolution
    return convolve(Image.of(x), Image.of(weight), bias, how, place)


def _convolution_backward(
    place: Shape, result: int, upstream: View, x: View, weight: View, *rest: Any
) -> Formula | None:
    """The gradient of the input is the convolution of the other kind."""
    _, stride, padding, dilation, is_transposed, _, groups = rest
    if result == 0:
        reverse = (stride, padding, dilation, not is_transposed, None, groups)
        return _convolution(place, upstream, weight, None, *reverse)
    if result == 2:
        others = [0, *range(2, len(upstream.shape))]
        return Formula("sum({0})", [feeds.reduced(upstream, others, place[0])])
    how = _sliding(len(place) - 2, stride, padding, dilation, groups)
    windows, image = (x, upstream) if is_transposed else (upstream, x)
    return blocks.weight_gradient(Image.of(windows), Image.of(image), how, place)


def _of_planes(name: str, rank: int) -> _Rule:
    """For an op that treats each channel of each sample alone. An empty list is a default."""

    def rule(place: Shape, *arguments: Any, **named: Any) -> Call:
        outer, inner = place[:-rank], place[-rank:]
        given = [block(it, *outer) if isinstance(it, View) else it for it in arguments]
        given = [None if it == [] else it for it in given]
        return call(name, *given, at=[0] * len(outer) + list(inner), **named)

    return rule


def _resizing(mode: str, rank: int) -> _Rule:
    def rule(place: Shape, x: View, size: Any, aligns: bool, *scales: Any) -> Formula | None:
        if math.prod(size) > blocks.LARGEST_RESIZED:
            return None
        factors = list(scales) if len(scales) == rank and all(scales) else None
        how = {"scale_factor": factors} if factors else {"size": size}
        return _of_planes("interpolate", rank)(place, x, mode=mode, align_corners=aligns, **how)

    return rule


def _grid_sample(place: Shape, x: View, grid: View, *how: Any) -> Call:
    sample, channel, *position = place
    read = (block(x, sample, channel), block(grid, sample, *position))
    return call("grid_sampler_2d", *read, *how, at=[0] * 4)


def _line(place: Shape, dim: int) -> tuple[list[Any], list[int]]:
    """The picks for the line along `dim` that holds an element, and the element's place in it."""
    picks = [None if axis == dim % len(place) else at for axis, at in enumerate(place)]
    return picks, [at if pick is None else 0 for at, pick in zip(place, picks)]


def _scan(name: str) -> _Rule:
    def rule(place: Shape, x: View, dim: int, *_: Any) -> Call:
        picks, at = _line(place, dim)
        return call(name, block(x, *picks), dim, at=at)

    return rule


def _sort(place: Shape, x: View, *rest: Any) -> Call:
    dim, descending = rest[-2:]
    picks, at = _line(place, dim)
    return call("sort", block(x, *picks), dim, descending, result=0, at=at)


def _topk(place: Shape, x: View, k: int, dim: int, largest: bool, is_sorted: bool) -> Call | None:
    picks, at = _line(place, dim)
    return call("topk", block(x, *picks), k, dim, largest, result=0, at=at) if is_sorted else None


def _scatter(name: str) -> _Rule:
    def rule(place: Shape, x: View, dim: int, index: View, source: View, *rest: Any) -> Formula:
        picks, at = _line(place, dim)
        if any(pick is not None and pick >= size for pick, size in zip(picks, index.shape)):
            return Formula("{0}", [feeds.broadcast(x, place)])
        own, chosen, joined = (block(it, *picks) for it in (x, index, source))
        return call(name, own, dim, chosen, joined, *rest, at=at)

    return rule


def _index_add(place: Shape, x: View, dim: int, index: View, source: View, alpha: Any) -> Call:
    picks, at = _line(place, dim)
    read = (block(x, *picks), dim, block(index), block(source, *picks))
    return call("index_add", *read, at=at, alpha=alpha)


def _accumulating_put(place: Shape, x: View, indices: Any, values: View, *_: Any) -> Call | None:
    if not all(indices):
        return None
    indexed, rest = place[: len(indices)], place[len(indices) :]
    own = block(x, *[None] * len(indexed), *rest)
    read = (own, blocks.stretched(values, rest), *map(block, indices))
    return call("index_put", *read, at=[*indexed, *[0] * len(rest)], accumulate=True)


def _embedding_backward(place: Shape, upstream: View, indices: View, *rest: Any) -> Call:
    count = math.prod(indices.shape)
    column = block(upstream, None, place[1], shape=(count, upstream.shape[-1]))
    read = (column, block(indices, shape=(count,)))
    return call("embedding_dense_backward", *read, *rest, at=[place[0], 0])


def _distance(place: Shape, a: View, b: View, order: float, *_: Any) -> Call:
    *batch, row, column = place
    rows = (blocks.stretched(a, [*batch, row, None]), blocks.stretched(b, [*batch, column, None]))
    return call("cdist", *rows, order, at=[0] * max(len(a.shape), len(b.shape)))


def _glu(place: Shape, x: View, dim: int) -> Call:
    picks, at = _line(place, dim)
    picks[dim] = [at[dim], at[dim] + x.shape[dim] // 2]
    return call("glu", block(x, *picks), dim, at=[0] * len(place))


def _attention(place: Shape, q: View, k: View, v: View, *rest: Any) -> Call | None:
    """Of one query, the keys that it may see, and one column of the values."""
    dropout, is_causal, mask, scale = rest
    if dropout or len(place) != 4:
        return None
    sample, head, row, column = place
    shared = head // (q.shape[1] // k.shape[1])
    seen = range(min(row + 1, k.shape[2])) if is_causal else None
    return call(
        "attention",
        block(q, sample, head, row),
        block(k, sample, shared, seen),
        block(v, sample, shared, seen, column),
        at=[0] * 4,
        mask=blocks.stretched(mask, [sample, head, row, seen]),
        scale=scale,
    )


def _layer_norm_backward(place: Shape, result: int, upstream: View, x: View, *rest: Any) -> Call:
    """The input's gradient reads a row, and the other two read a column."""
    sizes, mean, rstd, weight, _ = rest
    length = math.prod(sizes)
    rows = math.prod(x.shape) // length
    row, column = divmod(int(feeds.flat(place, tuple(sizes) if result else x.shape)), length)
    picks = (None, column) if result else (row, None)
    return call(
        "native_layer_norm_backward",
        *(block(it, *picks, shape=(rows, length)) for it in (upstream, x)),
        [1 if result else length],
        *(block(it, picks[0], shape=(rows, 1)) for it in (mean, rstd)),
        block(weight, picks[1], shape=(length,)),
        None,
        [True] * 3,
        result=result,
        at=[0] if result else [0, column],
    )


def _group_norm_backward(place: Shape, result: int, upstream: View, x: View, *rest: Any) -> Call:
    """The input's gradient reads one group of one sample, and the other two read a channel."""
    mean, rstd, weight, samples, channels, area, groups = rest
    size = channels // groups
    channel = place[0 if result else 1]
    group = channel // size
    picks = (None, channel) if result else (place[0], range(group * size, (group + 1) * size))
    return call(
        "native_group_norm_backward",
        *(block(it, *picks, shape=(samples, channels, area)) for it in (upstream, x)),
        *(block(it, picks[0], group, shape=(samples, groups)) for it in (mean, rstd)),
        block(weight, picks[1]),
        *((samples, 1) if result else (1, size)),
        area,
        1,
        [True] * 3,
        result=result,
        at=[0] if result else [0, channel % size, int(feeds.flat(place[2:], x.shape[2:]))],
    )


def _with_dimensions(rule: _Rule) -> _Rule:
    """PyTorch lets `dim` name an axis of a tensor that has none."""
    return lambda place, *arguments: rule(place, *arguments) if place else None


CALLS: dict[str, _Rule] = {
    "convolution": _convolution,
    **{f"max_pool{n}d_with_indices": _of_planes(f"max_pool{n}d", n) for n in (2, 3)},
    **{f"avg_pool{n}d": _of_planes(f"avg_pool{n}d", n) for n in (2, 3)},
    **{f"_adaptive_avg_pool{n}d": _of_planes(f"adaptive_avg_pool{n}d", n) for n in (2, 3)},
    "max_pool2d_with_indices_backward": _of_planes("max_pool2d_with_indices_backward", 2),
    "avg_pool2d_backward": _of_planes("avg_pool2d_backward", 2),
    "_adaptive_avg_pool2d_backward": _of_planes("_adaptive_avg_pool2d_backward", 2),
    "upsample_linear1d": _resizing("linear", 1),
    "upsample_bilinear2d": _resizing("bilinear", 2),
    "upsample_bicubic2d": _resizing("bicubic", 2),
    "upsample_trilinear3d": _resizing("trilinear", 3),
    "grid_sampler_2d": _grid_sample,
    "cumprod": _with_dimensions(_scan("cumprod")),
    "logcumsumexp": _with_dimensions(_scan("logcumsumexp")),
    "sort": _with_dimensions(_sort),
    "topk": _with_dimensions(_topk),
    "scatter_add": _with_dimensions(_scatter("scatter_add")),
    "scatter_reduce": _with_dimensions(_scatter("scatter_reduce")),
    "index_add": _with_dimensions(_index_add),
    "index_put": _accumulating_put,
    "_index_put_impl": _accumulating_put,
    "embedding_dense_backward": _embedding_backward,
    "_cdist_forward": _distance,
    "glu": _glu,
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
}

# These end in an output_mask. Each function also takes the number of the gradient, in its stead.
GRADIENTS: dict[str, _Rule] = {
    "convolution_backward": _convolution_backward,
    "native_layer_norm_backward": _layer_norm_backward,
    "native_group_norm_backward": _group_norm_backward,
}
