"""The correctly rounded matrix product, and the verdict on OpenBLAS's, beside dgemm."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

from table import TIMES_AS_LONG, Row, Target, race

from bench import Bench, seconds

SIZE = 512

# OpenBLAS falls back to a slow kernel on a processor newer than itself, so these are tried too.
KERNELS_BY_FLAG = {"avx2": "Haswell", "avx512vl": "SkylakeX"}

# Changes the factors so that each sum has two large terms that cancel.
CANCELLING = "a[:, 0] = {0}; a[:, -1] = -{0}; b[0] *= {0}; b[-1] = b[0]"
VARIANTS = {
    "in bf16": "a = cast(a, bf16); b = cast(b, bf16)",
    "with NaNs and Infs": "a[::7, 3] = nan; b[5, ::9] = inf",
    "with every sum undecided in f64": CANCELLING.format("1e6"),
    "with every sum left to the long accumulator": CANCELLING.format("1e12"),
}


def factors(size: int, rows: Optional[int] = None) -> str:
    return f"a = randn([{rows or size}, {size}], seed=1); b = randn([{size}, {size}], seed=2)"


def best_dgemm(bench: Bench) -> Optional[dict]:
    flags = Path("/proc/cpuinfo").read_text().split()
    forced = [
        {"OPENBLAS_CORETYPE": core} for flag, core in KERNELS_BY_FLAG.items() if flag in flags
    ]
    answers = [bench.peer("dgemm", SIZE, environment=setting) for setting in [{}, *forced]]
    return min(answers, key=seconds) if all(answers) else None


def rows(bench: Bench) -> Iterator[Row]:
    brief = dataclasses.replace(bench, rounds=10 * bench.rounds)  # for what takes milliseconds
    dgemm = best_dgemm(brief)
    beside = "OpenBLAS dgemm" + (f" ({dgemm['kernel']})" if dgemm else "")

    work = f"Correctly rounded f32 matmul, n = {SIZE}"
    ours = brief.stopwatch("reference", factors(SIZE), "a @ b")
    yield race(work, beside, Target(TIMES_AS_LONG, at_most=1.5), seconds(ours), seconds(dgemm))

    work = "Judging that product: reference, envelope, verdict"
    target = Target(TIMES_AS_LONG, at_most=4)
    judged = brief.stopwatch("judge", factors(SIZE), "a @ b")
    if judged:
        yield race(work, beside, target, seconds(judged), seconds(dgemm))
    else:
        yield Row(work, beside, target, None, "OpenBLAS is absent")

    for name, change in VARIANTS.items():
        ours = seconds(bench.stopwatch("reference", f"{factors(SIZE)}; {change}", "a @ b"))
        yield race(f"That matmul {name}", beside, Target(TIMES_AS_LONG), ours, seconds(dgemm))
