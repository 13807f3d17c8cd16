"""Has the command find the events and the chain behind one element of a trace."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .excerpt import excerpt
from .statements import Case, Statement, spell
from .trace import FLOATS, Spot

_LOSSES = ("underflow", "over-inf")


@dataclass(frozen=True, eq=False)
class Step:
    """A link of the command's chain, with the statement that it lies in."""

    statement: Statement
    value: str
    reason: str  # this, the kind and the cause are empty but for a harmful event
    kind: str
    cause: str
    depth: int
    left_out: int  # links before this one


@dataclass(frozen=True)
class Answer:
    last: Statement
    pinned: frozenset[Statement]
    chain: list[Step]

    def events(self) -> list[Step]:
        return [step for step in self.chain if step.kind]

    def first(self) -> Step | None:
        """The event that made the element what it is."""
        value = self.last.value or 0.0
        kind = "nan" if math.isnan(value) else "inf" if value else "zero"
        return next((step for step in self.events() if step.kind == kind), None)

    def root(self) -> Step | None:
        """The last event on the main way, or else in a branch."""
        events = self.events()
        deeper = [step for step in events[1:] if step.depth == 0] or events
        return deeper[-1] if deeper else None

    def is_cut(self) -> bool:
        return any(step.statement.is_cut() for step in self.chain)

    def is_lost_zero(self) -> bool:
        """A zero that cancelled may be a true one, since the excerpt starts from rounded values."""
        return any(step.kind == "zero" and step.cause in _LOSSES for step in self.events())

    def is_meant(self) -> bool:
        """Whether the element is just a mask's -inf, or a NaN or an Inf that the program typed.
        A -inf whose origin is beyond history is most likely a mask's."""
        events = self.events()
        if any(step.cause != "input" for step in events):
            return False
        origins = [step.statement.origin for step in events]
        is_typed = not self.is_cut() and all(not it or it.is_typed for it in origins)
        return is_typed or self.last.value == -math.inf


def ask(spot: Spot) -> Answer:
    """The reference rounds otherwise than a framework does. Where that would change a NaN, an Inf
    or a zero, the statements that differ are pinned to their recorded values."""
    last = excerpt(spot)
    pinned: frozenset[Statement] = frozenset()
    with tempfile.TemporaryDirectory(prefix="nanhound-") as folder:
        while True:
            case = Case(last, pinned)
            for it in case.statements:
                if it.expression and it.value is not None and it.dtype in FLOATS:
                    recorded = f"tensor({spell(it.value, it.dtype)}, {it.dtype})"
                    case.add(f"expect {it.name} == {recorded}", it)
            record = case.run(Path(folder), f"--why={last.name}")
            differing = set(_differing(case, record)) - pinned
            if all(it.value and math.isfinite(it.value) for it in differing):
                return Answer(last, pinned, list(_chain(case, record)))
            pinned |= differing


def _differing(case: Case, record: Any) -> Iterator[Statement]:
    for expectation in record["expectations"]:
        statement = case.statement_at(expectation["line"])
        if statement and expectation["status"] == "failed":
            yield statement


def _chain(case: Case, record: Any) -> Iterator[Step]:
    run = record["runs"][0]
    # To the command each element of an excerpt is a whole result, which a zero factor would spoil.
    harmful = {
        (event["line"], event["cause"])
        for event in run["events"]
        if not event["harmless"] and event["cause"] != "times-zero"
    }
    for link in run["why"][0]["chain"]:
        statement = case.statement_at(link["line"])
        assert statement
        is_event = (link["line"], link.get("cause")) in harmful and not statement.is_cut()
        event = link if is_event else {}
        reason, kind, cause = (event.get(key, "") for key in ("reason", "kind", "cause"))
        depth, left_out = link["depth"], link.get("left_out", 0)
        yield Step(statement, link["value"], reason, kind, cause, depth, left_out)
