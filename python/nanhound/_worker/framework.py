"""What the worker needs of a framework, and what it does with any of them."""

from __future__ import annotations

import abc
import importlib
import math
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .calls import Array, Call, DType, Function, Layout, Number, Unavailable

NAMES = {"numpy": "NumPy", "torch": "PyTorch", "tensorflow": "TensorFlow"}

# What NumPy, PyTorch and TensorFlow all call each dtype.
SPELLINGS = {
    "bool": "bool",
    "i8": "int8",
    "u8": "uint8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "u16": "uint16",
    "u32": "uint32",
    "u64": "uint64",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
    "e8m0": "float8_e8m0fnu",
    "e2m1": "float4_e2m1fn",
    "c64": "complex64",
    "c128": "complex128",
}


# The frameworks reach these by way of f32, and so round a wider value twice.
NARROW_FLOATS = ("e2m1", "e8m0", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "f16", "bf16")
WIDER_THAN_F32 = ("i32", "u32", "i64", "u64", "f64")


class Framework(abc.ABC):
    version: str
    gpu: str | None = None  # the name of the one in use
    dtypes: dict[str, Any]  # its own, by nanhound's names
    packed: tuple[str, ...] = ()  # the dtypes of which its arrays are copies, with two to a byte
    ops: dict[str, Function]  # with the case language's parameters; only what it has itself

    @abc.abstractmethod
    def view(self, memory: Any, layout: Layout) -> Array:
        """The array that lies in what `holding` gave."""

    @abc.abstractmethod
    def convert(self, value: Array | Number, dtype: str) -> Array:
        """Rounds once, as the reference does. An array that has the dtype is returned as it is."""

    @abc.abstractmethod
    def as_array(self, result: object) -> Array:
        """What a function returned, as an array that `store` takes."""

    @abc.abstractmethod
    def store(self, memory: Any, layout: Layout, array: Array) -> None:
        """The array has the layout's dtype and shape."""

    @abc.abstractmethod
    def run_op(self, call: Call, operands: list[Array]) -> tuple[Array, str]:
        """The result, and what the framework's own promotion does, if that differs."""

    def select_modes(self, modes: list[str]) -> None:  # noqa: B027
        """Sets the framework to what the backend's options ask for. Most have no such settings."""

    def lacks(self, error: BaseException) -> bool:
        """Whether an error says only that there is no kernel for such a call."""
        return isinstance(error, NotImplementedError)

    @contextmanager
    def holding(self, memory: mmap.mmap, size: int) -> Iterator[Any]:
        """A call's memory, where the framework computes."""
        yield memory

    def dtype_name(self, array: Array) -> str:
        names = (name for name, dtype in self.dtypes.items() if array.dtype == dtype)
        return next(names, None) or str(array.dtype)

    def shape_of(self, array: Array) -> list[int]:
        """In elements, also where the framework counts pairs of them."""
        shape = list(array.shape)
        if self.dtype_name(array) in self.packed:
            shape[-1:] = [2 * math.prod(shape[-1:])]
        return shape

    def promote(self, call: Call, operands: list[Array]) -> list[Array]:
        return [self.convert(value, it.promoted) for value, it in zip(operands, call.operands)]

    def bind(self, call: Call, operands: list[Array]) -> tuple[list[Array], dict[str, Any]]:
        """The arguments for a function that bears an op's name."""
        positional, keywords = call.arguments(operands)
        for name, option in call.options.items():
            keywords[name] = self.dtypes[option.name] if isinstance(option, DType) else option
        return positional, keywords

    def apply(self, call: Call, operands: list[Array]) -> Array:
        positional, keywords = self.bind(call, operands)
        return call.pick(self.ops[call.name](*positional, **keywords))


def load_framework(name: str, device: str) -> Framework:
    if name not in NAMES:
        raise Unavailable(f"there is no framework {name!r}; there are {', '.join(NAMES)}")
    if device != "cpu" and name != "torch":
        raise Unavailable(f"only PyTorch's tensors can be on {device}; set FRAMEWORK = 'torch'")
    try:
        importlib.import_module(name)
    except ImportError as error:
        raise Unavailable(missing_module(error)) from error
    framework: Framework = importlib.import_module(f".with_{name}", __package__).load(device)
    return framework


def missing_module(error: ImportError) -> str:
    package = (error.name or "PACKAGE").partition(".")[0]
    return (
        f"{error}; run `{sys.executable} -m pip install {package}`, "
        "or set NANHOUND_PYTHON to a Python that has it"
    )


def quieten_frameworks() -> None:
    """Before any is imported. Idle threads that spin would slow the judging between calls."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
