"""Complex numbers and the FFT, against PyTorch, NumPy and mpmath."""

import itertools
import math
import os
import random
import re

from command import CASES, CommandTest, findings_of
from nanhound import assert_correct
from packages import main, needs

for of_the_sanitizer in "LD_PRELOAD", "ASAN_OPTIONS":  # they have done their work in this process
    os.environ.pop(of_the_sanitizer, None)

FUNCTIONS = (
    "exp expm1 log1p log log2 log10 sqrt rsqrt reciprocal sgn sin cos tan sinh cosh tanh abs angle"
)
TRANSFORMS = [kind + rank for kind in ("fft", "ifft", "rfft", "irfft") for rank in ("", "2", "n")]

OPINFOS = (
    f"""
    {FUNCTIONS} neg conj conj_physical real imag view_as_real mul div pow square eq ne sum mean
    cumsum matmul mm bmm mv dot outer cat stack where gather index_select flip roll repeat clone
    reshape permute transpose expand unsqueeze squeeze flatten narrow select unbind split diagonal
    triu isnan isinf isfinite zeros_like ones_like cfloat cdouble double bool __getitem__ einsum
    full_like fft.hfft fft.ihfft fft.fftshift fft.ifftshift
""".split()
    + [f"fft.{name}" for name in TRANSFORMS]
)
OF_REALS = ["complex", "polar", "view_as_complex", "angle", "conj", "real", "cfloat"] + [
    f"fft.{name}" for name in TRANSFORMS
]

# Forms that are refused for real tensors too.
LACKING = "error: (expected an integer, not a tensor|a mask as an index|gather needs i64)"

# Every sample, where CI takes a few of each op.
MOST_SAMPLES = 10**6 if os.environ.get("ALL_SAMPLES") else 6


def draw(*shape, dtype="complex64"):
    return torch.randn(shape, dtype=getattr(torch, dtype))


def in_torch(formula, **operands):
    return eval(formula, {**vars(torch), **vars(torch.fft)}, operands)


@needs("torch", "numpy", "mpmath", "safetensors")
class WithTorch(CommandTest):
    def setUp(self):
        global np, torch
        import numpy as np
        import torch

        super().setUp()
        torch.manual_seed(0)

    def assert_wrong(self, got, formula, **operands):
        with self.assertRaisesRegex(AssertionError, "violation|suspect"):
            assert_correct(got, formula, **operands)


