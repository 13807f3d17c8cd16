"""Each op against PyTorch on its own OpInfo samples: dtype, shape, value and refusal.

A few samples of each are drawn. With NANHOUND_OPINFO=all, every sample is judged in every dtype.
"""

import os
import random
import re
import unittest
import warnings

from packages import main, needs

IS_WHOLE = os.environ.get("NANHOUND_OPINFO") == "all"

IN_TORCH = """
    __getitem__ _native_batch_norm_legit abs acos acosh add addcdiv addcmul addmm addmv all amax
    amin any arange argmax argmin argsort argwhere argwhere asin asinh atan atan2 atanh baddbmm
    bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor bmm cat
    cdist ceil chunk clamp clamp_max clamp_min clone constant_pad_nd contiguous copysign cos cosh
    cumprod cumsum diagonal digamma div dot einsum eq erf erfc erfinv exp exp2 expand expand_as
    expm1 fill flatten flip floor floor_divide fmax fmin fmod frac full full_like gather ge
    grid_sampler_2d gt hypot i0 index_add index_put index_select isfinite isinf isnan le lerp lgamma
    linalg.vector_norm log log10 log1p log2 log_softmax logaddexp logcumsumexp logical_and
    logical_not logical_or logical_xor logit logsumexp lt masked_fill masked_scatter matmul max
    maximum mean min minimum mm movedim mT mul mv nan_to_num narrow native_batch_norm
    native_group_norm native_layer_norm ne neg nonzero nonzero nonzero_static outer permute pow prod
    reciprocal remainder repeat repeat_interleave reshape resize_ roll round/decimals_0 rsqrt
    scalar_tensor scatter scatter_add scatter_reduce select select_scatter sigmoid sign sin sinh
    slice_scatter softmax sort special.i1 special.polygamma special.zeta split split_with_sizes sqrt
    square squeeze stack std sub sum T t take_along_dim tan tanh tile topk transpose tril triu trunc
    unbind unflatten unfold unsqueeze var view where xlogy
"""
IN_FUNCTIONAL = """
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d avg_pool1d avg_pool2d avg_pool3d
    batch_norm binary_cross_entropy binary_cross_entropy_with_logits celu conv1d conv2d conv3d
    conv_transpose1d conv_transpose2d conv_transpose3d cosine_similarity cross_entropy elu embedding
    embedding_bag gelu glu grid_sample group_norm hardshrink hardsigmoid hardswish hardtanh
    huber_loss instance_norm interpolate kl_div l1_loss layer_norm leaky_relu linear logsigmoid
    max_pool1d max_pool2d max_pool3d mish mse_loss nll_loss normalize one_hot pad pairwise_distance
    pdist pixel_shuffle prelu relu relu6 rms_norm scaled_dot_product_attention selu silu
    smooth_l1_loss softmin softplus softshrink softsign tanhshrink threshold triplet_margin_loss
    unfold
"""
NAMES = IN_TORCH.split() + [f"nn.functional.{it}" for it in IN_FUNCTIONAL.split()]
DTYPES = "float32 bfloat16 float16 float64 int64 int8 uint8 bool".split()

# Each is a pattern for the op, one for its first operand's dtype, and one for what nanhound says.
ANY, HALVES = "", "float16"

# No one result is right.
RANDOM = [("attention", ANY, "dropout_p= only at its default")]

# docs/findings.md has a call for each of these.
FAULTS = [
    ("arange", ANY, "dtype=torch.b?float16.*violation"),
    ("polygamma", ANY, "violation"),
    ("softmin|softsign|tanhshrink", "uint8|int8", "violation"),
    ("pairwise_distance|triplet_margin_loss", "uint8", "violation"),
    ("addmv", HALVES, "violation.*(sums kept in|rounded to)"),
    ("softmax|softmin|grid_sample|conv_transpose3d|convolution", HALVES, "suspect"),
    ("cdist", ANY, "'use_mm_for_euclid_dist'.*(suspect|violation)"),
]

# The inputs do not determine these results.
UNDETERMINED = [
    ("native_layer_norm_backward", ANY, r"x1, \[1\],.*inconclusive"),
    ("grid_sample", HALVES, "inconclusive"),
    ("binary_cross_entropy_with_logits|nll_loss", "bfloat16", "inconclusive"),
]


def is_listed(call, said):
    dtype = next((str(it.dtype) for it in call.operands.values()), "")
    texts = call.name, dtype, f"{call.formula} {said}"
    return any(
        all(re.search(pattern, text, re.DOTALL) for pattern, text in zip(row, texts))
        for row in RANDOM + FAULTS + UNDETERMINED
    )


@needs("torch", "numpy", "expecttest")
class OpInfo(unittest.TestCase):
    def setUp(self):
        global opinfo, torch
        import opinfo
        import torch

        warnings.simplefilter("ignore")
        self.random = random.Random(0)
        self.ops = opinfo.ops_named(NAMES)

    def choose(self, samples):
        return samples if IS_WHOLE else self.random.sample(samples, min(len(samples), 6))

    def calls(self, of_samples):
        for op in self.ops:
            dtypes = [getattr(torch, it) for it in DTYPES]
            dtypes = [it for it in dtypes if it in op.supported_dtypes("cpu")]
            if dtypes and not IS_WHOLE:
                dtypes = [dtypes[0], self.random.choice(dtypes)]
            for dtype in dtypes:
                yield from of_samples(op, dtype, self.choose)

    def check(self, calls, least):
        """Returns the names of the ops that agreed at least once."""
        agreed, others = [], []
        for call in calls:
            said = opinfo.disagreement(call)
            if said is None:
                agreed.append(call.name)
            elif not is_listed(call, said):
                shapes = [f"{it.dtype}{list(it.shape)}" for it in call.operands.values()]
                others.append(f"{call.formula} of {shapes}: {said}")
        print(f"{len(agreed)} calls agree")
        self.assertFalse(others, "\n\n".join(others[:20]))
        self.assertGreater(len(agreed), least)
        return set(agreed)

    def test_calls_as_people_type_them(self):
        agreed = self.check(self.calls(opinfo.typed_calls), least=2000)
        self.assertEqual({it.name for it in self.ops} - agreed, set())

    def test_calls_of_core_aten_forward_and_backward(self):
        agreed = self.check(self.calls(opinfo.core_calls), least=5000)
        self.assertEqual({it for it in opinfo.core_names() if "backward" in it} - agreed, set())

    def test_refusals(self):
        self.check((it for op in self.ops for it in opinfo.refused_calls(op)), least=200)

    def test_every_op_of_core_aten_has_its_name(self):
        unknown = set()
        for name in opinfo.core_names():
            call = opinfo.Call(name, f"torch.ops.aten.{name}(x, x, x, x)", {"x": torch.ones(1)}, 0)
            if "unknown function" in (opinfo.disagreement(call) or ""):
                unknown.add(name)
        self.assertEqual(unknown, set())

    def test_a_wrong_result_disagrees(self):
        (op,) = opinfo.ops_named(["nn.functional.conv2d"])
        for call in opinfo.typed_calls(op, torch.float32, self.choose):
            self.assertIn("violation", opinfo.disagreement(call._replace(got=call.got * 1.001)))


if __name__ == "__main__":
    main()
