"""The contract options winograd and fft, on real convolutions by those methods in f32."""

from __future__ import annotations

import functools
import os
import unittest
from typing import Any
from unittest import mock

from nanhound import assert_correct
from packages import main, needs

for of_the_sanitizer in "LD_PRELOAD", "ASAN_OPTIONS":  # they have done their work in this process
    os.environ.pop(of_the_sanitizer, None)

Array = Any
FORMULA = "conv2d(x, w, padding=1)"
POINTS = {2: (0, 1, -1), 4: (0, 1, -1, 2, -2)}


def toom_cook(outputs: int) -> list[Array]:
    """A', G and B' of F(outputs, 3), on those points and on infinity."""
    import numpy as np

    points = POINTS[outputs]

    def powers(count: int) -> Array:
        return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])

    sizes = np.array([np.prod([p - q for q in points if q != p]) for p in points] + [1])[:, None]
    whole = np.round(np.linalg.inv(powers(outputs + 2)).T * sizes)
    return [it.astype("f4") for it in (powers(outputs).T, powers(3) / sizes, whole)]


def winograd(x: Array, w: Array, outputs: int) -> Array:
    import numpy as np

    a, g, b = toom_cook(outputs)
    height, width = x.shape[2:]
    x = np.pad(x, [(0, 0), (0, 0), (1, 1 + -height % outputs), (1, 1 + -width % outputs)])
    windows = np.lib.stride_tricks.sliding_window_view(x, (outputs + 2, outputs + 2), (2, 3))
    tiles, filters = b @ windows[:, :, ::outputs, ::outputs] @ b.T, g @ w @ g.T
    total = sum(tiles[:, None, c] * filters[:, c, None, None] for c in range(x.shape[1]))
    y = (a @ total @ a.T).swapaxes(3, 4)
    return y.reshape(*y.shape[:2], y.shape[2] * outputs, -1)[..., :height, :width]


def transform(x: Array, sign: int) -> Array:
    """A radix-2 FFT of the last axis, with every step in complex64."""
    import numpy as np

    half = x.shape[-1] // 2
    if half == 0:
        return x
    twiddles = np.exp(sign * 1j * np.pi * np.arange(half) / half).astype("c8")
    even, odd = transform(x[..., ::2], sign), transform(x[..., 1::2], sign) * twiddles
    return np.concatenate([even + odd, even - odd], -1)


def by_fft(x: Array, w: Array) -> Array:
    import numpy as np

    size = 1 << (max(x.shape[2:]) + 1).bit_length()

    def planes(it: Array, sign: int) -> Array:
        it = np.pad(it, [(0, 0), (0, 0), *((0, size - n) for n in it.shape[2:])]).astype("c8")
        return transform(transform(it, sign).swapaxes(2, 3), sign).swapaxes(2, 3)

    inputs, filters = planes(x, -1), planes(w[..., ::-1, ::-1], -1)
    total = sum(inputs[:, None, c] * filters[:, c] for c in range(x.shape[1]))
    return planes(total, 1).real[..., 1 : 1 + x.shape[2], 1 : 1 + x.shape[3]] / np.float32(size**2)


METHODS = {
    "F(2, 3)": ("winograd", functools.partial(winograd, outputs=2)),
    "F(4, 3)": ("winograd", functools.partial(winograd, outputs=4)),
    "FFT": ("fft", by_fft),
}


def operands(kind: str, channels: int, side: int = 14) -> tuple[Array, Array]:
    import numpy as np

    random = np.random.default_rng(channels)
    x = random.standard_normal((2, channels, side, side - 1), "f4")
    w = random.standard_normal((4, channels, 3, 3), "f4")
    if kind == "positive":
        return 1 + abs(x) / 8, 1 + abs(w) / 8
    if kind == "constant":
        return np.full_like(x, 0.7), np.full_like(w, 0.3)
    if kind == "patchy":  # some elements have only products of zero
        x[..., 3:9, 2:7] = 0
        x[..., 5, 4], w[..., 1, 1] = 1, 0
    if kind == "spiked":
        x[0, 0, 5, 5] = 100
    if kind == "tiny":
        return x * np.float32(1e-25), w * np.float32(1e-18)
    return x, w


