"""Cuts a call down to the blocks of its operands that one element of its result can depend on.

What the op does with them is left to nanhound's own definition of it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .feeds import Shape, spelt
from .trace import Call, Feed, Formula, Tensor

_MOST_ELEMENTS = 1 << 20
LARGEST_RESIZED = 1 << 18  # each element of a resized plane takes dozens of steps


class TooLarge(Exception):
    """A block would take the command more than a moment."""


def indices_of(shape: Shape, picks: Sequence[Any]) -> Any:
    """Each pick is a position, which keeps its axis; a sequence of them; or None for all."""
    picks = [*picks, *[None] * (len(shape) - len(picks))]
    lines = [
        np.arange(size) if it is None else np.atleast_1d(np.asarray(it, np.int64))
        for it, size in zip(picks, shape)
    ]
    if math.prod(map(len, lines)) > _MOST_ELEMENTS:
        raise TooLarge
    indices = np.zeros((), np.int64)
    for line, size in zip(lines, shape):
        indices = indices[..., None] * size + line
    return indices


def block(tensor: Tensor | None, *picks: Any, shape: Shape | None = None) -> Feed | None:
    """Of the tensor reshaped to `shape`. An operand that was left out stays None."""
    if tensor is None:
        return None
    return Feed(tensor, indices_of(tensor.shape if shape is None else shape, picks))


def stretched(tensor: Tensor | None, picks: Sequence[Any]) -> Feed | None:
    """A block of an operand that broadcasts to the shape which `picks` is for."""
    if tensor is None:
        return None
    own = [*[None] * len(tensor.shape), *picks][len(picks) :]
    return block(tensor, *(None if size == 1 else it for it, size in zip(own, tensor.shape)))


def call(name: str, *arguments: Any, at: Sequence[int], result: Any = None, **named: Any) -> Call:
    """`result` is the number of one, if the op has several."""
    formula = spelt(name, *arguments, **named)
    picked = "" if result is None else f"[{result}]"
    return Call(formula.text + picked + (str(list(at)) if at else ""), formula.feeds, is_wide=True)


class Image(NamedTuple):
    """A tensor with its axes taken in PyTorch's order: samples or filters, channels, and space."""

    tensor: Tensor
    order: Sequence[int]

    @staticmethod
    def of(tensor: Tensor) -> Image:
        return Image(tensor, range(len(tensor.shape)))

    @property
    def shape(self) -> Shape:
        return tuple(self.tensor.shape[axis] for axis in self.order)

    def block(self, *picks: Any) -> Feed:
        by_axis = dict(zip(self.order, picks))
        own = [by_axis.get(axis) for axis in range(len(self.order))]
        return Feed(self.tensor, indices_of(self.tensor.shape, own).transpose(self.order))


class Sliding(NamedTuple):
    """Along each axis, tap t of window w lies at w * stride - padding + t * dilation."""

    stride: Sequence[int]
    padding: Sequence[int]  # before the first element
    dilation: Sequence[int]
    groups: int = 1

    def places(self, axis: int, windows: Any, taps: Any) -> Any:
        return windows * self.stride[axis] - self.padding[axis] + taps * self.dilation[axis]

    def inside(self, axis: int, window: int, taps: int, size: int) -> tuple[Any, Any]:
        """The taps of a window that miss the padding, and their places."""
        places = self.places(axis, window, np.arange(taps))
        (kept,) = np.nonzero((places >= 0) & (places < size))
        return kept, places[kept]

    def group_of(self, channel: int, channels: int, others: int) -> range:
        """Those of `others` channels that are in a group with one of `channels`."""
        size = others // self.groups
        first = channel // (channels // self.groups) * size
        return range(first, first + size)


def convolution(x: Image, weight: Image, bias: Any, how: Sliding, place: Shape) -> Call | None:
    """Of one window and one filter. None if the window lies wholly in the padding."""
    sample, channel, *windows = place
    taps, places = zip(
        *(
            how.inside(axis, window, weight.shape[2 + axis], x.shape[2 + axis])
            for axis, window in enumerate(windows)
        )
    )
    if not all(map(len, taps)):
        return None
    read = x.block(sample, how.group_of(channel, weight.shape[0], x.shape[1]), *places)
    filter_ = weight.block(channel, None, *taps)
    return call(f"conv{len(windows)}d", read, filter_, block(bias, channel), at=[0] * len(place))


def transposed_convolution(x: Image, weight: Image, bias: Any, how: Sliding, place: Shape) -> Call:
    """Of the windows that can reach one place. This is also the gradient of a plain one's input."""
    sample, channel, *positions = place
    windows, at = [], [0, 0]
    for axis, position in enumerate(positions):
        stride, final = how.stride[axis], x.shape[2 + axis] - 1
        offset = position + how.padding[axis]
        reach = (weight.shape[2 + axis] - 1) * how.dilation[axis]
        first = min(max((offset - reach) // stride, 0), final)
        windows.append(range(first, min(offset // stride, final) + 1))
        at.append(offset - first * stride)
    group = how.group_of(channel, weight.shape[1] * how.groups, x.shape[1])
    return call(
        f"conv_transpose{len(positions)}d",
        x.block(sample, group, *windows),
        weight.block(group, channel % weight.shape[1]),
        block(bias, channel),
        at=at,
        stride=list(how.stride),
        output_padding=[max(pair) - 1 for pair in zip(how.stride, how.dilation)],
        dilation=list(how.dilation),
    )


def weight_gradient(upstream: Image, x: Image, how: Sliding, place: Shape) -> Formula:
    """One tap meets every window of the batch. As a sum, that can be cropped to a few terms."""
    filter_, channel, *taps = place
    windows, places = [], []
    for axis, tap in enumerate(taps):
        read = how.places(axis, np.arange(upstream.shape[2 + axis]), tap)
        windows += np.nonzero((read >= 0) & (read < x.shape[2 + axis]))
        places.append(read[windows[-1]])
    channel = how.group_of(filter_, upstream.shape[1], x.shape[1])[channel]
    factors = (upstream.block(None, filter_, *windows), x.block(None, channel, *places))
    return Formula("{0} @ {1}", [Feed(it.tensor, it.indices.ravel()) for it in factors])
