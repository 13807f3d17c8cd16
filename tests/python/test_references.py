"""assert_correct, with a function or a module of PyTorch as the reference."""

import contextlib
import copy
import re

from nanhound import assert_correct
from packages import InFolder, main, needs

with contextlib.suppress(ImportError):
    import torch
    import torch.nn.functional as F
    from torch import nn


@needs("torch")
class References(InFolder):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.x = torch.randn(8, 64)

    def assert_sharp(self, got, reference, *args, scale=1.03, **kwargs):
        assert_correct(got, reference, *args, **kwargs)
        with self.assertRaisesRegex(AssertionError, "^(suspect|violation)"):
            assert_correct(got * scale, reference, *args, **kwargs)


class Meaning(References):
    def test_its_own_numbers_are_not_used(self):
        x = torch.full([17], 1e-8).bfloat16()
        assert_correct(x.float().erf().bfloat16(), torch.erf, x)
        with self.assertRaises(AssertionError):
            assert_correct(torch.zeros_like(x), torch.erf, x)

    def test_structures_plain_arguments_and_closures(self):
        w = torch.randn(64, 4)

        def reference(x, power, *, name):
            return (x @ w) ** power, {name: [x.argmax(1), None]}, 3

        got = reference(self.x, 2, name="best")
        assert_correct(got, reference, self.x, 2, name="best")
        for wrong, words in [
            ((got[0], {"best": [got[1]["best"][0] ^ 1, None]}, 3), r"result\[1\]\['best'\]\[0\]"),
            ((got[0], got[1], 4), "is 4, and the reference's is 3"),
            (got[:2], "the kernel gives"),
            ((None, *got[1:]), "is None, and the reference's is a tensor"),
            ((got[0].double(), *got[1:]), r"is float64\[8, 4\]"),
            ((got[0].T, *got[1:]), r"is float32\[4, 8\]"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(AssertionError, words):
                assert_correct(wrong, reference, self.x, 2, name="best")

    def test_writes_are_seen_through_every_view_and_then_undone(self):
        def reference(x):
            y = torch.empty(8, 64)
            rows = y[2:4]
            y[:, ::2] = x[:, 1::2].sin()
            torch.mul(x[:, ::2], 3, out=y[:, 1::2])
            y.T[5] += 1
            column = x[:, 0]
            x.mul_(2).t_()
            return rows * column[2:4, None] + x[:, :2].T

        before = self.x.clone()
        self.assert_sharp(reference(self.x.clone()), lambda x: reference(x[:]), self.x)
        self.assertTrue(torch.equal(self.x, before))

    def test_what_it_writes_stands_for_a_result_of_none(self):
        def step(weights, gradients):
            torch._foreach_add_([weights], [gradients], alpha=-0.1)

        gradients = torch.randn(8, 64)
        self.assert_sharp(self.x - 0.1 * gradients, step, self.x, gradients)
        with self.assertRaisesRegex(ValueError, "nothing can be judged"):
            assert_correct(None, lambda x: None, self.x)

    def test_a_module_keeps_its_running_statistics(self):
        module = nn.Sequential(nn.Linear(64, 16), nn.BatchNorm1d(16))
        self.assert_sharp(copy.deepcopy(module)(self.x), module, self.x)
        self.assertEqual(module[1].num_batches_tracked, 0)
        self.assertFalse(module[1].running_mean.any())

    def test_branches_on_data_and_numbers_taken_from_it(self):
        def reference(x):
            return x[x > 0] / x.norm().item() if x.sum() > 0 else x.exp()

        for x in self.x + 1, self.x - 1:
            self.assert_sharp(reference(x), reference, x)

    def test_autocast_and_inference_mode(self):
        module = nn.Sequential(nn.Linear(64, 256), nn.GELU(), nn.Linear(256, 32))
        with torch.autocast("cpu", torch.bfloat16):
            self.assert_sharp(module(self.x), module, self.x, scale=1.1)
        with torch.inference_mode():
            self.assert_sharp(module(self.x), module, self.x)

    def test_gradients_that_it_takes_itself(self):
        gradient = torch.func.grad(lambda x: x.logsumexp(1).sum())
        self.assert_sharp(self.x.softmax(1), gradient, self.x)

    def test_rows_without_a_key_leave_a_deep_result_sharp(self):
        x, w = torch.randn(1, 2, 8, 16), torch.randn(16, 16)
        mask = torch.ones(8, 8, dtype=torch.bool).tril(-3)

        def layers(attend, x):
            for _ in range(4):
                x = x + attend(F.layer_norm(x, [16]) @ w) @ w
                x = x + F.gelu(F.layer_norm(x, [16]) @ w) @ w
            return x

        def with_zeros(x):
            return F.scaled_dot_product_attention(x, x, x, mask)

        def with_nans(x):
            return (x @ x.mT / 4).masked_fill(~mask, -torch.inf).softmax(-1) @ x

        for given in x, x[0]:
            got = layers(with_zeros, given)
            self.assertLess(assert_correct(got, layers, with_zeros, given).resolution, 1e-4)
            with self.assertRaisesRegex(AssertionError, "violation|suspect"):
                assert_correct(got * 1.001, layers, with_zeros, given)
        with self.assertRaisesRegex(AssertionError, "inconclusive"):
            assert_correct(got, layers, with_nans, given)

    def test_a_result_that_reads_no_tensor(self):
        self.assert_sharp((torch.arange(9) / 7).cos(), lambda: (torch.arange(9) / 7).cos())


class Dtypes(References):
    def test_a_wider_reference_may_round_as_the_operands_would(self):
        def attention(q, k, v):
            return (q @ k.mT / 8).softmax(-1) @ v

        q, k, v = torch.randn(3, 1, 2, 128, 64).bfloat16()
        wide = q.float(), k.float(), v.float()
        self.assert_sharp(F.scaled_dot_product_attention(q, k, v), attention, *wide, scale=1.1)
        assert_correct(attention(q, k, v), attention, *wide)

    def test_its_sums_stay_in_f32(self):
        x = torch.rand(16, 2048).bfloat16()
        total = torch.zeros(16, dtype=torch.bfloat16)
        for part in x.split(32, 1):
            total += part.sum(1)
        with self.assertRaises(AssertionError):
            assert_correct(total, lambda x: x.sum(1), x.float())

    def test_a_cast_up_demands_more(self):
        x = (self.x + 30).bfloat16()
        narrow = x - x.mean(1, True)
        assert_correct(narrow, lambda x: x - x.mean(1, True), x)
        with self.assertRaisesRegex(AssertionError, "(?s)^suspect.*casts up to float32"):
            assert_correct(narrow, lambda x: x.float() - x.float().mean(1, True), x)

    def test_a_table_of_positions_keeps_its_dtype(self):
        def rotate(x):
            return x * (torch.arange(4000.0, 4064.0) * 0.9).cos().to(x.dtype)

        self.assert_sharp(rotate(self.x.bfloat16()), rotate, self.x.bfloat16().float(), scale=1.05)

    def test_f32_state_beside_half_gradients_is_held_to_f32(self):
        gradients = torch.randn(8, 64).bfloat16()
        with self.assertRaises(AssertionError):
            assert_correct((self.x + gradients).bfloat16().float(), torch.add, self.x, gradients)


class Refusals(References):
    def test_each_names_its_cause_and_the_line(self):
        def caught(x):
            with contextlib.suppress(ValueError):
                return x + torch.rand_like(x)
            return x

        for reference, words in [
            (lambda x: torch.linalg.svdvals(x), r"svdvals \S+ at \S+, and nanhound lacks"),
            (lambda x: x / torch.linalg.det(x[:, :8]).item(), "aten::_linalg_det"),
            (lambda x: F.dropout(x), "draws random numbers by dropout"),
            (caught, "draws random numbers"),
            (lambda x: torch.from_numpy(x.numpy() * 2), r"out of PyTorch by numpy\(\)"),
            (lambda x: x.to_sparse().to_dense(), "no plain tensor"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words) as refusal:
                assert_correct(torch.zeros(8), reference, self.x)
            self.assertRegex(str(refusal.exception), r"test_references\.py:\d+")

    def test_memory_that_no_op_filled_is_no_pass(self):
        with self.assertRaisesRegex(ValueError, "empty memory"):
            assert_correct(self.x, torch.empty_like, self.x)

    def test_dropout_that_is_off_draws_nothing(self):
        assert_correct(self.x, nn.Dropout().eval(), self.x)

    def test_a_formula_takes_no_arguments_by_position(self):
        with self.assertRaisesRegex(TypeError, "operands by name"):
            assert_correct(self.x, "x", self.x)


class Reports(References):
    def test_a_failure_has_the_references_line_and_a_page(self):
        def reference(x):
            shifted = x - 1
            return shifted.tanh()

        with self.assertRaises(AssertionError) as caught:
            assert_correct(self.x.tanh(), reference, self.x)
        self.assertRegex(
            str(caught.exception), r"test_references\.py:\d+: return shifted\.tanh\(\)"
        )
        page = caught.exception.report
        self.assertEqual(list(page.parent.iterdir()), [page])
        self.assertTrue(re.search(r"test_references\.py:\d+", page.read_text()))

    def test_a_folder_that_cannot_be_made_hides_no_verdict(self):
        (self.folder / "nanhound-reports").touch()
        with self.assertRaisesRegex(AssertionError, "(?s)^violation.*no page was saved"):
            assert_correct(self.x, torch.neg, self.x)


if __name__ == "__main__":
    main()
