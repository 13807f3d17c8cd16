"""Runs an op from within a dispatch mode as PyTorch would have run it with none.

A mode's handler runs with the dispatcher's upper layers switched off, and some kernels rely on
them. Besides, autograd takes apart the ops that are built from others, such as `linear` and `to`,
before a mode sees them, but in inference mode they arrive whole. Each would be opaque, and one that
may return a view, as `to` does, would hide its result altogether.
"""

from __future__ import annotations

import functools
from typing import Any

import torch

from .schemas import tensors_in

_KEYS = torch._C.DispatchKey
_OTHER_KERNELS = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
# Under a mode, the parts of these also compute singular vectors, and so round otherwise.
_KEPT_WHOLE = ("aten::linalg_", "aten::nuclear_norm")


def run_whole(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Without these layers a kernel's own lazy conj() is ignored, and a complex pinv is wrong."""
    with _switched(_KEYS.Conjugate, on=True), _switched(_KEYS.Negative, on=True):
        return func(*args, **kwargs)


def is_composite(func: Any, args: Any) -> bool:
    """Whether PyTorch, given these arguments, would run the op as a series of others."""
    if not _has_kernel(func, "CompositeImplicitAutograd") or func.name().startswith(_KEPT_WHOLE):
        return False
    tensors = list(tensors_in(args))
    if any(it.layout != torch.strided or it.is_nested or it.is_quantized for it in tensors):
        return False
    devices = (torch._C._dispatch_key_for_device(it.device.type) for it in tensors)
    return not any(_has_kernel(func, key) for key in (*_OTHER_KERNELS, *devices))


def run_in_parts(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A view of a weight must still require a gradient, or matmul sums in another order, and an op
    that tracks its own view must not have it tracked twice. The kernel is named because `decompose`
    prefers one that only compilers use."""
    with _switched(_KEYS.ADInplaceOrView, on=not _has_kernel(func, "ADInplaceOrView")):
        return run_whole(func._op_dk, (_KEYS.CompositeImplicitAutograd, *args), kwargs)


def _switched(key: Any, on: bool) -> Any:
    return torch._C._SetExcludeDispatchKeyGuard(key, not on)


@functools.cache
def _has_kernel(func: Any, key: str) -> bool:
    name = func.name()
    is_dispatched = torch._C._dispatch_has_kernel(name)  # TorchScript's own ops are not
    return bool(is_dispatched and torch._C._dispatch_has_kernel_for_dispatch_key(name, key))
