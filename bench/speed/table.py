"""The rows of the benchmark, and how they are printed."""

from pathlib import Path
from typing import NamedTuple, Optional


class Target(NamedTuple):
    """What a figure should be. One without a limit only gives the figure's unit."""

    unit: str
    at_most: Optional[float] = None
    at_least: Optional[float] = None

    def __str__(self) -> str:
        if self.at_most is not None:
            return f"at most {self.at_most:g} {self.unit}"
        return "none" if self.at_least is None else f"at least {self.at_least:g} {self.unit}"

    def outcome(self, figure: float) -> str:
        if self.at_most is not None:
            return "met" if figure <= self.at_most else "**missed**"
        if self.at_least is not None:
            return "met" if figure >= self.at_least else "**missed**"
        return ""


COLUMNS = ["Work", "Beside", "Target", "Measured", "From", "Outcome"]
TIMES_AS_LONG = "times as long"
TIMES_AS_FAST = "times as fast"


class Row(NamedTuple):
    work: str
    beside: str
    target: Target
    figure: Optional[float]  # None if it could not be measured
    detail: str  # what the figure was worked out from, or why there is none


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{len(names)} x {names[0]}" if names else "unknown processor"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"


def race(work: str, beside: str, target: Target, ours: float, theirs: Optional[float]) -> Row:
    """A row from two times in seconds. `theirs` is None for a peer that is absent."""
    if theirs is None:
        return Row(work, beside, target, None, f"{duration(ours)}; the peer is absent")
    figure = theirs / ours if target.unit == TIMES_AS_FAST else ours / theirs
    return Row(work, beside, target, figure, f"{duration(ours)} and {duration(theirs)}")


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def heading(names: list[str]) -> str:
    return line(names) + "\n" + line(["---"] * len(names))


def number(figure: float) -> str:
    return f"{figure:.3g}" if figure < 100 else f"{figure:,.0f}"


def row_line(row: Row) -> str:
    if row.figure is None:
        return line([row.work, row.beside, str(row.target), "", row.detail, "not measured"])
    measured = f"{number(row.figure)} {row.target.unit}"
    outcome = row.target.outcome(row.figure)
    return line([row.work, row.beside, str(row.target), measured, row.detail, outcome])
