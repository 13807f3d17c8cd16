"""scan and diff against NumPy's own counts and casts, on seeded random bits.

With a .safetensors file as its argument, this checks scan on that file instead."""

import sys
import unittest
from pathlib import Path

from dumps import FolderTest

try:
    import numpy as np
except ImportError:
    sys.exit(77)

CASTS = {"f16": (np.float16, 2.0**-14)}
try:
    import ml_dtypes

    # These narrow an f64 by way of f32, so they are asked only about narrower tensors.
    CASTS["bf16"] = (ml_dtypes.bfloat16, 2.0**-126)
    CASTS["e4m3"] = (ml_dtypes.float8_e4m3fn, 2.0**-6)
    CASTS["e5m2"] = (ml_dtypes.float8_e5m2, 2.0**-14)
except ImportError:
    pass

CHECKPOINT = Path(sys.argv.pop()).resolve() if sys.argv[-1].endswith(".safetensors") else None
np.seterr(all="ignore")


def first_element(mask):
    return {"index": first(mask)} if mask.any() else None


def first(mask):
    return [int(i) for i in np.unravel_index(mask.argmax(), mask.shape)] if mask.any() else None


def random_bits(rng, dtype, shape):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(rng.bytes(size), dtype).reshape(shape)


def ordinals(x):
    bits = x.view(f"i{x.itemsize}").astype(np.int64)
    return np.where(bits < 0, -(bits & np.iinfo(f"i{x.itemsize}").max), bits)


class NumpyAgrees(FolderTest):
    def check_scan(self, path, arrays):
        tensors = self.nanhound("scan", path).record["files"][0]["tensors"]
        self.assertEqual({t["name"] for t in tensors}, set(arrays))
        for found in tensors:
            with self.subTest(found["name"]):
                self.check_tensor(found, arrays[found["name"]])

    def check_tensor(self, found, x):
        finite = x[np.isfinite(x)]
        magnitudes = np.abs(finite[finite != 0])
        self.assert_has(
            found,
            shape=list(x.shape),
            nan=np.isnan(x).sum(),
            inf=np.isinf(x).sum(),
            pos_inf=np.isposinf(x).sum(),
            neg_inf=np.isneginf(x).sum(),
            zero=(x == 0).sum(),
            subnormal=(magnitudes < np.finfo(x.dtype).tiny).sum(),
            first_nan=first_element(np.isnan(x)),
            first_inf=first_element(np.isinf(x)),
            min=float(finite.min()),
            max=float(finite.max()),
            smallest=float(magnitudes.min()) if magnitudes.size else None,
        )
        for name in ["f16"] if x.itemsize == 8 else CASTS:
            dtype, least_normal = CASTS[name]
            cast = magnitudes.astype(dtype).astype(np.float32)
            self.assert_has(
                found["casts"][name],
                overflow=(~np.isfinite(cast)).sum(),
                underflow=(cast == 0).sum(),
                subnormal=((cast > 0) & (cast < least_normal)).sum(),
            )

    def test_scan(self):
        if CHECKPOINT:
            from safetensors.numpy import load_file

            self.check_scan(str(CHECKPOINT), load_file(CHECKPOINT))
            return
        rng = np.random.default_rng(1)
        arrays = {dtype: random_bits(rng, dtype, (70, 999)) for dtype in ("f2", "f4", "f8")}
        arrays["spread"] = np.ldexp(rng.standard_normal(99_999), rng.integers(-30, 20, 99_999))
        arrays["fortran"] = np.asfortranarray(arrays["f2"])
        arrays["big-endian"] = arrays["f4"].astype(">f4")
        np.savez_compressed(self.folder / "w.npz", **arrays)
        self.check_scan("w.npz", arrays)

    def test_diff(self):
        rng = np.random.default_rng(2)
        for wide, narrow in [("f2", "f2"), ("f4", "f4"), ("f4", "f2"), ("f8", "f2"), ("f8", "f4")]:
            a = np.ldexp(rng.uniform(1, 2, (50, 777)), rng.integers(-22, 14, (50, 777)))
            noise = np.ldexp(rng.uniform(-1, 1, a.shape), rng.integers(-30, 0, a.shape))
            a, b = (-a).astype(wide), (-a * (1 + noise)).astype(narrow)
            np.save(self.folder / "a.npy", a)
            np.save(self.folder / "b.npy", np.asfortranarray(b))
            found = self.nanhound("diff", "a.npy", "b.npy").record["tensors"][0]
            ulps = np.abs(ordinals(a.astype(narrow)) - ordinals(b))
            counts = np.histogram(ulps, [1, 2, 4, 16, 256, 65536, np.inf])[0]
            self.assert_has(found, different=(ulps > 0).sum())
            self.assert_has(found, rounded=((ulps == 0) & (a != b)).sum())
            self.assert_has(found, max_abs=np.abs(a.astype("f8") - b)[ulps > 0].max())
            self.assertEqual(found["first_different"]["index"], first(ulps > 0))
            self.assertEqual(found["ulps"]["max"], ulps.max())
            self.assertEqual(found["ulps"]["worst"]["index"], first(ulps == ulps.max()))
            self.assertEqual(list(found["ulps"]["histogram"].values()), list(counts))


if __name__ == "__main__":
    unittest.main()
