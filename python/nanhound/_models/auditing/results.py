"""What an audit has found so far."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..._error import NumericalError
from ..reports import Report, Summary, counted, some_of
from ..tree import Column, Row
from .calls import Judged

_MOST_LISTED = 8
_COMPILED = (
    "kernels that torch.compile generates are no ops, and were not seen; compare judges them"
)


@dataclass
class Tally:
    """Of the ops that one module ran itself. Those outside any module count as the model's."""

    name: str
    kind: str
    judged: int = 0
    unjudged: int = 0
    wrong: int = 0
    resolution: float | None = None  # the largest


class Audit(Report, list[NumericalError]):
    """The distinct errors, and counts of the ops. Two of those are by op and reason."""

    def __init__(self) -> None:
        super().__init__()
        self.judged = 0
        self.draws = 0  # of random numbers, which later ops take as inputs
        self.unjudged: Counter[tuple[str, str]] = Counter()
        self.allowed: Counter[tuple[str, str]] = Counter()
        self.modules: dict[str, Tally] = {}
        self.has_compiled_code = False

    @property
    def share(self) -> float:
        """Of the deterministic ops that compute something, those that were judged."""
        return self.judged / max(self.judged + sum(self.unjudged.values()), 1)

    def add(self, op: str, judged: Judged, tally: Tally) -> None:
        tally.resolution = max(tally.resolution or 0, judged.resolution or 0) or None
        if judged.unjudged and not judged.failures:
            self.unjudged[op, judged.unjudged] += 1
            tally.unjudged += 1
            return
        self.judged += 1
        tally.judged += 1
        tally.wrong += bool(judged.failures)
        if judged.allowance:
            self.allowed[op, judged.allowance] += 1

    def summary(self) -> Summary:
        wrong = sum(it.wrong for it in self.modules.values())
        total = self.judged + sum(self.unjudged.values())
        share = f"{math.floor(1000 * self.share) / 10:g}%"
        headline = f"judged {self.judged:,} of {counted(total, 'op')} ({share}), and "
        headline += f"{wrong:,} {'is' if wrong == 1 else 'are'} wrong" if wrong else "none is wrong"
        lines = [f"{it.root.sentence}, at {it.root.place}" for it in self if it.root]
        for counts, words in (self.unjudged, "not judged"), (self.allowed, "passed only since"):
            listed = [f"{op} ({n:,}): {words}: {why}" for (op, why), n in counts.most_common()]
            lines += some_of(listed, _MOST_LISTED)
        if self.draws:
            lines.append(f"{counted(self.draws, 'draw')} of random numbers counted as inputs")
        lines += [_COMPILED] * self.has_compiled_code
        tone = "bad" if wrong else "good" if self.judged and not self.unjudged else "warn"
        return Summary(headline if self.judged else "no op was judged", lines, tone)

    def record(self) -> dict[str, Any]:
        def listed(counts: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
            return [{"op": op, "reason": why, "count": n} for (op, why), n in counts.most_common()]

        errors = [
            {"op": it.root.op, **dataclasses.asdict(it.root.place), "message": str(it)}
            for it in self
            if it.root and it.root.place
        ]
        return {
            "errors": errors,
            "judged": self.judged,
            "share": self.share,
            "unjudged": listed(self.unjudged),
            "allowed": listed(self.allowed),
            "draws": self.draws,
            "modules": list(map(dataclasses.asdict, self.modules.values())),
        }

    def table(self) -> tuple[list[Column], list[Row]]:
        caption = "The least relative error that would have shown in all of a module's ops"
        columns = [Column("judged", ","), Column("not judged", ",")]
        rows = [
            Row(
                it.name,
                it.kind,
                [it.judged, it.unjudged or None, it.resolution],
                "bad" if it.wrong else "warn" * bool(it.unjudged),
                f"{it.wrong:,} wrong" * bool(it.wrong),
            )
            for it in self.modules.values()
        ]
        return [*columns, Column("resolution", ".1e", f"{caption}, in the order run")], rows
