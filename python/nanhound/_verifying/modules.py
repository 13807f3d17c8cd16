"""The tensors that a kernel and its reference hold: parameters, buffers and closures."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch

from .arguments import Tensors
from .placement import have_same_bits


def _module_of(function: Any) -> Any:
    owners = function, getattr(function, "__self__", None)
    return next((it for it in owners if isinstance(it, torch.nn.Module)), None)


def is_compiled(function: Any) -> bool:
    return hasattr(function, "_orig_mod") or hasattr(function, "_torchdynamo_orig_callable")


def _variables(function: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """The modules among the arguments, and the modules and tensors that a function names."""
    found = {name: it for name, it in arguments.items() if isinstance(it, torch.nn.Module)}
    if isinstance(function, functools.partial):
        found |= {f"args[{i}]": it for i, it in enumerate(function.args)} | function.keywords
    elif inspect.isfunction(function := inspect.unwrap(function)):
        with suppress(ValueError):  # one of its variables has no value yet
            variables = inspect.getclosurevars(function)
            found |= {**variables.globals, **variables.nonlocals}
    return {
        name: it for name, it in found.items() if isinstance(it, (torch.nn.Module, torch.Tensor))
    }


class State:
    """Of modules and tensors by name. torch.compile wraps a module, and its wrapper is left out of
    the names."""

    def __init__(self, holders: dict[str, Any]) -> None:
        self._modules = {name: it for name, it in holders.items() if not torch.is_tensor(it)}
        self._loose = {name: it for name, it in holders.items() if torch.is_tensor(it)}
        self.parameters = self._loose | self._named("named_parameters")

    def _named(self, method: str) -> Tensors:
        return {
            name.replace("_orig_mod.", ""): it
            for prefix, module in self._modules.items()
            for name, it in getattr(module, method)(prefix)
        }

    def tensors(self) -> Tensors:
        return self.parameters | self._named("named_buffers")

    @contextmanager
    def kept(self) -> Iterator[Tensors]:
        """Yields copies of its tensors. Afterwards it has the same tensors with those values."""
        buffers = [
            (it, dict(it._buffers)) for top in self._modules.values() for it in top.modules()
        ]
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
    """A function beside a module may use that module's tensors. What two functions both name is
    judged as a module's parameters and buffers are, and what only the kernel names is its own."""

    def __init__(self, kernel: Any, reference: Any, arguments: dict[str, Any]) -> None:
        own, other = _module_of(kernel), _module_of(reference)
        named = _variables(kernel, arguments)
        ids = set(map(id, named.values()))
        shared = {
            name: it for name, it in _variables(reference, arguments).items() if id(it) in ids
        }
        if own is not None or other is not None:
            shared = {name: it for name, it in shared.items() if name in arguments}
            own, other = other if own is None else own, own if other is None else other
        self.kernel = State(shared if own is None else {"": own, **shared})
        self.reference = State(shared if other is None else {"": other, **shared})
        self.unpaired = State({name: it for name, it in named.items() if not torch.is_tensor(it)})
        self.is_reference_a_module = _module_of(reference) is not None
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
