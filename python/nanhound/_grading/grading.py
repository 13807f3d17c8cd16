"""The verdict on a candidate: for the given inputs, and then for the fuzzer's draws."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any

from .._recording.judging import Failure
from .._result import Result
from .._verifying.arguments import Arguments
from .._verifying.draws import DENSE, Draw, Drawer
from .._verifying.verification import Options, Verification
from .candidate import Candidate, Fault
from .problem import Problem


@dataclass
class Grade:
    result: Result = Result(None)
    failures: list[Failure] = field(default_factory=list)
    draw: str = ""  # the one that failed, if the given inputs did not
    weights: dict[str, list[str]] = field(default_factory=dict)


class _DenseDrawer(Drawer):
    """KernelBench passes only contiguous tensors, so a candidate may count on that."""

    latest: Draw | None = None

    def draw(self, number: int, random: Random, most_elements: float) -> Draw:
        draw = super().draw(number, random, most_elements)
        styles = {name: it._replace(layout=DENSE) for name, it in draw.styles.items()}
        return replace(draw, seed=draw.seed - draw.seed % 2, styles=styles)

    def arguments_of(self, draw: Draw) -> Arguments:
        self.latest = draw
        return super().arguments_of(draw)


class _Verification(Verification):
    def __init__(self, problem: Problem, candidate: Candidate, options: Options) -> None:
        super().__init__(candidate, problem.model, problem.inputs, {}, options)
        self._drawer = None
        if self._fuzzing:
            fuzzer = self._fuzzing[0]
            fuzzer.drawer = self._drawer = _DenseDrawer(self._arguments, fuzzer.drawer.shapes, [])

    def latest_draw(self) -> str:
        return str(self._drawer.latest) if self._drawer and self._drawer.latest else ""


def _options(problem: Problem, settings: dict[str, Any]) -> Options:
    fuzz = f"{max(settings['time'], 1e-3):f}s" if "time" in settings else settings["runs"]
    return Options(
        contract=settings.get("contract", ""),
        fuzz=fuzz if fuzz and problem.has_tensors else None,
        seed=problem.seed,
    )


def grade(problem: Problem, candidate: Candidate, path: Path, settings: dict[str, Any]) -> Grade:
    """Raises only for what is wrong with the reference."""
    options, it = _options(problem, settings), Grade()
    verification = _Verification(problem, candidate, options)
    try:
        it.weights = candidate.load(path, problem)
        verdict = verification.run()
        it.result, it.failures = verdict.result, verdict.failures
        it.draw = verdict.heading.partition(" where ")[2]
    except Fault as fault:
        it.failures = [Failure("the call", fault.reason, fault.title, details=[fault.detail])]
        it.draw = verification.latest_draw()
    except TypeError as error:  # a result is no tensor, unless the check below raises it too
        title = "the result cannot be judged"
        it.failures = [Failure("the call", "wrong-structure", title, details=[str(error)])]
        it.draw = verification.latest_draw()
    if it.failures and not it.draw and not any(failure.evidence for failure in it.failures):
        problem.check_formulas(options.contract)
    return it
