"""Calls a function under the recorder, and looks at what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

from ..._error import NumericalError
from ..inquiry import ask
from ..telling import error_of, headline, unexplained
from ..trace import FLOATS, Spot
from .ops import Tensor
from .recorder import Recorder

_Result = TypeVar("_Result")


def explain_call(fn: Callable[..., _Result], args: tuple[Any, ...], out: Path) -> _Result:
    recorder = Recorder()
    try:
        with recorder.recording():
            returned = fn(*args)
            tensors = _tensors_in(returned, recorder)
    except tf.errors.InvalidArgumentError as refusal:
        spot = _latest_bad(recorder) if "CheckNumerics" in refusal.message else None
        error = spot and _error_about("the last bad tensor before check_numerics", spot, out)
        if error:
            raise error from refusal
        raise
    results = [it for it in map(recorder.read, tensors) if it]
    if not results:
        raise TypeError("explain looks at the tensors that the function returns, and it gave none")
    for subject, spot in _suspects(results):
        error = _error_about(subject, spot, out)
        if error:
            raise error
    return returned


def _error_about(subject: str, spot: Spot, out: Path) -> NumericalError | None:
    try:
        answer = ask(spot)
        is_harmful = answer.is_lost_zero() if spot.value == 0 else not answer.is_meant()
        return error_of(answer, headline(subject, spot), out, []) if is_harmful else None
    except Exception as trouble:
        return unexplained(subject, spot, trouble, may_be_harmless=spot.value == -math.inf)


def _latest_bad(recorder: Recorder) -> Spot | None:
    """An op that fails reaches no callback, so its operand is not known."""
    spots = (result.worst() for op in reversed(recorder.ops) for result in op.results)
    return next(filter(None, spots), None)


def _tensors_in(returned: Any, recorder: Recorder) -> list[Any]:
    """A function may also return variables, or end in .numpy() or float()."""
    tensors = []
    for leaf in tf.nest.flatten(returned):
        if isinstance(leaf, float):
            tensors.append(recorder.tensor_behind(leaf))
        elif isinstance(leaf, (np.floating, np.ndarray)):
            is_float = np.asarray(leaf).dtype.kind == "f"
            tensors += [tf.convert_to_tensor(np.asarray(leaf))] if is_float else []
        elif hasattr(leaf, "assign"):
            tensors.append(tf.convert_to_tensor(leaf))
        else:
            tensors += tf.nest.flatten(leaf, expand_composites=True)
    return tensors


def _suspects(results: list[Tensor]) -> list[tuple[str, Spot]]:
    """The gravest first."""
    suspects = []
    for k, result in enumerate(results):
        spot = result.worst() or (Spot(result, 0, 0.0) if result.is_suspect_zero else None)
        if spot and result.dtype in FLOATS:
            suspects.append(("the result" if len(results) == 1 else f"result {k}", spot))
    return sorted(suspects, key=lambda it: (not math.isnan(it[1].value or 0), not it[1].value))
