"""The checks of a whole model. They import PyTorch only when they are called."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._folders import DEFAULT_FOLDER

if TYPE_CHECKING:
    from ._models.auditing.results import Audit
    from ._models.comparing.results import Comparison
    from ._models.headroom import Headroom


def audit(
    model: Any = None,
    *,
    on_error: Literal["raise", "log"] = "raise",
    out: str | os.PathLike[str] = DEFAULT_FOLDER,
) -> AbstractContextManager[Audit]:
    """Judges each op of PyTorch that runs in a `with` block, on the inputs that it had.

        with nanhound.audit(model):
            model(batch).loss.backward()

    It raises NumericalError at the first wrong op, with its module and line, and saves a reduced
    call of it under `out`. With on_error="log" it logs each distinct error, adds it to the list
    that `as` names, and goes on. At the end it says which ops it could not judge.
    """
    if on_error not in ("raise", "log"):
        raise ValueError(f'on_error is "raise" or "log", not {on_error!r}')
    if model is not None:
        _require_module(model, "the model", may_be_scripted=True)
    from ._models.auditing.auditor import auditing

    return auditing(model, on_error == "raise", Path(out).absolute())


def compare(
    candidate: Any,
    reference: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    contract: str = "",
) -> Comparison:
    """Says which modules of a model differ from another form of it by more than rounding.

        print(nanhound.compare(model_in_bf16, model, (tokens,)))

    The two may differ in dtype, device, compilation or patched modules. Each module of the
    candidate is judged on its own inputs, and so are its gradients unless this is called under
    `torch.no_grad()`. The result's `wrong` and `unjudged` are lists of modules' names, and if both
    are empty the difference is only rounding. Both models stay as they are.
    """
    _require_module(candidate, "the candidate")
    _require_module(reference, "the reference")
    _require_tuple(args)
    from ._models.comparing.comparison import compare_models

    return compare_models(candidate, reference, (tuple(args), dict(kwargs or {})), contract)


def headroom(
    model: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    dtype: Any = "f16",
) -> Headroom:
    """Says how near each module's values would come to the ends of a narrower dtype.

        print(nanhound.headroom(model, (tokens,), dtype="f16"))

    It returns rows with a module's `name` and `margin`, the least margin first. Below 1 the module
    would overflow. If the model returns a loss, its gradients count too. The model stays as it is.
    """
    _require_module(model, "the model")
    _require_tuple(args)
    from ._models.headroom import measure_headroom

    return measure_headroom(model, (tuple(args), dict(kwargs or {})), dtype)


def _require_module(it: Any, role: str, may_be_scripted: bool = False) -> None:
    import torch

    if not isinstance(it, torch.nn.Module):
        raise TypeError(f"{role} is a torch.nn.Module, not a {type(it).__name__}")
    if not may_be_scripted and any(isinstance(own, torch.jit.ScriptModule) for own in it.modules()):
        raise TypeError(f"{role} has TorchScript, which hides its modules; pass it unscripted")


def _require_tuple(args: object) -> None:
    if not isinstance(args, (tuple, list)):
        raise TypeError(f"args is a tuple, as in (x,), not a {type(args).__name__}")
