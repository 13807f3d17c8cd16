"""assert_correct with a function of JAX: what XLA computes passes, and a scaled result does not."""

import os
import tempfile
import unittest

from nanhound import assert_correct
from packages import main, needs

os.environ["JAX_PLATFORMS"] = "cpu"


@needs("jax")
class JaxReferences(unittest.TestCase):
    def setUp(self):
        global jax, jnp, lax, nn, np
        import jax
        import jax.numpy as jnp
        import numpy as np
        from jax import lax, nn

        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.random = np.random.default_rng(0)

    def normal(self, *shape, dtype="float32"):
        return jnp.asarray(self.random.standard_normal(shape), dtype)

    def assert_wrong(self, got, reference, *args, **kwargs):
        with self.assertRaisesRegex(AssertionError, "violation|suspect"):
            assert_correct(got, reference, *args, **kwargs)

    def assert_sharp(self, got, reference, *args):
        assert_correct(got, reference, *args)
        got = np.asarray(got)
        scale = np.asarray(1.03 if got.dtype == np.float32 else 1.1, got.dtype)
        self.assert_wrong(got * scale, reference, *args)

    def assert_table(self, table, dtype="float32", also_eager=False):
        """Each row is a function of two [6, 16] matrices. One jit compiles all the rows."""
        x, y = self.normal(6, 16, dtype=dtype), self.normal(6, 16, dtype=dtype)
        jitted = jax.jit(lambda x, y: {why: it(x, y) for why, it in table.items()})(x, y)
        for why, reference in table.items():
            with self.subTest(why, dtype=dtype):
                self.assert_sharp(jitted[why], reference, x, y)
                if also_eager:
                    assert_correct(reference(x, y), jax.jit(reference), x, y)

    def test_the_functions_of_models_in_each_dtype(self):
        table = {
            "arithmetic with numbers": lambda x, y: (x * 0.1 + y) / 3 - x * y,
            "softmax": lambda x, y: nn.softmax(x),
            "gelu": lambda x, y: nn.gelu(x),
            "logsumexp": lambda x, y: nn.logsumexp(x, -1),
            "var casts up inside": lambda x, y: x.var(-1),
            "a product": lambda x, y: x @ y.T,
            "a wide product": lambda x, y: jnp.matmul(x, y.T, preferred_element_type="float32"),
        }
        for dtype in "float32", "bfloat16", "float16":
            self.assert_table(table, dtype, also_eager=dtype == "bfloat16")

    def test_attention(self):
        def attention(x, y):
            q, k = x.reshape(1, 6, 2, 8), y.reshape(1, 6, 2, 8)
            return nn.dot_product_attention(q, k, q, is_causal=True)

        for dtype in "float32", "bfloat16":
            self.assert_table({"causal": attention}, dtype)

    def test_elementwise_ops_and_reductions(self):
        self.assert_table(
            {
                "silu": lambda x, y: nn.silu(x),
                "whole powers": lambda x, y: x**3 + y**-2 + x**0,
                "ties away from zero": lambda x, y: lax.round(jnp.round(4 * x) / 2),
                "integers": lambda x, y: ((9 * x).astype(int) // 4 % 3 >> 1) * y,
                "three cases": lambda x, y: lax.select_n(jnp.arange(16) % 3, x[0], y[0], x[1]),
                "masks": lambda x, y: jnp.where((x > 1).any(0), jnp.tril(x), jnp.clip(y, -1, 1)),
                "a product of two axes": lambda x, y: x.reshape(2, 3, 16).prod((0, 1)),
                "cumsum from the end": lambda x, y: lax.cumsum(x, 1, reverse=True),
                "cummax": lambda x, y: lax.cummax(x, 1),
                "a batch in the middle": lambda x, y: jnp.einsum(
                    "abc,dbc->dba", x.reshape(2, 3, 16), y.reshape(2, 3, 16)
                ),
            }
        )

    def test_moving_elements(self):
        rows, outside = np.array([3, 0, 5, 3]), np.array([7, -1, 2, -9])
        self.assert_table(
            {
                "two index arrays": lambda x, y: x[rows, rows[::-1]],
                "a read outside is clamped": lambda x, y: x[outside],
                "or filled": lambda x, y: jnp.take(x, outside, 1, fill_value=2),
                "a write outside is dropped": lambda x, y: x.at[outside].add(y[:4]),
                "or clipped": lambda x, y: x.at[outside].min(y[:4], mode="clip"),
                "a repeated index": lambda x, y: x.at[:, rows].add(y[:, :4]),
                "a slice is set": lambda x, y: x.at[1:5:2, ::-3].set(0),
                "a window moves inside": lambda x, y: lax.dynamic_slice(x, (5, 3), (2, 3)),
                "an update too": lambda x, y: lax.dynamic_update_slice(x, y[:2, :3], (5, 4)),
                "a batch of indices": lambda x, y: jax.vmap(lambda a, b: a[b.argmax()])(x, y),
                "gaps and cuts": lambda x, y: lax.pad(x, y[0, 0], [(-1, 2, 1), (1, -2, 2)]),
                "joins": lambda x, y: jnp.concatenate([*jnp.split(x, 2), y[::-1]]),
                "argsort": lambda x, y: jnp.take_along_axis(x, jnp.argsort(y, 1), 1),
                "two keys": lambda x, y: lax.sort((jnp.round(x), y, x), num_keys=2)[2],
                "top_k": lambda x, y: jnp.multiply(*lax.top_k(x, 3)),
            }
        )

    def test_convolutions_and_pools(self):
        def convolve(x, w):
            numbers = ("NHWC", "HWIO", "NHWC")
            image, filters = x.reshape(2, 4, 4, 3), w.ravel()[:54].reshape(3, 3, 1, 6)
            return lax.conv_general_dilated(image, filters, (2, 1), "SAME", None, None, numbers, 3)

        def pool(x, start=-np.inf, join=lax.max):
            return lax.reduce_window(x, start, join, (2, 3), (2, 2), "SAME")

        self.assert_table(
            {
                "groups and uneven padding": convolve,
                "the gradient of the image": jax.grad(lambda x, w: (convolve(x, w) ** 2).sum()),
                "of the filters": jax.grad(lambda x, w: (convolve(x, w) ** 2).sum(), 1),
                "a max pool": lambda x, y: pool(x),
                "its gradient": jax.grad(lambda x, y: (pool(x) ** 2).sum()),
                "a sum pool": lambda x, y: pool(x, 0.0, lax.add),
            }
        )

    def test_transformations_and_loops(self):
        @jax.custom_vjp
        def odd(x):
            return jnp.sin(x)

        odd.defvjp(lambda x: (odd(x), x), lambda x, gradient: (2 * gradient * x,))

        def doubled(x):
            return lax.while_loop(lambda it: abs(it).max() < 20, lambda it: it * 2, x)

        def step(state, row):
            return state / 2 + row, state * row

        self.assert_table(
            {
                "custom_vjp": lambda x, y: odd(x) + jax.grad(lambda it: odd(it).sum())(y),
                "custom_jvp": jax.grad(lambda x, y: (nn.relu(x @ y.T) ** 2).sum()),
                "remat": jax.grad(jax.checkpoint(lambda x, y: jnp.tanh(x * y).sum())),
                "the gradient of a max": jax.grad(lambda x, y: (x @ y.T).max(1).sum()),
                "cond": lambda x, y: lax.cond(x[0, 0] > 0, jnp.sin, jnp.cos, y),
                "while": lambda x, y: doubled(x),
                "each row stops in its own time": lambda x, y: jax.vmap(doubled)(x),
                "scan from the end": lambda x, y: lax.scan(step, y[0], x, reverse=True)[1],
                "fori_loop": lambda x, y: lax.fori_loop(0, 4, lambda i, it: it + x[i] * i, y[0]),
            }
        )

    def test_python_may_branch_on_data(self):
        def reference(x):
            return x[x > 1] * 2 if x.sum() > 0 else x - 1

        x = abs(self.normal(16))
        for it in x, -x:
            self.assert_sharp(reference(it), reference, it)
        self.assert_sharp(-2 * x, jax.grad(lambda x: (x * x).sum() if x[0] < 0 else x.sum()), -x)

    def test_arguments_and_results_may_be_trees(self):
        bias = self.normal(4)

        def reference(weights, x, power, *, name):
            y = x @ weights["w"] + bias
            return {name: (y**power, None), "x": x, "rank": x.ndim}

        weights, x = {"w": self.random.standard_normal((4, 4))}, np.asarray(self.normal(3, 4))
        got = reference({"w": jnp.asarray(weights["w"])}, jnp.asarray(x), 2, name="y")
        assert_correct(got, reference, weights, x, 2, name="y")
        self.assert_wrong(got, reference, weights, x, 3, name="y")
        with self.assertRaisesRegex(AssertionError, "the kernel gives"):
            assert_correct(got, reference, weights, x, 2, name="z")

    def test_only_a_cast_up_that_the_user_wrote_is_demanded(self):
        x = self.normal(64, 8, dtype="bfloat16") + 4
        deviations = x - x.mean(-1, keepdims=True)
        in_halves = (deviations * deviations).mean(-1)
        assert_correct(in_halves, lambda x: x.var(-1), x)
        assert_correct(in_halves, jax.jit(lambda x: x.var(-1)), x)
        self.assert_wrong(in_halves, lambda x: x.astype("float32").var(-1).astype(x.dtype), x)

    def test_a_wide_reference_judges_a_narrow_kernel(self):
        x = self.normal(6, 16, dtype="bfloat16")
        self.assert_sharp(nn.softmax(x), nn.softmax, x.astype("float32"))

    def test_a_mean_is_judged_though_its_sum_passes_the_range_of_f16(self):
        x = self.normal(1000, dtype="float16") + 100
        self.assert_sharp(x.mean(), jnp.mean, x)

    def test_what_cannot_be_followed_is_refused_with_its_line(self):
        def caught(x):
            try:
                return x + jax.random.normal(jax.random.key(0), x.shape)
            except ValueError:
                return x

        x = self.normal(4, 4)
        for message, reference in (
            ("calls cbrt", lambda x: jnp.cbrt(x)),
            ("calls cbrt", jax.jit(lambda x: jnp.cbrt(x))),
            ("calls cbrt", lambda x: x if jnp.cbrt(x).sum() > 0 else x),
            ("calls scatter", lambda x: x.at[0].apply(jnp.sin)),
            (r"draws random numbers by \w+", caught),
            (r"takes values out of JAX by float\(\)", lambda x: x / float(x.sum())),
            ("takes values out of JAX by a conversion to NumPy", lambda x: jnp.asarray(np.exp(x))),
        ):
            code = getattr(reference, "__wrapped__", reference).__code__
            line = code.co_firstlineno + (2 if reference is caught else 0)
            pattern = rf"{message} at \S*test_jax_references.py:{line}\b"
            with self.subTest(message), self.assertRaisesRegex(ValueError, pattern):
                assert_correct(x, reference, x)


if __name__ == "__main__":
    main()
