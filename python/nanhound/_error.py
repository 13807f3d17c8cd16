"""What `watch`, `explain` and `audit` raise."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Place:
    """Where an op ran. A line is "file:number", and what is not known is empty."""

    line: str = ""  # the innermost outside the framework
    user_line: str = ""  # the innermost outside all installed packages
    module: str = ""
    phase: str = "forward"  # or "backward", or "optimiser"
    gradient_of: str = ""  # in the backward pass, when `line` and `module` are the forward op's

    def __str__(self) -> str:
        parts = [self.line or "an unknown line"]
        if self.user_line and self.user_line != self.line:
            parts.append(f"called from {self.user_line}")
        if self.module:
            parts.append(f"in {self.module}")
        if self.gradient_of:
            parts.append(f"in its gradient ({self.gradient_of})")
        elif self.phase == "backward":
            parts.append("in the backward pass (its forward line is not known)")
        elif self.phase == "optimiser":
            parts.append("in the optimiser")
        return ", ".join(parts)


@dataclass(frozen=True)
class Link:
    """One element on the way back from a bad value to its root."""

    op: str  # the framework's name for it; empty for a value that no op made
    place: Place | None
    sentence: str
    kind: str = ""  # these two are set where the element went bad, and did not just inherit it
    cause: str = ""
    depth: int = 0  # a side branch is one deeper, and follows the link that it explains


class NumericalError(ArithmeticError):
    """A NaN, an Inf or a result wholly lost to zero has done harm, or an op is wrong."""

    __module__ = "nanhound"  # as a traceback then names it

    chain: tuple[Link, ...] = ()  # from the harmed value backwards
    first: Link | None = None  # where that kind of bad value first appeared
    root: Link | None = None  # the earliest event behind it, which may be finite
    case: Path | None = None  # for `nanhound run`; from `audit`, a script
    report: Path | None = None
