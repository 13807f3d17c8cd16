"""Library functions and activations, in their operand's own format."""

from typing import Callable

import numpy as np
import torch
from right_choices import Choices

LOG2_E = 1.4426950408889634


def library(choices: Choices, function: Callable, x: np.ndarray) -> np.ndarray:
    """NumPy's vector code errs by a few ULPs, and by way of f64 the result is correctly rounded."""
    if choices.flag("functions in f64"):
        return function(x.astype(np.float64)).astype(x.dtype)
    return function(x)


def exp(choices: Choices, x: np.ndarray) -> np.ndarray:
    if choices.flag("exp by exp2"):
        return library(choices, np.exp2, x * LOG2_E)
    return library(choices, np.exp, x)


def rsqrt(choices: Choices, x: np.ndarray) -> np.ndarray:
    return library(choices, lambda it: 1 / np.sqrt(it), x)


def erf(x: np.ndarray) -> np.ndarray:
    return torch.from_numpy(np.array(x, np.float64)).erf().numpy().astype(x.dtype)


def sigmoid(choices: Choices, x: np.ndarray) -> np.ndarray:
    return 1 / (1 + exp(choices, -x))


def silu(choices: Choices, x: np.ndarray) -> np.ndarray:
    return x * sigmoid(choices, x) if choices.flag("by sigmoid") else x / (1 + exp(choices, -x))


def gelu(choices: Choices, x: np.ndarray, approximate: str = "none") -> np.ndarray:
    if approximate == "none":
        return 0.5 * x * (1 + erf(x * 0.5**0.5))
    inner = (2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)
    return 0.5 * x * (1 + library(choices, np.tanh, inner))


def softplus(choices: Choices, x: np.ndarray) -> np.ndarray:
    return np.where(x > 20, x, library(choices, np.log1p, exp(choices, x)))
