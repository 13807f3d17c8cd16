"""A grade as the parts of a record, which cli/verify.c puts together."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._recording.judging import Evidence, Failure
from .._recording.pages import save_evidence
from .grading import Grade
from .problem import Problem

_ORACLES = {
    "crash": "crash",
    "hang": "hang",
    "does-not-load": "error",
    "error": "error",
    "changed-input": "guard",
    "out-of-bounds": "guard",
    "wrong-shape": "shape",
    "wrong-structure": "shape",
    "wrong-dtype": "dtype",
}
# A trial finds these by further calls, so a check of one result cannot name them.
_OF_SEVERAL_CALLS = ("depends-on-earlier-call", "read-unset-memory")
_MOST_NAMES = 3


def _unshared(grade: Grade) -> str:
    names = grade.weights.get("by_seed", [])
    more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
    return (
        f"nothing in the candidate pairs with {', '.join(names[:_MOST_NAMES])}{more} by name or by "
        "order and shape, so only the seed can have given it those weights"
    ) * bool(names)


def _finding(failure: Failure, context: list[str]) -> dict[str, Any]:
    details = [it for it in failure.details if it and "overwrites=" not in it]
    finding = {
        "id": f"check-candidate-{failure.reason}",
        "verdict": failure.verdict,
        "oracle": _ORACLES.get(failure.reason, "envelope"),
        "name": failure.name,
        "line": 0,
        "column": 0,
        "index": [],
        "title": failure.title,
        "explanation": "\n".join(details + context) or failure.title,
    }
    return finding | ({"never_conclusive": True} if failure.verdict == "inconclusive" else {})


def _saved(evidence: Evidence, failure: Failure, context: list[str], file: int) -> Any:
    """What the command needs to judge it again, or None. `changes` go into the finding then."""
    name = failure.name
    if not save_evidence(evidence, name, Path(f"/proc/self/fd/{file}")):
        return None
    changes = {"title": failure.title, "line": 0, "column": 0}
    notes = [it for it in failure.details if it.startswith(("the reference gives", "it casts up"))]
    if failure.reason in _OF_SEVERAL_CALLS:
        changes["id"] = f"check-candidate-{failure.reason}"
        notes.insert(0, failure.details[0])
    notes_text = "".join(f"\n{it}" for it in notes + context)
    return {"formula": evidence.formula, "got": name, "changes": changes, "notes": notes_text}


def record_of(grade: Grade, problem: Problem, memory_file: int) -> dict[str, Any]:
    """The tensors of the first finding that has evidence go to `memory_file`."""
    result = grade.result
    where = f"it is right for the inputs that were given, but not where {grade.draw}"
    context = [it for it in (where * bool(grade.draw), _unshared(grade)) if it]
    findings = [_finding(it, context) for it in grade.failures]
    for finding, it in zip(findings, grade.failures):
        if it.evidence:
            finding["saved"] = _saved(it.evidence, it, context, memory_file)
            break
    case: dict[str, Any] = {
        "device": problem.device,
        "weights": grade.weights,
        "draws": result.draws,
        "dropped": result.dropped,
        "failing_draw": grade.draw or None,
        "resolution": None if grade.failures else result.resolution,
    }
    notes = []
    if not findings:
        case["result"] = {
            "name": "the result",
            "elements": problem.elements,
            "resolution": result.resolution,
        }
        drawn = f"it is also right in {result.draws} of {result.draws + result.dropped} draws"
        drawn += ", and the others could not be judged" * bool(result.dropped)
        notes = [it for it in (drawn * bool(result.draws), _unshared(grade)) if it]
    return {"case": case, "findings": findings, "notes": notes}
