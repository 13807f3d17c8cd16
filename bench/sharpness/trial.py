"""A problem's kernels run on one draw of its operands, beside PyTorch's two references."""

import math
import zlib
from dataclasses import dataclass

import torch
from kernel import Draw, Kernel, Operands, Problem, Results
from torch import Tensor

# Errors add in squares, so at this ratio a bug's own error is larger than all the rounding.
LEAST_EXCESS = 1.5


@dataclass(frozen=True)
class Trial:
    problem: Problem
    kernel: Kernel
    operands: Operands
    got: tuple[Tensor, ...]
    exact: tuple[Tensor, ...]  # the reference in f64
    pytorch: tuple[Tensor, ...]  # the reference in the kernel's dtypes


def as_tuple(results: Results) -> tuple[Tensor, ...]:
    return results if isinstance(results, tuple) else (results,)


def run_trials(problem: Problem, seed: int) -> list[Trial]:
    """The operands depend on the seed and the problem's name, and not on which others are run."""
    operands = problem.operands(Draw(zlib.crc32(f"{seed} {problem.name}".encode())))
    doubles = {name: x.double() if x.is_floating_point() else x for name, x in operands.items()}
    exact = as_tuple(problem.reference(**doubles))
    own = as_tuple(problem.reference(**operands))
    trials = []
    for kernel in problem.kernels():
        got = as_tuple(kernel.run(**operands))
        pytorch = tuple(x.to(result.dtype) for x, result in zip(own, got))
        trials.append(Trial(problem, kernel, operands, got, exact, pytorch))
    return trials


def root_mean_square(x: Tensor) -> float:
    return x.square().mean().sqrt().nan_to_num(math.inf, math.inf).item()


def relative_errors(trial: Trial) -> list[float]:
    """Of each result, in units of its dtype's epsilon."""
    return [
        root_mean_square(got.double() - exact)
        / root_mean_square(exact)
        / torch.finfo(got.dtype).eps
        for got, exact in zip(trial.got, trial.exact)
    ]


def excess(trial: Trial, trials: list[Trial]) -> float:
    """Its error over that of the worst right kernel, in the result where that ratio is largest."""
    rights = [relative_errors(other) for other in trials if other.kernel.is_right]
    # A single number may round well by luck, so no less than half an ULP is taken for it.
    floors = [0.5 if got.numel() == 1 else 0 for got in trial.got]
    roundings = map(max, floors, *rights)
    return max(error / rounding for error, rounding in zip(relative_errors(trial), roundings))
