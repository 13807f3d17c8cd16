"""@nanhound.kernel with a reference of PyTorch in place of its formula."""

import contextlib
import json
import math
import random
import unittest
from math import sqrt
from pathlib import Path

import nanhound
from campaigns import CampaignTest, fuzz
from command import findings_of
from packages import main, needs

with contextlib.suppress(ImportError):
    import torch
    import torch.nn.functional as F
    from nanhound._recording.pytorch.declared import NotGeneral, Signature, formula_of

    torch.set_num_threads(1)

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "references.py"
ROWS = "x[m, n]"
HEADS = "q[b, h, s, d], k[b, h, t, d], v[b, h, t, d]"

# Its last column is left out of the sum once a row is longer than 8.
WRONG = """
@nanhound.kernel(reference, "x[m, n], w[n], eps", dtypes="f32, bf16", sizes="1e-8 <= eps <= 1")
def short(x, w, eps):
    wide = x.float()
    squares = (wide * wide)[:, :8].sum(-1, keepdim=True)
    return (wide * torch.rsqrt(squares / x.size(-1) + eps) * w).to(x.dtype)
"""
BRANCHING = """import nanhound
def neg(x):
    return -x if x.size(0) < 5000 else x
@nanhound.kernel(neg, "x[n]", sizes="%s")
def negative(x):
    return -x
"""


def rms(x, w, eps):
    wide = x.float()
    return w * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype)


def layer_norm(x, w, b):
    centred = x.float() - x.float().sum(-1, keepdim=True) / x.shape[-1]
    spread = torch.sqrt(x.float().var(-1, unbiased=False, keepdim=True) + 1e-5)
    return (centred / spread * w + b).type_as(x)


def attention(q, k, v):
    assert q.size(-1) == k.size(-1)
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.size(-1))
    future = torch.ones(q.size(2), k.size(2), dtype=torch.bool, device=q.device).triu(1)
    scores = scores.masked_fill(future, torch.finfo(q.dtype).min)
    return F.softmax(scores, dim=-1, dtype=torch.float32).to(q.dtype) @ v


def merged_heads(q, k, v):
    b, h, s, d = q.shape
    weights = (torch.einsum("bhsd,bhtd->bhst", q, k) * d**-0.5).softmax(-1)
    return (weights @ v).transpose(1, 2).contiguous().view(b, s, h * d)


def rope(x, cos, sin):
    assert x.shape[-1] % 2 == 0
    half = x.shape[-1] // 2
    return x * cos + torch.cat((-x[..., half:], x[..., :half]), dim=-1) * sin


def rope_by_chunks(x):
    positions = torch.arange(x.size(0))[:, None]
    angles = positions * 10000 ** (-torch.arange(0, x.size(1), 2).float() / x.size(1))
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def filled(x):
    y = x.new_zeros(x.shape)
    y[:, ::2] = x[:, ::2]
    y += 1
    return y


def with_parameters():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Dropout(), torch.nn.GELU()).eval()


def general_references():
    """Each with why it is here, its operands, its dtypes and its sizes."""
    both, table = "f32, bf16", torch.tensor([0.1, -2.0, math.inf])
    norm, linear = "x[m, n], w[n], b[n]", "x[m, k], w[n, k], b[n]"
    return [
        ("casts up and back", rms, "x[m, n], w[n], eps", both, "eps > 0"),
        ("a size as a number", layer_norm, norm, both, ""),
        (
            "a shape as a setting",
            lambda x, w, b: F.layer_norm(x, x.shape[-1:], w, b),
            norm,
            both,
            "",
        ),
        (
            "a number as a setting",
            lambda x, w, eps: F.rms_norm(x, (x.size(-1),), w, eps),
            "x[m, n], w[n], eps",
            both,
            "eps > 0",
        ),
        ("swiglu", lambda a, b: F.silu(a) * b, "a[m, n], b[m, n]", "f16, f64", "m >= 0"),
        ("a module without parameters", torch.nn.GELU("tanh"), ROWS, both, ""),
        ("a module with parameters", with_parameters(), "x[m, 4]", "f32", ""),
        ("a closure's tensor", lambda x: x * table.to(x.dtype), "x[m, 3]", both, ""),
        ("softmax down columns", lambda x: torch.softmax(x, 0), ROWS, both, ""),
        ("a product", lambda x, w, b: x @ w.T + b, linear, both, ""),
        ("a builtin of PyTorch", F.linear, linear, both, ""),
        ("a causal mask, whose fill varies by dtype", attention, HEADS, "f32, f16", ""),
        ("products of sizes in a view", merged_heads, HEADS, "bf16", ""),
        (
            "fused attention",
            lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
            HEADS,
            both,
            "",
        ),
        ("labels", F.cross_entropy, "x[m, n], t[m]: i64", both, "0 <= t < n"),
        ("half of a size", rope, "x[m, n], cos[m, n], sin[m, n]", both, "n % 2 == 0"),
        ("chunks, and a table of positions", rope_by_chunks, ROWS, "f32", "n % 2 == 0"),
        ("a mean", lambda x: x.mean(0) * sqrt(x.numel()), ROWS, both, ""),
        ("a number on the left", lambda x: (1 - x) * (-2 / (3 + x)) + 2**x, ROWS, both, ""),
        ("a named result", lambda x: x - x.max(-1, keepdim=True).values, ROWS, "f32", ""),
        ("writes to its own tensor", filled, ROWS, both, ""),
        (
            "a loop over a fixed size",
            lambda x: sum(x[i] for i in range(len(x))),
            "x[3, n]",
            both,
            "",
        ),
        ("a settled branch", lambda x: -x if x.size(0) > 1 else x, ROWS, "f32", "m >= 2"),
        ("an operand with a step's name", lambda x: x.exp() + x, "v0[n]", "f32", ""),
    ]


