"""The correctly rounded matrix product, and the verdict on OpenBLAS's, beside dgemm."""

from collections.abc import Iterator
from pathlib import Path
from typing import Optional

from table import TIMES_AS_LONG, Row, Target, race

from bench import Bench, seconds

SIZE = 512

# OpenBLAS falls back to a slow kernel on a processor newer than itself, so these are tried too.
KERNELS_BY_FLAG = {"avx2": "Haswell", "avx512vl": "SkylakeX"}


def factors(size: int, dtype: str = "f32") -> str:
    shape = f"[{size}, {size}]"
    return f"a = randn({shape}, {dtype}, seed=1); b = randn({shape}, {dtype}, seed=2)"


def best_dgemm(bench: Bench) -> Optional[dict]:
    flags = Path("/proc/cpuinfo").read_text().split()
    forced = [
        {"OPENBLAS_CORETYPE": core} for flag, core in KERNELS_BY_FLAG.items() if flag in flags
    ]
    answers = [bench.peer("dgemm", SIZE, environment=setting) for setting in [{}, *forced]]
    return min(answers, key=seconds) if all(answers) else None


def rows(bench: Bench) -> Iterator[Row]:
    dgemm = best_dgemm(bench)
    beside = "OpenBLAS dgemm" + (f" ({dgemm['kernel']})" if dgemm else "")

    def reference(work: str, inputs: str, target: Target) -> Row:
        ours = seconds(bench.stopwatch("reference", inputs, "a @ b"))
        return race(work, beside, target, ours, seconds(dgemm))

    work = f"Correctly rounded f32 matmul, n = {SIZE}"
    yield reference(work, factors(SIZE), Target(TIMES_AS_LONG, at_most=1.5))

    work = "Judging that product: reference, envelope, verdict"
    target = Target(TIMES_AS_LONG, at_most=4)
    judged = bench.stopwatch("judge", factors(SIZE), "a @ b")
    if judged:
        yield race(work, beside, target, seconds(judged), seconds(dgemm))
    else:
        yield Row(work, beside, target, None, "OpenBLAS is absent")
