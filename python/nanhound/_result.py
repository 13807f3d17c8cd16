"""What a check that passes returns."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """`resolution` is the least relative change of the whole result that would have failed, such as
    0.002; of several results, the largest. It is None for one that is zero, cancels or is no float.
    """

    resolution: float | None

    def __str__(self) -> str:
        if self.resolution is None:
            return "right"
        return f"right; an error of {100 * self.resolution:.2g}% would have shown"
