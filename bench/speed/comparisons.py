"""What the benchmark of verdicts compares, on which workloads, and with what target."""

from enum import Enum
from typing import NamedTuple, Optional, Union

from workload import Kind, Workload


class Comparison(Enum):
    """In the order in which they are measured."""

    PYTHON = "`assert_correct`, beside an f64 `assert_close`"
    MEMORY = "Memory beyond the operands, beside the peer's"
    C = "`nh_check`, beside an f64 `assert_close`"
    COMMAND = "`nanhound check`, beside an f64 `assert_close`"
    WRONG_ELEMENT = "One wrong element, beside a right result"
    WRONG_ROW = "One wrong row, beside a right result"
    WRONG_SCALE = "All 5% too large, beside a right result"
    RUN_REF = "`run -b ref`, beside `check`"
    RUN_CPU = "`run -b cpu`, beside `check`"

    @property
    def option(self) -> str:
        return self.name.lower().replace("_", "-")


# The others have the target of their workload's kind.
TARGETS = {
    Comparison.MEMORY: 1.0,
    Comparison.WRONG_ELEMENT: 3.0,
    Comparison.WRONG_ROW: 3.0,
    Comparison.WRONG_SCALE: 3.0,
    Comparison.RUN_REF: 5.0,
    Comparison.RUN_CPU: 5.0,
}

SAMPLE = """add gelu geglu adam sum softmax layer_norm group_norm matmul_bf16 matmul_f64 linear_256
    lora causal_attention small_add small_layer_norm small_linear""".split()
RUN_SAMPLE = "gpt2_gelu gpt2_gelu_underflowing geglu softmax layer_norm causal_attention".split()

# The others are made on every workload.
SAMPLES = {
    Comparison.C: SAMPLE,
    Comparison.COMMAND: SAMPLE,
    Comparison.WRONG_ROW: SAMPLE,
    Comparison.WRONG_SCALE: SAMPLE,
    Comparison.RUN_REF: RUN_SAMPLE,
    Comparison.RUN_CPU: ["gpt2_gelu", "layer_norm"],  # few, since the plain kernels are slow
}


class Figures(NamedTuple):
    """Both in seconds, or both in MiB."""

    measured: float
    beside: float

    @property
    def ratio(self) -> float:
        return self.measured / self.beside


Outcome = Union[Figures, str]  # or why there are none


class NotMeasured(Exception):
    """A wrong verdict or a refusal, whose time would mean nothing."""


def usual_comparisons(name: str, workload: Workload) -> list[Comparison]:
    chosen = [it for it in Comparison if it not in SAMPLES or name in SAMPLES[it]]
    if workload.kind is Kind.SMALL:
        chosen.remove(Comparison.MEMORY)  # too little for the resident size to show
    return chosen


def target_of(comparison: Comparison, kind: Kind) -> Optional[float]:
    if comparison is Comparison.COMMAND and kind is Kind.SMALL:
        return None  # nearly all of it is the start of a process, which the peer is spared
    return TARGETS.get(comparison, kind.at_most)
