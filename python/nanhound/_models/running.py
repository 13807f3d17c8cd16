"""Runs a model so that it, its arguments and the random state stay as they were."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from .._trees import leaves, rebuilt

Tensor = Any
Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def is_float(it: object) -> bool:
    return bool(isinstance(it, torch.Tensor) and it.is_floating_point())


def tensors_of(model: Any) -> dict[str, Tensor]:
    return dict([*model.named_parameters(), *model.named_buffers()])


def dtype_of(model: Any) -> Any:
    """That of its first float parameter, which its inputs are likely to meet first."""
    return next((it.dtype for it in tensors_of(model).values() if is_float(it)), None)


def device_of(model: Any) -> Any:
    return next((it.device for it in tensors_of(model).values()), None)


def fresh(arguments: Arguments, casts: dict[Any, Any], device: Any = None) -> Arguments:
    """A copy, since a model may write to its arguments, as it does to a cache."""

    def copied(_: str, it: Any) -> Any:
        if not torch.is_tensor(it):
            return it if callable(it) else copy.deepcopy(it)
        new = it.detach().to(device or it.device, casts.get(it.dtype, it.dtype), copy=True)
        return new.requires_grad_(it.requires_grad).clone()

    own: Arguments = rebuilt(arguments, "", copied)
    return own


@contextmanager
def standing_in(model: Any, change: Callable[[str, Tensor], Tensor]) -> Iterator[None]:
    """Meanwhile `change` has replaced each parameter and buffer, and those that were tied still
    are. A buffer is a copy, since a model may write to it."""
    news = {id(it): change(name, it) for name, it in tensors_of(model).items()}
    for it in model.buffers():
        news[id(it)] = news[id(it)].clone()
    tables = [(it, dict(it)) for own in model.modules() for it in (own._parameters, own._buffers)]
    devices = {it.device for it in news.values() if it.is_cuda}
    try:
        for table, old in tables:
            table.update({name: news[id(it)] for name, it in old.items() if it is not None})
        with torch.random.fork_rng(devices):
            yield
    finally:
        for table, old in tables:
            table.update(old)


@contextmanager
def without_autocast() -> Iterator[None]:
    with ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        yield


def as_it_is(_: str, tensor: Tensor) -> Tensor:
    return tensor


def cast(tensor: Tensor, casts: dict[Any, Any]) -> Tensor:
    if tensor.dtype not in casts:
        return tensor
    new = tensor.detach().to(casts[tensor.dtype])
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    return torch.nn.Parameter(new, tensor.requires_grad) if is_parameter else new


def loss_of(result: Any) -> Tensor | None:
    """The result itself if it is one number, or else its first tensor or its member `loss`."""
    tensors = {name: it for name, it in leaves(result, "") if is_float(it)}
    named = (it for name, it in tensors.items() if name in ("['loss']", ".loss"))
    loss = next(named, next(iter(tensors.values()), None))
    return loss if loss is not None and loss.numel() == 1 else None


def is_masked(tensor: Tensor, dtype: Any = None) -> Tensor:
    """A mask has the least value of its dtype, which the tensor may have been widened from."""
    return tensor <= torch.finfo(dtype or tensor.dtype).min / 2
