"""The process that holds the candidate. It never sees a result of the reference, or a verdict."""

from __future__ import annotations

import ctypes
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from .._verifying.arguments import Arguments
from .._verifying.modules import Pair
from .._verifying.runs import Meaning, Runner
from .._worker.server import describe
from . import files, messages, weights


def _plain(it: Any) -> Any:
    """A subclass of Tensor has to give its values now. Any other object is sent as its type."""
    if torch.is_tensor(it):
        return torch.empty(it.shape, dtype=it.dtype, device="cpu").copy_(it.to_dense())
    if isinstance(it, Mapping):
        return {key: _plain(part) for key, part in it.items()}
    if isinstance(it, (tuple, list)):
        return [_plain(part) for part in it]
    return it if type(it) in (type(None), bool, int, float, str) else f"<{type(it).__name__}>"


class _Worker:
    def __init__(self) -> None:
        self._runners: dict[str, Runner] = {}

    def load(
        self, path: Path, init_inputs: Any, wanted: Any, device: str, dtype: Any, seed: int
    ) -> dict[str, Any]:
        self._device = device
        torch.set_grad_enabled(False)
        torch.set_default_dtype(dtype)
        torch.backends.cudnn.allow_tf32 = False  # as for matmul; a candidate may ask for it
        if torch.device(device).index is not None:
            torch.cuda.set_device(device)
        files.reseed(seed)
        module = files.load(path, "_candidate")
        if not callable(getattr(module, "ModelNew", None)):
            return {"raised": f"{path.name} defines no ModelNew"}
        self._model = files.build(module.ModelNew, init_inputs, device, seed)
        return {"weights": weights.share(self._model, wanted)}

    def call(self, arguments: Arguments, amid_nans: bool) -> dict[str, Any]:
        """Arguments of one layout always lie at the same addresses, which shows a stale cache."""
        tensors = arguments.tensors()
        layout = str([(it.shape, it.stride(), it.storage_offset()) for it in tensors.values()])
        if layout not in self._runners:
            meaning = Meaning({}, dict.fromkeys(tensors))  # type: ignore[arg-type]
            pair = Pair(self._forward, self._forward, {})
            self._runners[layout] = Runner(self._forward, arguments, pair, meaning, 0)
        with torch.no_grad():
            run = self._runners[layout].run(tensors, amid_nans)
        return {
            "result": self._result,
            "arguments": _plain(run.written),
            "has_stray_write": run.has_stray_write,
        }

    def _forward(self, *args: Any) -> None:
        result = self._model(*args)
        if self._device != "cpu":
            torch.cuda.synchronize()  # of every stream
        self._result = _plain(result)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream and not stream.closed:
            stream.flush()
    ctypes.CDLL(None).fflush(None)


def serve(channel: socket.socket) -> None:
    worker = _Worker()
    while True:
        try:
            method, arguments = messages.receive(channel, is_trusted=True)
        except ConnectionError:
            return
        try:
            reply = messages.encode(getattr(worker, method)(*arguments))
        except BaseException as error:  # a call of sys.exit() is the candidate's failure too
            reply = messages.encode({"raised": describe(error)})
        _flush()
        messages.send(channel, reply)