class Verdicts(WithTorch):
    def test_right_results_pass_and_a_small_scale_fails(self):
        formulas = [f"{name}(a)" for name in FUNCTIONS.split()]
        formulas += ["a * b", "a / b", "a + b", "a ** b", "a @ b.T", "a.sum(1)", "a.norm(dim=0)"]
        formulas += [
            "a * (2 - 3j)",
            "(a * b.conj()).real",
            "exp(1j * a.real) * b",
            "abs(fft(a)) ** 2",
        ]
        for formula, (dtype, error) in itertools.product(
            formulas, [("complex64", 2**-14), ("complex128", 2**-40)]
        ):
            operands = {name: draw(5, 12, dtype=dtype) for name in "ab"}
            got = in_torch(formula, **operands)
            with self.subTest(formula, dtype=dtype):
                assert_correct(got, formula, **operands)
                self.assert_wrong(got * (1 + error), formula, **operands)

    def test_an_fft_of_any_length_is_sharp(self):
        # One matrix; two and three factors; a large prime factor; Bluestein's method.
        for n, name in itertools.product((2, 7, 60, 199, 1024, 2 * 211, 1031), TRANSFORMS[::3]):
            x = draw(3, n, dtype="float32" if name == "rfft" else "complex64")
            with self.subTest(name, n=n):
                got = in_torch(f"{name}(x)", x=x)
                assert_correct(got, f"{name}(x)", x=x)
                assert_correct(getattr(np.fft, name)(x.numpy()), f"np.fft.{name}(x)", x=x.numpy())
                self.assert_wrong(got * (1 + 2**-16), f"{name}(x)", x=x)

    def test_signals_whose_errors_gather_pass(self):
        for n, dtype in itertools.product((509, 1000, 4096), (torch.complex64, torch.complex128)):
            turns = torch.arange(n, dtype=torch.float64) * (2 * math.pi / n)
            signals = [
                turns * 0 + 0.1,
                torch.exp(37j * turns),
                turns == 0,
                1e3 + turns.sin(),
                turns,
            ]
            x = torch.stack([it.to(dtype) for it in signals])
            with self.subTest(n=n, dtype=dtype):
                assert_correct(torch.fft.fft(x), "fft(x)", x=x)
                assert_correct(np.fft.fft(x.numpy()), "fft(x)", x=x)

    def test_the_usual_faults_of_an_fft_fail(self):
        x = draw(2, 256)
        right = torch.fft.fft(x)
        powers = torch.outer(torch.arange(256), torch.arange(256))
        matrix = torch.exp(powers.double() * (-2j * math.pi / 256)).cfloat()
        assert_correct(x @ matrix, "fft(x)", x=x)
        one_bin = right.clone()
        one_bin[1, 200] *= 1.001
        for why, got in {
            "twiddles in f16": x @ torch.view_as_complex(torch.view_as_real(matrix).half().float()),
            "angles that are not reduced": x @ torch.exp(powers.float() * (-2j * math.pi / 256)),
            "the other sign": torch.fft.ifft(x, norm="forward"),
            "a lost last point": torch.fft.fft(x[:, :-1], n=256),
            "one bin": one_bin,
            "zeros": right * 0,
        }.items():
            with self.subTest(why):
                self.assert_wrong(got, "fft(x)", x=x)

    def test_a_convolution_by_the_fft(self):
        formula = "irfft(rfft(x, n=512) * rfft(k, n=512))[..., :256]"
        operands = {"x": draw(2, 256, dtype="float32"), "k": draw(256, dtype="float32")}
        assert_correct(in_torch(formula, **operands), formula, **operands)
        circular = in_torch("irfft(rfft(x) * rfft(k))", **operands)
        self.assert_wrong(circular, formula, **operands)

    def test_a_formula_that_overflows_early_fails(self):
        a, b = draw(8), draw(8) * 1e25
        assert_correct(a / b, "a / b", a=a, b=b)
        self.assert_wrong(a * b.conj() / (b.real**2 + b.imag**2), "a / b", a=a, b=b)
        self.assert_wrong((b.real**2 + b.imag**2).sqrt(), "abs(b)", b=b)

    def test_the_sign_of_a_zero_chooses_the_branch(self):
        z = torch.complex(torch.tensor([-4.0, -4.0]), torch.tensor([0.0, -0.0]))
        for name in "log", "sqrt", "angle":
            with self.subTest(name):
                got = getattr(torch, name)(z)
                assert_correct(got, f"{name}(z)", z=z)
                self.assert_wrong(got.flip(0), f"{name}(z)", z=z)

    def test_a_nan_or_an_overflow_may_not_be_lost(self):
        z = draw(16)
        z[3] = complex(math.nan, 1)
        huge = draw(4) * 1e30
        for formula, operand in ("z * z", z), ("exp(z)", z), ("fft(z)", z), ("z * z", huge):
            with self.subTest(formula):
                got = in_torch(formula, z=operand)
                assert_correct(got, formula, z=operand)
                self.assert_wrong(got.nan_to_num(), formula, z=operand)

    def test_special_values_raise_no_alarm(self):
        """Each has ordinary elements beside it, as a result needs to be conclusive."""
        for dtype in torch.float32, torch.float64:
            info = torch.finfo(dtype)
            sizes = [0, info.tiny / 64, info.tiny, 1e-20, 1, 88, 1e20, info.max, math.inf]
            parts = [math.nan, *sizes, *(-float(it) for it in sizes)]
            pairs = torch.tensor(list(itertools.product(parts, parts)), dtype=dtype)
            special = torch.view_as_complex(pairs)
            a = torch.cat([special, torch.randn(4 * len(special), dtype=special.dtype)])
            b = torch.cat([special[torch.randperm(len(special))], a[len(special) :].flip(0)])
            # docs/findings.md has PyTorch's log1p of a subnormal.
            formulas = [f"{name}(a)" for name in FUNCTIONS.split() if name != "log1p"]
            for formula in [*formulas, "a * b", "a / b", "a + b", "a - b", "a ** b", "a == b"]:
                with self.subTest(formula, dtype=dtype):
                    assert_correct(in_torch(formula, a=a, b=b), formula, a=a, b=b)

    def test_every_kind_of_operand(self):
        z = draw(3, 4)
        assert_correct(z.conj(), "conj(z)", z=z)
        assert_correct(z.conj() * 2j, "z * s", z=z.conj(), s=2j)
        assert_correct(z.numpy().T * np.complex64(1j), "z * s", z=z.numpy().T, s=np.complex64(1j))
        with self.assertRaisesRegex(AssertionError, r"gives c64\[3, 4\], not f32\[3, 4, 2\]"):
            assert_correct(torch.view_as_real(-z), "-z", z=z)

    def test_promotion_is_pytorchs(self):
        names = "bool int64 bfloat16 float32 float64 complex64 complex128".split()
        tensors = [torch.ones(s, dtype=getattr(torch, it)) for it in names for s in ((), (2,))]
        for a, b in itertools.product(tensors, [*tensors, 2, 0.5, 1j]):
            if (a * b).is_complex():
                with self.subTest(a=a, b=b):
                    assert_correct(a * b, "a * b", a=a, b=b)


