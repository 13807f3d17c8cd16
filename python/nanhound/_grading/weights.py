"""Gives the candidate the weights of the reference."""

from __future__ import annotations

from typing import Any

import torch

from .._verifying.arguments import Tensor, Tensors
from .._verifying.modules import State


def weights_of(model: Any) -> Tensors:
    """Its parameters, its buffers, and the tensors that are plain attributes."""
    attributes = {
        f"{prefix}.{name}".lstrip("."): it
        for prefix, module in model.named_modules()
        for name, it in vars(module).items()
        if torch.is_tensor(it)
    }
    return {name: it.detach() for name, it in (State({"": model}).tensors() | attributes).items()}


def _holds(own: Tensor, wanted: Tensor) -> bool:
    """A candidate may keep a matrix transposed, and a copy would undo that."""
    wanted = wanted.to(own.device, own.dtype)
    return bool(torch.equal(own, wanted) or (own.ndim == 2 and torch.equal(own.T, wanted)))


def _hold_all(own: list[Tensor], wanted: list[Tensor]) -> bool:
    """In any order."""
    rest = list(own)
    for it in wanted:
        place = next((i for i, other in enumerate(rest) if _holds(other, it)), None)
        if place is None:
            return False
        del rest[place]
    return True


def _copy(own: Tensor, wanted: Tensor) -> None:
    if not _holds(own, wanted):
        own.copy_(wanted)


def share(model: Any, wanted: Tensors) -> dict[str, list[str]]:
    """Returns the reference's names, by how the candidate came by their values. Those of one shape
    pair in order only if both models have equally many, and the seed has not made them equal."""
    own = weights_of(model)
    ways: dict[str, list[str]] = {"by_name": [], "by_order": [], "by_seed": []}
    by_shape: dict[Any, list[str]] = {}
    for name, it in wanted.items():
        if name in own and own[name].shape == it.shape:
            _copy(own.pop(name), it)
            ways["by_name"].append(name)
        else:
            by_shape.setdefault(it.shape, []).append(name)
    for shape, names in by_shape.items():
        ours, theirs = [it for it in own.values() if it.shape == shape], [wanted[n] for n in names]
        is_paired = len(ours) == len(theirs)
        if is_paired and not _hold_all(ours, theirs):
            for pair in zip(ours, theirs):
                _copy(*pair)
        ways["by_order" if is_paired else "by_seed"] += names
    return ways
