"""The parameters and buffers of a kernel and of its reference."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from .arguments import Tensors
from .placement import have_same_bits


def _module_of(function: Any) -> Any:
    owners = function, getattr(function, "__self__", None)
    return next((it for it in owners if isinstance(it, torch.nn.Module)), None)


def is_compiled(function: Any) -> bool:
    return hasattr(function, "_orig_mod") or hasattr(function, "_torchdynamo_orig_callable")


class State:
    """torch.compile wraps a module, and its wrapper is left out of the names."""

    def __init__(self, module: Any) -> None:
        self._module = torch.nn.Module() if module is None else module
        self.parameters = self._named(self._module.named_parameters())

    @staticmethod
    def _named(pairs: Any) -> Tensors:
        return {name.replace("_orig_mod.", ""): it for name, it in pairs}

    def tensors(self) -> Tensors:
        return self.parameters | self._named(self._module.named_buffers())

    @contextmanager
    def kept(self) -> Iterator[Tensors]:
        """Yields copies of its tensors. Afterwards it has the same tensors with those values."""
        buffers = [(it, dict(it._buffers)) for it in self._module.modules()]
        tensors = self.tensors()
        copies = {name: it.detach().clone() for name, it in tensors.items()}
        try:
            yield copies
        finally:
            for module, own in buffers:
                module._buffers.update(own)
            for name, it in tensors.items():
                if not have_same_bits(it, copies[name]):
                    it.data.copy_(copies[name])


class Pair:
    """A function beside a module may use that module's tensors."""

    def __init__(self, kernel: Any, reference: Any) -> None:
        own, other = _module_of(kernel), _module_of(reference)
        self.kernel = State(other if own is None else own)
        self.reference = State(own if other is None else other)
        self.is_reference_a_module = other is not None
        self.wider: dict[Any, Any] = {}  # the reference's dtype for one of the kernel's
        ours, theirs = self.kernel.parameters, self.reference.parameters
        for side, names in ("kernel", ours.keys() - theirs), ("reference", theirs.keys() - ours):
            if names:
                raise ValueError(
                    f"parameters pair by name, and only the {side} has {', '.join(sorted(names))}"
                )
        for name, it in ours.items():
            self._pair(name, it, theirs[name])

    def _pair(self, name: str, ours: Any, theirs: Any) -> None:
        if torch.nn.parameter.is_lazy(ours) or torch.nn.parameter.is_lazy(theirs):
            raise ValueError(f"the parameter {name} has no values yet; call its module once first")
        if ours.shape != theirs.shape:
            shapes = f"{list(ours.shape)} in the kernel and {list(theirs.shape)} in the reference"
            raise ValueError(f"the parameter {name} has the shape {shapes}")
        if ours is not theirs and not have_same_bits(ours, theirs.detach().to(ours.dtype)):
            raise ValueError(
                f"the parameter {name} has other values in the kernel than in the reference; "
                "load the state_dict() of one into the other"
            )
        if theirs.element_size() > ours.element_size():
            self.wider[ours.dtype] = theirs.dtype
