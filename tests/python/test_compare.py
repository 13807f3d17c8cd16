"""compare: which module differs by more than rounding."""

import contextlib
import copy
import json

from nanhound import compare
from packages import InFolder, main, needs, run_examples

with contextlib.suppress(ImportError):
    import torch
    import torch.nn.functional as F
    from small_models import FAULTS, copy_in, fused_attention, plant, transformer
    from torch import nn


def module_of(function, **children):
    module = type("Own", (nn.Module,), {"forward": function})()
    for name, child in children.items():
        setattr(module, name, child)
    return module


class Case(InFolder):
    def setUp(self):
        super().setUp()
        self.model, self.tokens = transformer()

    def assert_found(self, comparison, wrong=(), unjudged=()):
        found = comparison.wrong, comparison.unjudged
        self.assertEqual(found, (list(wrong), list(unjudged)), comparison)


@needs("torch")
class OnlyRounding(Case):
    def test_each_dtype_on_either_side(self):
        for ours, theirs in (
            ("float32", "float32"),
            ("bfloat16", "float32"),
            ("float16", "float32"),
            ("float32", "float64"),
        ):
            with self.subTest(ours=ours, theirs=theirs):
                models = (copy_in(self.model, getattr(torch, it)) for it in (ours, theirs))
                self.assert_found(compare(*models, (self.tokens,)))

    def test_a_reference_that_is_narrower(self):
        reference = copy_in(self.model, torch.bfloat16)
        self.assert_found(compare(copy_in(reference, torch.float32), reference, (self.tokens,)))

    def test_autocast_is_the_candidates_alone(self):
        with torch.autocast("cpu", torch.bfloat16):
            comparison = compare(self.model, self.model, (self.tokens,))
        self.assert_found(comparison)
        self.assertGreater(comparison.difference, 0.01)

    def test_a_wrapper_that_has_autocast_inside(self):
        forward = torch.autocast("cpu", torch.bfloat16)(lambda self, x: self.model(x))
        comparison = compare(module_of(forward, model=self.model), self.model, (self.tokens,))
        self.assert_found(comparison)
        self.assertIn("blocks.1.mlp.0", [it.name for it in comparison.modules])

    def test_fused_attention(self):
        for dtype in torch.float32, torch.bfloat16:
            candidate = copy_in(self.model, dtype)
            candidate.blocks[0].attention.mix = fused_attention
            self.assert_found(compare(candidate, self.model, (self.tokens,)))

    def test_writes_in_place_and_a_folded_batch_norm(self):
        def forward(self, x):
            y = self.norm(self.conv(x))
            self.relu(y)
            y = y * 2
            y += x
            return y

        layers = {"conv": nn.Conv2d(4, 4, 3, padding=1), "norm": nn.BatchNorm2d(4)}
        model, x = module_of(forward, **layers, relu=nn.ReLU(True)), torch.randn(2, 4, 8, 8)
        self.assert_found(compare(copy_in(model, torch.bfloat16), model, (x,)))
        model(x)
        folded = copy.deepcopy(model.eval())
        folded.conv, folded.norm = (
            nn.utils.fuse_conv_bn_eval(folded.conv, folded.norm),
            nn.Identity(),
        )
        with torch.inference_mode():
            self.assert_found(compare(folded, model, (x,)))
            folded.conv.weight[0] *= 1.01
            self.assert_found(compare(folded, model, (x,)), [""])

    def test_a_choice_near_a_tie_is_the_candidates(self):
        router = module_of(lambda self, x: self.scores(x).argmax(-1), scores=nn.Linear(8, 64))
        model = module_of(
            lambda self, x: self.table(self.router(x)), router=router, table=nn.Embedding(64, 8)
        )
        with torch.no_grad():
            comparison = compare(copy_in(model, torch.bfloat16), model, (torch.randn(2000, 8),))
        self.assert_found(comparison)
        self.assertGreater(comparison.difference, 1)

    def test_the_module_that_adds_most_is_ranked_first_and_tried(self):
        offset = module_of(lambda _, x: x + 100 - 100)
        model = nn.Sequential(nn.Linear(32, 32), offset, nn.Linear(32, 32))
        with torch.no_grad():
            comparison = compare(copy_in(model, torch.bfloat16), model, (torch.randn(64, 32),))
        self.assertEqual((comparison.wrong, comparison.ranking[0].name), ([], "1"))
        self.assertGreater(comparison.ranking[0].share, 0.9)
        self.assertEqual(comparison.remedy.modules, ["1"])
        self.assertLess(comparison.remedy.difference, comparison.difference / 10)
        self.assertIn("tried: with 1 in float32 it moves by", str(comparison))

    def test_a_model_that_was_made_in_inference_mode(self):
        with torch.inference_mode():
            model, tokens = transformer(1)
            self.assert_found(compare(copy_in(model, torch.bfloat16), model, (tokens,)))

    def test_nothing_of_the_users_changes(self):
        model, x = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), torch.randn(8, 4)
        candidate = copy_in(model, torch.bfloat16)
        before = (
            copy.deepcopy([it.state_dict() for it in (model, candidate)]),
            torch.get_rng_state(),
        )
        parameters = list(model.parameters())
        compare(candidate, model, (x.requires_grad_(),))
        after = [it.state_dict() for it in (model, candidate)], torch.get_rng_state()
        torch.testing.assert_close(after, before, rtol=0, atol=0)
        self.assertTrue(all(a is b for a, b in zip(parameters, model.parameters())))
        self.assertTrue(all(it.grad is None for it in (x, *parameters, *candidate.parameters())))
        self.assertFalse(any(it._forward_hooks for it in (*model.modules(), *candidate.modules())))


