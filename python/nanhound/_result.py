"""What a check that passes returns."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """`resolution` is the least relative change of the whole result that would have failed, such as
    0.002; of several results, the largest. It is None for one that is zero, cancels or is no float.

    A fuzzer judged `draws` other calls, and `dropped` more that said nothing of the kernel.
    """

    resolution: float | None
    draws: int = 0
    dropped: int = 0

    def __str__(self) -> str:
        text = "right"
        if self.draws:
            text += f", also in {self.draws} draws" + f" ({self.dropped} more dropped)" * bool(
                self.dropped
            )
        if self.resolution is None:
            return text
        return f"{text}; an error of {100 * self.resolution:.2g}% would have shown"
