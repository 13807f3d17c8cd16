"""Says which value a tensor holds now, whatever has been written to its storage."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from ..values import Value, operand

Tensor = Any


class Layout(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int


def dtype_of(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def layout_of(tensor: Tensor) -> Layout:
    return Layout(dtype_of(tensor), tuple(tensor.shape), tensor.stride(), tensor.storage_offset())


def placed(storage: Any, like: Tensor) -> Tensor:
    """A tensor that lies in the storage as `like` does in its own."""
    view = torch.empty(0, dtype=like.dtype, device=like.device)
    return view.set_(storage, like.storage_offset(), like.shape, like.stride())


def _order_of(layout: Layout) -> list[int]:
    """Its dimensions, from the outermost in memory."""
    return sorted(range(len(layout.shape)), key=lambda dim: -layout.strides[dim])


def fills_storage(tensor: Tensor) -> bool:
    """With each element once."""
    layout, count = layout_of(tensor), 1
    for dim in reversed(_order_of(layout)):
        if layout.shape[dim] > 1 and layout.strides[dim] != count:
            return False
        count *= layout.shape[dim]
    return count * int(tensor.element_size()) == int(tensor.untyped_storage().nbytes())


@dataclass
class _Storage:
    views: dict[Layout, Value] = field(default_factory=dict)  # since the last write
    whole: tuple[Value, Layout] | None = None  # None while it is as the caller gave it


class Memory:
    def __init__(self) -> None:
        # A weak reference keeps another storage from taking the address of one that is freed.
        self._storages: dict[Any, _Storage] = {}
        self._given: dict[Any, list[Value]] = {}  # the operands in each storage of the caller's
        self._saved: dict[Any, tuple[Any, Any]] = {}  # such a storage, and its first contents
        self._scratch: set[Any] = set()

    def read(self, tensor: Tensor) -> Value:
        value = self._read_stored(tensor)
        if tensor.is_conj():
            value = Value("conj({0})", [value], value.dtype)
        return Value("neg({0})", [value], value.dtype) if tensor.is_neg() else value

    def define(self, tensor: Tensor, value: Value) -> None:
        """The tensor is an op's result: a new one, or a view."""
        key = StorageWeakRef(tensor.untyped_storage())
        if key not in self._storages:
            size = tensor.untyped_storage().nbytes() // tensor.element_size()
            unset = Value(f"empty([{size}], {{dtype}})", (), value.dtype)
            self._storages[key] = _Storage(whole=(unset, Layout(value.dtype, (size,), (1,), 0)))
            self.write(tensor, value)
        elif not (tensor.is_conj() or tensor.is_neg()):
            self._storages[key].views.setdefault(layout_of(tensor), value)

    def note_scratch(self, tensor: Tensor) -> None:
        """PyTorch has made it for itself, and may fill it without an op. So it counts as given."""
        self._scratch.add(StorageWeakRef(tensor.untyped_storage()))

    def prepare_write(self, tensor: Tensor) -> None:
        """Keeps what the caller's storage held, for its operands and for `restore`."""
        self._read_stored(tensor)
        key = StorageWeakRef(tensor.untyped_storage())
        if key in self._given and key not in self._saved:
            copy = tensor.untyped_storage().clone()
            self._saved[key] = tensor.untyped_storage(), copy
            for value in self._given[key]:
                value.array = placed(copy, value.array)

    def write(self, tensor: Tensor, value: Value) -> None:
        storage = self._storages[StorageWeakRef(tensor.untyped_storage())]
        layout = layout_of(tensor)
        if fills_storage(tensor):
            storage.whole = value, layout
        elif tensor.numel() > 0:
            flat, flat_layout = self._flat(tensor)
            text = f"{_strided('{name}', layout)}.copy_({{1}})"
            changed = Value(text, [flat, value], flat.dtype, value.op, value.line)
            changed.writes_to_copy = True
            storage.whole = changed, flat_layout
        storage.views = {layout: value}

    def is_written(self, tensor: Tensor) -> bool:
        return StorageWeakRef(tensor.untyped_storage()) in self._saved

    def forget_freed(self) -> None:
        """Their values may be all that keeps some operands in memory."""
        self._storages = {key: it for key, it in self._storages.items() if not key.expired()}

    def restore(self) -> None:
        """Undoes each write to a storage of the caller's."""
        for key, (storage, copy) in self._saved.items():
            if key not in self._scratch and storage.nbytes() == copy.nbytes():  # out= may resize
                storage.copy_(copy)

    def _read_stored(self, tensor: Tensor) -> Value:
        key = StorageWeakRef(tensor.untyped_storage())
        if key not in self._storages:
            self._storages[key], self._given[key] = _Storage(), []
        storage, layout = self._storages[key], layout_of(tensor)
        if layout in storage.views:
            return storage.views[layout]
        if storage.whole is None and key not in self._saved:
            value = operand(placed(tensor.untyped_storage(), tensor), layout.dtype)
            self._given[key].append(value)
        elif tensor.numel() == 0:
            value = Value(f"zeros({list(layout.shape)}, {{dtype}})", (), layout.dtype)
        else:
            flat = self._flat(tensor)[0]
            text = _strided("{0}.clone()" if not flat.writes_to_copy else "{0}", layout)
            value = Value(text, [flat], layout.dtype, flat.op, flat.line)
        return storage.views.setdefault(layout, value)

    def _flat(self, tensor: Tensor) -> tuple[Value, Layout]:
        """All of its storage as a vector of its dtype."""
        key, dtype = StorageWeakRef(tensor.untyped_storage()), dtype_of(tensor)
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        flat_layout = Layout(dtype, (size,), (1,), 0)
        whole = self._storages[key].whole
        if whole is None:
            first = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
            return operand(first.set_(self._saved[key][1]), dtype), flat_layout
        value, layout = whole
        if layout == flat_layout:
            return whole
        text = f"{{0}}.permute({_order_of(layout)}).reshape(-1)"
        if layout.dtype != dtype:
            text = _reinterpreted(text, layout.dtype, dtype)
        return Value(text, [value], dtype, value.op, value.line), flat_layout


def _strided(name: str, layout: Layout) -> str:
    return f"as_strided({name}, {list(layout.shape)}, {list(layout.strides)}, {layout.offset})"


def _reinterpreted(vector: str, dtype: str, other: str) -> str:
    if "complex" in dtype:
        return f"view_as_real({vector}).reshape(-1)"
    if "complex" in other:
        return f"view_as_complex({vector}.reshape(-1, 2))"
    return f"{vector}.to({dtype}).view({other}).to({{dtype}})"
