"""The backends numpy, torch and tensorflow, on the real packages."""

import json

from command import CASES, CommandTest, findings_of
from packages import main, needs

KNOWN = ["--known", CASES / "frameworks.known"]

# Each second operand would be a tie for the first one's dtype, were it rounded to f32 first.
NEAR_TIES = """
least = minimum(tensor([1], f16), 0.33386229523340033)
bounded = clamp(tensor([1], f16), min=0, max=0.33386229523340033)
whole = maximum(tensor([1, 1], bf16), tensor([16842753, -1], i32))
"""


class Framework(CommandTest):
    backend = ""

    def findings(self, text):
        """The ID of each named step's finding, without the backend's name."""
        record = self.record(0, "run", "-e", text, "-b", self.backend, *KNOWN)
        self.assertEqual(record["cases"][0]["runs"][-1]["skipped"], text.count("lacking"))
        return {it["name"]: it["id"].partition("-")[2] for it in findings_of(record)}

    def check_campaign(self, runs):
        options = ["--runs", runs, "--seed", 1, "--max-dim", 20, "--fail-on", "suspect", *KNOWN]
        self.said(0, "fuzz", "-b", self.backend, "--out", "out", *options)
        campaign = json.loads((self.folder / "out" / "campaign.json").read_text())
        self.assertGreater(campaign["judged"], runs / 2)


@needs("numpy")
class NumPy(Framework):
    backend = "numpy"

    def test_its_own_promotion_is_a_divergence(self):
        text = """
same = ones([2], f16) * 2
wider = ones([2], i32) + ones([2], f32)
unsigned = sum(ones([2], u8))
compared = full([2], 16777217, i64) == full([2], 16777216, f32)
lacking = ones([2], bf16) * 2
"""
        self.assertEqual(
            self.findings(text), dict.fromkeys(["wider", "unsigned", "compared"], "promotion")
        )

    def test_a_campaign_finds_only_known_faults(self):
        self.check_campaign(3000)


@needs("torch")
class PyTorch(Framework):
    backend = "torch"

    def test_its_faults_and_divergences_are_told_apart(self):
        text = """
s = tensor(1e-8, f32); x = tensor([1000, 2000, 3000], f16)
narrowed = s * x
kept = x * s
floored = tensor([2], bf16) // tensor(-0.08, f32)
divided = tensor([-90], f16) / tensor([-2000000000], i32)
scaled = tensor([0.001], f16) * tensor([100000], i32)
spread = outer(tensor([7e-7], f16), tensor([-800000], i64))
vanishing = tensor(-1, i64) ** 2e-308
odd = tensor([-1], f32) ** 3.000000000001
squared = tensor([3], f32) ** 2
outer = softmax(tensor([[0.9766], [-3.867]], f16), dim=0)
masked = attention(ones([1, 3], f16), ones([1, 3], f16), ones([1, 1], f16), mask=tensor(False))
folded = attention(full([1, 1], -3e38, f32), zeros([1, 1]), zeros([1, 1]), scale=2.0)
backwards = x[::-1] - x
lost = fmod(full([17], 0x1p127, f32), full([17], 0.25, f32))
lacking = solve_triangular(ones([1, 1], f16), ones([1, 1], f16), upper=True)
"""
        found = self.findings(text)
        self.assertEqual(found.pop("masked"), "attention-unspecified")
        self.assertEqual(found.pop("folded"), "attention-intermediate")
        self.assertIn(found.pop("lost", None), ["fmod-wrong-value", None])  # only in vector code
        self.assertEqual(found.pop("outer"), "softmax-leeway")
        wide = ["floored", "divided", "scaled", "spread", "vanishing", "odd"]
        promoted = dict.fromkeys(wide, "promotion")
        self.assertEqual(found, {"narrowed": "mul-narrowed-scalar", **promoted})

    def test_its_own_conversions_are_divergences(self):
        text = f"""{NEAR_TIES}
compared = tensor([0.3337], f16) == 0.33386229523340033
wrapped = clamp(tensor([0], u8), min=-1)
mixed = clamp(0, min=-1, max=tensor(0, u8))
"""
        promoted = ["bounded", "whole", "compared", "wrapped"]
        self.assertEqual(self.findings(text), dict.fromkeys(promoted, "promotion"))

    def test_it_may_narrow_the_parts_of_a_long_sum_and_a_lone_beta(self):
        text = """
x = ones([32769], bf16); x[:4191] = 0; x[-4000:] = 0
split = sum(x)
half = gemm(zeros([1, 0], bf16), zeros([0, 1], bf16), tensor([[1.69]], bf16), beta=7.90848)
byte = gemm(zeros([1, 0], e5m2), zeros([0, 2], e5m2), tensor([[0, 0.4]], e5m2), beta=0.4)
"""
        self.assertLessEqual(set(self.findings(text).values()), {"sum-too-wide", "gemm-leeway"})

    def test_a_result_that_only_its_leeway_allows_is_a_divergence(self):
        text = """
wrong = full([17], 560, bf16) // full([17], 3, bf16)
right = full([17], 560, bf16) // full([17], 5, bf16)
"""
        self.assertEqual(self.findings(text), {"wrong": "floor_divide-leeway"})

    def test_a_campaign_finds_only_known_faults(self):
        self.check_campaign(2000)


@needs("tensorflow")
class TensorFlow(Framework):
    backend = "tensorflow"

    def test_its_flushing_and_its_refusal_to_promote_are_divergences(self):
        text = """
flushed = full([2], 1e-40, f32) * ones([2], f32)
mixed = ones([2], i32) + ones([2], f32)
scalar = -tensor(1, bf16)
lacking = ones([2]) @ ones([2])
"""
        self.assertEqual(
            self.findings(text), {"flushed": "mul-flush-to-zero", "mixed": "promotion"}
        )

    def test_its_functions_are_within_their_bounds_on_ordinary_data(self):
        text = """
x = input([60000], f32, low=-20, high=20, seed=1)
single = tanh(x); error = erf(x)
double = tanh(input([2000], f64, low=4, high=20, seed=1))
"""
        self.assertLessEqual(set(self.findings(text).values()), {"tanh-leeway", "erf-leeway"})

    def test_operands_are_rounded_once_for_it(self):
        self.assertEqual(set(self.findings(NEAR_TIES).values()), {"promotion"})

    def test_a_campaign_finds_only_known_faults(self):
        self.check_campaign(1000)


if __name__ == "__main__":
    main()
