"""Declares a function as a kernel, for the backend python:FILE."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    function: Callable[..., Any]
    texts: dict[str, str | None]
    device: str | None
    reference: Callable[..., Any] | None = None  # the worker writes the formula from it


declared: list[Declaration] = []


def kernel(
    formula: str | Callable[..., Any],
    operands: str,
    *,
    dtypes: str = "f32",
    sizes: str | None = None,
    layout: str = "dense",
    device: str | None = None,
    name: str | None = None,
) -> Callable[[Function], Function]:
    """Says what a function should compute, and on which operands. The function is not changed.

        @nanhound.kernel("silu(a) * b", "a[m, n], b[m, n]", dtypes="f16, f32")
        def swiglu(a, b): ...

    In place of the formula it takes a function or a module of PyTorch, which is called with the
    operands in their order here. It must do the same for every size, and return one tensor.

        @nanhound.kernel(lambda a, b: F.silu(a) * b, "a[m, n], b[m, n]", dtypes="f16, f32")

    `sizes` limits the axes and the values of operands, as in "n % 8 == 0, 0 <= t < n".

    The kernel is called with the operands in their order here, and returns its result. If it has a
    parameter `out` that is no operand, it writes the result there instead.
    """
    reference, own_text = (formula, "") if callable(formula) else (None, formula)
    texts = dict(formula=own_text, operands=operands, dtypes=dtypes, sizes=sizes, layout=layout)
    for field, text in {**texts, "device": device, "name": name}.items():
        if not isinstance(text, (str, type(None))):
            raise TypeError(f"a kernel's {field} must be one string, not {text!r}")

    def declare(function: Function) -> Function:
        own_name = name or getattr(function, "__name__", "")
        declared.append(Declaration(function, {**texts, "name": own_name}, device, reference))
        return function

    return declare
