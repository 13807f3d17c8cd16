"""The ops of models: each right answer passes, and a kernel's usual mistakes do not."""

import unittest

from nanhound import assert_correct
from packages import main, needs


@needs("torch")
class ModelOps(unittest.TestCase):
    def setUp(self):
        global F, torch
        import torch
        import torch.nn.functional as F

        torch.manual_seed(0)

    def assert_wrong(self, got, formula, **operands):
        with self.assertRaisesRegex(AssertionError, "violation|suspect"):
            assert_correct(got, formula, **operands)

    def test_a_convolution_that_loses_a_tap_or_its_padding_fails(self):
        for dtype in torch.float32, torch.bfloat16:
            x, w = torch.randn(2, 16, 30, 30, dtype=dtype), torch.randn(8, 16, 3, 3, dtype=dtype)
            formula, short = "F.conv2d(x, w, padding=1)", w.clone()
            short[5, 3, 2, 2] = 0
            assert_correct(F.conv2d(x, w, padding=1), formula, x=x, w=w)
            self.assert_wrong(F.conv2d(x, short, padding=1), formula, x=x, w=w)
            self.assert_wrong(F.conv2d(F.pad(x, [1] * 4, "replicate"), w), formula, x=x, w=w)

    def test_each_element_of_many_short_rows_is_judged(self):
        x, y = torch.randn(300, 700), torch.randn(300, 700)
        for formula in (
            "torch.stack([x.exp(), y], -1)",
            "torch.stack([x, y, x * y], -1).flatten()[1:-2]",
            "F.pad(torch.stack([x, y.tanh()], -1), [1, 1], value=3.0)",
        ):
            got = eval(formula).contiguous()
            assert_correct(got, formula, x=x, y=y)
            for place in range(70001, 70005):
                wrong = got.clone()
                wrong.view(-1)[place] += 0.01
                self.assert_wrong(wrong, formula, x=x, y=y)

    def test_a_computed_value_may_equal_another_only_where_it_is_near(self):
        for dtype in torch.float32, torch.float16:
            x = torch.randn(300, 700, dtype=dtype)
            y = torch.where(x > 3, x.exp(), -1)
            for formula in "(x.exp() == y) + x", "torch.where(y != x.exp(), x, -x)":
                assert_correct(eval(formula), formula, x=x, y=y)
            assert_correct((x > 3.5) + x, "(x.exp() == y) + x", x=x, y=y)
            self.assert_wrong((x > 2.99) + x, "(x.exp() == y) + x", x=x, y=y)

    def test_a_product_that_is_computed_again_may_equal_its_saved_maximum(self):
        x, w = torch.randn(64, 512), torch.randn(512, 64)
        formula, m = "(x @ w == m) + x @ w", (x @ w).amax(-1, True)
        assert_correct(eval(formula), formula, x=x, w=w, m=m)
        self.assert_wrong((x @ w > m - 1) + x @ w, formula, x=x, w=w, m=m)

    def test_a_triangular_solve_needs_each_term_of_each_unknown(self):
        for upper in True, False:
            a, b = torch.eye(75) + torch.randn(2, 75, 75) / 32, torch.randn(75, 9)
            formula = f"torch.linalg.solve_triangular(a, b, upper={upper})"
            assert_correct(eval(formula), formula, a=a, b=b)
            short = a.clone()
            short[1, 20, 60] = short[1, 60, 20] = 0
            got = torch.linalg.solve_triangular(short, b, upper=upper)
            with self.assertRaises(AssertionError):
                assert_correct(got, formula, a=a, b=b)

    def test_a_place_that_is_not_finite_leaves_only_its_own_sample_open(self):
        x, formula = torch.randn(1, 2, 3, 3), "F.grid_sample(x, g, align_corners=False)"
        for place in [torch.inf, -9], [-9, torch.inf], [torch.nan, 9], [3e38, 9]:
            g = torch.rand(1, 1, 8, 2) * 2 - 1
            g[0, 0, 0], g[0, 0, 1] = torch.tensor(place), 9
            got = eval(formula)
            for value in torch.nan, 0, 1:
                got[..., 0] = value
                assert_correct(got, formula, x=x, g=g)
            got[..., 1] = torch.nan
            self.assert_wrong(got, formula, x=x, g=g)

    def test_an_infinite_pixel_at_the_border_has_no_neighbour_to_spoil_it(self):
        x, g = torch.full([1, 1, 1, 1], torch.inf), torch.zeros(1, 1, 1, 2)
        for padding in "border", "reflection":
            assert_correct(
                x, f"F.grid_sample(x, g, padding_mode='{padding}', align_corners=True)", x=x, g=g
            )

    def test_a_sample_far_outside_is_right_in_each_mode(self):
        x, g = torch.randn(1, 2, 3, 4), torch.randn(1, 8, 8, 2) * torch.logspace(0, 3, 8)[:, None]
        for mode in "bilinear", "nearest", "bicubic":
            for padding in "border", "reflection", "zeros":
                formula = f"F.grid_sample(x, g, '{mode}', '{padding}', False)"
                assert_correct(eval(formula), formula, x=x, g=g)
                self.assert_wrong(eval(formula) + 0.1, formula, x=x, g=g)

    def test_a_linear_resize_to_the_same_size_may_lose_only_an_infinity(self):
        x, formula = torch.tensor([[[1, 2, torch.inf]]]), "F.interpolate(x, 3, mode='linear')"
        assert_correct(x, formula, x=x)
        assert_correct(torch.tensor([[[1, 2, torch.nan]]]), formula, x=x)
        self.assert_wrong(torch.tensor([[[torch.nan, 2, torch.inf]]]), formula, x=x)

    def test_an_einsum_of_three_halves_may_take_either_product_first(self):
        u, v = torch.tensor([1, -1]).bfloat16(), torch.tensor([-1, 1, -1]).bfloat16()
        a = torch.tensor([[1, 100, -221], [-229, 1, -75]]).bfloat16()
        for got in (u @ a) @ v, u @ (a @ v):
            assert_correct(got, "einsum('i,ij,j', u, a, v)", u=u, a=a, v=v)
        self.assert_wrong(got * 2, "einsum('i,ij,j', u, a, v)", u=u, a=a, v=v)

    def test_equal_values_may_come_in_any_order_unless_the_sort_is_stable(self):
        x = torch.tensor([2.0, 1, 2, 0])
        values = torch.tensor([0.0, 1, 2, 2])
        for order in [3, 1, 0, 2], [3, 1, 2, 0]:
            assert_correct((values, torch.tensor(order)), "sort(x)", x=x)
        self.assert_wrong((values, torch.tensor([3, 1, 2, 0])), "sort(x, stable=True)", x=x)
        self.assert_wrong((values, torch.tensor([3, 1, 2, 2])), "sort(x)", x=x)
        self.assert_wrong((values, torch.tensor([1, 3, 0, 2])), "sort(x)", x=x)

    def test_topk_may_take_either_of_a_tie_at_its_end(self):
        x = torch.tensor([5.0, 3, 1, 3])
        for last in 1, 3:
            assert_correct((torch.tensor([5.0, 3]), torch.tensor([0, last])), "topk(x, 2)", x=x)
        self.assert_wrong((torch.tensor([5.0, 3]), torch.tensor([0, 2])), "topk(x, 2)", x=x)

    def test_a_pool_may_name_any_largest_element_of_its_window(self):
        x, formula = torch.tensor([[[7.0, 1, 7, 7]]]), "F.max_pool1d(x, 3, return_indices=True)"
        for index in 0, 2:
            assert_correct((torch.tensor([[[7.0]]]), torch.tensor([[[index]]])), formula, x=x)
        for index in 1, 3:
            self.assert_wrong((torch.tensor([[[7.0]]]), torch.tensor([[[index]]])), formula, x=x)

    def test_a_scatter_may_keep_any_value_that_was_sent(self):
        operands = {"x": torch.zeros(2), "i": torch.tensor([1, 1]), "s": torch.tensor([4.0, 6])}
        for kept in 4.0, 6.0:
            assert_correct(torch.tensor([0, kept]), "x.scatter(0, i, s)", **operands)
        for kept in 0.0, 5.0, 10.0:
            self.assert_wrong(torch.tensor([0, kept]), "x.scatter(0, i, s)", **operands)

    def test_a_scatter_add_in_a_half_type_may_store_its_sums_but_not_lose_a_term(self):
        x, s = torch.zeros(500, dtype=torch.bfloat16), torch.rand(4000).bfloat16() + 1
        i = torch.arange(4000) % 500
        stored = x.clone()
        for row in s.view(8, 500):
            stored += row
        assert_correct(stored, "x.scatter_add(0, i, s)", x=x, i=i, s=s)
        lost = x.scatter_add(0, i[1:], s[1:])
        self.assert_wrong(lost, "x.scatter_add(0, i, s)", x=x, i=i, s=s)

    def test_grid_sample_is_sharp_where_a_place_is_a_whole_number(self):
        x = torch.randn(1, 2, 5, 5)
        grid = F.affine_grid(torch.eye(2, 3)[None], x.shape, align_corners=False)
        for mode in "bilinear", "bicubic":
            formula = f"F.grid_sample(x, grid, {mode!r})"
            got = F.grid_sample(x, grid, mode, align_corners=False)
            assert_correct(got, formula, x=x, grid=grid)
            self.assert_wrong(got * 1.01, formula, x=x, grid=grid)

    def test_a_test_for_nan_leaves_no_doubt_about_a_number(self):
        x, formula = torch.randn(50), "y = x.exp(); torch.where(y.isnan(), 0, y)"
        assert_correct(x.exp(), formula, x=x)
        self.assert_wrong(x.exp() * 0.99, formula, x=x)

    def test_infinities_that_may_meet_may_give_nan_in_a_large_tensor_too(self):
        for size in 4, 8192:
            a = torch.full([size], 2e19)
            a[1:] = 1
            assert_correct(a * a - a * a.clone(), "a * a - a * b", a=a, b=a.clone())

    def test_a_tie_in_one_row_leaves_the_others_judged(self):
        formula = "v, i = topk(s, 2); zeros_like(s).scatter(1, i, softmax(v, -1))"
        s = torch.randn(4, 8)
        s[0, :3] = 9
        v, i = s.topk(2)
        got = torch.zeros_like(s).scatter(1, i, v.softmax(-1))
        assert_correct(got, formula, s=s)
        got[3] *= 0.9
        self.assert_wrong(got, formula, s=s)

    def test_a_mean_of_millions_of_losses_is_judged_to_a_few_percent(self):
        x, t = torch.rand(2, 128, 32768)
        assert_correct(F.mse_loss(x, t), "F.mse_loss(x, t)", x=x, t=t)
        self.assert_wrong(F.mse_loss(x, t) * 1.03, "F.mse_loss(x, t)", x=x, t=t)

    def test_a_mean_loss_may_not_overflow_on_the_way(self):
        x, t = torch.randn(16384, 64).half() * 3, torch.randint(64, [16384])
        right = F.cross_entropy(x.float(), t).half()
        assert_correct(right, "F.cross_entropy(x, t)", x=x, t=t)
        self.assert_wrong(right * torch.inf, "F.cross_entropy(x, t)", x=x, t=t)

    def test_bytes_may_be_rounded_after_each_axis_or_once(self):
        x = torch.randint(0, 256, (1, 3, 40, 40), dtype=torch.uint8)
        for mode, size in ("bilinear", 17), ("bilinear", 93), ("bicubic", 17), ("bicubic", 93):
            formula = f"F.interpolate(x, {size}, mode='{mode}')"
            once = F.interpolate(x.float(), size, mode=mode).round().clamp(0, 255).byte()
            assert_correct(F.interpolate(x, size, mode=mode), formula, x=x)
            assert_correct(once, formula, x=x)
            self.assert_wrong(once ^ 2, formula, x=x)

    def test_a_mask_as_an_index(self):
        x = torch.randn(6, 7)
        assert_correct(x[x > 0].exp(), "x[x > 0].exp()", x=x)
        assert_correct(torch.nonzero(x > 1), "torch.nonzero(x > 1)", x=x)
        self.assert_wrong(x[x > 0.5], "x[x > 0]", x=x)

    def test_a_bad_index_is_refused_with_a_caret(self):
        w, i = torch.randn(4, 3), torch.tensor([0, 4])
        for formula in "F.embedding(i, w)", "w[i]", "w.index_add(0, i, w[:2])[:2]":
            with self.subTest(formula), self.assertRaisesRegex(ValueError, r"(?s)index.*\^"):
                assert_correct(torch.zeros(2, 3), formula, w=w, i=i)


if __name__ == "__main__":
    main()
