"""Finds the bad values that leave a program other than through training.

As in a case, an output is a result that no later op reads. A number that is taken out of PyTorch is
one too, and so is a NaN that decides an index.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from .alarms import Role, Suspect, suspect_of
from .memory import Content, View, is_finite
from .ops import Op

_MOST_UNREAD = 1024
_MOST_OPS_TO_FAIL = 16  # from a program's test of a value to the exception that it then raises
_DECIDERS = frozenset(("argmax", "argmin", "topk", "multinomial"))
# On a GPU these refuse a NaN by an assertion, after which no value can be read from the device.
_ASSERTERS = frozenset(("binary_cross_entropy", "bernoulli", "poisson"))
_ORDERINGS = frozenset(("lt", "le", "gt", "ge"))


def _has_nan(view: View) -> bool:
    return bool(view.content.extent and math.isnan(view.content.extent[0]))


def _is_not_finite(view: View) -> bool:
    return bool(view.content.extent and not is_finite(view.content.extent))


def _is_loss(op: Op, result: View) -> bool:
    stem = op.schema.stem
    is_named_so = "loss" in stem or "cross_entropy" in stem
    return is_named_so and not result.shape and "backward" not in stem


class Outputs:
    def __init__(self) -> None:
        self._unread: dict[Content, tuple[Op, View]] = {}
        self._abandoned: list[tuple[Op, View]] = []
        self._latest_bad_read: tuple[Op, View] | None = None
        self._ops_since = 0

    def taken_by(self, op: Op) -> Iterator[Suspect | None]:
        """What an op that is about to run takes out of the program."""
        self._ops_since += 1
        for view in filter(_is_not_finite, op.operands):
            self._latest_bad_read, self._ops_since = (op, view), 0
        if not op.operands:
            return
        view = op.operands[0]
        is_bad = _is_not_finite(view) or view.content in self._unread
        if op.schema.stem == "_local_scalar_dense" and is_bad:
            yield suspect_of(f"the number taken at {op.place()}", view)
        elif op.schema.stem in _DECIDERS and _has_nan(view):
            suspect = suspect_of(f"the operand of {op.name} at {op.place()}", view)
            yield suspect if suspect and math.isnan(suspect.spot.value or 0) else None
        elif op.schema.stem in _ASSERTERS:
            for view in op.operands:
                if view.is_float and view.is_on_device() and _is_not_finite(view):
                    yield suspect_of(f"the operand of {op.name} at {op.place()}", view)

    def note(self, op: Op, is_in_backward: bool) -> Iterator[tuple[Role, Suspect | None]]:
        """Follows an op that has run, and gives what needs no more waiting for."""
        for view in op.operands if self._unread else ():
            if not (_has_nan(view) and _is_misled(op)):
                self._unread.pop(view.content, None)
        # What `backward` makes ends in gradients, which have their own check.
        for result in () if is_in_backward or op.is_source else _watched_results(op):
            if result.content.is_excused:
                continue
            if result.witness and _is_loss(op, result):
                yield Role.LOSS, suspect_of("the loss", result)
            elif result.witness or result.is_suspect_zero:
                self._await_reader(op, result)
        for statistic in op.statistics():
            if statistic.witness and not op.main_results()[0].witness:
                subject = f"a running statistic of {op.name} at {op.place()}"
                yield Role.OUTPUT, suspect_of(subject, statistic)
        while self._abandoned:
            yield Role.OUTPUT, _suspect(*self._abandoned.pop())

    def _await_reader(self, op: Op, result: View) -> None:
        """When there are too many, the oldest is judged if it is freed, and else let go."""
        self._unread[result.content] = (op, result)
        if len(self._unread) > _MOST_UNREAD:
            oldest = next(iter(self._unread))
            unread = self._unread.pop(oldest)
            if oldest.storage() is None and oldest.after is None:
                self._abandoned.append(unread)

    def behind_failure(self, kind: type[BaseException]) -> Suspect | None:
        """A bad value that an op has just refused, or that the program has just tested."""
        if not self._latest_bad_read or self._ops_since > _MOST_OPS_TO_FAIL:
            return None
        op, view = self._latest_bad_read
        subject = f"before the {kind.__name__}, the operand of {op.name} at {op.place()}"
        is_refused_later = op.schema.stem.endswith("_ex")  # as linalg's ops are, by their status
        return suspect_of(subject, view) if is_refused_later or not op.results else None

    def taken_as_loss(self, roots: Iterable[View]) -> None:
        for root in roots:
            self._unread.pop(root.content, None)

    def forgotten(self, op: Op) -> None:
        """A result that is freed will never be read, and its origin is still in history now."""
        for result in op.results:
            if result.content in self._unread and result.content.storage() is None:
                self._abandoned.append(self._unread.pop(result.content))

    def remaining(self) -> Iterator[Suspect | None]:
        """One for each line of the program, the gravest first."""
        unread = [it for it in self._unread.values() if not _is_overwritten(it[1])]
        self._unread.clear()
        lines = set()
        for op, result in sorted(unread, key=lambda it: (not _has_nan(it[1]), not it[1].witness)):
            if op.site.lines not in lines:
                lines.add(op.site.lines)
                yield _suspect(op, result)

    def clear(self) -> None:
        self._unread.clear()
        self._abandoned.clear()
        self._latest_bad_read = None


def _watched_results(op: Op) -> list[View]:
    """Those of a backward op are gradients that `torch.autograd.grad` may return."""
    if op.site.phase == "optimiser":
        return []
    return op.results if op.site.phase == "backward" else op.main_results()


def _suspect(op: Op, result: View) -> Suspect | None:
    return suspect_of(f"the result of {op.name} at {op.place()}", result)


def _is_overwritten(result: View) -> bool:
    return result.content.after is not None


def _is_misled(op: Op) -> bool:
    """Whether the op hides a NaN in a bool or an integer. A test such as abs(x) < inf does not."""
    if op.results or op.schema.stem not in (*_ORDERINGS, "_to_copy"):
        return False
    return not any(isinstance(it, float) and math.isinf(it) for it in op.plain_arguments())
