#!/usr/bin/env python3
"""Times nanhound beside its peers, and prints the table of docs/performance.md.

Usage: bench/speed/run.py BUILD [--peer-python PYTHON] [--rounds N] [GROUP...]
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import table

from bench import Bench

# Each is a module beside this one, whose rows(bench) yields table.Row.
GROUPS = [
    "products",
    "functions",
    "survey",
    "fuzzing",
    "growth",
    "lengths",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--peer-python", default=sys.executable, help="has NumPy and PyTorch")
    parser.add_argument("--rounds", type=int, default=7, help="of which the best counts")
    given = parser.parse_intermixed_args()
    if unknown := set(given.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    print(f"{table.processor()}; the best of {given.rounds} rounds\n")
    print(table.heading(table.COLUMNS), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.build.resolve(), given.peer_python, Path(scratch), given.rounds)
        for group in given.groups or GROUPS:
            for row in importlib.import_module(group).rows(bench):
                print(table.row_line(row), flush=True)


if __name__ == "__main__":
    main()
