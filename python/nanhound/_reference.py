"""assert_correct, where the reference is a function."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any

from ._arrays import dtype_name
from ._recording import judging
from ._recording.formula import Narrowing
from ._recording.judging import Expected
from ._recording.pages import explained
from ._recording.values import is_wider
from ._result import Result
from ._trees import leaves


def _is_of_pytorch(reference: object, arguments: list[Any]) -> bool:
    torch = sys.modules.get("torch")
    if torch and (isinstance(reference, torch.nn.Module) or any(map(torch.is_tensor, arguments))):
        return True
    if "jax" in sys.modules:
        return False
    if torch and not any(map(judging.is_array, arguments)):
        return True
    raise TypeError("a reference is a formula, or a function of PyTorch's tensors or of JAX's")


def check(
    got: object, reference: Callable[..., Any], args: Any, kwargs: dict[str, Any], contract: str
) -> Result:
    __tracebackhide__ = True
    arguments = [it for _, it in leaves((args, kwargs), "")]
    framework = "pytorch" if _is_of_pytorch(reference, arguments) else "jax"
    recorder = importlib.import_module(f"._recording.{framework}", __package__)
    expected: dict[str, Expected] = recorder.record(reference, args, kwargs)
    results = dict(leaves(got, "the result"))
    if not any(it.value for it in expected.values()):
        raise ValueError(judging.NOTHING_TO_JUDGE)
    if mismatch := judging.find_mismatch(results, expected):
        raise explained([mismatch])
    narrowing = _narrowing_of(results, expected, arguments)
    outcome = judging.joined(
        judging.judge(name, it, expected[name], narrowing, contract) for name, it in results.items()
    )
    if outcome.failures:
        raise explained(outcome.failures)
    return Result(outcome.resolution)


def _narrowing_of(
    results: dict[str, Any], expected: dict[str, Expected], arguments: list[Any]
) -> Narrowing:
    """The kernel's operands are taken to have the dtype of a result that is narrower than the
    reference's."""
    dtypes = (
        (dtype_name(it), expected[name].value)
        for name, it in results.items()
        if judging.is_array(it)
    )
    narrow = judging.narrowest(it for it, value in dtypes if value and is_wider(value.dtype, it))
    return Narrowing(narrow, narrow not in map(dtype_name, filter(judging.is_array, arguments)))
