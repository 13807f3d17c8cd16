"""verify: gradients, side effects, kept state, and its fuzzer."""

import contextlib
import copy
import subprocess
import sys
from unittest import mock

from nanhound import verify
from packages import InFolder, main, needs, run_examples

with contextlib.suppress(ImportError):
    import torch
    import torch.nn.functional as F
    from torch import nn


def with_backward(forward, backward):
    """`backward` gets the upstream gradient, and then the arguments."""

    class Kernel(torch.autograd.Function):
        @staticmethod
        def forward(context, *args):
            context.args = args
            return forward(*args)

        @staticmethod
        def backward(context, upstream):
            return backward(upstream, *context.args)

    return Kernel.apply


def layer_norm(x, w):
    return F.layer_norm(x, x.shape[-1:], w)


def by_moments(x, w):
    mean = x.mean(-1, True)
    return (x - mean) * ((x * x).mean(-1, True) - mean * mean + 1e-5).rsqrt() * w


@needs("torch")
class Calls(InFolder):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.x, self.w = torch.randn(8, 64, requires_grad=True), torch.randn(64, requires_grad=True)
        self.plain = self.x.detach()

    def fails(self, words, *args, **options):
        with self.assertRaisesRegex(AssertionError, f"(?s){words}") as caught:
            verify(*args, **options)
        return caught.exception


class Gradients(Calls):
    def test_the_wrong_one_is_named(self):
        def kernel(dw):
            return with_backward(torch.mul, lambda dy, x, w: (dy * w, dw(dy * x)))

        def reference(x, weight):
            return x * weight

        verify(kernel(lambda it: it.sum(0)), reference, (self.x, self.w))
        error = self.fails("weight", kernel(lambda it: it[1:].sum(0)), reference, (self.x, self.w))
        self.assertNotIn("gradient of x", str(error))
        self.fails(
            "gradient of weight is missing", kernel(lambda it: None), reference, (self.x, self.w)
        )

    @needs("pytest")
    def test_the_manuals_examples_pass(self):
        self.assertEqual(run_examples("verify.md"), [None, None])

    def test_a_kernel_without_a_backward_pass_is_told_what_to_do(self):
        self.fails(r"torch\.no_grad", lambda x: x.detach().exp(), torch.exp, (self.x,))
        with torch.no_grad():
            verify(lambda x: x.detach().exp(), torch.exp, (self.x,))

    def test_the_upstream_gradient_may_be_overwritten(self):
        verify(with_backward(torch.sin, lambda dy, x: dy.mul_(x.cos())), torch.sin, (self.x,))

    def test_any_subgradient_is_right_and_nothing_else(self):
        x = (2 * self.plain).round().requires_grad_()
        first = F.one_hot(x.argmax(1), 64)
        shared = (x == x.amax(1, True)) / (x == x.amax(1, True)).sum(1, True)
        for name, reference, right, wrong in [
            ("relu", torch.relu, x >= 0, (x > 0) + 2.0 * (x == 0)),
            ("abs", torch.abs, torch.where(x >= 0, 1, -1), x.sign() + 2 * (x == 0)),
            ("clamp", lambda x: x.clamp(-1, 1), x.abs() < 1, x.abs() < 3),
            ("maximum", lambda x: x.maximum(torch.ones(64)), x >= 1, x >= 0),
            ("where", lambda x: torch.where(x > 0, x, x / 2), 0.5 + (x >= 0) / 2, x > 0),
            ("amax", lambda x: x.amax(1, True), first, first.roll(1, 1)),
            ("max", lambda x: x.max(1, True).values, shared, 2 * first),
        ]:
            with self.subTest(name):
                verify(with_backward(reference, lambda dy, x, it=right: dy * it), reference, (x,))
                kernel = with_backward(reference, lambda dy, x, it=wrong: dy * it)
                self.fails("gradient", kernel, reference, (x,))

    def test_any_of_equal_values_may_be_chosen(self):
        x = (64 * self.plain).round().clamp(max=150).requires_grad_()
        for reference in torch.max, lambda x: x.topk(8).values, lambda x: x.sort().values:
            verify(lambda x, it=reference: it(x.flip(1)), reference, (x,))
            self.fails(
                "gradient", lambda x, it=reference: it(x + 64 * (x - x.detach())), reference, (x,)
            )

    def test_a_tie_in_the_forward_pass_stays_exact(self):
        def masked(compare):
            return lambda x: x * compare(x, x.topk(2).values[:, 1:])

        self.fails("in the result", masked(torch.gt), masked(torch.ge), (self.x,))

    def test_of_a_kernel_that_only_writes(self):
        def reference(x):
            x.mul_(2)

        def kernel(x):
            x.add_(x.detach())

        verify(reference, reference, (self.x,))
        self.fails("gradient of x", kernel, reference, (self.x,))

    def test_a_largest_value_that_was_computed(self):
        def reference(x, w):
            return (x * w).amax(1)

        args = [it.detach().bfloat16().requires_grad_() for it in (self.x, self.w)]
        verify(lambda x, w: (x * w).max(1).values, reference, args)
        self.fails(
            "gradient", lambda x, w: reference(x, w) * 2 - reference(x, w).detach(), reference, args
        )

    def test_one_that_cancels_passes_and_is_still_judged(self):
        def reference(x, bias):
            return (x + bias).softmax(1)

        bias = torch.randn(8, 1, requires_grad=True)
        verify(reference, reference, (self.x, bias))
        verify(lambda x, bias: x.softmax(1), reference, (self.x, bias))
        self.fails(
            "gradient of bias",
            lambda x, b: reference(x, b) + (b - b.detach()) / 99,
            reference,
            (self.x, bias),
        )

    def test_where_the_references_is_not_finite_any_is_right(self):
        x = self.plain.relu().requires_grad_()
        safe = with_backward(torch.sqrt, lambda dy, x: torch.where(x > 0, dy / x.sqrt() / 2, 0))
        verify(safe, torch.sqrt, (x,))
        self.fails(
            "gradient", with_backward(torch.sqrt, lambda dy, x: dy / x.sqrt()), torch.sqrt, (x,)
        )


