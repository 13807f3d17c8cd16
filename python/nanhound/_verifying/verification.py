"""One call of verify, from its options to its verdict."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import torch

from .._folders import DEFAULT_FOLDER, new_folder
from .._recording.judging import Failure
from .._recording.pages import explained
from .._result import Result
from . import scripts
from .arguments import Arguments, parameter_names
from .draws import Drawer
from .fuzzing import Budget, Fuzzer
from .modules import Pair
from .shapes import Shapes
from .trials import Subject, Trial


class Options(NamedTuple):
    contract: str = ""
    overwrites: Any = ()
    fuzz: object = None
    operands: str | None = None
    sizes: str | None = None
    fixed: Any = ()
    seed: int = 0
    varies_strides: bool = True
    moves_labels: bool = False  # in the first call, so that a kernel cannot keep them


class Verdict(NamedTuple):
    """With the call that failed, if one did."""

    result: Result
    failures: list[Failure]
    arguments: Arguments
    seed: int
    draw: str = ""  # in words; empty for the arguments that were given


class Verification:
    def __init__(
        self,
        kernel: Callable[..., Any],
        reference: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        options: Options,
    ) -> None:
        """Refuses wrong options before anything runs."""
        names, other_names = sorted(
            (parameter_names(reference), parameter_names(kernel)),
            key=lambda it: len(it) < len(args),
        )
        self._options = options
        self._arguments = Arguments.of(args, kwargs, names)
        overwrites = self._arguments.select(options.overwrites, "overwrites", other_names)
        fixed = self._arguments.select(options.fixed, "fixed", other_names)
        self.subject = Subject(
            kernel,
            reference,
            Pair(kernel, reference, self._arguments.by_name),
            options.contract,
            overwrites,
            fixed,
            options.moves_labels,
        )
        self._fuzzing: tuple[Fuzzer, Budget] | None = None
        if options.fuzz is not None:
            shapes = Shapes(options.operands or "", options.sizes or "", self._arguments)
            drawer = Drawer(self._arguments, shapes, fixed, options.varies_strides)
            self._fuzzing = Fuzzer(self.subject, drawer), Budget.of(options.fuzz)
        elif options.operands or options.sizes:
            raise ValueError("operands= and sizes= have no effect without fuzz=")

    def run(self) -> Verdict:
        tensors = self._arguments.tensors() | self.subject.pair.kernel.tensors()
        with (
            torch.random.fork_rng({it.device for it in tensors.values() if it.is_cuda}),
            self.subject.pair.unpaired.kept(),
        ):
            return self._run(self._options.seed)

    def _run(self, seed: int) -> Verdict:
        start = time.monotonic()
        outcome = Trial(self.subject, self._arguments, seed, is_draw=False).thoroughly()
        if outcome.failures or not self._fuzzing:
            return Verdict(Result(outcome.resolution), outcome.failures, self._arguments, seed)
        fuzzer, budget = self._fuzzing
        found = fuzzer.run(budget, seed, time.monotonic() - start)
        result = Result(outcome.resolution, fuzzer.judged, fuzzer.dropped)
        if not found:
            return Verdict(result, [], self._arguments, seed)
        return Verdict(result, found.failures, found.arguments, found.draw.seed, str(found.draw))

    def latest_draw(self) -> str:
        """For an exception that has ended `run`; empty if it came before the first."""
        return str(self._fuzzing[0].latest or "") if self._fuzzing else ""

    def fail(self, verdict: Verdict) -> NoReturn:
        __tracebackhide__ = True
        try:
            folder = new_folder(Path(DEFAULT_FOLDER))
            advice = scripts.save(folder, self.subject, verdict.arguments, verdict.seed)
        except OSError as error:
            folder, advice = None, f"no script was saved: {error}"
        heading = f"the kernel is right for the arguments given, but not where {verdict.draw}"
        wrong = explained(verdict.failures, folder, heading if verdict.draw else "", advice)
        if folder and (folder / scripts.SCRIPT).exists():
            wrong.case = (folder / scripts.SCRIPT).absolute()
        raise wrong
