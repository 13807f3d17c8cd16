"""The verdict on a kernel for one set of arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from .._arrays import dtype_name
from .._recording import judging
from .._recording.formula import Narrowing
from .._recording.judging import Expected, Failure, Outcome
from .._recording.values import PRECISIONS, is_wider
from .arguments import Arguments, Tensor, Tensors
from .modules import Pair
from .placement import have_same_bits
from .runs import Meaning, Run, Runner, gradient_name, record

_OF_EARLIER_CALL = (
    "depends-on-earlier-call",
    "another call on the same arguments was right, so something is left over from the last call",
)
_OF_MEMORY = (
    "read-unset-memory",
    "it is right unless new memory, and that around its arguments, holds NaNs; so it reads memory "
    "that it has not written",
)
_NEAR_UNDERFLOW = 2.0**-120


@dataclass(frozen=True)
class Subject:
    kernel: Callable[..., Any]
    reference: Callable[..., Any]
    pair: Pair
    contract: str
    overwrites: list[str]
    fixed: list[str]
    moves_labels: bool


def _left_open(expected: Expected, got: Any, is_draw: bool) -> Expected:
    """Where the reference's own gradient is not finite, any is right, and in a draw any result.

    A draw's NaN may also pass a mask by being multiplied by zero, as in a fused attention's
    backward pass. So a gradient is judged only in the batches that have none. And its large scales
    give values near underflow, which a CPU's bf16 instructions flush.
    """
    own = expected.own
    if not (is_draw or expected.is_gradient) or expected.value is None:
        return expected
    if not (expected.value.dtype in PRECISIONS or own.is_complex()):
        return expected
    is_open = ~own.detach().isfinite()
    if is_draw and expected.is_gradient and (nans := own.isnan()).any():
        is_open |= nans.any(tuple(range(own.ndim > 2, own.ndim)), keepdim=True)
    if is_draw and getattr(got, "dtype", None) == torch.bfloat16 and got.shape == own.shape:
        sizes = torch.maximum(own.detach().abs().double(), got.to(own.device).abs().double())
        is_open |= sizes < _NEAR_UNDERFLOW
    return expected._replace(unjudged=is_open) if is_open.any() else expected


def _other_values(tensor: Tensor, moves_labels: bool) -> Tensor:
    """Floats keep each sign and the range from 0 to 1, so a kernel is likely to take them. Of
    integers only labels change places: sorted ones may be offsets, and a table may have padding."""
    if dtype_name(tensor) in PRECISIONS:
        values = tensor.detach().flip(list(range(tensor.ndim))) * 0.75
        return values.requires_grad_(tensor.requires_grad)
    are_labels = moves_labels and tensor.dtype in (torch.int32, torch.int64) and tensor.ndim == 1
    return tensor.roll(1) if are_labels and (tensor.diff() < 0).any() else tensor


class Trial:
    def __init__(self, subject: Subject, arguments: Arguments, seed: int, is_draw: bool) -> None:
        """Runs the reference, and raises what that does."""
        self._subject, self._arguments, self._seed = subject, arguments, seed
        self._is_draw = is_draw
        self._tensors = arguments.tensors()
        self._meaning: Meaning = record(subject.reference, arguments, subject.pair, seed)
        if not any(it.value for it in (self._meaning.outputs | self._meaning.written).values()):
            raise ValueError(judging.NOTHING_TO_JUDGE)
        self._runner = Runner(subject.kernel, arguments, subject.pair, self._meaning, seed)
        self._judged: dict[str, tuple[Any, Outcome]] = {}

    def run(self) -> Run:
        return self._runner.run(self._tensors, amid_nans=True)

    def thoroughly(self) -> Outcome:
        """A call on other values comes first, and leaves behind whatever the kernel keeps."""
        fixed = self._arguments.tensors(self._subject.fixed)
        others = {
            name: _other_values(it, self._subject.moves_labels)
            for name, it in self._tensors.items()
        } | fixed
        earlier = None
        with suppress(Exception):  # the next call raises it again, unless those values caused it
            earlier = self._runner.run(others, amid_nans=False)
        run = self._runner.run(self._tensors, amid_nans=False)
        outcome = self.judge(run)
        if outcome.failures:
            return self._explained(outcome, _OF_EARLIER_CALL) if self._passes_now() else outcome
        if (amid_nans := self.judge(self.run())).failures:
            return self._explained(
                amid_nans, _OF_MEMORY if self._passes_now() else _OF_EARLIER_CALL
            )
        if earlier and self._ignores_arguments(earlier, run, others):
            return self._judge_stale(others) or outcome
        return outcome

    def is_reference_wrong(self) -> bool:
        """Whether PyTorch's own numbers fail too."""
        own = {name: it.own for name, it in self._expected()}
        narrowing = self._narrowing(own)
        return any(
            self._judge_one(name, own[name], it, narrowing).failures
            for name, it in self._expected()
        )

    def _passes_now(self) -> bool:
        return not self.judge(self._runner.run(self._tensors, amid_nans=False)).failures

    @staticmethod
    def _explained(outcome: Outcome, cause: tuple[str, str]) -> Outcome:
        for it in outcome.failures:
            it.reason = cause[0]
            it.details.insert(0, cause[1])
        return outcome

    def _ignores_arguments(self, earlier: Run, run: Run, others: Tensors) -> bool:
        return any(it is not self._tensors[name] for name, it in others.items()) and all(
            have_same_bits(it, earlier.outputs.get(name)) for name, it in run.outputs.items()
        )

    def _judge_stale(self, others: Tensors) -> Outcome | None:
        try:
            trial = Trial(self._subject, self._arguments.replaced(others), self._seed, is_draw=True)
            outcome = trial.judge(trial.run())
        except Exception:  # either function may refuse those values
            return None
        wrong = [it for it in outcome.failures if it.verdict != "inconclusive"]
        cause = "it gives the same result for other values, which is left over from an earlier call"
        return self._explained(Outcome(wrong), (_OF_EARLIER_CALL[0], cause)) if wrong else None

    def _expected(self) -> Iterator[tuple[str, Expected]]:
        yield from self._meaning.outputs.items()
        for name, it in self._meaning.written.items():
            yield f"{name} after the call", it
        for name, it in self._meaning.gradients.items():
            yield gradient_name(name), it

    def judge(self, run: Run) -> Outcome:
        if mismatch := judging.find_mismatch(run.outputs, self._meaning.outputs):
            return Outcome([mismatch])
        results = run.outputs | {f"{name} after the call": it for name, it in run.written.items()}
        results |= {gradient_name(name): it for name, it in run.gradients.items()}
        narrowing = self._narrowing(results)
        outcomes = [Outcome(list(self._side_effects(run)))]
        for name, expected in self._expected():
            if name in results and results[name] is None and name not in run.outputs:
                outcomes.append(self._judge_missing(name, expected, run, narrowing))
            elif name in results:
                outcomes.append(self._judge_one(name, results[name], expected, narrowing))
        return judging.joined(outcomes)

    def _judge_one(self, name: str, got: Any, expected: Expected, narrowing: Narrowing) -> Outcome:
        if name not in self._judged or not have_same_bits(got, self._judged[name][0]):
            expected = _left_open(expected, got, self._is_draw)
            outcome = judging.judge(name, got, expected, narrowing, self._subject.contract)
            self._judged[name] = got, outcome
        return self._judged[name][1]

    def _judge_missing(
        self, name: str, expected: Expected, run: Run, narrowing: Narrowing
    ) -> Outcome:
        """No gradient is a gradient of zeros."""
        if not self._judge_one(name, torch.zeros_like(expected.own), expected, narrowing).failures:
            return Outcome([])
        advice = [
            f"{it} does not require a gradient; for a kernel without a backward pass, call verify "
            "under torch.no_grad()"
            for it in run.detached[:1]
        ]
        return Outcome([Failure(name, "missing", f"{name} is missing", details=advice)])

    def _side_effects(self, run: Run) -> Iterator[Failure]:
        allowed = self._arguments.tensors(self._subject.overwrites)
        for name in run.changed:
            if name not in allowed:
                title = f"the kernel changed {name}, and the reference does not"
                advice = ["if it is meant to, name that argument in overwrites="] * (
                    name in self._tensors
                )
                yield Failure(name, "changed-input", title, details=advice)
        if run.has_stray_write:
            yield Failure("memory", "out-of-bounds", "the kernel wrote outside its arguments")

    def _narrowing(self, results: dict[str, Any]) -> Narrowing:
        pair = self._subject.pair
        operands = {dtype_name(it) for it in (self._tensors | pair.kernel.parameters).values()}
        if pair.wider:
            return Narrowing(judging.narrowest(operands), has_wide_copies=True)
        narrower = (
            dtype_name(results[name])
            for name, it in self._expected()
            if it.value
            and torch.is_tensor(results.get(name))
            and is_wider(it.value.dtype, dtype_name(results[name]))
        )
        return Narrowing(judging.narrowest(operands.intersection(narrower)))