class Modules(Calls):
    def test_parameters_pair_by_name(self):
        module = nn.Linear(64, 8)
        verify(copy.deepcopy(module), module, (self.x,))
        verify(lambda x: x @ module.weight.T + module.bias, module, (self.x,))
        for kernel, words in [
            (nn.Linear(64, 8, bias=False), "only the reference has bias"),
            (nn.Linear(64, 9), "has the shape"),
            (nn.Linear(64, 8), "other values"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                verify(kernel, module, (self.x,))

    def test_a_module_in_a_closure_or_among_the_arguments(self):
        linear, norm, other = nn.Linear(64, 8), nn.BatchNorm1d(64), nn.BatchNorm1d(64)

        def frozen(module, x):
            return F.linear(x, module.weight.detach(), module.bias)

        self.fails(
            r"linear\.weight is missing",
            lambda x: frozen(linear, x),
            lambda x: linear(x),
            (self.x,),
        )
        self.fails(r"m\.weight is missing", frozen, lambda m, x: m(x), (linear, self.x))
        verify(lambda x: norm(x), lambda x: norm(x), (self.x,), fuzz=8)
        verify(lambda x: other(x), lambda x: norm(x), (self.x,), fuzz=8)
        self.assertFalse(norm.running_mean.any() or other.running_mean.any())

    def test_a_buffer_may_not_be_destroyed(self):
        module = nn.BatchNorm1d(64).eval()
        kernel = copy.deepcopy(module)
        kernel.register_forward_hook(lambda it, *_: it.running_var.data.zero_().grad)
        with torch.no_grad():
            self.fails("changed running_var", kernel, module, (self.x,))

    def test_a_half_kernel_beside_a_module_in_f32(self):
        module = nn.Sequential(nn.Linear(64, 128), nn.SiLU(), nn.Linear(128, 32))
        kernel, x = copy.deepcopy(module).bfloat16(), self.plain.bfloat16().requires_grad_()
        verify(kernel, module, (x,))
        kernel[1] = nn.GELU()
        self.fails("in the result", kernel, module, (x,))

    def test_running_statistics_are_judged_and_nothing_of_the_users_changes(self):
        module = nn.BatchNorm1d(64)
        module.weight.grad = torch.ones(64)
        state, before = torch.get_rng_state(), self.plain.clone()
        verify(module, module, (self.x,), fuzz=3)
        self.fails(
            "running_mean after the call", nn.BatchNorm1d(64, momentum=0.2), module, (self.x,)
        )
        self.assertTrue(torch.equal(state, torch.get_rng_state()) and torch.equal(before, self.x))
        self.assertFalse(module.running_mean.any() or module.num_batches_tracked)
        self.assertTrue(self.x.grad is None and (module.weight.grad == 1).all())


class Memory(Calls):
    def test_an_input_may_change_only_if_that_is_declared(self):
        def kernel(logits):
            return logits.exp_()

        self.fails("changed input.*overwrites=", kernel, lambda input: input.exp(), (self.plain,))
        for name in 0, "logits", "input":
            verify(kernel, lambda input: input.exp(), (self.plain,), overwrites=[name])
        with self.assertRaisesRegex(ValueError, "overwrites has 'y'"):
            verify(kernel, torch.exp, (self.plain,), overwrites=["y"])

    def test_what_the_reference_writes_is_a_result(self):
        def step(p, g):
            p.sub_(g, alpha=0.1)

        args = self.plain, torch.randn(8, 64)
        verify(step, step, args)
        self.fails("p after the call", lambda p, g: None, step, args, overwrites="p")

    def test_memory_that_was_not_written(self):
        def kernel(x):
            return torch.empty_like(x).mul_(0).add_(x.exp())

        with mock.patch("torch.empty_like", lambda x: torch.empty(1 << 24)[: x.numel()].view_as(x)):
            self.fails("reads memory that it has not written", kernel, torch.exp, (self.plain,))

    def test_a_read_and_a_write_outside_a_view(self):
        view = self.plain[:, :60]

        def reads(x):
            return x.exp() + 0 * x.as_strided((8, 60), (64, 1), 1)

        def writes(x):
            x.as_strided([1], [1], 61).fill_(1)
            return x.exp()

        self.fails("reads memory", reads, torch.exp, (view,))
        self.fails("wrote outside", writes, torch.exp, (view,))

    def test_state_from_an_earlier_call(self):
        for is_warm in False, True:
            cache = [self.plain.softmax(1)] * is_warm

            def first_only(x, cache=cache):
                cache.append(x.softmax(1))
                return cache[0]

            self.fails("violation", first_only, lambda x: x.softmax(1), (self.plain,))
        results = []

        def lagging(x):
            results.append(x.exp())
            return results[-2:][0]

        self.fails("left over", lagging, torch.exp, (self.plain,))


class Fuzzing(Calls):
    SHAPES = {"operands": "x[m, n], w[n]"}

    def test_a_count_repeats_exactly(self):
        def run(seed):
            seen = []

            def kernel(x, w):
                seen.append((x.shape, x.stride(), x.nan_to_num().sum().item()))
                return layer_norm(x, w)

            result = verify(
                kernel,
                layer_norm,
                (self.x, self.w),
                fuzz=30,
                seed=seed,
                sizes="n % 8 == 0",
                **self.SHAPES,
            )
            self.assertEqual(result.draws + result.dropped, 30)
            self.assertTrue(all(shape[1] % 8 == 0 for shape, _, _ in seen))
            return seen

        self.assertEqual(run(1), run(1))
        self.assertNotEqual(run(1), run(2))

    def test_a_failure_is_reduced_and_its_script_repeats_it(self):
        args = self.x, self.w
        error = self.fails(
            "m = 1, n = [2-9]; x has a large mean",
            by_moments,
            layer_norm,
            args,
            fuzz=40,
            **self.SHAPES,
        )
        done = subprocess.run([sys.executable, error.case], capture_output=True, text=True)
        self.assertIn("in the result, the kernel", done.stderr)
        self.assertTrue(error.report.exists())

    def test_what_the_given_arguments_hide(self):
        def softmax(x):
            return x.softmax(-1)

        for words, kernel in {
            "a large (scale|mean)": lambda x: x.exp() / x.exp().sum(-1, True),
            "x is (transposed|with gaps)": lambda x: softmax(
                x.as_strided(x.shape, (x.shape[1], 1))
            ),
            "a NaN in one row": lambda x: softmax(x + 0 * x.sum()),
            "n = ": lambda x: softmax(x) * (torch.arange(x.shape[1]) < x.shape[1] // 4 * 4),
            "raised RuntimeError": lambda x: softmax(x).reshape(-1, 4).reshape(x.shape),
        }.items():
            with self.subTest(words):
                operands = "x[m, n]" if words[0] in "nr" else None
                self.fails(words, kernel, softmax, (self.plain,), fuzz=40, operands=operands)

    def test_fused_attention_passes_against_the_textbooks(self):
        def reference(q, k, v):
            later = torch.ones(32, 32, dtype=torch.bool).triu(1)
            return (q @ k.mT / 4).masked_fill(later, -torch.inf).softmax(-1) @ v

        def kernel(q, k, v):
            return F.scaled_dot_product_attention(q, k, v, is_causal=True)

        for dtype in torch.float32, torch.bfloat16:
            args = [torch.randn(1, 2, 32, 16).to(dtype).requires_grad_() for _ in "qkv"]
            verify(kernel, reference, args, fuzz=12, seed=2)

    def test_sums_that_must_be_exact(self):
        def kernel(x):
            return x.sum(1) * (1 + 2**-22 * (x == x.round()).all())

        self.fails("whole numbers", kernel, lambda x: x.sum(1), (self.plain,), fuzz=12)

    def test_integers_and_fixed_arguments_keep_their_values(self):
        labels, seen = torch.randint(64, [8]), []

        def loss(x, t, w):
            seen.append((t.clone(), w.clone(), x.shape[1]))
            return F.cross_entropy(x * w[0], t)

        verify(loss, loss, (self.x, labels, self.w), fuzz=24, fixed=["w"])
        self.assertTrue(all(torch.equal(t, labels) and torch.equal(w, self.w) for t, w, _ in seen))
        limits = {"operands": "x[m, n], t[m]", "sizes": "0 <= t < n"}
        self.assertEqual(verify(loss, loss, (self.x, labels, self.w), fuzz=4, **limits).dropped, 0)
        self.assertGreater(len({(len(t), n) for t, _, n in seen}), 2)

    def test_a_draw_that_the_reference_refuses_is_counted(self):
        p, t = torch.rand(2, 8, 64)
        result = verify(F.binary_cross_entropy, F.binary_cross_entropy, (p, t), fuzz=12)
        self.assertTrue(result.draws > 0 and result.dropped > 0)
        with self.assertRaisesRegex(ValueError, "could judge none of its 2 draws"):
            verify(F.binary_cross_entropy, F.binary_cross_entropy, (p, t), fuzz=2)

    def test_a_slow_kernel_gets_small_calls_and_ends_on_time(self):
        now = [0.0]

        def slow(x, w):
            now[0] += 0.05 + x.numel() / 1000
            return x * w

        with mock.patch("time.monotonic", lambda: now[0]):
            result = verify(slow, torch.mul, (self.x, self.w), fuzz="8s", operands="a[m, n], b[n]")
        self.assertTrue(7 < now[0] < 8.5 and result.draws > 20, (now, result))

    def test_wrong_options_are_refused(self):
        for options, words in [
            ({"fuzz": "soon"}, "a time such as"),
            ({"fuzz": True}, "a time such as"),
            ({"operands": "x[m, n]"}, "without fuzz="),
            ({"fuzz": 1, "operands": "x[n], w[n]"}, "does not fit"),
            ({"fuzz": 1, "operands": "x[m, n", "sizes": ""}, "not of the form"),
            ({"fuzz": 1, "sizes": "k > 1", **self.SHAPES}, "which operands does not"),
            ({"fuzz": 1, "sizes": "print(n) == 1", **self.SHAPES}, "takes comparisons"),
            ({"fuzz": 1, "sizes": "n < 0", **self.SHAPES}, "allows no n"),
            ({"contract": "fast"}, "fast"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                verify(layer_norm, layer_norm, (self.x, self.w), **options)


if __name__ == "__main__":
    main()
