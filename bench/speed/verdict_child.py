"""Runs each race in a child, so that a crash or a hang costs only its own row.

The child is forked, which spares it the import of PyTorch. That is safe only while this process
computes nothing large, since OpenMP's threads do not survive a fork.
"""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import NamedTuple

import torch
from comparisons import Comparison, Figures, NotMeasured, Outcome
from verdict_race import Race, Settings
from workload import Workload


class Job(NamedTuple):
    workload: Workload
    dtype: str
    cores: int
    comparisons: list[Comparison]


def serve(job: Job, settings: Settings, parent: Connection) -> None:
    os.setpgid(0, 0)  # so that the commands that it starts can be ended with it
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-job.cores :])
    torch.set_num_threads(job.cores)
    race = Race(job.workload, job.dtype, settings)
    for comparison in job.comparisons:
        try:
            parent.send(race.figures(comparison))
        except NotMeasured as reason:
            parent.send(str(reason))


@contextlib.contextmanager
def child_for(job: Job, settings: Settings) -> Iterator[Connection]:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=serve, args=(job, settings, sender))
    child.start()
    sender.close()
    try:
        yield receiver
    finally:
        assert child.pid is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()  # which may not have its own group yet
        child.join()
        receiver.close()


def outcomes(job: Job, settings: Settings, limit: float) -> Iterator[tuple[Comparison, Outcome]]:
    """Ends early if the child does, or if a right result does not pass, as the rest assume."""
    with child_for(job, settings) as child:
        for comparison in job.comparisons:
            if not child.poll(limit):
                yield comparison, f"stopped after {limit:g} s"
                return
            try:
                outcome = child.recv()
            except EOFError:
                yield comparison, "crashed"
                return
            yield comparison, outcome
            if comparison is Comparison.PYTHON and not isinstance(outcome, Figures):
                return
