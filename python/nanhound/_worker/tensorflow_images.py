"""TensorFlow's convolutions, pools and resizes, with the case language's parameters.

Its kernels for a CPU want the channels last, and a filter as [taps..., inputs, outputs].
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from .calls import Array, Function
from .tensorflow_composites import listed, refuse, to_numpy

_RESIZES = {
    "nearest": tf.raw_ops.ResizeNearestNeighbor,
    "nearest-exact": functools.partial(tf.raw_ops.ResizeNearestNeighbor, half_pixel_centers=True),
    "bilinear": functools.partial(tf.raw_ops.ResizeBilinear, half_pixel_centers=True),
}


def _channels_last(x: Array) -> Array:
    return tf.transpose(x, [0, *range(2, x.ndim), 1])


def _channels_first(x: Array) -> Array:
    return tf.transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])


def _as_filter(weight: Array) -> Array:
    return tf.transpose(weight, [*range(2, weight.ndim), 1, 0])


def _each(value: Any, rank: int) -> list[int]:
    values = listed(value)
    return values * rank if len(values) == 1 else values


def _on_images(function: Function, rank: int) -> Function:
    def apply(x: Array, *operands: Array, **options: Any) -> Array:
        refuse(0 in x.shape, "stated result for an image without elements")
        if x.ndim == rank + 1:
            return apply(x[None], *operands, **options)[0]
        return _channels_first(function(_channels_last(x), *operands, **options))

    return apply


def _padded(x: Array, padding: Any) -> Array:
    return tf.pad(x, [[0, 0], *([it, it] for it in _each(padding, x.ndim - 2)), [0, 0]])


def _conv(x: Array, weight: Array, bias: Array = None, **how: Any) -> Array:
    rank, padding = x.ndim - 2, how.get("padding", 0)
    stride, dilation = (_each(how.get(name, 1), rank) for name in ("stride", "dilation"))
    refuse(max(stride) > 1 and max(dilation) > 1, "convolution with both strides and dilations")
    refuse(rank == 3 and (how.get("groups", 1), max(dilation)) != (1, 1), "such Conv3D on a CPU")
    if not isinstance(padding, str):
        x, padding = _padded(x, padding), "valid"
    result = tf.nn.convolution(x, _as_filter(weight), stride, padding.upper(), dilations=dilation)
    return result if bias is None else tf.nn.bias_add(result, bias)


def _conv_transpose(x: Array, weight: Array, bias: Array = None, **how: Any) -> Array:
    """PyTorch's padding cuts off the ends of the result."""
    rank = x.ndim - 2
    stride, dilation = (_each(how.get(name, 1), rank) for name in ("stride", "dilation"))
    padding, extra = (_each(how.get(name, 0), rank) for name in ("padding", "output_padding"))
    refuse((how.get("groups", 1), max(dilation)) != (1, 1), "such transposed convolution on a CPU")
    sizes = [(x.shape[1 + k] - 1) * stride[k] + weight.shape[2 + k] + extra[k] for k in range(rank)]
    shape = [x.shape[0], *sizes, weight.shape[1]]
    result = tf.nn.conv_transpose(x, _as_filter(weight), shape, stride, "VALID")
    result = result[(slice(None), *(slice(it, size - it) for it, size in zip(padding, sizes)))]
    return result if bias is None else tf.nn.bias_add(result, bias)


def _convolution(x: Array, weight: Array, bias: Array = None, **how: Any) -> Array:
    function = _conv_transpose if how.pop("transposed") else _conv
    return _on_images(function, x.ndim - 2)(x, weight, bias, **how)


def _pool(function: Function) -> Function:
    """SAME leaves the padding out of each window, and puts the smaller half of it first."""

    def pool(x: Array, kernel_size: Any, stride: Any = (), **how: Any) -> Array:
        rank = x.ndim - 2
        kernel, padding = _each(kernel_size, rank), _each(how.get("padding", 0), rank)
        stride = _each(stride, rank) or kernel
        is_plain = max(_each(how.get("dilation", 1), rank)) == 1 and "divisor_override" not in how
        refuse(how.get("ceil_mode") or not is_plain, "such pool")
        if not any(padding):
            return function(x, kernel, stride, "VALID")
        counts_padding = function is tf.nn.avg_pool and how.get("count_include_pad", True)
        is_same = all(
            2 * ends + 1 == size and (length - 1) % step == 0
            for ends, size, length, step in zip(padding, kernel, x.shape[1:], stride)
        )
        refuse(counts_padding or not is_same, "pool with such padding")
        return function(x, kernel, stride, "SAME")

    return pool


def _resize(x: Array, size: Any = None, mode: str = "nearest", **how: Any) -> Array:
    """Its bicubic has another constant, and its area weighs the elements at a window's ends."""
    refuse(x.ndim != 4 or mode not in _RESIZES or size is None, "such resize")
    refuse(mode == "bilinear" and x.dtype != tf.float32, "bilinear resize that keeps this dtype")
    if mode == "bilinear":  # it adds a share of a difference, where nanhound's op weighs both ends
        sizes = np.abs(to_numpy(x))
        refuse(
            ((sizes > 0) & (sizes < 2.0**-100)).any(), "bilinear resize that keeps such differences"
        )
    if how.get("align_corners"):
        return tf.raw_ops.ResizeBilinear(images=x, size=_each(size, 2), align_corners=True)
    return _RESIZES[mode](images=x, size=_each(size, 2))


def _interpolate(x: Array, **how: Any) -> Array:
    return _on_images(_resize, x.ndim - 2)(x, **how)


def _upsample(mode: str) -> Function:
    return lambda x, output_size=None, **how: _interpolate(x, size=output_size, mode=mode, **how)


def tensorflow_images() -> dict[str, Function]:
    ops = {}
    for rank in (1, 2, 3):
        ops[f"conv{rank}d"] = _on_images(_conv, rank)
        ops[f"conv_transpose{rank}d"] = _on_images(_conv_transpose, rank)
        ops[f"max_pool{rank}d"] = _on_images(_pool(tf.nn.max_pool), rank)
        ops[f"avg_pool{rank}d"] = _on_images(_pool(tf.nn.avg_pool), rank)
    return ops | {
        "convolution": _convolution,
        "interpolate": _interpolate,
        "upsample_nearest2d": _upsample("nearest"),
        "upsample_bilinear2d": _upsample("bilinear"),
    }
