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

# Calls of the composite ops, each of which a backend must run and get right.
OPERANDS = """
x = randn([3, 4]); p = rand([3, 4]); v = randn([4]); labels = tensor([3, 0, 1])
at = tensor([[2, 0, 2, 1], [1, 0, 0, 2]]); rows = tensor([2, 0, 2]); once = tensor([2, 0])
line = randn([2, 4, 7]); image = randn([2, 4, 5, 7]); volume = randn([1, 4, 3, 4, 5])
"""
SHARED_CALLS = """
std(x, 1, correction=0); argmin(x, 0); cumprod(x, 0); logcumsumexp(x, 1); vector_norm(x, 3, 1)
einsum("ik,jk,k->ji", x, p, v); flip(x, [1]); roll(x, 5); roll(x, [1, -1], [0, 1])
repeat(x, [2, 1, 2]); tile(x, [2]); repeat_interleave(x, 2, 1); reflection_pad1d(line, [2, 1])
reflection_pad2d(image, [1, 2, 0, 3]); reflection_pad3d(volume, [1, 2, 0, 1, 2, 0])
index_select(x, 1, labels); embedding(at, x); index(x, rows, labels); argsort(x, 0)
values, places = sort(x)
scatter(x, 0, at, p); scatter_add(x, 0, at, p); scatter_reduce(x, 1, at, p, "amax")
index_add(x, 0, rows, p); index_put(x, v, once); index_put(x, v[:3], rows, labels, accumulate=True)
"""
NUMPY_CALLS = """
std(x); logaddexp(x, v); nan_to_num(x / 0); conv1d(line[:, :1], v[None, None])
replication_pad1d(line, [2, 1]); replication_pad2d(image, [1, 2, 0, 3])
replication_pad3d(volume, [1, 2, 0, 1, 2, 0]); circular_pad(image, [1, 2, 0, 3])
take_along_dim(x, at, 0); masked_scatter(x, p > 0.5, p); index(x, labels, dim=1)
argsort(x > 0, stable=True); scatter_reduce(x, 0, at, p, "prod"); index_add(x, 1, labels, p[:, 1:])
lacking = argsort(x, descending=True)
"""
TENSORFLOW_CALLS = """
var(x, 0, correction=0); gelu(x, "tanh"); logsigmoid(x); elu(x); selu(x); leaky_relu(x, 0.3)
relu6(x * 6); softsign(x); xlogy(x, p); linear(x, p, v[:3]); one_hot(at, 3)
batch_norm(image, v, p[0], p[1], p[2]); batch_norm(line, None, None, v, training=True)
binary_cross_entropy_with_logits(x, p, pos_weight=p[0]); binary_cross_entropy_with_logits(x, p)
cross_entropy(x, labels); cross_entropy(x, p, reduction="none"); argsort(x, descending=True)
best, where = topk(x, 2)
embedding_dense_backward(x, rows, 5, -1, False)
conv1d(line, randn([6, 2, 2]), randn([6]), padding="same", groups=2)
conv2d(image, randn([3, 4, 2, 3]), None, [2, 1], [0, 2]); conv3d(volume, randn([2, 4, 2, 1, 3]))
conv2d(image[0], randn([3, 4, 2, 3]), dilation=[3, 2]); conv_transpose1d(line, randn([4, 2, 3]))
conv_transpose2d(image, randn([4, 4, 2, 3]), v, [3, 2], [1, 2], [2, 0])
conv_transpose3d(volume, randn([4, 1, 2, 2, 1]), None, 2)
convolution(line, randn([4, 2, 3]), None, [2], [1], [1], True, [1], 1)
max_pool1d(line, 2); max_pool2d(image, 3, 2, 1); max_pool3d(volume, [1, 2, 3])
avg_pool1d(line, 3, 1); avg_pool2d(image, 3, 2, 1, count_include_pad=False); avg_pool3d(volume, 2)
interpolate(image, [8, 3], mode="nearest-exact"); interpolate(image, [8, 3], mode="bilinear")
upsample_nearest2d(image, [7, 9]); upsample_bilinear2d(image, [7, 9], True)
lacking = interpolate(image, [8, 3], mode="bicubic")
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

    def test_the_composites_that_it_has(self):
        self.assertEqual(self.findings(OPERANDS + SHARED_CALLS + NUMPY_CALLS), {})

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

    def test_forms_that_it_refuses_are_no_errors(self):
        text = """
x = ones([1, 2, 2], f16); w = ones([2], f16); b = ones([2], f32)
by_layer = layer_norm(x, weight=w, bias=b)
by_group = group_norm(x, 1, w, b)
inner, mean, rstd = native_layer_norm(x, [2], w, b, 0.001)
loss = cross_entropy(ones([1, 2]), tensor([0], i32))
"""
        self.assertIn("parameters in one dtype", self.said(0, "run", "-e", text, "-b", "torch"))

    def test_the_inner_ops_of_its_norms_are_judged(self):
        operands = "x = randn([2, 4, 3]); w = randn([4]); s = rand([2, 2])"
        for call in (
            "native_group_norm(x, w, w, 2, 4, 3, 2, 0.001)",
            "native_group_norm_backward(x, x, s, s, w, 2, 4, 3, 2, [True, True, True])",
            "native_layer_norm_backward(s, s, [2], s[:, :1], s[:, 1:], w[:2], w[2:], [True] * 3)",
        ):
            text = f"{operands}; a, b, c = {call}"
            self.assertIn("3 steps judged", self.said(0, "run", "-e", text, "-b", "torch"))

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

    def test_the_composites_that_it_has(self):
        found = self.findings(OPERANDS + SHARED_CALLS + TENSORFLOW_CALLS)
        self.assertEqual([it for it in found.values() if not it.endswith("-leeway")], [])

    def test_operands_are_rounded_once_for_it(self):
        self.assertEqual(set(self.findings(NEAR_TIES).values()), {"promotion"})

    def test_a_campaign_finds_only_known_faults(self):
        self.check_campaign(1000)


if __name__ == "__main__":
    main()
