"""The unsigned and the small dtypes, and views of bits, against PyTorch, NumPy and ml_dtypes."""

import itertools
import json
import os

from command import CommandTest
from nanhound import assert_correct
from packages import main, needs

for of_the_sanitizer in "LD_PRELOAD", "ASAN_OPTIONS":  # they have done their work in this process
    os.environ.pop(of_the_sanitizer, None)

SMALL_FLOATS = {
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
    "e8m0": "float8_e8m0fnu",
}
E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]
# On each side of the size from which vector loops compute a step.
SIZES = (64, 8192)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@needs("torch", "numpy", "ml_dtypes", "safetensors")
class Dtypes(CommandTest):
    def setUp(self):
        global ml_dtypes, np, torch
        import ml_dtypes
        import numpy as np
        import torch

        super().setUp()
        torch.manual_seed(0)

    def bytes(self, *shape):
        return torch.randint(256, shape, dtype=torch.uint8)

    def assert_wrong(self, got, formula, **operands):
        with self.assertRaises(AssertionError, msg=formula):
            assert_correct(got, formula, **operands)

    def test_every_bit_pattern_has_pytorchs_value(self):
        codes = torch.arange(256, dtype=torch.uint8)
        for (name, spelling), copies in itertools.product(SMALL_FLOATS.items(), (1, 8)):
            bits = codes.repeat(copies)
            x = bits.view(getattr(torch, spelling))
            assert_correct(x.float(), "x.float()", x=x)
            assert_correct(x.float(), "x.float()", x=OnlyDLPack(x))
            assert_correct(x, f"x.to(torch.{spelling})", x=x.float())
            assert_correct(x, f"x.view({name})", x=bits)
            assert_correct(bits, "x.view(u8)", x=x)
            self.assert_wrong(x.float().roll(1), "x.float()", x=x)

    def test_every_bf16_is_cast_as_pytorch_and_ml_dtypes_cast_it(self):
        x = torch.arange(-(2**15), 2**15).short().view(torch.bfloat16).float()
        x = x[~((x.abs() > 2.0**-127) & (x.abs() < 2.0**-126))]  # see docs/findings.md
        for spelling in SMALL_FLOATS.values():
            assert_correct(x.to(getattr(torch, spelling)), f"x.to(torch.{spelling})", x=x)
        for spelling in (*SMALL_FLOATS.values(), "float4_e2m1fn"):
            with np.errstate(all="ignore"):
                got = x.numpy().astype(getattr(ml_dtypes, spelling))
            assert_correct(got, f"x.to({spelling})", x=x)
            self.assert_wrong(got, f"(x * 1.25).to({spelling})", x=x)

    def test_pairs_of_e2m1_are_unpacked_low_half_first(self):
        bits = torch.arange(256, dtype=torch.uint8).reshape(8, 32)
        for pairs in bits, bits[::2, ::3], bits[3, 5]:
            halves = torch.stack((pairs & 15, pairs >> 4), -1).reshape(*pairs.shape[:-1], -1)
            values = torch.tensor(E2M1)[halves.long()]
            w = pairs.view(torch.float4_e2m1fn_x2)
            assert_correct(values, "w.float()", w=w)
            assert_correct(values, "w.float()", w=OnlyDLPack(w))
            assert_correct(w, "x.to(e2m1)", x=values)
            if pairs.ndim:
                assert_correct(values, "w.view(torch.float4_e2m1fn_x2).float()", w=pairs)
                assert_correct(pairs, "x.to(e2m1).view(u8)", x=values)

    def test_a_transposed_e2m1_keeps_its_pairs_as_scaled_mm_reads_them(self):
        bits = torch.arange(256, dtype=torch.uint8).reshape(2, 4, 32)
        for pairs in bits, bits[0], bits[0, :1]:
            halves = torch.stack((pairs & 15, pairs >> 4), -1).flatten(-2)
            values, w = torch.tensor(E2M1)[halves.long()], pairs.view(torch.float4_e2m1fn_x2)
            assert_correct(values.mT, "w.float()", w=w.mT)
            assert_correct(values.mT, "w.float()", w=OnlyDLPack(w.mT))

    def test_views_between_all_sizes_are_pytorchs(self):
        names = "uint8 int16 bfloat16 int32 uint32 float32 int64 uint64 float64".split()
        for a, b, size in itertools.product(names, names, SIZES):
            bits = self.bytes(2, size) & 0xBF  # which makes no NaN
            x, formula = bits.view(getattr(torch, a)), f"x.view(torch.{b})"
            with self.subTest(formula, dtype=a, size=size):
                assert_correct(bits.view(getattr(torch, b)), formula, x=x)
                bits = bits.clone()
                bits[1, 0] ^= 1
                self.assert_wrong(bits.view(getattr(torch, b)), formula, x=x)

    def test_a_view_of_a_range_admits_each_right_kernel(self):
        for size in SIZES:
            x = torch.randn(size)
            for formula in (
                "x.exp().view(torch.int32)",
                "(x * 3).relu().view(torch.int32)",
                "(x.exp().view(torch.int32) // 8388608).to(torch.uint8).view(torch.float8_e8m0fnu)",
                "(x.exp().view(torch.int32) + 8388608).view(torch.float32)",
                "(x.double() * 3).view(torch.int64)",
            ):
                with self.subTest(formula, size=size):
                    assert_correct(eval(formula), formula, x=x)
                    assert_correct(
                        eval(formula.replace("exp()", "double().exp().float()")), formula, x=x
                    )
                    self.assert_wrong(eval(formula), formula, x=x + 1)

    def test_a_formula_admits_each_frameworks_casts_of_any_value(self):
        specials = torch.tensor([0, -0.0, 1e-42, -1e-30, 3e38, torch.inf, -torch.inf, torch.nan])
        spellings = (*SMALL_FLOATS.values(), "float4_e2m1fn")
        for spelling, size, scale in itertools.product(spellings, (*SIZES, 2**17), (0.3, 100)):
            x = torch.cat((torch.randn(size), specials))
            scaled = (x * scale).numpy()
            with self.subTest(spelling, size=size, scale=scale), np.errstate(all="ignore"):
                results = [scaled.astype(getattr(ml_dtypes, spelling))]
                if hasattr(torch, spelling):
                    own = (x * scale).to(getattr(torch, spelling))
                    results += [own.view(torch.uint8).numpy().view(results[0].dtype)]
                formula = f"(x * {scale}).to({spelling})"
                for got in results:
                    assert_correct(got, formula, x=x)
                    assert_correct(1 / got.astype(np.float32), f"1 / {formula}.float()", x=x)
                    self.assert_wrong(np.roll(got, 1), formula, x=x)

    def test_unsigned_arithmetic_is_numpys(self):
        formulas = "a+b a-b a*b a//b a%b a<b a>=b a==b a**b -a np.maximum(a,b) a.max() a.argmax()"
        formulas += " a@b a.astype(np.float32) a.astype(np.int8) a.cumsum(0,dtype=a.dtype)"
        formulas += " a.prod(dtype=a.dtype) (a*b+a)//b"
        for dtype, size in itertools.product((np.uint16, np.uint32, np.uint64), SIZES):
            a, b = self.bytes(2, size).numpy().view(dtype) | dtype(1)
            for formula in formulas.split():
                with self.subTest(formula, dtype=dtype, size=size), np.errstate(all="ignore"):
                    got = np.asarray(eval(formula))
                    assert_correct(got, formula, a=a, b=b)
                    self.assert_wrong(
                        np.asarray(got == 0 if got.dtype == bool else got // 2 - 1),
                        formula,
                        a=a,
                        b=b,
                    )

    def test_promotion_is_pytorchs(self):
        names = "bool int8 uint8 int64 uint16 uint32 uint64 float16".split()
        lines = []
        for a, b, rank_a, rank_b in itertools.product(names, names, (0, 1), (0, 1)):
            x, y = (
                f"torch.ones({[1] * n}, dtype=torch.{it})" for it, n in ((a, rank_a), (b, rank_b))
            )
            try:
                lines += [
                    f"expect {x} * {y} is {eval(f'{x} * {y}').dtype}{[1] * max(rank_a, rank_b)}"
                ]
            except RuntimeError:
                lines += [f"y = {x} * {y}", "expect error dtype"]
        self.said(0, "run", "-e", "\n".join(lines), "-b", "cpu")

    def test_files_are_read_as_pytorch_wrote_them(self):
        from safetensors.torch import save_file

        bits = torch.arange(256, dtype=torch.uint8).repeat(40).reshape(5, -1)
        names = (*SMALL_FLOATS.values(), "float4_e2m1fn_x2", "uint16", "uint32", "uint64")
        tensors = {name: bits.clone().view(getattr(torch, name)) for name in names}
        save_file(tensors | {"bits": bits}, self.folder / "w.safetensors")
        lines = [f'expect load("w.safetensors", "{name}") == bits.view({name})' for name in names]
        self.said(0, "run", "-e", "\n".join(['bits = load("w.safetensors", "bits")', *lines]))
        scanned = {
            it["name"]: it for it in self.record(0, "scan", "w.safetensors")["files"][0]["tensors"]
        }
        for name, want in {
            "float4_e2m1fn_x2": ("e2m1", [5, 4096], -6, 6, 0),
            "float8_e8m0fnu": ("e8m0", [5, 2048], 2.0**-127, 2.0**127, 40),
            "float8_e4m3fnuz": ("e4m3fnuz", [5, 2048], -240, 240, 40),
            "uint64": ("u64", [5, 256], 0x0706050403020100, float(0xFFFEFDFCFBFAF9F8), 0),
        }.items():
            self.assertEqual(
                tuple(map(scanned[name].get, ("dtype", "shape", "min", "max", "nan"))), want
            )

    def test_a_u64_differs_from_the_i64_with_its_bits(self):
        np.save(self.folder / "a.npy", np.array([5, 2**64 - 1], np.uint64))
        np.save(self.folder / "b.npy", np.array([5, -1], np.int64))
        self.said(1, "diff", "a.npy", "b.npy", "--fail-on", "divergence")

    def test_a_users_kernels_get_only_the_dtypes_that_they_ask_for(self):
        (self.folder / "kernels.py").write_text(KERNELS)
        self.said(0, "fuzz", "-b", "python:kernels.py", "--runs", 400, "--seed", 1, "--out", "out")
        campaign = json.loads((self.folder / "out" / "campaign.json").read_text())
        self.assertGreater(campaign["judged"], 100)


KERNELS = f"""
import torch
import nanhound

VALUES = torch.tensor({E2M1})

@nanhound.kernel("w.float() * s.float()", "w[m, 32]: e2m1, s[m, 1]: e8m0")
def dequantize(w, s):
    pairs = w.view(torch.uint8).long()
    return VALUES[torch.stack((pairs & 15, pairs >> 4), -1).flatten(-2)] * s.float()

@nanhound.kernel("w.clone()", "w[m, 2]", dtypes="e2m1")
def copy(w, out):
    out.view(torch.uint8).copy_(w.view(torch.uint8))

def clone(x):
    assert x.dtype not in (torch.uint16, torch.float8_e8m0fnu, torch.float4_e2m1fn_x2)
    return x.clone()
"""

if __name__ == "__main__":
    main()
