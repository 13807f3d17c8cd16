"""The rules that are compared. Each raises AssertionError for a result that it rejects."""

from collections.abc import Callable
from functools import partial
from typing import Optional

import nanhound
import torch
from trial import Trial, as_tuple

Rule = Callable[[Trial], None]
NANHOUND = "nanhound, with a formula"
OF_REFERENCE = "nanhound, with the PyTorch reference"


def assert_correct(trial: Trial) -> None:
    got = trial.got if len(trial.got) > 1 else trial.got[0]
    problem = trial.problem
    nanhound.assert_correct(got, problem.formula, contract=problem.contract, **trial.operands)


def assert_correct_for_reference(trial: Trial) -> None:
    problem = trial.problem
    nanhound.assert_correct(
        trial.got,
        lambda **operands: as_tuple(problem.reference(**operands)),
        contract=problem.contract,
        **trial.operands,
    )


def assert_close(trial: Trial, tolerance: Optional[float] = None) -> None:
    for got, exact in zip(trial.got, trial.exact):
        torch.testing.assert_close(got, exact.to(got.dtype), rtol=tolerance, atol=tolerance)


def assert_within_twice_pytorch(trial: Trial) -> None:
    for got, pytorch, exact in zip(trial.got, trial.pytorch, trial.exact):
        error, allowed = (got - exact).abs().max(), 2 * (pytorch - exact).abs().max()
        if not error <= allowed:
            raise AssertionError(f"an error of {error:.3g} is above {allowed:.3g}")


def objection(rule: Rule, trial: Trial) -> Optional[str]:
    """Why the rule rejects the result, or None if it passes."""
    try:
        rule(trial)
    except AssertionError as error:
        return str(error)
    return None


RULES: dict[str, Rule] = {
    NANHOUND: assert_correct,
    OF_REFERENCE: assert_correct_for_reference,
    "`assert_close`, default tolerances": assert_close,
    "`assert_close`, rtol = atol = 1e-2": partial(assert_close, tolerance=1e-2),
    "Twice the error of PyTorch's own run": assert_within_twice_pytorch,
}
