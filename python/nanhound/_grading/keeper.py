"""A process between the judge and the worker, which ends all that the candidate has started.

It has a session of its own, so it outlives a signal to the command's whole group. A compiler that
has left the worker's group still becomes its child once that compiler's parent has ended.
"""

from __future__ import annotations

import ctypes
import os
import resource
import signal
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_AWAITED = {signal.SIGTERM, signal.SIGCHLD}
_SIGNALLED = 128  # plus the signal, as in a shell


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _fork(function: Callable[[], int], at_parents_end: int) -> int:
    parent = os.getpid()
    if child := os.fork():
        return child
    status = 1
    try:
        _prctl(_PR_SET_PDEATHSIG, at_parents_end)
        if os.getppid() == parent:
            status = function()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _children() -> list[int]:
    found = []
    for file in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it has ended meanwhile
            if int((file / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(file.name))
    return found


def _end_descendants() -> None:
    while children := _children():
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def _keep(work: Callable[[], None]) -> int:
    def work_unblocked() -> int:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _AWAITED)
        work()
        return 0

    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    os.setsid()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory(prefix="nanhound-") as scratch:
        # Candidates often give their extensions the same name, and a build that was killed leaves
        # a lock for which the next would wait.
        os.environ.setdefault("TORCH_EXTENSIONS_DIR", scratch)
        worker = _fork(work_unblocked, signal.SIGKILL)
        ended = status = 0
        while not ended and signal.sigwait(_AWAITED) == signal.SIGCHLD:
            ended, status = os.waitpid(worker, os.WNOHANG)
        _end_descendants()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else _SIGNALLED - code


class Keeper:
    def __init__(self, work: Callable[[], None]) -> None:
        """It holds the worker's descriptors open until it has the worker's exit status."""
        self._pid = _fork(lambda: _keep(work), signal.SIGTERM)
        self._code: int | None = None

    def stop(self) -> str:
        """Says how the worker ended, if it had. No process of the candidate's is left after it."""
        if self._code is None:
            os.kill(self._pid, signal.SIGTERM)
            self._code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        number = -self._code if self._code < 0 else self._code - _SIGNALLED
        if number in signal.valid_signals():
            return f"ended with signal {number} ({signal.strsignal(number)})"
        return f"exited with status {self._code}"
