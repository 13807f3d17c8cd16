"""libnanhound, loaded into this process. A call of it holds no lock of Python's."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Generator
from typing import NamedTuple

from ._arrays import DTYPES, MAX_RANK, Array
from ._command import find_library

_NO_MEMORY = 7  # of nh_status

# nh_named_tensor: a name, and then nh_tensor's dtype, rank, dims and data.
_NAMED_TENSOR = struct.Struct(f"Pi4xi{MAX_RANK}qP")
_TENSOR_OFFSET = struct.calcsize("P")
_SHOULD_STOP = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)


class Judgment(NamedTuple):
    is_judged: bool  # otherwise the report is of bad input
    passed: bool
    report: str
    resolution: float | None


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(find_library())
    pointer, text = ctypes.c_void_p, ctypes.c_char_p
    library.nh_check.argtypes = (
        *(pointer, text, ctypes.c_size_t, text, text, ctypes.c_size_t),
        *(text, _SHOULD_STOP, pointer, pointer),
    )
    results = {"passed": ctypes.c_int, "resolution": ctypes.c_double, "report": text, "free": None}
    for name, result in results.items():
        function = getattr(library, f"nh_judgment_{name}")
        function.argtypes, function.restype = (pointer,), result
    return library


def _signals(raised: list[BaseException]) -> Generator[int, object, None]:
    """Answers the library's question whether to stop. Python runs a signal's handler as soon as it
    has control, which in a function would be before any `try`. A generator resumes inside one."""
    try:
        while True:
            yield 0
    except GeneratorExit:
        raise
    except BaseException as exception:
        raised.append(exception)
    yield 1


def _packed(name: int, array: Array) -> bytes:
    dims = (*array.shape, *(0,) * (MAX_RANK - len(array.shape)))
    return _NAMED_TENSOR.pack(name, DTYPES[array.dtype], len(array.shape), *dims, array.address)


def check(got: list[Array], formula: str, operands: dict[str, Array], contract: str) -> Judgment:
    """Raises MemoryError, and whatever a signal's handler raises meanwhile."""
    library = _library()
    names = [ctypes.create_string_buffer(name.encode()) for name in operands]
    packed = b"".join(map(_packed, map(ctypes.addressof, names), operands.values()))
    results = b"".join(_packed(0, it)[_TENSOR_OFFSET:] for it in got)
    raised: list[BaseException] = []
    signals = _signals(raised)
    next(signals)
    judgment = ctypes.c_void_p()
    try:
        status = library.nh_check(
            *(ctypes.byref(judgment), results, len(got), _encoded(formula)),
            *(packed, len(operands), _encoded(contract), _SHOULD_STOP(signals.send), None, None),
        )
        report = library.nh_judgment_report(judgment).decode(errors="replace").rstrip()
        passed = library.nh_judgment_passed(judgment)
        resolution = library.nh_judgment_resolution(judgment)
    finally:
        library.nh_judgment_free(judgment)
    if raised:
        raise raised[0]
    if status == _NO_MEMORY:
        raise MemoryError("the system has too little memory for this verdict")
    return Judgment(status == 0, bool(passed), report, resolution or None)


def _encoded(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a null character")
    return text.encode(errors="replace")
