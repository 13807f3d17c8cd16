"""verify. It imports PyTorch only when it is called."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._result import Result


def verify(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    contract: str = "",
    overwrites: Iterable[int | str] = (),
    fuzz: str | int | None = None,
    operands: str | None = None,
    sizes: str | None = None,
    fixed: Iterable[int | str] = (),
    seed: int = 0,
) -> Result:
    """Asserts that a kernel computes what a function or a module of PyTorch means.

        verify(my_rms_norm, reference, (x, weight), fuzz="10s")

    It judges the outputs, what is written in place, and the gradient of each argument and parameter
    that requires one. Your tensors, their gradients and the random state stay as they are.

    `overwrites` has the arguments, by position or name, that the kernel may destroy. `fuzz` is a
    time or a count of draws, in which values and strides vary, but for the arguments in `fixed`.
    Shapes vary too with `operands`, as in "x[m, n], w[n]", within `sizes`, as in "n % 8 == 0".

    It raises as `assert_correct` does. A failure is saved under nanhound-reports, with a page and a
    script that repeats it.
    """
    __tracebackhide__ = True
    for role, function in ("kernel", kernel), ("reference", reference):
        if not callable(function):
            raise TypeError(
                f"the {role} is a function or a module, not a {type(function).__name__}"
            )
    if not isinstance(args, (tuple, list)):
        raise TypeError(f"args is a tuple, as in (x,), not a {type(args).__name__}")
    if type(seed) is not int or not 0 <= seed < 2**63:
        raise ValueError(f"seed is a whole number from 0, not {seed!r}")
    from ._verifying.verification import Options, Verification

    options = Options(contract, overwrites, fuzz, operands, sizes, fixed, seed)
    verification = Verification(kernel, reference, tuple(args), dict(kwargs or {}), options)
    verdict = verification.run()
    if verdict.failures:
        verification.fail(verdict)
    return verdict.result