@needs("torch")
class Wrong(Case):
    def test_each_fault_is_put_in_its_module(self):
        for fault in FAULTS:
            for dtype in torch.float32, torch.bfloat16:
                with self.subTest(fault=fault, dtype=dtype):
                    candidate = copy_in(self.model, dtype)
                    name = plant(candidate, fault)
                    self.assert_found(compare(candidate, self.model, (self.tokens,)), [name])

    def test_two_come_in_the_order_run(self):
        candidate = copy.deepcopy(self.model)
        names = [plant(candidate, it) for it in ("an eps", "a mask")]
        self.assert_found(compare(candidate, self.model, (self.tokens,)), names)

    def test_a_module_in_a_wrapper(self):
        for factor, wrong in (1, []), (1.02, ["blocks.0.mlp.0"]):
            candidate = copy.deepcopy(self.model)
            mlp = candidate.blocks[0].mlp
            mlp[0] = module_of(lambda self, x, k=factor: self.inner(x) * k, inner=mlp[0])
            self.assert_found(compare(candidate, self.model, (self.tokens,)), wrong)

    def test_other_weights(self):
        candidate = copy.deepcopy(self.model)
        candidate.blocks[1].norm1.weight.data[3] = 1.1
        comparison = compare(candidate, self.model, (self.tokens,))
        self.assert_found(comparison, ["blocks.1.norm1"])
        self.assertIn("blocks.1.norm1.weight has other values", str(comparison))

    def test_a_gradient_that_is_missing(self):
        for cut in (
            lambda it, x: F.linear(x.detach(), it.weight, it.bias),
            lambda it, x: F.linear(x, it.weight, it.bias.detach()),
        ):
            candidate = copy.deepcopy(self.model)
            layer = candidate.blocks[0].mlp[2]
            layer.forward = cut.__get__(layer)
            self.assert_found(compare(candidate, self.model, (self.tokens,)), ["blocks.0.mlp.2"])

    def test_running_statistics(self):
        model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
        candidate = copy.deepcopy(model)
        candidate[1].momentum = 0.2
        self.assert_found(compare(candidate, model, (torch.randn(8, 4),)), ["1"])

    def test_an_overflow_that_is_clamped_later(self):
        model = nn.Sequential(nn.Linear(4, 4), nn.Hardtanh(-6e4, 6e4), nn.Softmax(-1))
        model[0].weight.data.fill_(100)
        with torch.no_grad():
            comparison = compare(copy_in(model, torch.half), model, (torch.full([2, 4], 200.0),))
        self.assert_found(comparison, ["0"])
        self.assertIn("that overflows float16", str(comparison))

    def test_an_overflow_that_leaves_zeros(self):
        norm = module_of(lambda _, x: x * x.square().mean(-1, keepdim=True).rsqrt())
        model = nn.Sequential(nn.Linear(16, 16), norm)
        with torch.no_grad():
            comparison = compare(copy_in(model, torch.half), model, (torch.randn(4, 16) * 1e3,))
        self.assert_found(comparison, ["1"])

    def test_a_result_of_another_shape(self):
        comparison = compare(nn.Flatten(0), nn.Identity(), (torch.ones(2, 3),))
        self.assert_found(comparison, [""])
        self.assertIn("its result is float32[6], and not float32[2, 3]", str(comparison))


