"""Runs one call of an op, and judges what it returns and writes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_map_only

from ..._recording.formula import Narrowing
from ..._recording.judging import Expected, Failure
from ..._recording.pytorch import expectation_of
from ..._recording.pytorch.mutation import functional_form
from ..._recording.pytorch.recorder import Recorder
from ..._tracing.pytorch.dispatch import run_whole
from ..._tracing.pytorch.memory import is_followed
from ..._tracing.pytorch.schemas import schema_of, tensors_in
from .. import contracts


class Call(NamedTuple):
    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def run(self) -> Any:
        return run_whole(self.op, self.args, self.kwargs)

    def tensors(self) -> list[Any]:
        return list(tensors_in([self.args, list(self.kwargs.values())]))

    def targets(self) -> list[Any]:
        schema = schema_of(self.op)
        return schema.targets(schema.bind(self.args, self.kwargs)) if schema.written else []

    def apart_from_targets(self) -> Call:
        """With a copy of each argument that the call may change."""
        written = {it.untyped_storage()._cdata for it in self.targets()}
        if not written:
            return self
        copies = {
            id(it): it.clone() for it in self.tensors() if it.untyped_storage()._cdata in written
        }
        parts = tree_map_only(torch.Tensor, lambda it: copies.get(id(it), it), self[1:])
        return Call(self.op, *parts)


@dataclass
class Judged:
    returned: Any
    call: Call  # with the arguments that it had
    failures: list[Failure] = field(default_factory=list)
    unjudged: str = ""  # why
    allowance: str = ""
    resolution: float | None = None


def run_and_judge(call: Call) -> Judged:
    """Raises only what the op does."""
    if not all(map(is_followed, call.tensors())):
        return Judged(call.run(), call, unjudged="it has no plain, dense tensors")
    before = call.apart_from_targets()
    judged = Judged(call.run(), before)
    try:
        for name, got, expected in _expectations(call, judged):
            _judge(name, got, expected, judged)
    except (ValueError, TypeError, RuntimeError, MemoryError) as trouble:
        is_lacking = "nanhound lacks" in str(trouble)
        judged.unjudged = (
            "nanhound lacks this op" if is_lacking else str(trouble).partition("\n")[0]
        )
    return judged


def _expectations(call: Call, judged: Judged) -> Iterator[tuple[str, Any, Expected]]:
    recorder, op, targets = Recorder(), call.op, call.targets()
    results = [it for it in tensors_in(judged.returned) if all(it is not own for own in targets)]
    if not targets:
        recorder.follow(*call, judged.returned)
        again = results
    elif not results and (form := functional_form(op)):
        outs = {it.name for it in op._schema.arguments if it.is_out}
        settings = {key: it for key, it in judged.call.kwargs.items() if key not in outs}
        news = tensors_in(recorder.__torch_dispatch__(form, (), judged.call.args, settings))
        with recorder:
            again = [new.to(it.dtype).reshape(it.shape) for new, it in zip(news, targets)]
    else:
        copy = judged.call.apart_from_targets()
        returned = tensors_in(recorder.__torch_dispatch__(op, (), copy.args, copy.kwargs))
        again = [it for it in returned if all(it is not own for own in copy.targets())]
        again += copy.targets()
    count = len(again)
    for i, (got, own) in enumerate(zip(results + targets, again)):
        expected = expectation_of(own, recorder)
        is_for_backward = 0 < i < len(results) and "backward" not in op.name()
        if not (is_for_backward and expected.value and expected.value.is_lacking):
            yield "the result" if count == 1 else f"result {i}", got, expected


def _judge(name: str, got: Any, expected: Expected, judged: Judged) -> None:
    """On operands that are not finite, kernels differ in which results are NaNs and Infs."""
    verdict = contracts.judge(name, got, expected, Narrowing(), got.is_cuda)
    if verdict.outcome.failures and any(map(_is_spoilt, judged.call.tensors())):
        expected = expected._replace(unjudged=~got.isfinite())
        verdict = contracts.judge(name, got, expected, Narrowing(), got.is_cuda)
    for it in verdict.outcome.failures:
        if it.verdict == "inconclusive":
            judged.unjudged = verdict.allowance or "its inputs do not determine the result"
        else:
            judged.failures.append(it)
    judged.allowance = judged.allowance or verdict.allowance
    judged.resolution = max(judged.resolution or 0, verdict.outcome.resolution or 0) or None


def _is_spoilt(tensor: Any) -> bool:
    """A mask's -inf is no harm."""
    return bool(tensor.is_floating_point() and not (tensor.float() < torch.inf).all())
