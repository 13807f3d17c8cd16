"""Records eager ops through TensorFlow's op callbacks."""

from __future__ import annotations

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import constant_op, op_callbacks

from ..._frames import LineFinder
from ..trace import DTYPES, FLOATS, Origin
from .formulas import CONVERSION
from .ops import Op, Tensor

_GIVEN = Origin("given", "in an argument or a constant")


def _is_followed(value: Any) -> bool:
    return isinstance(value, tf.__internal__.EagerTensor) and value.dtype.name in DTYPES


class Recorder:
    def __init__(self) -> None:
        self.ops: list[Op] = []
        self._known: dict[int, Tensor] = {}  # by the id of the tensor, which it keeps alive
        self._writes: dict[int, tuple[Any, Op]] = {}  # the latest to each variable, by its handle
        self._finder = LineFinder(os.path.dirname(tf.__file__))

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        convert = constant_op.convert_to_eager_tensor
        with contextlib.ExitStack() as stack:
            stack.callback(tf.config.run_functions_eagerly, tf.config.functions_run_eagerly())
            tf.config.run_functions_eagerly(True)
            op_callbacks.add_op_callback(self._record)
            stack.callback(op_callbacks.remove_op_callback, self._record)
            stack.callback(setattr, constant_op, "convert_to_eager_tensor", convert)
            constant_op.convert_to_eager_tensor = lambda value, *args, **kwargs: self._converted(
                value, convert(value, *args, **kwargs)
            )
            yield

    def read(self, value: Any) -> Tensor | None:
        if not _is_followed(value):
            return None
        if id(value) not in self._known:
            self._known[id(value)] = Tensor(value, _GIVEN, self._original_of)
        return self._known[id(value)]

    def tensor_behind(self, number: float) -> Any:
        """float() forgets the dtype, so the latest single result of that value is taken for it."""
        for op in reversed(self.ops):
            for it in op.results:
                is_single = it.dtype in FLOATS and math.prod(it.shape) == 1
                if is_single and np.array_equal(it.take([0]), [number], equal_nan=True):
                    return it.tensor
        return tf.constant(number, tf.float64)

    def _original_of(self, copy: Tensor) -> Tensor | None:
        """tf.identity and its kin copy a tensor with no op, so only its bits lead back."""
        for known in self._known.values():
            if known is copy:
                break
            is_alike = (known.dtype, known.shape) == (copy.dtype, copy.shape)
            if is_alike and known.values().tobytes() == copy.values().tobytes():
                return known
        return None

    def _converted(self, number: Any, tensor: Any) -> Any:
        """No op shows a Python number becoming a tensor, which is where an eps of 1e-8 is lost."""
        is_number = isinstance(number, (int, float)) and number != 0 and math.isfinite(number)
        if is_number and _is_followed(tensor) and tensor.dtype.is_floating:
            held = float(tensor.numpy())
            if held == 0 or math.isinf(held):
                self._set_results(self._new_op(CONVERSION, {"value": float(number)}, []), [tensor])
        return tensor

    def _record(
        self, name: Any, inputs: Any, attributes: Any, outputs: Any, *_: Any, **__: Any
    ) -> None:
        name = name.decode() if isinstance(name, bytes) else name
        inputs, outputs = tf.nest.flatten(inputs), outputs or []
        if not tf.executing_eagerly() or not all(map(_is_followed, outputs)):
            return
        named = dict(zip(attributes[::2], attributes[1::2])) if attributes else {}
        op = self._new_op(name, named, inputs)
        variable = inputs[0] if inputs and getattr(inputs[0], "dtype", 0) == tf.resource else None
        earlier = self._writes[id(variable)][1] if id(variable) in self._writes else None
        if variable is not None and not outputs:
            if earlier and name != "AssignVariableOp":
                op.inputs += earlier.results or earlier.operands
            self._writes[id(variable)] = (variable, op)
        elif name == "ReadVariableOp" and earlier:
            # A write gives no tensor, so the first read after it stands for its result.
            if not earlier.results:
                self._set_results(earlier, outputs)
            self._known[id(outputs[0])] = Tensor(outputs[0], (earlier, 0), self._original_of)
        elif name != "_EagerConst":
            self._set_results(op, outputs)

    def _new_op(self, name: str, attributes: dict[str, Any], inputs: list[Any]) -> Op:
        op = Op(len(self.ops), name, attributes, self._finder.lines(sys._getframe()))
        op.inputs = [self.read(it) for it in inputs]
        self.ops.append(op)
        return op

    def _set_results(self, op: Op, outputs: Any) -> None:
        op.results = [Tensor(it, (op, k), self._original_of) for k, it in enumerate(outputs)]
        self._known.update((id(it.tensor), it) for it in op.results)
