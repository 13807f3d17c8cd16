"""Answers the one request of cli/verify.c."""

from __future__ import annotations

import json
import os
import platform
import signal
from pathlib import Path
from typing import Any, NoReturn

from .._worker.framework import missing_module, quieten_frameworks
from .._worker.server import describe, send


def _path(request: dict[str, Any], key: str) -> Path:
    return Path(os.fsdecode(bytes(request[key])))


def _answer(request: dict[str, Any], socket: int, memory_file: int) -> dict[str, Any]:
    import torch

    from .candidate import Candidate
    from .grading import grade
    from .problem import Problem, find_device
    from .records import record_of

    settings = request["settings"]
    # The worker is forked before CUDA starts and before the reference is read, so it has neither.
    with Candidate(settings["timeout"], private=(socket, memory_file)) as candidate:
        # The library that judges is that of the command, wherever the PATH leads.
        os.environ["PATH"] = os.pathsep.join(
            [str(_path(request, "command").parent), *os.get_exec_path()]
        )
        try:
            device, hardware = find_device(settings.get("device"))
        except LookupError as error:
            return {"unavailable": str(error)}
        problem = Problem(_path(request, "reference"), device, settings["seed"])
        result = grade(problem, candidate, _path(request, "candidate"), settings)
    version = f"PyTorch {torch.__version__} on Python {platform.python_version()}"
    backend = {"version": version, "hardware": hardware}
    return {"backend": backend, **record_of(result, problem, memory_file)}


def serve(socket: int, memory_file: int) -> NoReturn:
    """Ends without Python's own shutdown, which is slow and waits for the reference's threads."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    for descriptor in (socket, memory_file):
        os.set_inheritable(descriptor, False)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    quieten_frameworks()
    try:
        import torch  # noqa: F401
    except ImportError as error:
        send(socket, {"unavailable": missing_module(error)})
        os._exit(0)
    send(socket, {})
    with open(socket, "rb", closefd=False) as requests:
        request = json.loads(requests.readline())
    try:
        answer = _answer(request, socket, memory_file)
    except BaseException as error:  # the reference may call sys.exit()
        is_worded = isinstance(error, ValueError)
        answer = {"error": str(error) if is_worded else f"the reference fails: {describe(error)}"}
    send(socket, answer)
    os._exit(0)
