"""Judges right implementations with assert_correct, and exits 1 if it calls any of them wrong.

With --scaled it tests instead that the resolution r of a pass is honest: the same result times
1 + 2r, and times 1 - 2r, must fail. It needs NumPy, ml_dtypes and PyTorch.
"""

import argparse
import os
import re
import statistics
import sys
import textwrap
import time
import warnings
from collections import Counter, defaultdict
from itertools import islice
from typing import NamedTuple, Optional

# Before NumPy and PyTorch are loaded. More threads could change the order of their sums.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import nanhound
import numpy as np
from right_checks import Check, checks, replayed

SHOWN_PER_FAMILY = 4


class Verdict(NamedTuple):
    outcome: str  # pass, inconclusive, suspect or violation
    message: str = ""
    resolution: Optional[float] = None


def judge(check: Check, got: np.ndarray) -> Verdict:
    formula, operands = check.problem.formula, check.problem.operands
    try:
        result = nanhound.assert_correct(got, formula, contract=check.contract, **operands)
    except AssertionError as error:
        said = set(re.findall(r"\b(violation|suspect|inconclusive) on ", str(error)))
        outcome = next((it for it in ("violation", "suspect", "inconclusive") if it in said), None)
        return Verdict(outcome or "violation", str(error))
    return Verdict("pass", resolution=getattr(result, "resolution", None))


class Survey:
    """Counts the outcomes, and prints the first failures of each family as they come."""

    def __init__(self, scaled: bool) -> None:
        self.scaled = scaled
        self.by_family: dict[str, Counter] = defaultdict(Counter)
        self.by_kind: dict[str, Counter] = defaultdict(Counter)
        self.resolutions: dict[str, list[float]] = defaultdict(list)
        self.failures: Counter = Counter()
        self.judging_seconds = 0.0

    def count(self, check: Check, *columns: str) -> None:
        self.by_family[check.problem.family].update(columns)
        self.by_kind[check.problem.kind].update(columns)

    def fail(self, check: Check, message: str) -> None:
        self.failures[check.problem.family] += 1
        print(f"{check.index}: {check.name}", flush=True)
        if self.failures[check.problem.family] <= SHOWN_PER_FAMILY:
            print(textwrap.indent(message.rstrip(), "    "), flush=True)

    def add(self, check: Check) -> Verdict:
        start = time.process_time()
        verdict = judge(check, check.got)
        self.count(check, "checks", verdict.outcome)
        if not self.scaled and verdict.outcome in ("suspect", "violation"):
            self.fail(check, verdict.message)
        if self.scaled and verdict.resolution is not None:
            self.try_scaled(check, verdict.resolution)
        self.judging_seconds += time.process_time() - start
        return verdict

    def try_scaled(self, check: Check, resolution: float) -> None:
        self.count(check, "resolved")
        self.resolutions[check.problem.family].append(resolution)
        for factor in 1 + 2 * resolution, 1 - 2 * resolution:
            wrong = np.asarray(check.got.astype(np.float64) * factor).astype(check.got.dtype)
            if judge(check, wrong).outcome == "pass":
                changed = np.count_nonzero((wrong != check.got) & (wrong == wrong))
                self.count(check, "scaled pass")
                self.fail(
                    check,
                    f"the resolution is {resolution:.3g}, but the result times {factor:.9g} passes"
                    f" ({changed} of {wrong.size} elements changed)",
                )

    def print_table(self, title: str, rows: dict[str, Counter]) -> None:
        own = ("resolved", "scaled pass") if self.scaled else ("suspect", "violation")
        columns = "checks", "inconclusive", *own
        print(f"\n{title:20}" + "".join(f"{it:>14}" for it in columns))
        for name, counts in *sorted(rows.items()), ("all", sum(rows.values(), Counter())):
            print(f"{name:20}" + "".join(f"{counts[it]:14,}" for it in columns))

    def print_summary(self, seconds: float) -> None:
        self.print_table("Family", self.by_family)
        self.print_table("Data", self.by_kind)
        if self.scaled:
            print("\nMedian resolution" if self.resolutions else "\nNo pass had a resolution.")
            for family, resolutions in sorted(self.resolutions.items()):
                print(f"{family:20}{statistics.median(resolutions):14.2g}")
        made = sum(it["checks"] for it in self.by_family.values())
        computing, judging = seconds - self.judging_seconds, self.judging_seconds
        print(
            f"\nA check took {1000 * computing / made:.2f} ms to compute"
            f" and {1000 * judging / made:.2f} ms to judge."
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=1_000_000, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="a part of 'FAMILY/DATA/DTYPE: FORMULA'"
    )
    parser.add_argument("--replay", type=int, metavar="INDEX", help="make that one check")
    parser.add_argument("--scaled", action="store_true", help="test the resolution of each pass")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    np.seterr(all="ignore")  # some data has NaNs and Infs on purpose
    warnings.filterwarnings("ignore", "var")  # PyTorch warns of the variance of one value
    survey, start = Survey(arguments.scaled), time.process_time()
    if arguments.replay is not None:
        check = replayed(arguments.seed, arguments.replay)
        verdict = survey.add(check)
        if not survey.failures:
            print(f"{check.index}: {check.name}")
            print(verdict.message or f"It passes, with the resolution {verdict.resolution}.")
    else:
        for check in islice(checks(arguments.seed, arguments.only), arguments.checks):
            survey.add(check)
        if not survey.by_family:
            sys.exit("No check matches these options.")
        survey.print_summary(time.process_time() - start)
    return 1 if survey.failures else 0


if __name__ == "__main__":
    sys.exit(main())
