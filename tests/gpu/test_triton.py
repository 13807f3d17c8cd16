"""Real Triton kernels: right ones pass the default contract, and wrong ones fail it."""

from pathlib import Path

from device import DeviceTest, main, require

require("triton")
import torch  # noqa: E402
import triton.language as tl  # noqa: E402
import triton_kernels as kernels  # noqa: E402
from nanhound import assert_correct  # noqa: E402

HALVES = (torch.float16, torch.bfloat16)
FLOATS = (torch.float32, *HALVES)


class Results(DeviceTest):
    def fails(self, words, got, formula, **operands):
        with self.assertRaisesRegex(AssertionError, words) as caught:
            assert_correct(got, formula, **operands)
        print(caught.exception, flush=True)

    def test_elementwise_ops(self):
        for dtype in FLOATS:
            x, y = 5 * self.randn(1 << 16, dtype=dtype), self.randn(1 << 16, dtype=dtype)
            p = x.abs() + 0.001
            for formula in kernels.MAPS:
                with self.subTest(formula, dtype=dtype):
                    assert_correct(kernels.elementwise(formula, x, y, p), formula, x=x, y=y, p=p)

    def test_ieee_tells_the_two_divisions_apart(self):
        x, y = self.randn(4096), self.randn(4096)
        assert_correct(kernels.elementwise("div_rn", x, y, y), "x / y", contract="ieee", x=x, y=y)
        quotient = kernels.elementwise("x / y", x, y, y)
        self.fails("violation", quotient, "x / y", contract="ieee", x=x, y=y)

    def test_the_contracts_ulps_hold_for_every_f32(self):
        """Of normal operands with normal results, which are too many for nanhound itself."""
        bounds = {
            "sqrt(p)": (torch.sqrt, lambda x: 1),
            "1 / y": (torch.reciprocal, lambda x: 2),
            "exp(x)": (torch.exp, lambda x: 2 + (1.173 * x.abs()).floor()),
            "sigmoid(x)": (torch.sigmoid, lambda x: 11 + (2.346 * x.abs()).floor()),
        }
        tiny, chunk = torch.finfo(torch.float32).tiny, 1 << 26
        for formula, (function, bound) in bounds.items():
            most, share = 0, 0.0
            for start in range(-(1 << 31), 1 << 31, chunk):
                x = torch.arange(start, start + chunk, device="cuda").int().view(torch.float32)
                right, got = function(x.double()).float(), kernels.elementwise(formula, x, x, x)
                counts = (x.abs() >= tiny) & (right.abs() >= tiny) & right.isfinite()
                ulps = (got.view(torch.int32).long() - right.view(torch.int32)).abs()
                most = max(most, ulps.where(counts, 0).max().item())
                share = max(share, (ulps / bound(x)).where(counts, 0).max().item())
            print(f"{formula}: at most {most} ULPs, and {share:.3f} of the bound", flush=True)
            with self.subTest(formula):
                self.assertLessEqual(share, 1)

    def test_rows(self):
        for dtype in FLOATS:
            x = 3 * self.randn(32, 777, dtype=dtype)
            for formula in kernels.ROWS:
                with self.subTest(formula, dtype=dtype):
                    assert_correct(kernels.rowwise(formula, x), formula, x=x)

    def test_rows_that_count_their_padding(self):
        x = self.randn(32, 1000, dtype=torch.float16)
        for formula in kernels.ROWS:
            with self.subTest(formula):
                self.fails("violation|suspect", kernels.rowwise(formula, x, True), formula, x=x)

    def factors(self, dtype, terms=512):
        return self.randn(128, terms, dtype=dtype), self.randn(terms, 64, dtype=dtype)

    def test_products(self):
        for dtype in FLOATS:
            with self.subTest(dtype):
                a, b = self.factors(dtype)
                assert_correct(kernels.matmul(a, b, precision="ieee"), "a @ b", a=a, b=b)
        a, b = ((20 * it).to(torch.int8) for it in self.factors(torch.float32))
        got = kernels.matmul(a, b, torch.int32, sums=tl.int32)
        assert_correct(got, "matmul(a, b, out=i32)", a=a, b=b)

    def test_the_default_product_of_f32_is_named(self):
        for terms in (64, 512, 4096):
            with self.subTest(terms):
                a, b = self.factors(torch.float32, terms)
                got = kernels.matmul(a, b)
                self.fails(r"TF32.*tl\.dot.*inputs=tf32", got, "a @ b", a=a, b=b)
                assert_correct(got, "a @ b", contract="inputs=tf32", a=a, b=b)

    def test_wrong_products(self):
        a, b = self.factors(torch.float16)
        lost, narrow = kernels.matmul(a, b, lost_terms=32), kernels.matmul(a, b, sums=tl.float16)
        self.fails("the last 32 terms left out", lost, "a @ b", a=a, b=b)
        self.fails("violation", narrow, "a @ b", a=a, b=b)

    def test_attention(self):
        formula = "attention(q, k, v)"
        for dtype in HALVES:
            with self.subTest(dtype):
                q, k, v = (self.randn(n, 64, dtype=dtype) for n in (64, 512, 512))
                assert_correct(kernels.attention(q, k, v), formula, q=q, k=k, v=v)
                self.fails("violation", kernels.attention(q, k, v, False), formula, q=q, k=k, v=v)


class Campaigns(DeviceTest):
    def campaign(self, status, name, *limits):
        backend = f"python:{Path(__file__).with_name('triton_declared.py')},only={name}"
        options = ("--out", f"triton-{name}", "--seed", 1, "--fail-on", "suspect", *limits)
        record = self.record(status, "fuzz", "-b", backend, *options)
        self.assertGreater(record["judged"], 0)
        return [it["id"] for it in record["findings"] if it["fails"]]

    def test_right_kernels(self):
        for name in ("swiglu", "row_softmax"):
            with self.subTest(name):
                self.campaign(0, name, "--time", "8s")

    def test_a_write_past_the_end(self):
        found = self.campaign(1, "overrunning_swiglu", "--runs", 3, "--time", "10s")
        self.assertIn("python-fused-overrunning_swiglu-out-of-bounds", found)

    def test_a_padding_of_zeros(self):
        found = self.campaign(1, "padded_softmax", "--runs", 10, "--time", "10s")
        self.assertIn("python-softmax-padded_softmax-wrong-value", found)


if __name__ == "__main__":
    main()
