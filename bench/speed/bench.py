"""What every group of rows is given: the programs to time, and the means to time them."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Optional

ABSENT = 77  # the exit status of a helper that lacks a library
PEERS = Path(__file__).with_name("peers.py")


class Usage(NamedTuple):
    """Of a command, with the children that it waited for."""

    cpu_seconds: float
    wall_seconds: float
    peak_mib: float
    status: int
    output: str


def plain_environment() -> dict[str, str]:
    """One thread for every peer, and nothing that keeps OpenBLAS from choosing its kernel."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return {**kept, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Bench:
    build: Path
    peer_python: str
    scratch: Path  # a folder that is removed afterwards
    rounds: int

    @property
    def nanhound(self) -> Path:
        return self.build / "nanhound"

    def run(self, command: list, cores: int = 1, statuses=(0,), environment=None) -> Usage:
        """Runs a command once, held to that many cores. Any other exit status is an error."""
        chosen = sorted(os.sched_getaffinity(0))[-cores:]
        report = self.scratch / "usage.json"
        done = subprocess.run(
            [self.build / "bench/speed/meter", report, *map(str, command)],
            capture_output=True,
            text=True,
            env={**plain_environment(), **(environment or {})},
            preexec_fn=lambda: os.sched_setaffinity(0, chosen),
        )
        if done.returncode not in statuses:
            raise RuntimeError(f"{command} ended with status {done.returncode}:\n{done.stderr}")
        return Usage(**json.loads(report.read_text()), status=done.returncode, output=done.stdout)

    def best(self, command: list, **options) -> Usage:
        """The round that took least CPU time, and so was least disturbed."""
        return min(self.run(command, **options) for _ in range(self.rounds))

    def ask(self, command: list, **options) -> Optional[dict]:
        """What a helper that times itself prints, with its peak memory; None if it is absent."""
        usage = self.run(command, statuses=(0, ABSENT), **options)
        if usage.status == ABSENT:
            return None
        return {**json.loads(usage.output), "peak_mib": usage.peak_mib}

    def stopwatch(self, job: str, *arguments, **options) -> Optional[dict]:
        """A job of stopwatch.c."""
        program = self.build / "bench/speed/stopwatch"
        return self.ask([program, job, self.rounds, *arguments], **options)

    def peer(self, job: str, *arguments, **options) -> Optional[dict]:
        """A job of peers.py."""
        return self.ask([self.peer_python, PEERS, job, self.rounds, *arguments], **options)


def seconds(answer: Optional[dict]) -> Optional[float]:
    return answer["cpu_seconds"] if answer else None