@needs("torch")
class Compiled(Case):
    def setUp(self):
        super().setUp()
        torch.compiler.reset()

    def test_a_right_compiler(self):
        for dtype in torch.float32, torch.bfloat16:
            candidate = torch.compile(copy_in(self.model, dtype), backend="aot_eager")
            self.assert_found(compare(candidate, self.model, (self.tokens,)))

    def test_a_fault_of_the_model(self):
        candidate = copy.deepcopy(self.model)
        name = plant(candidate, "an eps")
        compiled = torch.compile(candidate, backend="eager")
        self.assert_found(compare(compiled, self.model, (self.tokens,)), [name])

    def test_a_fault_of_the_compiler_is_narrowed_down(self):
        def backend(graph, _):
            for node in graph.graph.nodes:
                if node.target is F.gelu:
                    node.kwargs = {"approximate": "tanh"}
            graph.recompile()
            return graph

        comparison = compare(torch.compile(self.model, backend=backend), self.model, (self.tokens,))
        self.assert_found(comparison, ["blocks.0.mlp.1", "blocks.1.mlp.1"])
        self.assertIn("only when it is compiled", str(comparison))

    def test_one_that_needs_two_modules_is_put_in_their_parent(self):
        def backend(graph, _):
            for node in graph.graph.nodes:
                if node.target is F.gelu and node.args[0].target is F.linear:
                    node.kwargs = {"approximate": "tanh"}
            graph.recompile()
            return graph

        comparison = compare(torch.compile(self.model, backend=backend), self.model, (self.tokens,))
        self.assert_found(comparison, ["blocks.0.mlp", "blocks.1.mlp"])


@needs("torch")
class NoVerdict(Case):
    def test_an_op_that_is_lacking_and_random_numbers(self):
        odd = module_of(lambda _, x: torch.special.airy_ai(x))
        model = nn.Sequential(nn.Linear(4, 4), odd, nn.Dropout(), nn.Linear(4, 4))
        with torch.no_grad():
            comparison = compare(model, model, (torch.randn(8, 4),))
        self.assert_found(comparison, unjudged=["1", "2"])
        self.assertRegex(str(comparison), r"(?s)airy_ai.*use eval\(\)")
        self.assertNotIn("only rounding", str(comparison))

    def test_bad_arguments(self):
        with self.assertRaisesRegex(TypeError, "the candidate is a torch.nn.Module"):
            compare(torch.relu, self.model, (self.tokens,))
        with self.assertRaisesRegex(TypeError, "the reference has TorchScript"):
            compare(nn.ReLU(), torch.jit.trace(nn.ReLU(), torch.ones(1)), (torch.ones(1),))
        with self.assertRaisesRegex(TypeError, "args is a tuple"):
            compare(self.model, self.model, self.tokens)
        with self.assertRaisesRegex(ValueError, "sloppy"):
            compare(self.model, self.model, (self.tokens,), contract="sloppy")
        with self.assertRaisesRegex(ValueError, "nothing can be judged"):
            compare(*[module_of(lambda _: None)] * 2)


@needs("torch")
class Reports(Case):
    @needs("numpy")
    def test_the_manuals_examples_pass(self):
        self.assertEqual(run_examples("whole-models.md"), [None] * 4)

    def test_json_and_the_page(self):
        model = nn.Sequential()
        model.add_module("<script>", nn.Linear(4, 4))
        candidate = copy.deepcopy(model)
        candidate[0].bias.data += 1
        comparison = compare(candidate, model, (torch.randn(8, 4),))
        record = json.loads(comparison.to_json())
        self.assertEqual((record["wrong"], record["unjudged"]), (["<script>"], []))
        self.assertGreater(record["modules"][0]["own_error"], 0.1)
        self.assertIn(comparison._repr_html_(), comparison.to_html())
        self.assertIn("&lt;script&gt;", comparison.to_html())
        self.assertNotIn("<script", comparison.to_html())


if __name__ == "__main__":
    main()
