"""A plain run of a model, with what crossed each module's boundary."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..._arrays import dtype_name
from ..._trees import leaves
from ..running import Tensor, is_float
from .boundaries import Boundaries, Boundary, Call
from .spool import Spool, Spooled

WHOLE = Call("", 0)


class Trace(Boundaries):
    def __init__(self, modules: dict[str, Any], spool: Spool) -> None:
        super().__init__(modules)
        self.callers: dict[Call, Call | None] = {}  # in the order begun
        self.autocasts: dict[Call, str] = {}
        self.values: dict[Boundary, Spooled] = {}
        self.gradients: dict[Boundary, Spooled | None] = {}  # None if one was needed and not made
        self.parameters: dict[str, Spooled | None] = {}  # their gradients
        self.buffers: dict[str, Spooled] = {}  # after the run
        self.main = ""  # the name of the result that errors are measured in
        self.spool = spool

    def enter(self, call: Call, caller: Call | None) -> None:
        self.callers[call] = caller
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                self.autocasts[call] = str(torch.get_autocast_dtype(device)).removeprefix("torch.")

    def cross(self, boundary: Boundary, tensor: Tensor) -> Tensor | None:
        self.values[boundary] = self.spool.put(tensor)
        if not (tensor.requires_grad and torch.is_grad_enabled()):
            return None
        self.gradients[boundary] = None
        return tensor.detach()

    def cross_back(self, boundary: Boundary, gradient: Tensor) -> Tensor:
        self.gradients[boundary] = self.spool.put(gradient.to_dense())
        return gradient

    def results(self) -> dict[str, Spooled]:
        """Of the whole model."""
        own = ((key.name, it) for key, it in self.values.items() if key[:2] == (WHOLE, True))
        return {name: it for names, it in own for name in names.split(" = ")}

    def has_halves(self) -> bool:
        return any(dtype in ("float16", "bfloat16") for _, dtype in self.dtypes())

    def dtypes(self) -> Iterator[tuple[Call, str]]:
        return ((key.call, dtype_name(it.like)) for key, it in self.values.items())

    @contextmanager
    def spooling_saved_tensors(self, model: Any) -> Iterator[None]:
        """Those that autograd keeps for the backward pass, but for the model's own."""
        held = {it.untyped_storage()._cdata for it in model.parameters()}

        def pack(it: Tensor) -> Any:
            is_plain = it.layout == torch.strided and type(it) is torch.Tensor
            return (
                self.spool.put(it) if is_plain and it.untyped_storage()._cdata not in held else it
            )

        def unpack(it: Any) -> Tensor:
            return self.spool.restore(it) if isinstance(it, Spooled) else it

        with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
            yield


def floats_of(result: Any) -> dict[str, Tensor]:
    return {name: it for name, it in leaves(result, "result") if is_float(it) and it.numel()}


def main_of(results: dict[str, Tensor]) -> str:
    """The first that is more than one number, such as the logits beside a loss."""
    return next((name for name, it in results.items() if it.numel() > 1), next(iter(results), ""))


def upstream_of(name: str, result: Tensor) -> Tensor:
    """Random, and of about unit length, so that it overflows no gradient in f16."""
    generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
    values = torch.randn(result.shape, generator=generator, dtype=torch.float32, device="cpu")
    values = values.sign() if result.numel() == 1 else values
    return values.mul_(2.0 ** -int(math.log2(result.numel()) / 2)).to(result.device, result.dtype)
