"""Finds the call in the user's program from which a primitive comes."""

from __future__ import annotations

import contextlib
import os
from types import CodeType
from typing import Any, NamedTuple

import jax

from ... import _frames
from ..values import Line

_JAX = os.path.join(os.path.dirname(jax.__file__), "")
_NOT_THE_USERS = (_JAX, os.path.join(os.path.dirname(_frames.__file__), ""), contextlib.__file__)


class Origin(NamedTuple):
    """The primitives of one call of JAX have equal origins. Two calls on one line do not."""

    line: Line = None
    instruction: tuple[CodeType, int] | None = None


def origin_of(traceback: Any) -> Origin | None:
    """The innermost frame outside JAX. A traceback may end at a jit, and so have none."""
    for code, offset in zip(*traceback.raw_frames()) if traceback else ():
        if not code.co_filename.startswith(_NOT_THE_USERS):
            return Origin(
                (code.co_filename, traceback.code_addr2line(code, offset)), (code, offset)
            )
    return None


def is_jaxs_own(jaxpr: Any) -> bool:
    """JAX caches the jaxprs of its own functions, so their tracebacks may be of an earlier call."""
    return f" at {_JAX}" in (getattr(jaxpr.debug_info, "func_src_info", None) or "")
