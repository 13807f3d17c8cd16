"""verify, on Triton kernels and on PyTorch's layers."""

import warnings
from functools import partial

from device import DEVICE, DeviceTest, main, require

require("triton")
import layers  # noqa: E402
import torch  # noqa: E402
from nanhound import verify  # noqa: E402
from triton_rms_norm import reference, rms_norm  # noqa: E402

# Triton's interpreter truncates to bf16.
DTYPES = (torch.float32, torch.float16, torch.bfloat16)[: 3 if DEVICE == "cuda" else 2]
SHAPES = {"operands": "x[m, n], weight[n]", "sizes": "m <= 64, 17 <= n <= 64"}


class Triton(DeviceTest):
    def operands(self, dtype):
        return [self.randn(*shape, dtype=dtype).requires_grad_() for shape in ([8, 64], [64])]

    def test_the_right_kernel(self):
        for dtype in DTYPES:
            with self.subTest(dtype):
                print(verify(rms_norm, reference, self.operands(dtype), fuzz=24, **SHAPES))

    def test_each_fault_is_named(self):
        for fault, words in {
            "projection": "^violation: in the gradient of x",
            "unset": "in the gradient of weight",
            "padding": r"but not where m = 1, n = \d+\nviolation: in the result",
            "strides": "x is (transposed|with gaps between its elements)",
        }.items():
            kernel, operands = partial(rms_norm, fault=fault), self.operands(torch.float16)
            with self.subTest(fault), self.assertRaisesRegex(AssertionError, words):
                verify(kernel, reference, operands, fuzz=40, **SHAPES)


class Layers(DeviceTest):
    def test_each_passes_as_its_own_reference(self):
        warnings.simplefilter("ignore")
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        for name in (*(it for it in layers.CALLS if hasattr(torch.nn, it)), *layers.BLOCKS):
            for dtype in torch.float32, torch.bfloat16:
                module, args = layers.call_of(name, dtype, DEVICE)
                with self.subTest(name, dtype=dtype):
                    try:
                        verify(module, module, args)
                    except RuntimeError as error:
                        self.assertRegex(str(error), "not implemented for 'BFloat16'")


if __name__ == "__main__":
    main()
