"""Mistakes in the backend's host code, each of which the GPU suite must catch on the double.

`mutants.py write NAME SOURCE OUTPUT` makes the mistake.
`mutants.py check NAME SUITE` runs the suite.
"""

import subprocess
import sys
from pathlib import Path

# What is replaced, by what, and what the suite must then say.
MUTANTS = {
    "swapped-transpose": (
        "transa = nh_operation(a->transposed)",
        "transa = nh_operation(b->transposed)",
        "violation cuda-matmul-cublasGemmEx-",
    ),
    "float-alpha": (
        "COMPUTE(16F, NH_F16)",
        "COMPUTE(16F, NH_F32)",
        "# cuda,acc=f16: dense",
    ),
    "narrow-split-sums": (
        "mode | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION",
        "mode",
        "violation cuda-matmul-",
    ),
    "other-triangle": (
        "args.upper == job->a.transposed",
        "args.upper != job->a.transposed",
        "violation cuda-solve_triangular-",
    ),
}


def write(name, source, output):
    right, wrong, _ = MUTANTS[name]
    text = Path(source).read_text(encoding="utf-8")
    if text.count(right) != 1:
        sys.exit(f"{source} no longer has this once, so the mutant {name} is stale: {right}")
    Path(output).write_text(text.replace(right, wrong), encoding="utf-8")


def check(name, suite):
    run = subprocess.run(
        [suite], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    if run.returncode != 1 or "violation" not in run.stdout or MUTANTS[name][2] not in run.stdout:
        sys.exit(f"{name} was not caught:\n{run.stdout}")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](*sys.argv[2:])
