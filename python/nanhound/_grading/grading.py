"""The verdict on a candidate: for the given inputs, and then for the fuzzer's draws."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._recording.judging import Failure
from .._result import Result
from .._verifying.verification import Options, Verification
from .candidate import Candidate, Fault
from .problem import Problem


@dataclass
class Grade:
    result: Result = Result(None)
    failures: list[Failure] = field(default_factory=list)
    draw: str = ""  # the one that failed, if the given inputs did not
    weights: dict[str, list[str]] = field(default_factory=dict)


def _options(problem: Problem, settings: dict[str, Any]) -> Options:
    fuzz = f"{max(settings['time'], 1e-3):f}s" if "time" in settings else settings["runs"]
    return Options(
        contract=settings.get("contract", ""),
        fuzz=fuzz if fuzz and problem.has_tensors else None,
        seed=problem.seed,
        moves_labels=True,
        varies_strides=False,  # KernelBench passes only contiguous tensors
    )


def grade(problem: Problem, candidate: Candidate, path: Path, settings: dict[str, Any]) -> Grade:
    """Raises only for what is wrong with the reference."""
    options, it = _options(problem, settings), Grade()
    verification = Verification(candidate, problem.model, problem.inputs, {}, options)
    try:
        it.weights = candidate.load(path, problem)
        verdict = verification.run()
        it.result, it.failures = verdict.result, verdict.failures
        it.draw = verdict.draw
    except Fault as fault:
        it.failures = [Failure("the call", fault.reason, fault.title, details=[fault.detail])]
        it.draw = verification.latest_draw()
    if it.failures and not it.draw and not any(failure.evidence for failure in it.failures):
        problem.check_formulas(options.contract)
    return it
