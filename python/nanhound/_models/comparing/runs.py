"""The runs of the two models that a comparison is made of."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch

from ..._arrays import dtype_name
from ..._recording.judging import NOTHING_TO_JUDGE, Failure
from ..._tracing.pytorch.memory import is_followed
from .. import running
from ..compiled import plain_name, uncompiled
from ..running import Arguments, Tensor
from .judging import Judge
from .pairing import Pairing, is_inside, nearest_among, owner_of
from .results import Module
from .spool import Spool
from .traces import Trace, floats_of, main_of, upstream_of


class Runs:
    """The reference runs in the wider of the two models' dtypes, and each gets float arguments in
    its own."""

    def __init__(
        self, candidate: Any, reference: Any, arguments: Arguments, contract: str, spool: Spool
    ) -> None:
        self.candidate, self._reference, self._arguments = candidate, reference, arguments
        self._contract, self.spool = contract, spool
        self.pairing = Pairing(candidate, reference)
        ours, theirs = running.dtype_of(candidate), running.dtype_of(reference)
        self.dtype = torch.promote_types(ours, theirs) if ours and theirs else theirs
        self._dtypes = {ours, theirs} - {None}
        self._our_casts = {theirs: ours} if ours and theirs else {}
        self.theirs = self._trace_reference()

    def _given(self, model: Any, casts: dict[Any, Any]) -> Arguments:
        devices = {running.device_of(it) for it in (self.candidate, self._reference)}
        device = running.device_of(model) if len(devices) > 1 else None
        return running.fresh(self._arguments, casts, device)

    @contextmanager
    def _in_reference(self, differentiated: Any, dtype: Any = None) -> Iterator[Arguments]:
        """With gradients for those parameters, or for all if that is None."""
        dtype = dtype or self.dtype
        casts = {it: dtype for it in self._dtypes if dtype and it != dtype}

        def stand_in(name: str, it: Tensor) -> Tensor:
            if not isinstance(it, torch.nn.Parameter):
                return running.cast(it, casts)
            is_needed = differentiated is None or plain_name(name) in differentiated
            values = running.cast(it, casts).detach()
            values = values.clone() if values.is_inference() else values
            return torch.nn.Parameter(values, is_needed and it.is_floating_point())

        with (
            running.without_autocast(),
            uncompiled(self._reference),
            running.standing_in(self._reference, stand_in),
        ):
            yield self._given(self._reference, casts)

    def _trace_reference(self) -> Trace:
        """Its gradients only rank the modules, so a model that has none is still compared."""
        with suppress(RuntimeError), torch.enable_grad():
            return self._trace_reference_once()
        with torch.no_grad():
            return self._trace_reference_once()

    def _trace_reference_once(self) -> Trace:
        trace = Trace(self.pairing.references, self.spool)
        with (
            self._in_reference(None) as (args, kwargs),
            trace.attached(),
            trace.spooling_saved_tensors(self._reference),
        ):
            results = floats_of(self._reference(*args, **kwargs))
            trace.main = main_of(results)
            if trace.main and (main := results[trace.main]).requires_grad:
                torch.autograd.grad(main, trace.anchor, upstream_of("", main), allow_unused=True)
        if not trace.results():
            raise ValueError(NOTHING_TO_JUDGE)
        return trace

    def trace_ends_of_reference(self, differentiated: Any, dtype: Any) -> Trace:
        """As `trace_candidate` does with the whole model as one unit."""
        trace = Trace({"": self._reference}, self.spool)
        with self._in_reference(differentiated, dtype) as (args, kwargs), trace.attached():
            named = self._reference.named_parameters()
            sources = {plain_name(name): it for name, it in named if it.requires_grad}
            _differentiate(self._reference(*args, **kwargs), sources, trace)
        return trace

    def trace_candidate(self, units: list[str]) -> Trace:
        """Nothing inside those modules is seen."""
        shown = {
            name: it
            for name, it in self.pairing.candidates.items()
            if not any(is_inside(name, unit) for unit in units)
        }
        trace = Trace(shown, self.spool)
        with running.standing_in(self.candidate, running.as_it_is), trace.attached():
            args, kwargs = self._given(self.candidate, self._our_casts)
            result = self.candidate(*args, **kwargs)
            held = self.pairing.by_name(self.candidate.named_buffers())
            trace.buffers = {
                name: self.spool.put(it) for name, it in held.items() if is_followed(it)
            }
            sources = {name: it for name, it in self.pairing.tensors.items() if it.requires_grad}
            _differentiate(result, sources, trace)
        return trace

    def judged(self, ours: Trace) -> dict[str, Module]:
        """In the order in which they first end."""
        paired = self.pairing.paired(ours, self.theirs)
        ended = (it.call.module for it in self.theirs.values if it.is_result)
        modules = {
            name: Module(name, _kind(self.pairing.candidates[name]))
            for name in ended
            if name in paired
        }
        modules[""].failures += self._mismatches(ours)
        judge = Judge(self.pairing, ours, self.theirs, modules, self._contract)
        with self._in_reference(ours.parameters) as arguments:
            judge.run(self._reference, arguments)
        self._note_tensors(modules, bool(ours.gradients))
        return modules

    def _mismatches(self, ours: Trace) -> Iterator[Failure]:
        results = ours.results()
        for name, spooled in self.theirs.results().items():
            if name not in results:
                yield Failure(name, "wrong-structure", f"it has no tensor as its {name}")
                continue
            pair = results[name].like, spooled.like
            if len({(it.shape, running.is_float(it) or it.dtype) for it in pair}) > 1:
                own, other = (f"{dtype_name(it)}{list(it.shape)}" for it in pair)
                yield Failure(name, "wrong-shape", f"its {name} is {own}, and not {other}")

    def _note_tensors(self, modules: dict[str, Module], has_gradients: bool) -> None:
        for name, it in running.tensors_of(self._reference).items():
            name = plain_name(name)
            module = modules[nearest_among(modules, owner_of(name))]
            if name not in self.pairing.tensors and has_gradients and it.requires_grad:
                reason = f"the candidate has no {name}, so the gradient of that has no counterpart"
                module.unjudged = module.unjudged or reason
            elif name in self.pairing.tensors and name not in self.pairing.rounded:
                for failure in module.failures[:1]:
                    failure.details.append(f"{name} has other values than in the reference")

    def difference(self, main: Tensor) -> float:
        """The largest, from the reference's own main result."""
        true = self.spool.get(self.theirs.results()[self.theirs.main])
        errors = main.detach().cpu().to(torch.promote_types(true.dtype, torch.float32)) - true
        return float(errors.masked_fill_(~true.isfinite(), 0).abs_().nan_to_num_(math.inf).max())

    def difference_now(self) -> float:
        with running.standing_in(self.candidate, running.as_it_is), torch.no_grad():
            args, kwargs = self._given(self.candidate, self._our_casts)
            return self.difference(floats_of(self.candidate(*args, **kwargs))[self.theirs.main])


def _kind(module: Any) -> str:
    return type(module._modules.get("_orig_mod", module)).__name__


def _differentiate(result: Any, sources: dict[str, Tensor], trace: Trace) -> None:
    ends = {name: it for name, it in floats_of(result).items() if it.requires_grad}
    if not ends:
        trace.gradients.clear()
        return
    with running.without_autocast():
        gradients = torch.autograd.grad(
            list(ends.values()),
            [*sources.values(), trace.anchor],
            [upstream_of(*it) for it in ends.items()],
            allow_unused=True,
        )
    for name, it in zip(sources, gradients):
        trace.parameters[name] = None if it is None else trace.spool.put(it.to_dense())
