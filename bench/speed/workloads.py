"""All the workloads, held against the op table so that none of its ops goes unmeasured."""

import re
from pathlib import Path

import composite_workloads
import model_workloads
import op_workloads
from workload import Workload

OP_TABLES = Path(__file__).resolve().parents[2] / "lib/program"

# These have no kernel to judge: they supply or watch values, or give a name to a formula.
WITHOUT_KERNEL = set("empty rand randn input load list observe opaque recorded fused".split())

# These are measured by way of the ops whose definitions use them.
INNER = {"any_from", "order", "sorted", "running_product", "allowance"} | {
    f"segment_{it}" for it in ("sum", "product", "max", "min")
}


def op_ids() -> set[str]:
    rows = "".join(it.read_text() for it in OP_TABLES.glob("*.def"))
    return {it.lower() for it in re.findall(r"^NH_\w*OP\(\s*(\w+),", rows, re.M)}


def load() -> dict[str, Workload]:
    """Raises ValueError if an op has no workload, or two have one name."""
    ops = op_ids()
    of_ops = op_workloads.WORKLOADS | composite_workloads.WORKLOADS
    if not ops:
        raise ValueError(f"found no op in {OP_TABLES}")
    if missing := ops - WITHOUT_KERNEL - INNER - of_ops.keys():
        names = ", ".join(sorted(missing))
        raise ValueError(f"these ops need a workload: {names}")
    if repeated := of_ops.keys() & model_workloads.WORKLOADS.keys():
        raise ValueError(f"an op and a formula share a name: {', '.join(sorted(repeated))}")
    workloads = {**of_ops, **model_workloads.WORKLOADS}
    return {name: it for name, it in workloads.items() if it.needs is None or it.needs in ops}
