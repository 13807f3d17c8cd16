"""The candidate as the judge sees it: a function whose calls run in the worker."""

from __future__ import annotations

import os
import socket
import time
from pathlib import Path
from typing import Any

import torch

from .._arrays import borrow
from .._trees import leaves
from .._verifying.arguments import Arguments
from .._verifying.placement import have_same_bits
from . import messages, worker
from .keeper import Keeper
from .problem import Problem
from .weights import weights_of


class Fault(BaseException):
    """A verdict that needs no judging. It is no Exception, since the fuzzer forgives some of those,
    and a candidate may not choose which inputs count."""

    def __init__(self, reason: str, title: str, detail: str = "") -> None:
        super().__init__(title)
        self.reason, self.title, self.detail = reason, title, detail


class Candidate:
    def __init__(self, timeout: float, private: tuple[int, ...]) -> None:
        """The worker closes the descriptors in `private`."""
        self._timeout = timeout
        self._calls = 0
        self._channel, far_end = socket.socketpair()

        def work() -> None:
            self._channel.close()
            for descriptor in private:
                os.close(descriptor)
            worker.serve(far_end)

        self._keeper = Keeper(work)
        far_end.close()

    def __enter__(self) -> Candidate:
        return self

    def __exit__(self, *_: object) -> None:
        self._keeper.stop()

    def _ask(self, method: str, when: str, *arguments: Any) -> dict[str, Any]:
        request = messages.encode((method, arguments))
        deadline = time.monotonic() + self._timeout
        try:
            messages.send(self._channel, request, deadline)
            reply = dict(messages.receive(self._channel, is_trusted=False, deadline=deadline))
        except socket.timeout:
            detail = f"it gave no answer in {self._timeout:g} s; --timeout sets that limit"
            raise Fault("hang", f"the candidate hangs {when}", detail) from None
        except ConnectionError:
            detail = f"its process {self._keeper.stop()}"
            raise Fault("crash", f"the candidate ends its process {when}", detail) from None
        except Exception as error:
            title = f"the candidate's answer {when} cannot be read"
            raise Fault("error", title, type(error).__name__) from None
        if "raised" in reply and method == "load":
            raise Fault("does-not-load", "the candidate does not load", str(reply["raised"]))
        if "raised" in reply:
            raise Fault("error", f"the candidate raises an error {when}", str(reply["raised"]))
        return reply

    def load(self, path: Path, problem: Problem) -> dict[str, list[str]]:
        """Returns how it came by each of the reference's weights."""
        self._names = problem.names
        wanted = weights_of(problem.model)
        settings = problem.device, torch.get_default_dtype(), problem.seed
        reply = self._ask("load", "while it loads", path, problem.init_inputs, wanted, *settings)
        return {str(way): list(map(str, names)) for way, names in reply["weights"].items()}

    def __call__(self, *args: Any) -> Any:
        """What it writes to its arguments is written to these, where a trial looks for that."""
        self._calls += 1
        arguments = Arguments.of(args, {}, self._names)
        amid_nans = torch.are_deterministic_algorithms_enabled()  # as a trial sets it for such runs
        reply = self._ask("call", f"in call {self._calls}", arguments, amid_nans)
        try:
            for name, it in arguments.tensors().items():
                if not have_same_bits(it, reply["arguments"][name]):
                    it.copy_(reply["arguments"][name])
            for name, it in leaves(reply["result"], "the result"):
                if torch.is_tensor(it):
                    borrow(it, name)
        except Exception as error:
            raise Fault("wrong-structure", "the result cannot be judged", str(error)) from None
        if reply.get("has_stray_write"):
            raise Fault("out-of-bounds", "the candidate wrote outside its arguments")
        return reply["result"]
