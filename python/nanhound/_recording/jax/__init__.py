"""The recorder of JAX."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.extend.core import set_current_trace

from ..._trees import leaves, rebuilt
from ..judging import Expected, is_array
from .recorder import Recorder


def _traced(tree: Any, recorder: Recorder) -> Any:
    """NumPy's arrays are traced too, or NumPy would compute `x @ w` where nothing records it."""

    def trace(leaf: Any) -> Any:
        return recorder.argument(leaf) if isinstance(leaf, (jax.Array, np.ndarray)) else leaf

    return rebuilt(tree, "", lambda _, it: jax.tree_util.tree_map(trace, it))


def _expectation_of(result: Any, recorder: Recorder) -> Expected:
    if isinstance(result, jax.Array):
        own = jax.ShapeDtypeStruct(result.shape, result.dtype)
        return Expected(own, recorder.lift(result).node.value, tuple(result.shape))
    if is_array(result):
        raise TypeError(f"the reference returns a {type(result).__name__}, and not an array of JAX")
    return Expected(result)


def record(reference: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> dict[str, Expected]:
    """What it returns, by name."""
    recorder = Recorder()
    args, kwargs = _traced((args, kwargs), recorder)
    with set_current_trace(recorder):
        result = reference(*args, **kwargs)
    if recorder.refusal:
        raise recorder.refusal
    return {name: _expectation_of(it, recorder) for name, it in leaves(result, "the result")}
