"""The ways in to tracing. They import a framework, and NumPy, only when they are called."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, TypeVar

from ._command import find_command
from ._error import NumericalError
from ._folders import DEFAULT_FOLDER

_Result = TypeVar("_Result")


def watch(
    model: Any = None,
    *,
    on_error: Literal["raise", "log"] = "raise",
    out: str | os.PathLike[str] = DEFAULT_FOLDER,
    history_bytes: int = 512 << 20,
) -> AbstractContextManager[list[NumericalError]]:
    """Follows the PyTorch code in a `with` block, and explains the first bad value that does harm.

    It raises NumericalError, at the latest on leaving the block. With on_error="log" it logs each
    distinct error, adds it to the list that `as` names, and goes on. `model` gives names to modules
    and parameters. A case and a report for each error go to a new folder under `out`. The tensors
    that are kept to look back on take at most `history_bytes`.
    """
    if on_error not in ("raise", "log"):
        raise ValueError(f'on_error is "raise" or "log", not {on_error!r}')
    if not isinstance(history_bytes, int) or history_bytes < 0:
        raise ValueError(f"history_bytes is a number of bytes, not {history_bytes!r}")
    _require("watch", "torch")
    from ._tracing.pytorch.watcher import Watcher

    return Watcher(model, on_error == "raise", Path(out).absolute(), history_bytes)


def explain(
    fn: Callable[..., _Result], /, *args: Any, out: str | os.PathLike[str] = DEFAULT_FOLDER
) -> _Result:
    """Calls a TensorFlow function eagerly, and returns its result if that is sound.

    Otherwise it raises NumericalError, as `watch` does, with a case and a report under `out`.
    """
    if not callable(fn):
        raise TypeError(f"explain takes a function and its arguments, not a {type(fn).__name__}")
    _require("explain", "tensorflow")
    from ._tracing.tensorflow.explain import explain_call

    return explain_call(fn, args, Path(out).absolute())


def _require(function: str, framework: str) -> None:
    """Fails now, and not hours into a run, when there is something to explain."""
    for package in (framework, "numpy"):
        if not importlib.util.find_spec(package):
            raise ModuleNotFoundError(
                f"nanhound.{function} needs {package}: pip install {package}", name=package
            )
    find_command()
