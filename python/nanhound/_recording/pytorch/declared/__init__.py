"""One formula for a declared kernel's reference, which holds for all of its sizes and dtypes.

The reference runs on symbols for its sizes and numbers, and its calls are written down. It cannot
read a symbol's value, so it makes the same calls at every size. That the case language means by
those calls what PyTorch does is then checked against the recorder, at several sizes in each dtype.
"""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Callable
from typing import Any

import torch

from ...formula import Narrowing
from ...judging import Expected, judge
from .. import record
from ..recorder import Unrecordable
from .dtypes import merge
from .evaluation import evaluate
from .signature import Malformed, Signature
from .symbols import NARROW, NotGeneral, line_of, refusal
from .transcript import Transcript, transcribe

__all__ = ["Malformed", "NotGeneral", "Signature", "formula_of"]


def formula_of(reference: Callable[..., Any], signature: Signature, device: str) -> str:
    """Raises NotGeneral, with the reason and the user's line."""
    generator = torch.Generator().manual_seed(0)
    with_call_dtype = (it for it in signature.operands.values() if it.axes is not None)
    operand = next((it.name for it in with_call_dtype if it.dtype is None), "")
    general: Transcript = []
    for sizes in signature.sample_sizes():
        calls = {
            dtype: _Call(reference, signature, sizes, dtype, device, generator)
            for dtype in signature.dtypes
        }
        transcript = merge({dtype: it.transcript for dtype, it in calls.items()}, operand)
        general = general or transcript
        for ours, theirs in itertools.zip_longest(general, transcript, fillvalue=general[-1]):
            if ours.text != theirs.text:
                what = f"takes other steps in another call, with {_spell_sizes(sizes)},"
                raise refusal(what, NARROW, ours.line or theirs.line)
        for call in calls.values():
            call.check(general)
    return "\n".join(it.text for it in general)


def _spell_sizes(sizes: dict[str, int]) -> str:
    return ", ".join(f"{name} = {size}" for name, size in sizes.items()) or "its fixed sizes"


class _Call:
    """The reference on drawn operands, both recorded and transcribed."""

    def __init__(
        self,
        reference: Callable[..., Any],
        signature: Signature,
        sizes: dict[str, int],
        dtype: Any,
        device: str,
        generator: Any,
    ) -> None:
        given = signature.draw(sizes, dtype, device, generator)
        self._operands = dict(zip(signature.operands, given))
        self._place = f"in {str(dtype).removeprefix('torch.')} with {_spell_sizes(sizes)}"
        try:
            with torch.no_grad():
                self._expected: dict[str, Expected] = record(reference, given, {})
                self.transcript = transcribe(reference, signature, given)
        except Unrecordable as error:
            raise NotGeneral(str(error)) from None
        except Exception as error:
            reason = traceback.format_exception_only(type(error), error)[0].splitlines()[0]
            what = f"raises, {self._place}, {reason[:300]}"
            raise refusal(what, NARROW, line_of(error)) from None

    def check(self, general: Transcript) -> None:
        """The formula's own value must be a right answer for what was recorded."""
        got = evaluate(general, self._operands)
        [(name, expected)] = self._expected.items()
        try:
            failures = judge(name, got, expected, Narrowing(), "").failures
        except ValueError as error:
            raise NotGeneral(str(error)) from None
        if any(it.verdict != "inconclusive" for it in failures):
            what = f"and its formula differ, {self._place}, in the result that it gives"
            raise refusal(what, NARROW, expected.value.line if expected.value else None)
