"""Reduces a call that is wrong, and saves it with a script that repeats it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map

from .. import contracts
from .calls import Call, Judged, run_and_judge

_MOST_SECONDS = 20
_SCRIPT = """\
from pathlib import Path

import nanhound
import torch

{settings}
args, kwargs = torch.load(Path(__file__).parent / "arguments.pt", weights_only=False)
with nanhound.audit():
    torch.ops.{op}(*args, **kwargs)
"""


def _halved(call: Call, size: int, start: int) -> Call:
    """Axes of one size are taken to belong together, and so is a list that has that size."""
    length = size - start if start else size // 2

    def part(it: Any) -> Any:
        if isinstance(it, (list, tuple)) and all(type(n) is int for n in it):
            return [length if n == size else n for n in it]
        if not torch.is_tensor(it):
            return it
        picks = [slice(start, start + length) if n == size else slice(None) for n in it.shape]
        return it[tuple(picks)].clone()

    def is_leaf(it: Any) -> bool:
        return isinstance(it, list) and not any(map(torch.is_tensor, it))

    return Call(call.op, *tree_map(part, call[1:], is_leaf=is_leaf))


def _smaller(call: Call) -> Iterator[Call]:
    """A kernel may crash on an index that is out of range, so a call with indices stays whole."""
    tensors = call.tensors()
    if any(it.dtype in (torch.int32, torch.int64) and it.ndim for it in tensors):
        return
    for size in sorted({n for it in tensors for n in it.shape if n > 1}, reverse=True):
        yield from (_halved(call, size, start) for start in (0, size // 2))


def _still_wrong(call: Call) -> Judged | None:
    try:
        judged = run_and_judge(call)
    except (RuntimeError, ValueError, IndexError):
        return None
    return judged if judged.failures else None


def reduced(judged: Judged) -> Judged:
    """Only PyTorch's own ops are known to check their shapes, and to have no other effect."""
    deadline = time.monotonic() + _MOST_SECONDS
    while judged.call.op.namespace == "aten" and time.monotonic() < deadline:
        smaller = next(filter(None, map(_still_wrong, _smaller(judged.call))), None)
        if smaller is None:
            break
        judged = smaller
    return judged


def save(call: Call, folder: Path) -> Path:
    torch.save(call[1:], folder / "arguments.pt")
    script = folder / "repro.py"
    lines = (f"torch.backends.{name} = {it!r}\n" for name, it in contracts.settings().items())
    script.write_text(_SCRIPT.format(op=call.op, settings="".join(lines)), encoding="utf-8")
    return script
