"""Makes each comparison on one workload, and checks every verdict that it times."""

import subprocess
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import nanhound
import torch
import verdict_peer
from comparisons import Comparison, Figures, NotMeasured
from measures import FEWEST_ROUNDS, Call, added_mib, best_seconds
from safetensors.torch import save_file
from workload import Workload

FAILED = 1  # the exit status for a result that does not pass


class Settings(NamedTuple):
    build: Path
    scratch: Path  # a folder that is removed afterwards
    seconds: float  # for which the measured side is repeated
    beside_seconds: float  # and the side that it is compared with


def first_line(text: object) -> str:
    return str(text).strip().partition("\n")[0]


def output_of(*command: object) -> str:
    """Of a program that should pass a right result."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    said = first_line(done.stderr or done.stdout)
    if done.returncode == FAILED:
        raise NotMeasured(f"a right result failed: {said}")
    if done.returncode != 0:
        raise NotMeasured(f"refused, with status {done.returncode}: {said}")
    return done.stdout


class Race:
    def __init__(self, workload: Workload, dtype: str, settings: Settings) -> None:
        self._formula = workload.formula
        self._peer = verdict_peer.Peer(workload, dtype)
        self._settings = settings
        self._seconds: dict[Call, float] = {}

    def figures(self, comparison: Comparison) -> Figures:
        """Raises NotMeasured."""
        ways: dict[Comparison, Callable[[], Figures]] = {
            Comparison.PYTHON: self._python,
            Comparison.MEMORY: self._memory,
            Comparison.C: self._c,
            Comparison.COMMAND: self._command,
            Comparison.WRONG_ELEMENT: lambda: self._failure(verdict_peer.with_wrong_element),
            Comparison.WRONG_ROW: lambda: self._failure(verdict_peer.with_wrong_row),
            Comparison.WRONG_SCALE: lambda: self._failure(verdict_peer.with_wrong_scale),
            Comparison.RUN_REF: lambda: self._run("ref"),
            Comparison.RUN_CPU: lambda: self._run("cpu"),
        }
        return ways[comparison]()

    def _python(self) -> Figures:
        return self._race(self._expect_pass, self._peer.assert_close)

    def _memory(self) -> Figures:
        sides = self._expect_pass, self._peer.assert_close
        for side in sides:
            self._beside(side)  # so that its code is resident already
        figures = Figures(*map(added_mib, sides))
        if figures.beside <= 0:
            raise NotMeasured("the peer takes too little to measure")
        return figures

    def _c(self) -> Figures:
        program = self._settings.build / "bench/speed/time_check"
        limits = FEWEST_ROUNDS, self._settings.seconds
        seconds = float(output_of(program, *limits, self._formula, self._file))
        return Figures(seconds, self._beside(self._peer.assert_close))

    def _command(self) -> Figures:
        return self._race(self._check_file, self._peer.assert_close)

    def _failure(self, spoil: Callable[[torch.Tensor], torch.Tensor]) -> Figures:
        wrong = spoil(self._peer.right)
        if torch.equal(wrong, self._peer.right):
            raise NotMeasured("this result cannot be made wrong in that way")
        return self._race(lambda: self._expect_failure(wrong), self._expect_pass)

    def _run(self, backend: str) -> Figures:
        loads = [f'{name} = load("{self._file}", "{name}")' for name in self._peer.operands]
        case = "; ".join([*loads, self._formula])
        return self._race(
            lambda: self._nanhound("run", "-b", backend, "-e", case), self._check_file
        )

    def _race(self, measured: Call, beside: Call) -> Figures:
        self._seconds[measured] = best_seconds(measured, self._settings.seconds)
        return Figures(self._seconds[measured], self._beside(beside))

    def _beside(self, call: Call) -> float:
        if call not in self._seconds:
            self._seconds[call] = best_seconds(call, self._settings.beside_seconds)
        return self._seconds[call]

    def _judge(self, got: torch.Tensor) -> None:
        try:
            nanhound.assert_correct(got, self._formula, **self._peer.operands)
        except (ValueError, TypeError, MemoryError) as refusal:
            raise NotMeasured(f"refused: {first_line(refusal)}") from refusal

    def _expect_pass(self) -> None:
        try:
            self._judge(self._peer.right)
        except AssertionError as report:
            raise NotMeasured(f"a right result failed: {first_line(report)}") from report

    def _expect_failure(self, wrong: torch.Tensor) -> None:
        try:
            self._judge(wrong)
        except AssertionError:
            return
        raise NotMeasured("a wrong result passed")

    def _check_file(self) -> None:
        self._nanhound("check", self._formula, self._file, "--got", "got")

    def _nanhound(self, *arguments: object) -> None:
        output_of(self._settings.build / "nanhound", *arguments)

    @cached_property
    def _file(self) -> Path:
        path = self._settings.scratch / "tensors.safetensors"
        # A result may be a view of an operand, and the format has no shared storage.
        save_file({**self._peer.operands, "got": self._peer.right.clone()}, path)
        return path
