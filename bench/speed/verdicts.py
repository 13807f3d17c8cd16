#!/usr/bin/env python3
"""Times nanhound's verdicts beside PyTorch computing the same thing in f64 and calling
assert_close. It needs a Python with PyTorch and safetensors.

    verdicts.py build                        every row
    verdicts.py build rope 'small_*'         some rows
    perf record -g verdicts.py build rope --compare python --cores 1 --profile 10

A missed target fails nothing. The status is 1 if a row could not be measured.
"""

import argparse
import fnmatch
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import table
import workloads
from comparisons import Comparison, Outcome, usual_comparisons
from verdict_tables import CORES, Result, print_tables
from workload import DTYPES, Workload, usual_dtype

PACKAGE = Path(__file__).resolve().parents[2] / "python"


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("build", type=Path)
    add("rows", nargs="*", help="names, or patterns as in a shell; all by default")
    add("--list", action="store_true", help="show the rows' formulas, and measure nothing")
    add("--dtype", choices=[*DTYPES, "all"], help="by default each row has one of them")
    add("--cores", type=int, choices=list(CORES), help="by default both")
    add(
        "--compare",
        action="append",
        choices=[it.option for it in Comparison],
        help="make only this comparison, even on a row that usually lacks it; may be repeated",
    )
    add("--seconds", type=float, default=0.2, help="for which each side is repeated")
    add("--profile", type=float, metavar="SECONDS", help="repeat the measured side that long")
    add("--limit", type=float, default=60, metavar="SECONDS", help="for one comparison")
    return parser


def select(known: dict[str, Workload], patterns: list[str]) -> dict[str, Workload]:
    chosen = {}
    for pattern in patterns or ["*"]:
        if not (names := fnmatch.filter(known, pattern)):
            raise ValueError(f"no row is called {pattern}; --list shows them")
        chosen.update({name: known[name] for name in names})
    return chosen


def dtypes_of(name: str, workload: Workload, wanted: str) -> list[str]:
    """A row that cannot have the wanted dtype keeps its own."""
    if wanted == "all":
        return list(workload.dtypes)
    return [wanted if wanted in workload.dtypes else usual_dtype(name, workload)]


def print_list(rows: dict[str, Workload], given: argparse.Namespace) -> None:
    print(table.heading(["Work", "Dtype", "Formula", "Operands"]))
    for name, workload in rows.items():
        dtypes = ", ".join(dtypes_of(name, workload, given.dtype))
        operands = "; ".join(f"{key} = {text}" for key, text in workload.operands.items())
        print(table.line([f"`{name}`", dtypes, f"`{workload.formula}`", f"`{operands}`"]))


def measure(
    rows: dict[str, Workload], core_counts: list[int], scratch: Path, given: argparse.Namespace
) -> Iterator[Result]:
    # These import PyTorch, which --list does without, and nanhound, which has to be found first.
    from verdict_child import Job, outcomes
    from verdict_peer import finish_imports
    from verdict_race import Settings

    finish_imports()
    settings = Settings(
        given.build.resolve(), scratch, given.profile or given.seconds, given.seconds
    )
    limit = given.limit + settings.seconds + settings.beside_seconds
    named = [it for it in Comparison if it.option in (given.compare or ())]
    for place, (name, workload) in enumerate(rows.items(), 1):
        comparisons = named or usual_comparisons(name, workload)
        for dtype in dtypes_of(name, workload, given.dtype):
            print(f"{place} of {len(rows)}: {name}, {dtype}", file=sys.stderr)
            found: dict[Comparison, dict[int, Outcome]] = {}
            for cores in core_counts:
                job = Job(workload, dtype, cores, comparisons)
                for comparison, outcome in outcomes(job, settings, limit):
                    found.setdefault(comparison, {})[cores] = outcome
            yield from (Result(it, name, dtype, workload.kind, found[it]) for it in found)


def use_checkout(build: Path) -> None:
    """The package finds its library beside the command."""
    sys.path.insert(0, str(PACKAGE))
    os.environ["PATH"] = f"{build.resolve()}{os.pathsep}{os.environ['PATH']}"


def main() -> int:
    parser = argument_parser()
    given = parser.parse_intermixed_args()
    try:
        rows = select(workloads.load(), given.rows)
    except ValueError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    if given.list:
        print_list(rows, given)
        return 0
    if not (given.build / "nanhound").is_file():
        parser.error(f"{given.build} has no nanhound command")
    available = len(os.sched_getaffinity(0))
    core_counts = [it for it in CORES if it <= available and given.cores in (None, it)]
    if not core_counts:
        parser.error("this process may use only one core")
    use_checkout(given.build)
    with tempfile.TemporaryDirectory() as scratch:
        results = list(measure(rows, core_counts, Path(scratch), given))
    print(table.processor())
    print_tables(results, core_counts)
    return int(any(it.problems for it in results))


if __name__ == "__main__":
    sys.exit(main())