@needs("numpy")
class Transforms(unittest.TestCase):
    def test_the_bound_holds_the_growth_of_the_transforms(self) -> None:
        for outputs in POINTS:
            a, g, b = map(abs, toom_cook(outputs))
            self.assertLess((a @ (g * b.sum(1)[:, None])).max(), 30)

    def test_each_method_passes_under_its_option(self) -> None:
        for name, (option, convolve) in METHODS.items():
            for kind in "normal", "positive", "constant", "patchy", "spiked", "tiny":
                for channels in 1, 3, 64:
                    with self.subTest(name, kind=kind, channels=channels):
                        x, w = operands(kind, channels)
                        assert_correct(convolve(x, w), FORMULA, x=x, w=w, contract=option)

    def test_without_the_option_the_explanation_names_it(self) -> None:
        x, w = operands("patchy", 3)
        for name, (option, convolve) in METHODS.items():
            with self.subTest(name), self.assertRaisesRegex(AssertionError, f"which.* {option} "):
                assert_correct(convolve(x, w), FORMULA, x=x, w=w)

    def test_a_lost_tap_or_weight_fails_under_the_option(self) -> None:
        for name, (option, convolve) in METHODS.items():
            for channels, lost in (3, slice(None)), (64, slice(None)), (64, 7):
                x, w = operands("normal", channels)
                short = w.copy()
                short[:, lost, 2, 2] = 0
                for contract in option, "":
                    with self.subTest(name, channels=channels, lost=lost, contract=contract):
                        with self.assertRaisesRegex(AssertionError, "violation|suspect") as caught:
                            assert_correct(convolve(x, short), FORMULA, x=x, w=w, contract=contract)
                        self.assertNotIn("a convolution by", str(caught.exception))

    def test_an_input_that_dwarfs_the_rest_leaves_no_verdict(self) -> None:
        x, w = operands("normal", 3)
        x[0, 0, 5, 5] = 1e7
        for name, (option, convolve) in METHODS.items():
            with self.subTest(name), self.assertRaisesRegex(AssertionError, "inconclusive"):
                assert_correct(convolve(x, w), FORMULA, x=x, w=w, contract=option)

    def test_an_infinity_may_spread_as_nan_only_under_the_option(self) -> None:
        import numpy as np

        x, w = operands("normal", 3)
        x[0, 0, 5, 5] = np.inf
        for name, (option, convolve) in METHODS.items():
            with self.subTest(name), np.errstate(invalid="ignore"):
                y = convolve(x, w)
                assert_correct(y, FORMULA, x=x, w=w, contract=option)
                self.assertRaises(AssertionError, assert_correct, y, FORMULA, x=x, w=w)

    def test_the_option_reaches_into_a_formula_and_to_a_large_step(self) -> None:
        x, w = operands("patchy", 32, side=62)
        b = w[:, 0, 0, 0].copy()
        formula = "relu(conv2d(x * 2, w, b, padding=1))"
        for name, (option, convolve) in METHODS.items():
            with self.subTest(name):
                y = (convolve(x * 2, w) + b[:, None, None]).clip(0)
                assert_correct(y, formula, x=x, w=w, b=b, contract=option)
                y[1, 2, 30:, 7] += 0.5
                with self.assertRaises(AssertionError):
                    assert_correct(y, formula, x=x, w=w, b=b, contract=option)

    def test_the_options_change_no_other_product(self) -> None:
        x, w = operands("normal", 1)
        y = x * w[0, 0, 0, 0] + 1e-5
        for formula, contract in (
            ("conv2d(x, w[:1, :, :1, :1])", "winograd"),
            ("linear(x[..., None], w[0, 0, 0, :1])", "winograd,fft"),
        ):
            with self.subTest(formula), self.assertRaises(AssertionError):
                assert_correct(y, formula, x=x, w=w, contract=contract)


@needs("torch")
class Modes(unittest.TestCase):
    def test_cudnn_uses_tf32_only_if_matmul_does(self) -> None:
        """These are settings of the process, so they need no GPU."""
        import torch
        from nanhound._worker.with_torch import PyTorch

        framework = PyTorch("cpu")
        for modes, is_allowed in ([], False), (["tf32"], True):
            torch.backends.cudnn.allow_tf32 = not is_allowed
            torch.backends.cuda.matmul.allow_tf32 = False
            with mock.patch.object(framework, "gpu", "a GPU"):
                framework.select_modes(modes)
            self.assertEqual(torch.backends.cudnn.allow_tf32, is_allowed)


if __name__ == "__main__":
    main()
