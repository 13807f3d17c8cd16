"""Finds any array's elements in the host's memory. It needs no package but the array's own."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from . import _dlpack

MAX_RANK = 8

# nh_dtype, by the names of NumPy and ml_dtypes.
DTYPES = {
    name: number
    for number, name in enumerate(
        (
            *("bool", "int8", "uint8", "int16", "int32", "int64"),
            *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64"),
            *("uint16", "uint32", "uint64", "float8_e4m3fnuz", "float8_e5m2fnuz"),
            *("float8_e8m0fnu", "float4_e2m1fn", "complex64", "complex128"),
        )
    )
}


class Array(NamedTuple):
    """Dense, aligned and in row-major order. It is the user's own memory wherever that is so."""

    dtype: str
    shape: tuple[int, ...]
    address: int
    owner: object  # keeps that memory alive


def borrow(array: Any, name: str) -> Array:
    """`name` is for errors."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        found = _of_torch(array, torch)
    elif hasattr(array, "tobytes") and hasattr(getattr(array, "dtype", None), "isnative"):
        found = _of_numpy(array)
    elif hasattr(array, "numpy"):  # TensorFlow's DLPack knows no fp8, and exports no variable
        found = _of_numpy(array.numpy())
    elif hasattr(array, "__dlpack__"):
        found = Array(*_dlpack.borrow(array))
    else:
        raise TypeError(f"{name} is a {type(array).__name__}, and not a NumPy or DLPack array")
    if found.dtype not in DTYPES:
        raise TypeError(f"{name} has the dtype {found.dtype}; nanhound has {', '.join(DTYPES)}")
    if len(found.shape) > MAX_RANK:
        raise ValueError(f"{name} has {len(found.shape)} dimensions, and the limit is {MAX_RANK}")
    return found


def dtype_name(array: Any) -> str:
    """As in DTYPES, for an array of PyTorch or of any library that follows NumPy."""
    return str(getattr(array.dtype, "name", array.dtype)).removeprefix("torch.")


def _of_numpy(array: Any) -> Array:
    """Also for arrays that follow NumPy, such as CuPy's and JAX's, which are copied."""
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if type(array).__module__ == "numpy" and hasattr(array, "ctypes"):
        dense = array if array.flags.c_contiguous and array.flags.aligned else array.copy("C")
        return Array(dense.dtype.name, dense.shape, dense.ctypes.data, dense)
    return Array(array.dtype.name, tuple(array.shape), *_dlpack.copied(array.tobytes()))


def unpacked(tensor: Any, torch: Any) -> Any:
    """A float4_e2m1fn_x2 as bytes that hold one element each, along the last dimension."""
    pairs = tensor.detach().view(torch.uint8)
    return torch.stack((pairs & 15, pairs >> 4), -1).flatten(-min(pairs.ndim + 1, 2))


def _of_torch(tensor: Any, torch: Any) -> Array:
    """DLPack refuses a tensor that needs gradients, and older releases refuse fp8."""
    if tensor.dtype == getattr(torch, "float4_e2m1fn_x2", None):
        is_transposed = _dlpack.is_transposed(tensor.stride())
        codes = unpacked(tensor.mT, torch).mT if is_transposed else unpacked(tensor, torch)
        return _of_torch(codes, torch)._replace(dtype="float4_e2m1fn")
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    is_dense = is_plain and tensor.is_cpu and tensor.is_contiguous() and not tensor.is_neg()
    is_dense = is_dense and not tensor.is_conj()
    address = tensor.data_ptr() if is_dense else 0
    if not address or address % tensor.element_size():
        source = tensor.detach() if tensor.layout == torch.strided else tensor.detach().to_dense()
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(source)
        address = tensor.data_ptr()
    return Array(str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape), address, tensor)
