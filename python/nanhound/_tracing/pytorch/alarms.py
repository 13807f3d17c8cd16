"""Asks about a bad value that has reached a place where it matters, and tells the user."""

from __future__ import annotations

import enum
import logging
import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from ..._error import NumericalError
from ..inquiry import Answer, ask
from ..statements import Statement, behind
from ..telling import error_of, headline, unexplained
from ..trace import FLOATS, Spot
from .dispatch import has_compiled_code
from .memory import View
from .ops import Op

_COMPILED = (
    "this program has code from torch.compile, whose ops are hidden from nanhound.watch; "
    'torch.compiler.set_stance("force_eager") shows them'
)
_TINY, _HUGE = 1e-30, 1e15  # no training leaves a weight beyond these


class Role(enum.Enum):
    LOSS = enum.auto()  # no NaN or Inf is excused
    GRADIENT = enum.auto()
    PARAMETER = enum.auto()  # or an optimiser's state
    OUTPUT = enum.auto()


_MAY_BE_MASKS = (Role.PARAMETER, Role.OUTPUT)


class Suspect(NamedTuple):
    subject: str
    view: View
    spot: Spot


def suspect_of(subject: str, view: View, of_zeros: bool = True) -> Suspect | None:
    """It measures the values afresh, since not every write is seen."""
    spot = view.worst()
    origin = view.content.zero_origin
    if not spot and of_zeros and origin and not origin.has_true_zeros:
        spot = Spot(view, 0, 0.0)
    return Suspect(subject, view, spot) if spot else None


class Alarms:
    def __init__(self, raises: bool, out: Path, history_bytes: int) -> None:
        self.errors: list[NumericalError] = []
        self._raises = raises
        self._out = out
        self._history_bytes = history_bytes
        self._told: set[object] = set()
        self._has_warned = False

    def consider(self, role: Role, suspects: Sequence[Suspect], is_curable: bool = False) -> None:
        """Gives one error at most. `is_curable` says that a GradScaler can still scale down."""
        if role is not Role.LOSS or not self._raises:
            suspects = [it for it in suspects if not it.view.content.is_excused]
        if role in _MAY_BE_MASKS:
            suspects = [it for it in suspects if not _is_known_mask(it)]
        not_finite = [it for it in suspects if it.spot.value != 0]
        is_curable &= role is not Role.LOSS
        try:
            if not_finite:
                error = self._error_of_not_finite(role, not_finite, is_curable)
            else:
                error = self._error_of_zeros(suspects)
        except Exception as trouble:
            error = self._unexplained(role, not_finite or suspects, is_curable, trouble)
        if error:
            self.errors.append(error)
            if self._raises:
                raise error
            logging.getLogger("nanhound").error("%s", error)

    def warn_of_compiled_code(self) -> None:
        if not self._has_warned and has_compiled_code():
            self._has_warned = True
            warnings.warn(_COMPILED, RuntimeWarning, stacklevel=3)

    def _error_of_not_finite(
        self, role: Role, suspects: list[Suspect], is_curable: bool
    ) -> NumericalError | None:
        while suspects:
            suspect, answer = _best_explained(suspects)
            if role in _MAY_BE_MASKS and suspect.spot.value == -math.inf and answer.is_meant():
                suspect.view.content.is_mask = True
            elif not (role is Role.OUTPUT and answer.is_meant()):
                _excuse(suspects)
                is_cured = is_curable and _may_come_of_scaling(answer)
                return None if is_cured else self._error(suspect, answer)
            suspects = [it for it in suspects if it is not suspect]
        return None

    def _error_of_zeros(self, suspects: Sequence[Suspect]) -> NumericalError | None:
        for suspect in suspects:
            origin = suspect.view.content.zero_origin
            if origin and not origin.has_true_zeros:
                origin.has_true_zeros = True  # or else they are told of now, and not again
                answer = ask(suspect.spot)
                if answer.is_lost_zero():
                    return self._error(suspect, answer)
        return None

    def _error(self, suspect: Suspect, answer: Answer) -> NumericalError | None:
        first = answer.first()
        op = first and first.statement.maker()
        signature = (first.cause, op.name, op.place()) if first and op else suspect.subject
        if self._is_repeated(signature):
            return None
        title = headline(suspect.subject, suspect.spot)
        return error_of(answer, title, self._out / _rank_folder(), self._remarks(answer))

    def _unexplained(
        self, role: Role, suspects: Sequence[Suspect], is_curable: bool, trouble: Exception
    ) -> NumericalError | None:
        _excuse(suspects)
        suspect = min(suspects, key=lambda it: it.spot.value == -math.inf)
        may_be_mask = role in _MAY_BE_MASKS and suspect.spot.value == -math.inf
        if self._is_repeated(suspect.subject):
            return None
        return unexplained(suspect.subject, suspect.spot, trouble, is_curable or may_be_mask)

    def _is_repeated(self, signature: object) -> bool:
        is_known = signature in self._told
        self._told.add(signature)
        return is_known and not self._raises

    def _remarks(self, answer: Answer) -> list[str]:
        remarks = [_COMPILED] if has_compiled_code() else []
        if answer.is_cut():
            remarks.append(
                f"the chain runs past the history of {self._history_bytes / 2**20:.3g} MiB, "
                "so its root may lie further back; raise history_bytes"
            )
        root = answer.root()
        wild = [it for it in (behind(root.statement) if root else ()) if _is_wild(it)]
        return remarks + sorted({remark for remark in map(_doubt_about, wild) if remark})


def _is_wild(statement: Statement) -> bool:
    """Stale memory also holds small integers, which read as subnormal floats."""
    size = abs(statement.value or 0)
    return statement.dtype in FLOATS and size != 0 and not _TINY < size < _HUGE


def _doubt_about(statement: Statement) -> str:
    origin, op = statement.origin, statement.maker()
    if origin and origin.is_held:
        return f"is {origin.name} uninitialised, as torch.empty leaves it, or loaded so?"
    if isinstance(op, Op) and op.is_uninitialised:
        return f"it read uninitialised memory, from {op.name} at {op.place()}"
    return ""


def _is_known_mask(suspect: Suspect) -> bool:
    return suspect.view.content.is_mask and suspect.spot.value == -math.inf


def _excuse(suspects: Sequence[Suspect]) -> None:
    for it in suspects:
        it.view.content.is_excused = True


def _best_explained(suspects: Sequence[Suspect]) -> tuple[Suspect, Answer]:
    """The one that went bad first, unless history now reaches only to the one that did so last."""

    def age(suspect: Suspect) -> int:
        writer = suspect.view.content.writer
        return writer[0].number if writer else -1

    earliest, latest = min(suspects, key=age), max(suspects, key=age)
    answer = ask(earliest.spot)
    if answer.is_cut() and latest is not earliest:
        other = ask(latest.spot)
        if not other.is_cut():
            return latest, other
    return earliest, answer


def _may_come_of_scaling(answer: Answer) -> bool:
    """What cannot be told from an overflow is left to the scaler, until its scale has run out."""
    for step in answer.events():
        op, origin = step.statement.op, step.statement.origin
        if origin and origin.name in ("unseen", "given"):
            return True
        if isinstance(op, Op) and op.is_scaled and step.cause in ("overflow", "backend"):
            return True
    return answer.is_cut()


def _rank_folder() -> str:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return f"rank-{torch.distributed.get_rank()}"
    rank = os.environ.get("RANK", "")
    return f"rank-{rank}" if rank.isdecimal() else ""
