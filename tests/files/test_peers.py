"""Files that NumPy and safetensors wrote are read bit for bit, and ours open in safetensors."""

import io
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import unittest
import warnings
import zipfile
from pathlib import Path
from unittest import mock

try:
    import numpy as np
    import safetensors
    import safetensors.numpy
except ImportError:
    sys.exit(77)
try:
    import ml_dtypes
except ImportError:
    ml_dtypes = None

DTYPES = {
    "bool": "BOOL",
    "int8": "I8",
    "uint8": "U8",
    "int16": "I16",
    "int32": "I32",
    "int64": "I64",
    "uint16": "U16",
    "uint32": "U32",
    "uint64": "U64",
    "float16": "F16",
    "float32": "F32",
    "float64": "F64",
}
NARROW_DTYPES = {"bfloat16": "BF16", "float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2"}
SHAPES = [(), (0,), (3, 0, 2), (7,), (3, 5), (4, 1, 3, 2), (2,) * 8]


def random_array(dtype, shape, order="C"):
    """Any bits at all, so NaN payloads and subnormals too."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    bits = np.random.default_rng(size).integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
    return bits.view(dtype).reshape(shape, order=order)


def entry_for(array):
    """What safetensors should find in a file that holds the array."""
    little = array.byteswap() if array.dtype.byteorder == ">" else array
    dtype = (DTYPES | NARROW_DTYPES)[array.dtype.name]
    return {"dtype": dtype, "shape": list(array.shape), "data": little.tobytes("C")}


def every_array():
    kinds = itertools.product(DTYPES, "<>", SHAPES, "CF")
    return {
        f"a{index}": random_array(np.dtype(dtype).newbyteorder(endian), shape, order)
        for index, (dtype, endian, shape, order) in enumerate(kinds)
    }


class PeerTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def copy(self, mode, paths):
        pairs = [name for path in paths for name in (path, f"{path}.copy")]
        command = [os.environ["COPY_TENSORS"], mode, *pairs]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def assert_read(self, files):
        """Takes the arrays that each path should give, and returns the problems printed."""
        for mode in ("load", "stream"):
            result = self.copy(mode, files)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            for path, arrays in files.items():
                found = dict(safetensors.deserialize(Path(f"{path}.copy").read_bytes()))
                self.assertEqual(found.keys(), arrays.keys())
                for name, array in arrays.items():
                    same = found[name] == entry_for(array)
                    self.assertTrue(same, f"{mode} {path.name}: {array.dtype} {array.shape}")
        return result.stdout

    def assert_refused(self, path, cause):
        result = self.copy("load", [path])
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertIn(cause, result.stdout)

    def test_npy_of_every_dtype_byte_order_shape_order_and_version(self):
        files = {}
        for (name, array), version in itertools.product(every_array().items(), (1, 2, 3)):
            path = self.folder / f"{name}.v{version}.npy"
            with path.open("wb") as file, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                np.lib.format.write_array(file, array, (version, 0))
            files[path] = {path.stem: array}
        self.assert_read(files)

    def test_npz_stored_and_deflated_with_and_without_zip64(self):
        arrays = every_array() | {"层.0/wéight": random_array("float32", (2, 2))}
        files = {}
        for save, limit in itertools.product((np.savez, np.savez_compressed), (2**31 - 1, 1)):
            path = self.folder / f"{save.__name__}-{limit}.npz"
            with mock.patch.object(zipfile, "ZIP64_LIMIT", limit):
                save(path, **arrays)
            self.assertEqual(b"PK\6\6" in path.read_bytes(), limit == 1)
            files[path] = arrays
        self.assert_read(files)

    def test_npz_that_is_empty_or_was_written_to_a_pipe(self):
        class Pipe(io.BytesIO):
            def seek(self, *_):
                raise OSError

        arrays = {"x": random_array("float32", (3, 5))}
        pipe = Pipe()
        np.savez_compressed(pipe, **arrays)
        (self.folder / "piped.npz").write_bytes(pipe.getvalue())
        np.savez(self.folder / "empty.npz")
        self.assert_read({self.folder / "piped.npz": arrays, self.folder / "empty.npz": {}})

    def test_arrays_larger_than_a_block(self):
        arrays = {
            "mapped": random_array("float32", (300, 1000)),
            "tall": random_array("float64", (9001, 70), "F"),
            "wide": random_array(">f8", (3, 7, 30011), "F"),
        }
        files = {self.folder / f"{name}.npy": {name: array} for name, array in arrays.items()}
        for name, array in arrays.items():
            np.save(self.folder / name, array)
        np.savez(self.folder / "all.npz", **arrays)
        self.assert_read(files | {self.folder / "all.npz": arrays})

    def check_safetensors(self, dtypes):
        kinds = itertools.product(dtypes, [*SHAPES, (300, 300)])
        arrays = {f'层"{index}\n': random_array(*kind) for index, kind in enumerate(kinds)}
        path = self.folder / "all.safetensors"
        safetensors.numpy.save_file(arrays, path, {"format": "np", "notes": '{"\0' * 50000})
        self.assert_read({path: arrays})

    def test_safetensors(self):
        self.check_safetensors(DTYPES)

    @unittest.skipUnless(ml_dtypes, "needs ml_dtypes")
    def test_safetensors_of_bf16_and_fp8(self):
        self.check_safetensors(NARROW_DTYPES)

    def test_npz_names_what_it_cannot_read_and_reads_the_rest(self):
        lacking = {
            "complex": np.zeros((2, 2), np.complex64, order="F"),
            "structured": np.zeros(2, [("a')]\"", "f4"), ("b", "i2", (2, 3))]),
            "string": np.array(["text"]),
            "pickle": np.array([{}, None]),
            "datetime": np.zeros(2, "datetime64[s]"),
            "rank": np.zeros((1,) * 9),
        }
        if ml_dtypes:
            lacking["bfloat16"] = np.zeros(2, ml_dtypes.bfloat16)
            lacking["fp8"] = np.zeros(2, ml_dtypes.float8_e5m2)
        good = {"good": random_array("float16", (3,))}
        np.savez(self.folder / "mixed.npz", **lacking, **good)
        problems = self.assert_read({self.folder / "mixed.npz": good})
        for name, array in lacking.items():
            self.assertRegex(problems, f"(?m)^{name}: .*{name}.*; ")
            np.save(self.folder / "one.npy", array)
            self.assert_refused(self.folder / "one.npy", name)

    def test_safetensors_names_what_it_cannot_read_and_reads_the_rest(self):
        good = {"good": random_array("float16", (3,))}
        lacking = {"dimensions": np.zeros((1,) * 8, np.complex64), "rank": np.zeros((1,) * 9)}
        safetensors.numpy.save_file(lacking | good, self.folder / "mixed.safetensors")
        problems = self.assert_read({self.folder / "mixed.safetensors": good})
        for name in lacking:
            self.assertRegex(problems, f"(?m)^{name}: .*{name}.*; ")

    def test_c64_is_loaded_and_written(self):
        z = (np.arange(6) * (1 - 2j)).astype(np.complex64).reshape(2, 3)
        np.save(self.folder / "z.npy", z.astype(">c8"))
        command = [os.environ["COPY_TENSORS"], "load", self.folder / "z.npy"]
        subprocess.run([*command, self.folder / "z.safetensors"], check=True)
        copy = safetensors.numpy.load_file(self.folder / "z.safetensors")["z"]
        self.assertEqual((copy.dtype, copy.tolist()), (z.dtype, z.tolist()))

    def test_pickles_of_every_protocol_are_named(self):
        path = self.folder / "x.pkl"
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            path.write_bytes(pickle.dumps(np.zeros(3), protocol))
            self.assert_refused(path, "Python pickle")

    def test_the_stored_sample_opens_in_safetensors(self):
        sample = safetensors.numpy.load_file(Path(__file__).with_name("sample.safetensors"))
        self.assertEqual(sample["weight"].tolist(), [[1, -2], [0.5, float("inf")]])


if __name__ == "__main__":
    unittest.main()
