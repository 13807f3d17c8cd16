"""Records the reference, and at each boundary judges the candidate's tensor and goes on with that.

So each module's own code is judged on the inputs that it had in the candidate, with the results of
its children as further inputs. The backward pass does the same with the gradients.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..._arrays import dtype_name
from ..._recording.formula import Narrowing
from ..._recording.judging import Expected, narrowest
from ..._recording.pytorch import expectation_of, recording
from ..._recording.pytorch.memory import fills_storage
from ..._recording.values import CAST, PRECISIONS, Value, is_wider, operand
from ..._verifying.placement import have_same_bits
from .. import contracts, running
from ..compiled import plain_name
from ..progress import Progress
from ..running import Arguments, Tensor
from . import elements
from .boundaries import Boundaries, Boundary, Call
from .pairing import Pairing, nearest_among, owner_of
from .recorder import LenientRecorder
from .results import Module
from .spool import Spooled
from .traces import Trace, floats_of


class Judge(Boundaries):
    def __init__(
        self,
        pairing: Pairing,
        ours: Trace,
        theirs: Trace,
        modules: dict[str, Module],
        contract: str,
    ) -> None:
        """`modules` has those that are paired, and takes what is found."""
        super().__init__({name: pairing.references[name] for name in modules})
        self._pairing, self._ours, self._theirs = pairing, ours, theirs
        self._found, self._contract = modules, contract
        self._recorder = LenientRecorder(self._give_up, self._note_result)
        self._callers: dict[Call, Call | None] = {}
        self._unrecorded: set[str] = set()
        self._beyond_f16: set[str] = set()  # modules whose steps pass its range in the reference
        self._dtypes = self._dtypes_by_module()
        crossings = [it for it in (*ours.values, *ours.gradients) if it.call.module in modules]
        self._progress = Progress("comparing", len(crossings) + len(ours.parameters))

    def run(self, reference: Any, arguments: Arguments) -> None:
        """The reference's tensors must be stand-ins, which nothing else holds."""
        tensors = {plain_name(name): it for name, it in running.tensors_of(reference).items()}
        for name in self._pairing.rounded:
            if running.is_float(it := tensors[name]) and fills_storage(it):
                ours = self._pairing.tensors[name].detach()
                self._recorder.memory.define(it, operand(ours, dtype_name(it)))
        with self._progress, self.attached(), recording(self._recorder):
            results = floats_of(reference(*arguments[0], **arguments[1]))
            self._judge_buffers(reference)
            if self._ours.gradients:
                self._run_backward([it for it in results.values() if it.requires_grad], tensors)

    def _judge_buffers(self, reference: Any) -> None:
        with self._paused():
            for name, own in reference.named_buffers():
                spooled = self._ours.buffers.get(name := plain_name(name))
                if spooled and _is_alike(spooled, own) and name in self._pairing.rounded:
                    maker = Call(nearest_among(self._found, owner_of(name)), 0)
                    got = self._ours.spool.get(spooled)
                    self._judge(maker, f"{name} after the call", got, own, spooled)

    def _run_backward(self, ends: list[Tensor], tensors: dict[str, Tensor]) -> None:
        sources = {name: tensors[name] for name in self._ours.parameters}
        for name, it in sources.items():
            it.register_hook(functools.partial(self._judge_parameter, name))
        with self._paused():  # the first boundary puts the candidate's gradients in their place
            zeros = list(map(torch.zeros_like, ends))
        if ends:
            torch.autograd.grad(ends, [self.anchor, *sources.values()], zeros, allow_unused=True)

    def _module_running(self) -> str:
        return self.running.module if self.running else ""

    def _give_up(self, reason: str) -> None:
        module = self._module_running()
        self._unrecorded.add(module)
        self._found[module].unjudged = self._found[module].unjudged or reason

    def _note_result(self, result: Tensor) -> None:
        module = self._module_running()
        dtypes = {*self._dtypes[module], *self._ours.autocasts.values()}
        if "float16" in dtypes and elements.passes_f16(result):
            self._beyond_f16.add(module)

    def enter(self, call: Call, caller: Call | None) -> None:
        self._callers[call] = caller

    def leave(self, call: Call) -> None:
        self._recorder.memory.forget_freed()

    def cross(self, boundary: Boundary, tensor: Tensor) -> Tensor | None:
        spooled = self._ours.values.get(boundary)
        if spooled is None or not _is_alike(spooled, tensor):
            return None
        maker = boundary.call if boundary.is_result else self._callers[boundary.call]
        with self._paused():
            got = self._ours.spool.get(spooled)
            if maker:
                self._judge(maker, _spell(boundary, maker), got, tensor, spooled)
                self._measure(boundary, self._found[maker.module], got, tensor)
            return self._going_on_with(got, tensor)

    def cross_back(self, boundary: Boundary, gradient: Tensor) -> Tensor:
        maker = self._callers[boundary.call] if boundary.is_result else boundary.call
        if boundary not in self._ours.gradients:
            return gradient
        with self._paused():
            got = self._gradient(self._ours.gradients[boundary], self._ours.values[boundary].like)
            if maker:
                name = f"the gradient of {_spell(boundary, maker)}"
                self._judge(maker, name, got, gradient, self._ours.values[boundary], True)
            return self._going_on_with(got, gradient)

    def _judge_parameter(self, name: str, gradient: Tensor | None) -> None:
        """The gradient of a tied parameter is the sum of its owners', and is judged last."""
        if gradient is None:
            return
        ours = self._pairing.tensors[name]
        owners = self._owners[id(ours)] or {nearest_among(self._found, owner_of(name))}
        if len(owners) > 1 and any(self._found[it].failures for it in owners):
            return
        maker = Call(nearest_among(self._found, _common_ancestor(owners)), 0)
        with self._paused():
            got = self._gradient(self._ours.parameters[name], ours)
            self._judge(maker, f"the gradient of {name}", got, gradient, ours, True)

    @functools.cached_property
    def _owners(self) -> dict[int, set[str]]:
        owners = defaultdict(set)
        for name, module in self._pairing.candidates.items():
            for it in module.parameters(recurse=False):
                owners[id(it)].add(nearest_among(self._found, name))
        return owners

    def _gradient(self, spooled: Spooled | None, like: Tensor) -> Tensor:
        if spooled is None:
            return torch.zeros(like.shape, dtype=like.dtype, device="cpu")
        return self._ours.spool.get(spooled)

    @contextmanager
    def _paused(self) -> Iterator[None]:
        with self._recorder.paused(), torch._C.DisableTorchFunction(), torch.no_grad():
            yield

    def _going_on_with(self, got: Tensor, own: Tensor) -> Tensor:
        self._progress.advance()
        new = torch.empty_like(own).copy_(got)
        self._recorder.memory.define(new, operand(got, dtype_name(new)))
        return new

    def _dtypes_by_module(self) -> dict[str, set[str]]:
        """All that the candidate has around each module's own code."""
        dtypes = defaultdict(set)
        for call, dtype in self._ours.dtypes():
            caller: Call | None = call
            for _ in range(1 + (call.module in self._found)):
                while caller and caller.module not in self._found:
                    caller = self._ours.callers[caller]
                if caller:
                    dtypes[caller.module].add(dtype)
                    caller = self._ours.callers[caller]
        for name, it in self._pairing.own_tensors.items():
            dtypes[nearest_among(self._found, owner_of(name))].add(dtype_name(it))
        return dtypes

    def _judge(
        self,
        maker: Call,
        name: str,
        got: Tensor,
        own: Tensor,
        place: Any,
        is_gradient: bool = False,
    ) -> None:
        """`place` has the candidate's device."""
        module = self._found[maker.module]
        expected = expectation_of(own, self._recorder)._replace(is_gradient=is_gradient)
        assert expected.value
        is_passed_on = expected.value.array is not None and have_same_bits(
            expected.value.array, got
        )
        if is_passed_on or module.failures or maker.module in self._unrecorded:
            return
        if got.is_floating_point():
            own = own.detach().cpu()
            expected = expected._replace(unjudged=elements.left_open(got, own, is_gradient))
            if overflow := elements.overflow(name, got, own, expected.unjudged):
                module.failures.append(overflow)
                return
        narrowing = self._narrowing(maker, expected)
        expected = _in_dtype(expected, dtype_name(got), narrowing)
        is_gpu = place.device.type == "cuda"
        try:
            outcome, allowance = contracts.judge(
                name, got, expected, narrowing, is_gpu, self._contract
            )
        except (ValueError, TypeError, MemoryError) as trouble:
            module.unjudged = module.unjudged or str(trouble)
            return
        module.resolution = max(module.resolution or 0, outcome.resolution or 0) or None
        for it in outcome.failures:
            it.evidence = None  # it holds the operands
            if it.verdict == "inconclusive":
                reason = (
                    f"{name} is off by more than usual, but {allowance}" if allowance else str(it)
                )
                module.unjudged = module.unjudged or reason
            else:
                module.failures.append(it)

    def _narrowing(self, maker: Call, expected: Expected) -> Narrowing:
        """Autocast narrows only products, and what follows from them. An overflow is more than
        rounding, so where a step in f16 would have one, the steps get the range of bf16."""
        dtypes = set(self._dtypes[maker.module])
        if maker in self._ours.autocasts and contracts.PRODUCTS.search(
            contracts.ops_behind(expected)
        ):
            dtypes.add(self._ours.autocasts[maker])
        if "float16" in dtypes and maker.module in self._beyond_f16:
            dtypes.add("bfloat16")
        return Narrowing(narrowest(dtypes), has_wide_copies=True)

    def _measure(self, boundary: Boundary, module: Module, got: Tensor, own: Tensor) -> None:
        """To first order, an error moves the main result along the gradient there. For a random
        upstream gradient, the mean square of that movement is the sum below."""
        if not got.is_floating_point():
            return
        own = own.detach().cpu()
        errors = elements.errors_of(got, own)
        error = elements.relative(errors, own)
        module.own_error = max(error, module.own_error or 0)
        slopes = self._theirs.gradients.get(boundary)
        if error and slopes and slopes.like.shape == got.shape:
            module.added += elements.length(errors.mul_(self._theirs.spool.get(slopes))) ** 2
        true = self._theirs.values.get(boundary)
        if boundary.is_result and module.error is None and true and _is_alike(true, got):
            exact = self._theirs.spool.get(true)
            module.error = elements.relative(elements.errors_of(got, exact), exact)


def _is_alike(spooled: Spooled, tensor: Tensor) -> bool:
    dtypes = dtype_name(spooled.like), dtype_name(tensor)
    is_of_kind = dtypes[0] == dtypes[1] or all(it in PRECISIONS for it in dtypes)
    return bool(is_of_kind and spooled.like.shape == tensor.shape)


def _spell(boundary: Boundary, maker: Call) -> str:
    name = boundary.name.partition(" = ")[0]
    if boundary.call == maker:
        return f"its {name}"
    return f"{'the ' * boundary.is_result}{name} of {boundary.call.module}"


def _common_ancestor(names: set[str]) -> str:
    common = min(names)
    while common and not all(f"{it}.".startswith(f"{common}.") for it in names):
        common = owner_of(common)
    return common


def _in_dtype(expected: Expected, dtype: str, narrowing: Narrowing) -> Expected:
    """The candidate gives the dtypes."""
    value = expected.value
    assert value
    if dtype == value.dtype or (dtype == narrowing.dtype and is_wider(value.dtype, dtype)):
        return expected
    return expected._replace(value=Value(CAST, [value], dtype, value.op, value.line))
