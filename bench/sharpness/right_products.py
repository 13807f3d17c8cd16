"""Matrix products, on ordinary arithmetic or on tensor cores, before their result is narrowed."""

import numpy as np
import right_tensor_cores as cores
from right_choices import Choices
from right_data import DTYPES, F32
from right_sums import in_tiles, sequential, total, tree

LONGEST_LOOP = 256  # steps in Python, beyond which a sum gets more lanes, to save time


def with_fma(choices: Choices, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    lanes = max(choices.pick("fma lanes", (1, 1, 4, 16)), x.shape[-1] // LONGEST_LOOP)
    products = in_tiles(x.astype(np.float64) * y, min(lanes, x.shape[-1]))
    sums = np.zeros_like(products[..., 0, :], F32)
    for step in range(products.shape[-2]):
        sums = (sums + products[..., step, :]).astype(F32)
    return tree(sums)


def on_tensor_cores(
    choices: Choices, x: np.ndarray, y: np.ndarray, dtype: str, longest_run: int
) -> np.ndarray:
    """Runs of terms are summed on the core, and their sums are added in f32."""
    if dtype == "f32":
        dtype, truncate = "tf32", choices.flag("tf32 truncated")
        choices.contract = "inputs=tf32"
        x, y = cores.to_tf32(x, truncate), cores.to_tf32(y, truncate)
    else:
        x, y = x.astype(DTYPES[dtype]), y.astype(DTYPES[dtype])
    model = choices.pick("model", cores.models_for(dtype))
    run = min(choices.pick("run", (32, 128, 128, 512, 1 << 20)), longest_run, x.shape[-1])
    return sequential(cores.dot(model, dtype, in_tiles(x, run), in_tiles(y, run)))


def product(
    choices: Choices, a: np.ndarray, b: np.ndarray, dtype: str, longest_run: int = 1 << 20
) -> np.ndarray:
    """`dtype` is that of the factors, though the arrays may hold them with more bits."""
    if a.dtype == np.float64:
        return a @ b
    methods = ("blas", "terms", "terms", "fma") + ("tensor cores",) * (1 if dtype == "f32" else 3)
    method = choices.pick("product", methods)
    if method == "blas":
        return a @ b
    x, y = a[..., :, None, :], np.ascontiguousarray(b.swapaxes(-1, -2))[..., None, :, :]
    if method == "tensor cores":
        return on_tensor_cores(choices, x, y, dtype, longest_run)
    return with_fma(choices, x, y) if method == "fma" else total(choices, x * y)


def narrows_factors(choices: Choices, dtype: str) -> bool:
    """Whether the products so far have rounded their factors to that dtype."""
    return dtype != "f32" and choices.made.get("product") == "tensor cores"
