"""A line that shows how far long work has come, in a terminal or a notebook."""

from __future__ import annotations

import sys
import time

_FIRST_SECONDS, _SECONDS_BETWEEN = 2.0, 0.2
_WIDTH = 30


class Progress:
    """Without a total it shows the count alone."""

    def __init__(self, what: str, total: int = 0) -> None:
        self._what, self._total = what, total
        self._done = self._length = 0
        self._is_seen = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._next = time.monotonic() + _FIRST_SECONDS

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._length:
            self._show("")

    def advance(self) -> None:
        self._done += 1
        if not self._is_seen or time.monotonic() < self._next:
            return
        self._next = time.monotonic() + _SECONDS_BETWEEN
        if self._total:
            share = min(self._done / self._total, 1)
            self._show(f"{self._what} [{'#' * round(_WIDTH * share):{_WIDTH}}] {share:.0%}")
        else:
            self._show(f"{self._what}: {self._done:,}")

    def _show(self, line: str) -> None:
        print(f"\r{line:{self._length}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._length = len(line)
