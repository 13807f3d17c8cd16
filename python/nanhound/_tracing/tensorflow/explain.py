"""Records one eager call through TensorFlow's op callbacks, and looks at what it returns."""

from __future__ import annotations

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import tensorflow as tf
from tensorflow.python.framework import op_callbacks

from ..frames import LineFinder
from ..inquiry import ask
from ..telling import error_of, headline
from ..trace import DTYPES, FLOATS, Origin, Spot
from .ops import Op, Tensor

_Result = TypeVar("_Result")
_GIVEN = Origin("given", "in an argument or a constant")


def _is_followed(value: Any) -> bool:
    return isinstance(value, tf.__internal__.EagerTensor) and value.dtype.name in DTYPES


class _Recorder:
    def __init__(self) -> None:
        self._known: dict[int, Tensor] = {}  # by the id of the tensor, which it keeps alive
        self._count = 0
        self._finder = LineFinder(os.path.dirname(tf.__file__))

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        was_eager = tf.config.functions_run_eagerly()
        tf.config.run_functions_eagerly(True)
        op_callbacks.add_op_callback(self._record)
        try:
            yield
        finally:
            op_callbacks.remove_op_callback(self._record)
            tf.config.run_functions_eagerly(was_eager)

    def read(self, value: Any) -> Tensor | None:
        if not _is_followed(value):
            return None
        if id(value) not in self._known:
            self._known[id(value)] = Tensor(value, _GIVEN, self._original_of)
        return self._known[id(value)]

    def _original_of(self, copy: Tensor) -> Tensor | None:
        """tf.identity and its kin copy a tensor with no op, so only its bits lead back."""
        for known in self._known.values():
            if known is copy:
                break
            is_alike = (known.dtype, known.shape) == (copy.dtype, copy.shape)
            if is_alike and known.values().tobytes() == copy.values().tobytes():
                return known
        return None

    def _record(
        self, name: Any, inputs: Any, attributes: Any, outputs: Any, *_: Any, **__: Any
    ) -> None:
        if not outputs or not all(map(_is_followed, outputs)):
            return
        name = name.decode() if isinstance(name, bytes) else name
        named = dict(zip(attributes[::2], attributes[1::2])) if attributes else {}
        op = Op(self._count, name, named, self._finder.lines(sys._getframe()))
        self._count += 1
        op.inputs = [self.read(it) for it in tf.nest.flatten(inputs)]
        if name == "_EagerConst":
            return
        op.results = [Tensor(it, (op, k), self._original_of) for k, it in enumerate(outputs)]
        self._known.update((id(it.tensor), it) for it in op.results)


def explain_call(fn: Callable[..., _Result], args: tuple[Any, ...], out: Path) -> _Result:
    recorder = _Recorder()
    with recorder.recording():
        returned = fn(*args)
    leaves = tf.nest.flatten(returned, expand_composites=True)
    results = [it for it in map(recorder.read, map(_as_tensor, leaves)) if it]
    if not results:
        raise TypeError("explain looks at the tensors that the function returns, and it gave none")
    for subject, spot in _suspects(results):
        answer = ask(spot)
        if answer.is_lost_zero() if spot.value == 0 else not answer.is_meant():
            raise error_of(answer, headline(subject, spot), out, [])
    return returned


def _as_tensor(value: Any) -> Any:
    """A function may end in .numpy() or float()."""
    is_number = (
        isinstance(value, float) or getattr(getattr(value, "dtype", None), "kind", "") == "f"
    )
    return tf.convert_to_tensor(value) if is_number else value


def _suspects(results: list[Tensor]) -> list[tuple[str, Spot]]:
    """The gravest first."""
    suspects = []
    for k, result in enumerate(results):
        spot = result.worst() or (Spot(result, 0, 0.0) if result.is_suspect_zero else None)
        if spot and result.dtype in FLOATS:
            suspects.append(("the result" if len(results) == 1 else f"result {k}", spot))
    return sorted(suspects, key=lambda it: (not math.isnan(it[1].value or 0), not it[1].value))
