"""One call of compare, which runs the reference, then the candidate, and then judges."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from ... import _library
from ..._arrays import borrow
from ..._recording.judging import NOTHING_TO_JUDGE, Failure
from ..._tracing.pytorch.memory import is_followed
from ..._verifying.placement import have_same_bits
from .. import running
from ..compiled import compiled_like, is_compiled, plain_name, uncompiled
from ..running import Arguments, Tensor
from .boundaries import Boundary, Call
from .judging import Judge
from .pairing import Pairing, is_inside, owner_of
from .remedies import find_remedy
from .results import Comparison, Module
from .spool import Spool
from .traces import Trace, floats_of, main_of, upstream_of

_WHOLE = Call("", 0)


@contextmanager
def _without_autocast() -> Iterator[None]:
    with ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        yield


class _Comparer:
    def __init__(
        self, candidate: Any, reference: Any, arguments: Arguments, contract: str, spool: Spool
    ) -> None:
        self._candidate, self._reference, self._arguments = candidate, reference, arguments
        self._contract, self._spool = contract, spool
        self._pairing = Pairing(candidate, reference)
        ours, theirs = running.dtype_of(candidate), running.dtype_of(reference)
        self._dtype = torch.promote_types(ours, theirs) if ours and theirs else theirs
        self._widening = {theirs: self._dtype} if theirs != self._dtype else {}
        is_mixed = ours and theirs and ours != theirs
        self._our_casts = {theirs: ours} if is_mixed else {}
        self._their_casts = dict.fromkeys((ours, theirs), self._dtype) if is_mixed else {}
        self._theirs = self._trace_reference()

    def _given(self, model: Any, casts: dict[Any, Any]) -> Arguments:
        devices = {running.device_of(it) for it in (self._candidate, self._reference)}
        device = running.device_of(model) if len(devices) > 1 else None
        return running.fresh(self._arguments, casts, device)

    @contextmanager
    def _in_reference(self, differentiated: set[str] | None) -> Iterator[Arguments]:
        """With gradients for those parameters, or for all."""

        def stand_in(name: str, it: Tensor) -> Tensor:
            if not isinstance(it, torch.nn.Parameter):
                return running.cast(it, self._widening)
            is_needed = differentiated is None or plain_name(name) in differentiated
            values = running.cast(it, self._widening).detach()
            return torch.nn.Parameter(values, is_needed and it.is_floating_point())

        with (
            _without_autocast(),
            uncompiled(self._reference),
            running.standing_in(self._reference, stand_in),
        ):
            yield self._given(self._reference, self._their_casts)

    def _trace_reference(self) -> Trace:
        """Its gradients only rank the modules, so a model that has none is still compared."""
        with suppress(RuntimeError), torch.enable_grad():
            return self._trace_reference_once()
        with torch.no_grad():
            return self._trace_reference_once()

    def _trace_reference_once(self) -> Trace:
        trace = Trace(self._pairing.references, self._spool)
        with (
            self._in_reference(None) as (args, kwargs),
            trace.attached(),
            trace.spooling_saved_tensors(self._reference),
        ):
            results = floats_of(self._reference(*args, **kwargs))
            trace.main = main_of(results)
            if trace.main and (main := results[trace.main]).requires_grad:
                torch.autograd.grad(main, trace.anchor, upstream_of("", main), allow_unused=True)
        if not trace.results_of(_WHOLE):
            raise ValueError(NOTHING_TO_JUDGE)
        return trace

    def _trace_candidate(self, modules: dict[str, Any]) -> Trace:
        trace = Trace(modules, self._spool)
        with running.standing_in(self._candidate, running.as_it_is), trace.attached():
            args, kwargs = self._given(self._candidate, self._our_casts)
            results = floats_of(self._candidate(*args, **kwargs))
            held = self._pairing.by_name(self._candidate.named_buffers())
            trace.buffers = {name: self._spool.put(it) for name, it in held.items() if is_followed(it)}
            ends = {name: it for name, it in results.items() if it.requires_grad}
            if not ends:
                trace.gradients.clear()
                return trace
            sources = {name: it for name, it in self._pairing.tensors.items() if it.requires_grad}
            with _without_autocast():
                gradients = torch.autograd.grad(
                    list(ends.values()),
                    [*sources.values(), trace.anchor],
                    [upstream_of(*it) for it in ends.items()],
                    allow_unused=True,
                )
        for name, it in zip(sources, gradients):
            trace.parameters[name] = None if it is None else self._spool.put(it.to_dense())
        return trace

    def _judged(self, ours: Trace) -> dict[str, Module]:
        paired = self._pairing.paired(ours, self._theirs)
        ended = (it.call.module for it in self._theirs.values if it.is_result)
        modules = {
            name: Module(name, _kind(self._pairing.candidates[name]))
            for name in ended
            if name in paired
        }
        modules[""].failures += self._mismatches(ours)
        with self._in_reference(set(ours.parameters)) as arguments:
            Judge(self._pairing, ours, self._theirs, modules, self._contract).run(
                self._reference, arguments
            )
        self._note_tensors(modules, bool(ours.gradients))
        return modules

    def _mismatches(self, ours: Trace) -> Iterator[Failure]:
        def by_name(trace: Trace) -> dict[str, Any]:
            results = trace.results_of(_WHOLE).items()
            return {name: it.like for names, it in results for name in names.split(" = ")}

        got = by_name(ours)
        for name, it in by_name(self._theirs).items():
            if name not in got:
                yield Failure(name, "wrong-structure", f"it has no tensor as its {name}")
            elif (got[name].shape, running.is_float(got[name])) != (it.shape, running.is_float(it)):
                own, other = (f"{each.dtype}{list(each.shape)}"[6:] for each in (got[name], it))
                yield Failure(name, "wrong-shape", f"its {name} is {own}, and not {other}")

    def _note_tensors(self, modules: dict[str, Module], has_gradients: bool) -> None:
        for name, it in running.tensors_of(self._reference).items():
            owner = owner_of(name := plain_name(name))
            while owner not in modules:
                owner = owner_of(owner)
            module = modules[owner]
            if name not in self._pairing.tensors and has_gradients and it.requires_grad:
                reason = f"the candidate has no {name}, so the gradient of that has no counterpart"
                module.unjudged = module.unjudged or reason
            elif name in self._pairing.tensors and name not in self._pairing.rounded:
                for failure in module.failures[:1]:
                    failure.details.append(f"{name} has other values than in the reference")

    def _difference(self, main: Tensor) -> float:
        true = self._spool.get(self._main_of(self._theirs))
        errors = (main.detach().cpu().to(torch.promote_types(true.dtype, torch.float32)) - true).abs()
        return float(errors.masked_fill_(~true.isfinite(), 0).nan_to_num_(math.inf).max())

    def _main_of(self, trace: Trace) -> Any:
        results = trace.results_of(_WHOLE).items()
        return next(it for names, it in results if self._theirs.main in names.split(" = "))

    def _difference_now(self) -> float:
        with running.standing_in(self._candidate, running.as_it_is), torch.no_grad():
            args, kwargs = self._given(self._candidate, self._our_casts)
            return self._difference(floats_of(self._candidate(*args, **kwargs))[self._theirs.main])

    def _maker_of_main(self, ours: Trace) -> str:
        main = self._spool.get(self._main_of(ours))

        def is_main(key: Boundary) -> bool:
            it = ours.values[key]
            return it.like.shape == main.shape and have_same_bits(self._spool.get(it), main)

        return next(it.call.module for it in ours.values if it.is_result and is_main(it))

    def run(self) -> Comparison:
        """Compiling hides the modules, so they are first judged without it."""
        compiled = [name for name, it in self._pairing.candidates.items() if is_compiled(it)]
        with uncompiled(self._candidate):
            ours = self._trace_candidate(self._pairing.candidates)
            modules = self._judged(ours)
        comparison = Comparison(list(modules.values()), has_gradients=bool(ours.gradients))
        if compiled and not comparison.wrong:
            self._judge_compiled(compiled, modules, ours)
        if not comparison.wrong and self._theirs.main:
            with uncompiled(self._candidate):
                self._explain_rounding(comparison, ours)
        return comparison

    def _judged_whole(self, units: list[str]) -> dict[str, Module]:
        """Those modules with all that is in them."""
        shown = {
            name: it
            for name, it in self._pairing.candidates.items()
            if not any(is_inside(name, unit) for unit in units)
        }
        return self._judged(self._trace_candidate(shown))

    def _judge_compiled(self, units: list[str], modules: dict[str, Module], eager: Trace) -> None:
        for name, whole in self._judged_whole(units).items():
            if whole.failures:
                for it in self._narrowed(whole, self._pairing.candidates[name], modules, eager):
                    it.failures[0].details.append("it is wrong only when it is compiled")
                    modules[it.name].failures = it.failures
            elif name in units:
                modules[name].unjudged = modules[name].unjudged or whole.unjudged
                modules[name].resolution = whole.resolution

    def _narrowed(
        self, whole: Module, wrapper: Any, modules: dict[str, Module], eager: Trace
    ) -> list[Module]:
        """Compiles its children each by itself, and then theirs, for as long as one is wrong."""
        innermost, wrong = [], [whole]
        while wrong:
            names = {it.name for it in wrong}
            called = (it for it, caller in eager.callers.items() if caller and caller.module in names)
            units = [name for name in dict.fromkeys(it.module for it in called) if name in modules]
            children = [self._pairing.candidates[name] for name in units]
            with uncompiled(self._candidate), compiled_like(wrapper, children) as is_compiled_now:
                found = self._judged_whole(units) if is_compiled_now else {}
            inner = [it for name, it in found.items() if name in units and it.failures]
            innermost += [it for it in wrong if not any(is_inside(own.name, it.name) for own in inner)]
            wrong = inner
        return innermost

    def _explain_rounding(self, comparison: Comparison, ours: Trace) -> None:
        comparison.result = f"the {self._theirs.main}"
        comparison.difference = self._difference(self._spool.get(self._main_of(ours)))
        total = sum(it.added for it in comparison.modules)
        if not (comparison.difference and total and math.isfinite(total)):
            return
        for it in comparison.modules:
            it.share = it.added / total
        if any(it.like.dtype.itemsize < 4 and running.is_float(it.like) for it in ours.values.values()):
            wide = torch.promote_types(self._dtype or torch.float32, torch.float32)
            last = self._maker_of_main(ours)
            comparison.remedy = find_remedy(
                comparison, self._pairing, wide, last, self._difference_now
            )


def _kind(module: Any) -> str:
    return type(module._modules.get("_orig_mod", module)).__name__


def _check_contract(contract: str) -> None:
    zero = borrow(torch.zeros(1), "")
    judgment = _library.check([zero], "x", {"x": zero}, contract)
    if not judgment.is_judged:
        raise ValueError(judgment.report)


def compare_models(
    candidate: Any, reference: Any, arguments: Arguments, contract: str
) -> Comparison:
    """A tensor that is made in inference mode has no version, by which a write would show."""
    _check_contract(contract)
    has_gradients = torch.is_grad_enabled()
    with (
        tempfile.TemporaryFile() as file,
        torch.inference_mode(False),
        torch.set_grad_enabled(has_gradients),
    ):
        return _Comparer(candidate, reference, arguments, contract, Spool(file)).run()
