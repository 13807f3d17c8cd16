"""Copies any array's bits to the host, and saves them. It needs no package but the array's own."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _dlpack

# The names of safetensors, by those of NumPy and ml_dtypes.
_STORED_DTYPES = {
    "bool": "BOOL",
    "int8": "I8",
    "uint8": "U8",
    "int16": "I16",
    "int32": "I32",
    "int64": "I64",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "float16": "F16",
    "bfloat16": "BF16",
    "float32": "F32",
    "float64": "F64",
}


@dataclass(frozen=True)
class Tensor:
    dtype: str  # as safetensors names it
    shape: tuple[int, ...]
    data: bytes  # dense, in row-major order


def read_tensor(array: Any, name: str) -> Tensor:
    """`name` is for errors."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        dtype, shape, data = _read_torch(array, torch)
    elif hasattr(array, "tobytes") and hasattr(getattr(array, "dtype", None), "isnative"):
        dtype, shape, data = _read_numpy(array)
    elif hasattr(array, "numpy"):  # TensorFlow's DLPack knows no fp8, and exports no variable
        dtype, shape, data = _read_numpy(array.numpy())
    elif hasattr(array, "__dlpack__"):
        dtype, shape, data = _dlpack.read(array)
    else:
        raise TypeError(f"{name} is a {type(array).__name__}, and not a NumPy or DLPack array")
    if dtype not in _STORED_DTYPES:
        raise TypeError(f"{name} has the dtype {dtype}; nanhound has {', '.join(_STORED_DTYPES)}")
    return Tensor(_STORED_DTYPES[dtype], shape, data)


def _read_numpy(array: Any) -> _dlpack.Contents:
    """Also for arrays that follow NumPy, such as CuPy's and JAX's."""
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return array.dtype.name, tuple(array.shape), array.tobytes()


def _read_torch(tensor: Any, torch: Any) -> _dlpack.Contents:
    """DLPack refuses a tensor that needs gradients, and older releases refuse fp8."""
    dense = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
    dense.copy_(tensor.detach() if tensor.layout == torch.strided else tensor.detach().to_dense())
    data = _dlpack.bytes_at(dense.data_ptr(), dense.numel() * dense.element_size())
    return str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape), data


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    """In the format of safetensors."""
    entries = {}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + len(tensor.data)
        entries[name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(tensor.data for tensor in tensors.values())
