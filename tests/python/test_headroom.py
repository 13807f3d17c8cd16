"""headroom: how near each module comes to the ends of a narrower dtype."""

import contextlib
import json
import unittest

from nanhound import headroom
from packages import main, needs

with contextlib.suppress(ImportError):
    import torch
    from small_models import transformer
    from torch import nn


def function(forward):
    return type("Own", (nn.Module,), {"forward": lambda _, x: forward(x)})()


def scaling(factor):
    layer = nn.Linear(4, 4, bias=False)
    layer.weight.data = torch.eye(4) * factor
    return layer


@needs("torch", "numpy")
class Headroom(unittest.TestCase):
    def test_margins_are_exact_and_the_least_is_first(self):
        model = nn.Sequential(scaling(3), scaling(1001), scaling(1e-3))
        rows = headroom(model, (torch.full([2, 4], 100.0),))
        self.assertEqual([it.name for it in rows], ["1", "2", "0", ""])
        self.assertEqual((rows[0].margin, rows[2].margin), (65504 / 300300, 65504 / 300))
        self.assertIn("in f16, 1 module would overflow", str(rows))
        self.assertEqual(json.loads(rows.to_json())["modules"][0]["largest"], 300300)
        self.assertIn("overflows", rows.to_html())
        self.assertEqual(headroom(model, (torch.ones(4),), dtype="e4m3")[0].margin, 448 / 3003)

    def test_an_inner_value_counts_unless_the_model_keeps_it_in_f32(self):
        narrow = function(lambda x: x * x.square().mean().rsqrt())
        wide = function(lambda x: (x * x.float().square().mean().rsqrt()).to(x.dtype))
        for dtype in torch.float32, torch.bfloat16, torch.float16:
            x = torch.full([4], 256.0, dtype=dtype)
            margins = [
                headroom(nn.Sequential(scaling(2), it).to(dtype), (x,))[0].margin
                for it in (narrow, wide)
            ]
            self.assertEqual(margins, [65504 / 512**2, 65504 / 512], dtype)

    def test_a_mask_is_no_overflow(self):
        model, tokens = transformer(1)
        self.assertGreater(headroom(model, (tokens,))[0].margin, 100)

    def test_values_and_gradients_that_vanish(self):
        model = nn.Sequential(scaling(1), function(lambda x: x.sum() * 1e-9))
        rows = {it.name: it for it in headroom(model, (torch.tensor([1e-8, 1e-7, 1, 0]),))}
        # Its 4 weights and 3 results are not zero.
        self.assertEqual((rows["0"].vanishing, rows["0"].vanishing_gradients), (1 / 7, 1))
        self.assertIsNone(model[0].weight.grad)

    def test_a_gradient_that_overflows(self):
        model = nn.Sequential(scaling(1e-6), function(lambda x: x.log().sum()))
        first = headroom(model, (torch.ones(4),))[0]
        self.assertLess(first.margin, 0.1)
        self.assertIn("for the gradient", first.where)

    def test_the_model_stays_as_it_is(self):
        model = nn.BatchNorm1d(4)
        headroom(model, (torch.randn(8, 4),))
        self.assertEqual((model.running_mean.abs().sum(), model.weight.dtype), (0, torch.float32))

    def test_a_dtype_that_is_not_narrow(self):
        with self.assertRaisesRegex(ValueError, "one of f16, bf16, e4m3, e5m2, not 'i8'"):
            headroom(nn.ReLU(), (torch.ones(1),), dtype="i8")


if __name__ == "__main__":
    main()
