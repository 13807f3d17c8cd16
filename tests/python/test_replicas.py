"""Results that lie inside their envelopes, and that only replicas tell apart."""

import contextlib
import math
import os
import subprocess
import sys
import unittest
from pathlib import Path

from nanhound import assert_correct
from packages import main, needs

with contextlib.suppress(ImportError):
    import torch
    import torch.nn.functional as F

SHARPNESS = Path(__file__).resolve().parents[2] / "bench" / "sharpness"


@needs("torch")
class Seeded(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def assert_fails(self, pattern, got, formula, **operands):
        with self.assertRaisesRegex(AssertionError, f"(?s){pattern}") as caught:
            assert_correct(got, formula, **operands)
        return str(caught.exception)


def mlp(dtype, hidden=4096):
    x, up, down = torch.randn(4, 512), torch.randn(512, hidden) / 23, torch.randn(hidden, 64) / 64
    return {"x": x.to(dtype), "up": up.to(dtype), "down": down.to(dtype)}


def attention(scale, queries=128, keys=128):
    q, k, v = scale * torch.randn(queries, 64), scale * torch.randn(keys, 64), torch.randn(keys, 64)
    return {"q": q.half(), "k": k.half(), "v": v.half()}


class Verdicts(Seeded):
    def test_an_mlp_needs_all_its_units_and_its_own_activation(self):
        it, formula = mlp(torch.half), "gelu(x @ up) @ down"
        hidden, down = it["x"].float() @ it["up"].float(), it["down"].float()
        assert_correct((F.gelu(hidden) @ down).half(), formula, **it)
        assert_correct(F.gelu(it["x"] @ it["up"]) @ it["down"], formula, **it)
        for wrong in F.gelu(hidden)[:, :-8] @ down[:-8], hidden * (1.702 * hidden).sigmoid() @ down:
            self.assert_fails("suspect", wrong.half(), formula, **it)

    def test_a_decoder_needs_its_last_key(self):
        it = attention(1, queries=4, keys=2048)
        q, k, v = (x.float() for x in it.values())
        assert_correct(((q @ k.T / 8).softmax(-1) @ v).half(), "attention(q, k, v)", **it)
        short = (q @ k[:-1].T / 8).softmax(-1) @ v[:-1]
        self.assert_fails("suspect|violation", short.half(), "attention(q, k, v)", **it)

    def test_attention_may_fold_its_scale_into_the_queries(self):
        it = attention(4)
        scores = (it["q"].float() * math.log2(math.e) / 8).half().float() @ it["k"].float().T
        p = (scores - scores.amax(-1, True)).exp2()
        got = p.half().float() @ it["v"].float() / p.sum(-1, True)
        assert_correct(got.half(), "attention(q, k, v)", **it)

    def test_attention_may_store_the_result_of_each_part_of_its_keys(self):
        q, k, v = (
            it.bfloat16()
            for it in (torch.randn(32, 64), torch.randn(2048, 64), torch.randn(2048, 64) + 1)
        )
        scores = (q.float() @ k.float().T / 8).view(32, 4, 512)
        parts = torch.einsum("qsk,skd->qsd", scores.softmax(-1), v.float().view(4, 512, 64))
        got = (scores.logsumexp(-1).softmax(-1)[..., None] * parts.bfloat16()).sum(1)
        assert_correct(got.bfloat16(), "attention(q, k, v)", q=q, k=k, v=v)

    def test_a_sum_of_millions_needs_all_its_blocks(self):
        x = torch.rand(1 << 22)
        assert_correct(x.sum(), "sum(x)", x=x)
        self.assert_fails("suspect", x[: -(1 << 14)].sum(), "sum(x)", x=x)

    def test_each_result_of_a_norm_may_be_rounded_inside_a_formula(self):
        x = (torch.randn(64, 32) + 3).bfloat16()
        _, mean, _ = torch.native_layer_norm(x, [32], None, None, 1e-5)
        assert_correct(x - mean, "x - native_layer_norm(x, [32], None, None, 1e-5)[1]", x=x)

    def test_long_rows_are_held_to_their_scale(self):
        x = torch.rand(1, 393216)
        assert_correct(x.softmax(-1), "softmax(x, -1)", x=x)
        self.assert_fails("suspect", x.softmax(-1) * 1.01, "softmax(x, -1)", x=x)
        x = torch.randn(8, 4096)
        unbiased = (x - x.mean(-1, True)) * (x.var(-1, keepdim=True) + 1e-5).rsqrt()
        self.assert_fails("suspect", unbiased, "layer_norm(x)", x=x)

    def test_an_algorithm_is_suspect_only_on_data_that_it_is_unstable_on(self):
        def by_moments(x):
            groups = x.view(2, 4, -1)
            mean = groups.mean(-1, True)
            variance = (groups * groups).mean(-1, True) - mean * mean
            return ((groups - mean) * (variance + 1e-5).rsqrt()).view_as(x)

        x = torch.randn(2, 16, 64, 64)
        assert_correct(by_moments(x), "group_norm(x, 4)", x=x)
        x += 1000
        assert_correct(F.group_norm(x, 4), "group_norm(x, 4)", x=x)
        self.assert_fails("suspect", by_moments(x), "group_norm(x, 4)", x=x)

    def test_a_long_fp8_product_is_neither_inconclusive_nor_excused(self):
        a, b = (torch.randn(shape).to(torch.float8_e4m3fn) for shape in ((16, 4096), (4096, 16)))
        for formula in "matmul(a, b, out=f32)", "matmul(a, b, out=f32) + 0":
            assert_correct(a.float() @ b.float(), formula, a=a, b=b)
            for wrong in torch.zeros(16, 16), a[:, 128:].float() @ b[128:].float():
                self.assert_fails("suspect", wrong, formula, a=a, b=b)

    def test_half_losses_that_round_at_each_step_are_judged(self):
        x, target = torch.randn(128, 4096).log_softmax(-1), torch.randn(128, 4096).softmax(-1)
        x, target = x.bfloat16(), target.bfloat16()
        got, formula = F.kl_div(x, target, reduction="sum"), "kl_div(x, t, reduction='sum')"
        assert_correct(got, formula, x=x, t=target)
        self.assert_fails("suspect|violation", got * 1.1, formula, x=x, t=target)

    def test_a_group_norm_may_keep_its_statistics_in_its_dtype(self):
        x = (torch.randn(2, 1, 64) + 3).bfloat16()
        mean = x.float().mean(-1, True).bfloat16().float()
        scale = (x.float().var(-1, False, True) + 1e-5).rsqrt().bfloat16().float()
        assert_correct(((x.float() - mean) * scale).bfloat16(), "group_norm(x, 1)", x=x)

    def test_under_ftz_a_subnormal_may_compare_as_zero(self):
        x = torch.tensor([9e-39, 0, 1])
        flushed = {"contract": "ftz", "x": x}
        assert_correct(torch.tensor([0, 1, 2]), "argsort(x, stable=True)", **flushed)
        for wrong in [0, 2, 1], [0, 0, 2]:
            self.assert_fails(
                "violation", torch.tensor(wrong), "argsort(x, stable=True)", **flushed
            )
        self.assert_fails("violation", torch.tensor([0, 1, 2]), "argsort(x, stable=True)", x=x)
        places = torch.tensor([[2], [-1]])
        self.assert_fails("inconclusive.*under ftz", places, "nonzero_static(x, size=2)", **flushed)
        z = torch.zeros(3, dtype=torch.complex64)
        assert_correct(torch.tensor([True, True, False]), "z == x", z=z, **flushed)
        self.assert_fails("violation", torch.tensor([True] * 3), "z == x", z=z, **flushed)

    def test_other_algebra_passes_while_its_error_is_of_the_same_size(self):
        x, w = torch.randn(64, 256).bfloat16(), (torch.randn(256) / 8).bfloat16()
        assert_correct(x + x * w, "x * (1 + w)", x=x, w=w)

    def test_either_side_of_a_near_tie_is_right(self):
        x, w = torch.randn(512, 256).bfloat16(), (torch.randn(256, 256) / 16).bfloat16()
        formula = "h = x @ w; where(h > 0.5, h, 0) @ w"
        for hidden in x @ w, x.float() @ w.float():
            got = torch.where(hidden > 0.5, hidden, 0).float() @ w.float()
            assert_correct(got.bfloat16(), formula, x=x, w=w)


class ErrorsThatAgree(Seeded):
    """Right kernels, on data that makes their roundings anything but independent."""

    def test_squares_of_few_bits_added_from_the_largest(self):
        for steps in 8, 16, 32, 64:
            x = (torch.randn(16, 256) * 10 * steps).round() / steps
            total = torch.zeros(16)
            for column in (x * x).sort(descending=True).values.T:
                total += column
            assert_correct(total / 256, "mean(x * x, -1)", x=x)

    def test_welfords_variance_of_a_ramp(self):
        for slope in 3e-5, 5e-5, 7e-5:
            x = (1.3 + slope * torch.arange(1024)).view(2, 512)
            mean, squares = torch.zeros(2), torch.zeros(2)
            for count, column in enumerate(x.T, 1):
                before = column - mean
                mean += before / count
                squares += before * (column - mean)
            assert_correct(squares / 511, "var(x, -1)", x=x)

    def test_welfords_layer_norm_of_many_rows_of_one_ramp(self):
        x = (
            torch.linspace(-0.65082157, -0.25431046, 73 * 64, dtype=torch.float64)
            .float()
            .view(73, 64)
        )
        mean, squares = torch.zeros(2, 73, 1)
        for count, column in enumerate(x.split(1, -1), 1):
            before = column - mean
            mean += before / count
            squares += before * (column - mean)
        assert_correct((x - mean) * (squares / 64).rsqrt(), "layer_norm(x, eps=0)", x=x)

    def test_a_scale_may_go_to_a_subnormal_factor_first(self):
        a, b = torch.rand(1, 1025) * 2.0**-148, (torch.rand(1025, 1) * 2 - 1) * 3e38
        got = ((a * -0.635).double() @ b.double()).float()
        formula = "gemm(a, b, c, alpha=-0.635, beta=0)"
        assert_correct(got, formula, a=a, b=b, c=torch.zeros(1, 1))

    def test_a_nan_in_a_scaled_product_leaves_its_other_rows_sharp(self):
        it = {"a": torch.rand(16, 4096) / 1000, "b": torch.rand(4096, 16) / 1000}
        it["a"][0, 0] = math.nan
        it["c"], formula = torch.zeros(16, 16), "gemm(a, b, c, alpha=0.5, beta=0)"
        got = it["a"] @ it["b"] / 2
        assert_correct(got, formula, **it)
        self.assert_fails("suspect", got * 1.00001, formula, **it)

    def test_an_element_that_magnifies_the_roundings_of_f64_hides_no_other(self):
        it = {"x": torch.randn(8, 1), "w": torch.rand(8, 4096)}
        it["x"][0] = float.fromhex("0x1.eb9ee4p+62")
        formula = "cat([torch.native_layer_norm(x, [1], None, None, 1e-5)[2], w.sum(-1, True)])"
        got = torch.cat([torch.full([8, 1], 1e-5**-0.5 * (1 + 2**-23)), it["w"].sum(-1, True)])
        assert_correct(got, formula, **it)
        got[13] *= 1.00005
        self.assert_fails(r"suspect.*got\[13, 0\]", got, formula, **it)

    def test_a_rounding_of_the_queries_may_choose_another_key(self):
        """Each of the two largest scores moves by nearly the most that it can."""
        q = torch.cat([torch.tensor([[736, 740, -2]]), torch.randn(15, 3) / 20]).bfloat16()
        for width in 3, 64:
            k, v = torch.zeros(120, 3).bfloat16(), torch.randn(120, width).bfloat16()
            k[:2] = torch.tensor([[27.75, 1.578, 24.375], [0.422, 28.625, 1.1875]])
            scores = (q.float() / 3**0.5).bfloat16().float() @ k.float().T
            got = (scores.softmax(-1) @ v.float()).bfloat16()
            self.assertTrue(torch.equal(got[0], v[1]))
            assert_correct(got, "attention(q, k, v)", q=q, k=k, v=v)

    def test_equal_weights_that_are_narrowed_under_different_maxima(self):
        q, k, v = torch.zeros(1, 8), torch.zeros(64, 8), torch.zeros(64, 64)
        q[0, 0], k[0, 0], k[40, 0] = 1, 0.8, 2.3
        v[1], v[41] = torch.randn(64).expand(2, 64) * torch.tensor([[1], [-1]])
        v[40] = 1e-3
        it = {"q": q.half(), "k": k.half(), "v": v.half()}
        scores, v = it["q"].float() @ it["k"].float().T, it["v"].float()
        tops = scores[:, :32].max(), scores.max()
        early, late = (
            (part - top).exp().half().float() for part, top in zip(scores.chunk(2, 1), tops)
        )
        got = early @ v[:32] * (tops[0] - tops[1]).exp() + late @ v[32:]
        got = (got / (scores - tops[1]).exp().sum()).half()
        assert_correct(got, "attention(q, k, v, scale=1)", **it)
        assert_correct(got, "softmax(q @ k.T, -1) @ v", **it)

    def test_terms_that_lie_within_a_few_places_added_by_size(self):
        for spread in 1e-4, 2e-4, 4e-4:
            x = 0.95 + spread * torch.randn(32, 1500)
            total = torch.zeros(32)
            for column in x.sort().values.T:
                total += column
            assert_correct(total, "sum(x, -1)", x=x)

    def test_values_that_round_onto_a_whole_number(self):
        x, y, z = (torch.randn(3, 1, 256) - 4).bfloat16().expand(3, 16, 256)
        assert_correct((x * y + z).floor(), "floor(x * y + z)", x=x, y=y, z=z)


class Explanations(Seeded):
    def setUp(self):
        super().setUp()
        self.operands = mlp(torch.bfloat16) | {"x": torch.randn(32, 512).bfloat16()}
        x, up, down = (it.float() for it in self.operands.values())
        self.right = F.gelu(x @ up) @ down

    def explained(self, pattern, got):
        self.assert_fails(pattern, got.bfloat16(), "gelu(x @ up) @ down", **self.operands)

    def test_a_scale(self):
        self.explained(r"times one rounding to bf16.*times about 1\.0[23]", self.right * 1.03)

    def test_a_row(self):
        self.right[9] += torch.randn(64) / 16
        self.explained("only row 9", self.right)

    def test_a_tail(self):
        self.right[:, 56:] += torch.randn(32, 8) / 16
        self.explained("only (the last 8 columns|columns 56 and up)", self.right)

    def test_a_block_of_which_only_some_elements_leave_their_envelopes(self):
        x, up, down = (
            torch.randn(256, 256),
            torch.randn(256, 1024) / 16,
            torch.randn(1024, 256) / 32,
        )
        self.operands = {"x": x.bfloat16(), "up": up.bfloat16(), "down": down.bfloat16()}
        for block, words in (
            ((slice(96, 128), ...), "rows 96 to 127"),
            ((..., slice(253, None)), "columns 253 and up"),
        ):
            got = F.gelu(self.operands["x"] @ self.operands["up"]) @ self.operands["down"]
            got[block] *= 1.1
            self.explained(f"only {words}", got)

    def test_a_lean(self):
        got = self.right * (1 - torch.rand(32, 64) ** 8 / 16)
        self.explained("a lean toward zero", got)

    def test_an_inconclusive_result_says_what_would_help(self):
        x = torch.rand(64) * 1e-7
        self.assert_fails(
            "inconclusive.*fastmath promises", x * 0, "sin(x)", contract="fastmath", x=x
        )
        a, b = torch.rand(2, 1 << 14).half(), torch.rand(1 << 14, 2).half()
        got = (a.float() @ b.float() * 0.9).half()
        self.assert_fails("inconclusive.*a shorter sum", got, "a @ b", contract="reduced", a=a, b=b)
        x = (1 + torch.rand(8, 512) / 256).bfloat16()
        formula = "(x * 1.01 > mean(x * 1.01)).float().sum(1)"
        self.assert_fails("inconclusive.*a comparison", torch.zeros(8) + 7, formula, x=x)


class Resolution(Seeded):
    def calls(self, dtype):
        x, w = torch.randn(16, 768).to(dtype), (torch.randn(768, 96) / 28).to(dtype)
        labels = torch.randint(768, (16,))
        wide = x.double()
        yield wide.exp(), "exp(x)", {"x": x}
        yield wide.abs().sum(), "sum(abs(x))", {"x": x}
        yield wide @ w.double(), "x @ w", {"x": x, "w": w}
        yield wide.softmax(-1), "softmax(x, -1)", {"x": x}
        yield F.layer_norm(wide, [768]), "layer_norm(x)", {"x": x}
        losses = F.cross_entropy(wide, labels, reduction="none")
        yield losses, "cross_entropy(x, t, reduction='none')", {"x": x, "t": labels}
        same = torch.full((1 << 15,), 0.7).to(dtype)
        yield same.double().mean(), "mean(x)", {"x": same}
        yield F.silu(wide @ w.double()) @ w.double().T, "silu(x @ w) @ w.T", {"x": x, "w": w}

    def test_twice_the_resolution_fails(self):
        for dtype, coarsest in (torch.bfloat16, 2**-5), (torch.half, 0.01), (torch.float, 0.005):
            for exact, formula, operands in self.calls(dtype):
                with self.subTest(formula, dtype=dtype):
                    got = exact.to(dtype)
                    resolution = assert_correct(got, formula, **operands).resolution
                    self.assertLess(resolution, coarsest)
                    for factor in 1 + 2 * resolution, 1 - 2 * resolution:
                        wrong = (got.double() * factor).to(dtype)
                        self.assert_fails("suspect|violation", wrong, formula, **operands)

    def test_it_is_said_in_words_and_zeros_and_integers_have_none(self):
        x = torch.randn(8, 8).bfloat16()
        said = str(assert_correct(x * x, "x * x", x=x))
        self.assertRegex(said, r"^right; an error of 0\.\d+% would have shown$")
        self.assertIsNone(assert_correct(x - x, "x - x", x=x).resolution)
        self.assertEqual(str(assert_correct(x.argmax(1), "argmax(x, 1)", x=x)), "right")


NEAR_THE_LIMIT = """
import nanhound, torch
torch.manual_seed(0)
x, up, down = (torch.randn(shape).half() for shape in ((64, 512), (512, 1024), (1024, 256)))
up, down = up / 23, down / 32
right = (x.double() @ up.double()).relu() @ down.double()
for step in range(12):
    try:
        got = (right * (1 + step * 1e-4)).half()
        print(nanhound.assert_correct(got, "relu(x @ up) @ down", x=x, up=up, down=down))
    except AssertionError as error:
        print(error)
"""


@needs("torch")
class Programs(unittest.TestCase):
    def output_of(self, *arguments, **variables):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_verdicts_are_the_same_for_any_vectors_and_threads(self):
        plain = self.output_of(
            "-c", NEAR_THE_LIMIT, NANHOUND_VECTORS="portable", NANHOUND_THREADS="1"
        )
        self.assertRegex(plain, "(?s)^right.*suspect")
        self.assertEqual(self.output_of("-c", NEAR_THE_LIMIT, NANHOUND_THREADS="3"), plain)

    def test_the_benchmark_of_kernels_meets_its_goal(self):
        self.assertIn("| nanhound, with a formula |", self.output_of(SHARPNESS / "kernels.py"))

    @needs("ml_dtypes")
    def test_right_implementations_pass_with_an_honest_resolution(self):
        script = SHARPNESS / "false_alarms.py"
        self.assertRegex(self.output_of(script, "--checks", "3000"), r"all +3,000 ")
        self.assertRegex(self.output_of(script, "--checks", "600", "--scaled"), r"all +600 ")


if __name__ == "__main__":
    main()
