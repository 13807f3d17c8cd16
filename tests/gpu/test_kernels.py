"""PyTorch's kernels at a model's sizes, on hard data: each passes, and fails when it is scaled by
twice its resolution."""

from device import DEVICE, DeviceTest, main, require

require()
import torch  # noqa: E402
from nanhound import assert_correct  # noqa: E402
from torch.nn import functional as F  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402

HALVES = torch.float16, torch.bfloat16
ON_GPU = DEVICE == "cuda"
KINDS = {
    "normal": lambda x: x,
    "one sign": lambda x: x.abs(),
    "offset": lambda x: x / 8 + 1,
    "constant": lambda x: x * 0 + 0.7,
    "repeated": lambda x: x[..., :1, :].expand_as(x).contiguous(),
    "peaked": lambda x: x**3 / 2,
    "sparse": lambda x: x * (x.abs() > 2),
}

torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
torch.backends.cudnn.allow_tf32 = False


def mlp(x, gate, up, down):
    return (F.silu(x @ gate) * (x @ up)) @ down


class Kernels(DeviceTest):
    def draws(self, *dtypes):
        """For each kind of data and dtype: their names, and a function from a shape to a tensor."""
        for dtype in dtypes:
            for kind, shaped in KINDS.items():

                def draw(*shape, scale=1, shaped=shaped, dtype=dtype):
                    return (shaped(self.randn(*shape)) * scale).to(dtype)

                yield f"{kind} {dtype}", draw

    def check(self, name, got, formula, **operands):
        with self.subTest(f"{name}: {formula}"):
            result = assert_correct(got, formula, **operands)
            print(f"{name}: {formula}: {result}")
            if result.resolution is not None:
                wrong = (got.double() * (1 + 2 * result.resolution)).to(got.dtype)
                self.assertRaises(AssertionError, assert_correct, wrong, formula, **operands)

    def test_attention(self):
        backends = [SDPBackend.FLASH_ATTENTION]
        backends += [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION] * ON_GPU
        for name, draw in self.draws(*HALVES):
            for queries, keys, is_causal in (256, 256, True), (4, 4096, False):
                q, k, v = draw(1, 2, queries, 64), draw(1, 2, keys, 64), draw(1, 2, keys, 64)
                for backend in backends:
                    with sdpa_kernel(backend):
                        got = F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)
                    formula = f"attention(q, k, v, is_causal={is_causal})"
                    self.check(f"{name} {backend.name}", got, formula, q=q, k=k, v=v)

    def test_products(self):
        for name, draw in self.draws(*HALVES, torch.float32):
            a, b = draw(32, 8192), draw(8192, 64, scale=1 / 128)
            self.check(name, a @ b, "a @ b", a=a, b=b)
            if ON_GPU and a.dtype in HALVES:
                got = torch.mm(a, b, out_dtype=torch.float32)
                self.check(name, got, "matmul(a, b, out=f32)", a=a, b=b)
            x, w = draw(2, 64, 14, 14), draw(32, 64, 3, 3, scale=1 / 32)
            self.check(name, F.conv2d(x, w, stride=2), "conv2d(x, w, stride=2)", x=x, w=w)

    def test_an_mlp(self):
        forms = {"eager": mlp} | ({"compiled": torch.compile(mlp)} if ON_GPU else {})
        for name, draw in self.draws(*HALVES):
            it = {"x": draw(16, 512), "down": draw(2048, 128, scale=1 / 64)}
            it |= {key: draw(512, 2048, scale=1 / 128) for key in ("gate", "up")}
            for form, run in forms.items():
                self.check(f"{name} {form}", run(**it), "(silu(x @ gate) * (x @ up)) @ down", **it)

    def test_rows(self):
        for name, draw in self.draws(*HALVES, torch.float32):
            x, labels = draw(8, 32000), torch.randint(32000, (8,)).to(DEVICE)
            results = {
                "sum(x, 1)": x.sum(1),
                "mean(x)": x.mean(),
                "softmax(x, -1)": x.softmax(-1),
                "layer_norm(x)": F.layer_norm(x, [32000]),
                "rms_norm(x, eps=1e-6)": F.rms_norm(x, [32000], eps=1e-6),
                "cross_entropy(x.float(), t)": F.cross_entropy(x.float(), labels),
            }
            for formula, got in results.items():
                self.check(name, got, formula, x=x, t=labels)

    def test_fp8_products(self):
        if ON_GPU and torch.cuda.get_device_capability() < (8, 9):
            self.skipTest("this GPU has no fp8")
        for name, draw in self.draws(torch.float8_e4m3fn):
            for terms in 16, 4096:
                a, b, s = draw(32, terms), draw(32, terms).T, torch.tensor(0.3, device=DEVICE)
                for is_fast in False, True:
                    got = torch._scaled_mm(
                        a, b, s, s, out_dtype=torch.float32, use_fast_accum=is_fast
                    )
                    formula = f"scaled_mm(a, b, s, s, out_dtype=f32, use_fast_accum={is_fast})"
                    self.check(f"{name} {terms}", got, formula, a=a, b=b, s=s)
                got = torch._scaled_mm(a, b, s / s, s / s, out_dtype=torch.float32)
                self.check(f"{name} {terms}", got, "matmul(a, b, out=f32)", a=a, b=b)


if __name__ == "__main__":
    main()
