"""Copies of a call's tensors, with the same strides and overlaps, between margins."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from .._recording.pytorch.memory import placed
from .arguments import Tensor, Tensors

_MARGIN = 512  # bytes, which keeps the alignment of any allocator

_OF_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def have_same_bits(a: Any, b: Any) -> bool:
    if not (torch.is_tensor(a) and torch.is_tensor(b)):
        return a is b or (type(a) is type(b) and isinstance(a, (int, float, str)) and a == b)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    return bool(torch.equal(_bits(a), _bits(b.to(a.device))))


def _bits(tensor: Tensor) -> Tensor:
    tensor = tensor.detach().resolve_conj().resolve_neg()
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return tensor.view(_OF_SIZE[tensor.element_size()])


def _distinct(tensor: Tensor, like: Tensor) -> Tensor:
    """Without the dimensions along which `like` is expanded, so that it can be written to."""
    return tensor[tuple(slice(None if stride else 1) for stride in like.stride())]


class _Entry(torch.autograd.Function):  # type: ignore[misc]
    """Lets a tensor be written in place, as a leaf may not be. Its gradient goes to the anchor."""

    @staticmethod
    def forward(context: Any, anchor: Tensor, held: list[Tensor]) -> Tensor:
        context.set_materialize_grads(False)
        return held[0]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


class Placement:
    def __init__(self, tensors: Tensors) -> None:
        self._buffers: dict[Any, tuple[Tensor, Tensor]] = {}  # with one of the tensors in each
        self._views: Tensors = {}
        self._loaded: list[Tensor] = []
        for name, it in tensors.items():
            if it.layout != torch.strided or it.is_meta or it.is_quantized or it.is_nested:
                raise TypeError(f"{name} is no dense tensor, and verify takes only those")
            key, size = StorageWeakRef(it.untyped_storage()), it.untyped_storage().nbytes()
            if key not in self._buffers:
                whole = -(-size // _MARGIN) * _MARGIN + 2 * _MARGIN
                self._buffers[key] = torch.empty(whole, dtype=torch.uint8, device=it.device), it
            storage = self._buffers[key][0].untyped_storage()[_MARGIN : _MARGIN + size]
            self._views[name] = placed(storage, it)

    def load(self, tensors: Tensors, amid_nans: bool) -> tuple[Tensors, Tensors]:
        """Returns the tensors to pass, and for each that requires a gradient what receives it."""
        for buffer, sample in self._buffers.values():
            buffer.zero_()
            if amid_nans and sample.is_floating_point() and sample.element_size() > 1:
                buffer.view(sample.dtype).fill_(math.nan)
        self._fill(tensors)
        self._loaded = [buffer.clone() for buffer, _ in self._buffers.values()]
        given, anchors = {}, {}
        for name, view in self._views.items():
            given[name] = placed(view.untyped_storage(), view)
            if tensors[name].requires_grad and torch.is_grad_enabled():
                anchors[name] = view.new_zeros(()).expand(view.shape).requires_grad_()
                given[name] = _Entry.apply(anchors[name], [given[name]])
            if tensors[name].is_leaf and tensors[name].grad is not None:
                given[name].grad = tensors[name].grad.clone()  # for an optimiser to read
        return given, anchors

    def contents(self) -> Tensors:
        return self._views

    def has_stray_write(self, tensors: Tensors) -> bool:
        """Outside the tensors, which are loaded again."""
        self._fill(tensors)
        buffers = (buffer for buffer, _ in self._buffers.values())
        return not all(map(torch.equal, buffers, self._loaded))

    def _fill(self, tensors: Tensors) -> None:
        for name, view in self._views.items():
            _distinct(view, view).copy_(_distinct(tensors[name].detach(), view))
