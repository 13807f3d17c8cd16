"""A dispatch mode that sees each op, and runs it as PyTorch would have with no mode.

A mode's handler runs with the dispatcher's upper layers switched off, and some kernels rely on
them. Besides, autograd takes apart the ops that are built from others, such as `linear` and `to`,
before a mode sees them, but in inference mode they arrive whole. Each would be opaque, and one that
may return a view, as `to` does, would hide its result altogether.
"""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from .schemas import tensors_in

_KEYS = torch._C.DispatchKey
_OTHER_KERNELS = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
# Under a mode, the parts of these also compute singular vectors, and so round otherwise.
_KEPT_WHOLE = ("aten::linalg_", "aten::nuclear_norm")


class OpMode(TorchDispatchMode):  # type: ignore[misc]
    """Hands `run` each op that has a kernel of its own, below autograd and autocast."""

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise compiled code would run eagerly, and round differently."""
        return True

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if not isinstance(func, torch._ops.OpOverload) or _is_tracing_a_graph():
            return func(*args, **kwargs)
        if any(it.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for it in types):
            return NotImplemented  # the subclass goes first, and its own ops come back here
        if _is_composite(func, args):
            with self:
                return _run_in_parts(func, args, kwargs)
        return self.run(func, args, kwargs)

    def run(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


def has_compiled_code() -> bool:
    """The counter and the stance are private, and may be absent."""
    dynamo = vars(torch).get("_dynamo")
    counters = getattr(getattr(dynamo, "utils", None), "counters", {})
    stance = getattr(getattr(dynamo, "eval_frame", None), "_stance", None)
    is_eager = getattr(stance, "stance", "") == "force_eager"
    return bool(counters.get("stats", {}).get("unique_graphs")) and not is_eager


def _is_tracing_a_graph() -> bool:
    """As torch.export does. Its tensors have no values, and a measurement would join the graph."""
    return any(mode.is_infra_mode() for mode in _get_current_dispatch_mode_stack())


def run_whole(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Without these layers a kernel's own lazy conj() is ignored, and a complex pinv is wrong."""
    with _switched(_KEYS.Conjugate, on=True), _switched(_KEYS.Negative, on=True):
        return func(*args, **kwargs)


def _is_composite(func: Any, args: Any) -> bool:
    """Whether PyTorch, given these arguments, would run the op as a series of others."""
    if not _has_kernel(func, "CompositeImplicitAutograd") or func.name().startswith(_KEPT_WHOLE):
        return False
    tensors = list(tensors_in(args))
    if any(it.layout != torch.strided or it.is_nested or it.is_quantized for it in tensors):
        return False
    devices = (torch._C._dispatch_key_for_device(it.device.type) for it in tensors)
    return not any(_has_kernel(func, key) for key in (*_OTHER_KERNELS, *devices))


def _run_in_parts(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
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
