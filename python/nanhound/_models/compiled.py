"""Modules that torch.compile has wrapped, or has changed in place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch

_MOST_GRAPHS = 10_000  # past its own limit, the compiler would run a function eagerly


def is_wrapper(module: Any) -> bool:
    return "_orig_mod" in module._modules


def is_compiled(module: Any) -> bool:
    return is_wrapper(module) or module._compiled_call_impl is not None


def plain_name(name: str) -> str:
    return ".".join(it for it in name.split(".") if it != "_orig_mod")


@contextmanager
def uncompiled(model: Any) -> Iterator[None]:
    """Meanwhile each of its modules runs eagerly."""
    with ExitStack() as stack:
        for module in filter(is_compiled, model.modules()):
            members = vars(module)
            name = "forward" if is_wrapper(module) else "_compiled_call_impl"
            stack.callback(members.__setitem__, name, members[name])
            members[name] = module._modules.get("_orig_mod")
        yield


def _calling(function: Any) -> Any:
    """The compiler skips a function of PyTorch's own, unless another calls it."""
    return lambda *args, **kwargs: function(*args, **kwargs)


@contextmanager
def compiled_like(wrapper: Any, modules: list[Any]) -> Iterator[None]:
    """Meanwhile each is compiled by itself, with the wrapper's options."""
    limits = dict.fromkeys(("cache_size_limit", "accumulated_cache_size_limit"), _MOST_GRAPHS)
    with torch._dynamo.config.patch(limits), ExitStack() as stack:
        for it in modules:
            forward = wrapper.dynamo_ctx(_calling(it.forward))
            stack.enter_context(mock.patch.object(it, "forward", forward))
        yield
