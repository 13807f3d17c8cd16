"""One call of compare."""

from __future__ import annotations

import math
import tempfile
from typing import Any

import torch

from ... import _library
from ..._arrays import borrow
from ..compiled import is_compiled, uncompiled
from ..running import Arguments
from .compilation import judge_compiled
from .remedies import find_remedy
from .results import Comparison
from .runs import Runs
from .spool import Spool
from .traces import Trace


def _check_contract(contract: str) -> None:
    zero = borrow(torch.zeros(1), "")
    judgment = _library.check([zero], "x", {"x": zero}, contract)
    if not judgment.is_judged:
        raise ValueError(judgment.report)


def _explain_rounding(comparison: Comparison, runs: Runs, eager: Trace, last: Trace) -> None:
    comparison.result = f"the {runs.theirs.main}"
    comparison.difference = runs.difference(runs.spool.get(last.results()[runs.theirs.main]))
    total = sum(it.added for it in comparison.modules)
    if not (comparison.difference and total and math.isfinite(total)):
        return
    for it in comparison.modules:
        it.share = it.added / total
    if last is eager and eager.has_halves():
        comparison.remedy = find_remedy(comparison, runs, eager)


def _compare(runs: Runs) -> Comparison:
    """Compiling hides the modules, so they are first judged without it."""
    compiled = [name for name, it in runs.pairing.candidates.items() if is_compiled(it)]
    with uncompiled(runs.candidate):
        last = eager = runs.trace_candidate([])
    modules = runs.judged(eager)
    comparison = Comparison(list(modules.values()), has_gradients=bool(eager.gradients))
    if compiled and not comparison.wrong:
        last = judge_compiled(runs, compiled, modules, eager)
    if not comparison.wrong and runs.theirs.main:
        _explain_rounding(comparison, runs, eager, last)
    return comparison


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
        return _compare(Runs(candidate, reference, arguments, contract, Spool(file)))
