"""assert_correct on tensors that lie on the device."""

import os

from device import DEVICE, DeviceTest, main, needs, require

require()
import torch  # noqa: E402
from nanhound import assert_correct  # noqa: E402
from torch.nn import functional  # noqa: E402

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the GPU's memory


class OnlyDlpack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


class Tensors(DeviceTest):
    def test_products_in_any_layout_and_with_gradients(self):
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
            with self.subTest(dtype):
                a = self.randn(256, 96, dtype=dtype).requires_grad_().T
                b = self.randn(256, 128, dtype=dtype)[:, ::2]
                assert_correct(a @ b, "a @ b", a=a, b=b)
                with self.assertRaisesRegex(AssertionError, "the last term left out"):
                    assert_correct(a[:, :-1] @ b[:-1], "a @ b", a=a, b=b)

    def test_pytorchs_own_ops_pass_by_default(self):
        for dtype in (torch.float16, torch.bfloat16, torch.float32):
            x, y = 3 * self.randn(64, 256, dtype=dtype), self.randn(64, 256, dtype=dtype)
            q, k, v = self.randn(3, 1, 2, 128, 64, dtype=dtype)
            results = {
                "x / y": x / y,
                "x / 3": x / 3,
                "sqrt(abs(x))": x.abs().sqrt(),
                "exp(x)": x.exp(),
                "tanh(x)": x.tanh(),
                "sigmoid(x)": x.sigmoid(),
                "gelu(x)": functional.gelu(x),
                "silu(x)": functional.silu(x),
                "softplus(x)": functional.softplus(x),
                "softmax(x, -1)": x.softmax(-1),
                "var(x, -1)": x.var(-1),
                "layer_norm(x)": functional.layer_norm(x, [256]),
                "rms_norm(x, eps=1e-6)": functional.rms_norm(x, [256], eps=1e-6),
                "attention(q, k, v)": functional.scaled_dot_product_attention(q, k, v),
            }
            for formula, got in results.items():
                with self.subTest(formula, dtype=dtype):
                    assert_correct(got, formula, x=x, y=y, q=q, k=k, v=v)

    def test_fp8(self):
        x = self.randn(1000)
        for name, dtype in (("e4m3", torch.float8_e4m3fn), ("e5m2", torch.float8_e5m2)):
            assert_correct(x.to(dtype), f"cast(x, {name})", x=x)

    def test_an_array_that_has_only_dlpack(self):
        x = self.randn(5, 7).T
        assert_correct(OnlyDlpack(x * 3), "x * 3", x=OnlyDlpack(x))

    def check_product(self, library):
        a = library.asarray(torch.randn(64, 64).half().numpy())
        assert_correct(a @ a.T, "a @ b", a=a, b=a.T)
        with self.assertRaises(AssertionError):
            assert_correct(a @ a, "a @ b", a=a, b=a.T)

    @needs("cupy")
    def test_cupy(self):
        import cupy

        self.check_product(cupy)

    @needs("jax")
    def test_jax(self):
        import jax

        print(f"JAX on {jax.devices()}, where the tests' device is {DEVICE}")
        self.check_product(jax.numpy)


if __name__ == "__main__":
    main()
