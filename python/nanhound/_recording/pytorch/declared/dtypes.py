"""Makes one transcript of those that a reference gives in each declared dtype."""

from __future__ import annotations

import itertools
import re
from typing import Any

import torch

from .symbols import VERIFY, refusal
from .transcript import Statement, Transcript

_TOKEN = re.compile(r"\d[\d.]*e[-+]\d+|[\w.]+|.")
_NUMBER = re.compile(r"\d[\d.]*(e[-+]\d+)?|inf")


def merge(transcripts: dict[Any, Transcript], operand: str) -> Transcript:
    """`operand` has the call's dtype. Every declared dtype is here, so nothing is guessed."""
    dtypes, absent = list(transcripts), Statement("", "", None)
    statements = []
    for forms in itertools.zip_longest(*transcripts.values(), fillvalue=absent):
        columns = itertools.zip_longest(*(_TOKEN.findall(it.text) for it in forms), fillvalue="")
        tokens = [_merge_token(dict(zip(dtypes, it)), operand) for it in columns]
        if not all(tokens):
            line = next((it.line for it in forms if it.line), None)
            advice = f"declare a kernel for each dtype, or {VERIFY}"
            raise refusal("takes other steps in another dtype", advice, line)
        statements.append(forms[0]._replace(text="".join(tokens)))
    return statements


def _merge_token(tokens: dict[Any, str], operand: str) -> str:
    """Empty if no text stands for all of them."""
    *others, (_, last) = tokens.items()
    if all(it == last for _, it in others):
        return last
    if all(it == str(dtype) for dtype, it in tokens.items()):
        return f"{operand}.dtype"
    if not all(dtype.is_floating_point and _NUMBER.fullmatch(it) for dtype, it in tokens.items()):
        return ""
    # The language does not compare dtypes, but each float dtype has its own largest number.
    choices = (
        f"{it} if finfo({operand}.dtype).max == {torch.finfo(dtype).max!r} else "
        for dtype, it in others
    )
    return f"({''.join(choices)}{last})"
