"""Prints the results of the benchmark of verdicts, the worst first, and sums them up."""

import math
import statistics
from collections.abc import Iterator
from typing import NamedTuple, Optional

from comparisons import TARGETS, Comparison, Figures, Outcome, target_of
from table import duration, heading, line, number
from workload import Kind

CORES = {1: "one core", 2: "two cores"}


class Result(NamedTuple):
    comparison: Comparison
    name: str
    dtype: str
    kind: Kind
    outcomes: dict[int, Outcome]  # by the number of cores

    @property
    def target(self) -> Optional[float]:
        return target_of(self.comparison, self.kind)

    @property
    def problems(self) -> list[str]:
        return sorted({it for it in self.outcomes.values() if isinstance(it, str)})

    @property
    def excess(self) -> float:
        """The larger ratio over the target. A row that has no ratio is the worst of all."""
        ratios = [it.ratio for it in self.outcomes.values() if isinstance(it, Figures)]
        return math.inf if self.problems else max(ratios) / (self.target or math.inf)


def target_cell(result: Result) -> str:
    return "none" if result.target is None else f"{result.target:g}"


def outcome_cell(result: Result) -> str:
    if result.problems:
        return "**" + "; ".join(result.problems).replace("|", "\\|") + "**"
    if result.target is None:
        return ""
    return "met" if result.excess <= 1 else "**missed**"


def figure_cells(result: Result, cores: int) -> list[str]:
    figures = result.outcomes.get(cores)
    if not isinstance(figures, Figures):
        return ["", ""]
    is_memory = result.comparison is Comparison.MEMORY
    amounts = [f"{number(it)} MiB" if is_memory else duration(it) for it in figures]
    return [number(figures.ratio), " and ".join(amounts)]


def details(results: list[Result], core_counts: list[int]) -> Iterator[str]:
    columns = [name for it in core_counts for name in (f"Ratio on {CORES[it]}", "From")]
    yield heading(["Work", "Dtype", "Target", *columns, "Outcome"])
    for result in sorted(results, key=lambda it: -it.excess):
        work = [f"`{result.name}`", result.dtype, target_cell(result)]
        figures = [cell for cores in core_counts for cell in figure_cells(result, cores)]
        yield line([*work, *figures, outcome_cell(result)])


def classes(results: list[Result]) -> Iterator[tuple[str, list[Result]]]:
    """The results of one comparison, split by kind where the target depends on that."""
    comparison = results[0].comparison
    if comparison in TARGETS:
        yield comparison.value, results
        return
    way = comparison.value.partition(",")[0]
    for kind in Kind:
        if members := [it for it in results if it.kind is kind]:
            yield f"{kind.title}, by {way}", members


def median_and_worst(results: list[Result], cores: int) -> list[str]:
    outcomes = [(it.outcomes.get(cores), it.name) for it in results]
    ratios = [(figures.ratio, name) for figures, name in outcomes if isinstance(figures, Figures)]
    if not ratios:
        return ["", ""]
    worst, name = max(ratios)
    return [number(statistics.median(ratio for ratio, _ in ratios)), f"{number(worst)} (`{name}`)"]


def tally(results: list[Result]) -> str:
    if results[0].target is None:
        return ""
    met = f"{sum(it.excess <= 1 for it in results)} of {len(results)}"
    unmeasured = sum(bool(it.problems) for it in results)
    return f"{met}; **{unmeasured} not measured**" if unmeasured else met


def summary(groups: list[list[Result]], core_counts: list[int]) -> Iterator[str]:
    columns = [name for it in core_counts for name in (f"Median on {CORES[it]}", "Worst")]
    yield heading(["Work", "Target", *columns, "Met"])
    for group in groups:
        for title, members in classes(group):
            figures = [cell for cores in core_counts for cell in median_and_worst(members, cores)]
            yield line([title, target_cell(members[0]), *figures, tally(members)])


def print_tables(results: list[Result], core_counts: list[int]) -> None:
    groups = [[it for it in results if it.comparison is comparison] for comparison in Comparison]
    groups = [group for group in groups if group]
    for group in groups:
        print(f"\n### {group[0].comparison.value}\n", *details(group, core_counts), sep="\n")
    print("\n### Summary\n", *summary(groups, core_counts), sep="\n")
