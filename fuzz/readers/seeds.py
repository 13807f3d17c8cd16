"""Writes valid tensor files for the harnesses to start from. Usage: seeds.py FOLDER

They go in FOLDER/npy, FOLDER/npz and FOLDER/safetensors."""

import io
import json
import math
import random
import struct
import sys
import zipfile
from pathlib import Path
from unittest import mock


def data_for(shape, element_size):
    return random.Random(0).randbytes(math.prod(shape) * element_size)


def npy(descr, element_size, shape, fortran_order=False, version=1):
    header = repr({"descr": descr, "fortran_order": fortran_order, "shape": shape}).encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + data_for(shape, element_size)


def npz(members, method, zip64):
    packed = io.BytesIO()
    limit = mock.patch.object(zipfile, "ZIP64_LIMIT", 1 if zip64 else zipfile.ZIP64_LIMIT)
    with limit, zipfile.ZipFile(packed, "w") as archive:
        for index, member in enumerate(members):
            archive.writestr(zipfile.ZipInfo(f"{index}.npy"), member, method)
    return packed.getvalue()


def safetensors(tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for index, (dtype, element_size, shape) in enumerate(tensors):
        begin = len(data)
        data += data_for(shape, element_size)
        header[f"t{index}"] = {"dtype": dtype, "shape": shape, "data_offsets": [begin, len(data)]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def seeds():
    arrays = [
        npy("<f4", 4, (2, 3)),
        npy(">f8", 8, (2, 1, 3, 2), fortran_order=True, version=2),
        npy("|b1", 1, (9, 8), fortran_order=True),
        npy("<f2", 2, (), version=3),
        npy("<i8", 8, (0, 3)),
        npy("<c8", 8, (2,)),
        npy([("a", "<f4"), ("b", "<i2", (2,))], 8, (1,)),
        npy("|u1", 1, (1,) * 9),
    ]
    tensors = [
        ("F64", 8, [2]),
        ("BF16", 2, [2, 3]),
        ("F8_E4M3", 1, []),
        ("BOOL", 1, [3]),
        ("I32", 4, [0, 2]),
        ("U16", 2, [1] * 9),
    ]
    return {
        "npy": arrays,
        "npz": [
            npz(members, method, zip64)
            for members in (arrays[:1], arrays[1:3], arrays[3:])
            for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            for zip64 in (False, True)
        ],
        "safetensors": [safetensors(tensors[:count]) for count in range(len(tensors) + 1)],
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for ending, files in seeds().items():
        folder = Path(sys.argv[1], ending)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(files):
            (folder / f"seed-{number}.{ending}").write_bytes(content)
