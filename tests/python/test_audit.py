"""audit: each op of a running program."""

import contextlib
import io
import json
import runpy
import warnings

from nanhound import NumericalError, audit
from packages import InFolder, main, needs

with contextlib.suppress(ImportError):
    import torch
    import torch.nn.functional as F
    from small_models import copy_in, transformer
    from torch import nn


@contextlib.contextmanager
def replaced(op, kernel):
    with torch.library._scoped_library("aten", "IMPL") as library:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            library.impl(op, kernel, "CPU")
        yield


def gelu_by_tanh(x, approximate="none"):
    return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def train(model, tokens, make_optimizer, is_autocast=False):
    optimizer = make_optimizer(model.parameters())
    for _ in range(2):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=is_autocast):
            loss = F.cross_entropy(F.dropout(model(tokens), 0.1).flatten(0, 1), tokens.flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()


class Case(InFolder):
    def setUp(self):
        super().setUp()
        self.model, self.tokens = transformer(1)
        self.printed = io.StringIO()
        redirection = contextlib.redirect_stderr(self.printed)
        redirection.__enter__()
        self.addCleanup(redirection.__exit__, None, None, None)


@needs("torch", "numpy")
class Healthy(Case):
    def test_training_draws_no_alarm_and_keeps_every_bit(self):
        for name, dtype, is_autocast, optimizer in (
            ("f32", torch.float32, False, torch.optim.AdamW),
            ("bf16", torch.bfloat16, False, torch.optim.AdamW),
            ("autocast", torch.float32, True, lambda it: torch.optim.SGD(it, 0.1, momentum=0.9)),
            ("foreach", torch.float32, False, lambda it: torch.optim.Adam(it, foreach=True)),
            ("fused", torch.float32, False, lambda it: torch.optim.AdamW(it, fused=True)),
        ):
            with self.subTest(name):
                models = [copy_in(self.model, dtype) for _ in range(2)]
                for model, block in zip(models, (contextlib.nullcontext(), audit(models[1]))):
                    torch.manual_seed(1)
                    with block as found:
                        train(model, self.tokens, optimizer, is_autocast)
                self.assertEqual((found.share, found.draws), (1, 2), found)
                self.assertGreater(found.judged, 150)
                torch.testing.assert_close(*(it.state_dict() for it in models), rtol=0, atol=0)

    def test_a_convolutional_net(self):
        layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(2)
        for dtype in torch.float32, torch.bfloat16:
            model, x = nn.Sequential(*layers).to(dtype), torch.randn(4, 3, 12, 12, dtype=dtype)
            with audit(model) as found:
                model(x).square().mean().backward()
            self.assertEqual(found.share, 1, found)

    def test_rows_that_are_wholly_masked_and_gradients_that_overflow(self):
        x = torch.randn(1, 2, 8, 8, requires_grad=True)
        mask = torch.ones(8, 8, dtype=torch.bool).tril(-2)
        with audit() as found:
            for dropout in 0, 0.1:
                y = F.layer_norm(F.scaled_dot_product_attention(x, x, x, mask, dropout), [8])
                y.backward(torch.full_like(y, torch.inf).tril())
        self.assertEqual(list(found), [])

    def test_what_is_not_judged_is_said(self):
        with audit() as found:
            torch.special.airy_ai(torch.ones(3) * 2)
        self.assertEqual(found.unjudged, {("special_airy_ai", "nanhound lacks this op"): 1})
        self.assertIn("judged 2 of 3 ops (66.6%)", self.printed.getvalue())
        self.assertEqual(json.loads(found.to_json())["unjudged"][0]["op"], "special_airy_ai")
        self.assertIn("special_airy_ai", found.to_html())

    def test_a_block_without_ops_is_no_pass(self):
        with self.assertWarnsRegex(RuntimeWarning, "no op was judged"), audit():
            pass


@needs("torch", "numpy")
class Wrong(Case):
    def test_a_replaced_kernel_is_named_and_reduced(self):
        with replaced("gelu", gelu_by_tanh):
            with self.assertRaises(NumericalError) as caught, audit(self.model):
                self.model(self.tokens)
            error = caught.exception
            with self.assertRaisesRegex(NumericalError, "gelu is wrong for float32.1, 1, 1."):
                runpy.run_path(str(error.case))
        runpy.run_path(str(error.case))
        self.assertEqual(
            (error.root.op, error.root.place.module), ("gelu", "blocks.0.mlp.1 (GELU)")
        )
        self.assertRegex(error.root.place.line, r"small_models.py:\d+")
        self.assertIn("gelu", error.report.read_text())

    def test_the_script_that_repeats_a_call_has_its_settings(self):
        self.addCleanup(setattr, torch.backends.mkldnn, "enabled", True)
        torch.backends.mkldnn.enabled = False
        with replaced("gelu", gelu_by_tanh), self.assertRaises(NumericalError) as caught, audit():
            torch.nn.functional.gelu(torch.randn(64))
        torch.backends.mkldnn.enabled = True
        runpy.run_path(str(caught.exception.case))
        self.assertFalse(torch.backends.mkldnn.enabled)

    def test_the_backward_pass_and_the_optimiser(self):
        for op, kernel, phase, module in (
            (
                "gelu_backward",
                lambda g, x, approximate="": g * (x > 0),
                "backward",
                "blocks.0.mlp.1 (GELU)",
            ),
            (
                "lerp_.Scalar",
                lambda x, end, weight: x.add_(end - x, alpha=weight * 1.001),
                "optimiser",
                "",
            ),
        ):
            with (
                replaced(op, kernel),
                self.assertRaises(NumericalError) as caught,
                audit(self.model),
            ):
                train(self.model, self.tokens, torch.optim.Adam)
            root = caught.exception.root
            self.assertEqual(
                (root.op, root.place.phase, root.place.module), (op.split(".")[0], phase, module)
            )

    def test_logging_goes_on_and_tells_each_error_once(self):
        block = audit(self.model, on_error="log", out="elsewhere")
        with replaced("gelu", gelu_by_tanh), self.assertLogs("nanhound") as logs, block as errors:
            for _ in range(2):
                self.model(self.tokens)
        self.assertEqual((len(errors), len(logs.output)), (1, 1))
        self.assertEqual(errors[0].case.parents[1].name, "elsewhere")
        self.assertIn("2 are wrong", str(errors))

    def test_narrow_factors_pass_only_where_a_setting_allows_them(self):
        x = torch.randn(32, 32)
        with replaced("mm", lambda a, b: (a.bfloat16().float()[..., None] * b).sum(1)):
            with self.assertRaisesRegex(NumericalError, "mm is wrong"), audit():
                x @ x
            self.addCleanup(torch.set_float32_matmul_precision, "highest")
            torch.set_float32_matmul_precision("medium")
            with audit() as found:
                x @ x
        self.assertEqual(found.judged, 1)


if __name__ == "__main__":
    main()
