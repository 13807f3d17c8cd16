"""Correctly rounded library functions, beside MPFR."""

from collections.abc import Iterator

from table import TIMES_AS_FAST, Row, Target, race

from bench import Bench, seconds

NORMAL = "a = randn([1000000], f32)"
INPUTS = {"exp": NORMAL, "log": "a = 100 * rand([1000000], f32)", "tanh": NORMAL}


def rows(bench: Bench) -> Iterator[Row]:
    for name, inputs in INPUTS.items():
        ours = bench.stopwatch("reference", inputs, f"{name}(a)")
        theirs = bench.stopwatch("mpfr", inputs, f"{name}(a)")
        work = f"Correctly rounded f32 {name} of a million values"
        target = Target(TIMES_AS_FAST, at_least=100)
        yield race(work, "MPFR at 24 bits", target, seconds(ours), seconds(theirs))
