"""Borrows an array through DLPack. NumPy's own reader lacks bf16 and fp8."""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Sequence
from typing import Any

# The address of dense elements in row-major order, and what keeps them there.
Memory = tuple[int, object]

_CPU = 1
_HOST_DEVICES = (_CPU, 3, 11)  # also the pinned memory of CUDA and of ROCm
_SIZED_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_NAMED_KINDS = {
    6: "bool",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}
_E2M1_PAIRS = (17, 4, 2)  # its code, bits and lanes
_VERSIONED_HEADER_BYTES = 32  # a version, a context, a deleter and flags come before the tensor


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def copied(data: bytes) -> Memory:
    buffer = (ctypes.c_int64 * (len(data) // 8 + 1))()
    ctypes.memmove(buffer, data, len(data))
    return ctypes.addressof(buffer), buffer


def borrow(array: Any) -> tuple[str, tuple[int, ...], int, object]:
    """Its dtype by NumPy's name, its shape and its memory. The capsule is never marked as used, so
    its own destructor frees the tensor."""
    capsule = _export(array)
    name = _capsule_name(capsule)
    header = _VERSIONED_HEADER_BYTES if name == b"dltensor_versioned" else 0
    tensor = _DLTensor.from_address(_capsule_pointer(capsule, name) + header)
    if tensor.device_type not in _HOST_DEVICES:
        raise TypeError(f"a {type(array).__name__} did not copy itself to the host; pass a copy")
    kind = _SIZED_KINDS.get(tensor.code, f"DLPack's code {tensor.code} of width ")
    dtype = _NAMED_KINDS.get(tensor.code, f"{kind}{tensor.bits}")
    lanes = f"x{tensor.lanes}" if tensor.lanes != 1 else ""
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    if (tensor.code, tensor.bits, tensor.lanes) == _E2M1_PAIRS:
        elements = _unpacked(_dense(tensor, shape, capsule), math.prod(shape))
        if tensor.strides and is_transposed(tensor.strides[: tensor.ndim]):
            doubled = (*shape[:-2], 2 * shape[-2], shape[-1])
            return "float4_e2m1fn", doubled, *_as_two_rows(elements, doubled)
        return "float4_e2m1fn", (*shape[:-1], 2 * math.prod(shape[-1:])), *elements
    return dtype + lanes, shape, *_dense(tensor, shape, capsule)


def is_transposed(strides: Sequence[int]) -> bool:
    """Whether the bytes of a packed tensor, and so its pairs, run down its columns."""
    return len(strides) > 1 and strides[-2] == 1 and strides[-1] != 1


def _as_two_rows(memory: Memory, shape: tuple[int, ...]) -> Memory:
    """Each row of pairs as a row of their first elements, and one of their second."""
    data, width = ctypes.string_at(memory[0], math.prod(shape)), max(2 * shape[-1], 1)
    rows = (data[first : first + width] for first in range(0, len(data), width))
    return copied(b"".join(row[0::2] + row[1::2] for row in rows))


def _unpacked(memory: Memory, size: int) -> Memory:
    """Each half of each byte in a byte of its own, the low half first."""
    pairs = ctypes.string_at(memory[0], size)
    elements = bytearray(2 * size)
    elements[0::2] = pairs.translate(bytes(byte & 15 for byte in range(256)))
    elements[1::2] = pairs.translate(bytes(byte >> 4 for byte in range(256)))
    return copied(bytes(elements))


def _export(array: Any) -> object:
    is_on_host = array.__dlpack_device__()[0] in _HOST_DEVICES
    try:
        return array.__dlpack__(max_version=(1, 1), dl_device=None if is_on_host else (_CPU, 0))
    except TypeError:  # before DLPack 1.0 there were no such arguments
        return array.__dlpack__()


def _dense(tensor: _DLTensor, shape: tuple[int, ...], capsule: object) -> Memory:
    """Where it must, it copies the longest runs of elements that are contiguous."""
    size = max(tensor.bits // 8, 1)
    origin = tensor.data + tensor.byte_offset
    if 0 in shape:
        return copied(b"")
    outer, run = len(shape), 1
    while outer > 0 and (
        not tensor.strides or shape[outer - 1] == 1 or tensor.strides[outer - 1] == run
    ):
        outer -= 1
        run *= shape[outer]
    if outer == 0 and origin % size == 0:
        return origin, capsule
    steps = [[i * tensor.strides[axis] * size for i in range(shape[axis])] for axis in range(outer)]
    places = itertools.product(*steps)
    return copied(b"".join(ctypes.string_at(origin + sum(at), run * size) for at in places))
