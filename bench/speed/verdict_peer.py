"""Times assert_correct and an f64 assert_close on one piece of work, in this one process.

Usage: verdict_peer.py ROUNDS WORK DTYPE
"""

import contextlib
import json
import os
import sys
import time

from verdicts import WORK

from bench import ABSENT

ENOUGH_SECONDS = 2


def best_of(rounds: int, work) -> float:
    """By the clock, since a verdict has a child and threads. Long work gets fewer rounds."""
    times = []
    while len(times) < rounds and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def race(rounds: int, name: str, dtype_name: str) -> dict:
    import nanhound
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    work, dtype = WORK[name], getattr(torch, dtype_name)
    operands = {key: torch.randn(shape).to(dtype) for key, shape in work.shapes.items()}

    def compute(wide: torch.dtype) -> torch.Tensor:
        widened = {key: operand.to(wide) for key, operand in operands.items()}
        names = {"torch": torch, "F": torch.nn.functional, **widened}
        return eval(work.formula, names).to(dtype)

    got = compute(torch.promote_types(dtype, torch.float32))
    wrong = got.clone()
    wrong.view(-1)[-1] += 100 * got.abs().max()

    def judge(result: torch.Tensor) -> None:
        nanhound.assert_correct(result, work.formula, **operands)

    def judge_wrong() -> None:
        with contextlib.suppress(AssertionError):
            judge(wrong)
            raise RuntimeError(f"a wrong result passed for {name}")

    def compare() -> None:
        torch.testing.assert_close(got, compute(torch.float64), rtol=1e-2, atol=1e-2)

    try:
        ours = best_of(rounds, lambda: judge(got))
    except (AssertionError, ValueError) as refusal:
        return {"refusal": str(refusal).splitlines()[0]}
    failing = best_of(rounds, judge_wrong) if work.also_wrong else None
    return {"ours": ours, "theirs": best_of(rounds, compare), "failing": failing}


if __name__ == "__main__":
    try:
        print(json.dumps(race(int(sys.argv[1]), *sys.argv[2:])))
    except ImportError:
        sys.exit(ABSENT)
