"""Each layer of torch.nn as its own reference. With NANHOUND_COMPILE=1 the kernel is compiled."""

import contextlib
import os
import warnings

from nanhound import assert_correct, verify
from packages import InFolder, main, needs

with contextlib.suppress(ImportError):
    import layers
    import torch
    from torch.utils._pytree import tree_flatten, tree_unflatten

    SCALES = {torch.float32: 1.03, torch.bfloat16: 1.1}


def with_largest_row_scaled(tensor, scale):
    rows = tensor.detach().clone().reshape(-1, tensor.shape[-1] if tensor.ndim else 1)
    rows[rows.float().norm(dim=1).argmax()] *= scale
    return rows.reshape(tensor.shape)


def compiled(module):
    torch.compiler.reset()
    return torch.compile(module)


@needs("torch")
class Layers(InFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "nanhound-reports").touch()  # so that no time goes into pages

    def check(self, names):
        for name in names:
            for dtype, scale in SCALES.items():
                with self.subTest(name, dtype=dtype), warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    self.check_one(name, dtype, scale)

    def check_one(self, name, dtype, scale):
        module, args = layers.call_of(name, dtype)
        try:
            results, structure = tree_flatten(layers.call_of(name, dtype)[0](*args))
        except NotImplementedError:  # PyTorch has no kernel for it
            self.assertEqual(dtype, torch.bfloat16)
            return
        if not os.environ.get("NANHOUND_COMPILE"):
            verify(module, module, args)
        elif name == "MultiLabelMarginLoss":  # docs/findings.md has this fault
            self.assertRaises(AssertionError, verify, compiled(module), module, args)
        else:
            verify(compiled(module), module, args)
        results[0] = with_largest_row_scaled(results[0], scale)
        with self.assertRaisesRegex(AssertionError, "^(suspect|violation): in the result"):
            assert_correct(tree_unflatten(results, structure), module, *args)

    def test_every_layer_has_a_call(self):
        names = [
            name
            for name, it in vars(torch.nn).items()
            if isinstance(it, type) and issubclass(it, torch.nn.Module)
        ]
        excused = tuple(layers.WITHOUT_A_CALL.split())
        self.assertEqual(
            [it for it in names if it not in layers.CALLS and not it.startswith(excused)], []
        )

    def test_layers_pass_and_fail_with_one_row_scaled(self):
        self.check(it for it in layers.CALLS if hasattr(torch.nn, it))

    def test_blocks_pass_and_fail_with_one_row_scaled(self):
        self.check(layers.BLOCKS)

    def test_one_row_of_a_blocks_gradient(self):
        """In bf16 rounding decides which of a ResNet's units are dead, and that hides it."""
        for name in layers.BLOCKS:
            for dtype, scale in list(SCALES.items())[: 1 if name == "ResNet" else 2]:
                module, args = layers.call_of(name, dtype)
                module.requires_grad_(False)

                def kernel(x, *others, module=module, scale=scale):
                    x = x.clone()
                    x.register_hook(lambda it: with_largest_row_scaled(it, scale))
                    return module(x, *others)

                with (
                    self.subTest(name, dtype=dtype),
                    self.assertRaisesRegex(AssertionError, "^suspect: in the gradient of x"),
                ):
                    verify(kernel, module, args)


if __name__ == "__main__":
    main()
