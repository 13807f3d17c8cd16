"""Tensors that wait in a scratch file, so that memory does not grow with a model's depth."""

from __future__ import annotations

import ctypes
from typing import IO, Any, NamedTuple

import torch

from ..running import Tensor


class Spooled(NamedTuple):
    like: Tensor  # without data: its dtype, shape and order of dimensions
    device: Any
    offset: int


def _bytes_of(dense: Tensor) -> Any:
    return (ctypes.c_char * (dense.numel() * dense.element_size())).from_address(dense.data_ptr())


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0

    def put(self, tensor: Tensor) -> Spooled:
        tensor = tensor.detach()
        spooled = Spooled(torch.empty_like(tensor, device="meta"), tensor.device, self._size)
        if tensor.numel():
            dense = tensor.resolve_conj().resolve_neg().to("cpu").contiguous()
            self._file.seek(self._size)
            self._size += self._file.write(_bytes_of(dense))
        return spooled

    def get(self, spooled: Spooled) -> Tensor:
        """On the CPU, in row-major order."""
        dense = torch.empty(spooled.like.shape, dtype=spooled.like.dtype, device="cpu")
        if dense.numel():
            self._file.seek(spooled.offset)
            self._file.readinto(_bytes_of(dense))  # type: ignore[attr-defined]
        return dense

    def restore(self, spooled: Spooled) -> Tensor:
        """As it was put."""
        return torch.empty_like(spooled.like, device=spooled.device).copy_(self.get(spooled))
