"""Saves the tensors that a recorded case loads."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tensor:
    dtype: str  # as safetensors names it
    shape: tuple[int, ...]
    data: bytes | memoryview  # dense, in row-major order


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    entries = {}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + len(tensor.data)
        entries[name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(tensor.data for tensor in tensors.values())
