"""assert_correct, beside PyTorch computing the same thing in f64 and calling assert_close."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from table import TIMES_AS_LONG, Row, Target, race

from bench import Bench

PEER = Path(__file__).with_name("verdict_peer.py")
PACKAGE = Path(__file__).resolve().parents[2] / "python"
BESIDE = "an f64 `assert_close`"

STREAMING, OTHER = Target(TIMES_AS_LONG, at_most=0.5), Target(TIMES_AS_LONG, at_most=3)
BF16, F16, F32, F64 = "bfloat16", "float16", "float32", "float64"


class Work(NamedTuple):
    formula: str  # which both PyTorch and nanhound read
    shapes: dict[str, tuple[int, ...]]
    dtype: str
    target: Target
    also_wrong: bool = False  # whether a result that fails is timed too


ROWS = (256, 4096)
HEADS = (2, 512, 64)
WORK = {
    "A sum of two": Work("a + b", {"a": (8, 8), "b": (8, 8)}, F32, OTHER),
    "A residual sum": Work("a + b", {"a": ROWS, "b": ROWS}, BF16, STREAMING, also_wrong=True),
    "SwiGLU": Work("F.silu(a) * b", {"a": ROWS, "b": ROWS}, BF16, STREAMING, also_wrong=True),
    "`gelu`": Work("F.gelu(x)", {"x": ROWS}, F16, STREAMING),
    "`exp`": Work("torch.exp(x)", {"x": ROWS}, F32, STREAMING),
    "Sums of rows": Work("x.sum(-1)", {"x": ROWS}, F32, STREAMING),
    "`softmax`": Work("F.softmax(x, -1)", {"x": ROWS}, F32, STREAMING),
    "`layer_norm`": Work("F.layer_norm(x, [4096])", {"x": ROWS}, F16, STREAMING),
    "RMS norm, written out": Work(
        "x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * w",
        {"x": ROWS, "w": ROWS[1:]},
        BF16,
        STREAMING,
    ),
    "A squared error": Work("((a - b) ** 2).mean()", {"a": ROWS, "b": ROWS}, F32, STREAMING),
    "A product": Work("a @ b", {"a": (1024, 1024), "b": (1024, 1024)}, BF16, OTHER, True),
    "A product in f64": Work("a @ b", {"a": (256, 256), "b": (256, 256)}, F64, OTHER),
    "A product and a bias": Work(
        "a @ b.T + c", {"a": (256, 256), "b": (256, 256), "c": (256,)}, F16, OTHER
    ),
    "Attention": Work(
        "F.scaled_dot_product_attention(q, k, v)", dict.fromkeys("qkv", HEADS), F16, OTHER
    ),
}


def rows_of(bench: Bench, name: str, work: Work) -> Iterator[Row]:
    first = next(iter(work.shapes.values()))
    title = f"{name}, {' by '.join(map(str, first))}, {work.dtype}"
    path = f"{bench.build}{os.pathsep}{os.environ['PATH']}"
    answer = bench.ask(
        [bench.peer_python, PEER, bench.rounds, name, work.dtype],
        environment={"PYTHONPATH": str(PACKAGE), "PATH": path},
    )
    if not answer or "refusal" in answer:
        yield Row(title, BESIDE, work.target, None, (answer or {}).get("refusal", "no PyTorch"))
        return
    yield race(title, BESIDE, work.target, answer["ours"], answer["theirs"])
    if work.also_wrong:
        title += ", with one wrong element"
        yield race(title, "the right result", OTHER, answer["failing"], answer["ours"])


def rows(bench: Bench) -> Iterator[Row]:
    """The farthest from its target first."""
    measured = [row for name, work in WORK.items() for row in rows_of(bench, name, work)]
    yield from sorted(measured, key=lambda row: -(row.figure or math.inf) / row.target.at_most)
