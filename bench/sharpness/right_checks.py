"""Numbers the checks. Each draw of a formula and its operands serves several implementations."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from random import Random
from typing import NamedTuple, Optional

import numpy as np
import right_pytorch
import right_steps
from right_choices import Choices
from right_data import KINDS, draw_operands
from right_formulas import FAMILIES, draw_formula, dtypes_of

CHECKS_PER_DRAW = 8
MOST_REPEATS = 2  # of a result, after which a draw is unlikely to give new ones


class Problem(NamedTuple):
    family: str
    kind: str
    dtype: str
    formula: str
    operands: dict[str, np.ndarray]


class Check(NamedTuple):
    index: int
    problem: Problem
    implementation: str
    got: np.ndarray
    contract: str

    @property
    def name(self) -> str:
        family, kind, dtype, formula, operands = self.problem
        shapes = " ".join(f"{name}{list(it.shape)}" for name, it in operands.items())
        contract = f" under {self.contract}" if self.contract else ""
        return f"{family}/{kind}/{dtype}: {formula}{contract}; {shapes}; {self.implementation}"


def draw_problem(seed: int, draw: int, only: str = "") -> Optional[Problem]:
    random = Random(f"problem {seed} {draw}")
    family, kind = random.choice(list(FAMILIES)), random.choice(["normal", *KINDS])
    dtype, formula = random.choice(dtypes_of(family)), draw_formula(random, family)
    text = formula.text.replace("DTYPE", dtype)
    if only not in f"{family}/{kind}/{dtype}: {text}":
        return None
    return Problem(family, kind, dtype, text, draw_operands(random, formula.operands, kind, dtype))


def solve(seed: int, index: int, problem: Problem) -> Check:
    if index % CHECKS_PER_DRAW == 0:
        with suppress(right_pytorch.KnownFault):
            got = right_pytorch.run(problem.formula, problem.operands)
            contract = right_pytorch.contract(problem.formula, problem.dtype, problem.kind)
            return Check(index, problem, "PyTorch", got, contract)
    choices = Choices(Random(f"implementation {seed} {index}"))
    got = right_steps.run(choices, problem.formula, problem.operands)
    return Check(index, problem, str(choices), got, choices.contract)


def replayed(seed: int, index: int) -> Check:
    return solve(seed, index, draw_problem(seed, index // CHECKS_PER_DRAW))


def checks(seed: int, only: str) -> Iterator[Check]:
    """A result that repeats one of the same draw is left out, so the indices have gaps."""
    has_matched = False
    for draw in count():
        problem = draw_problem(seed, draw, only)
        if problem is None:
            if not has_matched and draw > 200_000:
                return
            continue
        has_matched, seen = True, set()
        for slot in range(CHECKS_PER_DRAW):
            check = solve(seed, draw * CHECKS_PER_DRAW + slot, problem)
            result = check.contract, check.got.tobytes()
            if result not in seen:
                seen.add(result)
                yield check
            elif slot + 1 - len(seen) >= MOST_REPEATS:
                break
