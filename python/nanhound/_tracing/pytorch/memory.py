"""What each storage held at each time, and which op put it there.

Views need no record: an element's place in its storage says which write made it. Nothing here keeps
a storage or a copy alive. History does that, within its cap.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..feeds import coordinates
from ..trace import DTYPES, FLOATS, Array, Element, Gone, Origin, Spot

if TYPE_CHECKING:
    from .history import Entry
    from .ops import Op

_DTYPES = {getattr(torch, name): ours for name, ours in DTYPES.items() if hasattr(torch, name)}
_BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_MOST_PARTIAL_WRITES = 256

Extent = tuple[float, float]  # the least and the greatest value; both are NaN if any value is


def is_followed(tensor: Any) -> bool:
    """Whether it is a plain tensor with elements in memory, in a dtype that nanhound has."""
    return bool(
        isinstance(tensor, torch.Tensor)
        and tensor.dtype in _DTYPES
        and tensor.layout == torch.strided
        and not (tensor.is_meta or tensor.is_nested or tensor._is_zerotensor())
        and type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        and torch._C._has_storage(tensor)
    )


def _comparable(tensor: Any) -> Any:
    return tensor.float() if tensor.element_size() == 1 else tensor


def measure(tensor: Any) -> Extent:
    """One pass on the tensor's own device tells NaN, Inf, all zeros and the range."""
    if tensor.numel() == 0:
        return (1.0, 1.0)
    if not tensor.is_contiguous():  # in the order of memory, it is most often dense again
        tensor = tensor.permute(sorted(range(tensor.dim()), key=tensor.stride, reverse=True))
    least, greatest = torch.aminmax(_comparable(tensor))
    return (least.item(), greatest.item())


def is_finite(extent: Extent) -> bool:
    return math.isfinite(extent[0]) and math.isfinite(extent[1])


class Content:
    """A storage between one write and the next."""

    def __init__(self, storage: Any, before: Content | None = None) -> None:
        self.storage = weakref.ref(storage)
        self.size: int = storage.nbytes()
        self.writer: tuple[Op, int] | None = None  # with the number of its result
        self.before = before  # what the write left in place, if it did not cover everything
        self.depth: int = before.depth + 1 if before else 0
        self.extent: Extent | None = None  # of all of it; too wide after a partial write
        self.zero_origin: Op | None = None  # the op that first computed all these zeros
        self.is_excused = False  # its bad values have been reported, or left to a GradScaler
        self.is_mask = False  # its only bad values are -inf, which the program put there
        self.keeper: Entry | None = None

        # Weak, or one old op that history keeps would hold every later state of a parameter.
        self.after: weakref.ref[Content] | None = None
        self.overwritten = range(0)  # the bytes that the next write could change
        self.undo: weakref.ref[Any] | None = None  # a copy of them

    def is_open_question(self) -> bool:
        """Whether the bad values that it has may yet need an explanation."""
        has_true_zeros = self.zero_origin is not None and self.zero_origin.has_true_zeros
        return not (self.is_excused or self.is_mask or has_true_zeros)


