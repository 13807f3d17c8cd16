"""Which modules and tensors of two forms of a model stand for each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from typing import Any

import torch

from .. import running
from ..compiled import plain_name
from ..running import Tensor
from .boundaries import Call
from .traces import Trace


def modules_of(model: Any) -> dict[str, Any]:
    """Of a module and the wrapper that torch.compile gives it, the wrapper."""
    modules: dict[str, Any] = {}
    for name, it in model.named_modules():
        modules.setdefault(plain_name(name), it)
    return modules


def _prefix(names: set[str], others: set[str]) -> str:
    """That a wrapper, such as DistributedDataParallel, has put before the names of its model."""

    def shared(prefix: str) -> int:
        return sum(f"{prefix}{it}" in names for it in others if it)

    return max(["", *sorted(f"{it}." for it in names if it and it.count(".") < 2)], key=shared)


def owner_of(name: str) -> str:
    return name.rpartition(".")[0]


def nearest_among(modules: Container[str], name: str) -> str:
    """That module, or the innermost one around it. `modules` must have the model itself."""
    while name not in modules:
        name = owner_of(name)
    return name


def is_inside(name: str, module: str) -> bool:
    return name != module and (not module or name.startswith(f"{module}."))


class Pairing:
    """All is by the names in the reference."""

    def __init__(self, candidate: Any, reference: Any) -> None:
        self.references = modules_of(reference)
        own = modules_of(candidate)
        self._prefix = _prefix(set(own), set(self.references))
        self.candidates = self.by_name(own.items())
        self.own_tensors = self.by_name(running.tensors_of(candidate).items())
        theirs = {plain_name(name): it for name, it in running.tensors_of(reference).items()}
        self.tensors: dict[str, Tensor] = {}  # the candidate's
        self.rounded: set[str] = set()  # those that are the reference's, cast
        for name, it in theirs.items():
            self._pair_tensor(name, it, theirs)
        self.fused = self._find_fused(theirs)

    def by_name(self, named: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """Of what the candidate has."""
        plain = ((plain_name(name), it) for name, it in named)
        start = self._prefix
        return {
            name.removeprefix(start): it for name, it in plain if name.startswith(start) or not name
        }

    def _pair_tensor(self, name: str, theirs: Tensor, named: dict[str, Tensor]) -> None:
        """A module that the candidate has wrapped holds it under another name."""
        ours = self.own_tensors.get(name)
        if ours is None:
            inside = (it for key, it in self.own_tensors.items() if is_inside(key, owner_of(name)))
            taken = {id(it) for key, it in self.own_tensors.items() if key in named}
            taken |= set(map(id, self.tensors.values()))
            ours = next((it for it in inside if id(it) not in taken and _is_cast(it, theirs)), None)
        if ours is not None and ours.shape == theirs.shape:
            self.tensors[name] = ours
            self.rounded |= {name} if _is_cast(ours, theirs) else set()

    def _find_fused(self, theirs: dict[str, Tensor]) -> set[str]:
        """A module that is now an Identity beside one that has changed, as a batch norm that was
        folded into its convolution. They are right only together."""
        changed = {owner_of(it) for it in theirs if it not in self.rounded}
        changed |= {
            name
            for name, it in self.references.items()
            if type(it) is not type(self.candidates.get(name, it))
        }
        families = defaultdict(set)
        for name in filter(None, changed):
            families[owner_of(name)].add(name)
        return {
            name
            for family in families.values()
            if len(family) > 1
            and any(type(self.candidates.get(it)) is torch.nn.Identity for it in family)
            for name in family
        }

    def paired(self, ours: Trace, theirs: Trace) -> set[str]:
        """The modules that both call as often, each time with a result of the same shape."""
        counts = [Counter(it.module for it in trace.callers) for trace in (ours, theirs)]
        alike = {
            key.call
            for key, it in theirs.values.items()
            if key.is_result and key in ours.values and ours.values[key].like.shape == it.like.shape
        }
        return {""} | {
            name
            for name, count in counts[1].items()
            if count == counts[0][name]
            and all(Call(name, i) in alike for i in range(count))
            and not any(name == it or is_inside(name, it) for it in self.fused)
        }


def _is_cast(ours: Tensor, theirs: Tensor) -> bool:
    if ours is theirs:
        return True
    if ours.shape != theirs.shape or ours.is_floating_point() != theirs.is_floating_point():
        return False
    return bool(torch.equal(ours.detach(), theirs.detach().to(ours.device, ours.dtype)))
