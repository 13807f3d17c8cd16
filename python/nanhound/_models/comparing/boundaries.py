"""The tensors that go into and out of each module, and their gradients."""

from __future__ import annotations

import functools
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch

from ..._tracing.pytorch.memory import is_followed
from ..._trees import leaves, rebuilt
from ..running import Tensor


class Call(NamedTuple):
    module: str
    number: int  # among that module's calls


class Boundary(NamedTuple):
    call: Call
    is_result: bool
    name: str  # within the arguments or the result. A tensor that is there twice has both names


class _Crossing(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, _: Tensor, anchor: Tensor, new: list[Tensor], back: Any) -> Tensor:
        context.back = back
        return new[0]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return context.back(gradient), None, None, None


class Boundaries:
    """Calls `cross` for each tensor, and `cross_back` for its gradient. Each module gets a tensor
    of its own, so a gradient there is of that module's use alone."""

    def __init__(self, modules: dict[str, Any]) -> None:
        self.anchor = torch.zeros((), requires_grad=True)  # its gradient needs all the others
        self._modules = modules
        self._counts: Counter[str] = Counter()
        self._open: list[tuple[Call, list[tuple[Tensor, Tensor, int]]]] = []

    @property
    def running(self) -> Call | None:
        """The innermost call. It has begun once its arguments have crossed."""
        return self._open[-1][0] if self._open else None

    def enter(self, call: Call, caller: Call | None) -> None:
        """Comes before the arguments of a call."""

    def leave(self, call: Call) -> None:
        """Comes after its result."""

    def cross(self, boundary: Boundary, tensor: Tensor) -> Tensor | None:
        """The values to go on with, detached; or None to leave the tensor alone."""
        raise NotImplementedError

    def cross_back(self, boundary: Boundary, gradient: Tensor) -> Tensor:
        raise NotImplementedError

    @contextmanager
    def attached(self) -> Iterator[None]:
        """A module's other hooks count as parts of it."""
        opaque = torch.compiler.disable if "torch._dynamo" in sys.modules else lambda it: it
        with ExitStack() as stack:
            for name, module in self._modules.items():
                before = opaque(functools.partial(self._before, name))
                pre_hook = module.register_forward_pre_hook(before, prepend=True, with_kwargs=True)
                stack.enter_context(pre_hook)
                after = opaque(functools.partial(self._after, name))
                stack.enter_context(module.register_forward_hook(after))
            yield

    def _before(self, name: str, _: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """A list or a dict may be one that the module changes, and must not be replaced."""
        if _is_run_again():
            return None
        call = Call(name, self._counts[name])
        self._counts[name] += 1
        self.enter(call, self.running)
        given = {f"argument {key}": it for key, it in (*enumerate(args), *kwargs.items())}
        passed = {key: it for key, it in given.items() if isinstance(it, (torch.Tensor, tuple))}
        crossed, pairs = self._cross_all(call, False, passed)
        self._open.append((call, [(old, new, new._version) for old, new in pairs]))
        values = list((given | crossed).values())
        return tuple(values[: len(args)]), dict(zip(kwargs, values[len(args) :]))

    def _after(self, name: str, _: Any, args: Any, result: Any) -> Any:
        if _is_run_again():
            return None
        while self._open[-1][0].module != name:  # its own code has caught their exceptions
            self._open.pop()
        call, arguments = self._open.pop()
        crossed, _ = self._cross_all(call, True, {"result": result})
        for old, new, version in arguments:
            if new._version != version:
                with torch.autograd._unsafe_preserve_version_counter(old):
                    old.copy_(new)
        self.leave(call)
        return crossed.get("result", result)

    def _cross_all(
        self, call: Call, is_result: bool, trees: dict[str, Any]
    ) -> tuple[dict[str, Any], list[tuple[Tensor, Tensor]]]:
        """The trees that have changed, and each tensor beside its replacement."""
        named: dict[int, tuple[Tensor, list[str]]] = {}
        for key, tree in trees.items():
            for name, it in leaves(tree, key):
                if is_followed(it):
                    named.setdefault(id(it), (it, []))[1].append(name)
        news = {}
        for tensor, names in named.values():
            boundary = Boundary(call, is_result, " = ".join(names))
            if (new := self.cross(boundary, tensor)) is None:
                continue
            if tensor.requires_grad and torch.is_grad_enabled():
                back = functools.partial(self.cross_back, boundary)
                new = _Crossing.apply(tensor, self.anchor, [new], back)
            news[id(tensor)] = new
        changed = {
            key: rebuilt(tree, "", lambda _, it: news.get(id(it), it))
            for key, tree in trees.items()
            if any(id(it) in news for _, it in leaves(tree, ""))
        }
        return changed, [(named[key][0], it) for key, it in news.items()]


def _is_run_again() -> bool:
    """As a checkpoint does, during the backward pass."""
    return torch._C._current_autograd_node() is not None
