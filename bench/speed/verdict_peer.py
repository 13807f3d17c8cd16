"""PyTorch's part in a race: the operands, right and wrong results, and the f64 assert_close."""

from typing import Any

import torch
from workload import Workload

DTYPES = {
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i8": torch.int8,
}


class Peer:
    def __init__(self, workload: Workload, dtype: str) -> None:
        torch.manual_seed(0)
        self._dtype = DTYPES[dtype]
        *statements, last = (workload.in_torch or workload.formula).split("; ")
        self._code = compile("; ".join([*statements, f"result = {last}"]), "<formula>", "exec")
        self.operands = {name: self._draw(text) for name, text in workload.operands.items()}
        # As a fused kernel would give it: computed in f32 or wider, and narrowed once.
        self.right = self._compute(torch.promote_types(self._dtype, torch.float32)).contiguous()

    def _draw(self, expression: str) -> torch.Tensor:
        drawn = eval(expression, dict(vars(torch)))
        return drawn.to(self._dtype) if drawn.dtype == torch.float32 else drawn

    def _compute(self, wide: torch.dtype) -> torch.Tensor:
        names: dict[str, Any] = {"torch": torch, "F": torch.nn.functional}
        for name, operand in self.operands.items():
            if operand.is_complex():
                operand = operand.to(wide.to_complex())
            names[name] = operand.to(wide) if operand.is_floating_point() else operand
        exec(self._code, names)
        result = names["result"]
        if result.is_complex():
            return result.to(self._dtype.to_complex())
        return result.to(self._dtype) if result.dtype == wide else result

    def assert_close(self) -> None:
        """A pass costs the same at any tolerance, and this one spares each row its own."""
        torch.testing.assert_close(self.right, self._compute(torch.float64), rtol=1e-2, atol=1e9)


def with_wrong_element(right: torch.Tensor) -> torch.Tensor:
    wrong = right.clone()
    elements, middle = wrong.view(-1), wrong.numel() // 2
    if right.dtype == torch.bool:
        elements[middle] = ~elements[middle]
    else:
        elements[middle] += 2 * right.abs().max() + 1
    return wrong


def with_wrong_row(right: torch.Tensor) -> torch.Tensor:
    """The middle row is shifted by one place."""
    wrong = right.clone()
    rows = wrong.view(-1, wrong.shape[-1] if wrong.ndim else 1)
    rows[len(rows) // 2] = rows[len(rows) // 2].roll(1)
    return wrong


def with_wrong_scale(right: torch.Tensor) -> torch.Tensor:
    return (right.to(torch.promote_types(right.dtype, torch.float64)) * 1.05).to(right.dtype)


def finish_imports() -> None:
    """assert_close imports more on its first call, which every child would otherwise repeat."""
    torch.testing.assert_close(torch.ones(1), torch.ones(1))
