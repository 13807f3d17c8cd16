"""The `with` block: it starts the recorder, and checks losses, gradients and parameters."""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch.optim import optimizer as optimizers
from torch.utils._python_dispatch import _disable_current_modes

from ..._error import NumericalError
from .alarms import Alarms, Role, Suspect, suspect_of
from .memory import is_followed
from .ops import Op
from .outputs import Outputs
from .recorder import Recorder
from .schemas import tensors_in
from .sites import Sites

_running = threading.Lock()  # a watch wraps functions of PyTorch's, which all threads share
# What PyTorch and its users raise when they meet a NaN.
_REFUSALS = (RuntimeError, ValueError, AssertionError, FloatingPointError)


class Watcher:
    def __init__(self, model: Any, raises: bool, out: Path, history_bytes: int) -> None:
        if model is not None and not isinstance(model, torch.nn.Module):
            raise TypeError(f"watch takes a torch.nn.Module, not a {type(model).__name__}")
        self._model = model
        self._history_bytes = history_bytes
        self._alarms = Alarms(raises, out, history_bytes)

    def __enter__(self) -> list[NumericalError]:
        if not _running.acquire(blocking=False):
            raise RuntimeError("another nanhound.watch is running, and one sees everything")
        with contextlib.ExitStack() as stack:
            stack.callback(_running.release)
            self._thread = threading.get_ident()
            self._sites = Sites(self._model)
            self._outputs = Outputs()
            self._recorder = Recorder(self._sites, self._history_bytes, self)
            self._scaler: Any = None
            self._scaled_losses: weakref.WeakValueDictionary[int, Any] = (
                weakref.WeakValueDictionary()
            )
            self._leaves: dict[int, Any] = {}
            stack.callback(self._recorder.history.clear)
            self._attach(stack)
            stack.enter_context(self._recorder)
            self._detach = stack.pop_all()
        return self._alarms.errors

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._detach, _disable_current_modes():
            if kind is None:
                self._alarms.warn_of_compiled_code()
                for suspect in self._outputs.remaining():
                    self._consider(Role.OUTPUT, [suspect])
            elif issubclass(kind, _REFUSALS):
                self._consider(Role.OUTPUT, [self._outputs.behind_failure(kind)])

    def before(self, op: Op) -> None:
        op.is_scaled = self._scaler is not None and op.site.phase == "backward"
        self._consider(Role.OUTPUT, self._outputs.taken_by(op))

    def after(self, op: Op) -> None:
        for role, suspect in self._outputs.note(op, self._sites.is_in_backward):
            self._consider(role, [suspect])

    def forgotten(self, op: Op) -> None:
        self._outputs.forgotten(op)

    def _attach(self, stack: contextlib.ExitStack) -> None:
        """PyTorch has hooks for an optimiser's step, and none for the other two."""
        for owner, name, wrapper in (
            (torch.autograd, "backward", self._backward),
            (torch.amp.GradScaler, "scale", self._scale),
        ):
            original = getattr(owner, name)
            stack.callback(setattr, owner, name, original)
            setattr(owner, name, self._wrapped(original, wrapper))
        stack.enter_context(optimizers.register_optimizer_step_pre_hook(self._before_step))
        stack.enter_context(optimizers.register_optimizer_step_post_hook(self._after_step))

    def _wrapped(self, original: Any, wrapper: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            if self._is_watched_thread() or self._sites.is_in_backward:
                return wrapper(original, *args, **kwargs)
            return original(*args, **kwargs)

        return call

    def _is_watched_thread(self) -> bool:
        return threading.get_ident() == self._thread

    def _scale(self, original: Any, scaler: Any, outputs: Any) -> Any:
        if not scaler.is_enabled():
            return original(scaler, outputs)
        self._check(Role.LOSS, (("the loss", it) for it in tensors_in(outputs)), of_zeros=False)
        self._scaler = scaler
        scaled = original(scaler, outputs)
        self._scaled_losses.update((id(it), it) for it in tensors_in(scaled))
        return scaled

    def _backward(self, original: Any, tensors: Any, *args: Any, **kwargs: Any) -> Any:
        roots = list(tensors_in(tensors))
        self._leaves.update((id(it), it) for it in _leaves_behind(roots))
        if self._sites.is_in_backward:  # a checkpoint's own pass, within the user's
            return original(tensors, *args, **kwargs)
        self._alarms.warn_of_compiled_code()
        losses = [it for it in roots if it.numel() == 1 and id(it) not in self._scaled_losses]
        self._check(Role.LOSS, (("the loss", it) for it in losses), of_zeros=False)
        self._outputs.taken_as_loss(
            self._recorder.memory.read(it) for it in roots if is_followed(it)
        )
        self._sites.is_in_backward = True
        try:
            returned = original(tensors, *args, **kwargs)
        finally:
            self._sites.is_in_backward = False
            leaves, self._leaves = self._leaves.values(), {}
        gradients = ((self._gradient_of(it), it.grad) for it in leaves)
        self._check(Role.GRADIENT, gradients, of_zeros=True)
        return returned

    def _gradient_of(self, leaf: Any) -> Callable[[], str]:
        return lambda: f"the gradient of {self._sites.name_of(leaf)}"

    def _before_step(self, optimizer: Any, *_: Any) -> None:
        if self._is_watched_thread():
            self._check(Role.GRADIENT, self._zero_gradients(optimizer), of_zeros=True)
            self._sites.is_in_step = True

    def _zero_gradients(self, optimizer: Any) -> Iterator[tuple[Callable[[], str], Any]]:
        """Clipping by a norm that has overflowed leaves these, after `backward` has passed them."""
        for parameter in _parameters_of(optimizer):
            gradient = parameter.grad
            if is_followed(gradient) and self._recorder.memory.read(gradient).is_suspect_zero:
                yield self._gradient_of(parameter), gradient

    def _after_step(self, optimizer: Any, *_: Any) -> None:
        if self._is_watched_thread():
            self._sites.is_in_step = False
            self._check(Role.PARAMETER, self._updated_by(optimizer), of_zeros=False)

    def _updated_by(self, optimizer: Any) -> Iterator[tuple[Callable[[], str], Any]]:
        def subject(prefix: str, parameter: Any) -> Callable[[], str]:
            return lambda: f"after the optimiser's step, {prefix}{self._sites.name_of(parameter)}"

        for parameter in _parameters_of(optimizer):
            yield subject("", parameter), parameter
            for key, state in optimizer.state.get(parameter, {}).items():
                yield subject(f"the {key} of ", parameter), state

    def _check(self, role: Role, named: Iterable[tuple[Any, Any]], of_zeros: bool) -> None:
        """A name may be a function, since finding one takes a search of the model."""
        suspects = []
        with _disable_current_modes(), torch.no_grad():
            for name, tensor in named:
                tensor = getattr(tensor, "_local_tensor", tensor)  # this rank's part of a DTensor
                suspect = is_followed(tensor) and suspect_of(
                    "", self._recorder.memory.read(tensor), of_zeros
                )
                if suspect:
                    suspects.append(suspect._replace(subject=name() if callable(name) else name))
            self._consider(role, suspects)

    def _consider(self, role: Role, suspects: Iterable[Suspect | None]) -> None:
        found = [it for it in suspects if it]
        if not found:
            return
        is_curable = self._scaler is not None and self._scaler.get_scale() > 1
        try:
            self._alarms.consider(role, found, is_curable)
        except NumericalError:
            self._outputs.clear()  # they are most likely the same error, to one who catches this
            raise


def _parameters_of(optimizer: Any) -> list[Any]:
    """Those that its step updates."""
    groups = optimizer.param_groups
    return [it for group in groups for it in group["params"] if it.grad is not None]


def _leaves_behind(roots: list[Any]) -> Iterator[Any]:
    """The tensors whose gradients a backward pass from these will fill."""
    nodes = [it.grad_fn for it in roots if it.grad_fn]
    seen = set(nodes)
    while nodes:
        node = nodes.pop()
        if type(node).__name__ == "AccumulateGrad":
            yield node.variable
        for earlier, _ in node.next_functions:
            if earlier is not None and earlier not in seen:
                seen.add(earlier)
                nodes.append(earlier)
