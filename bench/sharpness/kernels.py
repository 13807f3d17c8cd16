"""Counts the wrong kernels that nanhound and three usual rules catch, and their false alarms.

    python bench/sharpness/kernels.py [--seed N] [--only TEXT] [--verbose]

The kernels are emulated in PyTorch on the CPU. Whether one is wrong is checked against f64 and
never against nanhound: on a draw where its bug errs no more than rounding does, it is not counted.
Exits 1 if nanhound has a false alarm, or catches under 92% of the wrong kernels from their formulas
or under 88% from their references.
"""

import argparse
import contextlib
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Optional

import attention
import gradients
import losses
import mlps
import norms
import optimisers
import quantised
import torch
from kernel import Kernel
from rules import NANHOUND, OF_REFERENCE, RULES, objection
from trial import LEAST_EXCESS, excess, run_trials

FAMILIES = (attention, mlps, norms, losses, optimisers, quantised, gradients)
PROBLEMS = [problem for family in FAMILIES for problem in family.PROBLEMS]
LEAST_CAUGHT = {NANHOUND: 0.92, OF_REFERENCE: 0.88}


class Outcome(NamedTuple):
    kernel: Kernel
    excess: float  # its error over that of the worst right kernel for its problem
    objections: dict[str, Optional[str]]  # by rule


def judge(seed: int, only: str) -> Iterator[Outcome]:
    for problem in PROBLEMS:
        if not any(only in kernel.name for kernel in problem.kernels()):
            continue
        trials = run_trials(problem, seed)
        for trial in trials:
            if only in trial.kernel.name:
                objections = {name: objection(rule, trial) for name, rule in RULES.items()}
                yield Outcome(trial.kernel, excess(trial, trials), objections)


def rejected(outcomes: list[Outcome], rule: str) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.objections[rule] is not None]


def share(outcomes: list[Outcome], rule: str) -> str:
    count = len(rejected(outcomes, rule))
    return f"{count} of {len(outcomes)} ({count / max(len(outcomes), 1):.0%})"


def print_table(right: list[Outcome], wrong: list[Outcome]) -> None:
    print("| Rule | Wrong kernels caught | False alarms |\n| --- | --- | --- |")
    for rule in RULES:
        print(f"| {rule} | {share(wrong, rule)} | {share(right, rule)} |")


def print_list(title: str, outcomes: list[Outcome], shown_rule: Optional[str] = None) -> None:
    if outcomes:
        print(f"\n{title}:")
    for kernel, ratio, objections in outcomes:
        size = "" if kernel.is_right else f" ({ratio:,.1f} times the error of a right kernel)"
        print(f"- {kernel.name}{size}")
        if shown_rule:
            print(textwrap.indent(objections[shown_rule], "    "))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="TEXT", help="kernels whose names have TEXT")
    parser.add_argument("--verbose", action="store_true", help="show nanhound's messages")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("nanhound-reports").touch()  # so that no time goes into pages
        outcomes = list(judge(arguments.seed, arguments.only))
    if not outcomes:
        parser.error(f"no kernel's name has {arguments.only!r}")
    right = [outcome for outcome in outcomes if outcome.kernel.is_right]
    with_bugs = [outcome for outcome in outcomes if not outcome.kernel.is_right]
    wrong = [outcome for outcome in with_bugs if outcome.excess >= LEAST_EXCESS]
    slight = [outcome for outcome in with_bugs if outcome.excess < LEAST_EXCESS]
    is_met = True

    print(f"Seed {arguments.seed}\n")
    print_table(right, wrong)
    for rule, least in LEAST_CAUGHT.items():
        misses = [outcome for outcome in wrong if outcome.objections[rule] is None]
        false_alarms = rejected(right, rule)
        print_list(f"Missed by {rule}", misses)
        print_list(f"False alarms of {rule}", false_alarms, rule if arguments.verbose else None)
        is_met &= not false_alarms and len(wrong) - len(misses) >= least * len(wrong)
    print_list("Not counted, since the bug errs no more than rounding here", slight)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
