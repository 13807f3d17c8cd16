"""What the tests of scan and diff share: writing tensor files, and running the command."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path
from typing import NamedTuple

NANHOUND = os.environ["NANHOUND"]
INF = float("inf")
NAN = float("nan")

# The names in safetensors and NumPy, and the code for struct. Narrow floats are given as bits.
DTYPES = {
    "bool": ("BOOL", "|b1", "B"),
    "i8": ("I8", "|i1", "b"),
    "u8": ("U8", "|u1", "B"),
    "i16": ("I16", "<i2", "h"),
    "i32": ("I32", "<i4", "i"),
    "i64": ("I64", "<i8", "q"),
    "date": ("DATE", "<M8[s]", "Q"),  # one that nanhound lacks
    "e4m3": ("F8_E4M3", None, "B"),
    "e5m2": ("F8_E5M2", None, "B"),
    "bf16": ("BF16", None, "H"),
    "f16": ("F16", "<f2", "e"),
    "f32": ("F32", "<f4", "f"),
    "f64": ("F64", "<f8", "d"),
}


class Tensor(NamedTuple):
    dtype: str
    shape: list
    data: bytes


def tensor(dtype, values, shape=None):
    data = struct.pack(f"<{len(values)}{DTYPES[dtype][2]}", *values)
    return Tensor(dtype, [len(values)] if shape is None else shape, data)


def npy(value):
    header = {"descr": DTYPES[value.dtype][1], "fortran_order": False, "shape": tuple(value.shape)}
    text = repr(header).encode() + b"\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + value.data


def safetensors(tensors):
    header, start = {}, 0
    for name, value in tensors.items():
        offsets = [start, start + len(value.data)]
        header[name] = {
            "dtype": DTYPES[value.dtype][0],
            "shape": value.shape,
            "data_offsets": offsets,
        }
        start = offsets[1]
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + b"".join(v.data for v in tensors.values())


def refuse_constant(name):
    raise AssertionError(f"{name} is not standard JSON")


class Result(NamedTuple):
    exit: int
    out: str
    err: str
    record: dict


class FolderTest(unittest.TestCase):
    """Each test has a folder of its own, in which the command runs."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, content):
        """`content` is bytes, a tensor for .npy, or a dict of them for the other formats."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif path.suffix == ".npy":
            path.write_bytes(npy(content))
        elif path.suffix == ".npz":
            with zipfile.ZipFile(path, "w") as archive:
                for key, value in content.items():
                    archive.writestr(key + ".npy", npy(value))
        else:
            path.write_bytes(safetensors(content))
        return name

    def command(self, *args, **options):
        return subprocess.run(
            [NANHOUND, *args], cwd=self.folder, capture_output=True, check=False, **options
        )

    def nanhound(self, *args, exit=0, **options):
        saved = self.folder / "record.json"
        saved.unlink(missing_ok=True)
        done = self.command(*args, "--json", saved.name, **options)
        out, err = done.stdout.decode(), done.stderr.decode()
        self.assertEqual(done.returncode, exit, out + err)
        if not saved.exists():
            return Result(exit, out, err, {})
        record = json.loads(saved.read_bytes(), parse_constant=refuse_constant)
        self.assertEqual((record["format"], record["exit"]), (1, exit))
        if args[0] in ("scan", "diff"):
            # With no file to write they keep no tensor's record, and must still say the same.
            plain = self.command(*args, **options)
            said = plain.returncode, plain.stdout, plain.stderr
            self.assertEqual(said, (exit, done.stdout, done.stderr))
        return Result(exit, out, err, record)

    def assert_has(self, record, **members):
        """A member that is expected to be None must be absent."""
        self.assertEqual({key: record.get(key) for key in members}, members)
