"""Finding a campaign's processes, by a mark in their environment that no others have."""

import contextlib
import os
import uuid
from pathlib import Path

MARK = "NANHOUND_BENCH_MARK"


def marked_environment() -> dict[str, str]:
    return {**os.environ, MARK: uuid.uuid4().hex}


def living(environment: dict[str, str]) -> list[Path]:
    """The folders under /proc. A process that has ended has no environment left."""
    mark = f"{MARK}={environment[MARK]}".encode()
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (process / "environ").read_bytes():
                found.append(process)
    return found
