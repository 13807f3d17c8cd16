"""Tries the modules that add most to the error in the reference's dtype."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from ..._trees import leaves, rebuilt
from ..._verifying.placement import have_same_bits
from .. import running
from ..running import Tensor
from .pairing import is_inside
from .results import Comparison, Remedy
from .runs import Runs
from .traces import Trace

_COUNTS = (1, 4)
_LEAST_GAIN = 0.15  # of the whole difference


@contextmanager
def _widened(module: Any, dtype: Any, is_last: bool) -> Iterator[None]:
    """Its results go back to the dtype of what it is given, unless they end the model."""
    own = narrow = running.dtype_of(module)
    autocasts = ExitStack()

    def cast(tree: Any, to: Any) -> Any:
        return rebuilt(tree, "", lambda _, it: it.to(to) if running.is_float(it) else it)

    def before(_: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        nonlocal narrow
        given = (it.dtype for _, it in leaves((args, kwargs), "") if running.is_float(it))
        narrow = next(given, own)
        autocasts.enter_context(running.without_autocast())
        return cast((args, kwargs), dtype)

    def after(_: Any, args: Any, result: Any) -> Any:
        autocasts.close()
        return result if is_last or narrow is None else cast(result, narrow)

    with (
        autocasts,
        module.register_forward_pre_hook(before, with_kwargs=True),
        module.register_forward_hook(after),
    ):
        yield


def _difference_with(names: list[str], runs: Runs, dtype: Any, last: str) -> float:
    pairing = runs.pairing
    theirs = running.tensors_of(pairing.references[""])
    originals = {id(pairing.tensors[name]): theirs.get(name) for name in pairing.rounded}

    def wide(_: str, it: Tensor) -> Tensor:
        original = originals.get(id(it))
        source = it if original is None else original
        return source.detach().to(it.device, dtype) if running.is_float(it) else it

    with ExitStack() as stack:
        for name in names:
            stack.enter_context(running.standing_in(pairing.candidates[name], wide))
            stack.enter_context(_widened(pairing.candidates[name], dtype, name == last))
        return runs.difference_now()


def _maker_of_main(runs: Runs, ours: Trace) -> str:
    main = runs.spool.get(ours.results()[runs.theirs.main])
    return next(
        key.call.module
        for key, it in ours.values.items()
        if key.is_result
        and it.like.shape == main.shape
        and have_same_bits(runs.spool.get(it), main)
    )


def find_remedy(comparison: Comparison, runs: Runs, ours: Trace) -> Remedy | None:
    """More modules are named only if they help much more."""
    dtype = torch.promote_types(runs.dtype or torch.float32, torch.float32)
    ranked, last = [it.name for it in comparison.ranking if it.name], _maker_of_main(runs, ours)
    best, least = None, comparison.difference or 0
    gain = _LEAST_GAIN * least
    for count in _COUNTS:
        top = ranked[:count]
        names = [name for name in top if not any(is_inside(name, it) for it in top)]
        try:
            left = _difference_with(names, runs, dtype, last)
        except (RuntimeError, TypeError, ValueError):  # some module takes no such dtype
            continue
        if left < least - gain:
            best, least = Remedy(names, str(dtype).removeprefix("torch."), left), left
    return best
