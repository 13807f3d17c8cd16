"""Modules that torch.compile has wrapped, or has changed in place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock


def is_compiled(module: Any) -> bool:
    return "_orig_mod" in module._modules or module._compiled_call_impl is not None


def plain_name(name: str) -> str:
    return ".".join(it for it in name.split(".") if it != "_orig_mod")


@contextmanager
def uncompiled(model: Any) -> Iterator[None]:
    """Meanwhile each of its modules runs eagerly."""
    with ExitStack() as stack:
        for module in filter(is_compiled, model.modules()):
            members = vars(module)
            name = "forward" if "_orig_mod" in module._modules else "_compiled_call_impl"
            stack.callback(members.__setitem__, name, members[name])
            members[name] = module._modules.get("_orig_mod")
        yield


@contextmanager
def compiled_like(wrapper: Any, modules: list[Any]) -> Iterator[bool]:
    """Meanwhile each is compiled by itself, with the wrapper's options. Yields whether any is. A
    module that was compiled in place does not keep its options."""
    compile_function = vars(wrapper).get("dynamo_ctx")
    with ExitStack() as stack:
        for module in modules if compile_function else ():
            stack.enter_context(mock.patch.object(module, "forward", compile_function(module.forward)))
        yield bool(modules and compile_function)