class View:
    """A tensor as it was when an op read or made it."""

    __slots__ = ("_offset", "_strides", "content", "dtype", "shape", "torch_dtype", "witness")

    def __init__(self, tensor: Any, content: Content) -> None:
        self.content = content
        self.torch_dtype = tensor.dtype
        self.dtype = _DTYPES[tensor.dtype]
        self.shape = tuple(tensor.shape)
        self._strides = tensor.stride()
        self._offset = tensor.storage_offset()
        self.witness: tuple[int, float] | None = None

    @property
    def is_float(self) -> bool:
        return self.dtype in FLOATS

    @property
    def is_suspect_zero(self) -> bool:
        return self.content.zero_origin is not None

    def is_on_device(self) -> bool:
        storage = self.content.storage()
        return storage is not None and storage.device.type != "cpu"

    def span(self) -> range:
        """The bytes from its first element to its last."""
        if 0 in self.shape:
            return range(0)
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self._strides))
        width = self.torch_dtype.itemsize
        return range(self._offset * width, (self._offset + last + 1) * width)

    def covers_storage(self) -> bool:
        size = math.prod(self.shape) * self.torch_dtype.itemsize
        return bool(size == self.content.size == len(self.span()))

    def tensor(self) -> Any:
        """Its values, with later writes undone. Raises Gone."""
        span = self.span()
        undos = []
        content = self.content
        while content.after:
            changed = content.overwritten
            if max(changed.start, span.start) < min(changed.stop, span.stop):
                undo = content.undo() if content.undo else None
                if undo is None:
                    raise Gone
                undos.append((changed, undo))
                if changed.start <= span.start and span.stop <= changed.stop:
                    data = undos.pop()[1][span.start - changed.start : span.stop - changed.start]
                    break
            later = content.after()
            if later is None:
                raise Gone
            content = later
        else:
            data = bytes_of(content.storage(), span)
        data = data.clone() if undos else data
        for changed, undo in reversed(undos):
            start, stop = max(changed.start, span.start), min(changed.stop, span.stop)
            part = undo[start - changed.start : stop - changed.start]
            data[start - span.start : stop - span.start] = part
        if len(span) == 0:
            return torch.empty(self.shape, dtype=self.torch_dtype, device=data.device)
        return data.view(self.torch_dtype).as_strided(self.shape, self._strides)

    def extent(self) -> Extent:
        """A range that holds its present values."""
        if self.content.extent:
            return self.content.extent
        extent = measure(self.tensor())
        self.content.extent = extent if self.covers_storage() else None
        return extent

    def take(self, indices: Array) -> Array:
        """The elements are picked as bits, since a GPU cannot index every dtype."""
        bits = torch.atleast_1d(self.tensor()).view(_BITS[self.torch_dtype.itemsize])
        place = np.unravel_index(indices, self.shape or (1,))
        picked = bits[tuple(torch.from_numpy(at.copy()) for at in place)]
        return picked.cpu().view(self.torch_dtype).double().numpy()

    def find_witness(self, tensor: Any, extent: Extent) -> None:
        values = _comparable(tensor)
        is_lowest = math.isfinite(extent[1])
        at = values.argmin() if is_lowest else values.argmax()  # which takes a NaN as greatest
        self.witness = (int(at), extent[0] if is_lowest else extent[1])

    def worst(self) -> Spot | None:
        if not self.is_float:
            return None
        try:
            tensor = self.tensor()
        except Gone:
            return self._remembered_worst()
        extent = measure(tensor)
        if is_finite(extent):
            return None
        self.find_witness(tensor, extent)
        return Spot(self, *self.witness) if self.witness else None

    def _remembered_worst(self) -> Spot | None:
        content: Content | None = self.content
        while content and content.writer:
            result = content.writer[0].results[content.writer[1]]
            if result.witness:
                return Spot(result, *result.witness)
            content = content.before
        return None

    def source(self, index: int, value: float | None) -> Element | Origin:
        steps = zip(coordinates(index, self.shape), self._strides)
        offset = self._offset + sum(at * stride for at, stride in steps)
        content: Content | None = self.content
        while content and content.writer:
            op, number = content.writer
            result = op.results[number]
            at = result._index_at(offset)
            if result.torch_dtype != self.torch_dtype:
                return Origin("bits", f"the bits of a tensor of {result.dtype}", op)
            if at is not None:
                is_bad = value is not None and not math.isfinite(value)
                origin = op.origin(is_unaccounted=is_bad and not result.witness)
                return origin or Element(op, number, at)
            content = content.before
        if content is None:
            return Origin("earlier", "the result of an earlier write", is_cut=True)
        return Outside.of(content)

    def _index_at(self, offset: int) -> int | None:
        rest = offset - self._offset
        place = [0] * len(self.shape)
        for axis in sorted(range(len(place)), key=lambda axis: -self._strides[axis]):
            if rest > 0 and self._strides[axis]:
                place[axis] = min(rest // self._strides[axis], self.shape[axis] - 1)
                rest -= place[axis] * self._strides[axis]
        if rest != 0 or 0 in self.shape:
            return None
        return int(np.ravel_multi_index(place, self.shape)) if place else 0


class Outside(Content):
    """What a storage held when it was first seen."""

    def __init__(self, storage: Any, memory: Memory) -> None:
        super().__init__(storage)
        self.memory = memory

    @staticmethod
    def of(content: Content) -> Origin:
        assert isinstance(content, Outside)
        return content.memory.describe(content.storage())


def bytes_of(storage: Any, span: range) -> Any:
    """Raises Gone if the storage has been freed, as sharded training does between uses."""
    if storage is None or storage.nbytes() < span.stop:
        raise Gone
    nothing = torch.empty(0, dtype=torch.uint8, device=storage.device)
    return nothing.set_(storage, span.start, (len(span),), (1,))


class Memory:
    def __init__(self, describe: Callable[[Any], Origin]) -> None:
        """`describe` gives the Origin of a storage that no recorded op wrote."""
        self.describe = describe
        self._latest: weakref.WeakKeyDictionary[Any, Content] = weakref.WeakKeyDictionary()

    def read(self, tensor: Any) -> View:
        storage = tensor.untyped_storage()
        content = self._latest.get(storage)
        if content is None:
            content = self._latest[storage] = Outside(storage, self)
        return View(tensor, content)

    def create(self, tensor: Any) -> View:
        storage = tensor.untyped_storage()
        content = self._latest[storage] = Content(storage)
        return View(tensor, content)

    def overwrite(self, tensor: Any) -> View:
        """The tensor after a write to it."""
        old = self.read(tensor)
        storage, replaced = tensor.untyped_storage(), old.content
        is_partial = not old.covers_storage() and replaced.depth < _MOST_PARTIAL_WRITES
        replaced.overwritten = old.span()
        content = self._latest[storage] = Content(storage, replaced if is_partial else None)
        replaced.after = weakref.ref(content)
        return View(tensor, content)
