"""The `with` block of an audit."""

from __future__ import annotations

import logging
import shlex
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.optim import optimizer as optimizers

from ..._arrays import dtype_name
from ..._error import Link, NumericalError, Place
from ..._folders import new_folder
from ..._recording.pages import run_check
from ..._tracing.pytorch.dispatch import OpMode, has_compiled_code
from ..._tracing.pytorch.schemas import schema_of, tensors_in
from ..._tracing.pytorch.sites import Site, Sites
from ..progress import Progress
from . import cases
from .calls import Call, Judged, run_and_judge
from .results import Audit, Tally


class Auditor(OpMode):
    def __init__(self, model: Any, raises: bool, out: Path, progress: Progress) -> None:
        super().__init__()
        self.audit = Audit()
        self._sites = Sites(model)
        self._raises, self._out, self._progress = raises, out, progress
        self._tallies: dict[Any, Tally] = {}  # by module
        self._told: set[tuple[str, Site]] = set()
        self._lock = threading.RLock()  # each device's backward pass has a thread of its own

    def run(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        schema, call = schema_of(func), Call(func, args, kwargs)
        with self._lock, torch._C.DisableTorchFunction():
            site = self._sites.here(schema.name)
            if schema.is_ignored or "empty" in schema.stem:
                return call.run()
            if schema.is_random and not schema.is_repeatable(schema.bind(args, kwargs)):
                self.audit.draws += 1
                return call.run()
            judged = run_and_judge(call)
            if judged.call is not call or any(True for _ in tensors_in(judged.returned)):
                self._note(judged, schema.name, site)
            return judged.returned

    def begin_step(self, *_: object) -> None:
        self._sites.is_in_step = True

    def end_step(self, *_: object) -> None:
        self._sites.is_in_step = False

    def _note(self, judged: Judged, op: str, site: Site) -> None:
        self._progress.advance()
        if site.module not in self._tallies:
            name = self._sites.name_of_module(site.module)
            tally = Tally(name, type(site.module).__name__ if name else "")
            self._tallies[site.module] = self.audit.modules.setdefault(name, tally)
        self.audit.add(op, judged, self._tallies[site.module])
        if not judged.failures or (op, site._replace(module=None)) in self._told:
            return
        self._told.add((op, site._replace(module=None)))
        error = _error(judged, op, self._sites.place(site), self._out)
        self.audit.append(error)
        if self._raises:
            raise error
        logging.getLogger("nanhound").error("%s", error)


def _signature(call: Call) -> str:
    tensors = call.tensors()
    types = ", ".join(f"{dtype_name(it)}{list(it.shape)}" for it in tensors[:6])
    return (
        f"{types}{', ...' * (len(tensors) > 6)} on {tensors[0].device}" if tensors else "no tensor"
    )


def _details(judged: Judged) -> list[str]:
    """The op is its own reference, so the lines that say where that is are left out."""
    failure = judged.failures[0]
    details = [it for it in failure.details if not it.startswith(("the reference giv", "it casts"))]
    return [f"{failure.verdict}: {failure.title}", *(f"  {it}" for it in details)]


def _error(judged: Judged, op: str, place: Place, out: Path) -> NumericalError:
    headline = f"{op} is wrong for {_signature(judged.call)}"
    lines = [headline, f"    at {place}", *_details(judged)]
    smallest = cases.reduced(judged)
    if smallest is not judged:
        lines.append(f"it is also wrong for a part of those: {_signature(smallest.call)}")
    case = report = None
    try:
        folder = new_folder(out)
        case = cases.save(smallest.call, folder)
        lines.append(f"to repeat it: python {shlex.quote(str(case))}")
        evidence = smallest.failures[0].evidence
        if evidence and run_check(evidence, op, folder, "--html=report.html"):
            report = folder / "report.html"
            lines.append(f"report: {report}")
    except (OSError, RuntimeError) as trouble:
        lines.append(f"the case and the report could not be written: {trouble}")
    error = NumericalError("\n".join(lines))
    error.first = error.root = Link(op, place, headline)
    error.chain, error.case, error.report = (error.root,), case, report
    return error


@contextmanager
def auditing(model: Any, raises: bool, out: Path) -> Iterator[Audit]:
    with ExitStack() as stack:
        auditor = Auditor(model, raises, out, stack.enter_context(Progress("ops audited")))
        stack.enter_context(optimizers.register_optimizer_step_pre_hook(auditor.begin_step))
        stack.enter_context(optimizers.register_optimizer_step_post_hook(auditor.end_step))
        stack.enter_context(auditor)
        yield auditor.audit
    auditor.audit.has_compiled_code = has_compiled_code()
    if auditor.audit.judged:
        print(f"nanhound.audit: {auditor.audit}", file=sys.stderr)
    else:
        warnings.warn(f"nanhound.audit: {auditor.audit}", RuntimeWarning, stacklevel=3)
