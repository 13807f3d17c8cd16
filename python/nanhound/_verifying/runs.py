"""One run of the reference, or of the kernel, forward and backward."""

from __future__ import annotations

import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch

from .._recording.judging import Expected
from .._recording.pytorch import expectation_of, recording
from .._trees import leaves
from .arguments import Arguments, Tensor, Tensors
from .modules import Pair, is_compiled
from .placement import Placement, have_same_bits

# The seeds of a fuzzer's draws start here, and with an odd one the upstream gradients are strided.
FIRST_SEED_OF_DRAWS = 1 << 32


def gradient_name(name: str) -> str:
    return f"the gradient of {name}"


@dataclass
class Meaning:
    """What the reference does with some arguments."""

    outputs: dict[str, Expected]
    written: dict[str, Expected]  # arguments, parameters and buffers
    gradients: dict[str, Expected] = field(default_factory=dict)
    upstream: Tensors = field(default_factory=dict)  # by output


@dataclass
class Run:
    """What the kernel did. Each tensor is a copy."""

    outputs: dict[str, Any]
    written: Tensors  # those that the reference writes to
    gradients: dict[str, Tensor | None] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)  # any others
    has_stray_write: bool = False
    detached: list[str] = field(default_factory=list)  # outputs that should have a gradient


def _upstream(outputs: Tensors, operands: Tensors, seed: int) -> Tensors:
    """Their values fit each dtype among the operands, since the kernel's output may have that."""
    # With the seed itself they could equal an argument that was drawn after manual_seed(seed).
    generator = torch.Generator().manual_seed(zlib.crc32(f"upstream {seed}".encode()))
    halves = {it.dtype for it in operands.values()} & {torch.float16, torch.bfloat16}
    gradients = {}
    for name, it in outputs.items():
        dtype = torch.complex64 if it.is_complex() else torch.float32
        values = torch.randn(it.shape, generator=generator, dtype=dtype, device="cpu")
        if it.numel() == 1:
            values += values.sgn() / 2  # one near zero would leave little to judge
        for half in () if it.is_complex() else sorted(halves, key=str):
            values = values.to(half)
        gradients[name] = values.to(it.device, it.dtype)
    return gradients


def _strided(tensor: Tensor) -> Tensor:
    room = tensor.new_zeros((*tensor.shape[::-1], 2))
    return room[..., 0].permute(tuple(reversed(range(tensor.ndim)))).copy_(tensor)


def _differentiate(outputs: Tensors, upstream: Tensors, sources: Tensors) -> dict[str, Any]:
    if not outputs or not sources:
        return dict.fromkeys(sources)
    gradients = torch.autograd.grad(
        list(outputs.values()), list(sources.values()), list(upstream.values()), allow_unused=True
    )
    return dict(zip(sources, gradients))


def _requiring_gradients(tensors: dict[str, Any]) -> Tensors:
    return {name: it for name, it in tensors.items() if torch.is_tensor(it) and it.requires_grad}


def record(reference: Callable[..., Any], arguments: Arguments, pair: Pair, seed: int) -> Meaning:
    original = arguments.tensors()
    widened = {
        name: it.detach().to(pair.wider[it.dtype]).requires_grad_(it.requires_grad)
        if it.dtype in pair.wider
        else it
        for name, it in original.items()
    }
    given, anchors = Placement(widened).load(widened, amid_nans=False)
    args, kwargs = arguments.replaced(given).split()
    state = pair.reference.tensors()
    with pair.reference.kept(), recording() as recorder:
        outputs = dict(leaves(reference(*args, **kwargs), "the result"))
        written = {
            name: it
            for name, it in (pair.reference.tensors() | given).items()
            if recorder.memory.is_written(it) or (name not in given and it is not state.get(name))
        }
        meaning = Meaning(
            {name: expectation_of(it, recorder) for name, it in outputs.items()},
            {name: expectation_of(it.clone(), recorder) for name, it in written.items()},
        )
        sources = _requiring_gradients(pair.reference.parameters) | anchors
        ends = _requiring_gradients(outputs) or _requiring_gradients(
            {name: it for name, it in written.items() if name in given and not it.is_leaf}
        )
        ends = ends if sources and torch.is_grad_enabled() else {}
        with recorder.paused():
            meaning.upstream = _upstream(ends, original | pair.kernel.parameters, seed)
        for name, it in _differentiate(ends, meaning.upstream, sources if ends else {}).items():
            if it is not None or name in anchors or pair.is_reference_a_module:
                zeros = torch.zeros_like(sources[name]) if it is None else it
                meaning.gradients[name] = expectation_of(zeros, recorder)._replace(is_gradient=True)
    return meaning


@contextmanager
def _empty_as_nans() -> Iterator[None]:
    """PyTorch fills new memory with NaNs when it is asked to be deterministic."""
    before = (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*[Dd]eterministic")
            yield
    finally:
        torch._C._set_deterministic_algorithms(before[0], warn_only=before[1])


def _copy(it: Any) -> Any:
    return it.detach().to_dense().clone() if torch.is_tensor(it) else it


class Runner:
    """Each run has its arguments at the same addresses."""

    def __init__(
        self,
        kernel: Callable[..., Any],
        arguments: Arguments,
        pair: Pair,
        meaning: Meaning,
        seed: int,
    ) -> None:
        self._kernel, self._arguments, self._state = kernel, arguments, pair.kernel
        self._paired = list(pair.reference.tensors())
        self._meaning = meaning
        self._placement = Placement(arguments.tensors())
        self._lay_out = _strided if seed >= FIRST_SEED_OF_DRAWS and seed % 2 else torch.clone

    def run(self, tensors: Tensors, amid_nans: bool) -> Run:
        """Compiled code has an allocator of its own, and would only be compiled again."""
        given, anchors = self._placement.load(tensors, amid_nans)
        fills = amid_nans and not is_compiled(self._kernel)
        with self._state.kept() as before, _empty_as_nans() if fills else nullcontext():
            run = self._call(given, anchors)
            after = self._state.tensors() | self._placement.contents()
            first = {
                name: before[name] for name in self._paired if name in before and name in after
            } | tensors
            run.changed = [
                name
                for name, it in first.items()
                if name not in run.written and not have_same_bits(it, after[name])
            ]
        run.has_stray_write = self._placement.has_stray_write(tensors)
        return run

    def _call(self, given: Tensors, anchors: Tensors) -> Run:
        args, kwargs = self._arguments.replaced(given).split()
        outputs = dict(leaves(self._kernel(*args, **kwargs), "the result"))
        held = self._state.tensors() | given
        run = Run(
            {name: _copy(it) for name, it in outputs.items()},
            {name: _copy(held.get(name)) for name in self._meaning.written},
        )
        upstream, outputs = self._meaning.upstream, outputs | given
        if any(
            getattr(outputs.get(name), "shape", None) != it.shape for name, it in upstream.items()
        ):
            return run
        ends = _requiring_gradients({name: outputs[name] for name in upstream})
        run.detached = [name for name in upstream if name not in ends]
        sources = _requiring_gradients(self._state.parameters) | anchors
        own = {name: self._lay_out(upstream[name].to(it.dtype)) for name, it in ends.items()}
        found = _differentiate(ends, own, sources)
        run.gradients = {name: _copy(found.get(name)) for name in self._meaning.gradients}
        return run
