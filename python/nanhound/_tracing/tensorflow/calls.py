"""TensorFlow's ops as nanhound's, on the blocks of their operands that one element can depend on.

Each function takes the element's place, the op's attributes, and then its inputs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import blocks
from ..blocks import Image, Sliding, call
from ..feeds import Shape
from ..trace import Call, Formula, Tensor

Attributes = dict[str, Any]


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _order(attributes: Attributes, rank: int) -> list[int]:
    """Of an image's axes, as PyTorch has them."""
    has_channels_first = _text(attributes.get("data_format")).startswith("NC")
    return list(range(rank)) if has_channels_first else [0, rank - 1, *range(1, rank - 1)]


def _filter_order(rank: int) -> list[int]:
    return [rank - 1, rank - 2, *range(rank - 2)]


def _taken(values: Sequence[int], order: Sequence[int]) -> Shape:
    return tuple(values[axis] for axis in order)


def _sliding(attributes: Attributes, image: Shape, kernel: Shape, groups: int = 1) -> Sliding:
    """`image` is in PyTorch's order. SAME puts the smaller half of the padding first."""
    axes = _order(attributes, len(image))[2:]
    stride = _taken(attributes["strides"], axes)
    dilation = _taken(attributes.get("dilations") or [1] * len(image), axes)
    padding = [0] * len(axes)
    if _text(attributes["padding"]) == "EXPLICIT":
        padding = [attributes["explicit_paddings"][2 * axis] for axis in axes]
    elif _text(attributes["padding"]) == "SAME":
        for k, size in enumerate(image[2:]):
            end = (size - 1) // stride[k] * stride[k] + (kernel[k] - 1) * dilation[k] + 1
            padding[k] = max(end - size, 0) // 2
    return Sliding(stride, padding, dilation, groups)


def _sizes(tensor: Tensor) -> Shape:
    return tuple(int(it) for it in tensor.take(np.arange(tensor.shape[0])))


def _convolution(place: Shape, attributes: Attributes, x: Tensor, weight: Tensor) -> Call | None:
    order = _order(attributes, len(place))
    image, filters = Image(x, order), Image(weight, _filter_order(len(place)))
    how = _sliding(attributes, image.shape, filters.shape[2:], image.shape[1] // filters.shape[1])
    return blocks.convolution(image, filters, None, how, _taken(place, order))


def _input_gradient(
    place: Shape, attributes: Attributes, sizes: Tensor, weight: Tensor, upstream: Tensor
) -> Call | None:
    """It is also the transposed convolution."""
    if sizes.shape != (len(place),):
        return None
    order = _order(attributes, len(place))
    shape, filters = _taken(_sizes(sizes), order), Image(weight, _filter_order(len(place)))
    how = _sliding(attributes, shape, filters.shape[2:], shape[1] // filters.shape[1])
    image = Image(upstream, order)
    return blocks.transposed_convolution(image, filters, None, how, _taken(place, order))


def _filter_gradient(
    place: Shape, attributes: Attributes, x: Tensor, sizes: Tensor, upstream: Tensor
) -> Formula:
    order, of_filter = _order(attributes, len(place)), _filter_order(len(place))
    image, shape = Image(x, order), _taken(_sizes(sizes), of_filter)
    how = _sliding(attributes, image.shape, shape[2:], image.shape[1] // shape[1])
    return blocks.weight_gradient(Image(upstream, order), image, how, _taken(place, of_filter))


def _pool(name: str) -> Callable[..., Call | None]:
    """TensorFlow's pools leave the padding out, so a window is just its elements inside."""

    def rule(place: Shape, attributes: Attributes, x: Tensor) -> Call | None:
        order = _order(attributes, len(place))
        image, kernel = Image(x, order), _taken(attributes["ksize"], order)
        if kernel[:2] != (1, 1):
            return None
        how = _sliding(attributes, image.shape, kernel[2:])
        sample, channel, *windows = _taken(place, order)
        places = [
            how.inside(axis, window, kernel[2 + axis], image.shape[2 + axis])[1]
            for axis, window in enumerate(windows)
        ]
        window = image.block(sample, channel, *places)
        return call(name, window, [len(it) for it in places], at=[0] * len(place))

    return rule


def _bilinear(place: Shape, attributes: Attributes, x: Tensor, size: Tensor) -> Call | None:
    """With neither attribute it places its samples as PyTorch never does."""
    aligns = bool(attributes.get("align_corners"))
    if not (aligns or attributes.get("half_pixel_centers")):
        return None
    if math.prod(_sizes(size)) > blocks.LARGEST_RESIZED:
        return None
    sample, row, column, channel = place
    plane = Image(x, [0, 3, 1, 2]).block(sample, channel)
    how = {"size": list(_sizes(size)), "mode": "bilinear", "align_corners": aligns}
    return call("interpolate", plane, at=[0, 0, row, column], **how)


def _cross_entropy(place: Shape, _: Attributes, logits: Tensor, labels: Tensor) -> Call:
    rows = (blocks.stretched(it, [*place, None][: len(it.shape)]) for it in (logits, labels))
    return call("cross_entropy", *rows, at=[0], reduction="none")


CALLS: dict[str, Callable[..., Formula | None]] = {
    **dict.fromkeys(("Conv2D", "Conv3D"), _convolution),
    **dict.fromkeys(("Conv2DBackpropInput", "Conv3DBackpropInputV2"), _input_gradient),
    **dict.fromkeys(("Conv2DBackpropFilter", "Conv3DBackpropFilterV2"), _filter_gradient),
    "MaxPool": _pool("max_pool2d"),
    "MaxPool3D": _pool("max_pool3d"),
    "AvgPool": _pool("avg_pool2d"),
    "AvgPool3D": _pool("avg_pool3d"),
    "ResizeBilinear": _bilinear,
    "SoftmaxCrossEntropyWithLogits": _cross_entropy,
    "SparseSoftmaxCrossEntropyWithLogits": _cross_entropy,
}
