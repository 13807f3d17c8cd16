"""All the workloads, held against the op table so that none of its ops goes unmeasured."""

import re
from pathlib import Path

import model_workloads
import op_workloads
from workload import Workload

OP_TABLE = Path(__file__).resolve().parents[2] / "lib/program/ops.def"

# These have no kernel to judge: they supply or watch values, or give a name to a formula.
WITHOUT_KERNEL = set("empty rand randn input load list observe opaque recorded fused".split())


def op_ids() -> set[str]:
    rows = OP_TABLE.read_text() + OP_TABLE.with_name("complex.def").read_text()
    return {it.lower() for it in re.findall(r"^NH_\w+\(\s*(\w+),", rows, re.M)} - {"allowance"}


def load() -> dict[str, Workload]:
    """Raises ValueError if an op has no workload, or two have one name."""
    ops = op_ids()
    if not ops:
        raise ValueError(f"found no op in {OP_TABLE}")
    if missing := ops - WITHOUT_KERNEL - op_workloads.WORKLOADS.keys():
        names = ", ".join(sorted(missing))
        raise ValueError(f"these ops of {OP_TABLE.name} need a row in op_workloads.py: {names}")
    if repeated := op_workloads.WORKLOADS.keys() & model_workloads.WORKLOADS.keys():
        raise ValueError(f"an op and a formula share a name: {', '.join(sorted(repeated))}")
    workloads = {**op_workloads.WORKLOADS, **model_workloads.WORKLOADS}
    return {name: it for name, it in workloads.items() if it.needs is None or it.needs in ops}
