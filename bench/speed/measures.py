"""The time and the memory that a call takes in this process."""

import ctypes
import re
import time
from collections.abc import Callable
from pathlib import Path

Call = Callable[[], object]

FEWEST_ROUNDS = 2  # the first pays for cold caches and for starting threads
LONG_SECONDS = 2  # beside which that is nothing


def best_seconds(call: Call, enough_seconds: float) -> float:
    """By the clock, so that threads and children count as a user would count them."""
    times: list[float] = []
    deadline = time.perf_counter() + enough_seconds
    while len(times) < FEWEST_ROUNDS or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if times[-1] > max(LONG_SECONDS, enough_seconds):
            break
    return min(times)


def peak_mib() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def added_mib(call: Call) -> float:
    """How far the call raises the resident size. On its first use that includes its code."""
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse pages that are already counted
    Path("/proc/self/clear_refs").write_text("5")  # lowers the peak to the present size
    before = peak_mib()
    call()
    return peak_mib() - before