class OpInfos(WithTorch):
    def check(self, names, dtype):
        import opinfo

        chance = random.Random(0)
        count = 0
        for op in opinfo.ops_named(names):
            if not op.supports_dtype(dtype, "cpu"):
                continue
            for call in opinfo.typed_calls(
                op, dtype, lambda them: chance.sample(them, min(len(them), MOST_SAMPLES))
            ):
                count += 1
                with self.subTest(call.formula):
                    said = opinfo.disagreement(call)
                    self.assertTrue(not said or re.search(LACKING, said), said)
        self.assertGreater(count, 2 * len(names))

    def test_c64(self):
        self.check(OPINFOS, torch.complex64)

    def test_c128(self):
        self.check(OPINFOS, torch.complex128)

    def test_real_operands(self):
        for dtype in torch.float32, torch.float64, torch.int32:
            self.check(OF_REALS, dtype)

    def test_refusals(self):
        import opinfo

        for op in opinfo.ops_named(OF_REALS):
            for call in opinfo.refused_calls(op):
                with self.subTest(call.formula):
                    self.assertIsNone(opinfo.disagreement(call))


class Command(WithTorch):
    def test_the_reference_is_mpmaths(self):
        import mpmath

        mpmath.mp.prec = 200
        values = draw(211, dtype="complex128").numpy()
        np.save(self.folder / "z.npy", values)
        z = [mpmath.mpc(it) for it in values]

        def bin_of(k, n):
            return mpmath.fsum(
                it * mpmath.expjpi(mpmath.mpf(-2 * j * k) / n) for j, it in enumerate(z[:n])
            )

        exact = {
            f"{it}(z[0])": getattr(mpmath, it)(z[0]) for it in "exp log sqrt sin tan cosh".split()
        }
        exact |= {"z[0] / z[1]": z[0] / z[1], "z[0] ** z[1]": z[0] ** z[1]}
        exact |= {f"fft(z, n={n})[5]": bin_of(5, n) for n in (7, 180, 211)}
        case = "z = load('z.npy');" + ";".join(f"print(f'{{{it}}}')" for it in exact)
        printed = self.record(0, "run", "-e", case, "-b", "ref")["cases"][0]["printed"]
        self.assertEqual(len(printed), len(exact))
        for (formula, want), line in zip(exact.items(), printed):
            got = complex(line["text"])
            with self.subTest(formula):
                self.assertLessEqual(abs(got.real - want.real), math.ulp(got.real))
                self.assertLessEqual(abs(got.imag - want.imag), math.ulp(got.imag))

    def test_the_reference_has_pytorchs_values_at_zeros_and_poles(self):
        parts = [0.0, -0.0, 1.0, -1.0, 1e30]
        z = torch.view_as_complex(torch.tensor(list(itertools.product(parts, parts))))
        np.save(self.folder / "z.npy", z.numpy())
        formulas = [f"{it}(z)" for it in "angle abs sgn sqrt log log1p reciprocal tanh".split()]
        for formula in [*formulas, "z / z.flip(0)"]:
            case = f"z = load('z.npy'); y = {formula};" + "print(f'{y[%d]}');" * len(z) % (
                *range(len(z)),
            )
            printed = self.record(0, "run", "-e", case, "-b", "ref")["cases"][0]["printed"]
            got = [eval(it["text"], {"nan": math.nan, "inf": math.inf}) for it in printed]
            want = in_torch(formula, z=z)
            with self.subTest(formula):
                got, want = (torch.view_as_real(torch.as_tensor(it).cfloat()) for it in (got, want))
                torch.testing.assert_close(got, want, equal_nan=True)

    def test_files(self):
        from safetensors.torch import save_file

        z = draw(3, 8)
        save_file({"z": z, "y": torch.fft.fft(z)}, self.folder / "t.safetensors")
        np.savez(self.folder / "t.npz", z=z.numpy().astype(">c16"), y=np.fft.fft(z.cdouble()))
        for file in "t.safetensors", "t.npz":
            with self.subTest(file):
                self.said(0, "check", "fft(z)", file, "--got", "y")
                self.assertIn("violation", self.said(1, "check", "ifft(z)", file, "--got", "y"))
        np.save(self.folder / "f.npy", np.asfortranarray(z.numpy()))
        self.assertIn("ascontiguousarray", self.said(2, "run", "-e", "z = load('f.npy')"))
        z[1, 2] = complex(0, math.nan)
        np.save(self.folder / "z.npy", z.numpy())
        self.assertIn("[1, 2, 1]", self.said(1, "scan", "z.npy", "--fail-on", "nan"))

    def test_short_campaigns_find_only_known_faults(self):
        for backend in "cpu", "numpy", "torch":
            with self.subTest(backend):
                options = ("--dtypes", "c64,c128", "--runs", 300, "--seed", 1, "--out", backend)
                options += ("--known", CASES / "frameworks.known")
                self.assertIn("steps judged", self.said(0, "fuzz", "-b", backend, *options))

    def test_a_campaign_finds_and_reduces_a_wrong_transform(self):
        (self.folder / "mine.py").write_text(WRONG_NYQUIST)
        self.said(1, "fuzz", "-b", "python:mine.py", "--runs", 200, "--seed", 1, "--out", "out")
        cases = sorted(self.folder.glob("out/findings/python-rfft-*value*/repro.case"))
        self.assertLess(len(cases[0].read_text()), 400)
        record = self.record(1, "run", cases[0], "-b", "python:mine.py")
        self.assertEqual([it["verdict"] for it in findings_of(record)], ["violation"])


WRONG_NYQUIST = """
import numpy as np

def rfft(x, n=None, dim=-1, norm=None):
    y = np.fft.rfft(x, n, dim, norm)
    np.moveaxis(y, dim, -1)[..., -1] *= 2
    return y
"""

if __name__ == "__main__":
    main()
