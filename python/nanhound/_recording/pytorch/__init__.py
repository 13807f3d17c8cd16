"""The recorder of PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..._trees import leaves
from ..judging import Expected, is_array
from ..values import Value
from .memory import dtype_of
from .recorder import Recorder
from .statements import Writer, masked_rows

_EXPORTS = ("numpy", "tolist", "__array__", "__dlpack__")
_ATTENTION_PARAMETERS = ("query", "key", "value", "attn_mask", "dropout_p", "is_causal", "scale")


@contextmanager
def _setting(name: str, value: bool) -> Iterator[None]:
    """One of PyTorch's switches. A release without it behaves as if it had that value."""
    before = getattr(torch._C, f"_get_{name}", lambda: value)()
    if before != value:
        getattr(torch._C, f"_set_{name}")(value)
    try:
        yield
    finally:
        if before != value:
            getattr(torch._C, f"_set_{name}")(before)


class _Functions(TorchFunctionMode):  # type: ignore[misc]
    """Sees the calls that never reach ATen whole. While any such mode is on, the layers of a
    transformer also leave their fused paths."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if name in _EXPORTS and args[0].is_floating_point():
            advice = "nanhound follows only what PyTorch's own ops compute"
            self._recorder.refuse(f"takes values out of PyTorch by {name}()", advice)
        self._recorder.function = name
        if name == "lstm":
            with _setting("mkldnn_enabled", False):
                return function(*args, **kwargs)
        result = function(*args, **kwargs)
        if name == "scaled_dot_product_attention":
            self._keep_whole(result, dict(zip(_ATTENTION_PARAMETERS, args)) | kwargs)
        return result

    def _keep_whole(self, result: Any, named: dict[str, Any]) -> None:
        """PyTorch takes attention apart for operands that its fused kernels refuse."""
        memory = self._recorder.memory
        if result.numel() == 0 or any(
            named[it].dtype != result.dtype for it in ("query", "key", "value")
        ):
            return  # autocast has cast them, and the steps say so
        with self._recorder.paused():
            if masked_rows(named.get("attn_mask")) is not None:
                return  # the steps say what those rows get
        writer = Writer(lambda it: memory.read(it) if torch.is_tensor(it) else None)
        spelt = ", ".join(f"{key}={writer.spell(it)}" for key, it in named.items())
        text, line = f"scaled_dot_product_attention({spelt})", self._recorder.line_here()
        memory.write(result, Value(text, writer.inputs, dtype_of(result), "attention", line))


@contextmanager
def recording(recorder: Recorder | None = None) -> Iterator[Recorder]:
    """Afterwards the caller's tensors hold what they held before.

    Attention that is taken apart stays in its dtype. Its cast up to f32 would be no demand of the
    user's, and fused kernels do not meet it.
    """
    recorder = recorder or Recorder()
    with ExitStack() as stack:
        stack.callback(recorder.memory.restore)
        stack.enter_context(_setting("cudnn_enabled", False))
        stack.enter_context(_setting("math_sdp_allow_fp16_bf16_reduction", True))
        stack.enter_context(_Functions(recorder))
        stack.enter_context(recorder)
        yield recorder
    if recorder.refusal:
        raise recorder.refusal


def expectation_of(result: Any, recorder: Recorder) -> Expected:
    if torch.is_tensor(result):
        value = recorder.memory.read(result)
        return Expected(result, value, tuple(result.shape), is_gradient=value.is_of_backward)
    if isinstance(result, float) and result in recorder.numbers:
        value = recorder.numbers[result]
        return Expected(torch.tensor(result, dtype=getattr(torch, value.dtype)), value)
    if is_array(result):
        raise TypeError(
            f"the reference returns a {type(result).__name__}, and not a tensor of PyTorch"
        )
    return Expected(result)


def record(reference: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> dict[str, Expected]:
    """What it returns, by name. If that is None, the arguments that it writes to stand for it."""
    with recording() as recorder:
        result = reference(*args, **kwargs)
        if result is None:
            tensors = (it for _, it in leaves((args, kwargs), "") if torch.is_tensor(it))
            written = list(filter(recorder.memory.is_written, tensors))
            result = written[0] if len(written) == 1 else written
        return {name: expectation_of(it, recorder) for name, it in leaves(result, "the result")}
