"""Correctly rounded library functions, beside MPFR."""

from collections.abc import Iterator

from table import TIMES_AS_FAST, Row, Target, race

from bench import Bench, seconds

NORMAL = "a = randn([1000000], f32)"
INPUTS = {"exp": NORMAL, "log": "a = 100 * rand([1000000], f32)", "tanh": NORMAL}


def beside_mpfr(bench: Bench, work: str, target: Target, inputs: str, name: str) -> Row:
    ours, theirs = (bench.stopwatch(job, inputs, f"{name}(a)") for job in ("reference", "mpfr"))
    return race(work, "MPFR at 24 bits", target, seconds(ours), seconds(theirs))


def rows(bench: Bench) -> Iterator[Row]:
    for name, inputs in INPUTS.items():
        work = f"Correctly rounded f32 {name} of a million values"
        yield beside_mpfr(bench, work, Target(TIMES_AS_FAST, at_least=100), inputs, name)