def refused_references():
    """Each with what its refusal says. Their operands are x[m, n] and eps, in f32 and bf16."""
    large, draws = torch.ones(2000), random.Random(0)
    return [
        ("branches on the values", lambda x, eps: x if x.sum() > 0 else -x),
        ("branches on x.size(1) == 4099", lambda x, eps: -x if x.size(1) == 4099 else x),
        ("branches on (x.size(1) % 64) != 0", lambda x, eps: -x if x.size(1) % 64 else x),
        ("branches on x.size(1) < 4096", lambda x, eps: x[:, : min(4096, x.size(1))]),
        ("branches on eps > 100", lambda x, eps: -x if eps > 100 else x),
        ("as a plain number", lambda x, eps: sum(x[i] for i in range(x.size(0)))),
        ("calls len()", lambda x, eps: x / len(x)),
        ("calls stride()", lambda x, eps: x * x.stride(0)),
        ("indexes by a mask", lambda x, eps: x[x > 0]),
        ("other steps in another call", lambda x, eps: x.squeeze()),
        ("and its formula differ", lambda x, eps: x * draws.random()),
        ("other steps in another dtype", lambda x, eps: -x if x.dtype == torch.float32 else x),
        ("draws random numbers", lambda x, eps: F.dropout(x)),
        ("which a formula lacks", lambda x, eps: torch.special.bessel_j0(x.float())),
        ("returns 2 results", lambda x, eps: (x + 1, x - 1)),
        ("writes to its operand x", lambda x, eps: x[0].mul_(2)),
        ("2000 elements", lambda x, eps: x * large.sum()),
        ("raises, in float32 with m = 1, n = 3", lambda x, eps: x.view(-1, 2)),
    ]


@needs("torch")
class Formulas(unittest.TestCase):
    def test_a_formula_holds_at_sizes_that_it_has_not_seen(self):
        generator = torch.Generator().manual_seed(1)
        for why, reference, *texts in general_references():
            with self.subTest(why), torch.no_grad():
                signature = Signature(*texts)
                formula = formula_of(reference, signature, "cpu")
                sizes = {
                    name: it.size(8 - i) for i, (name, it) in enumerate(signature.axes.items())
                }
                given = signature.draw(sizes, signature.dtypes[0], "cpu", generator)
                operands = dict(zip(signature.operands, given))
                nanhound.assert_correct(reference(*given), formula, **operands)

    def test_what_cannot_be_general_is_refused_with_its_line(self):
        signature = Signature("x[m, n], eps", "f32, bf16", "")
        for reason, reference in refused_references():
            with self.subTest(reason):
                with self.assertRaises(NotGeneral) as raised:
                    formula_of(reference, signature, "cpu")
                self.assertIn(reason, str(raised.exception))
                self.assertIn(f".py:{reference.__code__.co_firstlineno};", str(raised.exception))

    def test_the_recorder_catches_a_step_that_the_formula_misses(self):
        def hidden(x):
            y = x + 1
            with torch._C.DisableTorchFunction():
                y.mul_(1.001)
            return y

        with self.assertRaisesRegex(NotGeneral, "and its formula differ"):
            formula_of(hidden, Signature(ROWS, "f32", ""), "cpu")


@needs("torch")
class Campaigns(CampaignTest):
    def test_a_right_kernel_is_clean(self):
        self.said(0, *fuzz(f"python:{EXAMPLE}", 100, "--max-dim", 20, "--jobs", 1))
        self.assertGreater(
            json.loads((self.folder / "out/campaign.json").read_text())["judged"], 50
        )

    def test_a_wrong_kernels_fault_is_reduced_and_replays(self):
        (self.folder / "k.py").write_text(EXAMPLE.read_text() + WRONG)
        backend = "python:k.py,only=short"
        self.said(1, *fuzz(backend, 20, "--max-dim", 20, "--dtypes", "f32", "--jobs", 1))
        repro = min(self.folder.glob("out/findings/*/repro.case"))
        [finding] = findings_of(self.record(1, "run", repro, "-b", backend))
        self.assertEqual(finding["shape"], [1, 9])

    def test_a_refusal_makes_the_backend_unavailable(self):
        (self.folder / "k.py").write_text(BRANCHING % "")
        said = " ".join(self.said(3, "backends", "-b", "python:k.py").split())
        self.assertIn("branches on x.size(0) < 5000 at k.py:3; narrow its sizes=", said)
        self.assertIn("verify(fuzz=)", said)

    def test_a_reference_with_an_ops_name_is_no_kernel(self):
        (self.folder / "k.py").write_text(BRANCHING % "n <= 4999")
        said = self.said(3, "backends", "-b", "python:k.py,only=neg")
        self.assertIn("no function neg", said)


if __name__ == "__main__":
    main()
