"""Holds results against what a reference was recorded to mean."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .. import _library
from .._arrays import Array, borrow
from .._frames import spell_line
from .formula import Formula, Narrowing, lacking
from .values import PRECISIONS, Value, is_wider, operand

# What the library's report starts with, and the lines of it that are about the result.
_HEADLINE = re.compile(r"<formula>:(\d+):\d+: (?:(\w+) on check: \S+ )?(.*)")
_DETAIL = re.compile(r"  (?!finding |no call of this)[^ \d]")

NOTHING_TO_JUDGE = "the reference returns no tensor and writes to none, so nothing can be judged"


class Expected(NamedTuple):
    """One result of the reference. If it is no tensor, `value` is None."""

    own: Any  # as the reference computed it
    value: Value | None = None
    shape: tuple[int, ...] = ()
    unjudged: Any = None  # a mask of elements that may be anything
    is_gradient: bool = False  # then any subgradient is right


class Evidence(NamedTuple):
    """What `nanhound check` takes."""

    formula: str
    operands: dict[str, Array]
    got: Array
    contract: str


@dataclass
class Failure:
    name: str  # of the result
    reason: str  # as in the ID of a finding
    title: str
    verdict: str = "violation"
    details: list[str] = field(default_factory=list)
    evidence: Evidence | None = None

    def __str__(self) -> str:
        return "\n  ".join([f"{self.verdict}: {self.title}", *self.details])


class Outcome(NamedTuple):
    failures: list[Failure]
    resolution: float | None = None


def joined(outcomes: Iterable[Outcome]) -> Outcome:
    """What is wrong comes before what cannot be judged."""
    parts = list(outcomes)
    failures = [failure for it in parts for failure in it.failures]
    failures.sort(key=lambda it: it.verdict == "inconclusive")
    return Outcome(failures, max((it.resolution for it in parts if it.resolution), default=None))


def is_array(it: object) -> bool:
    return hasattr(it, "shape") and hasattr(it, "dtype")


def find_mismatch(names: Iterable[str], expected: Iterable[str]) -> Failure | None:
    have, want = sorted(names), sorted(expected)
    if have == want:
        return None
    ours, theirs = (", ".join(it) or "nothing" for it in (have, want))
    title = f"the kernel gives {ours}, and the reference {theirs}"
    return Failure("result", "wrong-structure", title)


def judge(name: str, got: Any, expected: Expected, narrowing: Narrowing, contract: str) -> Outcome:
    """Raises ValueError if the reference cannot be a formula, or the contract is wrong."""
    if isinstance(got, float) and hasattr(expected.own, "new_tensor"):  # as item() gives it
        got = expected.own.new_tensor(got)
    if expected.value is None or not (is_array(got) or hasattr(got, "__dlpack__")):
        return _judge_constant(name, got, expected)
    array = borrow(got, name)
    value = expected.value
    may_narrow = array.dtype == narrowing.dtype and is_wider(value.dtype, array.dtype)
    if array.shape != expected.shape or (array.dtype != value.dtype and not may_narrow):
        what = "shape" if array.shape != expected.shape else "dtype"
        ours, theirs = f"{array.dtype}{list(array.shape)}", f"{value.dtype}{list(expected.shape)}"
        title = f"{name} is {ours}, and the reference's is {theirs}"
        return Outcome([Failure(name, f"wrong-{what}", title)])
    if 0 in array.shape:
        return Outcome([])
    if expected.unjudged is not None:
        inputs = [operand(expected.unjudged, "bool"), operand(got, array.dtype), value]
        value = Value("where({0}, {1}, {2}.to({dtype}))", inputs, array.dtype, value.op, value.line)
    formula = Formula(value, array.dtype, narrowing, opens_kinks=False)
    outcome = _check(name, array, formula, contract)
    if outcome.failures and formula.has_kinks and expected.is_gradient:
        again = _check(name, array, Formula(value, array.dtype, narrowing, True), contract)
        verdicts = [it.verdict for it in outcome.failures + again.failures]
        if verdicts == ["violation", "inconclusive"]:  # ties alone have widened its envelope
            return Outcome([])
        return outcome if again.failures else again
    return outcome


def _judge_constant(name: str, got: Any, expected: Expected) -> Outcome:
    if not is_array(got) and not is_array(expected.own) and got == expected.own:
        return Outcome([])
    if isinstance(expected.own, float) and got is not None:
        raise ValueError(f"the reference computes {name} in Python's floats; return a tensor")
    have, want = ("a tensor" if is_array(it) else repr(it) for it in (got, expected.own))
    return Outcome(
        [Failure(name, "wrong-value", f"{name} is {have}, and the reference's is {want}")]
    )


def _check(name: str, got: Array, formula: Formula, contract: str) -> Outcome:
    operands = {
        key: borrow(it, "an operand of the reference") for key, it in formula.operands.items()
    }
    text = formula.text
    if not operands:  # a formula has to read something
        start, _, last = text.rpartition("\n")
        text, operands = (
            f"{start}\n[{last}, -unread][0]",
            {"unread": got._replace(dtype="uint8", shape=())},
        )
    judgment = _library.check([got], text, operands, contract)
    if judgment.passed:
        return Outcome([], judgment.resolution)
    headline = _HEADLINE.match(judgment.report)
    if not judgment.is_judged:
        line = int(headline[1]) if headline else 0
        if headline and 0 < line <= len(formula.statements):
            raise ValueError(lacking(formula.statements[line - 1], headline[3]))
        reason = headline[3] if headline else judgment.report.removeprefix("<formula>: ")
        if "is undefined" in reason:
            reason = "the reference makes it of empty memory, to which no op of its framework wrote"
        raise ValueError(f"{name} cannot be judged: {reason.removeprefix('error: ')}")
    assert headline, judgment.report
    lines = judgment.report.splitlines()
    details = [
        re.sub(r"^got\b", "it" if not got.shape else "", it[2:])
        for it in lines
        if _DETAIL.match(it)
    ]
    reason = re.findall(r"finding check-\w+-(?:saved-)?([\w-]+)", judgment.report)[0]
    if reason in ("wrong-shape", "wrong-dtype"):
        raise ValueError(lacking(formula.statements[-1], details[0]))
    failure = Failure(name, reason, f"in {name}, the kernel {headline[3]}", headline[2], details)
    failure.details += _places(formula, failure.verdict)
    failure.evidence = Evidence(text, operands, got, contract)
    return Outcome([failure])


def _places(formula: Formula, verdict: str) -> list[str]:
    places = []
    if last := next((it for it in reversed(formula.statements) if it.line), None):
        places.append(f"the reference gives it at {quote(last)}")
    if verdict == "suspect" and (cast := formula.cast_up) and cast.line:
        place = spell_line(cast.line)
        places.append(f"it casts up to {cast.dtype} at {place}, and so asks that of the kernel")
    return places


def quote(value: Value) -> str:
    assert value.line
    source = linecache.getline(*value.line).strip()
    return spell_line(value.line) + (f": {source}" if source else "")


def narrowest(dtypes: Iterable[str]) -> str:
    """Empty if none is one that kernels compute in."""
    return min((it for it in dtypes if it in PRECISIONS), key=PRECISIONS.__getitem__, default="")
