"""scaled_mm, on kernels that are right and wrong on purpose, and against PyTorch's own."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any, NamedTuple

from campaigns import CampaignTest, fuzz
from nanhound import assert_correct
from packages import main, needs

for of_the_sanitizer in "LD_PRELOAD", "ASAN_OPTIONS":  # they have done their work in this process
    os.environ.pop(of_the_sanitizer, None)

with contextlib.suppress(ImportError):
    import torch

Array = Any
WHOLE = 1 << 30
E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)


class Recipe(NamedTuple):
    """How many rows of a, terms, and columns of b share a scale."""

    rows: int
    terms: int
    columns: int
    scales: str = "float32"
    is_fp4: bool = False


RECIPES = {
    "tensor": Recipe(WHOLE, WHOLE, WHOLE),
    "row": Recipe(1, WHOLE, 1),
    "1x128 by 128x128": Recipe(1, 128, 128),
    "1x128 by 1x128": Recipe(1, 128, 1),
    "128x128 by 1x128": Recipe(128, 128, 1),
    "MXFP8": Recipe(1, 32, 1, "float8_e8m0fnu"),
    "MXFP4": Recipe(1, 32, 1, "float8_e8m0fnu", is_fp4=True),
    "NVFP4": Recipe(1, 16, 1, "float8_e4m3fn", is_fp4=True),
}


class Factor(NamedTuple):
    """Each of its lines holds the terms of one row or column."""

    stored: Array
    values: Array
    scales: Array
    lines: int  # to a scale

    def scales_by_line(self) -> Array:
        return self.scales.float()[torch.arange(len(self.values)) // self.lines]


def quantised(x: Array, lines: int, recipe: Recipe) -> Factor:
    block = min(lines, len(x)), min(recipe.terms, x.shape[1])
    largest = torch.nn.functional.max_pool2d(x.abs()[None], block, ceil_mode=True)[0]
    scales = largest / (6 if recipe.is_fp4 else 448)
    if recipe.scales == "float8_e8m0fnu":
        scales = scales.log2().ceil().exp2()
    scales = scales.to(getattr(torch, recipe.scales))
    x = x / scales.float()[torch.arange(len(x)) // lines][:, torch.arange(x.shape[1]) // block[1]]
    if not recipe.is_fp4:
        stored = x.nan_to_num().clamp(-448, 448).to(torch.float8_e4m3fn)
        return Factor(stored, stored.float(), scales, lines)
    table = torch.tensor(E2M1)
    codes = torch.bucketize(x.abs(), (table[1:] + table[:-1]) / 2)
    bits = (codes + 8 * (x < 0)).to(torch.uint8)
    stored = (bits[:, ::2] | bits[:, 1::2] << 4).view(torch.float4_e2m1fn_x2)
    return Factor(stored, table[codes].copysign(x), scales, lines)


def factors(recipe: Recipe, m: int, k: int, n: int, kind: str = "normal") -> tuple[Factor, Factor]:
    torch.manual_seed(k)
    a, b = torch.randn(m, k), torch.randn(n, k)
    if kind == "positive":
        a, b = a.abs(), b.abs()
    if kind == "uneven":  # in a few normal blocks, all the scales may be the same
        a[:, 128:256] *= 3
    if kind == "outliers":
        a[:, torch.randperm(k)[:4]] *= 300
    if kind == "zero blocks":
        a[:, 128:256] = 0
    return quantised(a, recipe.rows, recipe), quantised(b, recipe.columns, recipe)


def on_fp8_core(a: Array, b: Array) -> Array:
    """As an H100: 32 products and the sum so far are cut to 13 bits below the largest one's first.
    A product is not normalised."""

    def exponents(x: Array, least: int) -> Array:
        return torch.where(x == 0, -500, (x.frexp().exponent - 1).clamp(min=least))

    total = torch.zeros(len(a), len(b), dtype=torch.float64)
    for x, y in zip(a.double().split(32, 1), b.double().split(32, 1)):
        top = (exponents(x, -6)[:, None] + exponents(y, -6)).amax(-1)
        unit = (torch.maximum(top, exponents(total, -126)).double() - 13).exp2()
        total = ((x[:, None] * y / unit[..., None]).trunc().sum(-1) + (total / unit).trunc()) * unit
        unit = (exponents(total, -126).double() - 13).exp2()
        total = (total / unit).trunc() * unit
    return total.float()


def product(a: Factor, b: Factor, recipe: Recipe, run: int = 128, core: bool = False) -> Array:
    """As kernels do it: a run of terms at a time, whose sum is then scaled."""
    total = torch.zeros(len(a.values), len(b.values))
    run, left, right = min(run, recipe.terms), a.scales_by_line(), b.scales_by_line()
    for first in range(0, a.values.shape[1], run):
        x, y = a.values[:, first : first + run], b.values[:, first : first + run]
        block = first // recipe.terms
        total += (on_fp8_core(x, y) if core else x @ y.T) * left[:, block, None] * right[:, block]
    return total


def check(y: Array, a: Factor, b: Factor, options: str = "", **more: Any) -> None:
    """With the operands that PyTorch would take, unless `options` says that they are plain."""
    from torch.testing._internal.common_quantized import to_blocked

    sa, sb = a.scales, b.scales.T
    if sa.dtype != torch.float32 and "swizzled" not in options:
        sa, sb = to_blocked(sa), to_blocked(sb.T)
    formula = f"torch._scaled_mm(a, b, sa, sb, out_dtype={y.dtype}{options})"
    assert_correct(y, formula, a=a.stored, b=b.stored.T, sa=sa, sb=sb, **more)


def with_stale_scale(factor: Factor) -> Factor:
    """In the last line, the scale that most differs from the one before it is taken for that."""
    scales = factor.scales.float().clone()
    line = scales[-1] if scales.shape[1] > 1 else scales[:, 0]
    if len(line) == 1:
        return factor._replace(scales=scales * 1.05)
    place = line.log().diff().abs().argmax()
    line[place + 1] = line[place].item()
    return factor._replace(scales=scales)


# Every block after the second has the second one's scale.
STALE_KERNEL = """
import nanhound
import torch

