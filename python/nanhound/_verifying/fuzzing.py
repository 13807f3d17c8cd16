"""Tries draws until one fails, and reduces that one."""

from __future__ import annotations

import itertools
import math
import re
import time
import traceback
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from .._recording.judging import Failure
from .arguments import Arguments
from .draws import Draw, Drawer
from .trials import Subject, Trial

_SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_FIRST_ELEMENTS, _MOST_ELEMENTS = 256, 1 << 16
_DRAWS_WANTED = 40  # in the time that is given; a kernel that is too slow for so many gets less
_MOST_REDUCTIONS = 60
_MOST_DROPPED_AT_FIRST = 50


class Budget(NamedTuple):
    draws: float = math.inf
    seconds: float = math.inf

    @staticmethod
    def of(fuzz: object) -> Budget:
        if type(fuzz) is int and fuzz > 0:
            return Budget(draws=fuzz)
        given = (
            re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(ms|s|m|h)\s*", fuzz)
            if isinstance(fuzz, str)
            else None
        )
        if not given or float(given[1]) == 0:
            raise ValueError(
                f'fuzz is a time such as "10s" or "2m", or a count of draws, not {fuzz!r}'
            )
        return Budget(seconds=float(given[1]) * _SECONDS[given[2]])


class Found(NamedTuple):
    failures: list[Failure]
    draw: Draw
    arguments: Arguments


class _Dropped(Exception):
    """A draw says nothing of the kernel."""


def _described(error: Exception) -> str:
    return traceback.format_exception_only(type(error), error)[-1].strip().splitlines()[0]


@dataclass
class Fuzzer:
    subject: Subject
    drawer: Drawer
    judged: int = 0
    dropped: int = 0
    latest: Draw | None = None
    _durations: list[float] = field(default_factory=list)

    def run(self, budget: Budget, seed: int, spent: float) -> Found | None:
        """`spent` is the time of the first call, which may have been all compilation. So it takes
        at most half of the budget."""
        random = Random(seed)
        deadline = time.monotonic() + max(budget.seconds - spent, budget.seconds / 2)
        most_elements, reason = float(_FIRST_ELEMENTS), ""
        for number in itertools.count():
            if number >= budget.draws or (self.judged and not self._has_time(deadline)):
                break
            if not self.judged and number >= _MOST_DROPPED_AT_FIRST:
                break
            draw = self.drawer.draw(number, random, most_elements)
            try:
                if found := self._try(draw):
                    return self._reduced(
                        found, max(deadline, time.monotonic() + budget.seconds / 4)
                    )
                self.judged += 1
            except _Dropped as why:
                self.dropped, reason = self.dropped + 1, str(why)
            is_slow = self._durations[-1] > budget.seconds / _DRAWS_WANTED
            most_elements = min(max(most_elements * (0.5 if is_slow else 1.5), 16), self._largest())
        if not self.judged:
            raise ValueError(
                f"fuzz= could judge none of its {self.dropped} draws; in the last, {reason}"
            )
        return None

    def _largest(self) -> float:
        shapes = self.drawer.shapes
        return max(_MOST_ELEMENTS, 2 * shapes.elements(shapes.given))

    def _has_time(self, deadline: float) -> bool:
        """One slow call may have been compiled, so the median counts."""
        recent = sorted(self._durations[-3:])
        return time.monotonic() + recent[(len(recent) - 1) // 2] < deadline

    def _try(self, draw: Draw) -> Found | None:
        start, self.latest = time.monotonic(), draw
        try:
            return self._judge(draw)
        finally:
            self._durations.append(time.monotonic() - start)

    def _judge(self, draw: Draw) -> Found | None:
        """A kernel that raises for strides gives no wrong number, and may well not take them."""
        try:
            arguments = self.drawer.arguments_of(draw)
            trial = Trial(self.subject, arguments, draw.seed, is_draw=True)
        except Exception as error:
            raise _Dropped(f"the reference refused it: {_described(error)}") from None
        try:
            run = trial.run()
        except Exception as error:
            if isinstance(error, NotImplementedError) or draw.is_strided() or draw.has_nans():
                raise _Dropped(f"the kernel refused it: {_described(error)}") from None
            title = f"the kernel raised {_described(error)}"
            return Found([Failure("the call", "error", title)], draw, arguments)
        try:
            failures = trial.judge(run).failures
        except ValueError as error:
            raise _Dropped(str(error)) from None
        wrong = [it for it in failures if it.verdict != "inconclusive"]
        if failures and (not wrong or (draw.has_nans() and trial.is_reference_wrong())):
            raise _Dropped(f"the values left {failures[0].name} open")
        return Found(wrong, draw, arguments) if wrong else None

    def _reduced(self, found: Found, deadline: float) -> Found:
        """It stays a failure of the same result."""
        tried = [found.draw]
        while len(tried) <= _MOST_REDUCTIONS and self._has_time(deadline):
            draw = next((it for it in self.drawer.simpler(found.draw) if it not in tried), None)
            if draw is None:
                break
            tried.append(draw)
            try:
                simpler = self._try(draw)
            except _Dropped:
                continue
            if simpler and found.failures[0].name in (it.name for it in simpler.failures):
                found = simpler
        return found
