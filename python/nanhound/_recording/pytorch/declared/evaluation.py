"""The value that nanhound's own reference gives a transcript, by nh_evaluate."""

from __future__ import annotations

import ctypes
from typing import Any

import torch

from ...._arrays import DTYPES, MAX_RANK, borrow
from ...._library import _library
from ..memory import Tensor
from .symbols import VERIFY, NotGeneral, refusal
from .transcript import Transcript

_RESULT = "nanhound_result"


# These four are the structures of nanhound.h.
class _Shape(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int), ("dims", ctypes.c_int64 * MAX_RANK))


class _Tensor(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_int), ("shape", _Shape), ("data", ctypes.c_void_p))


class _NamedTensor(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("tensor", _Tensor))


class _Error(ctypes.Structure):
    _fields_ = (("line", ctypes.c_int), ("column", ctypes.c_int), ("message", ctypes.c_char * 1016))


def evaluate(transcript: Transcript, operands: dict[str, Any]) -> Tensor:
    """Raises NotGeneral for a statement that the case language does not take."""
    arrays = {name: borrow(it, name) for name, it in operands.items() if torch.is_tensor(it)}
    numbers = "".join(f"{name} = {it!r}; " for name, it in operands.items() if name not in arrays)
    *lines, last = (it.text for it in transcript)
    source = numbers + "\n".join([*lines, f"{_RESULT} = clone({last})"])
    inputs = (_NamedTensor * len(arrays))(
        *(
            _NamedTensor(name.encode(), (DTYPES[it.dtype], (len(it.shape), it.shape), it.address))
            for name, it in arrays.items()
        )
    )
    library, evaluation, result, error = _library(), ctypes.c_void_p(), _Tensor(), _Error()
    count, ref = ctypes.c_size_t(len(arrays)), ctypes.byref
    try:
        status = library.nh_evaluate(ref(evaluation), source.encode(), inputs, count, ref(error))
        if status or library.nh_evaluation_get(
            ref(result), evaluation, _RESULT.encode(), ref(error)
        ):
            raise _explain(transcript, error)
        return _copy_of(result)
    finally:
        library.nh_evaluation_free(evaluation)


def _explain(transcript: Transcript, error: _Error) -> NotGeneral:
    reason = error.message.decode(errors="replace").splitlines()[0].replace(_RESULT, "the result")
    if not 0 < error.line < len(transcript):
        return refusal(f"has no value in nanhound ({reason})", VERIFY, None)
    _, function, line = transcript[error.line - 1]
    return refusal(f"calls {function}, which a formula lacks ({reason}),", VERIFY, line)


def _copy_of(tensor: _Tensor) -> Tensor:
    dtype = getattr(torch, list(DTYPES)[tensor.dtype])
    copy = torch.empty(tensor.shape.dims[: tensor.shape.rank], dtype=dtype, device="cpu")
    if copy.numel():
        ctypes.memmove(copy.data_ptr(), tensor.data, copy.numel() * copy.element_size())
    return copy
