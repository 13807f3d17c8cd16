"""What a comparison of two models has found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._recording.judging import Failure
from ..reports import Report, Summary, counted, some_of, spell_module
from ..tree import Column, Row

_MOST_EXPLAINED, _MOST_LISTED, _MOST_RANKED = 3, 12, 5


@dataclass
class Module:
    """What holds of a module's own code, apart from its children that were judged by themselves."""

    name: str
    kind: str
    failures: list[Failure] = field(default_factory=list)
    unjudged: str = ""  # why
    resolution: float | None = None
    own_error: float | None = None  # the largest, beside the reference on the same inputs
    error: float | None = None  # of its result, beside the reference's own run
    added: float = 0.0  # to the mean square error of the main result, in any one unit
    share: float = 0.0  # of that error

    def __str__(self) -> str:
        return spell_module(self.name, self.kind)


class Remedy(NamedTuple):
    """Modules that were tried in the reference's dtype, and the difference that was then left."""

    modules: list[str]
    dtype: str
    difference: float


@dataclass(repr=False)
class Comparison(Report):
    modules: list[Module]  # in the order run
    result: str = ""  # the name of the main one
    difference: float | None = None  # the largest there
    remedy: Remedy | None = None
    has_gradients: bool = False

    @property
    def wrong(self) -> list[str]:
        """The innermost modules that differ by more than rounding."""
        return [it.name for it in self.modules if it.failures]

    @property
    def unjudged(self) -> list[str]:
        return [it.name for it in self.modules if it.unjudged and not it.failures]

    @property
    def ranking(self) -> list[Module]:
        """By what each adds to the error of the main result."""
        return sorted((it for it in self.modules if it.share), key=lambda it: -it.share)

    def summary(self) -> Summary:
        wrong = [it for it in self.modules if it.failures]
        unjudged = [it for it in self.modules if it.unjudged and not it.failures]
        judged = counted(len(self.modules) - len(unjudged), "module")
        judged += ", forward and backward" * self.has_gradients
        lines = [f"{it}: {it.failures[0]}" for it in wrong[:_MOST_EXPLAINED]]
        if rest := some_of(list(map(str, wrong[_MOST_EXPLAINED:])), _MOST_LISTED):
            lines.append(f"also wrong: {', '.join(rest)}")
        lines += some_of([f"{it} was not judged: {it.unjudged}" for it in unjudged], _MOST_RANKED)
        if wrong:
            verb = "differs" if len(wrong) == 1 else f"and {len(wrong) - 1} more differ"
            return Summary(f"{wrong[0]} {verb} by more than rounding", lines, "bad")
        lines += self._rounding()
        if unjudged:
            headline = f"none of {judged} is wrong, but {len(unjudged):,} could not be judged"
            return Summary(headline, lines, "warn")
        return Summary(f"only rounding, in all {judged}", lines, "good")

    def _rounding(self) -> list[str]:
        if not self.difference:
            return [] if self.difference is None else [f"{self.result} is the same"]
        lines = [f"{self.result} moves by up to {self.difference:.2g}"]
        lines += [f"{it.share:4.0%} of that from {it}" for it in self.ranking[:_MOST_RANKED]]
        if self.remedy:
            names, dtype, left = self.remedy
            moves = f"it moves by {left:.2g}, not {self.difference:.2g}"
            lines.append(f"tried: with {', '.join(names)} in {dtype} {moves}")
        return lines

    def record(self) -> dict[str, Any]:
        members = ("name", "kind", "unjudged", "resolution", "own_error", "error", "share")
        return {
            "wrong": self.wrong,
            "unjudged": self.unjudged,
            "gradients": self.has_gradients,
            "result": self.result,
            "difference": self.difference,
            "remedy": self.remedy and self.remedy._asdict(),
            "modules": [
                {key: getattr(it, key) for key in members}
                | {"failures": list(map(str, it.failures))}
                for it in self.modules
            ],
        }

    def table(self) -> tuple[list[Column], list[Row]]:
        columns = [
            Column(
                "own error", ".1e", "The relative error that each module makes on its own inputs"
            ),
            Column("error so far", ".1e", "The relative error of its result, with all before it"),
            Column("share", ".1%"),
            Column("resolution", ".1e"),
        ]
        rows = [
            Row(
                it.name,
                it.kind,
                [it.own_error, it.error, it.share or None, it.resolution],
                *(("bad", "wrong") if it.failures else ("warn", "not judged") * bool(it.unjudged)),
            )
            for it in self.modules
        ]
        return columns, rows
