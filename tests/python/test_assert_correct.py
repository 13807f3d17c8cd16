"""nanhound.assert_correct, on the results of real frameworks."""

import os
import re
import unittest
from pathlib import Path
from unittest import mock

from nanhound import assert_correct
from packages import main, needs

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "your-kernels.md"
for of_the_sanitizer in "LD_PRELOAD", "ASAN_OPTIONS":  # they have done their work in this process
    os.environ.pop(of_the_sanitizer, None)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class OnDevice(OnlyDLPack):
    """It stands for an array on a GPU, and gives its elements only as a copy on the host."""

    def __init__(self, array):
        self.__dlpack__ = lambda dl_device, **options: {(1, 0): array}[dl_device].__dlpack__()
        self.__dlpack_device__ = lambda: (2, 0)


@needs("numpy")
class WithNumPy(unittest.TestCase):
    def setUp(self):
        import numpy as np

        self.np = np
        self.a, self.b = np.random.default_rng(0).standard_normal((2, 6, 8), np.float32)

    def test_any_layout_and_byte_order_is_read(self):
        a = self.a
        for view in [a.T, a[::-1, 1::2], a[:, 2:5], a[:0], a[1, 1, ...], a[:, None, 0]]:
            for array in [view, view.astype(">f4"), OnlyDLPack(view), OnDevice(view)]:
                assert_correct(-view.copy(), "-x", x=array)
        assert_correct(a.sum(), "sum(x)", x=a)

    def test_several_results_come_as_a_tuple(self):
        a, mean = self.a, self.a.mean(1, keepdims=True)
        formula = "m = mean(a, 1, keepdim=True); a - m, m"
        assert_correct((a - mean, mean), formula, a=a)
        with self.assertRaisesRegex(AssertionError, r"got\[1\]"):
            assert_correct([a - mean, mean * 1.01], formula, a=a)
        with self.assertRaisesRegex(ValueError, "has 2 results, and 1 was given"):
            assert_correct(mean, formula, a=a)

    def test_numbers_are_literals(self):
        x = self.a.astype("f2")
        assert_correct(x * -2, "x * s", x=x, s=-2)
        assert_correct(x, "clamp(got, max=top)", got=x, top=float("inf"))

    def test_a_number_that_nothing_reads_is_refused(self):
        a = self.a
        for formula, keywords, message in [
            ("-a", {"atol": 1e-3}, "no tolerance to set"),
            ("-a", {"scale": self.np.float32(2)}, "does not read scale"),
            ("layer_norm(a, eps=1e-5)  # eps", {"eps": 1e-3}, "does not read eps"),
            ("-a", {"equal_nan": self.np.True_}, "does not read equal_nan"),
            ("eps = (0); -a + eps", {"eps": 1e-3}, "does not read eps"),
        ]:
            with self.subTest(formula), self.assertRaisesRegex(ValueError, message):
                assert_correct(-a, formula, a=a, **keywords)
        assert_correct(a, "s = s * 2; clamp(a, max=s)", a=a, s=50, spare=self.b)

    def test_no_message_advises_an_option_of_the_command(self):
        for error, formula in (AssertionError, "-a"), (ValueError, "a + zeros([99999, 99999])"):
            with self.assertRaises(error) as raised:
                assert_correct(self.a, formula, a=self.a)
            self.assertNotRegex(str(raised.exception), "--[a-z]|known file")

    def test_a_nan_that_is_lost_is_not_put_down_to_flushing(self):
        x = self.np.float32([-1e-41, 4])
        with self.assertRaises(AssertionError) as raised:
            assert_correct(self.np.float32([0, 2]), "sqrt(x)", x=x)
        self.assertNotRegex(str(raised.exception), "flush|loses subnormals")

    def test_a_wrong_result_fails_with_the_explanation(self):
        a, b = self.a, self.b
        for got, explanation in [
            (a[:, :-1] @ b.T[:-1], "the last term left out"),
            ((a @ b.T).astype("f8"), "wrong dtype"),
            ((a @ b.T)[0], "wrong shape"),
        ]:
            with self.assertRaisesRegex(AssertionError, explanation):
                assert_correct(got, "a @ b.T", a=a, b=b)

    @mock.patch.dict(os.environ, GITHUB_ACTIONS="true")
    def test_a_failure_is_no_annotation(self):
        with self.assertRaises(AssertionError) as raised:
            assert_correct(self.a, "-a", a=self.a)
        self.assertNotIn("::error", str(raised.exception))

    def test_bad_input_is_no_failed_assertion(self):
        a = self.a
        for error, message, formula, keywords in [
            (ValueError, "unknown name 'c'", "a + c", {"a": a}),
            (ValueError, "cannot multiply", "a @ a", {"a": a}),
            (ValueError, "tf32", "-a", {"a": a, "contract": "tf32"}),
            (TypeError, "a is a list", "-a", {"a": [1.0]}),
            (TypeError, "datetime64", "-a", {"a": a.astype("M8[s]")}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                assert_correct(a, formula, **keywords)


@needs("torch")
class WithPyTorch(unittest.TestCase):
    def setUp(self):
        import torch

        self.torch = torch
        torch.manual_seed(0)
        torch.set_num_threads(1)

    def test_eight_dropped_keys_are_noticed(self):
        torch = self.torch
        attend = torch.nn.functional.scaled_dot_product_attention
        for dtype, keys, verdict in [
            (torch.float16, 200, "violation"),
            (torch.bfloat16, 2048, "violation|suspect"),
        ]:
            q, k, v = (torch.randn(1, 1, rows, 64, dtype=dtype) for rows in (8, keys, keys))
            assert_correct(attend(q, k, v), "attention(q, k, v)", q=q, k=k, v=v)
            short = attend(q, k[..., :-8, :], v[..., :-8, :])
            with self.assertRaisesRegex(AssertionError, verdict):
                assert_correct(short, "attention(q, k, v)", q=q, k=k, v=v)

    def test_tf32_is_named(self):
        torch = self.torch
        a, b = torch.randn(16, 4096), torch.randn(4096, 16)
        cut_a, cut_b = (((x.view(torch.int32) + 4096) & -8192).view(torch.float32) for x in (a, b))
        assert_correct(a @ b, "a @ b", a=a, b=b)
        assert_correct(cut_a @ cut_b, "a @ b", a=a, b=b, contract="inputs=tf32")
        with self.assertRaisesRegex(AssertionError, "rounded to TF32"):
            assert_correct(cut_a @ cut_b, "a @ b", a=a, b=b)

    def test_narrow_floats_views_and_gradients_are_read(self):
        torch = self.torch
        for dtype in [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2]:
            x = torch.randn(4, 6, requires_grad=True).to(dtype).T[::2]
            for array in [x, OnlyDLPack(x.detach())]:
                assert_correct(x.float(), "cast(x, f32)", x=array)

    def test_the_manuals_formulas_pass_their_kernels_and_no_others(self):
        torch, F = self.torch, self.torch.nn.functional
        formulas = dict(re.findall(r"^\| ([\w -]+) \| `(.*)` \|$", MANUAL.read_text(), re.M))
        for dtype in [torch.float32, torch.float16, torch.bfloat16]:
            x, w, v = torch.randn(3, 13, 38).to(dtype)
            c, s, t = w[:, :19], v[:, :19], torch.arange(13)
            turned = torch.view_as_complex(x.float().view(13, 19, 2)) * (c.float() + 1j * s.float())
            a, b = (x * 30).to(torch.int8), (w.T * 30).to(torch.int8)
            rows, columns = torch.rand(13, 1), torch.rand(13)
            kernels = {
                "Linear": (F.linear(x, w, v[:, 0]), dict(x=x, w=w, b=v[:, 0])),
                "RMS norm": (F.rms_norm(x, [38], w[0], 1e-6), dict(x=x, w=w[0])),
                "GELU by tanh": (F.gelu(x, approximate="tanh"), dict(x=x)),
                "Causal attention": (
                    F.scaled_dot_product_attention(x, w, v, is_causal=True),
                    dict(q=x, k=w, v=v),
                ),
                "Cross-entropy": (F.cross_entropy(x, t, reduction="none"), dict(x=x, t=t)),
                "RoPE": (torch.view_as_real(turned).flatten(1).to(dtype), dict(x=x, c=c, s=s)),
                "Quantising": (
                    (x.float() * 64).round().clamp(-127, 127).to(torch.int8),
                    dict(x=x, s=1 / 64),
                ),
                "Quantised product": (
                    ((a.int() @ b.int()) * (rows * columns)).half(),
                    dict(a=a, b=b, row_scales=rows, column_scales=columns),
                ),
            }
            for name, (got, operands) in kernels.items():
                with self.subTest(name, dtype=dtype):
                    assert_correct(got, formulas[name], **operands)
                    with self.assertRaisesRegex(AssertionError, "violation"):
                        assert_correct(got.roll(1), formulas[name], **operands)

    def test_pytorchs_own_gelu_is_right(self):
        x = self.torch.randn(20000) / 8
        assert_correct(self.torch.nn.functional.gelu(x), "gelu(x)", x=x)

    def test_formulas_with_bits_jumps_and_poles_are_judged(self):
        torch = self.torch
        names = {
            "x": torch.randn(4096),
            "y": torch.randn(4096),
            "q": torch.randint(-128, 128, [4096], dtype=torch.int8),
        }
        for formula in [
            "((q >> 4) & 15) * x + y",
            "(((q << 4) >> 4) & ~1) * x + y",
            "(torch.round(x * 3).to(torch.int8) & 15 | q << 4) + y",
            "torch.where(~(x * 3 > y) ^ (q > 0), x, y)",
            "torch.frac(x * q) + torch.tan(y * 3)",
            "torch.atan2(x * y - 0.25, q * 0.1)",
            "torch.lgamma(x * 3) + torch.digamma(y * 3) + q",
            "torch.polygamma(2, x * 3) * y + q",
        ]:
            with self.subTest(formula):
                got = eval(formula, {"torch": torch}, names)
                assert_correct(got, formula, **names)
                with self.assertRaises(AssertionError):
                    assert_correct(got * 1.01, formula, **names)

    def test_pytorchs_own_half_precision_is_right(self):
        torch = self.torch
        for dtype in (torch.float16, torch.bfloat16):
            z, w = (3 * torch.randn(8, 256)).to(dtype), torch.randn(8, 256).to(dtype)
            for formula in "z ** 3", "z // w", "log_softmax(z, -1)", "logsumexp(z, -1)":
                with self.subTest(formula, dtype=dtype):
                    got = eval(formula, {**vars(torch), "z": z, "w": w})
                    assert_correct(got, formula, z=z, w=w)
                    with self.assertRaises(AssertionError):
                        assert_correct(got * 1.125, formula, z=z, w=w)

    def test_a_log_softmax_that_counts_its_padding_is_noticed(self):
        x = self.torch.randn(32, 1000).half()
        padded = self.torch.nn.functional.pad(x.float(), (0, 24))
        with self.assertRaisesRegex(AssertionError, "violation"):
            assert_correct(padded.log_softmax(-1)[:, :1000].half(), "log_softmax(x, -1)", x=x)

    def test_one_wrong_element_of_a_large_softmax_is_noticed(self):
        x = self.torch.randn(512, 4096)
        right = x.softmax(-1)
        assert_correct(right, "softmax(x, -1)", x=x)
        for factor in 1.001, 0, float("nan"):
            wrong = right.clone()
            wrong[300, 4095] *= factor
            with self.subTest(factor), self.assertRaisesRegex(AssertionError, r"\[300, 4095\]"):
                assert_correct(wrong, "softmax(x, -1)", x=x)

    def test_zeros_are_no_answer_to_a_long_attention(self):
        q, k, v = (self.torch.randn(n, 64).half() for n in (1, 32768, 32768))
        with self.assertRaisesRegex(AssertionError, "suspect(.|\n)*left at zero"):
            assert_correct(q * 0, "attention(q, k, v)", q=q, k=k, v=v)
        q, k, v = q.bfloat16(), k.bfloat16(), v[:, :16].bfloat16()
        right = ((q.float() @ k.float().T / 8).softmax(-1) @ v.float()).bfloat16()
        for formula in "attention(q, k, v)", "softmax(q @ k.T / 8, -1) @ v":
            assert_correct(right, formula, q=q, k=k, v=v)
            for factor in 0, 2:
                with self.subTest(formula, factor=factor), self.assertRaises(AssertionError):
                    assert_correct(right * factor, formula, q=q, k=k, v=v)

    def test_rows_that_are_well_judged_do_not_answer_for_the_others(self):
        a, b = self.torch.randn(10, 1024), self.torch.randn(1024, 8).abs()
        a[:6] = a[:6].abs()
        a, b = (it.to(self.torch.float8_e4m3fn) for it in (a, b))
        got = a.float() @ b.float()
        assert_correct(got, "matmul(a, b, out=f32)", a=a, b=b)
        got[6:] = 0
        with self.assertRaisesRegex(AssertionError, "suspect(.|\n)*only rows 6 and up"):
            assert_correct(got, "matmul(a, b, out=f32)", a=a, b=b)

    def test_an_absolute_bound_shows_nothing_of_tiny_results(self):
        x = self.torch.rand(64) * 1e-7
        assert_correct(x.sin(), "sin(x)", contract="fastmath", x=x)
        with self.assertRaisesRegex(AssertionError, "inconclusive"):
            assert_correct(x * 0, "sin(x)", contract="fastmath", x=x)

    @needs("pytest")
    def test_the_manuals_examples_pass(self):
        examples = re.findall(r"```python test\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        names = {}
        exec("".join(examples), names)
        tests = [value for name, value in names.items() if name.startswith("test_")]
        self.assertTrue(tests)
        for test in tests:
            test()


if __name__ == "__main__":
    main()
