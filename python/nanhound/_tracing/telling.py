"""Turns the command's answer into an error that speaks of the user's program, and its files."""

from __future__ import annotations

import itertools
import math
import re
import shlex
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._error import Link, NumericalError
from .._folders import new_folder
from .feeds import coordinates
from .inquiry import Answer, Step
from .statements import Case
from .trace import Spot

_NOUNS = {"nan": "NaN", "inf": "Inf", "zero": "zero"}
# The names in a case mean nothing to the program's author.
_TERM_NAMES = re.compile(r"\w+_\d+(\[\d+\])?( \* \w+_\d+(\[\d+\])?)? = ")
_WIDENED_NAMES = re.compile(r"^with \w+_\d+((, | and )\w+)* in ")
_CARRIERS_SHOWN = 3  # at each end of a run of links that only pass a value on


def headline(subject: str, spot: Spot) -> str:
    """As in "the loss is NaN"."""
    if not spot.value:
        return f"{subject} is wholly lost to zero"
    noun = "NaN" if math.isnan(spot.value) else "Inf" if spot.value > 0 else "-Inf"
    place = list(coordinates(spot.at, spot.tensor.shape))
    return f"{subject} has {noun} at {place}" if place else f"{subject} is {noun}"


def error_of(answer: Answer, title: str, out: Path, remarks: list[str]) -> NumericalError:
    links = {step: _link(step) for step in _worth_telling(answer.chain)}
    first, root = (links[step] if step else None for step in (answer.first(), answer.root()))
    lines = [title]
    if first:
        lines += _link_lines(f"{_NOUNS[first.kind]} first appears: ", first)
    if root and root is not first:
        lines += _link_lines("root: ", root)
    if len(links) > 1 or not first:
        is_abridged = any(step.left_out for step in answer.chain)
        lines += ["the chain, going back:", *_chain_lines(list(links.values()), is_abridged)]
    lines += remarks
    case = report = None
    try:
        case, report, remedies = _save(answer, title, out)
        lines += [
            *remedies,
            f"to repeat it: nanhound run {shlex.quote(str(case))} -b ref",
            f"report: {report}",
        ]
    except (OSError, RuntimeError) as trouble:
        lines.append(f"the case and the report could not be written: {trouble}")
    error = NumericalError("\n".join(lines))
    error.chain, error.first, error.root = tuple(links.values()), first, root
    error.case, error.report = case, report
    return error


def unexplained(
    subject: str, spot: Spot, trouble: Exception, may_be_harmless: bool
) -> NumericalError | None:
    """For when the inquiry itself fails. What only a chain could show to be harmful, as lost zeros
    are, gets a warning and no error."""
    if may_be_harmless or not spot.value:
        message = f"nanhound could not tell whether {subject} is sound: {trouble!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return None
    error = NumericalError(f"{headline(subject, spot)}\nnanhound could not trace it: {trouble!r}")
    error.__cause__ = trouble
    return error


def _worth_telling(chain: list[Step]) -> Iterator[Step]:
    """Every event, and one link for each other op. A vector that passes an element on is no op."""
    told = {step.statement for step in chain if step.kind or step.statement.is_stand_in()}
    for step, following in zip(chain, [*chain[1:], None]):
        written = [it for write in step.statement.writes.values() for it in (write, *write.reads)]
        passes_on = following and following.statement in written
        if step.kind or not (passes_on or step.statement in told):
            told.add(step.statement)
            yield step


def _link(step: Step) -> Link:
    origin, op = step.statement.origin, step.statement.maker()
    if origin:
        sentence = f"{step.value} is {origin.remark}"
    elif step.kind:
        sentence = f"{op.name if op else ''} has {step.value}: {_TERM_NAMES.sub('', step.reason)}"
        sentence += f"; {step.statement.remark}" if step.statement.remark else ""
    else:
        sentence = f"{op.name if op else ''} gives {_value_of(step)}"
    name, place = (op.name, op.place()) if op else ("", None)
    return Link(name, place, sentence, step.kind, step.cause, step.depth)


def _value_of(step: Step) -> str:
    """The op's result, where the step may be a part of its formula."""
    value = step.statement.value
    return step.value if value is None else f"{value + 0:.7g}"


def _chain_lines(links: list[Link], is_abridged: bool) -> Iterator[str]:
    for is_event, group in itertools.groupby(links, lambda link: bool(link.kind)):
        run = list(group)
        skipped = 0 if is_event else len(run) - 2 * _CARRIERS_SHOWN
        for k, link in enumerate(run):
            if skipped < 2 or not _CARRIERS_SHOWN <= k < _CARRIERS_SHOWN + skipped:
                yield from _link_lines("  " * (1 + link.depth), link)
            elif k == _CARRIERS_SHOWN:
                yield f"  ... through {'at least ' if is_abridged else ''}{skipped} more ops"


def _link_lines(prefix: str, link: Link) -> Iterator[str]:
    yield prefix + link.sentence + (f"  [{link.kind}: {link.cause}]" if link.kind else "")
    if link.place:
        yield f"{'' if prefix.strip() else prefix}    at {link.place}"


def _save(answer: Answer, title: str, out: Path) -> tuple[Path, Path, list[str]]:
    """The case stops at the first op that has the bad value: what follows only carries it."""
    first, root = answer.first(), answer.root()
    carriers = answer.chain[: answer.chain.index(first) + 1] if first else []
    computed = (it for it in reversed(carriers) if it.statement.expression and it.depth == 0)
    last = next((it.statement for it in computed), answer.last)
    case = Case(last, answer.pinned, title)
    for step in dict.fromkeys((first, root)):
        if step and step.statement in case.statements:
            case.add(f"expect {last.name} traces to {step.statement.name} because {step.cause}")
    folder = new_folder(out)
    report = folder / "report.html"
    events = case.run(folder, f"--html={report.name}")["runs"][0]["events"]
    remedies = [] if answer.is_cut() else [_remedy_line(it) for it in events if "remedy" in it]
    return folder / "repro.case", report, [line for line in remedies if line]


def _remedy_line(event: Any) -> str:
    """Untried advice is about the last cause on the chain, and two of those are the excerpt's."""
    remedy = event["remedy"]
    if remedy["tried"]:
        return "fix, tried on the case: " + _WIDENED_NAMES.sub("with these ops in ", remedy["text"])
    cause = [event, *event.get("chain", [])][-1]["cause"]
    return "" if cause in ("backend", "times-zero") else f"fix, not tried: {remedy['text']}"