@nanhound.kernel(
    "scaled_mm(a.flatten(1), b.flatten(1).T, sa, sb.T, out_dtype=bf16, swizzled=False)",
    "a[m, q, 32], b[n, q, 32], sa[m, q]: e8m0, sb[n, q]: e8m0",
    dtypes="e4m3",
    sizes="0.001 <= sa <= 1000, 0.001 <= sb <= 1000",
)
def mxfp8(a, b, sa, sb):
    sa = sa.float()[:, torch.arange(a.shape[1]).clamp(max=1)]
    a, b = a.float() * sa[..., None], b.float() * sb.float()[..., None]
    return (a.flatten(1) @ b.flatten(1).T).bfloat16()
"""

NAN_SCALE = """
a, b = ones([40, 1000], e4m3), ones([1000, 30], e4m3)
sa, sb = ones([40, 32], e8m0), ones([32, 30], e8m0)
sb[-1, -1] = nan
y = scaled_mm(a, b, sa, sb, out_dtype=bf16, swizzled=False)
"""


@needs("torch")
class Verdicts(CampaignTest):
    def test_each_recipe_passes_and_a_stale_scale_fails(self) -> None:
        for name, recipe in RECIPES.items():
            for m, k, n, kind in (5, 400, 3, "uneven"), (130, 4096, 200, "normal"):
                a, b = factors(recipe, m, k, n, kind)
                right, wrong = product(a, b, recipe), product(with_stale_scale(a), b, recipe)
                for dtype in torch.float32, torch.bfloat16:
                    with self.subTest(name, k=k, dtype=dtype):
                        check(right.to(dtype), a, b)
                        with self.assertRaisesRegex(AssertionError, "violation|suspect"):
                            check(wrong.to(dtype), a, b)

    def test_without_tensor_cores_a_slightly_wrong_scale_fails_too(self) -> None:
        recipe = RECIPES["128x128 by 1x128"]
        a, b = factors(recipe, 5, 400, 3)
        check(product(a, b, recipe), a, b, contract="pedantic")
        with self.assertRaisesRegex(AssertionError, "violation"):
            check(product(with_stale_scale(a), b, recipe), a, b, contract="pedantic")

    def test_plain_scales_mean_the_same_and_are_no_swizzled_ones(self) -> None:
        for name in "MXFP8", "MXFP4", "NVFP4":
            with self.subTest(name):
                a, b = factors(RECIPES[name], 128, 128, 128)
                y = product(a, b, RECIPES[name])
                check(y, a, b, ", swizzled=False")
                with self.assertRaisesRegex(AssertionError, "violation"):
                    check(y, a, b, ", swizzled=True")

    def test_an_fp8_tensor_core_passes_unless_the_contract_has_none(self) -> None:
        for name in "tensor", "row", "1x128 by 128x128", "MXFP8":
            for kind in "normal", "positive", "outliers", "zero blocks":
                for k, run in (32, 128), (128, 128), (4096, 128), (4096, WHOLE):
                    with self.subTest(name, kind=kind, k=k, run=run):
                        a, b = factors(RECIPES[name], 24, k, 24, kind)
                        y = product(a, b, RECIPES[name], run, core=True)
                        check(y, a, b, f", use_fast_accum={run == WHOLE}")
        a, b = factors(RECIPES["row"], 24, 128, 24)
        with self.assertRaises(AssertionError):
            check(product(a, b, RECIPES["row"], core=True), a, b, contract="pedantic")

    def test_a_long_run_on_a_core_needs_use_fast_accum(self) -> None:
        a, b = factors(RECIPES["row"], 24, 4096, 24, "positive")
        with self.assertRaisesRegex(AssertionError, "violation|suspect"):
            check(product(a, b, RECIPES["row"], WHOLE, core=True), a, b)

    def test_pytorchs_own_kernel_passes(self) -> None:
        for name in "tensor", "row":
            a, b = factors(RECIPES[name], 48, 256, 32)
            bias = torch.randn(32).bfloat16()
            for dtype in torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn:
                with self.subTest(name, dtype=dtype):
                    operands = a.stored, b.stored.T, a.scales, b.scales.T.contiguous()
                    y = torch._scaled_mm(*operands, bias, out_dtype=dtype)
                    check(y, a, b, ", bias=bias", bias=bias)
                    self.assertRaises(AssertionError, check, y, a, b)

    def test_nvfp4s_second_scale_is_a_step_of_the_formula(self) -> None:
        a, b = factors(RECIPES["NVFP4"], 16, 256, 16)
        y = (product(a, b, RECIPES["NVFP4"]) * 0.37).bfloat16()
        formula = "cast(scaled_mm(a, b, sa, sb, out_dtype=f32, swizzled=False) * g, bf16)"
        operands = dict(a=a.stored, b=b.stored.T, sa=a.scales, sb=b.scales.T)
        assert_correct(y, formula, g=0.37, **operands)
        self.assertRaises(AssertionError, assert_correct, y, formula, g=0.38, **operands)

    def test_shapes_are_refused_as_pytorchs_meta_kernel_refuses_them(self) -> None:
        m, k, n = 130, 320, 144
        a, b = (torch.zeros(*it, dtype=torch.float8_e4m3fn) for it in ((m, k), (k, n)))
        y = torch.zeros(m, n)
        lefts = (), (1,), (m,), (m, 1), (m, 3), (2, 3), (m, 2), (3, m), (3072,), (256, 12), (m, 10)
        rights = (), (n,), (1, n), (n, 1), (3, n), (3, 2), (2, 3), (3072,), (10, n)
        taken = 0
        for dtype in torch.float32, torch.float8_e8m0fnu, torch.float16:
            for sa in (torch.ones(it).to(dtype) for it in lefts):
                for sb in (torch.ones(it).to(dtype) for it in rights):
                    formula = "scaled_mm(a, b, sa, sb, out_dtype=f32)"
                    try:
                        torch._scaled_mm(
                            a.to("meta"),
                            b.T.contiguous().T.to("meta"),
                            sa.to("meta"),
                            sb.to("meta"),
                        )
                    except RuntimeError:
                        with self.assertRaisesRegex(ValueError, r"(?s)scaled_mm .*needs.*\^"):
                            assert_correct(y, formula, a=a, b=b, sa=sa, sb=sb)
                    else:
                        assert_correct(y, formula, a=a, b=b, sa=sa, sb=sb)
                        taken += 1
        self.assertEqual(taken, 8)

    def test_a_chain_leads_to_the_scale(self) -> None:
        said = self.said(0, "run", "-e", NAN_SCALE, "-b", "cpu")
        self.assertRegex(said, r"(?s)NaN first appears .* in sb.*reaches the output y\[0, 29\]")

    def test_a_wrong_row_scale_is_explained_as_one(self) -> None:
        a, b = factors(RECIPES["row"], 8, 256, 256)
        with self.assertRaisesRegex(AssertionError, r"only row 3\n.*the right values times"):
            check(product(with_stale_scale(a), b, RECIPES["row"]), a, b)

    def test_a_campaign_finds_a_stale_scale_and_reduces_its_blocks(self) -> None:
        (self.folder / "kernels.py").write_text(STALE_KERNEL)
        self.record(1, *fuzz("python:kernels.py", 60))
        [case] = self.folder.glob("out/findings/*wrong-value/repro.case")
        rows, blocks = re.search(r"\[(\d+), (\d+), 32\]", case.read_text()).groups()
        self.assertLessEqual(int(rows), 2)
        self.assertIn(int(blocks), (3, 4))

    def test_campaigns_on_cpu_and_on_pytorch_are_clean(self) -> None:
        for backend in "cpu", "torch":
            with self.subTest(backend):
                options = "--ops", "scaled_mm", "--max-dim", 600, "--fail-on", "suspect"
                self.assertGreater(self.record(0, *fuzz(backend, 300, *options))["judged"], 60)
                (self.folder / "out").rename(self.folder / backend)


if __name__ == "__main__":
    main()
